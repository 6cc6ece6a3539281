"""All that one visitor has, kept in step with a store that other processes write to as well."""

import asyncio
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from demo.classroom.room import Room
from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.lab.profiles import Profiles
from demo.models.model import Model
from demo.models.recordings import Recordings
from demo.storage import Store
from demo.storage.journal import Entry, Journal
from demo.storage.store import UNREADABLE
from demo.texts import Notice, Problem, notice
from demo.visitors.keys import OwnKey
from demo.visitors.patients import Patients
from demo.visitors.preferences import Preferences

MOST_BYTES = 60_000_000  # of all their logs. It is below an import's limit, so any export imports


class Belongings:
    def __init__(self, id_: str, store: Store, model: Model, recordings: Recordings) -> None:
        self.id, self.store, self.recordings = id_, store, recordings
        self._operators_model = model
        self.tabs: dict[str, Any] = {}  # whatever the page keeps for each open tab
        self.seen = time.monotonic()
        self.work: dict[object, asyncio.Task[None]] = {}  # by the chat or table that it is for
        self.scoring = threading.Lock()  # they have one scoreboard worked out at a time
        self._loading = asyncio.Lock()
        self._start_empty()

    def _start_empty(self) -> None:
        """All that "Delete all my data" takes away."""
        self.chats: dict[str, Chat] = {}
        self.profiles = Profiles(self._journal("profiles"))
        self.patients = Patients(self._journal("patients"))
        self.own_key = OwnKey(self._journal("key"))
        self.preferences = Preferences(self._journal("preferences"))
        self.cleared: dict[str, list[Entry]] = {}  # for Undo, by the thread that took its place
        self.problems: list[Notice] = []  # from work that had no pane or step to show them in
        self.unreadable = 0  # logs in which every entry is damaged
        self._handed_out = self.model
        self._opened = self._journal("opened")
        self._classes = self._journal("classes")  # the last entry names the one that they are in
        self.room: Room | None = None  # that class, once a tab has looked for it
        self.practice: Room | None = None  # their challenge when they are in none
        self._load_trouble: Notice | None = None

    @property
    def model(self) -> Model:
        return self.own_key.model or self._operators_model

    @property
    def journals(self) -> list[Journal]:
        threads = [chat.experiment.journal for chat in list(self.chats.values())]
        return threads + self._other_journals

    @property
    def _other_journals(self) -> list[Journal]:
        own = [self.profiles.journal, self.patients.journal, self.own_key.journal]
        return [*own, self.preferences.journal, self._opened, self._classes]

    @property
    def store_trouble(self) -> Notice | None:
        return next(filter(None, [self._load_trouble, *(j.trouble for j in self.journals)]), None)

    def check_room(self, more: int = 0) -> None:
        if sum(journal.size for journal in self.journals) + more > MOST_BYTES:
            raise Problem("visitor_full", most=MOST_BYTES // 1_000_000)

    async def load(self, thread: str | None = None) -> None:
        """Take in what other processes added or deleted. Given a `thread`, read no other."""
        async with self._loading:
            try:
                names = await asyncio.to_thread(self.store.logs, self.id)
            except Problem as problem:
                self._load_trouble = problem.notice
                return
            self._load_trouble, self.unreadable = None, names.count(UNREADABLE)
            stored_threads = [name for name in names if name.startswith("thread:")]
            for name in dict.fromkeys([*stored_threads, *self.chats]):
                new_or_gone = (name in names) != (name in self.chats)
                if new_or_gone or thread in (None, name):
                    chat = self.chats.get(name) or self._chat(self._journal(name))
                    await chat.experiment.sync()
                    if chat.experiment.journal.deleted:
                        await self._drop(name)
            for journal in self._other_journals:
                if journal.name in names or journal.entries:
                    await journal.sync()
            await self._read_the_other_logs()

    async def catch_up(self, thread: str = "") -> None:
        """Before an action: all but the threads, and that one. Not while the store is away."""
        if not (self._load_trouble or any(journal.away for journal in self.journals)):
            await self.load(thread)

    async def require(self, thread: str) -> None:
        await self.catch_up(thread)
        if thread not in self.chats:
            why = self._load_trouble or notice("thread_gone")
            raise Problem(why.key, **why.values)

    async def save(self) -> None:
        if self._load_trouble:
            await self.load()
        # A thread is saved by its experiment, which reads the log again if others have written.
        threads = {chat.experiment.journal: chat.experiment for chat in self.chats.values()}
        for journal in self.journals if not self._load_trouble else []:
            if journal.unsaved or journal.away:
                await threads.get(journal, journal).sync()
                if journal.away:
                    return  # each further try would wait for it again

    async def save_again(self) -> None:
        """Put back all that the store has lost."""
        await self.load()  # so that every loss is known, and every deletion too
        for journal in self.journals:
            journal.save_again()
        await self.save()

    async def take_over(self, owner: str) -> None:
        """Move here all that the same browser stored under another secret."""

        def move() -> None:
            logs = [log for log in self.store.logs(owner) if log != UNREADABLE]
            for log in logs:
                here = {entry.get("id") for entry in self.store.read(self.id, log)}
                for entry in self.store.read(owner, log):
                    if entry.get("id", "") not in here:  # an earlier try may have been cut short
                        self.store.append(self.id, log, entry)
            if logs:
                self.store.delete(owner)

        async with self._loading:
            with suppress(Problem):  # `load` reports it, and the next visit tries again
                await asyncio.to_thread(move)

    def forget_vectors(self, thread: str = "") -> None:
        """Retrieval keeps each thread's passages in memory, if it has been used at all."""
        if vectors := sys.modules.get("memory_strategies.search.vectors"):
            vectors.forget(f"{self.id}/{thread}")

    async def stop(self, target: object) -> None:
        if task := self.work.get(target):
            task.cancel()
            await asyncio.wait([task])

    async def _read_the_other_logs(self) -> None:
        """One that another process deleted is begun again, with whatever it holds since."""
        if self.profiles.journal.deleted:
            self.profiles.journal = await self._fetched("profiles")
        if self.patients.journal.deleted:
            await self.stop(self.patients)
            self.patients = Patients(await self._fetched("patients"))
        if self.own_key.journal.deleted:
            self.own_key = OwnKey(await self._fetched("key"))
        if self.preferences.journal.deleted:
            self.preferences.journal = await self._fetched("preferences")
        if self._opened.deleted:
            self._opened = await self._fetched("opened")
        if self._classes.deleted:
            self._classes = await self._fetched("classes")
        self.profiles.erase_the_deleted()
        if self.patients not in self.work:
            self.patients.read_the_log()
        self.own_key.read_the_log()
        self._hand_out_the_model()

    def _journal(self, name: str) -> Journal:
        return Journal(self.store, self.id, name, self.check_room)

    async def _fetched(self, name: str) -> Journal:
        await (journal := self._journal(name)).sync()
        return journal

    def _chat(self, journal: Journal) -> Chat:
        chat = Chat(Experiment(journal), self.model, self.profiles, self.id, self.recordings)
        self.chats = self.chats | {journal.name: chat}
        return chat

    async def _drop(self, name: str) -> None:
        if chat := self.chats.get(name):
            await self.stop(chat)
            chat.updater.cancel()
        self.chats = {key: other for key, other in self.chats.items() if key != name}
        self.cleared.pop(name, None)
        self.forget_vectors(name)

    def _hand_out_the_model(self) -> None:
        if self.model is not self._handed_out and self.patients in self.work:
            self.work[self.patients].cancel()  # it would go on spending the other key
        self._handed_out = self.model
        for chat in self.chats.values():
            chat.model = self.model
