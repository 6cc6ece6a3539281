"""Facts: mark what matters, see where each was on every turn, and quiz the memories."""

import gradio as gr

from demo.analysis.facts.grid import fact_grids, marks_by_pane
from demo.analysis.facts.patient_facts import suggestions
from demo.lab import asides
from demo.lab.events import Fact, Labelled
from demo.lab.limits import MOST_FACTS, check_length
from demo.patient.matching import mentions
from demo.reports.folding import fold
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.slow_work import while_on_screen
from demo.ui.tab import Tab


def add(page: Page) -> None:
    with gr.Row(visible=False, elem_id="fact-form") as form:
        boxes = [
            page.label(gr.Textbox(min_width=160), label=key, placeholder=f"{key}_example")
            for key in ("fact_name", "fact_question", "fact_wordings")
        ]
        button = page.label(gr.Button(scale=0, min_width=160), value="fact_add")
    page.control(form, lambda tab: {"visible": tab.tool == "facts"})
    page.html(draw, "facts")

    def add_fact(tab: Tab, name: str, question: str, written: str) -> None:
        name, question = (name or "").strip(), (question or "").strip()
        wordings = [w.strip() for w in (written or name).split(";") if mentions(w, w)]
        if not (name and question and wordings):
            raise Problem("fact_incomplete")
        check_length(f"{name}{question}{written}")
        track(tab, Fact(name=name, question=question, wordings=wordings))
        for box in boxes:
            tab.screen.set(box, value="")

    page.on([button.click, *(box.submit for box in boxes)], add_fact, *boxes)
    page.actions(track_suggested, untrack, quiz, mark_reply)


def draw(tab: Tab) -> str:
    if tab.tool != "facts":
        return ""
    grids = while_on_screen(tab, "facts", lambda check: fact_grids(tab.experiment, check))
    offered, busy = suggestions(tab.experiment, tab.language), tab.chat in tab.visitor.work

    def draw_afresh() -> str:
        values = {"grids": grids or [], "marks": marks_by_pane(tab.experiment, grids or [])}
        return render("facts.html", tab, **values, offered=offered, busy=busy)

    return tab.remembered("facts", (grids is None, busy), draw_afresh)


def track_suggested(tab: Tab, name: str) -> None:
    for fact in suggestions(tab.experiment, tab.language):
        if fact.name == name:
            track(tab, fact)


def untrack(tab: Tab, name: str) -> None:
    tab.experiment.change(facts=[f for f in tab.experiment.settings.facts if f.name != name])


def quiz(tab: Tab) -> None:
    if not any(fact.question for fact in tab.experiment.settings.facts):
        raise Problem("quiz_needs_questions")
    tab.visitor.start(tab.chat, asides.quiz(tab.chat))


def mark_reply(tab: Tab, call: str, value: str) -> None:
    """A second click on the same mark takes it back."""
    experiment = tab.experiment
    for aside in experiment.asides:
        for answer in aside.answers:
            if answer.reply and answer.call and answer.call.id == call:
                before = experiment.label_of(aside.turns, aside.question, answer)
                label = None if before and before.label == value else value
                asked = {"turns": aside.turns, "question": aside.question, "by": "user"}
                marked = asked | {"reply": answer.reply.text, "label": label}
                experiment.journal.check_room()
                experiment.add(Labelled.model_validate(marked))
                return


def track(tab: Tab, fact: Fact) -> None:
    facts = tab.experiment.settings.facts
    if any(fold(other.name) == fold(fact.name) for other in facts):
        raise Problem("fact_name_taken", name=fact.name)
    if len(facts) >= MOST_FACTS:
        raise Problem("fact_too_many", most=MOST_FACTS)
    tab.experiment.change(facts=[*facts, fact])
