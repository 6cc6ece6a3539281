"""What the README, the manual, the guides and the lessons say of cost and answers is so."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from demo.analysis.cost.prices import PRICED_MODELS, Prices
from demo.analysis.scoreboard.board import CHATS, score
from demo.analysis.scoreboard.curves import curves_of
from demo.analysis.scoreboard.scorer import Scorer
from demo.lab.specs import parse_memory
from demo.lessons.lessons import lesson
from demo.lessons.recorded import recorded_sample
from demo.lessons.sample_conversations import all_samples
from demo.lessons.scored_ahead import held_out_from
from demo.texts import LANGUAGES
from memory_strategies import counter_for

ROOT = Path(__file__).parents[2]
LUNA, GEMINI = "gpt-6-luna", "gemini-3.8-flash"
BUDGETED = "summary_buffer:max_tokens=1000"
RETRIEVAL = "retrieval:max_tokens=1000,whole_prompt=true,by_meaning=false"
each_language = pytest.mark.parametrize("language", LANGUAGES)


@cache
def row_of(memory, name, language):
    return Scorer(recorded_sample(name, language)).rows([parse_memory(memory)])[0]


def rows_of(memory, names=None, languages=LANGUAGES):
    return [row_of(memory, name, code) for name in names or all_samples() for code in languages]


def dollars(rows, model, with_cache=True):
    return CHATS * sum(row.bill(Prices(model, with_cache)).usd for row in rows) / len(rows)


def test_the_manuals_table_has_the_recordings_figures():
    manual = (ROOT / "docs/experiments.md").read_text(encoding="utf-8")
    table = re.findall(r"^\| `(\S+)`[^|]*\| (\d.*) \|$", manual, re.MULTILINE)
    assert len(table) == 7
    for memory, written in table:
        rows = rows_of(RETRIEVAL if memory.startswith("retrieval") else memory)
        right = "–" if rows[0].right is None else sum(row.right for row in rows)
        costs = [f"{dollars(rows, model):.1f}" for model in (LUNA, "gpt-5.4-mini", GEMINI)]
        figures = [sum(row.present for row in rows), right, *costs]
        assert written == " | ".join(map(str, figures)), memory


@each_language
@pytest.mark.parametrize("summary", ["summary", "summary_buffer", BUDGETED])
def test_a_buffer_sends_every_fact_and_only_some_caches_make_it_cheaper(summary, language):
    buffers, summaries = (rows_of(memory, languages=[language]) for memory in ("buffer", summary))
    assert all(row.present == len(row.outcomes) for row in buffers)
    assert dollars(buffers, LUNA) < dollars(summaries, LUNA) and PRICED_MODELS[0] == LUNA
    assert dollars(buffers, GEMINI) > dollars(summaries, GEMINI)


@each_language
def test_a_budgeted_summary_always_fits_leaves_nothing_out_and_holds_most_facts(language):
    for name in all_samples():
        scorer, memory = Scorer(recorded_sample(name, language)), parse_memory(BUDGETED)
        assert row_of(BUDGETED, name, language).is_within(1000)
        assert not any(memory.left_out(turn.conversation) for turn in scorer.replies.turns(memory))
    rows = rows_of(BUDGETED, ["support", "party", "tutoring"], [language])
    assert sum(row.present for row in rows) >= 0.6 * sum(len(row.outcomes) for row in rows)


@each_language
def test_the_guides_last_exercise(language):
    def board_under(limit):
        scorer = Scorer(recorded_sample("anticoagulant", language), context_window=limit)
        return score(scorer, held_out_from(scorer, language, counter_for()))

    board = board_under(None)
    enough = curves_of(board)["window"].enough
    assert board.recommended is board.buffer and enough.row.present == board.asked
    assert enough.value == 20 and board.dollars(enough.row) > board.dollars(board.buffer)
    assert board_under(1000).recommended.strategy.name in ("summary", "summary_buffer")


@each_language
def test_the_cache_lessons_claim_holds_for_the_model_that_it_names(language):
    chosen = lesson("cache")
    rows = [row_of(memory, chosen.sample, language) for memory in chosen.memories]
    played = [replace(row, cells=row.cells[: chosen.closes_after], _bills={}) for row in rows]
    buffer, sliding, _, shortest = ([row] for row in played)
    assert LUNA in chosen.explain[language]
    assert [0 in row.cells[-1].facts.present for row in played] == [True, True, True, False]
    assert dollars(shortest, LUNA) < dollars(buffer, LUNA)
    assert dollars(buffer, LUNA) < dollars(sliding, LUNA)
    assert dollars(buffer, GEMINI) > dollars(sliding, GEMINI)
    assert dollars(buffer, LUNA, with_cache=False) > dollars(sliding, LUNA, with_cache=False)


@pytest.mark.parametrize(("language", "loser", "lost_on"), [("en", 0, 8), ("es", 1, 11)])
def test_the_lesson_on_two_summaries(language, loser, lost_on):
    chosen = lesson("rewrite")
    rows = [row_of(memory, chosen.sample, language) for memory in chosen.memories]
    facts = recorded_sample(chosen.sample, language).settings.facts
    fact = [one.wordings for one in facts].index(chosen.facts[language][0].wordings)
    played = [row.cells[: chosen.closes_after] for row in rows]
    sent_on = [[n for n, cell in enumerate(c, 1) if fact in cell.facts.present] for c in played]
    assert sent_on[loser] == list(range(5, lost_on)) and sent_on[1 - loser] == list(range(5, 27))
    assert re.search(rf"{lost_on - 1} \w+ {lost_on}", chosen.explain[language])
    notes, rewrites = (sum(c.tokens for cell in cells for c in cell.own_calls) for cells in played)
    assert rewrites > 2 * notes


@each_language
def test_the_lesson_on_a_fact_that_was_sent_and_not_answered(language):
    chosen = lesson("answered")
    rows = [row_of(memory, chosen.sample, language) for memory in chosen.memories]
    buffer, summary = cells = [row.cells[chosen.closes_after - 1] for row in rows]
    assert all(0 in cell.facts.present for cell in cells)
    assert (buffer.label.label, summary.label.label) == ("wrong", "right")
    quoted = re.findall(r"[“«](.*?)[”»]", chosen.explain[language])
    assert all(cell.label.reply.startswith(said) for cell, said in zip(cells, quoted, strict=True))
    right = [sum(row.right for row in rows_of(m, languages=[language])) for m in chosen.memories]
    assert right[0] > right[1]
