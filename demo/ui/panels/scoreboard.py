"""The scoreboard: which memory is best for this conversation. No model is called to tell."""

import asyncio

from demo.analysis.colours import letter
from demo.analysis.scoreboard.board import Scoreboard, scoreboards
from demo.analysis.scoreboard.held_out import HeldOut
from demo.analysis.scoreboard.plots import Plots
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.handouts import board_values
from demo.lab import batches
from demo.lab.events import PaneSetting
from demo.lab.limits import MOST_PANES
from demo.lab.pane import Pane
from demo.lab.specs import kind_of, parse_memory, state_key
from demo.lessons.sample_conversations import all_samples
from demo.lessons.scored_ahead import scored, scored_under
from demo.models.call import new_id
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.panels import pane_actions, prices
from demo.ui.render import render
from demo.ui.slow_work import Check, while_on_screen
from demo.ui.tab import OpenedRow, Tab
from memory_strategies import Strategy


def add(page: Page) -> None:
    page.html(draw, "scoreboard")
    page.html(draw_progress, "scoring")  # drawn after the scoreboard, and shown above it
    page.actions(use_row, update_memory)
    page.actions(try_also, hold_replies, stop_scoring, go_on_scoring, on_thread=False)


def held_pane(tab: Tab) -> Pane | None:
    """The one whose replies every memory is scored on, if the user has chosen one."""
    return next((pane for pane in tab.experiment.panes if pane.id == tab.view.replies_of), None)


def scorer_for(tab: Tab) -> Scorer:
    """With all the rows that are known already."""
    experiment, counter = tab.experiment, tab.chat.counter
    scorer = Scorer(experiment, held_pane(tab), counter)
    if (name := experiment.settings.consultation) in all_samples():
        scorer.reuse_rows_of(scored(name, tab.language, counter).scorer)
    if tab.view.scorer:
        scorer.reuse_rows_of(tab.view.scorer)
    return scorer


def board_for(tab: Tab, check: Check = lambda: None) -> Scoreboard | None:
    """A visitor's second scoring waits for the first."""
    view, board = tab.view, None

    def progress(share: float) -> None:
        check()
        view.scored = share

    with tab.visitor.scoring:
        check()
        view.scorer = scorer = scorer_for(tab)
        if not scorer.turns:
            return None
        for board in scoreboards(scorer, view.also, progress):
            view.so_far = board
    view.so_far = None
    return board


def held_out_for(tab: Tab, board: Scoreboard) -> HeldOut:
    return HeldOut(board, scored_under(board.scorer.context_window, tab.language, tab.chat.counter))


def draw(tab: Tab) -> str:
    view = tab.view
    if tab.tool != "scoreboard" or not tab.experiment.turns:
        return ""
    if view.scoring_stopped:
        return _draw_so_far(tab)
    drawn = while_on_screen(tab, lambda check: _draw(tab, check))
    if drawn is not None:
        view.scored, view.scoreboard = None, drawn
        return drawn
    view.scored = view.scored or 0
    # Until the new one has rows, the last stays in place, dimmed.
    return _draw_so_far(tab) if view.so_far else f"<div inert>{view.scoreboard}</div>"


def _draw(tab: Tab, check: Check) -> str:
    every, board = tab.experiment.panes, board_for(tab, check)
    if board is None:
        return ""
    choices = [(pane.id, f"{letter(place)} · {pane.memory}") for place, pane in enumerate(every)]
    choices.insert(0, ("", tab.t("replies_of_each")))
    alike = all(pane.history == every[0].history for pane in every)
    values = board_values(board, held_out_for(tab, board), tab.language) | prices.controls(tab)
    return render("scoreboard_panel.html", tab, **values, panes=[] if alike else choices)


def _draw_so_far(tab: Tab) -> str:
    board, stopped = tab.view.so_far, tab.view.scoring_stopped
    if board and board.scorer.version != tab.experiment.version:
        board = None

    def draw_afresh() -> str:
        values = {"board": board, "plots": board and Plots(board), "stopped": stopped}
        return render("scoreboard_so_far.html", tab, **values) if board or stopped else ""

    return tab.remembered("scoreboard so far", (board, stopped), draw_afresh)


def draw_progress(tab: Tab) -> str:
    if tab.tool != "scoreboard":
        return ""
    if progress := tab.chat.progress:
        doing = tab.t("working_on_turn", turn=progress[0] + 1, turns=progress[1])
        share = progress[0] / progress[1]
        return render("progress.html", tab, doing=doing, share=share, scoring=False)
    if tab.view.scored is None or tab.view.scoring_stopped or not tab.experiment.turns:
        return ""
    return render("progress.html", tab, doing=tab.t("scoring"), share=tab.view.scored, scoring=True)


def stop_scoring(tab: Tab) -> None:
    tab.view.scoring_stopped = True


def go_on_scoring(tab: Tab) -> None:
    tab.view.scoring_stopped = False


async def use_row(tab: Tab, memory: str) -> None:
    """Set a pane to it, and show the last turn that asks for a fact."""
    strategy, scorer = parse_memory(memory), await asyncio.to_thread(scorer_for, tab)
    [row] = await asyncio.to_thread(scorer.rows, [strategy])
    chosen, turn_count = pane_for(tab, strategy, scorer), len(tab.experiment.turns)
    pane_actions.use_memory(tab, chosen, strategy.spec)
    tab.view.opened_row = OpenedRow(row, chosen, turn_count, scorer.facts)
    asked = [outcome.turn for outcome in row.outcomes if outcome.turn is not None]
    tab.view.turn = asked[-1] if asked and asked[-1] < turn_count - 1 else None
    tab.go_to("compare")


def pane_for(tab: Tab, strategy: Strategy, scorer: Scorer) -> str:
    """It must have the replies and state that the row was scored on, or it would show another."""
    every, key = tab.experiment.panes, state_key(strategy)
    replies = scorer.replies_for(strategy)
    if replies.pane in every and replies.was_run_by(strategy):
        return replies.pane.id
    twins = replies.twins(key)
    able = [pane for pane in twins if len(pane.updates_of(key)) == len(twins[0].updates_of(key))]
    on_screen = [pane for pane in every if pane in able]
    for pane in on_screen:
        if kind_of(pane.memory) == strategy.name:
            return pane.id
    if len(every) < MOST_PANES and not (tab.in_lesson or tab.chat.live):
        new = PaneSetting(id=new_id(), memory=strategy.spec, copy_of=able[0].id)
        tab.change(panes=[*tab.experiment.settings.panes, new])
        return new.id
    return (on_screen or [replies.pane])[-1].id


def update_memory(tab: Tab, pane: str, memory: str) -> None:
    strategy = parse_memory(memory)
    if strategy.uses_store:
        raise Problem("needs_a_pane", memory=memory)
    tab.visitor.start(
        tab.chat, batches.update_memory(tab.chat, pane_actions.named(tab, pane), strategy)
    )


def try_also(tab: Tab, memory: str) -> None:
    if (strategy := parse_memory(memory)) not in tab.view.also:
        tab.view.also = (*tab.view.also[-7:], strategy)


def hold_replies(tab: Tab, value: str) -> None:
    tab.view.replies_of = value
