"""How a pane's next prompts will begin. That is known before the question is."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from langchain_core.messages import BaseMessage

from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import Profiles
from demo.lab.prompts import Moment, build_prompt
from demo.patient.prompts import EXTRACT
from memory_strategies import Strategy, Summary
from memory_strategies.summary_prompt import WORDING, summariser_prompt
from memory_strategies.tokens import TokenCounter


def fixed_starts() -> list[list[BaseMessage]]:
    """The examples of step 4 and of the summariser. They hold nothing that a user wrote."""
    words = Summary().max_words
    summarisers = [summariser_prompt("", "", language, words) for language in WORDING]
    return [prompt[:-1] for prompt in [EXTRACT.format_messages(summary=""), *summarisers]]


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
    """The instructions and examples of the memory's own call, as if one more turn had passed."""
    later = replace(moment, history=[*moment.history, *moment.history[-2:]])
    job = strategy.next_job(later.conversation(strategy, counter))
    return job.messages[:-1] if job else []
