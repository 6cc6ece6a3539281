"""The header: which model answers, how it is doing, and the language switch."""

from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.html(draw, "header")


def draw(tab: Tab) -> str:
    model = tab.visitor.model
    return render(
        "header.html",
        tab,
        model=model,
        status=model.status,
        ahead=model.place_in_queue(tab.visitor.id),
        destination=destination(tab),
    )


def destination(tab: Tab) -> str:
    model = tab.visitor.model
    return tab.t("sent_nowhere") if model.embedded else tab.t("sent_to", host=model.host)
