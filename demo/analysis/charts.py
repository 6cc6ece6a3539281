"""Charts, the same for the page, the report and the notebook."""

import io
import re
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from demo.analysis.colours import letter, pane_colours
from demo.analysis.figures import by_turn
from demo.lab.experiment import Experiment
from demo.texts import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKERS = "osD^"  # so that colour is never the only cue
INK = "#010101"  # stands for the page's text colour, whether that is light or dark

Series = tuple[tuple[str, str, tuple[tuple[int, int], ...]], ...]  # by pane: label, colour, points
Point = tuple[int, int, str]  # tokens, facts kept (or the setting's value), and the setting

_drawing = threading.Lock()  # matplotlib's settings are global


def token_series(experiment: Experiment, cumulative: bool) -> Series:
    return tuple(
        (
            f"{letter(place)} · {pane.memory}",
            pane_colours(experiment.panes)[place],
            tuple((r.turn, r.total if cumulative else r.tokens) for r in by_turn(experiment, pane)),
        )
        for place, pane in enumerate(experiment.panes)
    )


def token_charts(experiment: Experiment, language: str) -> list[str]:
    """Tokens by turn and their running total, as SVG."""
    return [
        as_svg(tokens_chart, token_series(experiment, cumulative), cumulative, language)
        for cumulative in (False, True)
    ]


def tokens_chart(series: Series, cumulative: bool, language: str) -> "Figure":
    title = say("chart_cumulative" if cumulative else "chart_per_turn", language)
    figure, axes = _frame(title, say("chart_turn", language), "tokens")
    for place, (label, colour, points) in enumerate(series):
        axes.plot(
            [turn for turn, _ in points],
            [tokens for _, tokens in points],
            label=label.replace("$", r"\$"),
            color=colour,
            marker=MARKERS[place % 4],
            markersize=9 - 1.5 * (place % 4),  # so that equal lines still show one another
            linewidth=3 - 0.5 * (place % 4),
            markevery=max(len(points) // 25, 1),
        )
    axes.set_ylim(bottom=0)
    figure.legend(frameon=False, labelcolor=INK, loc="outside lower center", ncols=2)
    return figure


def sweep_chart(
    points: tuple[Point, ...], cheapest: Point | None, upright: str, colour: str, language: str
) -> "Figure":
    figure, axes = _frame(say("chart_sweep", language), say("chart_prompt", language), upright)
    tokens, heights = [point[0] for point in points], [point[1] for point in points]
    axes.plot(tokens, heights, color=colour, marker="o", drawstyle="steps-post")
    axes.margins(x=0.12, y=0.25)
    axes.set_yticks([y for y in axes.get_yticks() if 0 <= y <= max(heights, default=0)])
    width = max(tokens, default=0) - min(tokens, default=0)
    labelled: int | None = None
    for x, y, setting in points:
        fits = labelled is None or x - labelled > width / 7
        if fits and not (cheapest and x == cheapest[0]):
            labelled = x
            _label(axes, setting.partition("=")[2] if len(setting) > 8 else setting, x, y, -16)
    if cheapest:
        x, y, setting = cheapest
        axes.plot(x, y, marker="*", markersize=22, color=INK)
        _label(axes, setting, x, y, 14, fontweight="bold")
    return figure


@lru_cache(maxsize=64)
def as_svg(chart: Callable[..., "Figure"], *data: Any) -> str:
    import matplotlib

    svg = io.StringIO()
    with _drawing, matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lab"}):
        blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        chart(*data).savefig(svg, format="svg", transparent=True, metadata=blank)
    text = svg.getvalue()
    text = text[text.index("<svg") :].replace(INK, "currentColor")
    return re.sub(r"<style.*?</style>", "", text, flags=re.S)  # it would style the whole page


def _frame(title: str, across: str, upright: str) -> tuple["Figure", Any]:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(6.2, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, color=INK, loc="left", fontweight="bold", fontsize=11)
    axes.set_xlabel(across, color=INK)
    axes.set_ylabel(upright, color=INK)
    axes.tick_params(colors=INK)
    axes.grid(color=INK, alpha=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(INK)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    return figure, axes


def _label(axes: Any, text: str, x: int, y: int, above: int, **style: Any) -> None:
    axes.annotate(
        text, (x, y), (0, above), textcoords="offset points", ha="center", color=INK, **style
    )
