"""An experiment as a self-contained HTML report."""

from itertools import groupby
from typing import Any

from demo.analysis.colours import pane_colours
from demo.analysis.cost.prices import assumptions
from demo.analysis.facts.grid import fact_grids
from demo.analysis.scoreboard.board import Scoreboard
from demo.analysis.scoreboard.curves import curves_of
from demo.analysis.scoreboard.names import telling_settings
from demo.analysis.scoreboard.running_cost import cost_chart
from demo.analysis.scoreboard.verdict import verdict
from demo.formats.templating import templates_in, wording
from demo.lab.experiment import Experiment
from demo.models.call import Call
from demo.models.messages import MessageKey, key_of

LONGEST_RUN = 12  # of repeated messages that the report writes out


class Abridger:
    """A buffer says it all again on each turn. Written out, that grows with the turns squared."""

    def __init__(self) -> None:
        self._before: dict[tuple[str, str], set[MessageKey]] = {}

    def abridged(self, call: Call, pane: str) -> list[list[int]]:
        """The places of the call's messages. Several together were in the last prompt too."""
        keys = list(map(key_of, call.messages))
        before = self._before.get((pane, call.purpose), set())
        self._before[pane, call.purpose] = set(keys)
        listed: list[list[int]] = []
        for is_repeated, group in groupby(range(len(keys)), lambda place: keys[place] in before):
            run = [[place] for place in group]
            if is_repeated and len(run) > LONGEST_RUN:
                run[2:-2] = [[place for [place] in run[2:-2]]]
            listed += run
        return listed


def board_values(board: Scoreboard, language: str) -> dict[str, Any]:
    """What the macros of scoreboard.html draw from, here and on the page."""
    return {
        "board": board,
        "verdict": verdict(board, language) if board.complete else [],
        "assumptions": assumptions(board.prices, language),
        "telling_settings": telling_settings,
    }


def to_html(experiment: Experiment, language: str, board: Scoreboard | None = None) -> str:
    values: dict[str, Any] = {"board": None}
    if board:
        drawn = {"curves": curves_of(board).values(), "cost_chart": cost_chart(board, language)}
        values = board_values(board, language) | drawn
    return (
        templates_in()
        .get_template("report.html")
        .render(
            **wording(language),
            **values,
            on_the_page=False,
            experiment=experiment,
            colours=pane_colours(experiment.every_pane),
            grids=fact_grids(experiment),
            abridged=Abridger().abridged,
        )
    )
