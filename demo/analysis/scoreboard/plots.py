"""Where the marks of the scoreboard's charts go. The template scoreboard.html draws them."""

from itertools import groupby
from typing import NamedTuple

from demo.analysis.charts import BOTTOM, LEFT, RIGHT, TOP, Axis, Style
from demo.analysis.colours import colours_of
from demo.analysis.scoreboard.board import Scoreboard
from demo.analysis.scoreboard.contenders import Family
from demo.analysis.scoreboard.rows import Row
from memory_strategies import Window

SHADES = 4  # of the map, beyond none


class Patch(NamedTuple):
    """Consecutive turns of one `k` that look alike."""

    first: int
    turns: int
    shade: int | None  # None: the prompt does not fit


class Plots:
    def __init__(self, board: Scoreboard) -> None:
        self.board, families = board, board.families
        styles = Style.each_of(colours_of([family.strategy.spec for family in families]))
        self.styles = {row: styles[n] for n, family in enumerate(families) for row in family.rows}
        turns = len(board.scorer.turns)
        self.cost = _in_dollars(max(map(board.dollars, board.rows)), LEFT, RIGHT)
        self.facts = Axis(board.asked, BOTTOM, TOP)
        self.turns = Axis(turns, LEFT, RIGHT)

        with_notes = [row for row in board.rows if row.strategy.needs_model]
        lines = filter(None, [board.buffer, *with_notes, board.best])
        self.totals = {row: board.running_total(row) for row in lines}
        self.spent = _in_dollars(max(sum(line[-1:]) for line in self.totals.values()), BOTTOM, TOP)

    @property
    def window(self) -> Family | None:
        return next((family for family in self.board.families if family.has(Window())), None)

    def marks(self, row: Row, found: bool, y: float, shape: str) -> str:
        """An SVG path, with `shape` on each turn whose facts were all there when asked, or not."""
        steps = enumerate(zip(row.cells, self.board.scorer.asked, strict=True))
        own = (n for n, (cell, asked) in steps if asked and (asked <= cell.facts.present) == found)
        return "".join(f"M{self.turns(step + 0.5)} {y}{shape}" for step in own)

    def patches(self, row: Row) -> list[Patch]:
        """The darkest shade is for all of the facts said so far, and only for that."""
        shades = [
            None if not cell.prompt_tokens else _shade(len(cell.facts.present & told), len(told))
            for cell, told in zip(row.cells, self.board.scorer.told, strict=True)
        ]
        patches, first = [], 0
        for shade, run in groupby(shades):
            patches.append(Patch(first, turns := len(list(run)), shade))
            first += turns
        return patches


def _in_dollars(most: float, start: int, end: int) -> Axis:
    return Axis(most, start, end, decimals=2 if most < 5 else 0)


def _shade(present: int, told: int) -> int:
    """
    >>> [_shade(present, 7) for present in (0, 1, 4, 6, 7)]
    [0, 1, 2, 3, 4]
    """
    if not present:
        return 0
    return SHADES if present == told else 1 + present * (SHADES - 1) // told
