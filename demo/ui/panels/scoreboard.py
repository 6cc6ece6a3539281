"""The scoreboard: which memory is best for this conversation. No model is called to tell."""

import asyncio
from functools import partial

from demo.analysis.scoreboard.board import Scoreboard, nothing_held_out, scoreboards
from demo.analysis.scoreboard.contenders import CHARTED
from demo.analysis.scoreboard.curves import curves_of
from demo.analysis.scoreboard.names import plain_name
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.handouts import board_values
from demo.formats.spreadsheets import curve_records, to_csv
from demo.lab import batches
from demo.lab.events import PaneSetting
from demo.lab.limits import MOST_PANES
from demo.lab.specs import kind_of, parse_memory, state_key
from demo.lessons.sample_conversations import all_samples
from demo.lessons.scored_ahead import held_out_from, scored
from demo.models.call import new_id
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.panels import pane_actions, prices
from demo.ui.render import render
from demo.ui.roles import class_attended
from demo.ui.slow_work import Check, while_on_screen
from demo.ui.tab import OpenedRow, Tab
from memory_strategies import Strategy


def add(page: Page) -> None:
    page.html(draw, "scoreboard")
    page.html(draw_progress, "scoring")  # drawn after the scoreboard, and shown above it
    page.actions(use_row, update_memory)
    page.actions(set_chart, stop_scoring, go_on_scoring, on_thread=False)


def scorer_for(tab: Tab) -> Scorer:
    """With all the rows that are known already."""
    experiment, counter = tab.experiment, tab.chat.counter
    scorer = Scorer(experiment, live=counter)
    if (name := experiment.settings.consultation) in all_samples(with_tools=True):
        scorer.reuse_rows_of(scored(name, tab.language, counter).scorer)
    if tab.view.scorer:
        scorer.reuse_rows_of(tab.view.scorer)
    return scorer


def holds_scores_back(tab: Tab) -> bool:
    """A student's challenge will be scored on one of the held-out conversations."""
    state = class_attended(tab)
    return bool(state and state.open_challenge and not state.is_closed)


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
        held_out = held_out_from(scorer, tab.language, tab.chat.counter)
        if holds_scores_back(tab):
            held_out = nothing_held_out
        for board in scoreboards(scorer, held_out, progress):
            view.so_far = view.so_far if board.complete else board
    view.so_far = None
    return board


def finished_board(tab: Tab) -> Scoreboard | None:
    """None while it is being worked out."""

    def work(check: Check) -> Scoreboard | None:
        board = board_for(tab, check)
        # The held-out figures are worked out here, so that drawing need not wait for them.
        return board if board and board.memories else None

    name = "scoreboard without held-out" if holds_scores_back(tab) else "scoreboard"
    is_wanted = tab.tool == "scoreboard" and tab.experiment.turns and not tab.view.scoring_stopped
    return while_on_screen(tab, name, work) if is_wanted else None


def draw(tab: Tab) -> str:
    view = tab.view
    if tab.tool != "scoreboard" or not tab.experiment.turns:
        return ""
    if board := finished_board(tab):
        view.scored, view.scoreboard = None, _draw(tab, board)
        return view.scoreboard
    view.scored = view.scored or 0
    so_far = view.so_far
    if so_far and so_far.scorer.version != tab.experiment.version:
        so_far = None
    if view.scoring_stopped or (so_far and curves_of(so_far)):
        return _draw(tab, so_far)
    return f"<div inert>{view.scoreboard}</div>"  # the last one stays in place, dimmed


def _draw(tab: Tab, board: Scoreboard | None) -> str:
    stopped, language = tab.view.scoring_stopped, tab.language

    def draw_afresh() -> str:
        curve = curves_of(board).get(tab.charted) if board else None
        return render(
            "scoreboard_panel.html",
            tab,
            **(board_values(board, language) if board else {"board": None}),
            **prices.controls(tab),
            stopped=stopped,
            held_back=holds_scores_back(tab),
            curve=curve,
            curve_csv=to_csv(curve_records(curve), language) if curve else "",
            charted=[strategy.name for strategy in CHARTED],
            sample=next(iter(all_samples().values())),
            plain_name=partial(plain_name, language=language),
        )

    return tab.remembered("scoreboard", (board, stopped, tab.charted), draw_afresh)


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


def set_chart(tab: Tab, value: str) -> None:
    if value in (strategy.name for strategy in CHARTED):
        tab.charted = value
