"""The settings that the scoreboard tries: round values, and for a chart all that matter."""

import math
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from demo.analysis.scoreboard.rows import Row
from demo.analysis.scoreboard.scorer import Scorer
from demo.lab.experiment import Experiment
from demo.lab.specs import parse_memory
from demo.texts import Problem
from memory_strategies import Buffer, Conversation, Strategy, Trim, Window
from memory_strategies.registry import strategies
from memory_strategies.strategy import Slider, declared_settings

COUNTS = (0, 1, 2, 3, 4, 5, 10, 15, 20, 30, 50, 100)  # of exchanges or messages
BUDGETS = (100, 200, 300, 500, 1000, 2000, 4000, 8000)  # in tokens
CHARTED = {Window(): 1, Trim(): 50}  # the memories that have a chart, and the step of its axis
MOST_VALUES, THINNED_VALUES = 41, 12  # on a chart, and what is left of more than that


@dataclass
class Family:
    """One memory, at each value that is tried of its slider's setting."""

    strategy: Strategy
    setting: str  # empty if it has no slider
    values: list[int]
    rows: list[Row] = field(default_factory=list)  # one for each value, once it is scored
    charted_up_to: int = 0  # a pane's own value may lie far past the conversation's end

    def at(self, value: int) -> Strategy:
        return self.strategy.model_copy(update={self.setting: value} if self.setting else {})

    def value_of(self, strategy: Strategy) -> int:
        return getattr(strategy, self.setting) if self.setting else 0

    def has(self, strategy: Strategy) -> bool:
        is_its_kind = type(strategy) is type(self.strategy)
        return is_its_kind and self.at(self.value_of(strategy)) == strategy


def wanted_in(experiment: Experiment) -> list[Strategy]:
    """What is charted comes first, so that a long chat shows its chart soonest."""
    wanted: list[Strategy] = [Buffer(), *CHARTED]
    for kind in strategies().values():
        if kind.needs_tools and not experiment.state.has_tool_results:
            continue
        with suppress(Exception):  # a student's may have a setting with no default
            wanted += kind.contenders()
    for spec in own_specs(experiment):
        with suppress(Problem):  # an import may name a strategy that is not loaded here
            wanted.append(parse_memory(spec))
    return list({strategy.spec: strategy for strategy in wanted}.values())


def own_specs(experiment: Experiment) -> list[str]:
    """The panes' settings, and those whose answers are labelled."""
    specs = [pane.memory for pane in experiment.panes]
    for aside in experiment.asides:
        labelled = (a for a in aside.answers if experiment.label_of(aside.turns, aside.question, a))
        specs += [answer.memory for answer in labelled]
    return list(dict.fromkeys(specs))


def families_of(wanted: list[Strategy], scorer: Scorer) -> list[Family]:
    """Each has its round values, and those of the strategies that are wanted."""
    families: list[Family] = []
    last, context_window = scorer.replies.conversation(-1), scorer.context_window
    for strategy in wanted:
        family = next((family for family in families if family.has(strategy)), None)
        if family is None:
            slider = _slider(strategy, last)
            values = _round_values(strategy, slider, last, context_window) if slider else []
            families.append(family := Family(strategy, slider.setting if slider else "", values))
            if strategy in CHARTED:
                family.values = _charted_values(family, scorer)
                family.charted_up_to = max(family.values)
        family.values = sorted({*family.values, family.value_of(strategy)})
    return families


def _charted_values(family: Family, scorer: Scorer) -> list[int]:
    """Up to the whole conversation. Of too many, it keeps each at which a fact comes in."""
    step, strategy = CHARTED[family.strategy], family.strategy
    longest = max((fact.question for fact in scorer.facts), key=len, default="")
    slider = strategy.slider_range(scorer.replies.next_turn(strategy, longest).conversation)
    assert slider is not None
    every = range(step * slider.least, slider.most + step, step)
    kept = [value for value in family.values if value <= every[-1]]
    if len(every) <= MOST_VALUES:
        return [*kept, *every]
    for is_sent in scorer.questions():
        first = bisect_left(every, True, key=partial(_sends, family, is_sent))
        kept += every[first : first + 1]
    return [*kept, *every[:: len(every) // THINNED_VALUES], every[-1]]


def _sends(family: Family, is_sent: Callable[[Strategy], bool], value: int) -> bool:
    return is_sent(family.at(value))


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
    counts_tokens = slider.most > len(last.messages) + 4
    values = list(BUDGETS if counts_tokens else COUNTS)
    if counts_tokens and context_window and context_window < slider.most:
        values.append(context_window)
    allowed = declared_settings(type(strategy)).get(slider.setting, {}).get("maximum", math.inf)
    enough = min((value for value in values if value >= slider.most), default=math.inf)
    return [value for value in values if slider.least <= value <= min(enough, allowed)]
