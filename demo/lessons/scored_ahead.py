"""A sample conversation is the same for every visitor, so it is scored once, at start-up.

Those without tools are also the held-out conversations, on which a setting that was chosen on
another is tried.
"""

from functools import lru_cache, partial

from demo.analysis.scoreboard.board import HeldOut, Recall, Scoreboard, score
from demo.analysis.scoreboard.scorer import Scorer
from demo.lab.specs import parse_memory
from demo.lessons.recorded import recorded_sample, shipped
from demo.lessons.sample_conversations import all_samples
from demo.models.model import Model
from demo.texts import LANGUAGES
from memory_strategies import Strategy
from memory_strategies.tokens import TokenCounter


@lru_cache(maxsize=48)
def scored(name: str, language: str, counter: TokenCounter) -> Scoreboard:
    scorer = _scorer(name, language, counter, None)
    return score(scorer, held_out_from(scorer, language, counter))


def held_out_from(scorer: Scorer, language: str, counter: TokenCounter) -> HeldOut:
    """Every sample conversation but the one that is scored, under the same context window."""
    others = [name for name in all_samples() if name != scorer.experiment.settings.consultation]
    on_one = partial(_recall, language=language, counter=counter, window=scorer.context_window)

    def held_out(strategy: Strategy) -> Recall | None:
        found = [recall for name in others if (recall := on_one(strategy.spec, name))]
        return Recall(*map(sum, zip(*found, strict=True))) if len(found) == len(others) else None

    return held_out


@lru_cache(maxsize=8192)
def _recall(
    spec: str, name: str, language: str, counter: TokenCounter, window: int | None
) -> Recall | None:
    scorer, strategy = _scorer(name, language, counter, window), parse_memory(spec)
    if strategy.needs_tools or not scorer.has_state(strategy):  # these conversations have no tools
        return None
    return Recall(scorer.fresh_rows([strategy])[0].present, scorer.asked_count)


@lru_cache(maxsize=96)
def _scorer(name: str, language: str, counter: TokenCounter, window: int | None) -> Scorer:
    return Scorer(recorded_sample(name, language), live=counter, context_window=window)


def counter_with(model: Model) -> TokenCounter:
    """How a sample conversation is counted in a lab that has this model."""
    return shipped().playable_with(model).counter(model)


def score_all(model: Model) -> None:
    for name in all_samples(with_tools=True):
        for language in LANGUAGES:
            _ = scored(name, language, counter_with(model)).memories  # with their held-out recall
