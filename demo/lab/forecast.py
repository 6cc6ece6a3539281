"""The prefixes of a pane's next prompts, which are known before the question is."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from demo.lab.conversations import conversation_now
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import Profiles
from demo.lab.prompts import build_prompt
from demo.models.messages import common_prefix_length
from demo.patient.prompts import EXTRACT
from memory_strategies import Conversation, Strategy
from memory_strategies.tokens import TokenCounter


def fixed_prefixes() -> list[list[BaseMessage]]:
    """The examples of step 4. They hold nothing that a user wrote."""
    return [EXTRACT.format_messages(summary="")[:-1]]


def next_prefixes(
    experiment: Experiment,
    profiles: Profiles,
    counter: TokenCounter,
    is_updating: Callable[[Pane], bool] = lambda pane: False,
) -> list[list[BaseMessage]]:
    """Those of every pane's next answer, and then those of the memories' own calls."""
    # Trim needs to know the question's length, so the last one stands in for it.
    question = experiment.turns[-1].question[:100] if experiment.turns else "?"
    answers, jobs = [], []
    for pane in experiment.panes:
        with suppress(Exception):  # a strategy that fails will say so when it is asked
            strategy, profile = pane.strategy, profiles.facts_for(experiment)
            conversation = conversation_now(experiment, pane, strategy, counter, question, profile)
            if not (strategy.needs_model and is_updating(pane)):
                answers.append(build_prompt(strategy, conversation)[:-1])
            jobs.append(job_prefix(strategy, conversation))
    return [prefix for prefix in [*answers, *jobs] if prefix]


def job_prefix(strategy: Strategy, conversation: Conversation) -> list[BaseMessage]:
    """The memory's own call after one more turn, as far as it does not depend on that turn."""
    prompts = []
    for words in ("?", "!"):
        history = [*conversation.history, HumanMessage(words), AIMessage(words)]
        job = strategy.next_job(replace(conversation, history=history))
        prompts.append(job.messages[:-1] if job else [])
    return prompts[0][: common_prefix_length(*prompts)]
