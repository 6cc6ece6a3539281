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
from demo.ui.roles import attended, is_teaching, taught, waiting_vote
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.html(draw_for_the_teacher, "vote")
    page.actions(open_vote)
    page.actions(close_vote, vote_again, reveal, tick, vote, on_thread=False)


def draw_for_the_teacher(tab: Tab) -> str:
    """In a lesson, and wherever else the teacher is while a vote waits or the store fails."""
    if not is_teaching(tab):
        return ""
    room, in_lesson = taught(tab), tab.in_lesson and tab.section == "compare"
    poll = waiting_vote(tab) or (_just_revealed(tab) if in_lesson else None)
    if not (in_lesson or poll or room.journal.trouble):
        return ""
    ahead = tab.remembered("next vote", None, lambda: predictions.next_vote(tab.experiment))
    return render(
        "vote_teacher.html",
        tab,
        room=room,
        poll=poll,
        is_here=in_lesson and poll is not None and poll.asked.thread == tab.thread,
        ahead=ahead if in_lesson else None,
        names=dict(strategy_names(tab)),
        busy=tab.chat in tab.visitor.work,
    )


def _just_revealed(tab: Tab) -> Poll | None:
    """Only until the next turn is played, which may have other panes."""
    poll = taught(tab).state.poll
    if poll is None or poll.right is None or poll.asked.thread != tab.thread:
        return None
    return poll if poll.asked.turn >= predictions.played(tab.experiment) else None


def draw_for_a_student(tab: Tab) -> str:
    room, student = tab.visitor.room, tab.visitor.student
    if not room or student not in room.state.present or room.state.is_closed:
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


async def open_vote(tab: Tab) -> None:
    room = taught(tab)
    if tab.chat in tab.visitor.work:  # it may be about to play the turn
        raise Problem("visitor_busy")
    if not waiting_vote(tab) and (ahead := predictions.next_vote(tab.experiment)):
        player.bring_the_panes_of(tab.chat, ahead.turn - 1)
        tab.view.show_the_latest()
        await room.add(predictions.ballot_for(ahead, tab.experiment))


def _waiting_poll(tab: Tab, ballot: str) -> Poll:
    """The one that was on screen. Another of the teacher's tabs may have gone on since."""
    poll = taught(tab).state.waiting_poll
    if poll is None or poll.ballot != ballot:
        raise Problem("vote_moved_on")
    return poll


async def close_vote(tab: Tab, ballot: str) -> None:
    _waiting_poll(tab, ballot)
    await taught(tab).add(VoteClosed())


async def vote_again(tab: Tab, ballot: str) -> None:
    _waiting_poll(tab, ballot)
    await taught(tab).add(AskedAgain())


async def reveal(tab: Tab, ballot: str) -> None:
    """Play up to the turn that was asked about. following.py then reads the answer from it."""
    asked = _waiting_poll(tab, ballot).asked
    await tab.return_to(asked.thread)
    lines = max(asked.turn - predictions.played(tab.experiment), 0)
    tab.visitor.start(tab.chat, player.play(tab.chat, lines))
    tab.view.show_the_latest()
    if tab.section != "compare":
        tab.go_to("compare")


def _open_poll(tab: Tab, ballot: str) -> tuple[Room, Poll]:
    room = attended(tab, tab.visitor.room)
    poll = room.state.open_poll
    if poll is None or poll.ballot != ballot:
        raise Problem("class_vote_closed")
    return room, poll


def _ticks(tab: Tab, room: Room, poll: Poll, shown: str) -> frozenset[int]:
    """The latest, which may be ahead of the screen. After a restart only that has them."""
    on_screen = frozenset(place for place in poll.asked.options if str(place) in shown.split())
    return room.ticks.get((poll.ballot, tab.visitor.student), on_screen)


def tick(tab: Tab, ballot: str, value: str, ticks: str = "") -> None:
    room, poll = _open_poll(tab, ballot)
    chosen = frozenset(place for place in poll.asked.options if str(place) == value)
    if poll.asked.takes_several:
        chosen ^= _ticks(tab, room, poll, ticks)
    room.ticks[ballot, tab.visitor.student] = chosen


async def vote(tab: Tab, ballot: str, ticks: str = "") -> None:
    room, poll = _open_poll(tab, ballot)
    chosen = sorted(_ticks(tab, room, poll, ticks))
    if len(chosen) != 1 and not poll.asked.takes_several:
        raise Problem("class_choose_one")
    await room.vote(Voted(student=tab.visitor.student, ballot=ballot, ticks=chosen))
