"""The header: the sections, which model answers and on whose key, the language, and warnings."""

from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.panels.threads import thread_names
from demo.ui.render import render
from demo.ui.tab import SECTIONS, Tab
from demo.visitors.sign_in import SignIn


def add(page: Page) -> None:
    page.html(draw, "header")
    page.html(lambda tab: render("warnings.html", tab), "warnings")
    page.actions(go_to, dismiss, sign_in, finish_sign_in, cannot_sign_in_here, on_thread=False)
    page.actions(save_again, on_thread=False)


def draw(tab: Tab) -> str:
    model, own = tab.visitor.model, tab.visitor.own_key
    yours = "key_your_account" if own.signed_in else "key_yours"
    paid = model.has_key and not model.embedded
    return render(
        "header.html",
        tab,
        sections=SECTIONS,
        threads=thread_names(tab),
        model=model,
        status=model.status,
        own=own,
        whose=yours if own.model else "key_the_labs" if paid else "",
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


async def sign_in(tab: Tab) -> None:
    tab.screen.signal("leave", await _offered(tab).address(tab.visitor.id))


async def finish_sign_in(tab: Tab, code: str, state: str) -> None:
    tab.visitor.sign_in(await _offered(tab).token(tab.visitor.id, code, state))


def cannot_sign_in_here(tab: Tab) -> None:
    raise Problem("sign_in_no_storage", address=_offered(tab).home)


def _offered(tab: Tab) -> SignIn:
    if tab.lobby.sign_in is None:
        raise Problem("sign_in_not_offered")
    return tab.lobby.sign_in
