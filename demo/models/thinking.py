"""Telling a model's thinking from its reply, by what arrives and never by the model's name.

A server sends thinking in a field of its own, or leaves it in the text between <think> tags, or
hides it and only counts it. In each case it is paid for out of the reply's length limit.
"""

import re

from demo.models.call import Call
from memory_strategies.tokens import TokenCounter

ROOM_TO_THINK = 4000  # tokens added to the limit, once a model has been seen to think
RATIONED_ROOM = 1000  # where the whole limit counts against a few thousand tokens a minute
LEAST_ROOM = 250
# Under this limit, a reply that is all spaces proves nothing.
SHORTEST_THOUGHT = 5
OPENING, CLOSING = "<think>", "</think>"
# After a space or a quote, and in the middle of a line, the tag is only being talked about.
LONE_CLOSING = re.compile(rf"""(?<![ `"'“]){CLOSING}|{CLOSING}(?=\n)""")


class Thinking:
    """What one model has shown of its thinking so far."""

    def __init__(self) -> None:
        self.seen = self.is_rationed = False
        # Some chat templates write the opening tag themselves, so that only the closing one comes.
        self._opens_unseen = False

    def split(self, text: str, call: Call, whole: bool = False) -> tuple[str, str]:
        """The thinking and the reply in the text so far. `whole` says that it came to its end."""
        if text.lstrip().startswith(OPENING):
            thinking, _, reply = text.lstrip().removeprefix(OPENING).partition(CLOSING)
            return thinking, reply
        closing = LONE_CLOSING.search(text)
        if closing and OPENING not in text[: closing.start()]:
            self._opens_unseen |= not any(CLOSING in message.content for message in call.messages)
            if self._opens_unseen:
                return text[: closing.start()], text[closing.end() :]
        return (text, "") if self._opens_unseen and not whole else ("", text)

    def count(self, call: Call, limit: int, counter: TokenCounter) -> None:
        """Fill in the tokens that an ended call wrote, and how many of them were thinking."""
        thought, said = counter.text(call.thinking), counter.text(call.reply)
        if call.cut and not thought and not said and limit >= SHORTEST_THOUGHT:
            thought = limit  # it was all spent, and on nothing that was shown
        call.reply_tokens = call.usage.output_tokens if call.usage else thought + said
        if thought and not call.thinking_tokens:  # the server gave no figure, so it is shared out
            call.thinking_tokens = max(call.reply_tokens * thought // (thought + said), 1)
        self.seen |= call.thinking_tokens > 0


class Room:
    """The tokens added to one request's limit for thinking, from one attempt to the next."""

    def __init__(self, thinking: Thinking, most: int) -> None:
        self._thinking, self._most = thinking, most
        self._too_little = -1
        self.tokens = 0

    def choose(self) -> None:
        usual = RATIONED_ROOM if self._thinking.is_rationed else ROOM_TO_THINK
        sizes = [usual if self._thinking.seen else 0, usual, ROOM_TO_THINK]
        self.tokens = min(next(size for size in sizes if size > self._too_little), self._most)

    def widen(self) -> bool:
        """The thinking used it up. Whether there is more to give."""
        self._too_little = self.tokens
        return self.tokens < self._most

    def narrow(self) -> bool:
        """The server refused so high a limit. Whether a lower one is worth trying."""
        self._most = self.tokens // 2
        return self.tokens > LEAST_ROOM
