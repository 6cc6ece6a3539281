"""What an adapter remembers of a thread between calls: a memory's state, and what it has read.

A summary stands for old messages, so it may be reused only in the conversation that it sums up.
Each function here takes the last call and this call's messages, and keeps the state or drops it.
"""

from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from memory_strategies.adapters.edits import align
from memory_strategies.messages import comparable
from memory_strategies.strategy import MemoryState


@dataclass
class Thread:
    history: list[BaseMessage] = field(default_factory=list)
    turn: list[BaseMessage] = field(default_factory=list)  # the question, and any tool calls
    notes: MemoryState = field(default_factory=dict)


def without_an_id(last: Thread, history: list[BaseMessage]) -> Thread:
    """Anyone may be calling. The state is kept only if this history begins with the last one."""
    return Thread(history, notes=last.notes if _continues(last.history, history) else {})


def with_an_id(last: Thread, history: list[BaseMessage], turn: list[BaseMessage]) -> Thread:
    """The state is kept unless the history was cleared or edited.

    The caller may give only the latest messages. A state counts exchanges from the first one,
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
