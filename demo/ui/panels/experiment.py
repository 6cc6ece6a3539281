"""The Experiment section: the scoreboard, facts, cost and exports, one at a time."""

from demo.analysis import cost
from demo.ui.bridge.page import Page
from demo.ui.panels import chats, exports, facts, picking, scoreboard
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
    page.actions(set_priced_as)
    page.actions(set_tool, on_thread=False)


def draw_cost(tab: Tab) -> str:
    if tab.tool != "cost" or not tab.experiment.turns:
        return ""
    return while_on_screen(tab, lambda check: _draw_cost(tab, check)) or ""


def _draw_cost(tab: Tab, check: Check) -> str:
    experiment, model = tab.experiment, cost.model_to_price(tab.experiment)
    lines = cost.spending(experiment)
    return render(
        "cost.html",
        tab,
        lines=lines,
        cost=lambda calls: cost.cost(calls, model),
        projections={
            (place, pane.memory): cost.projection(experiment, pane, model, check)
            for place, pane in enumerate(experiment.panes)
        },
        model=model,
        models=list(dict.fromkeys([cost.own_priced_model(experiment), model, *cost.PRICED_MODELS])),
        hypothetical={call.model for line in lines for call in line.calls} != {model},
    )


def set_tool(tab: Tab, value: str) -> None:
    tab.show_tool(value if value in TOOLS else TOOLS[0])


def set_priced_as(tab: Tab, value: str) -> None:
    tab.experiment.change(priced_as=value if value in cost.PRICED_MODELS else "")
