"""The facts that the scoreboard counts, and the conversation in which to pick more."""

from textwrap import shorten

from demo.analysis.facts.questions import asks_for, picked_fact
from demo.analysis.facts.statements import mentions_of
from demo.analysis.scoreboard.scorer import Scorer
from demo.lab.limits import LONGEST_NAME, check_length
from demo.models.messages import common_prefix_length, texts_of
from demo.patient.matching import mentions
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.panels.facts import track
from demo.ui.render import render
from demo.ui.tab import Tab
from memory_strategies.tokens import role_of

TURNS_ON_A_PAGE = 40
LONGEST_QUESTION = 1_000


def add(page: Page) -> None:
    page.html(draw, "picking")
    page.actions(track_words, ask_on, set_outdated)
    page.actions(show_transcript, on_thread=False)


def draw(tab: Tab) -> str:
    if tab.tool != "scoreboard" or not tab.experiment.turns:
        return ""
    return tab.remembered("picking", tab.view.transcript, lambda: _draw(tab))


def _draw(tab: Tab) -> str:
    experiment, page = tab.experiment, tab.view.transcript
    scorer, turns = Scorer(experiment), len(experiment.turns)
    asked = list(zip(scorer.turns, scorer.asked, strict=True))
    page = 0 if page is None and not scorer.facts else page
    patient = experiment.patient.messages if experiment.patient and page == 0 else []
    said = [(tab.t("section_patient"), message, 0, set[int]()) for message in patient]
    for step, (number, answer) in enumerate(zip(scorer.turns, scorer.answers, strict=True)):
        if number // TURNS_ON_A_PAGE == page:
            question = experiment.turns[number].user
            said.append((f"{number + 1} · user", question, number + 1, scorer.askable(step)))
            for message in answer.messages:
                said.append((f"{number + 1} · {role_of(message)}", message, 0, set()))
    return render(
        "picking.html",
        tab,
        facts=[
            (fact, [number + 1 for number, facts in asked if n in facts], n in scorer.asked_next)
            for n, fact in enumerate(scorer.facts)
        ],
        page=page,
        pages=[
            (first // TURNS_ON_A_PAGE, f"{first + 1}–{min(first + TURNS_ON_A_PAGE, turns)}")
            for first in range(0, turns, TURNS_ON_A_PAGE)
        ],
        said=said,
    )


def show_transcript(tab: Tab, value: str) -> None:
    tab.view.transcript = int(value) if value.isdecimal() else None


def track_words(tab: Tab, words: str, before: str = "") -> None:
    """`before` is the text that leads up to the words, in the message that they were picked in."""
    words = " ".join(words.split()).strip('.,;:¿?¡!()"“” ')
    if len(words) > LONGEST_NAME:
        raise Problem("pick_too_long", length=len(words), limit=LONGEST_NAME)
    experiment = tab.experiment
    said = texts_of(experiment.state.packer.messages.values())
    found = [mention for text in said for mention in mentions_of(text, [words])]
    if not found:
        raise Problem("pick_not_found", words=words)
    picked = max(
        found, key=lambda mention: common_prefix_length(mention.before[::-1], before[::-1])
    )
    if not experiment.settings.facts:  # the transcript was open, and more may be picked in it
        tab.view.transcript = tab.view.transcript or 0
    track(tab, picked_fact(picked, words, tab.language))


def ask_on(tab: Tab, name: str, value: str) -> None:
    """Name that turn, from 1, as one that asks for the fact, or take that back."""
    experiment, number = tab.experiment, int(value) - 1 if value.isdecimal() else -1
    scorer, facts = Scorer(experiment), list(experiment.settings.facts)
    for n in (n for n, fact in enumerate(facts) if fact.name == name):
        told = dict(zip(scorer.turns, scorer.told, strict=True)).get(number, set())
        message = experiment.turns[number].question if n in told else ""
        others = [one for one in facts[n].also_asked if not mentions(message, one)]
        if others == facts[n].also_asked:
            others.append(shorten(message, LONGEST_QUESTION, placeholder=""))
            if not asks_for(message, facts[n].model_copy(update={"also_asked": others})):
                raise Problem("pick_turn", name=name, turn=value)
        facts[n] = facts[n].model_copy(update={"also_asked": others})
    experiment.change(facts=facts)


def set_outdated(tab: Tab, name: str, value: str) -> None:
    check_length(value)
    old = {
        "outdated": [wording.strip() for wording in value.split(";") if mentions(value, wording)]
    }
    facts = tab.experiment.settings.facts
    tab.experiment.change(facts=[f.model_copy(update=old) if f.name == name else f for f in facts])
