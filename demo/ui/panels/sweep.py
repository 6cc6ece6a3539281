"""Every value of each pane's setting at once, on the last turn, with no model call."""

from contextlib import suppress
from typing import Any

from demo.analysis import charts
from demo.analysis.colours import letter, pane_colours
from demo.analysis.figures import break_even
from demo.analysis.what_if import Preview, WhatIf
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.html(draw, "sweep")


def draw(tab: Tab) -> str:
    if tab.tool != "sweep" or not tab.experiment.turns:
        return ""
    return tab.remembered("sweep", tab.chat.counter, lambda: _draw(tab))


def _draw(tab: Tab) -> str:
    sweeps = []
    for place in range(len(tab.experiment.panes)):
        with suppress(Problem):  # its strategy is not loaded, or its notes are not written
            sweeps.append(_sweep(tab, place))
    drawn = list(filter(None, sweeps))
    return render("sweep.html", tab, sweeps=drawn, break_evens=break_evens(tab))


def _sweep(tab: Tab, place: int) -> dict[str, Any] | None:
    experiment, facts = tab.experiment, tab.experiment.settings.facts
    pane = experiment.panes[place]
    what_if = WhatIf(experiment, pane, tab.visitor.model.counter)
    slider = what_if.slider(what_if.turns[-1], pane.strategy) if what_if.turns else None
    if slider is None:
        return None
    previews, cheapest = what_if.sweep(what_if.turns[-1], pane.strategy)

    def point(preview: Preview) -> charts.Point:
        value = getattr(preview.strategy, slider.setting)
        return preview.tokens, preview.kept(facts) if facts else value, f"{slider.setting}={value}"

    upright = tab.t("chart_facts") if facts else slider.setting
    points, best = tuple(map(point, previews)), point(cheapest) if cheapest else None
    colour = pane_colours(experiment.panes)[place]
    chart = charts.as_svg(charts.sweep_chart, points, best, upright, colour, tab.language)
    return {"place": place, "pane": pane, "chart": chart, "cheapest": cheapest}


def break_evens(tab: Tab) -> list[str]:
    sentences = []
    for place, pane in enumerate(tab.experiment.panes):
        if any(pane.upkeep.values()):
            turn, name = break_even(tab.experiment, pane), f"{letter(place)} · {pane.memory}"
            sentences.append(tab.t("break_even" if turn else "no_break_even", name=name, turn=turn))
    return sentences
