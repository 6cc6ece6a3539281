"""An experiment as a self-contained HTML report."""

from itertools import groupby
from typing import Any

from demo.analysis import charts
from demo.analysis.across import Across
from demo.analysis.colours import pane_colours
from demo.analysis.cost import Bills, spending
from demo.analysis.grid import fact_grids
from demo.analysis.plots import Plots
from demo.analysis.prices import assumptions, prices_of
from demo.analysis.scoreboard import Scoreboard
from demo.analysis.verdict import verdict
from demo.exchange.templating import templates_in, wording
from demo.lab.experiment import Experiment
from demo.models.call import Call, Message

LONGEST_RUN = 12  # of repeated messages that the report writes out


class Abridger:
    """A buffer says it all again on each turn. Written out, that grows with the turns squared."""

    def __init__(self) -> None:
        self._before: dict[tuple[str, str], set[str]] = {}

    def abridged(self, call: Call, pane: str) -> list[Message | list[Message]]:
        """The call's messages. An inner list is the middle of a run that the last prompt had."""
        before = self._before.get((pane, call.purpose), set())
        self._before[pane, call.purpose] = {message.id for message in call.messages}
        listed: list[Message | list[Message]] = []
        for repeated, group in groupby(call.messages, lambda message: message.id in before):
            run = list(group)
            listed += (
                [*run[:2], run[2:-2], *run[-2:]] if repeated and len(run) > LONGEST_RUN else run
            )
        return listed


def board_values(board: Scoreboard, across: Across | None, language: str) -> dict[str, Any]:
    """What the macros of scoreboard.html draw from, here and on the page."""
    return {
        "board": board,
        "across": across,
        "plots": Plots(board),
        "verdict": verdict(board, across, language),
        "assumptions": assumptions(board.prices, language),
    }


def to_html(
    experiment: Experiment,
    language: str,
    board: Scoreboard | None = None,
    across: Across | None = None,
) -> str:
    prices = prices_of(experiment)
    bills = Bills(experiment, prices)
    values = {"board": None, "assumptions": assumptions(prices, language)}
    return (
        templates_in()
        .get_template("report.html")
        .render(
            **wording(language),
            **(board_values(board, across, language) if board else values),
            on_the_page=False,
            experiment=experiment,
            colours=pane_colours(experiment.every_pane),
            grids=fact_grids(experiment),
            charts=charts.token_charts(experiment, language),
            totals=[(line, bills.of(line.calls).usd) for line in spending(experiment)],
            model=prices.model,
            abridged=Abridger().abridged,
        )
    )
