"""The header: the sections, which model answers and on whose key, the language, and warnings."""

from demo.ui.bridge.page import Page
from demo.ui.panels.threads import thread_names
from demo.ui.render import render
from demo.ui.tab import SECTIONS, Tab


def add(page: Page) -> None:
    page.html(draw, "header")
    page.html(lambda tab: render("warnings.html", tab), "warnings")
    page.actions(go_to, dismiss, save_again, on_thread=False)


def draw(tab: Tab) -> str:
    model, own = tab.visitor.model, tab.visitor.own_key
    paid = model.has_key and not model.embedded
    return render(
        "header.html",
        tab,
        sections=SECTIONS,
        threads=thread_names(tab),
        model=model,
        status=model.status,
        own=own,
        whose="key_yours" if own.model else "key_the_labs" if paid else "",
        ahead=model.place_in_queue(tab.visitor.id),
        destination=destination(tab),
    )


def destination(tab: Tab) -> str:
    model, traced_to = tab.visitor.model, tab.lobby.traced_to
    said = [] if model.embedded else [tab.t("sent_to", host=model.host)]
    if traced_to:
        said.append(tab.t("traced_to", hosts=", ".join(traced_to)))
    return " ".join(said) or tab.t("sent_nowhere")


def go_to(tab: Tab, section: str) -> None:
    if section in SECTIONS:
        tab.go_to(section)


def dismiss(tab: Tab) -> None:
    """Any action clears the warnings, so there is nothing left to do."""


async def save_again(tab: Tab) -> None:
    await tab.visitor.save_again()
