"""Each exchange's cell says what the prompt that was sent held of it."""

import pytest

from demo.analysis.exchanges import NOTES, PINNED, Cell, Mark, rows_of
from demo.ui.contents import column_in
from demo.ui.panels import overview, panes
from demo.ui.shown import shown_in
from tests.conftest import EVERY_MEMORY
from tests.ui.test_panes import LATEX, TALK


@pytest.fixture
def chat(tab):
    tab.experiment.change(system="Be brief.", facts=[LATEX])
    return tab.chat


def columns(tab):
    last = len(tab.experiment.turns) - 1
    return [column_in(tab, shown_in(tab, pane, last)) for pane in tab.experiment.panes]


def fates(column):
    return {turn: cell.fate for turn, cell in column.items()}


@pytest.mark.parametrize("memory", [*EVERY_MEMORY, "trim:max_tokens=60"])
def test_a_cell_is_sent_only_if_the_server_got_that_exchange(memory, server, tab, chat, say):
    chat.experiment.set_memories([memory])
    say(*TALK)
    [column], history = columns(tab), chat.experiment.panes[0].history
    request = next(r for r in server.requests if r["messages"][-1]["content"].endswith(TALK[-1]))
    got = "\n".join(message["content"] for message in request["messages"])
    for turn in (1, 2, 3):
        there = [message.content in got for message in history[2 * turn - 2 : 2 * turn]]
        expected = ["sent"] if all(there) else ["part"] if any(there) else ["out", "noted"]
        assert column[turn].fate in expected
    assert column[1].marks == (Mark(0, "latex" in got),)


def test_notes_parts_and_the_limit(tab, chat, say):
    chat.experiment.set_memories(["summary", "trim:max_tokens=66,allow_partial=true", "buffer"])
    say(*TALK[:3])
    chat.experiment.change(context_limit=66)
    say(TALK[3])
    summary, trim, buffer = map(fates, columns(tab))
    assert set(summary.values()) == {"noted"} and set(buffer.values()) == {"out"}
    assert trim == {1: "part", 2: "sent", 3: "sent"}


def test_rows_stay_in_line_when_a_pane_lacks_a_turn(tab, chat, say):
    chat.experiment.set_memories(["buffer", "trim:max_tokens=60"])
    say("One", "word " * 100, "Three", "Four")
    rows = rows_of(columns(tab), [])
    assert [[cell.fate for cell in row.cells] for row in rows] == [
        ["sent", "sent"],
        ["sent", "absent"],
        ["sent", "sent"],
    ]


def test_a_fact_in_the_system_prompt_has_a_row(tab, chat, say):
    chat.experiment.change(system="She is allergic to latex.")
    say(LATEX.question)
    assert columns(tab)[1] == {PINNED: Cell("sent", (Mark(0, True),))}
    assert NOTES not in columns(tab)[2]


def test_long_runs_fold_but_never_over_a_fact_or_an_edge():
    told = {10: Cell("out", (Mark(0, False),))}
    window = {turn: Cell("sent" if turn > 28 else "out") for turn in range(1, 31)} | told
    rows = rows_of([dict.fromkeys(range(1, 31), Cell("sent")), window], [0])
    spans = [(row.turns[0], row.turns[-1]) for row in rows]
    assert spans == [(1, 9), (10, 10), (11, 28), (29, 29), (30, 30)]
    assert len(rows_of([window], [])) == 3


def test_a_users_words_stay_text(tab, chat, say):
    say("<b>Hi</b>", "Two")
    brief = "".join(panes.draw(tab))
    tab.narrow = True
    for drawn in (brief, overview.draw(tab)):
        assert "&lt;b&gt;Hi" in drawn and "<b>Hi" not in drawn
