"""What a visitor does: starts, copies and deletes threads, and has work run for them."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from demo.classroom.room import Room
from demo.lab.chat import Chat
from demo.lab.events import ProfileFact
from demo.lab.experiment import Experiment
from demo.models.call import new_id
from demo.storage.journal import Entry, Journal
from demo.texts import Problem, notice
from demo.visitors.belongings import Belongings
from demo.visitors.patients import Patients
from demo.visitors.preferences import fresh_panes

MOST_THREADS = 200
SPARE_BYTES = 10_000  # for what is changed in a copy as soon as it is made


class Visitor(Belongings):
    @property
    def busy(self) -> bool:
        return bool(self.work) or any(chat.updater.busy for chat in list(self.chats.values()))

    def last_thread(self) -> str | None:
        opened = [entry.get("thread") for entry in self._opened.entries]
        return next((name for name in reversed([*self.chats, *opened]) if name in self.chats), None)

    def last_section(self) -> str | None:
        return self._opened.entries[-1].get("section") if self._opened.entries else None

    def note_opened(self, name: str, section: str) -> None:
        if (self.last_thread(), self.last_section()) != (name, section):
            with suppress(Problem):  # with no room left, they must still be able to look around
                self.check_room()
                self._opened.append({"thread": name, "section": section})

    def class_joined(self) -> tuple[str, str]:
        """Its teacher and its code. The code is empty if they are in none."""
        last = self._classes.entries[-1] if self._classes.entries else {}
        return str(last.get("teacher") or self.id), str(last.get("code", ""))

    @property
    def student(self) -> str:
        """Who they are in that class. One who joined in an earlier release has their own id."""
        last = self._classes.entries[-1] if self._classes.entries else {}
        return str(last.get("student") or self.id)

    def last_students(self) -> dict[str, str]:
        """By teacher, for every class that this browser has joined: who joined it last."""
        joined = [entry for entry in self._classes.entries if entry.get("teacher")]
        return {str(entry["teacher"]): str(entry.get("student") or self.id) for entry in joined}

    def enter(self, room: Room | None, student: str = "") -> None:
        """With None, they leave. Their own id is not stored, since `take_over` may change it."""
        teacher = room.teacher if room and room.teacher != self.id else ""
        code = room.state.code if room else ""
        self._classes.append({"teacher": teacher, "code": code, "student": student})
        self.room = room

    def new_thread(self, **settings: Any) -> str:
        experiment = self._chat(self._new_journal()).experiment
        experiment.change(**settings)
        return experiment.journal.name

    def import_thread(self, imported: Experiment) -> str:
        experiment = self._copy_of(imported.journal.entries).experiment
        if relied_on := experiment.state.profile:
            experiment.change(profile=new_id())  # keeps the imported facts apart from their own
            self.profiles.learn(experiment.settings.profile, relied_on)
        return experiment.journal.name

    def branch(self, lesson: str, name: str) -> str:
        """A copy of a lesson's thread, with a copy of its profile, to go on from freely."""
        original, profile = self.chats[lesson], new_id()
        if original in self.work:
            raise Problem("visitor_busy")
        copy = self._copy_of(original.experiment.journal.entries)
        copy.experiment.change(name=name, lesson=None, branch_of=lesson, profile=profile)
        copy.prefers = original.prefers
        self.profiles.learn(profile, self.profiles.facts(original.experiment.settings.profile))
        return copy.experiment.journal.name

    async def clear(self, thread: str, language: str) -> str:
        """A log can only grow, so this deletes the thread and starts one with its panes."""
        old, settings = self.chats[thread].experiment, self.chats[thread].experiment.settings
        name = "" if settings.lesson or settings.branch_of else settings.name
        kept = {"name": name, "panes": fresh_panes(settings), "profile": settings.profile}
        empty = self.new_thread(**dict(self.preferences.for_new_thread(language)) | kept)
        try:
            await self.delete_thread(thread)
        except Problem:
            await self._drop(empty)
            raise
        self.cleared = {empty: old.journal.entries}
        return empty

    def undo_clear(self, thread: str) -> str:
        """The log that was cleared, as a thread again."""
        if thread not in self.cleared:
            raise Problem("undo_too_late")
        restored = self._copy_of(self.cleared[thread])
        self.cleared = {}
        return restored.experiment.journal.name

    async def delete_thread(self, name: str) -> None:
        chat = self.chats[name]
        await self.stop(chat)
        chat.updater.cancel()
        await chat.experiment.journal.delete()
        await self._drop(name)
        profiles = [other.experiment.settings.profile for other in self.chats.values()]
        if chat.experiment.settings.profile not in ["", *profiles]:  # nothing could show it again
            self.profiles.erase(chat.experiment.settings.profile)

    async def forget_fact(self, profile: str, fact: ProfileFact) -> None:
        await self.load()  # another process may have a thread in which it was said
        panes = [pane for chat in self.chats.values() for pane in chat.experiment.every_pane]
        self.profiles.forget(profile, fact, {one for pane in panes for one in pane.dated_messages})

    async def delete_results(self) -> None:
        await self.stop(self.patients)
        await self.patients.journal.delete()
        self.patients = Patients(self._journal("patients"))

    async def delete_everything(self) -> None:
        await self.leave()
        async with self._loading:
            await asyncio.to_thread(self.store.delete, self.id)
            for journal in self.journals:
                journal.deleted = True
            self._start_empty()
        self.forget_vectors()

    def use_key(self, provider: str, key: str, name: str) -> None:
        self.own_key.use(provider, key, name)
        self._hand_out_the_model()

    def forget_key(self) -> None:
        self.own_key.forget()
        self._hand_out_the_model()

    def start(self, target: object, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` in the background: one piece at a time for each target."""
        try:
            if target in self.work:
                raise Problem("visitor_busy")
            self.check_room()
        except Problem:
            work.close()
            raise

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

    async def leave(self) -> None:
        for target in list(self.work):
            await self.stop(target)
        for chat in self.chats.values():
            chat.updater.cancel()
            await chat.settle()
        await self.save()

    def _new_journal(self) -> Journal:
        if len(self.chats) >= MOST_THREADS:
            raise Problem("visitor_threads", most=MOST_THREADS)
        return self._journal(f"thread:{new_id()}")

    def _copy_of(self, entries: list[Entry]) -> Chat:
        journal = self._new_journal()
        journal.entries = list(entries)
        self.check_room(journal.size + SPARE_BYTES)
        return self._chat(journal)
