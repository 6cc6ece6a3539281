"""On which turns a chat has told each fact, and on which it asks for it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from demo.analysis.statements import CLAUSE_END, Mention, states
from demo.lab.events import Fact, TurnAnswered
from demo.lab.pane import Pane
from demo.patient.matching import mentions
from demo.reports.folding import fold
from demo.texts import say

COMMON = """
    what which where when does have long take takes patient with that this about complete earlier
    said from should could would
    cual cuales como cuando donde desde tiene toma paciente para esta esto completa antes dijo
"""  # words that any question may have
QUESTION = re.compile(
    r"[?¿]|^(?:what|which|who|when|where|how|tell|remind|que|cual|quien|cuando|cuanto|donde|dime"
    r"|recuerdame)\b"
)
GAP = "___"
LONGEST_CLAUSE = 120  # characters on each side of the gap


def told_by(fact: Fact, pane: Pane, turns: Sequence[TurnAnswered]) -> list[TurnAnswered]:
    """The turns on which the fact had been said: before, in the system prompt or just then."""
    places = (place for place, said in enumerate(pane.history) if states(said.content, fact))
    first_place = next(places, len(pane.history))

    def is_told(turn: TurnAnswered) -> bool:
        answer = pane.answers[turn.turn]
        in_system = answer.system is not None and states(answer.system.content, fact)
        return first_place < answer.history_count or in_system or states(turn.user.content, fact)

    return [turn for turn in turns if is_told(turn)]


def asked_on(fact: Fact, pane: Pane, told: list[TurnAnswered]) -> list[TurnAnswered]:
    """The turns with its own question. Failing those, other questions that seem to ask for it."""
    surely = [turn for turn in told if asks_for(turn.user.content, fact) == "surely"]
    if surely:
        return surely
    answered, alike = [], []
    for turn in told:
        message, reply = turn.user.content, pane.answers[turn.turn].reply
        if QUESTION.search(fold(message)) and not states(message, fact):
            answered += [turn] if reply and states(reply.content, fact) else []
            alike += [turn] if asks_for(message, fact) else []
    return answered or alike


def asks_for(question: str, fact: Fact) -> Literal["surely", "perhaps"] | None:
    """Whether this is the fact's own question, or one that shares a telling word with it.

    >>> allergy = Fact(name="a", question="What is the patient allergic to?", wordings=["latex"])
    >>> asks_for("¿Tiene alergias?", allergy), asks_for("Is the patient well?", allergy)
    ('perhaps', None)
    """
    if states(question, fact):
        return None
    if any(mentions(question, own) for own in [fact.question, *fact.also_asked]):
        return "surely"
    return "perhaps" if _keyword_stems(question) & _keyword_stems(fact.question) else None


@lru_cache(maxsize=4096)
def _keyword_stems(question: str) -> frozenset[str]:
    """The starts of its longer words, with no doubled letters: "allergic" meets "alergia"."""
    words = re.findall(r"[^\W_]{4,}", fold(question))
    telling = [word for word in words if word not in COMMON.split()]
    return frozenset(re.sub(r"(.)\1", r"\1", word)[:5] for word in telling)


def picked_fact(picked: Mention, words: str, language: str) -> Fact:
    """Its question is its own clause with a gap, so that a quiz can ask for it.

    >>> picked = Mention("I live in Cusco and my locker is ", "4821", ", I think.")
    >>> picked_fact(picked, "4821", "en").question
    'Complete this, from what was said earlier: “my locker is ___”'
    """
    before, after = CLAUSE_END.split(picked.before)[-1], CLAUSE_END.split(picked.after)[0]
    if not re.search(r"\w", before + after):  # as in "Allergies: latex"
        before, after = picked.before, picked.after
    clause = f"{before[-LONGEST_CLAUSE:]}{GAP}{after[:LONGEST_CLAUSE]}".strip()
    clause = re.sub(rf"\b{re.escape(picked.words)}\b", GAP, clause, flags=re.IGNORECASE)
    return Fact(
        name=words,
        question=say("fill_the_gap", language, clause=clause),
        wordings=[words],
        medicine=picked.medicine,
        denied=picked.is_denied,
    )
