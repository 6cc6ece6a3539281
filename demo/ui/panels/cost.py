"""Under the scoreboard: what the panes' settings cost by turn, and where they are heading."""

from demo.analysis.cost.projection import projection
from demo.analysis.scoreboard.names import plain_name
from demo.analysis.scoreboard.running_cost import cost_chart
from demo.ui.panels.scoreboard import finished_board
from demo.ui.render import render
from demo.ui.shown import strategy_of
from demo.ui.slow_work import Check, while_on_screen
from demo.ui.tab import Tab


def draw(tab: Tab) -> str:
    if not (board := finished_board(tab)):
        return ""
    experiment, language = board.scorer.experiment, tab.language

    def work(check: Check) -> str:
        projections = []
        for pane in experiment.panes:
            strategy = strategy_of(pane.memory)
            name = plain_name(strategy, language) if strategy else pane.memory
            projections.append((name, projection(experiment, pane, board.prices, check)))
        return render("cost.html", tab, chart=cost_chart(board, language), projections=projections)

    return while_on_screen(tab, "cost", work) or ""
