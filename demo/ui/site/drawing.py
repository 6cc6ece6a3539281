"""A tab of a lab that has no model, and drawing it to the end."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from demo.lessons.files import Offered
from demo.lessons.recorded import shipped
from demo.models.call import new_id
from demo.models.model import Model, Status
from demo.storage import open_store
from demo.texts import notice
from demo.ui.tab import Tab
from demo.visitors.lobby import Lobby

T = TypeVar("T")


def lobby_without_a_model(scratch: Path, lessons: Offered) -> Lobby:
    """Only recordings can answer in it."""
    model = Model("none", address="")
    model.status = Status("failed", reason=notice("site_no_model"))
    lobby = Lobby(model, open_store(scratch.as_uri()), recordings=shipped())
    lobby.lessons = lessons
    return lobby


async def new_tab(lobby: Lobby, language: str) -> Tab:
    tab = Tab(lobby, lobby.visitor(new_id() * 3), language)
    await tab.visitor.load()
    tab.ensure_thread()
    return tab


def finished(tab: Tab, draw: Callable[[Tab], T]) -> T:
    """The page draws a placeholder for what is slow, and later draws again. So does this."""
    while True:
        tab.unfinished = False
        drawn = draw(tab)
        if not tab.unfinished:
            return drawn
        time.sleep(0.02)
