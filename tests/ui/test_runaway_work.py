"""Work that nobody waits for stops, and what is too large is refused before it is read."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from demo.analysis.facts import grid
from demo.analysis.scoreboard.scorer import Scorer
from demo.lab import replay
from demo.ui.panels import cost, facts, scoreboard
from tests.screens import chatting
from tests.waiting import wait_until


@pytest.fixture
def slow_scoring(monkeypatch):
    """A scoring that goes on until it is stopped, or let go. It lists the threads in it."""
    working, let_go = set(), threading.Event()
    rows = Scorer.rows

    def slow_rows(self, strategies, after_turn):
        working.add(threading.get_ident())
        try:
            while not let_go.wait(0.01):
                after_turn()
        finally:
            working.remove(threading.get_ident())
        return rows(self, strategies, after_turn)

    monkeypatch.setattr(Scorer, "rows", slow_rows)
    yield working, let_go
    let_go.set()


def begin_scoring(window):
    tab = window.process.visitor.tabs[window.session]
    tab.show_tool("scoreboard")
    scoreboard.draw(tab)
    return tab


@pytest.mark.parametrize("way", ["close", "section", "tool"])
def test_scoring_stops_when_its_tab_is_left(way, window, slow_scoring):
    working, let_go = slow_scoring
    chatting(page := window(), "One")
    tab = begin_scoring(page)
    wait_until(lambda: working)
    if way == "close":
        tab.lobby.close_tab(page.session)
    else:
        tab.go_to("compare") if way == "section" else tab.show_tool("facts")
    wait_until(lambda: not working, seconds=10)
    let_go.set()
    page.act("set_tool", value="scoreboard")
    assert "window:k=" in page.panels["scoreboard"]


def test_stop_keeps_the_rows_so_far_and_going_on_does_not_score_them_again(window, monkeypatch):
    built, let_go, cell_of = [], threading.Event(), Scorer._cell
    chatting(page := window(), "One", "Two")
    tab = page.process.visitor.tabs[page.session]

    def slow_trim(self, call, number):
        if self.experiment is tab.experiment:
            built.append(call.strategy.name)
            assert call.strategy.name != "trim" or let_go.wait(20)
        return cell_of(self, call, number)

    monkeypatch.setattr(Scorer, "_cell", slow_trim)
    begin_scoring(page)
    wait_until(lambda: "trim" in built)
    assert 'class="curve"' in scoreboard.draw(tab)
    assert "stop_scoring" in scoreboard.draw_progress(tab)
    scoreboard.stop_scoring(tab)
    let_go.set()
    wait_until(lambda: not tab.visitor.scoring.locked())
    stopped = scoreboard.draw(tab)
    assert 'data-memory="buffer"' in stopped and "the-verdict" not in stopped
    assert "pinned" not in built and not scoreboard.draw_progress(tab)
    page.act("go_on_scoring")
    assert "the-verdict" in page.panels["scoreboard"] and built.count("buffer") == 2


def test_a_visitor_has_one_scoring_at_a_time_and_each_tab_gets_its_own(window, slow_scoring):
    working, let_go = slow_scoring
    chatting(first := window(), "One")
    tabs = [begin_scoring(page) for page in (first, window(beside=first))]
    with ThreadPoolExecutor() as exporting:
        report = exporting.submit(scoreboard.board_for, tabs[0])
        scoreboard.draw(begin_scoring(first))
        at_once = len(working)
        let_go.set()
    assert at_once == 1 and report.result().rows
    wait_until(lambda: all("inert" not in scoreboard.draw(tab) for tab in tabs))


def test_the_server_refuses_a_report_file_by_its_size_before_it_decodes_it(window, monkeypatch):
    tab, content = window(), base64.b64encode(b"Tos seca. " * 1_050_000).decode()
    monkeypatch.setattr(base64, "b64decode", None)
    tab.act("upload_reports", name="a.txt", content=content)
    assert "over 10 MB" in tab.warning


def test_a_report_that_is_too_long_is_neither_drawn_whole_nor_stored(window):
    (tab := window().go_to("patient")).upload("upload_reports", "a.txt", "Tos seca. " * 50_000)
    tab.click("run_report")
    assert "over the limit of 20,000" in tab.warning and len(tab.text) < 100_000
    assert tab.process.visitor.patients.journal.entries == []


def test_a_file_with_a_piece_missing_is_not_read(window):
    (tab := window()).act("receive_piece", content="VG9z", start=0)
    tab.process.restart()
    tab.act("upload_reports", name="a.txt", content="VG9z", start=3)
    assert "did not arrive" in tab.warning


@pytest.mark.parametrize(("tool", "draw"), [("scoreboard", cost.draw), ("facts", facts.draw)])
def test_the_other_tools_stop_too(tool, draw, window, monkeypatch):
    chatting(page := window(), "One", "Two")
    tab, reached = page.process.visitor.tabs[page.session], []
    slow_part = {"scoreboard": (replay, "build_prompt"), "facts": (grid, "conversation_at")}[tool]
    at = getattr(*slow_part)

    def leave_at_once(*arguments):
        reached.append(tab.lobby.close_tab(page.session))
        return at(*arguments)

    tab.show_tool(tool)
    wait_until(lambda: tool == "facts" or scoreboard.finished_board(tab))
    monkeypatch.setattr(*slow_part, leave_at_once)
    draw(tab)
    assert len(reached) == 1
