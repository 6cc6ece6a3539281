"""Save as a lesson: the form's votes, and the file that it gives."""

import asyncio
from textwrap import shorten
from typing import Any

from demo.analysis.colours import letter
from demo.lab.events import Vote
from demo.lessons import files
from demo.lessons.handing_out import as_handed_out
from demo.lessons.votes import possible_votes, suggested_votes
from demo.texts import notice
from demo.ui.bridge.files import download, file_name
from demo.ui.tab import Tab


def form_values(tab: Tab) -> dict[str, Any]:
    facts_on, turns = _facts_by_turn(tab), tab.experiment.turns
    questions = {turn: shorten(turns[turn - 1].question, 70, placeholder="…") for turn in facts_on}
    return {"votes": _votes(tab), "facts_on": facts_on, "questions": questions}


def _facts_by_turn(tab: Tab) -> dict[int, list[str]]:
    def work_out() -> dict[int, list[str]]:
        facts_on: dict[int, list[str]] = {}
        for vote in possible_votes(tab.experiment):
            facts_on.setdefault(vote.turn, []).append(vote.fact)
        return facts_on

    return tab.remembered("possible votes", None, work_out)


def _votes(tab: Tab) -> dict[int, str]:
    """A fact for each turn that has a vote: those suggested, with the teacher's changes."""
    suggested = tab.remembered("suggested votes", None, lambda: suggested_votes(tab.experiment))
    chosen, facts_on = {v.turn: v.fact for v in suggested} | tab.view.votes, _facts_by_turn(tab)
    return {turn: chosen[turn] for turn in facts_on if chosen.get(turn) in facts_on[turn]}


def set_vote(tab: Tab, turn: str, value: str) -> None:
    """With no fact, the turn has no vote."""
    tab.view.votes = tab.view.votes | {int(turn): value}


def add_vote(tab: Tab, value: str) -> None:
    if value.isdecimal() and (facts := _facts_by_turn(tab).get(int(value))):
        set_vote(tab, value, facts[0])


async def save_lesson(tab: Tab, title: str, predict: str, explain: str) -> None:
    experiment, name = tab.experiment, f"{file_name(title)}.{tab.language}.lesson.json"
    texts = {"title": title, "predict": predict, "explain": explain, "language": tab.language}
    votes = [Vote(turn=turn, fact=fact) for turn, fact in _votes(tab).items()]
    handed_out = await asyncio.to_thread(as_handed_out, experiment.snapshot())
    await download(tab.screen, name, lambda: files.as_file(handed_out, votes, **texts))
    for place, pane in enumerate(experiment.panes):
        if pane.id not in [kept.id for kept in handed_out.panes]:
            tab.warnings.append(notice("lesson_pane_left_out", pane=letter(place)))
    if not votes:
        has_facts = bool(experiment.settings.facts)
        tab.warnings.append(notice("lesson_no_vote" if has_facts else "lesson_no_fact"))
