"""A turn, against a server that writes down what it gets."""

import asyncio
import json
import threading

import pytest
from langchain_core.messages import HumanMessage

from demo.analysis.cost.figures import by_turn, total_tokens
from demo.formats.document import to_document
from demo.lab import asides
from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.lab.patient_memory import load_patient
from demo.models.call import Request
from demo.models.model import Model
from demo.patient.run import Run
from demo.reports.reading import Report
from demo.texts import Problem
from demo.ui.panels import panes
from memory_strategies import counter_for
from tests.browser import free_port
from tests.conftest import AWKWARD, EVERY_MEMORY
from tests.recording_server import is_summariser
from tests.waiting import until


def as_sorted(requests):
    return sorted(json.dumps(request, sort_keys=True) for request in requests)


def contents(call):
    return [message.content for message in call.messages]


def test_every_request_is_recorded_as_the_server_received_it(server, chat, say, run):
    pipeline = Run(Report(1, "Tiene fiebre y tos desde el lunes " + " ".join(AWKWARD), {}))
    run(pipeline.complete(chat.model))
    load_patient(chat.experiment, pipeline.results, False, chat.model.counter)
    chat.experiment.set_memories(EVERY_MEMORY)
    chat.experiment.change(facts=[{"name": "a", "question": "A?", "wordings": ["a"]}])
    say(*AWKWARD)
    run(asides.quiz(chat))
    run(asides.ask_again(chat, 2, {chat.experiment.panes[0]: chat.experiment.panes[1].strategy}))

    calls = [*pipeline.calls, *chat.experiment.calls]
    assert as_sorted(c.request() for c in calls if not c.shared) == as_sorted(server.requests)
    assert set(as_sorted(c.request() for c in calls)) == set(as_sorted(server.requests))
    assert {"answer", "summarise", "extract", "quiz", "what_if"} < {c.purpose for c in calls}
    assert contents(chat.experiment.turns[-1].answers[0].call)[3::2] == AWKWARD
    for call in calls:
        assert call.prompt_tokens == counter_for().prompt(call.messages)
        assert (call.usage.input_tokens, call.error) == (11, None)


def test_the_record_shows_what_langchain_changed(server, run):
    chat = Chat(Experiment(), Model("o3-mini", "key", server.url))
    chat.experiment.change(system="Be brief.")
    run(chat.send("Hi"))
    call = chat.experiment.turns[0].answers[0].call
    assert call.request() == server.requests[0]
    assert call.request()["messages"][0]["role"] == "developer"


def test_equal_prompts_are_sent_once_and_each_pane_is_charged(server, chat, say):
    answers = say("Hi")
    assert sum(not is_summariser(request) for request in server.requests) == 1
    assert [a.call.shared for a in answers] == [False, True, True, True]
    assert len({a.call.tokens for a in answers}) == 1
    chat.experiment.change(temperature=0.7)
    assert not any(answer.call.shared for answer in say("Again"))


def test_panes_are_asked_together(server, chat, say):

    chat.experiment.set_memories(["buffer", "none"])
    say("One")
    both = threading.Barrier(2, timeout=10)
    server.fault = lambda body: both.wait() < 0 or None
    assert all(answer.reply for answer in say("Two"))


def test_a_change_applies_over_the_whole_history(chat, say):
    chat.experiment.set_memories(["window:k=0"])
    say("One", "Two", "Three")
    chat.experiment.set_memories(["window:k=5", "summary"])
    window, summary = say("Four")
    assert contents(window.call)[1::2] == ["One", "Two", "Three", "Four"]
    assert len(summary.call.messages) == 4
    caught_up = by_turn(chat.experiment, chat.experiment.panes[1])
    assert [[call.purpose for call in row.calls] for row in caught_up] == [
        ["answer", "summarise", "summarise"]
    ]


def test_figures_add_up(chat, say):
    say("One", "Two")
    pane = chat.experiment.panes[2]
    first, second = by_turn(chat.experiment, pane)
    assert second.system + second.remembered + second.question == second.prompt
    assert second.system == first.system and first.remembered == 0 < second.remembered
    assert second.tokens == second.prompt + second.reply + second.update_tokens
    assert second.total == first.tokens + second.tokens == total_tokens(chat.experiment, pane, 2)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (401, "refused the API key"),
        (404, "does not know the model"),
        (429, "rate limit"),
        (500, "server failed"),
        ("cut", "cut off"),
        ("hang", "timed out"),
        ((400, "maximum context length is 8"), "outgrown"),
        ((400, "no good: sk-operator-secret"), "no good: ***"),
    ],
)
def test_a_failure_is_explained_and_enters_no_history(server, chat, say, run, fault, words):
    chat.model.timeout = 1 if fault == "hang" else 20
    chat.experiment.set_memories(["buffer", "summary"])
    server.fault = lambda body: fault
    assert all(words in answer.error.text() for answer in say("Lost"))
    assert len(server.requests) == 1
    assert [pane.history for pane in chat.experiment.panes] == [[], []]
    assert "sk-operator" not in json.dumps(to_document(chat.experiment))

    server.fault = lambda body: None
    run(chat.retry())
    say("Next")
    assert [m.content for m in chat.experiment.panes[0].history][::2] == ["Lost", "Next"]
    assert len(by_turn(chat.experiment, chat.experiment.panes[0])[0].calls) == 2
    assert not any(word in json.dumps(server.requests) for word in ("HALF", "ERROR", words))


def test_an_absent_server_is_named_as_such(run):
    model = Model("llama3.2", "", f"http://127.0.0.1:{free_port()}/v1")
    call = run(model.ask(Request("answer", [HumanMessage("Hi")], 5), []))
    assert call.error.key == "call_unreachable"
    assert call.estimated and call.tokens == 0


def test_a_failed_summariser_leaves_its_pane_answering_and_catches_up(server, chat, say):
    chat.experiment.set_memories(["summary"])
    say("One")
    server.fault = lambda body: "cut" if is_summariser(body) else None
    say("Two")
    server.fault = lambda body: None
    (behind,) = say("Three")
    assert behind.warning.key == "memory_behind"
    assert contents(behind.call)[1].endswith("Summary number 2.")
    assert contents(behind.call)[3:] == ["Two", "Reply number 3.", "Three"]
    assert all(text in str(server.requests[-1]["messages"]) for text in ("Two", "Three"))
    (caught_up,) = say("Four")
    assert caught_up.warning is None and len(caught_up.call.messages) == 4


@pytest.mark.parametrize("ending", ["length", "max_tokens", "MAX_TOKENS"])
def test_a_note_that_was_cut_does_not_stand_in_for_its_exchanges(ending, server, chat, say):
    server.fault = lambda body: ending if is_summariser(body) else None
    say("I am allergic to latex")
    sent = str(contents(say("Two")[2].call))
    assert "I am allergic to latex" in sent and "Summary number" not in sent
    server.fault = lambda body: None
    say("Three")
    assert "latex" not in str(contents(say("Four")[2].call))


def test_the_next_turn_waits_for_a_summary_that_is_being_written(server, chat, run):
    server.delay = 0.2
    run(chat.send("One"))
    assert chat.updater.busy
    run(chat.send("Two"))
    assert "Summary number" in contents(chat.experiment.turns[1].answers[2].call)[1]


def test_one_panes_trouble_does_not_stop_the_others(chat, say):
    chat.experiment.set_memories(["buffer", "trim:max_tokens=5", "none"])
    chat.model.context_window = 60
    say("word " * 30)
    buffer, trim, none = say("word " * 30)
    assert (buffer.error.key, trim.error.key, none.error) == (
        "call_overflow",
        "memory_budget",
        None,
    )
    chat.model.context_window = None
    chat.experiment.change(context_limit=60)
    assert say("word " * 30)[0].error.key == "memory_over_limit"


def test_stop_keeps_the_record_and_no_half_reply(server, chat, run):
    async def stop_midway():
        sending = asyncio.create_task(chat.send("One"))
        await until(lambda: chat.live)
        await until(lambda: (call := chat.live.round.so_far(chat.live.answers["0"])) and call.reply)
        sending.cancel()
        await asyncio.wait([sending])

    server.fault = lambda body: "hang"
    run(stop_midway())
    answers = chat.experiment.turns[0].answers
    assert {answer.error.key for answer in answers} == {"call_stopped"}
    assert answers[0].call.reply == "HALF A REPLY" and answers[0].call.error.key == "call_stopped"
    assert not any(pane.history for pane in chat.experiment.panes)


@pytest.mark.parametrize(
    "parameter", ["temperature", "stream_options", "max_tokens", "response_format"]
)
def test_a_refused_parameter_is_dropped_and_both_attempts_are_recorded(
    server, model, run, parameter
):
    server.fault = lambda body: (400, f"Unsupported: {parameter}") if parameter in body else None
    calls, request = [], Request("x", [HumanMessage("Hi")], 5, json_schema={"type": "object"})
    run(model.ask(request, calls))
    run(model.ask(request, calls))
    assert [call.error is None for call in calls] == [False, True, True]
    assert [call.request() for call in calls] == server.requests


@pytest.mark.parametrize("message", ["", " \n", "x" * 20_001])
def test_an_unusable_message_is_refused_before_any_call(server, chat, run, message):
    with pytest.raises(Problem):
        run(chat.send(message))
    assert server.requests == chat.experiment.turns == []


def test_the_log_grows_linearly_and_holds_each_message_once(chat, say):
    chat.experiment.set_memories(["buffer", "window:k=50"])
    say(*(f"Message {n} of many" for n in range(30)))
    sizes = [len(json.dumps(entry)) for entry in chat.experiment.journal.entries]
    assert sizes[-1] < 1.1 * sizes[-25]
    log = json.dumps(chat.experiment.journal.entries)
    assert log.count("Message 3 of many") == log.count("Reply number 3.") == 1


def test_a_waiting_pane_says_what_for(server, tab, run, monkeypatch):
    async def second_turn():
        await tab.chat.send("One")
        server.delay = 5
        sending = asyncio.create_task(tab.chat.send("Two"))
        await until(lambda: "Two" in str(server.requests[-2:]))
        reading = "".join(panes.draw(tab))
        monkeypatch.setattr(tab.chat.model, "is_queued", lambda call: True)
        queued = "".join(panes.draw(tab))
        sending.cancel()
        tab.chat.updater.cancel()
        await asyncio.wait([sending])
        return reading, queued

    reading, queued = run(second_turn())
    assert (reading.count("is reading the prompt"), queued.count("Next: ")) == (3, 3)
    assert reading.count("Writing its summary") == 1


@pytest.mark.parametrize("word", ["the ", "字", "😀 a"])
def test_a_turn_that_fills_the_context_is_summarised_in_parts(server, chat, say, word):
    chat.experiment.set_memories(["summary"])
    chat.model.context_window = 4096
    long = word * (4000 * 1000 // chat.model.counter.text(word * 1000))
    first, second = say(long)[0], say("And now?")[0]
    assert first.call.prompt_tokens > 4000 and (second.error, second.warning) == (None, None)
    parts = [update.calls[0].messages[1].content for update in chat.experiment.updates[:-1]]
    assert len(parts) == 3 and long in "".join(parts)
    assert len(second.call.messages) == 4


def test_a_pane_that_is_jammed_by_a_failed_summary_recovers(server, chat, say):
    chat.experiment.set_memories(["summary"])
    chat.experiment.change(context_limit=100)
    server.fault = lambda body: 500 if is_summariser(body) else None
    say("word " * 80)
    server.fault = lambda body: None
    assert say("Too long with the first")[0].error.key == "memory_over_limit"
    assert say("Again")[0].reply


def test_a_reply_that_fails_its_schema_changes_no_later_request(server, model, run):
    error = {
        "message": "Generated JSON does not match the expected schema: '/temperature'",
        "code": "json_validate_failed",
        "failed_generation": '{"temperature": 38.5}',
    }
    server.fault = lambda body: (400, error) if len(server.requests) == 1 else None
    request = Request("x", [HumanMessage("Hi")], 5, json_schema={"type": "object"})
    assert [run(model.ask(request, [])).error for _ in range(2)] == [None, None]
    assert ["response_format" in body for body in server.requests] == [True, False, True]
    assert all("temperature" in body for body in server.requests)
