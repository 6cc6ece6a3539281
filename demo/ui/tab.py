"""One open browser tab: whose it is, and what it is looking at."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.texts import say
from demo.ui.bridge.screen import Screen
from demo.visitors.lobby import Lobby
from demo.visitors.visitor import Visitor

TURNS_SHOWN = 20
T = TypeVar("T")


@dataclass
class View:
    """Choices that belong to one thread, and start afresh in another."""

    turn: int | None = None  # in the inspector; None follows the latest
    mode: str = "messages"
    turns_shown: int = TURNS_SHOWN
    what_if_pane: str = ""
    what_if_turn: int | None = None
    what_if_memory: str = ""
    priced_as: str = ""
    remembered: dict[str, tuple[object, Any]] = field(default_factory=dict)


@dataclass(eq=False)
class Tab:
    lobby: Lobby
    visitor: Visitor
    language: str
    section: str = "patient"
    tool: str = "what_if"  # which part of the Experiment section
    table_page: int | None = None  # None follows the chosen report
    pinned: bool = False
    thread: str = ""
    view: View = field(default_factory=View)
    screen: Screen = field(default_factory=Screen)
    watched_at: float | None = None  # when it was last redrawn by a response that is still open
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def chat(self) -> Chat:
        return self.visitor.chats[self.thread]

    @property
    def experiment(self) -> Experiment:
        return self.chat.experiment

    def t(self, key: str, /, **values: object) -> str:
        return say(key, self.language, **values)

    def remembered(self, name: str, state: object, make: Callable[[], T]) -> T:
        """The last result of `make`, for as long as `state`, the log and the language stay."""
        state = state, self.experiment.version, self.language
        kept = self.view.remembered.get(name)
        if kept is None or kept[0] != state:
            self.view.remembered[name] = kept = state, make()
        return kept[1]

    def open(self, thread: str) -> None:
        self.thread, self.view = thread, View()
        self.visitor.note_opened(thread)

    def ensure_thread(self) -> None:
        """Open another thread if this tab's was deleted, and make one if there is none."""
        if self.thread not in self.visitor.chats:
            last = self.visitor.last_thread()
            self.open(last or self.visitor.new_thread(system=self.t("system_prompt")))

    def open_new_thread(self, **settings: Any) -> None:
        """Start a thread with this one's panes and settings, or reuse this one if it is empty."""
        old = self.experiment
        if old.settings.lesson:  # a lesson's panes and limit were for that lesson alone
            settings = {"system": self.t("system_prompt")} | settings
            self.open(self.visitor.new_thread(**settings))
        elif old.turns or old.patient or self.chat in self.visitor.work:
            self.open(self.visitor.new_thread(old, **settings))
        else:
            old.change(**settings)
