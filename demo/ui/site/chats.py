"""A chat's screens: each turn, at each stop of its sliders, in each layout."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from typing import NamedTuple

from demo.analysis.colours import letter
from demo.analysis.facts.questions import asks_for
from demo.analysis.stops import distinct_values
from demo.lab.limits import MOST_PANES
from demo.lessons import player
from demo.ui.controls import slider_in
from demo.ui.panels import header, lesson, overview, panes, turn
from demo.ui.shown import call_count, chosen_turn, conversation_on, shown_in
from demo.ui.site.drawing import finished
from demo.ui.site.pack import Pack
from demo.ui.tab import OpenedRow, Tab, Trial, View

LAYOUTS = {
    "chats": {},
    "prompts": {"chosen_layout": "prompts"},
    "text": {"chosen_layout": "prompts", "as_one_text": True},
    "overview": {"chosen_layout": "overview"},
    "projector": {"projector": True},
    "phone": {"narrow": True},
}
ALL_MESSAGES = 10_000
MOST_STOPS = 12
MOST_COMBINED = 64  # with more, one slider moves at a time
SHORT_CHAT = 8  # turns. A longer one has sliders only where it asks for a fact, and at its end


class Slider(NamedTuple):
    name: str  # in an address, such as "B.k"
    pane: str
    own: int
    specs: dict[int, str]  # at each of its stops


class ChatScreens:
    """A screen's key is its turn and whatever differs there, as in an address: "turn=4&B.k=3"."""

    def __init__(self, tab: Tab) -> None:
        self.tab = tab
        # Each layout has a tab of its own, which redraws only the panes that changed.
        self._tabs = {
            name: replace(tab, section="compare", view=View(listed_count=ALL_MESSAGES), **flags)  # type: ignore[arg-type]
            for name, flags in LAYOUTS.items()
        }
        self._packs = {name: Pack() for name in LAYOUTS}
        self._sliders: dict[int, list[Slider]] = {}  # by turn

    def add_turn(self, number: int, with_sliders: bool = True) -> None:
        """`number` counts from 1. Before a lesson's first turn it is 0."""
        self._sliders[number] = sliders = self._sliders_on(number) if with_sliders else []
        for moved in _combinations(sliders):
            key = "".join(f"&{slider.name}={value}" for slider, value in moved)
            self._draw(number, key, {slider.pane: slider.specs[value] for slider, value in moved})

    def add_row(self, number: int, opened: OpenedRow) -> None:
        spec = opened.row.strategy.spec
        self._draw(number, f"&row={spec}", {opened.pane: spec}, opened)

    def scripts(self, name: str) -> Iterator[tuple[str, str]]:
        sliders = {
            number: [
                {"name": one.name, "pane": one.pane, "own": one.own, "stops": sorted(one.specs)}
                for one in found
            ]
            for number, found in self._sliders.items()
        }
        alone = [number for number, found in self._sliders.items() if _are_too_many(found)]
        for layout, pack in self._packs.items():
            full_name = f"{name}-{layout}"
            yield full_name, pack.as_script(full_name, sliders=sliders, one_at_a_time=alone)

    @property
    def turns(self) -> list[int]:
        return sorted(self._sliders)

    def _draw(
        self, number: int, key: str, memories: dict[str, str], opened: OpenedRow | None = None
    ) -> None:
        own = self.tab.experiment.panes_by_id
        for layout, tab in self._tabs.items():
            turn.choose_turn(tab, str(number))
            tab.view.trying = {
                pane: Trial(spec, own[pane].memory) for pane, spec in memories.items()
            }
            tab.view.opened_row = opened
            self._packs[layout].add(f"turn={number}{key}", finished(tab, _panels))
            for call in range(1, call_count(tab, chosen_turn(tab))):
                turn.choose_call(tab, str(number), str(call))
                self._packs[layout].add(f"turn={number}{key}&call={call}", finished(tab, _panels))

    def _sliders_on(self, number: int) -> list[Slider]:
        tab, experiment = self.tab, self.tab.experiment
        turn.choose_turn(tab, str(number))
        place, sliders = chosen_turn(tab), []
        if number > SHORT_CHAT and not (_is_at_its_end(tab) or _asks_for_a_fact(tab, place)):
            return []
        for column, pane in enumerate(experiment.panes):
            shown = shown_in(tab, pane, place)
            if (strategy := shown.strategy) and (slider := slider_in(tab, shown, place)):
                values = list(range(slider.least, slider.most + 1))
                if len(values) > MOST_STOPS:
                    said = conversation_on(tab, pane, place, strategy)
                    values = distinct_values(strategy, slider, said)
                own = getattr(strategy, slider.setting)
                specs = {
                    value: strategy.model_copy(update={slider.setting: value}).spec
                    for value in [*_thinned(values), own]
                }
                sliders.append(Slider(f"{letter(column)}.{slider.setting}", pane.id, own, specs))
        return sliders


def _is_at_its_end(tab: Tab) -> bool:
    return tab.view.turn is None and not player.lines_left(tab.experiment)


def _asks_for_a_fact(tab: Tab, place: int) -> bool:
    question, facts = tab.experiment.turns[place].question, tab.experiment.settings.facts
    return any(asks_for(question, fact) for fact in facts)


def _thinned(values: list[int]) -> list[int]:
    """
    >>> _thinned(list(range(31)))
    [0, 3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 30]
    """
    return [*values[:: math.ceil(len(values) / MOST_STOPS) or 1], *values[-1:]]


def _are_too_many(sliders: list[Slider]) -> bool:
    return math.prod(len(slider.specs) for slider in sliders) > MOST_COMBINED


def _combinations(sliders: list[Slider]) -> list[list[tuple[Slider, int]]]:
    """Each lists the sliders that are not at their own value."""
    stops = [[(slider, value) for value in slider.specs] for slider in sliders]
    together = product(chain(*stops)) if _are_too_many(sliders) else product(*stops)
    return [[(slider, value) for slider, value in one if value != slider.own] for one in together]


def _panels(tab: Tab) -> dict[str, str]:
    drawn = {
        "header": tab.reused("header", None, lambda: header.draw(tab)),
        "lesson": lesson.draw(tab),
        "turn": turn.draw(tab),
        "overview": overview.draw(tab),
        "origin": turn.draw_origin(tab) if tab.narrow else "",
    }
    for place, html in enumerate(panes.draw(tab)):
        name = f"panes-{min(place, MOST_PANES - 1)}"
        drawn[name] = drawn.get(name, "") + html
    return drawn
