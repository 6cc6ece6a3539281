"""One open browser tab: whose it is, and what it is looking at."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from demo.analysis.context_window import context_window_of, models_window
from demo.analysis.scoreboard.board import Scoreboard
from demo.analysis.scoreboard.rows import Row
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.chats import OtherChat
from demo.lab.asking import LiveTurn
from demo.lab.chat import Chat
from demo.lab.events import Fact, Settings
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lessons import lessons
from demo.texts import Notice, notice, say
from demo.ui.bridge.screen import Screen
from demo.visitors.lobby import THREADS, Lobby
from demo.visitors.preferences import is_default_system
from demo.visitors.visitor import Visitor

LAYOUTS = ("chats", "prompts", "overview")  # the three views of the Compare section
SECTIONS = ("patient", "compare", "experiment", "class", "settings")
PATIENCE_SECONDS = 0.5  # how long a redraw waits for a preview, before it says that one is coming
LISTED_AT_FIRST = 24  # messages of a chat. More are listed as the user scrolls back
T = TypeVar("T")

_workers = ThreadPoolExecutor(THREADS)


class Trial(NamedTuple):
    memory: str  # being previewed
    instead_of: str  # the pane's own at the time. Once another tab changes that, the trial is over


class OpenedRow(NamedTuple):
    """A row of the scoreboard, the pane that a click on it set, and what it was scored on."""

    row: Row
    pane: str
    turn_count: int
    facts: list[Fact]


class OpenedCode(NamedTuple):
    memory: str
    is_chatbot: bool  # or else it is the strategy's own source


@dataclass(eq=False)
class View:
    """Choices that belong to one thread, and start afresh in another."""

    turn: int | None = None  # None follows the latest
    earlier_call: tuple[int, int] | None = None  # a turn, and one of an agent's calls on it
    listed_count: int = LISTED_AT_FIRST  # the latest messages that Chats lists without a gap
    code: OpenedCode | None = None
    trying: dict[str, Trial] = field(default_factory=dict)  # by pane
    slid_at: float = 0
    scored: float | None = None  # the share that is done, while it is being worked out
    scoreboard: str = ""  # as it was last drawn
    scorer: Scorer | None = None  # its rows, for the next one to go on from
    so_far: Scoreboard | None = None  # the one that is being worked out
    scoring_stopped: bool = False
    opened_row: OpenedRow | None = None
    transcript: int | None = None  # the page of it that is open, for picking facts
    votes: dict[int, str] = field(default_factory=dict)  # changes to a lesson's, by turn
    remarks: list[Notice] = field(default_factory=list)  # on the chat that was brought in
    remembered: dict[str, tuple[object, Any]] = field(default_factory=dict)

    def show_the_latest(self) -> None:
        self.turn, self.trying, self.listed_count = None, {}, LISTED_AT_FIRST
        self.earlier_call = None


@dataclass
class InClass:
    invited_to: str = ""  # the code in the link that was followed, until it is joined
    called_to: object = None  # the vote or challenge that last brought a student to the section
    address: str = ""  # the one in the QR code, if the teacher's computer has several
    led_from: object = None  # where the teacher was when this tab last told the class


@dataclass(eq=False)
class Tab:
    lobby: Lobby
    visitor: Visitor
    language: str
    session: str = ""  # Gradio's name for it
    is_private: bool = False  # nobody on the network can read what it sends
    section: str = "compare"
    tool: str = "scoreboard"  # which part of the Experiment section
    charted: str = "window"  # the memory whose setting the scoreboard's chart is of
    source_of: str = ""  # the step of the pipeline whose code is open
    table_page: int | None = None  # None follows the chosen report
    report: tuple[str, str] | None = None  # a table and a row. None follows the visitor's last
    chats_read: dict[str, OtherChat] = field(default_factory=dict)  # of a file that has several
    pieces: list[bytes] = field(default_factory=list)  # of the file that is being uploaded
    projector: bool = False
    narrow: bool = False  # as a phone is
    chosen_layout: str = ""  # one of LAYOUTS, or none for the one that suits the screen
    as_one_text: bool = False  # how the exact prompts are shown
    thread: str = ""
    receipt: str = ""  # for the last typed message; it is drawn, so a missed update repeats it
    warnings: list[Notice] = field(default_factory=list)  # why the last action was not done
    view: View = field(default_factory=View)
    in_class: InClass = field(default_factory=InClass)
    address: str = ""  # of the page, as the browser has it
    screen: Screen = field(default_factory=Screen)
    unfinished: bool = False  # the last redraw left something out, so another is due
    watcher: object = None  # stands for the response that keeps it drawn
    watched_at: float | None = None  # when it was last redrawn by a response that is still open
    in_order: asyncio.Lock = field(default_factory=asyncio.Lock)  # no action overtakes another
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def chat(self) -> Chat:
        return self.visitor.chats[self.thread]

    @property
    def experiment(self) -> Experiment:
        return self.chat.experiment

    @property
    def live_turn(self) -> LiveTurn | None:
        return self.chat.live

    @property
    def original(self) -> "Tab":
        """The tab that the user's actions change, which a snapshot of it is not."""
        return self

    @property
    def in_lesson(self) -> bool:
        return lessons.lesson_of(self.experiment) is not None

    @property
    def shows_the_example(self) -> bool:
        """As it was recorded, with no message of the user's own."""
        return self.experiment.settings.example and all(t.recorded for t in self.experiment.turns)

    @property
    def layout(self) -> str:
        return self.chosen_layout or ("overview" if self.projector or self.narrow else "chats")

    @property
    def new_settings(self) -> Settings:
        return self.visitor.preferences.for_new_thread(self.language)

    @property
    def has_own_system(self) -> bool:
        """Whether this thread's system prompt is neither the visitor's nor the lab's."""
        system = self.experiment.settings.system
        return system not in ("", self.new_settings.system) and not is_default_system(system)

    @property
    def context_window(self) -> int | None:
        return self.remembered("context window", None, lambda: context_window_of(self.experiment))

    @property
    def models_window(self) -> int | None:
        """What applies if no limit is chosen. Before the first turn, it is the present model's."""
        if not self.experiment.turns:
            return self.chat.model.context_window and self.chat.model.context_window - 1
        return self.remembered("model's window", None, lambda: models_window(self.experiment))

    @property
    def opened_row(self) -> OpenedRow | None:
        """The scoreboard's row that was clicked, for as long as it is true of this thread."""
        opened, experiment = self.view.opened_row, self.experiment
        now = len(experiment.turns), experiment.settings.facts
        if opened and (opened.turn_count, opened.facts) == now:
            return opened if opened.row.holds_under(self.context_window) else None
        return None

    @property
    def is_closed(self) -> bool:
        return bool(self.session) and self.visitor.tabs.get(self.session) is not self.original

    def t(self, key: str, /, **values: object) -> str:
        return say(key, self.language, **values)

    def remembered(self, name: str, state: object, make: Callable[[], T]) -> T:
        """The last result of `make`, for as long as `state`, the log and the language stay."""
        return self.reused(name, (state, self.experiment.version), make)

    def reused(self, name: str, state: object, make: Callable[[], T]) -> T:
        """As `remembered`, for what depends on nothing in the log but `state`."""
        state = state, self.language
        kept = self.view.remembered.get(name)
        if kept is None or kept[0] != state:
            self.view.remembered[name] = kept = state, make()
        return kept[1]

    def soon(self, name: str, state: object, make: Callable[[], T]) -> T | None:
        """As `remembered`, but None while `make` is slow: retrieval may be fetching its model."""
        earlier: Future[T] | None = self.view.remembered.get(name, (None, None))[1]
        if earlier is None or earlier.done():
            future = self.remembered(name, state, lambda: _workers.submit(make))
            with suppress(TimeoutError):
                return future.result(PATIENCE_SECONDS)
        self.unfinished = True
        return None

    def go_to(self, section: str) -> None:
        self.section = section
        self.visitor.note_opened(self.thread, section)
        self.screen.signal("show", "header")

    def show_tool(self, tool: str) -> None:
        self.tool = tool
        if self.section != "experiment":
            self.go_to("experiment")

    def open(self, thread: str) -> None:
        self.thread, self.view = thread, View()
        self.visitor.note_opened(thread, self.section)

    async def return_to(self, thread: str) -> None:
        """Before an action: open the thread that was on screen when the user acted."""
        await self.visitor.require(thread)
        if thread != self.thread:
            self.open(thread)

    def forget_everything(self) -> None:
        """Keep nothing of what the visitor has deleted, here or in the browser."""
        self.chats_read, self.pieces, self.report, self.table_page = {}, [], None, None
        self.view, self.in_class = View(), InClass()
        self.screen.signal("forget")

    def ensure_thread(self) -> None:
        """Open another thread if this tab's was deleted, and make one if there is none."""
        if self.thread not in self.visitor.chats:
            if self.thread and not self.warnings:
                self.warnings.append(self.visitor.store_trouble or notice("thread_left"))
            self.open_another()

    def open_another(self) -> None:
        if last := self.visitor.last_thread():
            self.open(last)
        else:
            self.open_new_thread()

    def open_new_thread(self) -> None:
        self.open(self.visitor.new_thread(**dict(self.new_settings)))

    def memory_of(self, pane: Pane, number: int) -> str:
        """The setting that a pane shows. An earlier turn keeps its own, unless one is tried."""
        trial = self.view.trying.get(pane.id)
        if trial and pane.memory in (trial.memory, trial.instead_of):
            return trial.memory
        turns = self.experiment.turns
        earlier = pane.answers.get(turns[number].turn) if number < len(turns) - 1 else None
        return earlier.memory if earlier and not earlier.imported else pane.memory

    def keep_what_is_tried(self, *panes: str) -> None:
        trying = self.view.trying
        kept = {pane: trying[pane].memory for pane in panes}
        self.experiment.change(panes=self.experiment.settings.with_memories(kept).panes)
        self.view.trying = trying | {pane: Trial(memory, memory) for pane, memory in kept.items()}

    def change(self, **settings: Any) -> None:
        if self.experiment.settings.changed(**settings) != self.experiment.settings:
            self.leave_the_script()
            self.experiment.change(**settings)

    def leave_the_script(self) -> None:
        """A lesson stays as it is written. What would change it goes into a copy."""
        if self.in_lesson:
            trying, name = self.view.trying, self.experiment.settings.name
            self.open(self.visitor.branch(self.thread, name=self.t("branch_name", lesson=name)))
            self.view.trying = trying
            self.keep_what_is_tried(*trying)


class TabSnapshot(Tab):
    """A tab as it was at one instant. Panels are drawn from it in a worker, while actions go on."""

    def __init__(self, tab: Tab) -> None:
        vars(self).update(vars(tab), unfinished=False)
        self._original, self._chat, self._live_turn = tab, tab.chat, tab.live_turn
        self._experiment = tab.experiment.snapshot()

    @property
    def chat(self) -> Chat:
        return self._chat

    @property
    def experiment(self) -> Experiment:
        return self._experiment

    @property
    def live_turn(self) -> LiveTurn | None:
        return self._live_turn

    @property
    def original(self) -> Tab:
        return self._original
