"""A consultation's prompts are the same for every visitor, so they are built once, ahead."""

from functools import lru_cache

from demo.analysis.scoreboard import score, usual_pane
from demo.analysis.what_if import WhatIf
from demo.lessons.consultations import all_consultations
from demo.lessons.recorder import consultation
from demo.texts import LANGUAGES
from memory_strategies.tokens import TokenCounter


@lru_cache(maxsize=16)
def scored(name: str, language: str, counter: TokenCounter) -> WhatIf:
    experiment = consultation(name, language)
    score(what_if := WhatIf(experiment, usual_pane(experiment), counter))
    return what_if


def score_all(counter: TokenCounter) -> None:
    for name in all_consultations():
        for language in LANGUAGES:
            scored(name, language, counter)
