"""Which memory is best for a conversation: many settings, all scored on the same replies."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count, takewhile

from demo.analysis.what_if import Row, WhatIf
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.specs import notes_key
from demo.texts import Problem
from memory_strategies import Buffer, Conversation, Strategy
from memory_strategies.registry import strategies
from memory_strategies.strategy import Slider

EVERY_VALUE_UP_TO = 60  # beyond it, every k would cost more than the prompts themselves do
ROUND_NUMBERS = (10, 15, 20, 30, 50, 70)  # and ten times them, and so on
PROBED_TURNS = 2400  # values tried in one pass of a search, times the turns of the chat


@dataclass
class Family:
    """One memory, at each value that was tried of its slider's setting."""

    strategy: Strategy
    slider: Slider | None
    values: list[int]
    rows: list[Row]

    def at(self, value: int) -> Strategy:
        return self.strategy.model_copy(update={self.slider.setting: value} if self.slider else {})

    def value_of(self, row: Row) -> int:
        return getattr(row.strategy, self.slider.setting) if self.slider else 0

    @property
    def best(self) -> Row:
        return min(self.rows, key=rank)


def rank(row: Row) -> tuple[int, int, int, int]:
    """Best is what answers every turn, has most facts, misleads least and then spends least."""
    return row.unsent, -row.present, row.outdated, row.total


@dataclass(frozen=True, eq=False)
class Scoreboard:
    what_if: WhatIf
    families: list[Family]
    without_notes: list[Strategy]
    untried: list[Strategy]  # slow, or in need of a download, so tried only when asked for

    @cached_property
    def rows(self) -> list[Row]:
        return sorted((row for family in self.families for row in family.rows), key=rank)

    @property
    def asked(self) -> int:
        return sum(map(len, self.what_if.asked))

    @property
    def best(self) -> Row | None:
        first = self.rows[0]
        return first if first.present and self.fits(first) else None

    @cached_property
    def too_long(self) -> list[int]:
        """The turns, from 1, that no setting can send."""
        steps = set.intersection(*(set(row.refused) for row in self.rows))
        return [self.what_if.turns[step] + 1 for step in sorted(steps)]

    def fits(self, row: Row) -> bool:
        return row.unsent == len(self.too_long)

    @cached_property
    def buffer(self) -> Row:
        return next(row for row in self.rows if row.strategy == Buffer())

    @cached_property
    def leading(self) -> list[Row]:
        """Each family's best, the panes' own, and every row that no cheaper one equals."""
        own = {pane.memory for pane in self.what_if.experiment.panes}
        bests, cheapest, leading = [family.best for family in self.families], None, []
        for row in self.rows:
            cheaper = cheapest is None or row.total < cheapest
            unbeaten = self.asked and self.fits(row) and cheaper
            cheapest = row.total if unbeaten else cheapest
            if unbeaten or row in bests or row.strategy.spec in own:
                leading.append(row)
        return leading

    @property
    def notes_recorded_with(self) -> list[str]:
        keys = [notes_key(row.strategy) for row in self.rows if row.strategy.needs_model]
        calls = (
            call for key in keys for turn in self.what_if.notes_by_step(key) for call in turn.calls
        )
        return list(dict.fromkeys(call.model for call in calls if call.recorded))

    def running_total(self, row: Row) -> list[int]:
        """As far as its prompts could be sent."""
        return list(accumulate(c.total for c in takewhile(lambda c: c.prompt_tokens, row.cells)))

    def crossover(self, row: Row) -> int | None:
        """The step since which its total has stayed below a buffer's, or None if it is not."""
        since = None
        totals = zip(self.running_total(row), self.running_total(self.buffer), strict=False)
        for step, (own, buffers) in enumerate(totals):
            since = (step if since is None else since) if own < buffers else None
        return since


def usual_pane(experiment: Experiment) -> Pane:
    """The one that answered most; of those, one with notes, since notes fit only their replies."""
    return max(experiment.panes, key=lambda pane: (len(pane.history), len(pane.updates)))


def score(
    what_if: WhatIf,
    also: tuple[Strategy, ...] = (),
    progress: Callable[[float], None] = lambda share: None,
) -> Scoreboard:
    """`what_if` must have a turn. `progress` hears of the share that is done."""
    last = what_if.conversation(len(what_if.turns) - 1)
    families: list[Family] = []
    wanted, defaults = _wanted(what_if.experiment, also)
    without_notes = [strategy for strategy in wanted if not what_if.has_notes(strategy)]
    for strategy in (strategy for strategy in wanted if strategy not in without_notes):
        slider = _slider(strategy, last) if type(strategy).contenders() else None
        family = next((f for f in families if _is_in(f, strategy)), None)
        if family is None:
            family = Family(strategy, slider, _values(slider, last, what_if.limit), [])
            families.append(family)
        if slider and (value := getattr(strategy, slider.setting)) not in family.values:
            family.values.append(value)

    steps = count(1)

    def add_rows(values: list[tuple[Family, int]]) -> None:
        def after_turn() -> None:
            progress(min(0.9 * next(steps) / len(what_if.turns), 0.9))

        rows = what_if.rows([family.at(value) for family, value in values], after_turn)
        for (family, _), row in zip(values, rows, strict=True):
            family.rows = sorted([*family.rows, row], key=family.value_of)

    add_rows([(family, value) for family in families for value in family.values])
    lower = [(family, _lowest_as_good(what_if, family, progress)) for family in families]
    add_rows([(family, value) for family, value in lower if value is not None])
    tried = [*without_notes, *(f.at(v) for f in families for v in f.values)]
    untried = [s for s in defaults if s not in tried and not any(_is_in(f, s) for f in families)]
    return Scoreboard(what_if, families, without_notes, untried)


def _wanted(
    experiment: Experiment, also: tuple[Strategy, ...]
) -> tuple[list[Strategy], list[Strategy]]:
    """The strategies to try, and each kind at its defaults."""
    wanted: list[Strategy] = [Buffer(), *also]
    defaults = []
    for kind in strategies().values():
        with suppress(Exception):  # a student's may have a setting with no default
            wanted += kind.contenders()
            defaults.append(kind())
    for pane in experiment.panes:
        with suppress(Problem):  # an import may name a strategy that is not loaded here
            wanted.append(pane.strategy)
    return list({strategy.spec: strategy for strategy in wanted}.values()), defaults


def _is_in(family: Family, strategy: Strategy) -> bool:
    value = getattr(strategy, family.slider.setting, None) if family.slider else 0
    return type(strategy) is type(family.strategy) and family.at(value or 0) == strategy


def _slider(strategy: Strategy, conversation: Conversation) -> Slider | None:
    try:
        slider = strategy.slider_range(conversation)
    except Exception:  # a student's strategy may fail; its row then has no turn sent
        return None
    return None if slider and slider.setting in strategy.not_previewable else slider


def _values(slider: Slider | None, last: Conversation, limit: int | None) -> list[int]:
    """Every value of a setting that counts exchanges or messages, and round ones of a budget."""
    if slider is None:
        return [0]
    _, least, most = slider
    few = most <= len(last.history) + 5
    every = range(least, min(most, EVERY_VALUE_UP_TO) + 1) if few else []
    rounded = [n * 10**power for power in range(7) for n in ROUND_NUMBERS]
    coarse = [n for n in [*rounded, limit or 0] if max(least, EVERY_VALUE_UP_TO) < n < most]
    return sorted({*every, *coarse, most})


def _lowest_as_good(
    what_if: WhatIf, family: Family, progress: Callable[[float], None]
) -> int | None:
    """A value not yet tried that keeps as many facts as the family's best, and is lower.

    It searches upwards, since more is not always better: with a larger budget, retrieval may
    take a long message in place of the short one that held the fact.
    """
    best = family.best
    if family.slider is None or not best.present:
        return None
    sent = [step for step, cell in enumerate(best.cells) if cell.prompt_tokens]
    longest = max(sent, key=lambda step: what_if.experiment.turns[what_if.turns[step]].user.tokens)
    steps = [step for step in reversed(sent) if what_if.asked[step] or step == longest]
    probes = [
        (step, what_if.conversation(step), tuple(n for n in best.refused if n < step))
        for step in steps
    ]

    def is_as_good(value: int) -> bool:
        progress(0.9)
        scorer = what_if.scorer(family.at(value))
        spare = sum(len(what_if.asked[step]) for step in steps) - best.present
        for place, (step, conversation, refused) in enumerate(probes):
            cell = scorer(step, conversation, refused)
            spare -= len(what_if.asked[step] - cell.facts.present)
            if spare < 0 or not cell.prompt_tokens:
                probes.insert(0, probes.pop(place))  # the next value may well fail here too
                return False
        return True

    low, high, found = family.slider.least, family.value_of(best), None
    tries = max(PROBED_TURNS // len(what_if.turns), 8)
    while low < high:  # each pass searches the gap that the last one left, in finer strides
        stride = math.ceil((high - low) / tries)
        untried = (value for value in range(low, high, stride) if value not in family.values)
        if (value := next(filter(is_as_good, untried), None)) is not None:
            high = found = value
        low = max(high - stride + 1, low + 1)
    return found
