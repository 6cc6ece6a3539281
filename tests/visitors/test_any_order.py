"""Three tabs on two processes click at random, and the store is compared with what they saw."""

import json
import random
import time
from dataclasses import dataclass, field, replace

import pytest

from demo.storage import open_store
from demo.visitors.lobby import RELEASE_IDLE_AFTER, Lobby
from tests.screens import TOKEN, Tags

STEPS = 90


@dataclass
class Thread:
    questions: list = field(default_factory=list)
    patient: str = ""
    system: str = field(default="", compare=False)

    @classmethod
    def of(cls, experiment):
        patient = experiment.patient.label if experiment.patient else ""
        return cls([turn.user.content for turn in experiment.turns], patient, experiment.system)


class Walk:
    """Each move does one thing in one tab, and notes what must then be in the store."""

    def __init__(self, chance, run, model, url):
        self.chance, self.run, self.model, self.url = chance, run, model, url
        self.threads, self.rows = self.stored()
        self.cleared, self.systems, self.refusals = {}, {}, 0

    def stored(self):
        visitor = Lobby(self.model, open_store(self.url)).visitor(TOKEN)
        self.run(visitor.load())
        patients = visitor.patients
        rows = patients.table("results").rows if patients.has_results else []
        return (
            {name: Thread.of(chat.experiment) for name, chat in visitor.chats.items()},
            {(row.file, row.report.row) for row in rows if patients.run_of(row).finished},
        )

    def check(self):
        threads, rows = self.stored()
        self.threads |= {name: Thread() for name in threads if name not in self.threads}
        assert (threads, rows) == (self.threads, self.rows)
        assert all(
            threads[name].system == self.systems[name] for name in threads & self.systems.keys()
        )

    def done(self, tab, thread, action, /, **values):
        """Whether the thread was still there. If not, the tab must say so."""
        tab.act(action, **values)
        if thread not in self.threads:
            assert "has been deleted" in tab.warning and "refused" in tab.header["receipt"]
            self.refusals += 1
        return thread in self.threads

    def word(self):
        return f"w{self.chance.randrange(10**9)}"

    def send(self, tab):
        if self.done(tab, thread := tab.thread, "send", text=(text := self.word())):
            self.threads[thread].questions.append(text)

    def set_system(self, tab):
        if self.done(tab, thread := tab.thread, "set_system", text=(text := self.word())):
            self.systems[thread] = text

    def new_thread(self, tab):
        self.done(tab, tab.thread, "new_thread")

    def open_thread(self, tab):
        thread = self.chance.choice(list(self.threads) or [tab.thread])
        assert not self.done(tab, thread, "open_thread", value=thread) or tab.thread == thread

    def clear(self, tab):
        if self.done(tab, thread := tab.thread, "clear"):
            self.cleared[tab.thread] = self.threads.pop(thread)
            if self.chance.random() < 0.5:
                was = self.cleared[tab.thread]
                tab.act("undo_clear")
                self.threads[tab.thread] = replace(was)

    def delete_thread(self, tab):
        if self.done(tab, thread := tab.thread, "delete_thread", thread=thread):
            del self.threads[thread]

    def delete_everything(self, tab):
        tab.act("delete_everything")
        self.threads, self.rows = {}, set()

    def upload(self, tab):
        name = self.word()
        rows = [f"{n},{name} tiene tos {n // 2}" for n in range(3)]  # two share a text
        tab.go_to("patient").upload("upload_reports", name, "\n".join(["id,Informe", *rows]))
        if self.chance.random() < 0.6:
            tab.click("run_all")
            self.rows |= {(name, row) for row in (2, 3, 4)}

    def choose_report(self, tab):
        tab.go_to("patient").press(
            self.chance.choice(tab.controls("show_reports")[1:] or [{"action": "dismiss"}])
        )
        tab.press(self.chance.choice(tab.controls("choose_report")))

    def take_to_chat(self, tab):
        if tab.header["section"] == "patient" and tab.controls("take_to_chat"):
            label = tab.panels["chain"].partition('<div class="text">')[2].partition("<")[0]
            tab.click("take_to_chat")
            if "no longer here" not in tab.warning:
                assert tab.thread not in self.threads or not self.threads[tab.thread].questions
                self.threads[tab.thread] = Thread(patient=label)

    def download(self, tab):
        if tab.header["section"] == "patient" and tab.controls("download_results"):
            shown = {tag["row"] for tag in Tags(tab.panels["reports"]).found if "row" in tag}
            tab.click("download_results", form="json")
            if "no longer here" not in tab.warning:
                got = {(line["file"], line["row"]) for line in json.loads(tab.downloaded)}
                assert got <= self.rows and len(got) >= len(shown)

    def restart(self, tab):
        tab.process.restart()

    def stay_away(self, tab):
        self.run(tab.process.page.lobby.tidy(time.monotonic() + 2 * RELEASE_IDLE_AFTER))


MOVES = {"send": 8, "set_system": 2, "new_thread": 2, "open_thread": 4, "clear": 2}
MOVES |= {"delete_thread": 2, "delete_everything": 1, "restart": 2, "stay_away": 1}
MOVES |= {"upload": 2, "choose_report": 3, "take_to_chat": 6, "download": 3}


@pytest.mark.parametrize("seed", range(2))
def test_no_action_lands_elsewhere_and_nothing_finished_is_lost(seed, window, model, run, tmp_path):
    chance, url = random.Random(seed), ["sqlite:///a.db", tmp_path.as_uri()][seed % 2]
    first = window(url=url)
    tabs, walk = [first, window(beside=first), window(url=url)], Walk(chance, run, model, url)
    for move in chance.choices(list(MOVES), list(MOVES.values()), k=STEPS):
        print(move, tabs.index(tab := chance.choice(tabs)))
        getattr(walk, move)(tab)
        walk.check()
    assert walk.refusals
