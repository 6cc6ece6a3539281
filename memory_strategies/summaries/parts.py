"""An exchange that is too long for one call is summed up in parts, with a note for each."""

from memory_strategies.strategy import Conversation, MemoryState
from memory_strategies.summaries.prompt import as_turns
from memory_strategies.tokens import TokenCounter

TOKENS_PER_CALL = 1500  # so that a call fits any context


def next_part(conversation: Conversation, start: int, end: int) -> tuple[list[str], MemoryState]:
    """What the next call reads of these exchanges, and how far the summary has then got."""
    turns = as_turns(conversation.exchanges[start:end])
    whole = "".join(turns)
    done = conversation.notes.get("characters_read", 0)
    reached = done + len(first_part(whole[done:], conversation.counter))
    part = between(turns, done, reached)
    if reached < len(whole):
        return part, {"read": start, "characters_read": reached}
    # A note on a last part is never rewritten, since that would read the other parts again.
    return part, {"read": end, "newest_note_from": end if done else start}


def first_part(text: str, counter: TokenCounter) -> str:
    """As much of the text as one call may read, ending between two words if it can."""
    while (tokens := counter.text(text)) > TOKENS_PER_CALL:
        text = text[: len(text) * TOKENS_PER_CALL // tokens]
        last_space = text.rfind(" ", len(text) // 2)
        if last_space > 0:
            text = text[:last_space]
    return text


def between(turns: list[str], start: int, end: int) -> list[str]:
    """The turns' characters from `start` to `end`, counted across them all.

    >>> between(["abc", "def"], 2, 5)
    ['c', 'de']
    """
    parts = []
    for turn in turns:
        parts.append(turn[max(start, 0) : max(end, 0)])
        start, end = start - len(turn), end - len(turn)
    return parts
