"""The lab on real Ollama and llama-server, set up as the manual says."""

import subprocess
import sys

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from demo.cli import main
from demo.models.call import Request
from demo.models.choice import model_from_settings
from demo.models.model import Model
from demo.patient.prompts import Indicators
from demo.patient.run import Run
from demo.reports.reading import Report
from tests.agent_runs import calls_after_the_run
from tests.model_servers import CONTEXT, KEY, LlamaServer, Ollama

pytestmark = pytest.mark.model_server
STORY = "Write a very long story about a dragon."


@pytest.fixture(scope="module", params=[Ollama, LlamaServer])
def started(request, tmp_path_factory):
    (server := request.param(tmp_path_factory.mktemp("server"))).start()
    yield server
    server.stop()


@pytest.fixture
def server(started, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", started.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MEMORY_LAB_MODEL", "tiny")
    return started


@pytest.fixture
def model(server):
    return model_from_settings()


def prose(tokens):
    return " ".join(["The old king sat by the fire all night."] * (tokens // 10))


def long_chat(tokens):
    return [HumanMessage(prose(tokens)), AIMessage("Noted."), HumanMessage(STORY)]


def test_a_chat_is_read_whole_and_the_context_is_known_unset(server, chat, say):
    chat.experiment.change(reply_limit=12)
    chat.experiment.set_memories(["buffer", "window:k=1", "summary:max_words=10"])
    answers = say("Me llamo Irene y tomo losartán.", STORY, "¿Cómo me llamo?")

    assert all(answer.reply.content for answer in answers)
    assert answers[0].call.usage.input_tokens > answers[1].call.usage.input_tokens
    assert chat.experiment.turns[1].answers[0].warning.key == "answer_cut"
    for call in chat.experiment.calls:
        assert call.context == CONTEXT and not (call.error or call.dropped)
        assert call.purpose != "answer" or call.usage.output_tokens <= 12
        assert call.estimated == isinstance(server, Ollama) and not call.had_no_temperature
        if not call.estimated:
            by_message = sum(call.message_tokens) + answers[0].primer
            assert (
                call.prompt_tokens == call.usage.input_tokens == pytest.approx(by_message, rel=0.05)
            )


def test_the_pipelines_json_step_is_held_to_its_schema(model, run):
    summary = "Dry cough and fever since Monday. Allergic to aspirin."
    pipeline = Run(Report(1, summary, {}))
    pipeline.results = {"translation": summary, "summary": summary, "plan": "Rest."}
    pipeline.results["recommendation"] = "Rest."
    run(pipeline.complete(model))
    (call,) = pipeline.calls
    assert pipeline.finished and Indicators.model_validate_json(call.reply)


def test_an_overflow_is_refused_until_the_server_has_more_room(server, chat, say, run):
    chat.experiment.change(reply_limit=4)
    chat.experiment.set_memories(["buffer", "none"])
    buffer, none = say(f"{prose(600)} Who sat?", f"{prose(600)} {STORY}")
    assert none.reply and not buffer.reply and "1024" in buffer.error.text().replace(",", "")
    assert not any(call.tokens for call in buffer.calls)

    server.restart(2 * CONTEXT)
    try:
        run(chat.retry())
    finally:
        server.restart(CONTEXT)
    call = chat.experiment.panes[0].answers[chat.experiment.turns[-1].turn].call
    assert call.reply and call.usage.input_tokens > 1200 and call.context == 2 * CONTEXT


def test_a_reply_ends_where_the_context_does(model, run):
    call = run(model.ask(Request("answer", long_chat(CONTEXT - 70), 200), []))
    assert call.cut_warning.key == "answer_cut_by_context"
    assert call.usage.input_tokens + call.usage.output_tokens <= CONTEXT + 1


def test_a_server_that_starts_after_the_lab_is_still_asked(server, model, run):
    server.stop()
    try:
        call = run(model.ask(Request("answer", [HumanMessage("Hi")], 2), []))
    finally:
        server.start()
    assert call.error.key == "call_unreachable"
    assert run(model.ask(Request("answer", [HumanMessage("Hi")], 2), [])).context == CONTEXT


def test_a_server_that_has_gone_leaves_prompts_that_can_be_counted(server, model, run):
    run(model.ready())
    server.stop()
    try:
        assert model.counter.text("Words that it has never counted") > 4
        call = run(model.ask(Request("answer", [HumanMessage("Hi")], 2), []))
    finally:
        server.start()
    assert call.error.key == "call_unreachable" and call.estimated and not call.tokens


def test_where_it_cannot_be_asked_a_loss_is_still_told(server, run):
    """As behind a gateway that passes on only OpenAI's routes."""
    call = run(Model("tiny", KEY, server.url).ask(Request("answer", long_chat(2500), 2), []))
    assert call.dropped if isinstance(server, Ollama) else "outgrown" in call.error.text()


def test_a_wrong_name_or_key_is_explained(server, monkeypatch, run):
    wrong, key = "MEMORY_LAB_MODEL", "call_no_model"
    if isinstance(server, LlamaServer):
        wrong, key = "OPENAI_API_KEY", "call_key"
    monkeypatch.setenv(wrong, "wrong")
    request = Request("answer", [HumanMessage("Hi")], 2)
    assert run(model_from_settings().ask(request, [])).error.key == key


def test_a_chatbot_taken_home_keeps_its_reply_limit(server, capsys):
    assert main(["code", "window:k=1"]) == 0
    source = capsys.readouterr().out.replace("limited(tokens=200", "limited(tokens=8")
    command, said = [sys.executable, "-c", source], "Tell me a long story.\n¿Y qué más?\n"
    ran = subprocess.run(command, input=said, encoding="utf-8", capture_output=True, check=True)
    assert 2 <= len(ran.stdout.split()) <= 16


def test_an_agents_run_can_be_continued(server, chat, say):
    buffer, clearing = calls_after_the_run(chat, say)
    for call in buffer, clearing:
        assert call.estimated or call.prompt_tokens == call.usage.input_tokens
    assert buffer.usage.input_tokens > clearing.usage.input_tokens + 200
