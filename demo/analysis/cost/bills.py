"""What a provider would have billed for the calls that the panes really made."""

from collections.abc import Iterable

from demo.analysis.cost.prices import Bill, Prices
from demo.lab.experiment import Experiment
from demo.models.call import Call


class Bills:
    """Each pane is billed as a chatbot of its own, whose cache holds its last prompt."""

    def __init__(self, experiment: Experiment, prices: Prices) -> None:
        self.prices = prices
        # By a call's id, the earlier call whose prefix it may share.
        self._before: dict[str, Call | None] = {}
        for pane in experiment.panes_by_id.values():
            self._in_a_row(call for answer in pane.answers.values() for call in answer.calls)
        own_calls: dict[tuple[str, str], list[Call]] = {}
        for update in experiment.updates:
            own_calls.setdefault((update.pane, update.key), []).extend(update.calls)
        for calls in own_calls.values():
            self._in_a_row(calls)

    def of(self, calls: Iterable[Call]) -> Bill:
        return Bill.together(self.prices.bill_call(c, self._before.get(c.id)) for c in calls)

    def _in_a_row(self, calls: Iterable[Call]) -> None:
        last = None
        for call in calls:
            self._before.setdefault(call.id, last)
            last = call if call.charged_prompt else last
