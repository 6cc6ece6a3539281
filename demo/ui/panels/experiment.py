"""The Experiment section: the scoreboard, facts, cost and exports, one at a time."""

from demo.analysis.charts import token_charts
from demo.analysis.cost.figures import by_turn
from demo.analysis.cost.prices import assumptions, prices_of
from demo.analysis.cost.projection import projection
from demo.analysis.cost.spending import Bills, spending
from demo.ui.bridge.page import Page
from demo.ui.panels import chats, exports, facts, picking, prices, scoreboard
from demo.ui.render import render
from demo.ui.slow_work import Check, while_on_screen
from demo.ui.tab import Tab

TOOLS = ["scoreboard", "facts", "cost", "export"]


def add(page: Page) -> None:
    page.html(lambda tab: render("tools.html", tab, tools=TOOLS), "tools")
    chats.add(page)
    scoreboard.add(page)
    picking.add(page)
    facts.add(page)
    page.html(draw_cost, "cost")
    exports.add(page)
    prices.add(page)
    page.actions(set_tool, on_thread=False)


def draw_cost(tab: Tab) -> str:
    if tab.tool != "cost" or not tab.experiment.turns:
        return ""
    return while_on_screen(tab, lambda check: _draw_cost(tab, check)) or ""


def _draw_cost(tab: Tab, check: Check) -> str:
    experiment, chosen = tab.experiment, prices_of(tab.experiment)
    lines = spending(experiment)
    return render(
        "cost.html",
        tab,
        **prices.controls(tab),
        lines=lines,
        charts=token_charts(experiment, tab.language),
        last_turns=[by_turn(experiment, pane)[-1:] for pane in experiment.panes],
        bills=Bills(experiment, chosen),
        projections={
            (place, pane.memory): projection(experiment, pane, chosen, check)
            for place, pane in enumerate(experiment.panes)
        },
        assumptions=assumptions(chosen, tab.language),
        hypothetical={call.model for line in lines for call in line.calls} != {chosen.model},
    )


def set_tool(tab: Tab, value: str) -> None:
    tab.show_tool(value if value in TOOLS else TOOLS[0])
