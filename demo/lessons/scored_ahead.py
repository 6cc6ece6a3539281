"""A consultation's prompts are the same for every visitor, so they are scored once, ahead."""

from functools import lru_cache

from demo.analysis.scoreboard import Scoreboard, score
from demo.analysis.what_if import WhatIf
from demo.lessons.consultations import all_consultations
from demo.lessons.recorder import consultation, shipped
from demo.models.model import Model
from demo.texts import LANGUAGES
from memory_strategies.tokens import TokenCounter


@lru_cache(maxsize=96)
def scored(name: str, language: str, counter: TokenCounter, limit: int | None = None) -> Scoreboard:
    what_if = WhatIf(consultation(name, language), live=counter, limit=limit)
    if limit:
        what_if.reuse_rows_of(scored(name, language, counter).what_if)
    return score(what_if)


def scored_under(limit: int | None, language: str, counter: TokenCounter) -> dict[str, Scoreboard]:
    """Every one, by name. A context window that refuses none of its prompts changes nothing."""
    boards = {}
    for name in all_consultations():
        board = scored(name, language, counter)
        if not all(row.holds_under(limit) for row in board.rows if not row.unsent):
            board = scored(name, language, counter, limit)
        boards[name] = board
    return boards


def counter_with(model: Model) -> TokenCounter:
    """How a consultation is counted in a lab that has this model."""
    return shipped().playable_with(model).counter(model)


def score_all(model: Model) -> None:
    for name in all_consultations():
        for language in LANGUAGES:
            scored(name, language, counter_with(model))
