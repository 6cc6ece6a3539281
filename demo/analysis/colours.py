"""How panes are told apart, on the page and in charts: a letter each, and their memory's colour."""

from collections.abc import Sequence

from demo.lab.pane import Pane
from demo.lab.specs import kind_of
from memory_strategies import Strategy
from memory_strategies.registry import strategies

PALER = 0.6  # how much of its colour a further pane of the same kind keeps


def letter(place: int) -> str:
    return chr(ord("A") + place)


def colours_of(memories: Sequence[str]) -> list[str]:
    """
    >>> colours_of(["window:k=1", "buffer", "window:k=5"])
    ['#e69f00', '#2b8fd6', '#f0c566']
    """
    names = [kind_of(memory) for memory in memories]
    return [
        _paler(strategies().get(name, Strategy).colour, PALER ** names[:place].count(name))
        for place, name in enumerate(names)
    ]


def pane_colours(panes: Sequence[Pane]) -> list[str]:
    return colours_of([pane.memory for pane in panes])


def _paler(colour: str, kept: float) -> str:
    return "#" + bytes(round(255 - (255 - c) * kept) for c in bytes.fromhex(colour[1:])).hex()
