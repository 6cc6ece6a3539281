"""One visitor: their threads, patients, model and the work that is running for them."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from typing import Any

from demo.lab.chat import Chat
from demo.lab.events import PaneSetting
from demo.lab.experiment import Experiment
from demo.lab.profiles import Profiles
from demo.models.call import new_id
from demo.models.model import OPENAI, Model
from demo.models.recordings import Recordings
from demo.storage import Store
from demo.storage.journal import Journal
from demo.texts import LANGUAGES, Notice, Problem, notice, say
from demo.visitors.patients import Patients

# The only addresses that a visitor's key can go to. A visitor never supplies one.
PROVIDERS = {"OpenAI": OPENAI, "Hugging Face": "https://router.huggingface.co/v1"}
MOST_THREADS = 200


class Visitor:
    def __init__(self, id_: str, store: Store, model: Model, recordings: Recordings) -> None:
        self.id, self.store, self.recordings = id_, store, recordings
        self._operators_model = model
        self.tabs: dict[str, Any] = {}  # whatever the page keeps for each open tab
        self.seen = time.monotonic()
        self.work: dict[object, asyncio.Task[None]] = {}  # by the chat or table that it is for
        self._loading = asyncio.Lock()
        self._start_empty()

    def _start_empty(self) -> None:
        """All that "Delete all my data" takes away."""
        self.model = self._operators_model
        self.chats: dict[str, Chat] = {}
        self.profiles = Profiles(Journal(self.store, self.id, "profiles"))
        self.patients = Patients(Journal(self.store, self.id, "patients"))
        self.problems: list[Notice] = []  # from work that had no pane or step to show them in
        self._opened = Journal(self.store, self.id, "opened")
        self._load_trouble: Notice | None = None

    @property
    def own_model(self) -> bool:
        return self.model is not self._operators_model

    @property
    def busy(self) -> bool:
        return bool(self.work) or any(chat.updating() for chat in list(self.chats.values()))

    @property
    def journals(self) -> list[Journal]:
        threads = [chat.experiment.journal for chat in list(self.chats.values())]
        return [*threads, self.profiles.journal, self.patients.journal, self._opened]

    @property
    def store_trouble(self) -> Notice | None:
        return next(filter(None, [self._load_trouble, *(j.trouble for j in self.journals)]), None)

    async def load(self) -> None:
        """Take in what the store has, which another process may have added to."""
        async with self._loading:
            try:
                names = await asyncio.to_thread(self.store.logs, self.id)
            except Problem as problem:
                self._load_trouble = problem.notice
                return
            self._load_trouble = None
            for name in names:
                if name.startswith("thread:"):
                    chat = self.chats.get(name) or self._chat(Journal(self.store, self.id, name))
                    await chat.experiment.sync()
            if "profiles" in names:
                await self.profiles.journal.sync()
            if "opened" in names:
                await self._opened.sync()
            if "patients" in names and await self.patients.journal.sync() and not self.work:
                self.patients = Patients(self.patients.journal)

    async def save(self) -> None:
        threads = {chat.experiment.journal: chat.experiment for chat in self.chats.values()}
        for journal in self.journals:
            if journal.unsaved:
                await threads.get(journal, journal).sync()
                if journal.trouble:
                    return  # the store is away, and each further try would wait for it again

    def last_thread(self) -> str | None:
        opened = [entry["thread"] for entry in self._opened.entries]
        return next((name for name in reversed([*self.chats, *opened]) if name in self.chats), None)

    def last_section(self) -> str | None:
        return self._opened.entries[-1].get("section") if self._opened.entries else None

    def note_opened(self, name: str, section: str) -> None:
        if (self.last_thread(), self.last_section()) != (name, section):
            self._opened.append({"thread": name, "section": section})

    def new_thread(self, like: Experiment | None = None, **settings: Any) -> str:
        """An empty thread, with the panes and settings of another but none of its history."""
        experiment = self._chat(self._new_journal()).experiment
        if like:
            panes = [
                PaneSetting(id=str(n), memory=pane.memory) for n, pane in enumerate(like.panes)
            ]
            fresh: dict[str, Any] = {"name": "", "panes": panes, "facts": [], "lesson": None}
            fresh |= {"example": False, "branch_of": ""}
            if like.settings.lesson or like.settings.branch_of:  # its limit is for the lesson alone
                fresh["context_limit"] = None
            for language in LANGUAGES:
                if like.settings.system == say("former_system_prompt", language):
                    fresh["system"] = say("system_prompt", language)
            settings = dict(like.settings) | fresh | settings
        experiment.change(**settings)
        return experiment.journal.name

    def import_thread(self, imported: Experiment) -> str:
        journal = self._new_journal()
        journal.entries = list(imported.journal.entries)
        experiment = self._chat(journal).experiment
        if learned := [fact for update in experiment.updates for fact in update.learned]:
            experiment.change(profile=new_id())  # keeps the imported facts apart from their own
            self.profiles.learn(experiment.settings.profile, learned)
        return journal.name

    def branch(self, lesson: str, name: str) -> str:
        """A copy of a lesson's thread, with a copy of its profile, to go on from freely."""
        original, journal, profile = self.chats[lesson], self._new_journal(), new_id()
        if original in self.work:
            raise Problem("visitor_busy")
        journal.entries = list(original.experiment.journal.entries)
        self.profiles.learn(profile, self.profiles.facts(original.experiment.settings.profile))
        copy = self._chat(journal)
        copy.experiment.change(name=name, lesson=None, branch_of=lesson, profile=profile)
        copy.prefers = original.prefers
        return journal.name

    async def delete_thread(self, name: str) -> None:
        chat = self.chats[name]
        await self.stop(chat)
        chat.abandon()
        await chat.experiment.journal.delete()
        self.chats = {key: other for key, other in self.chats.items() if key != name}

    async def delete_everything(self) -> None:
        await self.leave()
        await asyncio.to_thread(self.store.delete, self.id)
        for journal in self.journals:
            journal.store = None
        self._start_empty()

    def use_key(self, provider: str, key: str, name: str) -> None:
        """The key lives in this object alone. An empty one goes back to the operator's model."""
        key, name = key.strip(), name.strip()
        if key and not (
            provider in PROVIDERS
            and name
            and key.isascii()
            and " " not in key
            and key.isprintable()
        ):
            raise Problem("visitor_key")
        if key and (name == "local" or name.startswith("local:")):
            raise Problem("visitor_local")
        self.model = Model(name[:200], key, PROVIDERS[provider]) if key else self._operators_model
        for chat in self.chats.values():
            chat.model = self.model

    def start(self, target: object, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` in the background: one piece at a time for each target."""
        if target in self.work:
            work.close()
            raise Problem("visitor_busy")

        def finish(task: asyncio.Task[None]) -> None:
            del self.work[target]
            error = None if task.cancelled() else task.exception()
            if isinstance(error, Problem):
                self.problems.append(error.notice)
            elif error:
                logging.getLogger(__name__).error("Work failed", exc_info=error)
                self.problems.append(notice("visitor_fault", kind=type(error).__name__))

        self.work[target] = asyncio.create_task(work)
        self.work[target].add_done_callback(finish)

    async def stop(self, target: object) -> None:
        if task := self.work.get(target):
            task.cancel()
            await asyncio.wait([task])

    async def leave(self) -> None:
        for target in list(self.work):
            await self.stop(target)
        for chat in self.chats.values():
            chat.abandon()
            await chat.settle()
        await self.save()

    def _new_journal(self) -> Journal:
        if len(self.chats) >= MOST_THREADS:
            raise Problem("visitor_threads", most=MOST_THREADS)
        return Journal(self.store, self.id, f"thread:{new_id()}")

    def _chat(self, journal: Journal) -> Chat:
        chat = Chat(Experiment(journal), self.model, self.profiles, self.id, self.recordings)
        self.chats = self.chats | {journal.name: chat}
        return chat
