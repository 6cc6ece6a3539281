"""The chart of a window's `k`, or of trim's budget. The template scoreboard.html draws it."""

from itertools import pairwise
from typing import NamedTuple

from demo.analysis.charts import Axis
from demo.analysis.scoreboard.board import Scoreboard
from demo.analysis.scoreboard.contenders import CHARTED, Family
from demo.analysis.scoreboard.rows import Row

LEFT, RIGHT = 52, 414  # in a picture of 440 by 440, with room for half of the last tick


class Point(NamedTuple):
    value: int
    row: Row
    comes_in: list[str]  # the facts that no smaller value sends
    span: tuple[float, float]  # the part of the axis that is nearest to it


class Curve:
    def __init__(self, board: Scoreboard, family: Family) -> None:
        self.board, self.strategy, self.setting = board, family.strategy, family.setting
        values = [value for value in family.values if value <= family.charted_up_to]
        rows = family.rows[: len(values)]
        self.values = Axis(values[-1], LEFT, RIGHT)
        self.facts = Axis(board.asked, 250, 66)
        self.cost = Axis.in_dollars(max(map(board.dollars, [*rows, board.buffer])), 380, 284)

        places = list(map(self.values, values))
        edges = [places[0] - 5, *((one + other) / 2 for one, other in pairwise(places)), RIGHT + 5]
        self.points: list[Point] = []
        seen: set[tuple[int, int | None]] = set()
        for value, row, span in zip(values, rows, pairwise(edges), strict=True):
            sent = [(one.fact, one.turn) for one in row.outcomes if one.found == "present"]
            new = [one for one in sent if one not in seen and board.fits(row)]
            seen.update(new)
            names = [board.scorer.facts[fact].name for fact, _ in new]
            self.points.append(Point(value, row, names, span))

    @property
    def fitting(self) -> list[Point]:
        return [point for point in self.points if self.board.fits(point.row)]

    @property
    def enough(self) -> Point | None:
        """The smallest value that fits and keeps most facts, if it keeps any."""
        best = max(self.fitting, key=lambda point: point.row.present, default=None)
        return best if best and best.row.present else None


def curves_of(board: Scoreboard) -> dict[str, Curve]:
    """By the memory's name."""
    charted = [family for family in board.families if family.strategy in CHARTED]
    return {family.strategy.name: Curve(board, family) for family in charted}
