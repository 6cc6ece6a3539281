"""Where a chart's lines and ticks go. The template charts.html draws them as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from demo.analysis.colours import letter, pane_colours
from demo.analysis.cost.figures import by_turn
from demo.lab.experiment import Experiment
from demo.texts import say

LEFT, RIGHT, TOP, BOTTOM = 62, 500, 16, 226  # of a plot, in a picture of 520 by 270
SHAPES = "●■▲◆▼✚✖◐◑◒◓"  # so that colour is never the only cue


@dataclass(frozen=True)
class Axis:
    """From a value between 0 and `most`, to its place between `start` and `end`."""

    most: float
    start: int
    end: int
    decimals: int = 0  # of its ticks

    @classmethod
    def in_dollars(cls, most: float, start: int, end: int) -> "Axis":
        return cls(most, start, end, decimals=2 if most < 5 else 0)

    def __call__(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * value / (self.most or 1), 1)

    @property
    def ticks(self) -> list[float]:
        """
        >>> Axis(47_000, 0, 100).ticks, Axis(0.5, 0, 100, decimals=2).ticks
        ([0, 10000, 20000, 30000, 40000], [0.0, 0.1, 0.2, 0.3, 0.4, 0.5])
        """
        steps = (n * 10**power for power in range(-self.decimals, 12) for n in (1, 2, 5))
        step = next(step for step in steps if self.most / step <= 6)
        return [round(n * step, self.decimals) for n in range(int(self.most / step) + 1)]


class Style(NamedTuple):
    colour: str
    shape: str

    @classmethod
    def each_of(cls, colours: list[str]) -> list["Style"]:
        return [cls(colour, SHAPES[n % len(SHAPES)]) for n, colour in enumerate(colours)]


class Series(NamedTuple):
    label: str
    style: Style
    points: Sequence[tuple[int, float]]  # a turn, and its figure


class LineChart:
    def __init__(self, title: str, lines: list[Series], unit: str = "tokens") -> None:
        self.title, self.lines, self.unit = title, lines, unit
        points = [point for line in lines for point in line.points]
        most = max((figure for _, figure in points), default=1)
        self.turns = Axis(max((turn for turn, _ in points), default=1), LEFT, RIGHT)
        self.figures = (Axis if unit == "tokens" else Axis.in_dollars)(most, BOTTOM, TOP)


def token_chart(experiment: Experiment, cumulative: bool, language: str) -> LineChart:
    """Each pane's tokens on each turn, or their running total."""
    lines, panes = [], experiment.every_pane
    styles = Style.each_of(pane_colours(panes))
    for place, pane in enumerate(panes):
        rows = by_turn(experiment, pane)
        memories = [memory for memory, _ in groupby(row.memory for row in rows)] or [pane.memory]
        if len(memories) > 2:  # its setting was changed often, so only the first and last are named
            memories = [memories[0], "…", memories[-1]]
        points = [(row.turn, row.total if cumulative else row.tokens) for row in rows]
        lines.append(Series(f"{letter(place)} · {' → '.join(memories)}", styles[place], points))
    return LineChart(say("chart_cumulative" if cumulative else "chart_per_turn", language), lines)
