"""The scoreboard: its rows are what real runs give, and its star is on the best of them."""

import json
from dataclasses import replace
from itertools import accumulate

import pytest

from demo.analysis.cost import figures
from demo.analysis.cost.bills import Bills
from demo.analysis.cost.prices import Prices, prices_of
from demo.analysis.facts.statements import states
from demo.analysis.scoreboard.board import score, scoreboards
from demo.analysis.scoreboard.contenders import BUDGETS, COUNTS
from demo.analysis.scoreboard.scorer import Scorer
from demo.analysis.scoreboard.sweep import expand, sweep_lines
from demo.formats.document import to_json
from demo.formats.handouts import to_html
from demo.formats.importing import from_json
from demo.lab import asides, batches
from demo.lab.chat import Chat
from demo.lab.events import Fact
from demo.lab.experiment import Experiment
from demo.lab.imported import add_exchanges
from demo.lab.patient_memory import load_patient
from demo.texts import Problem
from memory_strategies import Buffer, Summary, Window, counter_for, from_spec
from tests.conftest import BUILT_IN
from tests.recording_server import INDICATORS, is_summariser

NAME = Fact(name="Ana", question="Who am I?", wordings=["Ana"])
DOSE = Fact(name="Dose", question="Which dose?", wordings=["20 mg"], outdated=["40 mg"])
TALK = [
    "I am Ana and I take 40 mg",
    "Something else " * 30,
    "Sorry, it is 20 mg",
    "Who am I?",
    "And more " * 9,
    "Which dose?",
    "Thanks",
]


@pytest.fixture
def same_replies(server):
    """A reply depends on the question alone, so that every memory gets the same ones."""

    def reply(body, number):
        asked = body["messages"][-1]["content"]
        return f"Ana took 40 mg. {len(asked)}" if is_summariser(body) else f"Noted {len(asked)}."

    server.reply = reply


@pytest.fixture
def really_run(model, run, same_replies):
    def really_run(*memories, talk=TALK, **settings):
        chat = Chat(Experiment(), model)
        chat.experiment.change(system="Be brief.", facts=[NAME, DOSE], **settings)
        chat.experiment.set_memories(list(memories))
        for question in talk:
            run(chat.send(question))
            run(chat.settle())
        return chat

    return really_run


def board_of(experiment):
    return score(Scorer(experiment))


def calls_of(experiment, pane):
    return [call for row in figures.by_turn(experiment, pane) for call in row.calls]


def given(exchanges, *facts):
    experiment = Experiment()
    experiment.change(system="", facts=list(facts))
    add_exchanges(experiment, exchanges, counter_for())
    return experiment


def outcome(experiment):
    """Of a real run: its total, and the facts that were present and outdated when asked for."""
    [pane] = experiment.panes
    present = outdated = 0
    for fact in experiment.settings.facts:
        turn = experiment.turns[TALK.index(fact.question)]
        sent = " | ".join(message.content for message in turn.answers[0].call.messages)
        present += states(sent, fact)
        outdated += not states(sent, fact) and any(old in sent for old in fact.outdated)
    return figures.total_tokens(experiment, pane, len(TALK)), present, outdated


def test_every_row_equals_a_real_run_at_its_setting(server, really_run, run):
    chat = really_run("window:k=1")
    for memory in ("summary", "summary_buffer"):
        run(batches.update_memory(chat, chat.experiment.panes[0], from_spec(memory)))
    requests = len(server.requests)
    board = board_of(from_json(to_json(chat.experiment)))
    assert len(server.requests) == requests
    rows = [row for row in board.rows if not row.unsent and row.strategy.name in BUILT_IN]
    kinds = "none buffer window pinned trim retrieval summary summary_buffer"
    assert {row.strategy.name for row in rows} >= set(kinds.split())
    assert {row.strategy.k for row in rows if type(row.strategy) is Window} >= set(range(6))
    assert any(row.outdated for row in rows)
    for row in rows:
        real = really_run(row.strategy.spec).experiment
        assert (row.total, row.present, row.outdated) == outcome(real), row.strategy.spec
        sent = [turn.answers[0].call.prompt_tokens for turn in real.turns]
        assert [cell.prompt_tokens for cell in row.cells] == sent, row.strategy.spec


@pytest.mark.parametrize("priced_as", ["gpt-6-luna", "claude-sonnet-5-5"])
def test_a_rows_bill_is_that_of_a_real_run_whose_prompts_are_cached(really_run, priced_as):
    memories = ["buffer", "window:k=3", "window:k=3,step=3", "trim:max_tokens=2000", "summary"]
    talk = [f"Message {n} " + "goes on " * 250 for n in range(8)]
    experiment, prices = really_run(*memories, talk=talk).experiment, Prices(priced_as)
    rows = Scorer(experiment, experiment.panes[0]).rows([p.strategy for p in experiment.panes])
    bills = Bills(experiment, prices)
    for row, pane in zip(rows, experiment.panes, strict=True):
        billed = bills.of(calls_of(experiment, pane)).usd
        assert row.bill(prices).usd == pytest.approx(billed), pane.memory
    buffer, sliding, stepped, *_ = (row.bill(prices).cached_tokens for row in rows)
    assert buffer > stepped > sliding


@pytest.mark.parametrize("limit", [60, 110])
def test_a_refused_message_leaves_a_rows_history_as_it_leaves_a_real_one(really_run, limit):
    experiment = really_run("buffer").experiment
    experiment.change(context_limit=limit)
    board = board_of(experiment)
    assert board.too_long == ([2] if limit == 60 else []) and board.best.present
    for row in (row for row in board.rows if row.unsent and row.strategy.name in BUILT_IN):
        if not row.strategy.needs_model:
            real = really_run(row.strategy.spec, context_limit=limit).experiment
            calls = [turn.answers[0].call for turn in real.turns]
            sent = [call.prompt_tokens if call else 0 for call in calls]
            assert [cell.prompt_tokens for cell in row.cells] == sent, row.strategy.spec


def test_the_pinned_row_is_what_a_pinned_patient_costs(model, run, same_replies):
    results = {"report": "Alérgica a la penicilina.", "language": "es", "indicators": INDICATORS}
    found = []
    for pinned, memory in ((False, "pinned:k=1"), (True, "window:k=1")):
        chat = Chat(Experiment(), model)
        chat.experiment.set_memories([memory])
        load_patient(chat.experiment, results, pinned, counter_for())
        run(batches.send_all(chat, TALK[:3]))
        found.append([turn.answers[0].call.messages for turn in chat.experiment.turns])
    for as_memory, as_setting in zip(*found, strict=True):
        assert as_memory[1:] == as_setting[1:]
        assert "Alérgica a la penicilina." in as_memory[0].content


def test_a_memory_is_charged_for_its_own_calls_as_a_real_run_is(really_run):
    experiment = really_run("buffer", "summary").experiment
    [line] = sweep_lines(Scorer(experiment), [Summary()])
    spent = sum(call.tokens for call in calls_of(experiment, experiment.panes[1]))
    answers = [turn.answers[1].call for turn in experiment.turns]
    assert line["total_tokens"] == spent > sum(call.tokens for call in answers)
    assert line["prompt_tokens"] == sum(call.prompt_tokens for call in answers)
    assert [row.total for row in board_of(experiment).rows if row.strategy == Summary()] == [spent]


def test_notes_are_scored_only_on_the_replies_that_they_were_written_for(chat, say):
    chat.experiment.set_memories(["window:k=0", "summary"])
    say("One", "Two", "Three")  # the server numbers its replies, so the panes' differ
    window, summary = chat.experiment.panes
    assert Summary() in score(Scorer(chat.experiment, window)).without_state
    assert Summary() not in score(Scorer(chat.experiment, summary)).without_state


def test_the_crossover_is_where_its_own_calls_have_been_paid_for(really_run):
    talk = [f"A fairly long message {n} " * 10 for n in range(20)]
    for turns in (3, 20):
        experiment = really_run("buffer", "summary", talk=talk[:turns]).experiment
        bills = Bills(experiment, prices_of(experiment))
        buffer, summary = (
            list(accumulate(bills.of(row.calls).usd for row in figures.by_turn(experiment, pane)))
            for pane in experiment.panes
        )
        cheaper = [n for n in range(turns) if summary[n] < buffer[n]]
        board = board_of(experiment)
        row = next(row for row in board.rows if row.strategy == Summary())
        assert board.crossover(row) == (cheaper[0] if turns == 20 else None)


def test_the_star_is_never_on_a_setting_that_would_be_refused(really_run):
    experiment = really_run("buffer").experiment
    assert board_of(experiment).best.present == 2
    experiment.change(context_limit=110)
    board = board_of(experiment)
    assert board.buffer.unsent and not board.best.unsent
    real = really_run(board.best.strategy.spec, context_limit=110).experiment
    assert all(turn.answers[0].reply for turn in real.turns)


def test_a_window_is_tried_at_every_k_and_other_memories_at_round_values_and_the_panes_own():
    experiment = given([(f"Message {n} " * 9, "Ok") for n in range(37)], NAME)
    experiment.set_memories(["pinned:k=17"])
    experiment.change(context_limit=777)
    tried = {f.strategy.name: f.values for f in board_of(experiment).families if f.setting}
    assert tried["window"] == list(range(38))
    assert tried["pinned"] == sorted([*COUNTS[:-1], 17])
    assert tried["retrieval"] == sorted([*BUDGETS[:6], 777]) and 777 in tried["trim"]


def test_a_saving_of_next_to_nothing_does_not_take_the_star_from_the_buffer():
    exchanges = [("I am Ana", "Hi"), *[("More " * 60, "Ok")] * 4, ("It is 20 mg", "Ok")]
    early = Fact(name="More", question="Which word?", wordings=["Hi"])
    board = board_of(given([*exchanges, ("Which word?", "That")], early))
    board = replace(board, families=[f for f in board.families if f.strategy.name == "buffer"])
    cheaper = replace(board.buffer, strategy=Window(k=9), cells=board.buffer.cells[1:], _bills={})
    assert board.dollars(cheaper) < board.dollars(board.buffer)
    assert board.rank(board.buffer) < board.rank(cheaper)


def test_the_rows_come_one_memory_at_a_time_and_only_the_whole_board_has_a_star():
    experiment, shares = given([("I am Ana", "Hi"), ("Who am I?", "You")], NAME), []
    boards = list(scoreboards(Scorer(experiment, experiment.panes[0]), progress=shares.append))
    assert [len(board.families) for board in boards] == list(range(1, len(boards) + 1))
    assert [board.best is not None for board in boards] == [False] * (len(boards) - 1) + [True]
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)


def test_a_fact_counts_where_it_is_asked_for_and_else_as_if_it_were_asked_next():
    questions = ["Who am I?", "I am Ana", "Who am I?", "Hello", "Who am I?", "It is 20 mg"]
    experiment = given([(question, "Ok") for question in questions], NAME, DOSE)
    scorer = Scorer(experiment, experiment.panes[0])
    assert scorer.asked == [set(), set(), {0}, set(), {0}, set()] and scorer.asked_next == [1]
    assert [row.present for row in scorer.rows(expand("window:k=0..3"))] == [0, 2, 2, 3]


def test_what_only_the_last_reply_says_is_scored_as_if_it_were_asked_next():
    board = board_of(given([("Hello", "Hi"), ("And so?", "Take 20 mg")], DOSE))
    assert (board.asked, board.best.present) == (1, 1)
    assert board.row_for("none").present == 0


@pytest.mark.parametrize("change", [{}, {"context_limit": 110}, {"facts": [DOSE]}, "turn"])
def test_going_on_from_earlier_prompts_changes_no_score(really_run, run, change):
    chat = really_run("window:k=1")
    earlier = board_of(experiment := chat.experiment).scorer
    run(chat.send("It is 20 mg")) if change == "turn" else experiment.change(**change)
    (later := Scorer(experiment, experiment.panes[0])).reuse_rows_of(earlier)
    reused, afresh = (
        [(row.strategy, row.cells) for row in board.rows]
        for board in (score(later), board_of(experiment))
    )
    assert reused == afresh


def test_with_no_facts_there_is_no_verdict():
    board = board_of(given([("Hello", "Hi")] * 3))
    assert board.best is None and board.buffer.strategy == Buffer()


def test_notes_go_on_from_where_they_failed_and_every_call_is_counted(server, model, run):
    chat = Chat(given([(f"Message {n}", "Ok") for n in range(5)]), model)
    pane = chat.experiment.panes[0]
    server.fault = lambda body: 401 if "Message 3" in json.dumps(body) else None
    with pytest.raises(Problem):
        run(batches.update_memory(chat, pane, Summary()))
    assert Summary() in board_of(chat.experiment).without_state and chat.progress is None
    server.fault = lambda body: None
    run(batches.update_memory(chat, chat.experiment.panes[0], Summary()))
    assert len(server.requests) == 6
    row = next(row for row in board_of(chat.experiment).rows if row.strategy == Summary())
    own = sum(call.tokens for call in chat.experiment.calls)
    replies = sum(answer.reply_tokens for answer in pane.answers.values())
    assert row.total == sum(cell.prompt_tokens for cell in row.cells) + replies + own > own > 0


def test_the_report_has_the_scoreboard_the_grid_the_quiz_and_the_what_ifs(really_run, run):
    chat = really_run("window:k=1", talk=[*TALK, "<script>x</script>"])
    run(asides.quiz(chat))
    run(asides.ask_again(chat, 3, {chat.experiment.panes[0]: Window(k=6)}))
    report = to_html(chat.experiment, "en", board := board_of(chat.experiment))
    assert "too short to choose" in report and f"{board.buffer.total:,}</td>" in report
    assert report.count("<svg") == 3 and report.count('<table class="grid') == 2
    assert "A · window:k=6" in report and report.count("<summary>quiz") == 2
    assert "<script>" not in report and "data-action" not in report
