"""Summary: send a running summary in place of the history.

Keeps: the gist, as the model tells it. Loses: whatever the summariser drops or gets wrong.
Costs: a short prompt, but a second model call on every turn.
Matches: ConversationSummaryMemory.
"""

import re
from collections.abc import Sequence
from typing import ClassVar

from langchain_core.messages import BaseMessage
from pydantic import Field

from memory_strategies.language import detect_language
from memory_strategies.strategy import Conversation, Job, Notes, Strategy, flatten
from memory_strategies.summary_prompt import as_exchange, as_lines, summariser_prompt
from memory_strategies.tokens import TokenCounter

TOKENS_PER_CALL = 1500  # a long backlog is summarised in several calls, to fit any context
TOKENS_PER_WORD = 2  # in Spanish with names and numbers; English takes fewer
LEAST_CHANCE = 0.2  # of a language. With less, "Hi, I am Ana" can pass for Catalan


class Summary(Strategy):
    name = "summary"
    label = "Summary"
    tagline = "Sends a running summary in place of the history."
    colour = "#009e73"
    needs_model = True
    not_previewable: ClassVar[tuple[str, ...]] = ("max_words",)

    max_words: int = Field(default=60, ge=10, le=400, description="Length of the summary")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        notes = conversation.notes
        # Exchanges that the summariser has not read yet are sent as they are, so none is lost.
        unread = flatten(conversation.exchanges[notes.get("read", 0) :])
        if "summary" not in notes:
            return unread
        return [*as_exchange(notes["summary"], notes["language"]), *unread]

    def notes_as_text(self, notes: Notes) -> str:
        return str(notes.get("summary", ""))

    def due(self, unread: list[list[BaseMessage]]) -> list[list[BaseMessage]]:
        """Which of the unread exchanges to summarise now."""
        return unread

    def next_job(self, conversation: Conversation) -> Job | None:
        read = conversation.notes.get("read", 0)
        exchanges = conversation.exchanges
        batch: list[list[BaseMessage]] = []
        for exchange in self.due(exchanges[read:]):
            size = conversation.counter.messages(flatten([*batch, exchange]))
            if batch and size > TOKENS_PER_CALL:
                break
            batch.append(exchange)
        if not batch:
            return None

        language = language_of(flatten(exchanges[: read + len(batch)]))
        # An exchange that is too long for one call is read in parts, and the notes say how far.
        done = conversation.notes.get("characters_read", 0)
        lines = as_lines(flatten(batch), language)[done:]
        part = first_part(lines, conversation.counter)
        earlier = conversation.notes.get("summary", "")

        def finish(reply: str) -> Notes:
            if not reply.strip():  # it would stand in for the whole history
                raise ValueError("the summary is empty")
            notes = {"summary": shorten(reply, self.max_words), "language": language}
            if part != lines:
                return notes | {"read": read, "characters_read": done + len(part)}
            return notes | {"read": read + len(batch)}

        prompt = summariser_prompt(earlier, part, language, self.max_words)
        return Job("summarise", prompt, self.max_words * TOKENS_PER_WORD + 10, finish)


def first_part(text: str, counter: TokenCounter) -> str:
    """As much of the text as one call may read, ending between two words if it can."""
    while (tokens := counter.text(text)) > TOKENS_PER_CALL:
        text = text[: len(text) * TOKENS_PER_CALL // tokens]
        text = text[: max(text.rfind(" ", len(text) // 2), 0) or None]
    return text


def language_of(history: Sequence[BaseMessage]) -> str | None:
    """The language of the user's latest messages, or None if they are too short to tell."""
    latest = [message.text[:500] for message in history if message.type == "human"][-5:]
    return detect_language("\n".join(latest), LEAST_CHANCE)


def shorten(text: str, most_words: int) -> str:
    """Models overrun a limit, so it is also enforced, at the end of a sentence if there is one.

    >>> shorten("Ana is 40. She takes 2.5 mg a day.", 6)
    'Ana is 40.'
    """
    words = re.findall(r"\S+\s*", text)
    if len(words) <= most_words:
        return text.strip()
    return whole_sentences("".join(words[:most_words]))


def whole_sentences(text: str) -> str:
    ends = [match.end() for match in re.finditer(r"[.!?。](?=\s)|\n", text)]
    return text[: ends[-1] if ends else None].strip()
