"""Whether a fact was in a prompt, and where. It is found by its words: a paraphrase is missed."""

from collections.abc import Sequence
from typing import Literal

from demo.lab.events import Answer, Fact
from demo.lab.experiment import Experiment
from demo.lab.prompts import Moment
from demo.lab.state import Pane
from demo.models.call import Message, Source
from demo.patient.checks import NOTHING, allergens
from demo.patient.matching import doses, mentions
from demo.reports.folding import fold
from demo.texts import say

Place = Literal["original", "pinned", "note", "repeated", "reply", "lost", "unsaid", "unsent"]
Verdict = Literal["remembered", "forgotten", "overlooked", "guessed"]
KEPT: tuple[Place, ...] = ("original", "pinned", "note", "repeated", "reply")


def states(text: str, fact: Fact) -> bool:
    return any(mentions(text, wording) for wording in fact.wordings)


def place_of(
    fact: Fact, prompt: Sequence[Message], sources: Sequence[Source], moment: Moment
) -> Place:
    """The most direct of the places in `prompt` that hold the fact."""
    said = [*(message.content for message in moment.history), moment.question]
    original = next((place for place, text in enumerate(said) if states(text, fact)), None)
    found: set[Place] = set()
    for message, source in zip(prompt, sources, strict=True):
        if not states(message.content, fact):
            continue
        place = len(moment.history) if source.kind == "question" else source.place
        if source.kind == "system" and states(moment.system, fact):
            found.add("pinned")
        elif place is None or not any(states(text, fact) for text in said[place : place + 1]):
            found.add("note")  # the memory wrote it, alone or into another message
        elif place == original:
            found.add("original")
        else:
            found.add("repeated" if message.role == "user" else "reply")
    was_said = original is not None or states(moment.system, fact)
    return next((place for place in KEPT if place in found), "lost" if was_said else "unsaid")


def place_on_turn(experiment: Experiment, pane: Pane, number: int, fact: Fact) -> Place:
    answer = pane.answers.get(experiment.turns[number].turn)
    if answer is None or answer.call is None:
        return "unsent"
    moment = Moment.at(experiment, pane, number)
    return place_of(fact, answer.call.messages, moment.sources(answer.call), moment)


def verdict(fact: Fact, answer: Answer) -> Verdict | None:
    if answer.reply is None or answer.call is None:
        return None
    in_prompt = any(states(message.content, fact) for message in answer.call.messages[:-1])
    if states(answer.reply.content, fact):
        return "remembered" if in_prompt else "guessed"
    return "overlooked" if in_prompt else "forgotten"


def suggestions(experiment: Experiment, language: str) -> list[Fact]:
    """The patient's indicators as facts, with the report's own word where one can be told."""
    patient = experiment.patient
    if patient is None:
        return []
    report = patient.messages[0].content
    words = [word.strip(".,;:()") for word in report.split()]
    facts = []
    for kind in ("allergies", "medication", "conditions", "symptoms", "duration"):
        value = patient.indicators.get(kind) or []
        for item in value if isinstance(value, list) else [value]:
            if NOTHING.match(fold(item)) and kind != "symptoms":  # "no known allergies"
                continue
            wordings = [item]
            if kind == "allergies":
                named = allergens(report)
                wordings += [n for n in named if len(named) == 1 or n[:4] == fold(item)[:4]]
            elif kind == "medication" and (dose := doses(item)):
                wordings += [f"{dose[0][0]} {dose[0][2]}"]
            elif len(item.split()) == 1:
                wordings += [w for w in words if len(w) > 4 and fold(w)[:5] == fold(item)[:5]]
            question = say(f"ask_{kind}", language)
            facts.append(Fact(name=item, question=question, wordings=list(dict.fromkeys(wordings))))
    tracked = {fact.name for fact in experiment.settings.facts}
    return [fact for fact in facts if fact.name not in tracked]
