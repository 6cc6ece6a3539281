"""The Compare section: the panes, and the one message box that they all answer."""

from demo.lab.limits import MOST_PANES, check_message
from demo.lessons.example import ABOUT_A_PATIENT, ABOUT_THE_USER, FOLLOW_UPS
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.panels import chats, code, lesson, overview, pane_actions, panes, turn, votes
from demo.ui.render import render
from demo.ui.tab import Tab


def add(page: Page) -> None:
    lesson.add(page)
    votes.add(page)
    page.html(chats.draw_choice, "pasted")
    turn.add(page)
    overview.add(page)
    panes.add(page)
    pane_actions.add(page)
    page.html(lambda tab: turn.draw_origin(tab) if tab.narrow else "", "origin")
    page.html(draw_message_box, "message-box")
    code.add(page)
    page.actions(send, about_to_type, stop, retry)


def draw_message_box(tab: Tab) -> str:
    experiment = tab.experiment
    keys = ABOUT_A_PATIENT if experiment.patient else ABOUT_THE_USER
    if experiment.settings.example:
        keys = FOLLOW_UPS
    questions = [tab.t(f"ask_{key}") for key in keys]
    if experiment.settings.consultation:
        questions = [fact.question for fact in experiment.settings.facts if fact.question][:3]
    return render(
        "message_box.html",
        tab,
        questions=[] if tab.in_lesson else questions,
        asked={turn.question for turn in experiment.turns},
        busy=tab.chat in tab.visitor.work,
        progress=tab.chat.progress,
        room=len(experiment.panes) < MOST_PANES,
        removed=experiment.state.removed,
        cleared=tab.thread in tab.visitor.cleared and not (experiment.turns or experiment.patient),
    )


def send(tab: Tab, text: str) -> None:
    check_message(text)
    tab.leave_the_script()
    tab.visitor.start(tab.chat, tab.chat.send(text))
    tab.view.show_the_latest()
    tab.view.remarks = []
    tab.screen.signal("show", "turn")


def about_to_type(tab: Tab) -> None:
    tab.chat.look_ahead(typing=True)


async def stop(tab: Tab) -> None:
    await tab.visitor.stop(tab.chat)


def retry(tab: Tab, turn: str) -> None:
    if int(turn) != len(tab.experiment.turns):
        raise Problem("turn_moved_on")
    tab.visitor.start(tab.chat, tab.chat.retry())
    tab.view.show_the_latest()
