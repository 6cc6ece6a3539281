"""Turns whose replies came with the chat. No model made them, so every pane has the same."""

from collections.abc import Iterable, Mapping

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from demo.lab.events import Answer, TurnAnswered
from demo.lab.experiment import Experiment
from demo.models.call import new_id
from memory_strategies.messages import in_words
from memory_strategies.tokens import TokenCounter


def add_exchanges(
    experiment: Experiment,
    exchanges: Iterable[tuple[str, str]],
    counter: TokenCounter,
    scratchpads: Mapping[int, list[BaseMessage]] | None = None,
) -> None:
    """`scratchpads` has the tool calls and results before a reply, by its exchange's place."""
    system = SystemMessage(experiment.system) if experiment.system else None
    for place, (question, reply) in enumerate(exchanges):
        user = HumanMessage(question)
        shared = Answer(pane="", memory="", system=system, primer=counter.primer)
        scratchpad = (scratchpads or {}).get(place, [])
        shared.messages = [*scratchpad, AIMessage(reply)] if reply else scratchpad
        shared.count_tokens(user, counter)
        shared.given_tokens = counter.text(in_words(shared.messages[shared.call_places[-1]]))
        answers = []
        for pane in experiment.panes:
            own = {"pane": pane.id, "memory": pane.memory, "history_count": len(pane.history)}
            answers.append(shared.model_copy(update=own))
        experiment.add(TurnAnswered(turn=new_id(), user=user, answers=answers))
