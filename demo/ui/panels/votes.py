"""Predictions: the teacher's strip under a lesson's card, and the ballot on a student's phone."""

from demo.classroom import predictions
from demo.classroom.events import AskedAgain, VoteClosed, Voted
from demo.classroom.room import Room
from demo.classroom.state import Challenge, Poll
from demo.lessons import player
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.controls import strategy_names
from demo.ui.render import render
from demo.ui.roles import attended, is_teaching, taught
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.html(draw_for_the_teacher, "vote")
    page.actions(open_vote, close_vote, vote_again, reveal)
    page.actions(tick, vote, on_thread=False)


def draw_for_the_teacher(tab: Tab) -> str:
    if not (is_teaching(tab) and tab.in_lesson):
        return ""
    return render(
        "vote_teacher.html",
        tab,
        state=taught(tab).state,
        poll=_poll_here(tab),
        can_ask=predictions.has_a_prediction(tab.experiment),
        names=dict(strategy_names(tab)),
        busy=tab.chat in tab.visitor.work,
    )


def draw_for_a_student(tab: Tab) -> str:
    room, student = tab.visitor.room, tab.visitor.id
    if not room or student not in room.state.students or room.state.is_closed:
        return ""
    state, poll = room.state, room.state.activity
    if isinstance(poll, Challenge) or tab.in_class.invited_to not in ("", state.code):
        return ""
    sent = poll.rounds[-1].get(student) if poll else None
    return render(
        "vote_student.html",
        tab,
        poll=poll,
        place=state.place,
        sent=sent,
        ticks=room.ticks.get((poll.ballot, student), sent or frozenset()) if poll else frozenset(),
        names=dict(strategy_names(tab)),
    )


def _poll_here(tab: Tab) -> Poll | None:
    """The class's latest, if it is about the lesson that is on screen."""
    poll = taught(tab).state.poll
    return poll if poll and poll.asked.thread == tab.thread else None


async def open_vote(tab: Tab) -> None:
    poll = _poll_here(tab)
    if poll and poll.right is None:  # the last is still to be revealed
        return
    if asked := predictions.next_prediction(tab.experiment):
        await taught(tab).add(asked)


async def close_vote(tab: Tab) -> None:
    if _poll_here(tab):
        await taught(tab).add(VoteClosed())


async def vote_again(tab: Tab) -> None:
    if _poll_here(tab):
        await taught(tab).add(AskedAgain())


def reveal(tab: Tab) -> None:
    """Play up to the turn that was asked about. following.py then reads the answer from it."""
    if poll := _poll_here(tab):
        lines = max(poll.asked.turn - predictions.played(tab.experiment), 0)
        tab.visitor.start(tab.chat, player.play(tab.chat, lines))
        tab.view.show_the_latest()


def _open_poll(tab: Tab, ballot: str) -> tuple[Room, Poll]:
    room = attended(tab, tab.visitor.room)
    poll = room.state.open_poll
    if poll is None or poll.ballot != ballot:
        raise Problem("class_vote_closed")
    return room, poll


def _ticks(tab: Tab, room: Room, poll: Poll, shown: str) -> frozenset[int]:
    """The latest, which may be ahead of the screen. After a restart only that has them."""
    on_screen = frozenset(place for place in poll.asked.options if str(place) in shown.split())
    return room.ticks.get((poll.ballot, tab.visitor.id), on_screen)


def tick(tab: Tab, ballot: str, value: str, ticks: str = "") -> None:
    room, poll = _open_poll(tab, ballot)
    chosen = frozenset(place for place in poll.asked.options if str(place) == value)
    if poll.asked.kind == "fact":  # several may be ticked
        chosen ^= _ticks(tab, room, poll, ticks)
    room.ticks[ballot, tab.visitor.id] = chosen


async def vote(tab: Tab, ballot: str, ticks: str = "") -> None:
    room, poll = _open_poll(tab, ballot)
    chosen = sorted(_ticks(tab, room, poll, ticks))
    if len(chosen) != 1 and poll.asked.kind != "fact":
        raise Problem("class_choose_one")
    await room.vote(Voted(student=tab.visitor.id, ballot=ballot, ticks=chosen))
