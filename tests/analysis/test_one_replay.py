"""Every view of a setting shows the same figures, since all of them read one replay."""

import csv
import io
import json
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from demo.analysis.facts.grid import fact_grids
from demo.cli import main
from demo.lab.events import Fact
from demo.lab.pane_turns import PaneTurns
from demo.lab.replay import replay
from demo.lessons.recorded import SHIPPED, recorded_sample, shipped
from demo.models.model import Model
from demo.ui.contents import contents_of
from demo.ui.panels import scoreboard
from demo.ui.shown import shown_in
from demo.ui.slow_work import Unwanted
from memory_strategies import Trim, Window, from_spec
from tests.screens import Process, chatting
from tests.screens import Window as Browser

QUESTION = "Which locker is mine?"
LOCKER = Fact(name="Locker", question=QUESTION, wordings=["4821"])
words = st.sampled_from(["ok", "mañana", "hipertensión", "12,5", "👩", "Thanks."])
conversations = st.lists(st.lists(words, min_size=1, max_size=40).map(" ".join), max_size=4)
specs = st.one_of(
    st.sampled_from(["buffer", "none", "pinned:k=1", "rules:max_tokens=90,k=1"]),
    st.integers(0, 4).map("window:k={}".format),
    st.integers(20, 200).map("trim:max_tokens={}".format),
)


def tab_of(browser):
    return browser.process.visitor.tabs[browser.session]


def in_pane(tab, pane, number):
    """The tokens that it shows as sent, or 0, and the facts that it shows in that prompt."""
    shown = shown_in(tab, pane, number)
    contents = contents_of(tab, shown)
    if contents is None or contents.overflows:
        return 0, set()
    return shown.prompt.tokens, {one.number for one in contents.tracked if one.evidence}


def in_row(row):
    return [(cell.prompt_tokens, cell.facts.present) for cell in row.cells]


def in_panes(tab, pane):
    return [in_pane(tab, pane, number) for number in range(len(tab.experiment.turns))]


def rows_in(text):
    return list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    between=conversations,
    spec=specs,
    model=st.sampled_from(["gpt-4o-mini", "gpt-4", "gpt-5.4-mini", "another-model"]),
    limit=st.none() | st.integers(30, 200),
)
def test_a_real_run_and_every_view_of_it_agree(
    between, spec, model, limit, server, window, run, capsys, previews_awaited
):
    server.reply = lambda body, number: "Noted. " * len(body["messages"])  # so the panes' differ
    Path("own.db").unlink(missing_ok=True)
    process = Process(Model(model, "sk-any", server.url), "sqlite:///own.db")
    experiment = chatting(browser := Browser(process, run), memories=["buffer", spec])
    experiment.change(system="Be brief.", facts=[LOCKER], context_limit=limit)
    for text in ["My locker is 4821.", *between, QUESTION]:
        browser.act("send", text=text)
    tab, pane, strategy = tab_of(browser), experiment.panes[1], from_spec(spec)
    calls = [pane.answers[turn.turn].call for turn in experiment.turns]
    real = [call.prompt_tokens if call else 0 for call in calls]
    had_it = int(bool(calls[-1]) and "4821" in str(calls[-1].messages))

    assert [tokens for tokens, _ in in_panes(tab, pane)] == real
    board = scoreboard.board_for(tab)
    row = next(row for row in board.rows if row.strategy == strategy)
    assert in_row(row) == in_panes(tab, pane)
    assert row.present == (had_it if board.asked else 0)

    browser.act("export", form="csv")
    figures = [one for one in rows_in(browser.downloaded) if one["pane"] == "B"]
    assert [int(one["prompt_tokens"]) for one in figures] == real
    expected = {"prompt_tokens": sum(real), "total_tokens": row.total, "facts_present": row.present}
    assert int(figures[-1]["running_total_tokens"]) == row.total
    browser.act("export", form="json")
    Path("thread.json").write_text(browser.downloaded, "utf-8")
    assert main(["sweep", "thread.json", "--memory", spec, "--json"]) == 0
    assert expected.items() <= json.loads(capsys.readouterr().out).items()

    # Each row is what the pane that it opens shows, on every turn.
    for other in board.rows[:: len(board.rows) // 3]:
        browser.act("use_row", memory=other.strategy.spec)
        opened = experiment.panes_by_id[tab.view.opened_row.pane]
        assert in_panes(tab, opened) == in_row(tab.view.opened_row.row)

    turns = PaneTurns(experiment, pane)
    windows, trims = (
        [Window(k=k) for k in range(6)],
        [Trim(max_tokens=n) for n in range(200, 400, 13)],
    )
    for growing in (windows, trims):
        sizes = [[call.tokens for call in replay(turns.turns(one), one)] for one in growing]
        for on_a_turn in zip(*sizes, strict=True):
            assert list(on_a_turn) == sorted(on_a_turn)


def test_with_a_hosted_model_the_example_is_counted_as_it_was_recorded(window, previews_awaited):
    tab = tab_of(browser := window())
    buffer, by_window, _, trim = tab.experiment.panes
    browser.act("try_memory", pane=by_window.id, setting="k", value="4")
    assert in_pane(tab, by_window, 3)[1] == in_pane(tab, buffer, 3)[1] == {0, 1}
    sent = shown_in(tab, buffer, 3).prompt.message_tokens[:3]
    assert shown_in(tab, by_window, 3).prompt.message_tokens[:3] == sent

    sizes = []
    for budget in range(440, 470):
        browser.act("try_memory", pane=trim.id, setting="max_tokens", value=str(budget))
        sizes.append(in_pane(tab, trim, 3)[0])
    assert sizes == sorted(sizes) and sizes[0] < sizes[-1]


def test_the_examples_rows_are_what_its_panes_sent(window, previews_awaited):
    tab = tab_of(window())
    rows = {row.strategy.spec: row for row in scoreboard.board_for(tab).rows}
    for pane in tab.experiment.panes:
        assert in_row(rows[pane.memory]) == in_panes(tab, pane)
    assert rows["trim:max_tokens=450"].present < rows["buffer"].present


@pytest.mark.parametrize("thread", ["example", "anticoagulant"])
def test_under_a_limit_a_pane_shows_what_its_row_says(thread, window, previews_awaited):
    tab = tab_of(browser := window())
    tab.visitor.recordings = shipped()
    if thread != "example":
        browser.act("open_sample", name=thread)
    browser.act("try_limit", value="300" if thread == "example" else "1000")
    browser.act("use_row", memory="buffer")
    row = tab.view.opened_row.row
    assert row.unsent and in_panes(tab, tab.experiment.panes[0]) == in_row(row)
    browser.act("try_limit", value="8192")
    assert tab.opened_row is None and all(
        tokens for tokens, _ in in_panes(tab, tab.experiment.panes[0])
    )


@pytest.mark.parametrize("limit", [500, 1000])
def test_the_held_out_column_is_scored_under_the_limit_as_sweep_is(limit, window, capsys):
    tab = tab_of(browser := window())
    browser.act("open_sample", name="anticoagulant")
    browser.act("try_limit", value=str(limit))
    board = scoreboard.board_for(tab)
    memories = [f"--memory={row.strategy.spec}" for row in board.memories]
    present = [0] * len(memories)
    for name in ("twins", "discharge", "support", "party", "tutoring"):
        path = str(SHIPPED / f"{name}.en.1.json")
        assert main(["sweep", path, *memories, "--context", str(limit), "--json"]) == 0
        swept = map(json.loads, capsys.readouterr().out.splitlines())
        present = [n + line["facts_present"] for n, line in zip(present, swept, strict=True)]
    assert [board.held_out(row.strategy).present for row in board.memories] == present


def test_the_menu_names_the_limit_that_applies(window):
    page = window().go_to("experiment").panels["scoreboard"]
    assert "A prompt may have 4,095 tokens" in page
    assert re.search(r'<option value="" selected>the model&#39;s: 4,095<', page)


def test_asking_again_sends_the_prompt_that_was_previewed(window, server, previews_awaited):
    tab = tab_of(browser := window())
    trim = tab.experiment.panes[3]
    browser.act("try_memory", pane=trim.id, setting="max_tokens", value="449")
    previewed = shown_in(tab, trim, 3).prompt
    browser.act("ask_again", pane=trim.id, memory="trim:max_tokens=449", turn="4")
    shown = shown_in(tab, trim, 3)
    assert [m["content"] for m in server.requests[0]["messages"]] == [
        m.content for m in previewed.messages
    ]
    assert (shown.state, shown.prompt.tokens) == ("sent", previewed.tokens)


def test_the_facts_grid_of_an_imported_chat_can_be_stopped():
    def stop():
        raise Unwanted

    with pytest.raises(Unwanted):
        fact_grids(recorded_sample("twins", "en"), stop)
