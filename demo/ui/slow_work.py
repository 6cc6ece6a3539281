"""The Experiment tools can take minutes on a long chat. Their work stops when nobody waits."""

from collections.abc import Callable
from typing import TypeVar

from demo.texts import Problem
from demo.ui.tab import Tab

T = TypeVar("T")
Check = Callable[[], None]  # the work calls it after each turn, and it raises to end the work


class Unwanted(Problem):
    def __init__(self) -> None:
        super().__init__("call_stopped")


def while_on_screen(tab: Tab, name: str, work: Callable[[Check], T]) -> T | None:
    """What `work` gives for the open tool, or None until it is done."""
    view, name = tab.view, f"work on {name}"

    def asked_for(one: Tab) -> object:
        return one.view, one.section, one.tool, view.scoring_stopped

    began, version = asked_for(tab), tab.experiment.version

    def check() -> None:
        has_moved_on = tab.chat.experiment.version != version
        if tab.is_closed or has_moved_on or asked_for(tab.original) != began:
            raise Unwanted

    try:
        return tab.soon(name, tab.chat.counter, lambda: work(check))
    except Unwanted:  # it was stopped earlier, and is wanted again now
        del view.remembered[name]
        tab.unfinished = True
        return None


def while_open(tab: Tab) -> Check:
    """For a file, which is still wanted when the user looks at something else."""

    def check() -> None:
        if tab.is_closed:
            raise Unwanted

    return check
