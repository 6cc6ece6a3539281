"""Threads: start, name, switch, clear and delete."""

from demo.lab.limits import LONGEST_NAME
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.roles import vote_waiting_on
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.actions(open_thread, name_thread, delete_thread, on_thread=False)
    page.actions(new_thread, clear, undo_clear)


def thread_names(tab: Tab) -> list[tuple[str, str]]:
    names = []
    for number, (key, chat) in enumerate(tab.visitor.chats.items(), 1):
        experiment = chat.experiment
        opening = experiment.turns[0].question[:30] if experiment.turns else tab.t("untitled")
        about = experiment.patient.label if experiment.patient else opening
        names.append((key, experiment.settings.name or f"{number} · {about}"))
    return names


async def open_thread(tab: Tab, value: str) -> None:
    await tab.visitor.require(value)
    tab.open(value)


def new_thread(tab: Tab) -> None:
    tab.visitor.check_room()
    tab.open_new_thread()


async def name_thread(tab: Tab, thread: str, value: str) -> None:
    await tab.visitor.require(thread)
    tab.visitor.chats[thread].experiment.change(name=value.strip()[:LONGEST_NAME])


async def delete_thread(tab: Tab, thread: str) -> None:
    await tab.visitor.require(thread)
    _check_no_vote_waits_on(tab, thread)
    await tab.visitor.delete_thread(thread)
    if thread == tab.thread:
        tab.open_another()


async def clear(tab: Tab) -> None:
    _check_no_vote_waits_on(tab, tab.thread)
    tab.open(await tab.visitor.clear(tab.thread, tab.language))


def _check_no_vote_waits_on(tab: Tab, thread: str) -> None:
    if vote_waiting_on(tab, thread):
        raise Problem("vote_needs_its_thread")


async def undo_clear(tab: Tab) -> None:
    empty, used = tab.thread, tab.experiment.turns or tab.experiment.patient or tab.chat.live
    tab.open(tab.visitor.undo_clear(empty))
    if not used:
        await tab.visitor.delete_thread(empty)
