"""A consultation's prompts are the same for every visitor, so they are scored once, ahead."""

from functools import lru_cache

from demo.analysis.scoreboard import Scoreboard, score, usual_pane
from demo.analysis.what_if import WhatIf
from demo.lessons.consultations import all_consultations
from demo.lessons.recorder import consultation, shipped
from demo.models.model import Model
from demo.texts import LANGUAGES
from memory_strategies.tokens import TokenCounter


@lru_cache(maxsize=48)
def scored(name: str, language: str, counter: TokenCounter) -> Scoreboard:
    experiment = consultation(name, language)
    return score(WhatIf(experiment, usual_pane(experiment), counter))


def counter_with(model: Model) -> TokenCounter:
    """How a consultation is counted in a lab that has this model."""
    return shipped().playable_with(model).counter(model)


def score_all(model: Model) -> None:
    for name in all_consultations():
        for language in LANGUAGES:
            scored(name, language, counter_with(model))
