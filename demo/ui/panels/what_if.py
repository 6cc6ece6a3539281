"""What if: move a setting and see the prompt that it would have sent, with no model call."""

from dataclasses import dataclass

import gradio as gr

from demo.analysis import charts
from demo.analysis.figures import break_even
from demo.analysis.what_if import Preview, WhatIf
from demo.lab.specs import parse_memory
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.bridge.screen import Props
from demo.ui.controls import changed, settings_of, strategy_names
from demo.ui.panels.inspector import prompt_view
from demo.ui.render import render
from demo.ui.tab import Tab
from memory_strategies import Strategy, Window
from memory_strategies.strategy import Slider


@dataclass(frozen=True)
class Scenario:
    """The pane, the turn and the setting that the user is trying."""

    what_if: WhatIf
    number: int
    strategy: Strategy
    slider: Slider | None


def add(page: Page) -> None:
    page.html(draw_controls, "what-if-controls")
    slider = gr.Slider(0, 10, step=1, visible=False, interactive=True, buttons=[], elem_id="slider")
    page.control(slider, draw_slider)
    with gr.Row(elem_id="what-if"):
        page.html(draw_preview, "preview")
        page.html(draw_sweep, "sweep")

    def slide(tab: Tab, value: float | None) -> None:
        if (asked := scenario(tab)) and asked.slider and value is not None:
            name, least, most = asked.slider
            value = min(max(int(value), least), most)
            tab.view.what_if_memory = changed(asked.strategy.spec, name, str(value))
            # The browser already has this value. Sending it back would make the handle jump.
            tab.screen.note((slider, "value"), value)

    page.on([slider.input], slide, slider, trigger_mode="always_last", preprocess=False)
    page.actions(what_if_pane, what_if_turn, what_if_memory, ask_again)


def scenario(tab: Tab) -> Scenario | None:
    experiment, view = tab.experiment, tab.view
    panes = [pane for pane in experiment.panes if pane.answers]
    if tab.tool != "what_if" or not panes:
        return None
    usual = next((pane for pane in panes if "=" in pane.memory), panes[0])  # it has a setting
    pane = next((pane for pane in panes if pane.id == view.what_if_pane), usual)
    counter = tab.visitor.model.counter
    what_if = tab.remembered("what_if", (pane, counter), lambda: WhatIf(experiment, pane, counter))
    number = view.what_if_turn if view.what_if_turn in what_if.turns else what_if.turns[-1]
    try:
        strategy = parse_memory(view.what_if_memory or pane.memory)
    except Problem:  # an imported experiment used a strategy that is not loaded here
        strategy = Window()
    if not what_if.can_preview(strategy):
        strategy = Window()
    state = what_if, number, strategy
    slider = tab.remembered("slider", state, lambda: what_if.slider(number, strategy))
    return Scenario(what_if, number, strategy, slider)


def draw_controls(tab: Tab) -> str:
    asked = scenario(tab)
    if asked is None:
        return ""
    slid = asked.slider.setting if asked.slider else None
    fixed = [slid, *asked.strategy.not_previewable]
    return render(
        "what_if_controls.html",
        tab,
        asked=asked,
        panes=[
            (p.id, f"{charts.letter(n)} · {p.memory}")
            for n, p in enumerate(tab.experiment.panes)
            if p.answers
        ],
        names=[(name, label) for name, label in strategy_names(tab) if _previewable(asked, name)],
        settings=[setting for setting in settings_of(asked.strategy) if setting.name not in fixed],
    )


def _previewable(asked: Scenario, name: str) -> bool:
    return name == asked.strategy.name or asked.what_if.can_preview(parse_memory(name))


def draw_slider(tab: Tab) -> Props:
    asked = scenario(tab)
    if asked is None or asked.slider is None:
        return {"visible": False}
    name, least, most = asked.slider
    value = getattr(asked.strategy, name)
    return {
        "visible": True,
        "label": name,
        "minimum": least,
        "maximum": max(most, value),
        "value": value,
    }


def draw_preview(tab: Tab) -> str:
    asked = scenario(tab)
    if asked is None:
        return ""
    experiment, pane = tab.experiment, asked.what_if.pane
    preview = asked.what_if.preview(asked.number, asked.strategy)
    again = [
        answer
        for aside in experiment.asides
        if aside.kind == "what_if" and aside.turns == asked.number
        for answer in aside.answers
        if answer.pane == pane.id and answer.memory == asked.strategy.spec
    ]
    return render(
        "preview.html",
        tab,
        preview=preview,
        view=prompt_view(
            tab, preview.moment.history, preview.messages, preview.sources, preview.tokens
        ),
        actual=pane.answers[experiment.turns[asked.number].turn],
        again=again[-1] if again else None,
        busy=tab.chat in tab.visitor.work,
    )


def draw_sweep(tab: Tab) -> str:
    asked = scenario(tab)
    if asked is None:
        return ""
    name = asked.slider.setting if asked.slider else ""
    others = asked.strategy.name, asked.strategy.model_dump(exclude={name})
    state = asked.what_if, asked.number, others
    return tab.remembered("sweep", state, lambda: _sweep(tab, asked, name))


def _sweep(tab: Tab, asked: Scenario, name: str) -> str:
    facts = tab.experiment.settings.facts
    previews, cheapest = asked.what_if.sweep(asked.number, asked.strategy)

    def point(preview: Preview) -> charts.Point:
        value = getattr(preview.strategy, name)
        return preview.tokens, preview.kept(facts) if facts else value, f"{name}={value}"

    chart = None
    if previews:
        upright = tab.t("chart_facts") if facts else name
        points, best = tuple(map(point, previews)), point(cheapest) if cheapest else None
        chart = charts.as_svg(charts.sweep_chart, points, best, upright, tab.language)
    return render("sweep.html", tab, chart=chart, cheapest=cheapest, break_evens=break_evens(tab))


def break_evens(tab: Tab) -> list[str]:
    sentences = []
    for place, pane in enumerate(tab.experiment.panes):
        if any(pane.upkeep.values()):
            turn, name = break_even(tab.experiment, pane), f"{charts.letter(place)} · {pane.memory}"
            sentences.append(tab.t("break_even" if turn else "no_break_even", name=name, turn=turn))
    return sentences


def what_if_pane(tab: Tab, value: str) -> None:
    tab.view.what_if_pane, tab.view.what_if_memory = value, ""


def what_if_turn(tab: Tab, value: str) -> None:
    tab.view.what_if_turn = int(value) - 1


def what_if_memory(tab: Tab, value: str, setting: str = "", pane: str = "") -> None:
    if asked := scenario(tab):
        tab.view.what_if_memory = changed(asked.strategy.spec, setting, value)


def ask_again(tab: Tab) -> None:
    if asked := scenario(tab):
        work = tab.chat.ask_again(asked.what_if.pane, asked.number, asked.strategy)
        tab.visitor.start(tab.chat, work)
