"""The Compare section: one message box, and the panes that answer it."""

from dataclasses import dataclass

import gradio as gr

from demo.analysis.figures import total_tokens
from demo.lab.chat import check_message
from demo.lab.events import Answer, PaneSetting
from demo.lab.prompts import token_split
from demo.lab.specs import notes_key
from demo.lab.state import Pane
from demo.lessons import lessons
from demo.models.call import Call, new_id
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.controls import changed, settings_of, strategy_names
from demo.ui.panels import inspector, lesson
from demo.ui.render import render
from demo.ui.tab import TURNS_SHOWN, Tab

MOST_PANES = 4  # as many as fit side by side on a projector
ABOUT_A_PATIENT = ["plan", "sleep", "water", "allergies"]
ABOUT_THE_USER = ["hello", "sum", "capital", "name"]


@dataclass(frozen=True)
class Bubble:
    number: int
    question: str
    answer: Answer
    text: str
    live: bool = False
    recorded: bool = False
    waiting_for: str = ""  # the key of a text, while a live reply has not begun


def add(page: Page) -> None:
    lesson.add(page)
    with gr.Row(elem_id="message-row"):
        box = gr.Textbox(show_label=False, container=False, max_lines=4, scale=1, elem_id="message")
        page.control(page.label(box, placeholder="message_hint", label="message"))
        button = page.label(gr.Button(variant="primary", scale=0, min_width=96), value="send")
    page.html(draw_toolbar, "toolbar")
    page.html(draw_panes, "panes")
    inspector.add(page)

    def send(tab: Tab, text: str) -> None:
        ask(tab, text)
        tab.screen.set(box, value="")

    page.on([box.submit, button.click], send, box)
    page.actions(ask, stop, retry, set_memory, add_pane, remove_pane, show_earlier)


def draw_toolbar(tab: Tab) -> str:
    experiment = tab.experiment
    keys = ABOUT_A_PATIENT if experiment.patient else ABOUT_THE_USER
    asked = {turn.user.content for turn in experiment.turns[-TURNS_SHOWN:]}
    return render(
        "toolbar.html",
        tab,
        questions=[] if lessons.lesson_of(experiment) else [tab.t(f"ask_{key}") for key in keys],
        asked=asked,
        busy=tab.chat in tab.visitor.work,
        room=len(experiment.panes) < MOST_PANES,
    )


def draw_panes(tab: Tab) -> str:
    """This runs four times a second while the model works, so it draws only if `state` changed."""
    chat, live = tab.chat, tab.chat.live
    answers = live.answers.values() if live else []
    calls = [live.round.so_far(answer) for answer in answers] if live else []
    state = (
        (tab.view.turn, tab.view.turns_shown, live and (live.turn, set(live.catching_up))),
        [(a.reply, a.error, a.warning) for a in answers],
        [(call.id, call.reply, chat.model.is_queued(call)) for call in calls if call],
        [(chat.updating(pane), _caveat(pane)) for pane in tab.experiment.panes],
    )
    return tab.remembered("panes", state, lambda: _draw_panes(tab))


def _draw_panes(tab: Tab) -> str:
    experiment = tab.experiment
    chosen = inspector.chosen_turn(tab)
    end = len(experiment.turns) if chosen is None else chosen + 1
    start = max(end - tab.view.turns_shown, 0)
    panes = [_pane(tab, pane, start, end) for pane in experiment.panes]
    widest = max([pane["call"].prompt_tokens for pane in panes if pane["call"]], default=1)
    names = strategy_names(tab)
    return render("panes.html", tab, panes=panes, names=names, widest=widest or 1, start=start)


def _pane(tab: Tab, pane: Pane, start: int, end: int) -> dict:
    experiment, live = tab.experiment, tab.chat.live
    bubbles = [
        Bubble(n, turn.user.content, a, a.reply.content if a.reply else "", recorded=turn.recorded)
        for n, turn in enumerate(experiment.turns[start:end], start)
        if (a := pane.answers.get(turn.turn))
        and not (live and live.turn == turn.turn and pane.id in live.answers)
    ]
    answer = bubbles[-1].answer if bubbles else None
    if live and tab.view.turn is None and (writing := live.answers.get(pane.id)):
        call = live.round.so_far(writing)
        text = call.reply if call and not writing.error else ""
        waiting = "" if text else _waiting_for(tab, pane, call)
        bubbles.append(Bubble(end, live.question, writing, text, True, False, waiting))
        answer = writing.model_copy(update={"calls": [call]}) if call else answer
    try:
        strategy, trouble = pane.strategy, None
    except Problem as problem:
        strategy, trouble = None, problem.notice
    notes = pane.notes.get(notes_key(strategy), {}) if strategy else {}
    return {
        "pane": pane,
        "name": pane.memory.partition(":")[0],
        "settings": settings_of(strategy) if strategy else [],
        "trouble": trouble,
        "bubbles": bubbles,
        "call": answer.call if answer else None,
        "split": token_split(answer) if answer else None,
        "total": total_tokens(experiment, pane, end),
        "updating": strategy and strategy.needs_model and tab.chat.updating(pane) and not live,
        "behind": strategy and strategy.needs_model and pane.upkeep_error,
        "tagline": strategy.tagline if strategy else "",
        "notes": strategy.notes_as_text(notes) if strategy and notes else "",
        "caveat": _caveat(pane),
    }


def _waiting_for(tab: Tab, pane: Pane, call: Call | None) -> str:
    if call is None:
        return "waiting_notes" if tab.chat.live and pane.id in tab.chat.live.catching_up else ""
    return "waiting_turn" if tab.chat.model.is_queued(call) else "waiting_reading"


def _caveat(pane: Pane) -> str:
    try:
        return pane.strategy.caveat()
    except Problem:  # an imported thread may name a strategy that is not loaded here
        return ""


def ask(tab: Tab, text: str) -> None:
    check_message(text)
    tab.visitor.start(tab.chat, tab.chat.send(text))
    tab.view.turn = None


async def stop(tab: Tab) -> None:
    await tab.visitor.stop(tab.chat)


def retry(tab: Tab) -> None:
    tab.visitor.start(tab.chat, tab.chat.retry())
    tab.view.turn = None


def set_memory(tab: Tab, pane: str, value: str, setting: str = "") -> None:
    panes = [
        old.model_copy(update={"memory": changed(old.memory, setting, value)})
        if old.id == pane
        else old
        for old in tab.experiment.settings.panes
    ]
    tab.experiment.change(panes=panes)
    tab.chat.look_ahead()


def add_pane(tab: Tab) -> None:
    panes = tab.experiment.settings.panes
    if tab.chat in tab.visitor.work:  # a new pane would miss the turn that is under way
        raise Problem("visitor_busy")
    if len(panes) < MOST_PANES:
        new = PaneSetting(id=new_id(), memory="window:k=1", copy_of=panes[0].id)
        tab.experiment.change(panes=[*panes, new])


def remove_pane(tab: Tab, pane: str) -> None:
    if others := [other for other in tab.experiment.settings.panes if other.id != pane]:
        tab.experiment.change(panes=others)


def show_earlier(tab: Tab) -> None:
    tab.view.turns_shown += TURNS_SHOWN
