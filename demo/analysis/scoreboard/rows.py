"""How one memory did on one chat: a cell for each turn, and an outcome for each fact asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from demo.analysis.cost.caching import Prefix
from demo.analysis.cost.prices import Bill, Prices
from demo.analysis.facts.whereabouts import FactsFound
from demo.lab.events import Labelled
from demo.models.call import Call
from memory_strategies import Buffer, Strategy

# A memory must save this share of a buffer's cost to beat it. One that saves less is a buffer in
# all but name, with the risk of forgetting added.
LEAST_SAVING = 0.05


class Cell(NamedTuple):
    """A turn's last call. A prompt that could not be sent has no tokens and no facts."""

    prompt_tokens: int = 0
    reply_tokens: int = 0
    prefix: Prefix = Prefix()  # what the prompt shares with the one before
    own_calls: Sequence[Call] = ()  # the memory's
    estimated: bool = False
    facts: FactsFound = FactsFound()
    label: Labelled | None = None
    earlier: Sequence["Cell"] = ()  # an agent's calls before it

    @property
    def calls(self) -> list["Cell"]:
        """Those of the turn that were sent."""
        return [*self.earlier, self] if self.prompt_tokens else list(self.earlier)

    @property
    def total(self) -> int:
        own_tokens = sum(call.tokens for call in self.own_calls)
        return own_tokens + sum(call.prompt_tokens + call.reply_tokens for call in self.calls)


class Outcome(NamedTuple):
    fact: int  # its number
    turn: int | None  # from 0; None if it is counted as if it were asked next
    found: Literal["present", "outdated", "lost"]

    @classmethod
    def of(cls, fact: int, turn: int | None, held: FactsFound) -> "Outcome":
        if fact in held.present:
            return cls(fact, turn, "present")
        return cls(fact, turn, "outdated" if fact in held.outdated else "lost")


@dataclass(frozen=True, eq=False)
class Row:
    strategy: Strategy
    cells: list[Cell]
    outcomes: list[Outcome]
    largest: int  # the tokens of its longest prompt
    context_window: int | None  # under which it was scored
    # For each prompt that asks for a fact and was sent, the label of a reply to that very prompt.
    labels: Sequence[Labelled | None] = ()
    _bills: dict[Prices, Bill] = field(default_factory=dict, repr=False)

    @cached_property
    def present(self) -> int:
        return sum(outcome.found == "present" for outcome in self.outcomes)

    @property
    def right(self) -> int | None:
        """Its right answers, if every one of its answers is labelled."""
        labels = [one.label for one in self.labels if one]
        return labels.count("right") if labels and all(self.labels) else None

    @cached_property
    def outdated(self) -> int:
        return sum(outcome.found == "outdated" for outcome in self.outcomes)

    @cached_property
    def total(self) -> int:
        return sum(cell.total for cell in self.cells)

    @cached_property
    def refused(self) -> list[int]:
        return [step for step, cell in enumerate(self.cells) if not cell.prompt_tokens]

    @property
    def unsent(self) -> int:
        return len(self.refused)

    @cached_property
    def estimated(self) -> bool:
        calls = (call for cell in self.cells for call in cell.own_calls)
        return any(cell.estimated for cell in self.cells) or any(c.estimated for c in calls)

    def is_within(self, context_window: int | None) -> bool:
        return not self.unsent and self.largest <= (context_window or self.largest)

    def holds_under(self, context_window: int | None) -> bool:
        """Whether scoring it under that limit would give this very row."""
        return context_window == self.context_window or (
            self.is_within(context_window) and self.is_within(self.context_window)
        )

    def bills(self, prices: Prices) -> list[Bill]:
        """One for each turn. The memory's own calls are in its dollars, and not in its tokens."""
        bills, last_own = [], None
        for cell in self.cells:
            each = (prices.bill(c.prompt_tokens, c.reply_tokens, c.prefix) for c in cell.calls)
            usd, cached_tokens = Bill.together(each)
            for call in cell.own_calls:
                usd += prices.bill_call(call, last_own).usd
                last_own = call if call.charged_prompt else last_own
            bills.append(Bill(usd, cached_tokens))
        return bills

    def bill(self, prices: Prices) -> Bill:
        if prices not in self._bills:
            self._bills[prices] = Bill.together(self.bills(prices))
        return self._bills[prices]

    def rank(self, prices: Prices) -> tuple[int, int, int, float]:
        """Best is what answers every turn, has most facts, misleads least and then costs least."""
        return self.unsent, -self.present, self.outdated, self.ranked_cost(prices)

    def ranked_cost(self, prices: Prices) -> float:
        usd = self.bill(prices).usd
        return usd * (1 - LEAST_SAVING) if self.strategy == Buffer() else usd
