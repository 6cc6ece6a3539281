"""How the history that a caller gives now relates to the one that is known of its thread.

A caller may give the whole history, only its latest messages, an earlier part, or an edited one.
"""

from collections.abc import Sequence
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from memory_strategies.messages import comparable, is_question


class Alignment(NamedTuple):
    left_out_count: int  # the known messages that come before the given ones
    is_edited: bool  # one of the given messages differs from the known one in its place


def align(known: Sequence[object], given: Sequence[object], anchor: int = 0) -> Alignment | None:
    """Where `given` begins in `known`, or None if its message at `anchor` is not there.

    >>> align("abc", "bcd")
    Alignment(left_out_count=1, is_edited=False)
    >>> align("abc", "axc"), align("abc", "xbc")
    (Alignment(left_out_count=0, is_edited=True), None)
    """
    best, best_rank = None, (False, 0)
    for start in range(len(known) - anchor if given else 0):
        if known[start + anchor] != given[anchor]:
            continue
        agreements = [old == new for old, new in zip(known[start:], given, strict=False)]
        # Of messages that were said twice, the run that agrees most wins, and then the later one.
        rank = all(agreements), sum(agreements)
        if rank >= best_rank:
            best, best_rank = Alignment(start, is_edited=not all(agreements)), rank
    return best


def whole_history(known: list[BaseMessage], given: list[BaseMessage]) -> list[BaseMessage]:
    """`given`, after the known messages that its caller left out. It may be only a reply."""
    old, new = comparable(known), comparable(given)
    # Replies often repeat, so only a question says where the given messages belong.
    questions = [place for place, message in enumerate(given) if is_question(message)]
    found = align(old, new, anchor=questions[0]) if questions else None
    if found and not found.is_edited:
        return [*known[: found.left_out_count], *given]
    starts_anew = given and (is_question(given[0]) or old[:1] == new[:1])
    return given if starts_anew else [*known, *given]


def changes(
    saved: list[BaseMessage], history: list[BaseMessage]
) -> tuple[list[BaseMessage], list[BaseMessage]]:
    """The messages of `history` that are not saved yet, and the saved ones that it lacks."""
    new, dropped = list(history), []
    for message in saved:
        if comparable(new[:1]) == comparable([message]):
            del new[0]
        else:
            dropped.append(message)
    return new, dropped
