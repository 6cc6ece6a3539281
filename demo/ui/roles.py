"""Who a visitor is in a class. Every action on one begins by asking here."""

import hashlib

from demo.classroom.room import Room
from demo.classroom.state import ClassState, Poll
from demo.lessons.scored_ahead import counter_with
from demo.texts import Problem
from demo.ui.tab import Tab
from memory_strategies.tokens import TokenCounter


def is_teaching(tab: Tab) -> bool:
    room = tab.visitor.room
    return bool(room and room.teacher == tab.visitor.id and not room.state.is_closed)


def taught(tab: Tab, even_if_closed: bool = False) -> Room:
    room = tab.visitor.room
    if room is None or room.teacher != tab.visitor.id:
        raise Problem("class_not_yours")
    if room.state.is_closed and not even_if_closed:
        raise Problem("class_closed")
    return room


def waiting_vote(tab: Tab) -> Poll | None:
    """A teacher's vote that is yet to be revealed. Without its lesson's thread it cannot be."""
    poll = taught(tab).state.waiting_poll if is_teaching(tab) else None
    return poll if poll and (poll.is_open or poll.asked.thread in tab.visitor.chats) else None


def vote_waiting_on(tab: Tab, thread: str) -> Poll | None:
    poll = waiting_vote(tab)
    return poll if poll and poll.asked.thread == thread else None


def class_attended(tab: Tab) -> ClassState | None:
    room = tab.visitor.room
    return room.state if room and tab.visitor.student in room.state.present else None


def attended(tab: Tab, room: Room | None) -> Room:
    """It also counts the click against the student's rate."""
    student, clicks = tab.visitor.student, tab.lobby.rooms.clicks
    if room is None or student not in room.state.present:
        raise Problem("class_not_joined")
    clicks.check(student)
    clicks.count(student)
    return room


def handle_of(student: str) -> str:
    """What a button names a student by, since an id may be the key to their stored data."""
    return hashlib.sha256(student.encode()).hexdigest()[:12]


def class_counter(tab: Tab) -> TokenCounter:
    """The lab's own, so that a student with another model is scored like the rest."""
    return counter_with(tab.lobby.model)
