"""One class: its log, and what a student may add to it."""

import time
from collections import Counter

from demo.classroom.events import EVENT, Closed, Event, Joined, Submitted, Voted
from demo.classroom.limits import LONGEST_NICKNAME, MOST_ANSWERS, MOST_BYTES, MOST_STUDENTS
from demo.classroom.state import ClassState, Ticks
from demo.reports.folding import fold
from demo.storage.journal import Entry, Journal, replay
from demo.texts import Problem
from memory_strategies import Strategy

STALE_SECONDS = 1  # another process may have written since


class Room:
    """Its log is one of the teacher's, so it is deleted and expires with the rest of theirs."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.state = ClassState()
        # What each student has chosen, sent or not, by ballot and by challenge. It is never stored.
        self.ticks: dict[tuple[str, str], Ticks] = {}
        self.tries: dict[tuple[int, str], Strategy] = {}
        self.listed_at: float | None = None  # when this process last stored whose code it is
        self.answers: Counter[str] = Counter()  # how many each has sent to this process
        self._synced_at = -float("inf")

    @property
    def teacher(self) -> str:
        return self.journal.owner

    async def add(self, event: Event) -> None:
        """It returns once the event is stored, or the store has failed and `journal` says so."""
        if self.journal.size > MOST_BYTES and not isinstance(event, Closed):
            raise Problem("class_log_full", most=MOST_BYTES // 1_000_000)
        self.state.read(event)
        self.journal.append(event.model_dump(mode="json"))
        await self.sync()

    async def sync(self) -> None:
        self._synced_at = time.monotonic()
        if await self.journal.sync():
            self._read_the_log()

    async def catch_up(self) -> None:
        if time.monotonic() - self._synced_at > STALE_SECONDS:
            await self.sync()

    async def join(self, student: str, nickname: str) -> None:
        """One who comes back has their answers still, under the nickname that they give now."""
        state = self.state
        if state.is_closed or student in state.removed:
            raise Problem("class_closed" if state.is_closed else "class_removed")
        printable = ("".join(filter(str.isprintable, word)) for word in nickname.split())
        nickname = " ".join(filter(None, printable))
        others = [name for id_, name in state.students.items() if id_ != student]
        if not 0 < len(nickname) <= LONGEST_NICKNAME:
            raise Problem("class_nickname", most=LONGEST_NICKNAME)
        if fold(nickname) in map(fold, others):
            raise Problem("class_nickname_taken", nickname=nickname)
        if len(others) >= MOST_STUDENTS:
            raise Problem("class_full", most=MOST_STUDENTS)
        if nickname != state.students.get(student):
            await self._answer(Joined(student=student, nickname=nickname))

    async def vote(self, vote: Voted) -> None:
        """A later one takes the place of the first."""
        if not self.state.takes_vote(vote):
            raise Problem("class_vote_closed")
        await self._answer(vote)

    async def submit(self, entry: Submitted) -> None:
        if not self.state.takes_entry(entry):
            raise Problem("class_entries_closed")
        await self._answer(entry)

    async def forget(self, student: str) -> None:
        """Erase their nickname and answers. That they were removed stays."""
        theirs = [entry for entry in self.journal.entries if entry.get("student") == student]
        self.journal.erase({entry["id"] for entry in theirs if entry["event"] != "removed"})
        self.ticks = {key: ticks for key, ticks in self.ticks.items() if key[1] != student}
        self.tries = {key: rules for key, rules in self.tries.items() if key[1] != student}
        self._read_the_log()
        await self.sync()

    async def _answer(self, answer: Joined | Voted | Submitted) -> None:
        if self.answers[answer.student] >= MOST_ANSWERS:
            raise Problem("class_many_answers", most=MOST_ANSWERS)
        self.answers[answer.student] += 1
        await self.add(answer)

    def _read_the_log(self) -> None:
        state = ClassState()

        def read(entry: Entry) -> None:
            if "event" in entry:  # or else it was erased
                state.read(EVENT.validate_python(entry))

        replay(self.journal.entries, read)
        self.state = state
