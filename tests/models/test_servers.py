"""Thinking models, and the habits of the servers that people run themselves."""

import asyncio
import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from demo.analysis.cost.figures import total_tokens
from demo.analysis.cost.prices import PRICED_MODELS
from demo.cli import main
from demo.formats.document import to_document
from demo.formats.handouts import to_html
from demo.lab import asides
from demo.lab.chat import Chat
from demo.lab.events import Fact
from demo.lab.experiment import Experiment
from demo.models.call import Request
from demo.models.choice import DEFAULT_HOSTED, model_from_settings
from demo.models.model import Model
from demo.models.thinking import ROOM_TO_THINK
from demo.patient.run import Run
from demo.reports.reading import Report
from demo.storage import open_store
from demo.texts import Problem
from demo.ui.panels import panes
from demo.visitors.caps import Caps
from tests.open_server import FORMS, HIDDEN, OpenServer
from tests.recording_server import INDICATORS, is_summariser
from tests.waiting import until

TGI_OVERFLOW = (
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. "
    "Given: 4000 `inputs` tokens and 200 `max_new_tokens`"
)


@pytest.fixture
def server():
    yield (server := OpenServer())
    server.close()


@pytest.fixture
def model(server):
    return Model("some-model", "x", server.url, timeout=20)


@pytest.fixture
def ask(model, run):
    """Sends a conversation, the user speaking last, and returns the record of each attempt."""

    def ask(*texts, limit=200):
        kinds = [HumanMessage, AIMessage]
        messages = [kinds[n % 2](text) for n, text in enumerate(texts or ["Hi"])]
        request, calls = Request("answer", [SystemMessage("Be brief."), *messages], limit), []
        run(model.ask(request, calls))
        return calls

    return ask


def limits(server):
    return [request["max_tokens"] for request in server.requests]


def errors(calls):
    return [call.error and call.error.key for call in calls]


def talk(tab, run, *messages):
    for message in messages:
        run(tab.chat.send(message))
        run(tab.chat.settle())
    return panes.draw(tab)


@pytest.mark.parametrize("form", FORMS)
def test_thinking_is_counted_and_enters_no_history_note_or_prompt(server, chat, say, form):
    server.form, server.thoughts = form, 150 if form == "closing tag" else 300
    chat.experiment.set_memories(["buffer", "summary", "profile"])
    answers = say("One", "Two", "Three")

    assert all(a.reply.content.startswith("Reply number") and not a.warning for a in answers)
    assert not any(pane.update_error for pane in chat.experiment.panes)
    assert "Summary number" in answers[1].call.messages[1].content
    kept = [(pane.history, pane.states) for pane in chat.experiment.panes]
    assert "PONDER" not in str(kept) + json.dumps(server.requests)
    assert [c.request() for c in chat.experiment.calls if not c.shared and c.error] == [
        request for request in server.requests if request["max_tokens"] == 200 < server.thoughts
    ]
    call = answers[0].call
    assert call.thinking.count("PONDER") == (0 if form in HIDDEN else server.thoughts)
    if form != "uncounted":
        assert call.thinking_tokens == pytest.approx(server.thoughts, abs=5)
        assert call.tokens >= call.prompt_tokens + server.thoughts + 3


@pytest.mark.parametrize("form", [form for form in FORMS if form != "closing tag"])
@pytest.mark.parametrize("thoughts", [300, 198], ids=["no reply", "half a reply"])
def test_the_first_attempt_is_recorded_and_later_calls_have_room(server, ask, form, thoughts):
    server.form, server.thoughts = form, 300 if form == "uncounted" else thoughts
    first, second = ask()
    assert errors([first, second, *ask()]) == ["call_needs_room", None, None]
    assert limits(server) == [200, 200 + ROOM_TO_THINK, 200 + ROOM_TO_THINK]
    assert [first.request(), second.request()] == server.requests[:2]
    assert first.tokens == first.prompt_tokens + 200 and second.reply == "Reply number 2."


@pytest.mark.parametrize("form", ["reasoning", "tags", "counted"])
def test_a_report_goes_through_a_thinking_model(server, model, run, form):
    server.form, server.thoughts, server.thought = form, 700, '{"PONDER": '
    run((done := Run(Report(1, "Tiene fiebre y tos desde el lunes.", {}))).complete(model))
    assert done.finished and done.results["indicators"] == INDICATORS
    assert "PONDER" not in json.dumps([done.results, server.requests])
    assert "check_cut" not in [flag.key for flag in done.flags()]


def test_every_pane_is_charged_for_an_attempt_that_they_shared(server, chat, say):
    server.form, server.thoughts = "reasoning", 300
    chat.experiment.set_memories(["buffer", "none"])
    say("Hi")
    one, other = (total_tokens(chat.experiment, pane, 1) for pane in chat.experiment.panes)
    assert one == other > 500 and len(server.requests) == 2
    exported = to_document(chat.experiment)["turns"][0]["panes"][1]["calls"]
    assert [call["thinking"].count("PONDER") for call in exported] == [200, 300]


def test_openais_refusal_in_place_of_an_empty_reply_is_thinking_too(server, ask):
    words = "Could not finish the message because max_tokens or model output limit was reached."
    server.refusal = lambda body: body["max_tokens"] == 200 and (400, {"error": {"message": words}})
    assert errors(ask()) == ["call_needs_room", None]


def test_thinking_that_never_ends_is_tried_twice_and_explained(server, ask):
    server.form, server.thoughts = "tags", 5000
    calls = ask()
    assert errors(calls) == ["call_needs_room", "call_only_thought"] and not calls[-1].reply
    assert "choose a model that does not think" in calls[-1].error.text()


def test_unfinished_thinking_is_no_reply_once_the_template_is_known_to_open_it(server, ask):
    server.form, server.thoughts = "closing tag", 20
    assert ask()[-1].reply == "Reply number 1."
    server.thoughts = 5000
    assert errors(ask()) == ["call_only_thought"]


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("Which tags?", "It writes <think>notes</think> and then answers."),
        ("Which tag ends it?", "The `</think>` tag."),
        ("Repeat a</think>b", "a</think>b"),
    ],
)
def test_a_reply_about_the_tags_is_left_whole(server, ask, asked, reply):
    server.reply = lambda body, number: reply
    assert [call.reply for call in ask(asked) + ask(asked)] == [reply, reply]
    assert limits(server) == [200, 200]


@pytest.mark.parametrize("name", ["qwen3", DEFAULT_HOSTED])
@pytest.mark.parametrize("form", [None, "tags"], ids=["no tags", "empty tags"])
def test_a_model_that_does_not_think_keeps_its_limit_whatever_its_name(server, run, name, form):
    server.form, server.reply = form, lambda body, number: "word " * 50
    model, request = Model(name, "x", server.url), Request("answer", [HumanMessage("Hi")], 20)
    calls = [run(model.ask(request, [])) for _ in range(2)]
    assert all(call.cut and call.reply.startswith("word") for call in calls)
    assert limits(server) == [20, 20]


def test_the_room_shrinks_to_fit_a_small_context(server, ask):
    server.form, server.thoughts, server.context, server.overflow = "tags", 300, 2048, "refuse"
    assert ask()[-1].reply.startswith("Reply") and limits(server) == [200, 4200, 2200, 1200]
    assert ask("word " * 3000)[-1].error.key == "call_overflow_reported"


def test_the_caps_charge_each_attempt_and_reserve_the_room(server, model, ask):
    server.form, server.thoughts = "reasoning", 300
    model.gate = Caps(open_store("sqlite:///caps.db"), 4700, 10**6).gate
    assert errors(ask()) == ["call_needs_room", None]  # about 530 tokens, which leaves under 4,200
    with pytest.raises(Problem, match="tokens for today"):
        ask()
    assert len(server.requests) == 2


def test_a_retry_past_the_cap_is_not_sent(server, chat, say):
    server.form, server.thoughts = "reasoning", 300
    chat.model.gate = Caps(open_store("sqlite:///caps.db"), 4000, 10**6).gate
    assert {(a.error.key, len(a.calls)) for a in say("Hi")} == {("cap_visitor", 1)}
    assert len(server.requests) == 1


def test_the_pane_shows_thinking_apart_as_text_and_after_a_restart(server, open_tab, run):
    server.form, server.thoughts, server.thought = "reasoning", 300, "<b>PONDER</b> "
    talk(open_tab(), run, "Hi")
    for language, words in (("en", "Thinking: ≈"), ("es", "Razonamiento: ≈")):
        drawn = panes.draw(open_tab(language=language))[0]
        assert words in drawn and "&lt;b&gt;PONDER" in drawn and "<b>PONDER" not in drawn
        assert '<div class="reply markdown"><p>Reply number 2.</p>' in drawn
    assert "2 intentos" in drawn


def test_a_pane_says_that_the_model_is_thinking(server, tab, run):
    async def look():
        sending = asyncio.create_task(tab.chat.send("Hi"))
        await until(lambda: tab.chat.live)
        live = tab.chat.live
        await until(lambda: (call := live.round.so_far(live.answers["0"])) and call.thinking)
        drawn = panes.draw(tab)[0]
        sending.cancel()
        await asyncio.wait([sending])
        return drawn

    server.form, server.thoughts, server.fault = "reasoning", 5, lambda body: "hang"
    drawn = run(look())
    assert "The model is thinking" in drawn and "reading the prompt" not in drawn
    assert tab.experiment.turns[0].answers[0].call.thinking_tokens > 0


@pytest.mark.parametrize(
    ("said", "rate", "context"),
    [
        (["word " * 120] * 81, 1, 4096),
        (["word " * 5000, "Noted.", "Who?"], 1, 4096),
        (["word " * 120] * 41, 0.7, None),
        (["word " * 120] * 41, 0.85, None),
        (["word " * 4500], 0.8, None),
        (["Yes"] * 601, 1, None),
    ],
    ids=["many", "one long", "thrifty", "a little thrifty", "one message", "short messages"],
)
def test_a_lost_half_is_noticed_and_another_tokenizer_is_no_loss(server, ask, said, rate, context):
    server.rate, server.context, server.markers = rate, context, 2
    assert ask(*said)[0].dropped == bool(context)


def test_the_pane_gives_the_counts_and_the_cure_until_it_is_applied(server, open_tab, run):
    server.context, tab = 4096, open_tab()
    tab.experiment.set_memories(["buffer", "window:k=1"])
    tab.experiment.change(facts=[Fact(name="Irene", question="My name?", wordings=["Irene"])])
    buffer, window = talk(tab, run, "I am Irene.", *["word " * 1000] * 9, "My name?")
    answer = tab.experiment.turns[-1].answers[0]
    counts = f"{answer.call.usage.input_tokens:,} of about {answer.call.prompt_tokens:,} tokens"
    assert counts in answer.warning.text() and buffer.count(counts) == 1
    assert "OLLAMA_CONTEXT_LENGTH=32768" in buffer and "OLLAMA" not in window
    run(asides.quiz(tab.chat))
    report = to_html(tab.experiment, "en")
    assert "OLLAMA_CONTEXT_LENGTH" in report and 'class="place present"' not in report
    assert "El servidor solo leyó" in panes.draw(open_tab(language="es"))[0]
    server.context = 16384
    buffer, _ = talk(tab, run, "My name?")
    assert "OLLAMA" not in buffer


def test_a_summariser_that_was_not_read_whole_is_flagged_too(server, tab, run):
    tab.experiment.set_memories(["summary"])
    tab.experiment.change(system="")  # so that the answer's prompt fits
    talk(tab, run, "word " * 300)
    server.context, server.markers = 520, 15  # what is left is enough to be no quirk
    assert "<code>summarise</code> The server read only" in talk(tab, run, "word " * 440)[0]


def test_compare_prints_both_counts(server, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("MEMORY_LAB_MODEL", "some-model")
    server.context = 2048
    (tmp_path / "script.txt").write_text("word " * 1500 + "\n" + "word " * 1000)
    assert main(["compare", "script.txt", "--memory", "buffer", "--system", ""]) == 0
    assert "buffer: The server read only 1,016 of about 2,520 tokens" in capsys.readouterr().err


def test_calls_wait_their_turn_at_a_server_that_answers_one_at_a_time(server, chat, say):
    chat.experiment.set_memories(["buffer"] * 4)
    chat.experiment.change(temperature=0.5)
    say("The first call imports the client.")
    server.one_at_a_time(pause=0.1)
    server.form, server.thoughts, chat.model.timeout = "reasoning", 7, 2  # a second for each call
    assert [answer.error for answer in say("Hi")] == [None] * 4


def test_a_server_that_stalls_times_out_for_those_that_wait_too(server, chat, say):
    chat.experiment.change(temperature=0.5)
    server.one_at_a_time(pause=0)
    server.fault, chat.model.timeout = lambda body: "hang", 1
    assert errors(say("Hi")) == ["call_timeout"] * 4


def test_a_reply_that_stalls_times_out_though_others_go_on(server, model, run):
    async def among_others():
        stalling = asyncio.create_task(model.ask(Request("x", [HumanMessage("Stall")], 9), []))
        async with asyncio.timeout(30):
            while not stalling.done():
                await model.ask(Request("x", [HumanMessage("Hi")], 9), [])
        return stalling.result()

    server.fault, model.timeout = lambda body: "Stall" in str(body) and "hang", 1
    assert run(among_others()).error.key == "call_timeout"


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ({"message": "CUDA out of memory", "code": 500}, "CUDA out of memory"),
        ({"message": "Try later", "type": "server_error"}, "Try later"),
        ("Request failed during generation", "Request failed during generation"),
        ({"message": "the request exceeds the available context size"}, "outgrown"),
        (TGI_OVERFLOW, "outgrown"),
    ],
)
def test_an_error_inside_a_stream_keeps_its_reason(server, chat, say, error, words):
    server.events = [{"choices": [{"index": 0, "delta": {"content": "Half"}}]}, {"error": error}]
    assert all(words in answer.error.text() for answer in say("Hi"))
    assert not any(pane.history for pane in chat.experiment.panes)


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        (422, TGI_OVERFLOW, "outgrown"),
        (422, "Input validation error: `inputs` must have less than 4096 tokens.", "outgrown"),
        (500, {"message": "Context size has been exceeded."}, "outgrown"),
        (500, {"message": "model requires more system memory"}, "more system memory"),
        (502, "<html>Bad gateway</html>", "(502). Retry"),
    ],
)
def test_a_refusal_keeps_its_reason_and_is_not_retried(server, model, run, status, error, words):
    server.refusal = lambda body: (status, {"error": error})
    request = Request("x", [HumanMessage("Hi")], 9, json_schema={"type": "object"})
    assert words in run(model.ask(request, [])).error.text() and len(server.requests) == 1


@pytest.mark.parametrize("in_stream", [False, True])
@pytest.mark.parametrize(
    ("key", "shown"), [("x", "x"), ("ollama", "ollama"), ("sk-4-real", "***"), ("s3cr3t", "***")]
)
def test_a_key_is_hidden_and_a_placeholder_garbles_nothing(server, run, key, shown, in_stream):
    error = {"error": {"message": f"bad max_new_tokens for {key}"}}
    server.events, server.refusal = [error], lambda body: not in_stream and (400, error)
    call = run(Model("m", key, server.url).ask(Request("x", [HumanMessage("Hi")], 9), []))
    assert f"bad max_new_tokens for {shown}" in call.error.text()


@pytest.mark.parametrize("name", ["some-model", "gpt-6.2-sol"], ids=["it says so", "it is known"])
def test_replies_are_not_shared_without_temperature_zero(server, run, name):
    refusal = 400, {"error": {"message": "Unsupported value: 'temperature' does not support 0"}}
    server.refusal = lambda body: "temperature" in body and refusal
    chat = Chat(Experiment(), Model(name, "x", server.url))
    chat.experiment.set_memories(["none"] * 3)
    for question in ("One", "Two"):
        run(chat.send(question))
        assert len({answer.reply.content for answer in chat.experiment.turns[-1].answers}) == 3
    assert not any(call.shared for call in chat.experiment.calls)
    assert len(chat.experiment.calls) == len(server.requests) == 6 + (name == "some-model")


def test_nor_are_their_summaries(server, chat, say):
    refusal = 400, {"error": {"message": "temperature is not supported"}}
    server.refusal = lambda body: "temperature" in body and refusal
    server.reply = lambda body, number: f"Note {number}." if is_summariser(body) else "The same."
    chat.experiment.set_memories(["summary", "summary"])
    say("One")
    assert sum(map(is_summariser, server.requests)) == 2


def test_the_default_hosted_model_is_counted_exactly_and_priced(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-unused")
    default = model_from_settings()
    assert default.name == DEFAULT_HOSTED in PRICED_MODELS and default.counter.exact
