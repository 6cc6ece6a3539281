"""Whether a fact was in a prompt, and where. It is found by its words: a paraphrase is missed."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from demo.lab.events import Answer, Fact, TurnAnswered
from demo.lab.pane import Pane
from demo.lab.prompts import Moment
from demo.models.call import Message, Source
from demo.patient.matching import mentions
from demo.reports.folding import fold

# Where a fact is: in the message that first told it, the system prompt, the memory's own words, a
# later message or a reply. Or it is not there: only its old form is, it was left out, it had not
# been said yet, or no prompt was sent.
Whereabouts = Literal[
    "original", "pinned", "note", "repeated", "reply", "outdated", "lost", "unsaid", "unsent"
]
Verdict = Literal["remembered", "forgotten", "outdated", "overlooked", "guessed"]
KEPT: tuple[Whereabouts, ...] = ("original", "pinned", "note", "repeated", "reply")
COMMON = """
    what which where when does have long take takes patient with that this about
    cual cuales como cuando donde desde tiene toma paciente para esta
"""  # words that any question may have


class Held(NamedTuple):
    """The facts in a text, by their numbers."""

    present: frozenset[int] = frozenset()
    outdated: frozenset[int] = frozenset()  # only as they were before a correction

    @classmethod
    def together(cls, parts: Sequence["Held"]) -> "Held":
        present = frozenset[int]().union(*[part.present for part in parts])
        return cls(present, frozenset[int]().union(*[part.outdated for part in parts]) - present)


def held_in(text: str, facts: Sequence[Fact]) -> Held | None:
    present = frozenset(n for n, fact in enumerate(facts) if states(text, fact))
    outdated = frozenset(n for n, fact in enumerate(facts) if _states(text, *fact.outdated))
    return Held(present, outdated - present) if present or outdated else None


def states(text: str, fact: Fact) -> bool:
    return _states(text, *fact.wordings)


@lru_cache(maxsize=8192)  # every step of a slider asks this of the whole history
def _states(text: str, *wordings: str) -> bool:
    return any(mentions(text, wording) for wording in wordings)


def whereabouts_of(
    fact: Fact, prompt: Sequence[Message], sources: Sequence[Source], moment: Moment
) -> Whereabouts:
    """The most direct of the places in `prompt` that hold the fact."""
    said = [*(message.content for message in moment.history), moment.question]
    original = next((place for place, text in enumerate(said) if states(text, fact)), None)
    found: set[Whereabouts] = set()
    for message, source in zip(prompt, sources, strict=True):
        if not states(message.content, fact):
            continue
        place = len(moment.history) if source.kind == "question" else source.place  # in `said`
        if source.kind == "system" and states(moment.system, fact):
            found.add("pinned")
        elif place is None or not any(states(text, fact) for text in said[place : place + 1]):
            found.add("note")  # the memory wrote it, alone or into another message
        elif place == original:
            found.add("original")
        else:
            found.add("repeated" if message.role == "user" else "reply")
    if found:
        return min(found, key=KEPT.index)
    if original is None and not states(moment.system, fact):
        return "unsaid"
    return "outdated" if _has_outdated(prompt, fact) else "lost"


def _has_outdated(prompt: Sequence[Message], fact: Fact) -> bool:
    return any(_states(message.content, *fact.outdated) for message in prompt)


def told_by(fact: Fact, pane: Pane, turns: Sequence[TurnAnswered]) -> list[TurnAnswered]:
    """The turns on which the fact had been said: before, in the system prompt or just then."""
    places = (place for place, said in enumerate(pane.history) if states(said.content, fact))
    first_place = next(places, len(pane.history))

    def is_told(turn: TurnAnswered) -> bool:
        answer = pane.answers[turn.turn]
        in_system = answer.system is not None and states(answer.system.content, fact)
        return first_place < answer.history_count or in_system or states(turn.user.content, fact)

    return [turn for turn in turns if is_told(turn)]


def scored_on(fact: Fact, told: list[TurnAnswered]) -> list[TurnAnswered]:
    """Of the turns on which it had been told, those that ask for it. If none does, the last."""
    surely = [turn for turn in told if asks_for(turn.user.content, fact) == "surely"]
    perhaps = [turn for turn in told if asks_for(turn.user.content, fact) == "perhaps"]
    return surely or perhaps or told[-1:]


def verdict(fact: Fact, answer: Answer) -> Verdict | None:
    if answer.reply is None or answer.call is None:
        return None
    in_prompt = any(states(message.content, fact) for message in answer.call.messages[:-1])
    if states(answer.reply.content, fact):
        return "remembered" if in_prompt else "guessed"
    if in_prompt:  # unless the server dropped it, and then nobody can tell
        return None if answer.call.dropped else "overlooked"
    return "outdated" if _has_outdated(answer.call.messages, fact) else "forgotten"


def asks_for(question: str, fact: Fact) -> Literal["surely", "perhaps"] | None:
    """Whether this is the fact's own question, or one that shares a telling word with it.

    >>> allergy = Fact(name="a", question="What is the patient allergic to?", wordings=["latex"])
    >>> asks_for("¿Tiene alergias?", allergy), asks_for("Is the patient well?", allergy)
    ('perhaps', None)
    """
    if states(question, fact):
        return None
    if _states(question, fact.question, *fact.also_asked):
        return "surely"
    return "perhaps" if _keyword_stems(question) & _keyword_stems(fact.question) else None


@lru_cache(maxsize=1024)
def _keyword_stems(question: str) -> frozenset[str]:
    """The starts of its longer words, with no doubled letters: "allergic" meets "alergia"."""
    words = [word for word in re.findall(r"\w{4,}", fold(question)) if word not in COMMON.split()]
    return frozenset(re.sub(r"(.)\1", r"\1", word)[:5] for word in words)
