"""One class: its log, and what a student may add to it."""

import time
from collections import Counter

from demo.classroom.events import EVENT, Closed, Event, Joined, Left, Submitted, Voted
from demo.classroom.limits import LONGEST_NICKNAME, MOST_ANSWERS, MOST_BYTES, MOST_STUDENTS
from demo.classroom.scores import rivals_names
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
        if self.journal.size > MOST_BYTES and not isinstance(event, Closed | Left):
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
        state = self.state
        if state.is_closed:
            raise Problem("class_closed")
        nickname = as_nickname(nickname)
        if not 0 < len(nickname) <= LONGEST_NICKNAME:
            raise Problem("class_nickname", most=LONGEST_NICKNAME)
        if fold(nickname) in map(fold, state.students.values()):
            raise Problem("class_nickname_taken", nickname=nickname)
        if fold(nickname) in map(fold, rivals_names()):
            raise Problem("class_nickname_of_a_memory", nickname=nickname)
        if len(state.students) >= MOST_STUDENTS:
            raise Problem("class_full", most=MOST_STUDENTS)
        await self.add(Joined(student=student, nickname=nickname))

    async def leave(self, student: str) -> None:
        if student in self.state.present:
            await self.add(Left(student=student))

    async def vote(self, vote: Voted) -> None:
        """A later one takes the place of the first."""
        if self.state.takes_vote(vote):
            await self._answer(vote)
        # Storing it may bring the news that another process had closed the vote.
        if self.state.ticks_of(vote.student, vote.ballot) != frozenset(vote.ticks):
            raise Problem("class_vote_closed")

    async def submit(self, entry: Submitted) -> None:
        if self.state.takes_entry(entry):
            await self._answer(entry)
        if self.state.challenges[entry.challenge - 1].entries.get(entry.student) != entry.memory:
            raise Problem("class_entries_closed")

    async def forget(self, student: str) -> None:
        """Erase their nickname and answers."""
        self.journal.erase({e["id"] for e in self.journal.entries if e.get("student") == student})
        self.ticks = {key: ticks for key, ticks in self.ticks.items() if key[1] != student}
        self.tries = {key: rules for key, rules in self.tries.items() if key[1] != student}
        self._read_the_log()
        await self.sync()

    async def _answer(self, answer: Voted | Submitted) -> None:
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


def as_nickname(typed: str) -> str:
    printable = ("".join(filter(str.isprintable, word)) for word in typed.split())
    return " ".join(filter(None, printable))
