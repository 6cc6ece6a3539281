"""A class as its log leaves it. The rules are kept here, so they hold if two processes write.

A dict is replaced and never changed, because other threads are drawing from it.
"""

from dataclasses import dataclass, field

from demo.classroom import events
from demo.classroom.events import Asked, Challenged, Event, Moved

Ticks = frozenset[int]


@dataclass
class Poll:
    number: int
    asked: Asked
    rounds: list[dict[str, Ticks]] = field(default_factory=lambda: [{}])  # each by student
    is_open: bool = True
    right: Ticks | None = None

    @property
    def ballot(self) -> str:
        return f"{self.number}.{len(self.rounds)}"

    def tally(self, votes: dict[str, Ticks]) -> dict[int, int]:
        return {place: sum(place in one for one in votes.values()) for place in self.asked.options}

    @property
    def right_votes(self) -> int:
        return sum(map(self.is_right, self.rounds[-1].values()))

    def is_right(self, ticks: Ticks) -> bool:
        """Of several that tie for the least cost, any one will do."""
        right = self.right or frozenset()
        return ticks == right if self.asked.kind == "fact" else bool(ticks & right)


@dataclass
class Challenge:
    number: int
    set_as: Challenged
    entries: dict[str, str] = field(default_factory=dict)  # each student's memory
    tested_on: str = ""


class ClassState:
    def __init__(self) -> None:
        self.code = ""
        self.is_closed = False
        self.students: dict[str, str] = {}  # their nicknames
        self.removed: frozenset[str] = frozenset()
        self.polls: list[Poll] = []
        self.challenges: list[Challenge] = []
        self.place: Moved | None = None
        self.activity: Poll | Challenge | None = None  # None while a lesson is only being watched
        self.announcements = 0  # events that are not a student's own, and so change every phone

    @property
    def poll(self) -> Poll | None:
        """The latest. No earlier one can be open."""
        return self.polls[-1] if self.polls else None

    @property
    def challenge(self) -> Challenge | None:
        return self.challenges[-1] if self.challenges else None

    @property
    def open_poll(self) -> Poll | None:
        return self.poll if self.poll and self.poll.is_open else None

    @property
    def open_challenge(self) -> Challenge | None:
        return self.challenge if self.challenge and not self.challenge.tested_on else None

    def read(self, event: Event) -> None:
        poll, challenge = self.poll, self.challenge
        match event:
            case events.Opened():
                self.code = event.code
            case events.Closed():
                self.is_closed = True
            case events.Joined() if event.student not in self.removed:
                self.students = self.students | {event.student: event.nickname}
            case events.Removed():
                self._remove(event.student)
            case Moved():
                self._move(event)
            case Asked():
                self._begin(Poll(len(self.polls) + 1, event))
            case events.AskedAgain() if poll and not poll.is_open and poll.right is None:
                poll.rounds, poll.is_open, self.activity = [*poll.rounds, {}], True, poll
            case events.VoteClosed() if poll:
                poll.is_open = False
            case events.Revealed() if poll:
                poll.right, poll.is_open = frozenset(event.right), False
            case events.Voted() if poll and self.takes_vote(event):
                poll.rounds[-1] = poll.rounds[-1] | {event.student: frozenset(event.ticks)}
            case Challenged():
                self._begin(Challenge(len(self.challenges) + 1, event))
            case events.Resumed():
                self.activity = challenge
            case events.Submitted() if challenge and self.takes_entry(event):
                challenge.entries = challenge.entries | {event.student: event.memory}
            case events.Tested() if challenge:
                challenge.tested_on, self.activity = event.chat, challenge
        self.announcements += not isinstance(event, events.Joined | events.Voted | events.Submitted)

    @property
    def can_resume(self) -> bool:
        """Whether a challenge is open, and a vote that is over has taken its place."""
        waiting = self.open_challenge
        return waiting is not None and waiting is not self.activity and not self.open_poll

    def takes_vote(self, vote: events.Voted) -> bool:
        is_open = self.open_poll is not None and self.open_poll.ballot == vote.ballot
        return is_open and vote.student in self.students and not self.is_closed

    def takes_entry(self, entry: events.Submitted) -> bool:
        is_open = self.open_challenge is not None and self.open_challenge.number == entry.challenge
        return is_open and entry.student in self.students and not self.is_closed

    def _begin(self, activity: Poll | Challenge) -> None:
        if self.poll:
            self.poll.is_open = False
        if isinstance(activity, Poll):
            self.polls = [*self.polls, activity]
        else:
            self.challenges = [*self.challenges, activity]
        self.activity = activity

    def _move(self, place: Moved) -> None:
        """A vote is on the phones while the teacher is in its lesson, and closes after that."""
        self.place = place
        if isinstance(self.activity, Challenge) and not self.activity.tested_on:
            return
        self.activity = None
        if self.poll and self.poll.asked.thread == place.thread:
            self.activity = self.poll
        elif self.poll:
            self.poll.is_open = False

    def _remove(self, student: str) -> None:
        self.removed |= {student}
        self.students = {id_: name for id_, name in self.students.items() if id_ != student}
        for poll in self.polls:
            poll.rounds = [{k: v for k, v in one.items() if k != student} for one in poll.rounds]
        for challenge in self.challenges:
            challenge.entries = {k: v for k, v in challenge.entries.items() if k != student}
