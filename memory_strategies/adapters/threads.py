"""What an adapter remembers of a thread between calls: its notes, and what they were made from.

Notes stand in for old messages, so they may be reused only in the talk that they were written for.
Each function here takes the last call and this call's messages, and keeps the notes or drops them.
"""

from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from memory_strategies.messages import comparable
from memory_strategies.strategy import Notes


@dataclass
class Thread:
    history: list[BaseMessage] = field(default_factory=list)
    turn: list[BaseMessage] = field(default_factory=list)  # the question, and any tool calls
    notes: Notes = field(default_factory=dict)


def without_an_id(last: Thread, history: list[BaseMessage]) -> Thread:
    """Anyone may be calling. The notes are kept only if this history begins with the last one."""
    is_the_same_talk = comparable(history[: len(last.history)]) == comparable(last.history)
    return Thread(history, notes=last.notes if is_the_same_talk else {})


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
    given, known = comparable(history), comparable(last.history)
    for start in range(len(known)):
        if given[: len(known) - start] == known[start:]:
            return Thread([*last.history[:start], *history], turn, last.notes)
    # A history that is very short may begin inside the last turn.
    for start, message in enumerate(comparable(last.turn)):
        if given[:1] == [message]:
            return Thread([*last.history, *last.turn[:start], *history], turn, last.notes)
    return Thread(history, turn)
