"""A pane as the `Conversation` that its strategy is given: as it is now, or on a past turn."""

from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import BaseMessage

from demo.lab.events import Answer, ProfileFact
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import store_of
from demo.lab.specs import is_shipped, state_key
from memory_strategies import Buffer, Conversation, Strategy, counter_for
from memory_strategies.tokens import TokenCounter

ANY_STRATEGY = Buffer()  # for a caller that only reads the messages


def conversation_now(
    experiment: Experiment,
    pane: Pane,
    strategy: Strategy = ANY_STRATEGY,
    counter: TokenCounter | None = None,
    question: str = "",
    profile: Sequence[ProfileFact] = (),
) -> Conversation:
    history = list(pane.history)
    if not is_shipped(strategy):  # a student's strategy may edit the messages that it is given
        history = [message.model_copy() for message in history]
    notes = pane.states_afterwards(len(history)) | pane.states
    patient = experiment.patient
    opens_with_report = patient and history[:1] == patient.messages[:1]
    return Conversation(
        history,
        question,
        experiment.system,
        notes.get(state_key(strategy), {}),
        counter or counter_for(),
        thread_id=f"{experiment.journal.owner}/{experiment.journal.name}/{pane.id}",
        store=store_of(profile) if strategy.uses_store else None,
        subject=experiment.subject,
        report_exchange=0 if opens_with_report else None,
    )


def conversation_at(
    experiment: Experiment,
    pane: Pane,
    number: int,
    strategy: Strategy = ANY_STRATEGY,
    counter: TokenCounter | None = None,
) -> Conversation:
    """`number` counts the experiment's turns from 0."""
    turn = experiment.turns[number]
    answer = pane.answers[turn.turn]
    now = conversation_now(experiment, pane, strategy, counter, turn.question, answer.profile)
    notes = pane.states_afterwards(answer.history_count) | pane.states_at[turn.turn]
    return replace(
        now,
        history=now.history[: answer.history_count],
        scratchpad=scratchpad_in(now.history, answer),
        system=answer.system_prompt,
        notes=notes.get(state_key(strategy), {}),
    )


def scratchpad_in(history: Sequence[BaseMessage], answer: Answer) -> Sequence[BaseMessage]:
    """The tool calls and results that a turn's last model call was sent."""
    if len(answer.messages) < 2:
        return ()
    start = answer.history_count + 1
    return history[start : start + answer.call_places[-1]]
