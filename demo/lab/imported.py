"""Turns whose replies came with the chat. No model made them, so every pane has the same."""

from collections.abc import Iterable

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from demo.lab.events import Answer, TurnAnswered
from demo.lab.experiment import Experiment
from demo.models.call import new_id
from memory_strategies.tokens import TokenCounter


def add_exchanges(
    experiment: Experiment, exchanges: Iterable[tuple[str, str]], counter: TokenCounter
) -> None:
    system = SystemMessage(experiment.system) if experiment.system else None
    for question, reply in exchanges:
        user = HumanMessage(question)
        shared = Answer(pane="", memory="", system=system, primer=counter.primer)
        shared.messages = [AIMessage(reply)]
        shared.count_tokens(user, counter)
        shared.given_tokens = counter.text(reply)
        answers = []
        for pane in experiment.panes:
            own = {"pane": pane.id, "memory": pane.memory, "history_count": len(pane.history)}
            answers.append(shared.model_copy(update=own))
        experiment.add(TurnAnswered(turn=new_id(), user=user, answers=answers))
