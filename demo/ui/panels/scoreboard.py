"""The scoreboard: which memory is best for this conversation. No model is called to tell."""

from demo.analysis.colours import letter
from demo.analysis.plots import Plots
from demo.analysis.scoreboard import Scoreboard, score, usual_pane
from demo.analysis.what_if import WhatIf
from demo.lab import batches
from demo.lab.events import PaneSetting
from demo.lab.limits import MOST_PANES
from demo.lab.pane import Pane
from demo.lab.specs import kind_of, parse_memory
from demo.lessons.consultations import all_consultations
from demo.lessons.scored_ahead import scored
from demo.models.call import new_id
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.panels import panes
from demo.ui.render import render
from demo.ui.slow_work import Check, while_on_screen
from demo.ui.tab import Tab

MOST_TURNS_KEPT = 200  # a longer chat's prompts would take too much memory in every tab


def add(page: Page) -> None:
    page.html(draw, "scoreboard")
    page.html(draw_progress, "scoring")  # drawn after the scoreboard, and shown above it
    page.actions(use_row, write_notes)
    page.actions(try_also, hold_replies, on_thread=False)


def held_pane(tab: Tab) -> Pane:
    """The one whose replies every memory is scored on."""
    chosen = (pane for pane in tab.experiment.panes if pane.id == tab.view.replies_of)
    return next(chosen, None) or usual_pane(tab.experiment)


def board_for(tab: Tab, check: Check = lambda: None) -> Scoreboard | None:
    """A visitor's second scoring waits for the first."""
    experiment, view, model = tab.experiment, tab.view, tab.visitor.model

    def progress(share: float) -> None:
        check()
        view.scored = share

    with tab.visitor.scoring:
        check()
        what_if = WhatIf(experiment, held_pane(tab), model.counter, model.context)
        if not what_if.turns:
            return None
        if view.what_if:
            what_if.reuse_cells_of(view.what_if)
        elif (name := experiment.settings.consultation) in all_consultations():
            what_if.reuse_cells_of(scored(name, tab.language, model.counter))
        view.what_if = what_if if len(what_if.turns) <= MOST_TURNS_KEPT else None
        return score(what_if, view.also, progress)


def draw(tab: Tab) -> str:
    view = tab.view
    if tab.tool != "scoreboard" or not tab.experiment.turns:
        return ""
    drawn = while_on_screen(tab, lambda check: _draw(tab, check))
    view.scored = None if drawn is not None else view.scored or 0
    view.scoreboard = view.scoreboard if drawn is None else drawn
    # While the new one is worked out, the last stays in place, dimmed.
    return view.scoreboard if drawn is not None else f"<div inert>{view.scoreboard}</div>"


def _draw(tab: Tab, check: Check) -> str:
    every, board = tab.experiment.panes, board_for(tab, check)
    if board is None:
        return ""
    choices = [(pane.id, f"{letter(place)} · {pane.memory}") for place, pane in enumerate(every)]
    alike = all(pane.history == every[0].history for pane in every)
    values = {"board": board, "plots": Plots(board), "panes": [] if alike else choices}
    return render("scoreboard_panel.html", tab, **values)


def draw_progress(tab: Tab) -> str:
    if tab.tool != "scoreboard":
        return ""
    if progress := tab.chat.progress:
        doing = tab.t("working_on_turn", turn=progress[0] + 1, turns=progress[1])
        return render(
            "progress.html", tab, doing=doing, share=progress[0] / progress[1], stoppable=True
        )
    if tab.view.scored is None or not tab.experiment.turns:
        return ""
    doing = tab.t("scoring")
    return render("progress.html", tab, doing=doing, share=tab.view.scored, stoppable=False)


def use_row(tab: Tab, memory: str) -> None:
    """Set a pane of that kind, or a new one, or else the last; and show the last question."""
    strategy, held, every = parse_memory(memory), held_pane(tab), tab.experiment.panes
    alike = [pane for pane in every if kind_of(pane.memory) == strategy.name]
    chosen = (alike or every[::-1])[0].id
    if not alike and len(every) < MOST_PANES and not (tab.in_lesson or tab.chat.live):
        new = PaneSetting(id=(chosen := new_id()), memory=strategy.spec, copy_of=held.id)
        tab.change(panes=[*tab.experiment.settings.panes, new])
    panes.use_memory(tab, chosen, strategy.spec)
    what_if = WhatIf(tab.experiment, held)
    asked = [number for number, facts in zip(what_if.turns, what_if.asked, strict=True) if facts]
    tab.view.turn = asked[-1] if asked and asked[-1] < len(tab.experiment.turns) - 1 else None
    tab.go_to("compare")


def write_notes(tab: Tab, pane: str, memory: str) -> None:
    strategy = parse_memory(memory)
    if strategy.uses_store:
        raise Problem("needs_a_pane", memory=memory)
    tab.visitor.start(tab.chat, batches.write_notes(tab.chat, panes.named(tab, pane), strategy))


def try_also(tab: Tab, memory: str) -> None:
    if (strategy := parse_memory(memory)) not in tab.view.also:
        tab.view.also = (*tab.view.also[-7:], strategy)


def hold_replies(tab: Tab, value: str) -> None:
    tab.view.replies_of = value
