import json
from pathlib import Path

import pytest

from demo.cli import main
from tests.browser import ROOT, free_port
from tests.recording_server import is_summariser


@pytest.fixture
def cli(capsys):
    Path("script.txt").write_text("\ufeffHola, soy Ana\r\n\r\n[b]¿Quién soy?\r\n", encoding="utf-8")
    Path("a.csv").write_text("id,Informe\n007,Tiene fiebre y mucha tos\n008,\n", encoding="utf-8")

    def cli(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return cli


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_reports_needs_no_model_and_names_an_empty_row(cli):
    code, out, err = cli("reports", "a.csv", "--json")
    assert code == 0 and "row 3" in err
    assert lines(out) == [{"report": "Tiene fiebre y mucha tos", "fields": {"id": "007"}, "row": 2}]
    assert "007" in cli("reports", "a.csv")[1]


@pytest.mark.parametrize("options", [[], ["--json"], ["--column", "absent"]])
def test_nothing_in_a_file_commands_the_terminal(cli, options):
    Path("a.csv").write_text("\x1b[2Jid\x9b,Informe\n7,Tiene fiebre y mucha tos\n", "utf-8")
    printed = "".join(cli("reports", "a.csv", *options)[1:])
    assert "[2Jid" in printed and not {"\x1b", "\x9b"} & set(printed)


def test_pipeline_prints_what_was_done_also_when_a_call_fails(cli, server):
    code, out, _ = cli("pipeline", "a.csv", "--json")
    (line,) = lines(out)
    assert (code, line["language"], len(line["calls"])) == (0, "es", 5)
    assert "penicillin" in cli("pipeline", "a.csv")[1]
    server.fault = lambda body: 429 if "response_format" in body else None
    code, out, err = cli("pipeline", "a.csv", "--json")
    assert code == 1 and "rate limit" in err
    assert lines(out)[0]["summary"] and lines(out)[0]["plan"] is None


def test_compare_then_sweep(cli, server):
    memories = ["--memory", "window:k=0", "--memory", "summary", "--memory", "buffer"]
    code, out, _ = cli("compare", "script.txt", *memories, "--system", "S {x}", "--json")
    document = json.loads(out)
    assert (code, document["format"]) == (0, 1)
    assert [turn["user"] for turn in document["turns"]] == ["Hola, soy Ana", "[b]¿Quién soy?"]
    window, summary, _ = document["turns"][1]["panes"]
    assert (window["memory"], window["error"]) == ("window:k=0", None)
    assert [call["purpose"] for call in summary["calls"]] == ["answer", "summarise"]
    assert window["calls"][0]["messages"][0] == {"role": "system", "content": "S {x}"}
    assert window["calls"][0]["usage"] == {"input_tokens": 11, "output_tokens": 5}

    Path("e.json").write_text(out, encoding="utf-8")
    requests = len(server.requests)
    code, out, _ = cli("sweep", "e.json", "--memory", "window:k=0..2", "--json")
    sent = [
        sum(t["panes"][n]["calls"][0]["prompt_tokens"] for t in document["turns"]) for n in (0, 2)
    ]
    assert [line["prompt_tokens"] for line in lines(out)] == [sent[0], sent[1], sent[1]]
    assert len(server.requests) == requests
    assert "[b]" in cli("compare", "script.txt")[1]


def test_sweep_takes_another_programs_chat_and_a_choice_among_several(cli):
    chat = [{"role": role, "content": "Hello"} for role in ("user", "assistant") * 2]
    Path("one.txt").write_text("Usuario: Hello\nAsistente: Hello\n" * 2)
    Path("two.jsonl").write_text("\n".join(json.dumps({"messages": chat[:n]}) for n in (2, 4)))
    sweep = ["--memory", "window:k=0..1", "--json"]
    code, out, err = cli("sweep", "one.txt", *sweep)
    assert "Read as 2 exchanges.\nFirst: Hello → Hello" in err
    assert [(line["prompt_tokens"], line["total_tokens"]) for line in lines(out)] == [
        (16, 18),
        (26, 28),
    ]
    assert code == 0 and lines(out)[0]["replies_from"] == "given"
    assert cli("sweep", "two.jsonl", "--chat", "2", *sweep)[1] == out
    code, _, err = cli("sweep", "two.jsonl", *sweep)
    assert code == 2 and "--chat" in err


@pytest.mark.parametrize(
    "fault", [lambda body: 401, lambda body: is_summariser(body) and 500 or None]
)
def test_compare_exits_1_after_printing_when_a_call_fails(cli, server, fault):
    server.fault = fault
    code, out, _ = cli("compare", "script.txt", "--json")
    assert (code, len(json.loads(out)["turns"])) == (1, 2)


def test_a_thread_is_continued_on_every_store(cli, server, store_url):
    def compare(thread, *more):
        return json.loads(
            cli("compare", "script.txt", "--thread", thread, "--store", store_url, "--json", *more)[
                1
            ]
        )

    compare("1", "--memory", "buffer", "--memory", "summary")
    turns = compare("1")["turns"]
    assert [len(turn["panes"][0]["calls"][0]["messages"]) for turn in turns] == [2, 4, 6, 8]
    assert [len(turn["panes"][1]["calls"]) for turn in turns] == [2] * 4
    assert len(compare("2")["turns"]) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_dot_env_and_the_script_read_however_they_were_saved(cli, server, monkeypatch, encoding):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("MEMORY_LAB_STORE")
    written = "OPENAI_API_KEY=from-the-file\r\nMEMORY_LAB_STORE=sqlite:///año.db\r\n"
    Path(".env").write_bytes(written.encode(encoding))
    Path("script.txt").write_bytes("¿Cómo está el niño?\r\n".encode(encoding))
    assert cli("compare", "script.txt", "--thread", "1")[0] == 0
    assert set(server.keys) == {"Bearer from-the-file"} and Path("año.db").exists()
    assert server.requests[0]["messages"][-1]["content"] == "¿Cómo está el niño?"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (b"\x00\x01\x02\xff\x03", ".env cannot be read as text"),
        (b"MEMORY_LAB_TIMEOUT=0", "MEMORY_LAB_TIMEOUT is “0”"),
        (b"MEMORY_LAB_TIMEOUT=' '\nMEMORY_LAB_CONTEXT=4k", "MEMORY_LAB_CONTEXT is “4k”"),
    ],
)
def test_a_wrong_setting_is_named(cli, server, written, cause):
    Path(".env").write_bytes(written)
    code, _, err = cli("compare", "script.txt")
    assert (code, len(err.splitlines())) == (2, 1) and cause in err


def test_a_students_strategy_gets_a_pane_and_sweeps(cli, server):
    flag = ["--strategy", ROOT / "docs" / "bookends.py"]
    code, out, _ = cli(*flag, "compare", "script.txt", "--memory", "bookends:k=0", "--json")
    Path("e.json").write_text(out, encoding="utf-8")
    assert code == 0 and len(json.loads(out)["turns"][1]["panes"][0]["calls"][0]["messages"]) == 4
    assert (
        len(lines(cli("sweep", "e.json", *flag, "--memory", "bookends:k=0..3", "--json")[1])) == 4
    )


def test_record_saves_a_lesson_as_an_export(cli, server):
    assert cli("record", "out", "--lesson", "threads", "--language", "es")[0] == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "threads.es.1.json",
        "threads.es.2.json",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("reports absent.csv", "absent.csv"),
        ("reports a.csv --column nope", "Informe"),
        ("reports tie.csv", "--column"),
        ("pipeline a.csv --language spanish", "language code"),
        ("compare absent.txt", "Cannot open"),
        ("compare empty.txt", "no messages"),
        ("compare script.txt --memory window:k=x", "whole number"),
        ("compare script.txt --memory magic", "Choose from"),
        ("compare script.txt --thread 1 --store ftp://x", "sqlite"),
        ("compare script.txt --thread 1 --store redis://127.0.0.1:PORT", "127.0.0.1"),
        ("compare script.txt --strategy broken.py", "line 2"),
        ("sweep script.txt --memory window:k=0..2", "Human:"),
        ("recall script.txt --memory buffer", "JSON"),
        ("dance", "invalid choice"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, server, arguments, cause):
    Path("empty.txt").write_text("\n \n")
    Path("broken.py").write_text("x = 1\nx / 0\n")
    Path("tie.csv").write_text("a,b\nTiene fiebre y mucha tos,Tiene dolor y mucha sed\n")
    code, out, err = cli(*arguments.replace("PORT", str(free_port())).split())
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err and server.requests == []
