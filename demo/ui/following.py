"""Keeping a tab in step with its class: the teacher's tells where it is, and the phones follow."""

import asyncio
from contextlib import suppress

from demo.classroom import predictions
from demo.classroom.events import Resumed, Revealed
from demo.classroom.holding_back import held_chats, held_lesson
from demo.classroom.room import Room
from demo.classroom.rooms import PRACTICE
from demo.classroom.state import Poll
from demo.texts import Problem, notice
from demo.ui.roles import class_attended, waiting_vote
from demo.ui.shown import chosen_turn
from demo.ui.tab import Tab


async def keep_up(tab: Tab) -> None:
    """Before each redraw."""
    visitor = tab.visitor
    await find_the_room(tab)
    if (room := visitor.room) is None or room.state.is_closed:
        return
    if room.teacher != visitor.id:
        _follow(tab, room)
        _hold_back(tab, room)
    elif not visitor.busy:
        with suppress(Problem):  # the log is full, which the teacher's next click is told
            await _lead(tab, room)
        await tab.lobby.rooms.keep_listed(room)


def news_for(tab: Tab) -> object:
    """It changes when the tab must be redrawn. None if there is no class to wait for."""
    if (room := tab.visitor.room) is None or room.journal.deleted or room.state.is_closed:
        return None
    if room.teacher == tab.visitor.id:
        return len(room.journal.entries), room.state, room.journal.trouble
    return room.state.announcements, room.answers[tab.visitor.student], room.journal.trouble


async def find_the_room(tab: Tab) -> None:
    with suppress(Problem):  # the header says that the store is away, and this is tried again
        await _find_the_room(tab)


async def _find_the_room(tab: Tab) -> None:
    visitor, rooms = tab.visitor, tab.lobby.rooms
    room = visitor.room
    if room and not room.journal.away:  # another process may have written since
        await (room.sync() if room.teacher == visitor.id else room.catch_up())
        if room.teacher != visitor.id and visitor.student not in room.state.present:
            await visitor.catch_up()  # and someone else may have joined in this browser
    teacher, code = visitor.class_joined()
    if code and (room is None or room.state.code != code):
        room = await rooms.of(teacher)
    is_there = room and code and room.state.code == code and not room.journal.deleted
    visitor.room = room if is_there else None
    if code and not is_there:
        visitor.enter(None)
        if teacher != visitor.id:
            tab.warnings.append(notice("class_deleted"))
    poll = visitor.room.state.waiting_poll if visitor.room and teacher == visitor.id else None
    if poll and poll.asked.thread not in visitor.chats:  # it was opened in another process
        await visitor.catch_up(poll.asked.thread)
    if tab.section == "class" and (not visitor.practice or visitor.practice.journal.deleted):
        visitor.practice = await rooms.of(visitor.id, PRACTICE)


def _follow(tab: Tab, room: Room) -> None:
    """A new vote or challenge brings a student to it, once."""
    activity = room.state.activity
    if activity is None or tab.visitor.student not in room.state.present:
        return
    stage = activity.ballot if isinstance(activity, Poll) else (activity.number, activity.tested_on)
    call = room.state.code, stage
    if call != tab.in_class.called_to:
        tab.in_class.called_to = call
        tab.go_to("class")


def _hold_back(tab: Tab, room: Room) -> None:
    """A student who opens a thread that has the answer is shown another."""
    lesson, samples, chats = held_lesson(room.state), held_chats(room.state), tab.visitor.chats

    def is_held(thread: str) -> bool:
        experiment = chats[thread].experiment
        is_the_lesson = bool(lesson) and experiment.state.lesson_id == lesson
        return is_the_lesson or experiment.settings.consultation in samples

    if class_attended(tab) and tab.section in ("compare", "experiment") and is_held(tab.thread):
        tab.warnings.append(notice("class_held_back"))
        if other := next((thread for thread in reversed(chats) if not is_held(thread)), None):
            tab.open(other)
        else:
            tab.open_new_thread()


async def _lead(tab: Tab, room: Room) -> None:
    poll = waiting_vote(tab)
    if poll and (voted_on := tab.visitor.chats.get(poll.asked.thread)):
        right = await asyncio.to_thread(predictions.right_answer, voted_on, poll.asked)
        if right is not None and poll is room.state.waiting_poll:
            await room.add(Revealed(right=right))
        elif poll.asked.thread != tab.thread and tab.section == "compare":
            return  # the phones stay with the lesson that they are voting on
    chat, number = tab.chat, chosen_turn(tab)
    where = tab.section, tab.thread, number, tab.experiment.version
    if where == tab.in_class.led_from:  # an idle tab leads nobody
        return
    tab.in_class.led_from = where
    if tab.section == "class" and room.state.can_resume:
        await room.add(Resumed())
    elif tab.section == "compare":
        place = await asyncio.to_thread(predictions.place_in, chat, number)
        if place and place != room.state.place:
            await room.add(place)
