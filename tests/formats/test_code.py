"""The programs that the lab writes run on their own, and send what the lab sends."""

import ast
import contextlib
import hashlib
import io
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI

from demo.cli import main
from demo.formats.code.chatbot import chatbot
from demo.formats.code.steps import INPUTS, REPORT, program
from demo.formats.code.writing import literal
from demo.lab.patient_memory import load_patient
from demo.lab.specs import parse_memory
from demo.patient.run import Run
from demo.reports.reading import Report
from memory_strategies import Summary, Trim, counter_for
from memory_strategies.summaries import merging
from tests.browser import ROOT
from tests.recording_server import is_summariser, usual_reply

PLAIN = ["buffer", "window:k=1", "window:k=0", "checkpointer:k=1", "checkpointer:k=0", "summary"]
PLAIN += ["window:k=1,step=2"]
PLAIN += [
    "summary:max_words=10",
    "summary:rewrite=true",
    "trim:max_tokens=110",
    "trim:max_tokens=40",
]
PLAIN += ["trim:max_tokens=110,strategy=first", "trim:max_tokens=110,include_system=false"]
PLAIN += ["trim:max_tokens=90,allow_partial=true", "trim:max_tokens=5,count_by=messages"]
OTHERS = ["none", "pinned:k=1", "summary_buffer:k=1,batch=1", "retrieval:max_tokens=60", "profile"]
OTHERS += ["clear_tools"]
SYSTEM = "Sé breve. {no_blank} \"\"\" ''' \\n {{ 7*7 }}\n# %% " + "palabra " * 12
SCRIPTS = {
    "es": ["Hola", "Me llamo Irene y tomo {losartán} cada mañana", "<|endoftext|>", "¿Quién soy?"],
    "en": ["My name is Owen and I live in York", "What is 2 + 5?", "Where do I live?"],
    "fr": ["Bonjour, je m'appelle Zoé et j'habite à Lyon", "Où est-ce que j'habite ?"],
}
PATIENT = {"report": 'Tos "seca" desde el lunes. ' * 4, "language": "es", "plan": "Reposo."}


def by_content(body, number):
    """The same reply to the same prompt, whichever request it is."""
    mark = hashlib.sha256(json.dumps(messages_of(body)).encode()).hexdigest()[:6]
    if is_summariser(body):
        return f"Summary {mark} says this.\n\nIt then goes on for rather more than ten words."
    return usual_reply(body, mark)


def messages_of(body):
    return [(message["role"], message["content"]) for message in body["messages"]]


def execute(source, monkeypatch, lines=()):
    monkeypatch.setenv("MEMORY_LAB_MODEL", "gpt-4o-mini")
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n\n".join(lines)))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(source, {"__name__": "__main__"})
    return printed.getvalue()


def imported_by(source):
    nodes = list(ast.walk(ast.parse(source)))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    return {module.partition(".")[0] for module in modules}


@pytest.mark.parametrize("spec", PLAIN + OTHERS)
@pytest.mark.parametrize(("script", "pinned"), [("es", False), ("en", True), ("fr", None)])
def test_a_chatbot_sends_its_panes_prompts(spec, script, pinned, server, chat, say, monkeypatch):
    server.reply, experiment = by_content, chat.experiment
    experiment.change(system=SYSTEM if pinned is not None else "", reply_limit=77)
    experiment.set_memories([spec])
    if pinned is not None:
        load_patient(experiment, PATIENT, pinned, chat.counter)
    say(*SCRIPTS[script])
    sent, server.requests = server.requests, []
    source = chatbot(
        experiment, parse_memory(spec), chat.model.name, "es" if script == "es" else "en"
    )
    printed = execute(source, monkeypatch, SCRIPTS[script])

    answers = [turn.answers[0] for turn in experiment.turns]
    assert printed.splitlines() == [answer.reply.content for answer in answers if answer.reply]
    if spec in PLAIN:
        assert not imported_by(source) & {"demo", "memory_strategies"}
        assert list(map(messages_of, server.requests)) == list(map(messages_of, sent))
        for setting in ("max_tokens", "temperature"):
            assert [body[setting] for body in server.requests] == [body[setting] for body in sent]


def test_a_summary_chatbot_closes_quotes_and_merges_notes_as_its_pane_does(
    server, chat, say, monkeypatch
):
    monkeypatch.setattr(merging, "MOST_NOTES", 5)
    server.reply = by_content
    server.fault = lambda body: "length" if is_summariser(body) and "pasted" in str(body) else None
    script = [f"Here is my fact number {n}" for n in range(30)]
    script[9] = "I have pasted this. " * 110 + "End"
    chat.experiment.set_memories(["summary"])
    say(*script)
    sent, server.requests = server.requests, []
    execute(chatbot(chat.experiment, Summary(), chat.model.name, "en"), monkeypatch, script)
    assert list(map(messages_of, server.requests)) == list(map(messages_of, sent))
    assert "Merge these notes" in str(sent) and "> Human: I have pasted" in str(sent[-2])


@pytest.mark.parametrize("name", ["gpt-4o-mini", "gpt-5.4-mini"])
def test_trim_cuts_at_the_very_token_at_which_its_pane_does(name, server, chat, monkeypatch):
    whole = [("system", "Be brief."), ("user", "a"), ("ai", "b"), ("user", "c")]
    needed, server.reply = counter_for(name).prompt(convert_to_messages(whole)), lambda *_: "b"
    for budget, messages in [(needed, 4), (needed - 1, 2)]:
        execute(chatbot(chat.experiment, Trim(max_tokens=budget), name, "en"), monkeypatch, "ac")
        assert len(server.requests[-1]["messages"]) == messages


def test_the_command_prints_a_program_that_runs_as_a_file(server, capsys, tmp_path):
    assert main(["code", "trim:max_tokens=60", "--system", "Be brief.", "--language", "es"]) == 0
    (path := tmp_path / "bot.py").write_text(source := capsys.readouterr().out, encoding="utf-8")
    ran = subprocess.run([sys.executable, path], input="Hi\nBye\n", text=True, capture_output=True)
    assert (ran.stdout, ran.stderr) == ("Reply number 1.\nReply number 2.\n", "")
    said = [text for _, text in messages_of(server.requests[-1])]
    assert said == ["Be brief.", "Hi", "Reply number 1.", "Bye"] and "historial" in source
    assert main(["code", "windw"]) == 2 and "Choose from" in capsys.readouterr().err


@pytest.mark.parametrize("spec", ["summary", "profile"])
def test_a_chatbot_runs_on_a_model_that_refuses_a_temperature(spec, server, chat, monkeypatch):
    server.fault = lambda body: "temperature" in body and (400, "Unsupported value: temperature")
    source = chatbot(chat.experiment, parse_memory(spec), "any", "en")
    assert execute(source, monkeypatch, ["I am Ana", "Who am I?"]).count("Reply number") == 2
    assert all(body["max_completion_tokens"] for body in server.requests[1::2])


def test_the_agent_runs_its_tool_and_clears_old_results_with_langchains_own(chat, monkeypatch):
    sent = []

    def generate(model, messages, *more, **options):
        sent.append([message.content for message in messages if message.type == "tool"])
        call = {"name": "lab_result", "args": {"test": "Potassium"}, "id": str(len(sent))}
        reply = AIMessage("", tool_calls=[call]) if len(sent) % 2 else AIMessage("It is fine.")
        return ChatResult(generations=[ChatGeneration(message=reply)])

    monkeypatch.setattr(ChatOpenAI, "_generate", generate)
    source = chatbot(chat.experiment, parse_memory("clear_tools:keep=1"), "any", "en")
    assert execute(source, monkeypatch, ["Potassium?", "Again?"]) == "It is fine.\n" * 2
    assert sent[-1] == ["[cleared]", "4.9 mmol/L"]
    assert not imported_by(source) & {"demo", "memory_strategies"}


def test_the_agent_runs_on_a_model_that_refuses_a_temperature(server, chat, monkeypatch):
    server.fault = lambda body: "temperature" in body and (400, "Unsupported value: temperature")
    source = chatbot(chat.experiment, parse_memory("clear_tools"), "any", "es")
    assert execute(source, monkeypatch, ["I am Ana", "Who am I?"]).count("Reply number") == 2


def test_so_does_the_chain(server, monkeypatch):
    server.fault = lambda body: "temperature" in body and (400, "Unsupported value: temperature")
    assert "Vuelva a la consulta" in execute(program("build_chain", "en"), monkeypatch)
    assert "response_format" in server.requests[5]


def test_a_chatbot_makes_room_when_thinking_spends_its_limit(server, chat, monkeypatch):
    server.fault = lambda body: body.get("max_tokens") == 200 and "length"
    server.usage = {"prompt_tokens": 11, "completion_tokens": 4, "total_tokens": 211}
    source = chatbot(chat.experiment, parse_memory("buffer"), "any", "en")
    assert execute(source, monkeypatch, ["Hi"]) == "Reply number 2.\n"


def test_a_chatbots_pipes_are_utf_8_on_windows_too(server, chat):
    server.reply = lambda body, number: "Sí 👍"
    ran = subprocess.run(
        [sys.executable, "-c", chatbot(chat.experiment, parse_memory("buffer"), "any", "es")],
        input="¿Qué?\r\n".encode("utf-8-sig"),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert ran.stdout.decode() == "Sí 👍\n" and messages_of(server.requests[0])[-1][1] == "¿Qué?"


def test_a_students_own_strategy_travels_in_the_file(server, tmp_path):
    command = [sys.executable, "-m", "demo", "--strategy", ROOT / "docs" / "bookends.py"]
    options = {"text": True, "capture_output": True, "check": True, "cwd": ROOT}
    source = subprocess.run([*command, "code", "bookends"], **options).stdout
    ran = subprocess.run([sys.executable, "-c", source], input="One\nTwo\n", **options)
    assert len(ran.stdout.splitlines()) == 2 and "class Bookends" in source


@pytest.mark.parametrize("name", INPUTS)
def test_a_steps_source_runs_as_it_is_shown(name, server, monkeypatch):
    source = program(name, "en")
    assert not imported_by(source) & {"demo", "memory_strategies"}
    assert execute(source, monkeypatch).strip()
    calls = {"report": 0, "language": 0, "build_chain": 5}
    assert len(server.requests) == calls.get(name, 1)


def test_the_whole_chains_source_sends_what_the_lab_sends(server, model, run, monkeypatch):
    server.reply = by_content
    run(Run(Report(1, REPORT, {})).complete(model))
    sent, server.requests = server.requests, []
    execute(program("build_chain", "es"), monkeypatch)
    assert list(map(messages_of, server.requests)) == list(map(messages_of, sent))
    assert server.requests[2]["response_format"] == sent[2]["response_format"]


@settings(derandomize=True, max_examples=200, database=None)
@given(st.lists(st.text() | st.sampled_from(["word " * 30, "\n", "x" * 99, '"\\'])).map("".join))
def test_any_text_stays_that_text_in_a_program(text):
    assert ast.literal_eval(literal({"key": [text, (text, 1)]})) == {"key": [text, (text, 1)]}


def test_a_pane_gives_its_chatbot_at_the_setting_that_it_shows(window):
    tab = window()
    tab.act("set_memory", pane="1", setting="k", value="4")
    tab.click("get_chatbot", memory="window:k=4")
    assert "K = 4" in tab.panels["code"] and "BUDGET" not in tab.panels["code"]
    tab.click("download_chatbot")
    assert "K = 4" in tab.downloaded and "Marta Quiroga" in tab.downloaded
    tab.go_to("patient").click("show_source", step="plan")
    assert "def as_lines" in tab.panels["chain"]
