"""The settings that the scoreboard tries: round values, which one could choose beforehand."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from demo.analysis.scoreboard.rows import Row
from demo.lab.experiment import Experiment
from demo.texts import Problem
from memory_strategies import Buffer, Conversation, Strategy
from memory_strategies.registry import strategies
from memory_strategies.strategy import Slider, declared_settings

COUNTS = (0, 1, 2, 3, 4, 5, 10, 15, 20, 30, 50, 100)  # of exchanges or messages
BUDGETS = (100, 200, 300, 500, 1000, 2000, 4000, 8000)  # in tokens


@dataclass
class Family:
    """One memory, at each value that is tried of its slider's setting."""

    strategy: Strategy
    setting: str  # empty if it has no slider
    values: list[int]
    rows: list[Row] = field(default_factory=list)  # one for each value, once it is scored

    def at(self, value: int) -> Strategy:
        return self.strategy.model_copy(update={self.setting: value} if self.setting else {})

    def value_of(self, strategy: Strategy) -> int:
        return getattr(strategy, self.setting) if self.setting else 0

    def has(self, strategy: Strategy) -> bool:
        is_its_kind = type(strategy) is type(self.strategy)
        return is_its_kind and self.at(self.value_of(strategy)) == strategy


def wanted_in(experiment: Experiment, also: tuple[Strategy, ...]) -> list[Strategy]:
    wanted: list[Strategy] = [Buffer(), *also]
    for kind in strategies().values():
        with suppress(Exception):  # a student's may have a setting with no default
            wanted += kind.contenders()
    for pane in experiment.panes:
        with suppress(Problem):  # an import may name a strategy that is not loaded here
            wanted.append(pane.strategy)
    return list({strategy.spec: strategy for strategy in wanted}.values())


def each_at_its_defaults() -> list[Strategy]:
    defaults = []
    for kind in strategies().values():
        with suppress(Exception):
            defaults.append(kind())
    return defaults


def families_of(
    wanted: list[Strategy], last: Conversation, context_window: int | None
) -> list[Family]:
    """Each has its round values, and those of the strategies that are wanted."""
    families: list[Family] = []
    for strategy in wanted:
        family = next((family for family in families if family.has(strategy)), None)
        if family is None:
            slider = _slider(strategy, last)
            values = _round_values(strategy, slider, last, context_window) if slider else []
            families.append(family := Family(strategy, slider.setting if slider else "", values))
        family.values = sorted({*family.values, family.value_of(strategy)})
    return families


def _slider(strategy: Strategy, conversation: Conversation) -> Slider | None:
    try:
        slider = strategy.slider_range(conversation) if strategy.contenders() else None
    except Exception:  # a student's strategy may fail; its row then has no turn sent
        return None
    return None if slider and slider.setting in strategy.not_previewable else slider


def _round_values(
    strategy: Strategy, slider: Slider, last: Conversation, context_window: int | None
) -> list[int]:
    """Up to the first that reaches the slider's end, since a larger one adds nothing."""
    counts_tokens = slider.most > len(last.history) + 5
    values = list(BUDGETS if counts_tokens else COUNTS)
    if counts_tokens and context_window and context_window < slider.most:
        values.append(context_window)
    allowed = declared_settings(type(strategy)).get(slider.setting, {}).get("maximum", math.inf)
    enough = min((value for value in values if value >= slider.most), default=math.inf)
    return [value for value in values if slider.least <= value <= min(enough, allowed)]
