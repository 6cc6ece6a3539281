"""A sample conversation is the same for every visitor, so it is scored once, at start-up."""

from functools import lru_cache

from demo.analysis.scoreboard.board import Scoreboard, score
from demo.analysis.scoreboard.scorer import Scorer
from demo.lessons.recorded import recorded_sample, shipped
from demo.lessons.sample_conversations import all_samples
from demo.models.model import Model
from demo.texts import LANGUAGES
from memory_strategies.tokens import TokenCounter


@lru_cache(maxsize=96)
def scored(
    name: str, language: str, counter: TokenCounter, context_window: int | None = None
) -> Scoreboard:
    scorer = Scorer(recorded_sample(name, language), live=counter, context_window=context_window)
    if context_window:
        scorer.reuse_rows_of(scored(name, language, counter).scorer)
    return score(scorer)


def scored_under(
    context_window: int | None, language: str, counter: TokenCounter
) -> dict[str, Scoreboard]:
    """Every one, by name. A context window that refuses none of its prompts changes nothing."""
    boards = {}
    for name in all_samples():
        board = scored(name, language, counter)
        if not all(row.holds_under(context_window) for row in board.rows if not row.unsent):
            board = scored(name, language, counter, context_window)
        boards[name] = board
    return boards


def counter_with(model: Model) -> TokenCounter:
    """How a sample conversation is counted in a lab that has this model."""
    return shipped().playable_with(model).counter(model)


def score_all(model: Model) -> None:
    for name in all_samples():
        for language in LANGUAGES:
            scored(name, language, counter_with(model))
