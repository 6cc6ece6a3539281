"""The votes of a teacher's lesson: each is a turn, and a fact that was told before it."""

from demo.analysis.scoreboard.scorer import Scorer
from demo.lab.events import Fact, Vote
from demo.lab.experiment import Experiment


def possible_votes(taught: Experiment) -> list[Vote]:
    scorer = Scorer(taught)
    return [
        Vote(turn=number + 1, fact=scorer.facts[n].name)
        for step, number in enumerate(scorer.turns)
        for n in sorted(scorer.askable(step))
    ]


def suggested_votes(taught: Experiment) -> list[Vote]:
    """One for each turn that asks for a fact. Revealing it would give away a second one."""
    scorer = Scorer(taught)
    return [
        Vote(turn=number + 1, fact=scorer.facts[min(asked)].name)
        for number, asked in zip(scorer.turns, scorer.asked, strict=True)
        if asked
    ]


def asked_by(votes: list[Vote], fact: Fact, script: list[str]) -> Fact:
    """A turn that a class votes on asks for its fact, so the panes mark that fact on it."""
    questions = [script[vote.turn - 1] for vote in votes if vote.fact == fact.name]
    also_asked = list(dict.fromkeys([*fact.also_asked, *questions]))
    return fact.model_copy(update={"also_asked": also_asked})
