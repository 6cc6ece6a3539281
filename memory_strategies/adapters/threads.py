"""What an adapter remembers of a thread between calls: its notes, and what they were made from.

Notes stand in for old messages, so they may be reused only in the talk that they were written for.
Each function here takes the last call and this call's messages, and keeps the notes or drops them.
"""

from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from memory_strategies.adapters.edits import align
from memory_strategies.messages import comparable
from memory_strategies.strategy import Notes


@dataclass
class Thread:
    history: list[BaseMessage] = field(default_factory=list)
    turn: list[BaseMessage] = field(default_factory=list)  # the question, and any tool calls
    notes: Notes = field(default_factory=dict)


def without_an_id(last: Thread, history: list[BaseMessage]) -> Thread:
    """Anyone may be calling. The notes are kept only if this history begins with the last one."""
    return Thread(history, notes=last.notes if _continues(last.history, history) else {})


def with_an_id(last: Thread, history: list[BaseMessage], turn: list[BaseMessage]) -> Thread:
    """The notes are kept unless the history was cleared or edited.

    The caller may give only the latest messages. Notes count exchanges from the start of the talk,
    so the earlier messages are put back.

    >>> from langchain_core.messages import HumanMessage
    >>> a, b, c, d = map(HumanMessage, "abcd")
    >>> last = Thread([a, b], [c], notes={"read": 2})
    >>> [message.text for message in with_an_id(last, [b, c], [d]).history]
    ['a', 'b', 'c']
    >>> with_an_id(last, [a, d], [c]).notes
    {}
    """
    if not last.history:
        return Thread(history, turn, last.notes)
    known = [*last.history, *last.turn]
    if found := align(comparable(known), comparable(history)):
        whole = [*known[: found.left_out_count], *history]
        if _continues(last.history, whole):
            return Thread(whole, turn, last.notes)
    return Thread(history, turn)


def _continues(earlier: list[BaseMessage], history: list[BaseMessage]) -> bool:
    return comparable(history[: len(earlier)]) == comparable(earlier)
