"""What each setting of each pane has spent, and what a provider would have billed for it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from demo.analysis.cost.prices import Bill, Prices
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.specs import parse_memory, state_key
from demo.models.call import Call
from demo.texts import Problem


class Bills:
    """Each pane is billed as a chatbot of its own, whose cache holds its last prompt."""

    def __init__(self, experiment: Experiment, prices: Prices) -> None:
        self.prices = prices
        # By a call's id, the earlier call whose prefix it may share.
        self._before: dict[str, Call | None] = {}
        for pane in experiment.panes_by_id.values():
            self._link_answers(experiment, pane)
        own_calls: dict[tuple[str, str], list[Call]] = {}
        for update in experiment.updates:
            own_calls.setdefault((update.pane, update.key), []).extend(update.calls)
        for calls in own_calls.values():
            self._in_a_row(calls)

    def of(self, calls: Iterable[Call]) -> Bill:
        return Bill.together(self.prices.bill_call(c, self._before.get(c.id)) for c in calls)

    def _link_answers(self, experiment: Experiment, pane: Pane) -> None:
        """A quiz follows the last turn before it, and a what-if the turn that it asks again."""
        answers = [pane.answers.get(turn.turn) for turn in experiment.turns]
        self._in_a_row(call for answer in answers if answer for call in answer.calls)
        for aside in experiment.asides:
            turn_count = aside.turns + 1 if aside.kind == "what_if" else aside.turns
            followed = answers[:turn_count][-1:]
            own = [answer for answer in aside.answers if answer.pane == pane.id]
            self._in_a_row(call for answer in [*followed, *own] if answer for call in answer.calls)

    def _in_a_row(self, calls: Iterable[Call]) -> None:
        last = None
        for call in calls:
            self._before.setdefault(call.id, last)
            last = call if call.charged_prompt else last


@dataclass
class Spending:
    pane: int | None  # its place among `Experiment.every_pane`; None for the scoreboard's updates
    memory: str
    turns: int = 0
    calls: list[Call] = field(default_factory=list)  # the answers, and the memory's own
    asides: list[Call] = field(default_factory=list)  # quizzes and what-ifs


def spending(experiment: Experiment) -> list[Spending]:
    """Every call, under the setting that made it. A pane's present setting always has a line."""
    lines: dict[tuple[int | None, str], Spending] = {}

    def line(pane: int | None, memory: str) -> Spending:
        return lines.setdefault((pane, memory), Spending(pane, memory))

    for place, pane in enumerate(experiment.every_pane):
        answers = [answer for turn in experiment.turns if (answer := pane.own_answer(turn))]
        for answer in (answer for answer in answers if not answer.imported):
            line(place, answer.memory).turns += 1
            line(place, answer.memory).calls += answer.calls
        if pane in experiment.panes:
            line(place, pane.memory)
        writers = _by_state_key([pane.memory, *(answer.memory for answer in answers)])
        for update in experiment.updates:
            if update.pane == pane.id and not update.afterwards:
                line(place, writers.get(update.key) or _spec(update.key)).calls += update.calls
        for answer in (a for aside in experiment.asides for a in aside.answers):
            if answer.pane == pane.id:
                line(place, answer.memory).asides += answer.calls
    for update in (update for update in experiment.updates if update.afterwards):
        line(None, _spec(update.key)).calls += update.calls
    return list(lines.values())


def _by_state_key(memories: list[str]) -> dict[str, str]:
    found = {}
    for memory in dict.fromkeys(memories):
        with suppress(Problem):
            found[state_key(parse_memory(memory))] = memory
    return found


def _spec(key: str) -> str:
    """
    >>> _spec("summary_buffer:max_words=60:k=3:batch=2")
    'summary_buffer:k=3,batch=2'
    """
    name, *settings = key.split(":")
    try:
        return parse_memory(f"{name}:{','.join(settings)}").spec
    except Problem:
        return key
