"""The scoreboard: every setting's row, ranked."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from demo.analysis.cost.prices import Prices, prices_of
from demo.analysis.scoreboard.contenders import Family, each_at_its_defaults, families_of, wanted_in
from demo.analysis.scoreboard.rows import LEAST_SAVING, Row
from demo.analysis.scoreboard.scorer import Scorer
from memory_strategies import Buffer, Strategy

CHATS = 1000  # one chat costs too little to read, so every price is for so many


@dataclass(frozen=True, eq=False)
class Scoreboard:
    scorer: Scorer
    prices: Prices
    families: list[Family]  # those that have been scored
    without_state: list[Strategy]
    untried: list[Strategy]  # slow, or in need of a download, so tried only when asked for
    complete: bool

    @cached_property
    def rows(self) -> list[Row]:
        return sorted((row for family in self.families for row in family.rows), key=self.rank)

    def rank(self, row: Row) -> tuple[int, int, int, float]:
        return row.rank(self.prices)

    def dollars(self, row: Row) -> float:
        return CHATS * row.bill(self.prices).usd

    def at_other_prices(self) -> "Scoreboard":
        """List prices in place of the cache's, or the other way round."""
        return replace(self, prices=replace(self.prices, with_cache=not self.prices.with_cache))

    @property
    def asked(self) -> int:
        return self.scorer.asked_count

    @property
    def best(self) -> Row | None:
        first = self.rows[0]
        return first if self.complete and first.present and self.fits(first) else None

    def best_of(self, family: Family) -> Row:
        return min(family.rows, key=self.rank)

    def row_for(self, strategy: Strategy) -> Row | None:
        """Its own row. Past the values that were tried, a memory sends what it did at the last."""
        for family in (family for family in self.families if family.has(strategy)):
            value = min(family.value_of(strategy), family.values[-1])
            return dict(zip(family.values, family.rows, strict=True)).get(value)
        return None

    @cached_property
    def too_long(self) -> list[int]:
        """The turns, from 1, that no setting can send."""
        steps = set.intersection(*(set(row.refused) for row in self.rows))
        return [self.scorer.turns[step] + 1 for step in sorted(steps)]

    def fits(self, row: Row) -> bool:
        return row.unsent == len(self.too_long)

    @cached_property
    def buffer(self) -> Row:
        return next(row for row in self.rows if row.strategy == Buffer())

    @cached_property
    def leading(self) -> list[Row]:
        """The panes' own, every row that no cheaper one equals, and the best of each family.

        Nearly every memory can be set to send it all. That says nothing new, so a setting that
        sends less is shown in its place, if it keeps as many facts.
        """
        own, bests = {pane.memory for pane in self.scorer.experiment.panes}, []
        for family in self.families:
            best = self.best_of(family)
            as_good = [row for row in family.rows if self.rank(row)[:3] == self.rank(best)[:3]]
            distinct = [row for row in as_good if not self.is_nearly_a_buffer(row)]
            bests.append(min(distinct, key=self.rank, default=best))
        leading, cheapest = [], math.inf
        for row in self.rows:
            unbeaten = self.asked and self.fits(row) and row.ranked_cost(self.prices) < cheapest
            cheapest = row.ranked_cost(self.prices) if unbeaten else cheapest
            if unbeaten or row in bests or row.strategy.spec in own:
                leading.append(row)
        return leading

    def is_nearly_a_buffer(self, row: Row) -> bool:
        """Whether another memory sends about as much as a buffer does."""
        buffer = self.buffer
        if row is buffer or row.strategy.needs_model or buffer.unsent:
            return False
        return row.total > buffer.total * (1 - LEAST_SAVING)

    @property
    def summaries_recorded_with(self) -> list[str]:
        calls = (call for row in self.rows for cell in row.cells for call in cell.own_calls)
        return list(dict.fromkeys(call.model for call in calls if call.recorded))

    def running_total(self, row: Row) -> list[float]:
        """In dollars, as far as its prompts could be sent."""
        sent = row.bills(self.prices)[: row.refused[0] if row.refused else None]
        return list(accumulate(CHATS * bill.usd for bill in sent))

    def crossover(self, row: Row) -> int | None:
        """The step since which its total has stayed below a buffer's, or None if it is not."""
        since = None
        totals = zip(self.running_total(row), self.running_total(self.buffer), strict=False)
        for step, (own, buffers) in enumerate(totals):
            since = (step if since is None else since) if own < buffers else None
        return since


def scoreboards(
    scorer: Scorer,
    also: tuple[Strategy, ...] = (),
    progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Scoreboard]:
    """The scoreboard as it grows, by one memory at a time. `scorer` must have a turn."""
    wanted, prices = wanted_in(scorer.experiment, also), prices_of(scorer.experiment)
    without_state = [strategy for strategy in wanted if not scorer.has_state(strategy)]
    scorable = [strategy for strategy in wanted if strategy not in without_state]
    families = families_of(scorable, scorer.replies.conversation(-1), scorer.context_window)
    untried = [
        strategy
        for strategy in each_at_its_defaults()
        if strategy not in without_state and not any(family.has(strategy) for family in families)
    ]
    row_count, done = sum(len(family.values) for family in families), 0.0
    for number, family in enumerate(families, 1):

        def after_turn(rows: int = len(family.values)) -> None:
            nonlocal done
            done += rows / (len(scorer.turns) + len(scorer.asked_next))
            progress(done / row_count)

        family.rows = scorer.rows([family.at(value) for value in family.values], after_turn)
        done = sum(len(family.rows) for family in families)
        complete = number == len(families)
        yield Scoreboard(scorer, prices, families[:number], without_state, untried, complete)


def score(scorer: Scorer, also: tuple[Strategy, ...] = ()) -> Scoreboard:
    *_, whole = scoreboards(scorer, also)
    return whole
