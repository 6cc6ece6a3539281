"""The scoreboard: each memory at its best setting, and the one to choose."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from demo.analysis.cost.prices import Prices, prices_of
from demo.analysis.scoreboard.contenders import CHARTED, Family, families_of, own_specs, wanted_in
from demo.analysis.scoreboard.rows import Row
from demo.analysis.scoreboard.scorer import Scorer
from memory_strategies import Buffer, Strategy

CHATS = 1000  # one chat costs too little to read, so every price is for so many
FEWEST_TURNS = 10  # to choose a memory on. In a shorter chat, nearly any setting keeps everything
AS_GOOD = 0.05  # two shares of facts that are this close are told apart by this chat, and by cost


class Recall(NamedTuple):
    present: int
    asked: int

    @property
    def share(self) -> float:
        return self.present / self.asked


# A setting's fact recall on conversations that it was not chosen on, or None if that is not known.
HeldOut = Callable[[Strategy], Recall | None]


def nothing_held_out(strategy: Strategy) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Scoreboard:
    scorer: Scorer
    prices: Prices
    families: list[Family]  # those that have been scored
    without_state: list[Strategy]
    held_out: HeldOut
    complete: bool

    @cached_property
    def rows(self) -> list[Row]:
        return sorted((row for family in self.families for row in family.rows), key=self.rank)

    def rank(self, row: Row) -> tuple[int, int, int, float]:
        return row.rank(self.prices)

    def dollars(self, row: Row) -> float:
        return CHATS * row.bill(self.prices).usd

    @property
    def asked(self) -> int:
        return self.scorer.asked_count

    @cached_property
    def memories(self) -> list[Row]:
        """Each memory at its best setting: the one with fewest tokens of those with most facts.

        With no facts to keep, the panes' own settings stand for their memories.
        """
        own = own_specs(self.scorer.experiment)

        def on_this_chat(row: Row) -> tuple[float, ...]:
            """Its rank, without the cost."""
            is_arbitrary = not self.asked and row.strategy.spec not in own
            return is_arbitrary, *self.rank(row)[:3]

        def with_held_out(row: Row) -> tuple[float, ...]:
            held_out = self.held_out(row.strategy) if self.complete else None
            return *on_this_chat(row), -held_out.share if held_out else 0, row.total

        # A memory may have several families, such as a summary buffer by batch and by budget.
        candidates: dict[str, list[Row]] = {}
        for family in self.families:
            best = min(family.rows, key=lambda row: (on_this_chat(row), row.total))
            candidates.setdefault(family.strategy.name, []).append(best)
        return sorted((min(rows, key=with_held_out) for rows in candidates.values()), key=self.rank)

    @cached_property
    def other_settings(self) -> list[Row]:
        """Most of a charted memory's are on its chart, and are not listed again."""
        own, rows = own_specs(self.scorer.experiment), []
        for family in self.families:
            is_charted = family.strategy in CHARTED
            rows += [row for row in family.rows if row.strategy.spec in own or not is_charted]
        return [row for row in rows if row not in self.memories]

    @cached_property
    def best(self) -> Row | None:
        """A setting that suits this chat by luck is found out on the held-out ones."""
        usable = [row for row in self.memories if row.present and self.fits(row)]
        if not (self.complete and usable):
            return None
        known = {row: held.share for row in usable if (held := self.held_out(row.strategy))}
        shares = {}
        for row in usable:  # this chat counts as much as the held-out ones together
            here = row.present / self.asked
            # One that cannot be tried on them is taken to do no better than the best that can.
            elsewhere = known.get(row, min(here, max(known.values(), default=here)))
            shares[row] = (here + elsewhere) / 2
        return next(row for row in usable if shares[row] >= max(shares.values()) - AS_GOOD)

    @property
    def is_too_short(self) -> bool:
        return len(self.scorer.turns) < FEWEST_TURNS

    @property
    def recommended(self) -> Row | None:
        return None if self.is_too_short else self.best

    def row_for(self, spec: str) -> Row | None:
        return next((row for row in self.rows if row.strategy.spec == spec), None)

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
    held_out: HeldOut = nothing_held_out,
    progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Scoreboard]:
    """The scoreboard as it grows, by one memory at a time. `scorer` must have a turn."""
    wanted, prices = wanted_in(scorer.experiment), prices_of(scorer.experiment)
    without_state = [strategy for strategy in wanted if not scorer.has_state(strategy)]
    scorable = [strategy for strategy in wanted if strategy not in without_state]
    families = families_of(scorable, scorer)
    row_count, done = sum(len(family.values) for family in families), 0.0
    for number, family in enumerate(families, 1):

        def after_turn(rows: int = len(family.values)) -> None:
            nonlocal done
            done += rows / (len(scorer.turns) + len(scorer.asked_next))
            progress(done / row_count)

        family.rows = scorer.rows([family.at(value) for value in family.values], after_turn)
        done = sum(len(family.rows) for family in families)
        complete = number == len(families)
        yield Scoreboard(scorer, prices, families[:number], without_state, held_out, complete)


def score(scorer: Scorer, held_out: HeldOut = nothing_held_out) -> Scoreboard:
    *_, whole = scoreboards(scorer, held_out)
    return whole
