"""The Experiment section: the scoreboard, facts and exports, one at a time."""

from demo.ui.bridge.page import Page
from demo.ui.panels import chats, cost, exports, facts, picking, prices, scoreboard
from demo.ui.render import render
from demo.ui.tab import Tab

TOOLS = ["scoreboard", "facts", "export"]


def add(page: Page) -> None:
    page.html(lambda tab: render("tools.html", tab, tools=TOOLS), "tools")
    scoreboard.add(page)
    chats.add(page)
    page.html(cost.draw, "cost")
    picking.add(page)
    facts.add(page)
    exports.add(page)
    prices.add(page)
    page.actions(set_tool, on_thread=False)


def set_tool(tab: Tab, value: str) -> None:
    tab.show_tool(value if value in TOOLS else TOOLS[0])
