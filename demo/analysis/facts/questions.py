"""On which turns a chat has told each fact, and on which it asks for it."""

import re
from collections.abc import Sequence

from demo.analysis.facts.statements import CLAUSE_END, Mention, states
from demo.lab.events import Fact, TurnAnswered
from demo.lab.pane import Pane
from demo.models.messages import texts_of
from demo.patient.matching import mentions
from demo.texts import say

GAP = "___"
LONGEST_CLAUSE = 120  # characters on each side of the gap


def told_by(fact: Fact, pane: Pane, turns: Sequence[TurnAnswered]) -> list[TurnAnswered]:
    """The turns on which the fact had been said: before, in the system prompt or just then."""
    places = (place for place, said in enumerate(texts_of(pane.history)) if states(said, fact))
    first_place = next(places, len(pane.history))

    def is_told(turn: TurnAnswered) -> bool:
        answer = pane.answers[turn.turn]
        in_system = states(answer.system_prompt, fact)
        return first_place < answer.history_count or in_system or states(turn.question, fact)

    return [turn for turn in turns if is_told(turn)]


def asks_for(message: str, fact: Fact) -> bool:
    """Whether it holds the fact's question, or a message that the user named as asking for it.

    >>> allergy = Fact(name="a", question="What is she allergic to?", wordings=["latex"])
    >>> asks_for("Hi. what is she allergic to", allergy), asks_for("Any allergies?", allergy)
    (True, False)
    """
    questions = [fact.question, *fact.also_asked]
    return any(mentions(message, question) for question in questions) and not states(message, fact)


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
