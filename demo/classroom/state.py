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
        return ticks == right if self.asked.takes_several else bool(ticks & right)


@dataclass
class Challenge:
    number: int
    set_as: Challenged
    entries: dict[str, str] = field(default_factory=dict)  # each student's memory
    tested_on: str = ""
    is_unseen: bool = True  # that chat


class ClassState:
    def __init__(self) -> None:
        self.code = ""
        self.is_closed = False
        self.students: dict[str, str] = {}  # their nicknames, also of those who have left
        self.present: frozenset[str] = frozenset()
        self.barred: frozenset[str] = frozenset()  # removed while they were present
        self.polls: list[Poll] = []
        self.challenges: list[Challenge] = []
        self.place: Moved | None = None
        self._latest: Poll | Challenge | None = None  # what the teacher turned to last
        self.announcements = 0  # all events but a student's joining and answers. They redraw phones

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
    def waiting_poll(self) -> Poll | None:
        """Open or closed, but not yet revealed."""
        return self.poll if self.poll and self.poll.right is None and not self.is_closed else None

    @property
    def activity(self) -> Poll | Challenge | None:
        """What the phones show. None while a lesson is only being watched."""
        return self.open_poll or self._latest

    @property
    def chats_played(self) -> set[str]:
        return {chat for one in self.challenges for chat in (one.set_as.chat, one.tested_on)}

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
            case events.Joined() if event.student not in self.barred:
                self.students = self.students | {event.student: event.nickname}
                self.present |= {event.student}
            case events.Left():
                self.present -= {event.student}
            case events.Removed():
                self._remove(event.student)
            case Moved():
                self._move(event)
            case Asked():
                self._close_an_earlier_releases_vote()
                if not self.open_poll:
                    self._latest = Poll(len(self.polls) + 1, event)
                    self.polls = [*self.polls, self._latest]
            case events.AskedAgain() if poll and not poll.is_open and poll.right is None:
                poll.rounds, poll.is_open, self._latest = [*poll.rounds, {}], True, poll
            case events.VoteClosed() if poll:
                poll.is_open = False
            case events.Revealed() if poll:
                poll.right, poll.is_open, self._latest = frozenset(event.right), False, poll
            case events.Voted() if poll and self.takes_vote(event):
                poll.rounds[-1] = poll.rounds[-1] | {event.student: frozenset(event.ticks)}
            case Challenged():
                self._close_an_earlier_releases_vote()
                self._latest = Challenge(len(self.challenges) + 1, event)
                self.challenges = [*self.challenges, self._latest]
            case events.Resumed():
                self._latest = challenge
            case events.Submitted() if challenge and self.takes_entry(event):
                challenge.entries = challenge.entries | {event.student: event.memory}
            case events.Tested() if challenge and not challenge.tested_on:
                challenge.tested_on, challenge.is_unseen = event.chat, event.is_unseen
                self._latest = challenge
        self.announcements += not isinstance(event, events.Joined | events.Voted | events.Submitted)

    @property
    def can_resume(self) -> bool:
        """Whether a challenge is open, and a vote that is over has taken its place."""
        waiting = self.open_challenge
        return waiting is not None and waiting is not self.activity and not self.open_poll

    def ticks_of(self, student: str, ballot: str) -> Ticks | None:
        number, round_ = map(int, ballot.split("."))
        return self.polls[number - 1].rounds[round_ - 1].get(student)

    def takes_vote(self, vote: events.Voted) -> bool:
        is_open = self.open_poll is not None and self.open_poll.ballot == vote.ballot
        return is_open and vote.student in self.present and not self.is_closed

    def takes_entry(self, entry: events.Submitted) -> bool:
        is_open = self.open_challenge is not None and self.open_challenge.number == entry.challenge
        return is_open and entry.student in self.present and not self.is_closed

    def _move(self, place: Moved) -> None:
        """A vote's bars are on the phones for as long as the teacher is in its lesson."""
        self.place = place
        if self._latest is not None and self._latest is self.open_challenge:
            return
        if self.poll and self.poll.asked.thread == place.thread:
            self._latest = self.poll
        else:
            self._latest = None
            self._close_an_earlier_releases_vote()

    def _close_an_earlier_releases_vote(self) -> None:
        if self.poll and not self.poll.asked.stays_open:
            self.poll.is_open = False

    def _remove(self, student: str) -> None:
        self.barred |= self.present & {student}
        self.present -= {student}
        self.students = {id_: name for id_, name in self.students.items() if id_ != student}
        for poll in self.polls:
            poll.rounds = [{k: v for k, v in one.items() if k != student} for one in poll.rounds]
        for challenge in self.challenges:
            challenge.entries = {k: v for k, v in challenge.entries.items() if k != student}
