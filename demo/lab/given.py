"""Turns whose replies came with the chat. No model made them, so every pane has the same."""

from collections.abc import Iterable

from demo.lab.events import Answer, TurnAnswered
from demo.lab.experiment import Experiment
from demo.models.call import Message, new_id
from memory_strategies.tokens import TokenCounter


def add_exchanges(
    experiment: Experiment, exchanges: Iterable[tuple[str, str]], counter: TokenCounter
) -> None:
    system = Message.counted("system", experiment.system, counter) if experiment.system else None
    for question, reply in exchanges:
        shared = Answer(pane="", memory="", system=system, primer=counter.primer)
        shared.reply = Message.counted("assistant", reply, counter)
        shared.given_tokens = counter.text(reply)
        answers = []
        for pane in experiment.panes:
            own = {"pane": pane.id, "memory": pane.memory, "history_count": len(pane.history)}
            answers.append(shared.model_copy(update=own))
        user = Message.counted("user", question, counter)
        experiment.add(TurnAnswered(turn=new_id(), user=user, answers=answers))
