"""The most tokens that a prompt of a thread may have. Every view replays it under this figure."""

from demo.analysis.cost.prices import prices_of
from demo.lab.experiment import Experiment


def context_window_of(experiment: Experiment) -> int | None:
    limits = [experiment.settings.context_limit, models_window(experiment)]
    return min(filter(None, limits), default=None)


def models_window(experiment: Experiment) -> int | None:
    """That of the model that answered or, if none did, of the one that it is priced as.

    A model's context window must also hold at least one token of a reply.
    """
    calls = [answer.call for turn in experiment.turns for answer in turn.answers if answer.call]
    if calls:
        tokens = next((call.context for call in reversed(calls) if call.context), None)
    else:
        tokens = prices_of(experiment).context_window
    return tokens - 1 if tokens else None
