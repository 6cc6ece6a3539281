"""How a pane's next prompts will begin. That is known before the question is."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from langchain_core.messages import BaseMessage

from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import Profiles
from demo.lab.prompts import Moment, build_prompt
from demo.models.call import Message, same_start
from demo.patient.prompts import EXTRACT
from memory_strategies import Strategy
from memory_strategies.tokens import TokenCounter


def fixed_starts() -> list[list[BaseMessage]]:
    """The examples of step 4. They hold nothing that a user wrote."""
    return [EXTRACT.format_messages(summary="")[:-1]]


def next_starts(
    experiment: Experiment,
    profiles: Profiles,
    counter: TokenCounter,
    is_updating: Callable[[Pane], bool] = lambda pane: False,
) -> list[list[BaseMessage]]:
    """Those of every pane's next answer, and then those of the memories' own calls."""
    # Trim needs to know the question's length, so the last one stands in for it.
    question = experiment.turns[-1].user.content[:100] if experiment.turns else "?"
    answers, jobs = [], []
    for pane in experiment.panes:
        with suppress(Exception):  # a strategy that fails will say so when it is asked
            moment = Moment.now(experiment, pane, question, profiles)
            if not (pane.strategy.needs_model and is_updating(pane)):
                answers.append(answer_start(pane.strategy, moment, counter))
            jobs.append(job_start(pane.strategy, moment, counter))
    return [start for start in [*answers, *jobs] if start]


def answer_start(strategy: Strategy, moment: Moment, counter: TokenCounter) -> list[BaseMessage]:
    """All but the question."""
    return build_prompt(strategy, moment.conversation(strategy, counter))[:-1]


def job_start(strategy: Strategy, moment: Moment, counter: TokenCounter) -> list[BaseMessage]:
    """The memory's own call after one more turn, as far as it does not depend on that turn."""
    prompts = []
    for words in ("?", "!"):
        turn = [Message.counted(role, words, counter) for role in ("user", "assistant")]
        later = replace(moment, history=[*moment.history, *turn])
        job = strategy.next_job(later.conversation(strategy, counter))
        prompts.append(job.messages[:-1] if job else [])
    return prompts[0][: same_start(*prompts)]
