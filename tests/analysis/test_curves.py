"""The chart of k and of trim's budget, and the verdict's choice."""

import csv
import io
import re
from html import unescape
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from demo.analysis.scoreboard.board import Recall, score
from demo.analysis.scoreboard.curves import curves_of
from demo.analysis.scoreboard.scorer import Scorer
from demo.analysis.scoreboard.sweep import expand, sweep_lines
from demo.analysis.scoreboard.verdict import verdict
from demo.lab.events import Fact
from demo.lessons.recorded import recorded_sample
from demo.lessons.scored_ahead import held_out_from
from demo.texts import LANGUAGES, translate
from memory_strategies import counter_for
from memory_strategies.registry import strategies
from tests.analysis.test_scoreboard import given
from tests.conftest import BUILT_IN


def with_codes(turn_count, told_on, words=1):
    """Each code is told on one turn, and asked for on one of the last."""
    said = [f"Small talk {n}. " * words for n in range(turn_count)]
    facts = []
    for number, turn in enumerate(told_on):
        facts.append(Fact(name=f"C{number}", question=f"Which {number}?", wordings=[f"z{turn}"]))
        said[turn], said[-1 - number] = f"It is z{turn}", facts[-1].question
    return given([(text, "Ok") for text in said], *facts)


def changes(values, recalls):
    return [value for n, value in enumerate(values) if n and recalls[n] != recalls[n - 1]]


@pytest.mark.parametrize(
    ("name", "every"), [("window", "window:k=0..150"), ("trim", "trim:max_tokens=50..2600..50")]
)
def test_a_thinned_chart_keeps_every_value_at_which_recall_changes(name, every):
    scorer = Scorer(with_codes(150, [3, 40, 41, 117]))
    curve, rows = curves_of(score(scorer))[name], scorer.rows(expand(every))
    values = [getattr(row.strategy, curve.setting) for row in rows]
    expected = changes(values, [row.present for row in rows])
    assert [point.value for point in curve.points if point.comes_in] == expected
    assert len(curve.points) < 32 and curve.enough.value == expected[-1]
    assert sorted(sum((point.comes_in for point in curve.points), [])) == [
        fact.name for fact in scorer.facts
    ]


@pytest.mark.parametrize("limit", [None, 1000])
def test_the_charts_mark_is_the_tables_row(limit):
    board = score(Scorer(recorded_sample("twins", "es"), context_window=limit))
    assert len({row.strategy.name for row in board.memories}) == len(board.memories)
    for curve in curves_of(board).values():
        assert curve.enough.row in board.memories and not curve.enough.row.unsent
        assert (curve.enough.row.present == board.asked) == (limit is None)


def downloads_in(tab):
    links = re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', tab.panels["scoreboard"])
    return {name: unquote(unescape(data)) for name, data in links}


def test_the_downloads_stand_alone_and_have_sweeps_figures(window):
    (tab := window()).act("open_sample", name="party")
    experiment = tab.process.visitor.chats[tab.thread].experiment
    experiment.change(name="<b> & =1", facts=[Fact(name="=A<", question="", wordings=["3,200"])])
    tab.act("set_chart", value="window")
    files = downloads_in(tab)
    texts = "".join(ElementTree.fromstring(files["window-k.svg"]).itertext())
    assert "<b> & =1" in texts and "gpt-6-luna" in texts and "=A<" in texts
    assert "data-action" not in files["window-k.svg"]

    *points, buffer = csv.DictReader(io.StringIO(files["window-k.csv"].lstrip("\ufeff")))
    swept = sweep_lines(Scorer(experiment), expand(f"window:k=0..{len(experiment.turns)}"))
    assert [(int(p["facts_sent"]), int(p["total_tokens"])) for p in points] == [
        (line["facts_present"], line["total_tokens"]) for line in swept
    ]
    assert buffer["memory"] == "buffer" and "'=A<" in [p["facts_that_come_in"] for p in points]
    tab.act("set_chart", value="trim")
    assert list(downloads_in(tab)) == ["trim-max_tokens.svg", "trim-max_tokens.csv"]


def test_held_out_recall_decides_between_settings_that_do_as_well_here():
    scorer = Scorer(with_codes(20, [0], words=20))
    assert score(scorer).best.strategy.spec == "pinned:k=0"
    board = score(scorer, lambda memory: Recall(1 if memory.name == "pinned" else 48, 48))
    assert board.best.strategy.name != "pinned" and board.best.present == 1


def test_the_verdict_says_when_another_providers_cache_would_change_the_choice():
    experiment = with_codes(24, [10], words=25)
    board = score(Scorer(experiment), lambda memory: Recall(memory.name in ("buffer", "window"), 1))
    choice, _, change = verdict(board, "en")
    assert choice.startswith("Choose Buffer")
    model = re.fullmatch(r"With (\S+)'s cache the choice would be Window \(k=13\), at .*", change)[
        1
    ]
    experiment.change(priced_as=model)
    assert score(Scorer(experiment), board.held_out).best.strategy.spec == "window:k=13"


@pytest.mark.parametrize("name", BUILT_IN)
def test_what_a_strategy_says_of_itself_is_translated(name):
    kind = strategies()[name]
    assert all(translate(said, LANGUAGES[1]) != said for said in (kind.risk, kind.tagline))


def test_a_setting_gains_nothing_from_having_no_held_out_figure():
    scorer = Scorer(recorded_sample("party", "en"), context_window=1000)
    board = score(scorer, held_out_from(scorer, "en", counter_for()))
    rewrite = board.row_for("summary:rewrite=true")
    assert rewrite.present == board.best.present and not board.held_out(rewrite.strategy)
    assert board.held_out(board.best.strategy)


@pytest.mark.parametrize(("limit", "max_tokens"), [(None, 0), (1000, 1000)])
def test_of_two_ways_that_do_as_well_here_the_row_has_the_one_that_holds_up(limit, max_tokens):
    scorer = Scorer(recorded_sample("anticoagulant", "en"), context_window=limit)
    board = score(scorer, held_out_from(scorer, "en", counter_for()))
    [row] = [row for row in board.memories if row.strategy.name == "summary_buffer"]
    assert row.strategy.max_tokens == max_tokens


def test_the_chart_ends_with_the_conversation_whatever_a_panes_k_is():
    experiment = with_codes(12, [3])
    experiment.set_memories(["window:k=500"])
    points = curves_of(score(Scorer(experiment)))["window"].points
    assert [point.value for point in points] == list(range(13))
