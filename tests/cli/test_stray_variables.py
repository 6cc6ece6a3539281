"""A variable that was left from a tutorial sends nobody's words anywhere."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from demo.cli import main
from tests.browser import ROOT

LAB = ["-m", "demo", "compare", "script.txt", "--memory", "summary"]
OWN_PROGRAM = """
from memory_strategies import Window, as_runnable
as_runnable(Window()).invoke("I am Ana")
"""
RERUN = f"""
import asyncio
from demo import notebook
experiment = notebook.load({str(ROOT / "tests/released/690be42/export.json")!r})
asyncio.run(notebook.rerun(experiment, ["checkpointer"]))
"""


@pytest.fixture
def langsmith(server, monkeypatch):
    """A stand-in on loopback: the variables that name it, and the bodies that it was sent."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(self.rfile.read(int(self.headers["Content-Length"] or 0)))
            self.do_GET()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        threading.Thread(target=stand_in.serve_forever, daemon=True).start()
        variables = {"LANGCHAIN_TRACING_V2": "true", "LANGCHAIN_API_KEY": "a-key"}
        yield variables | {"LANGCHAIN_ENDPOINT": f"http://127.0.0.1:{stand_in.server_port}"}, posted
        stand_in.shutdown()


def run(arguments, variables, in_a_file):
    """With the variables in the environment, or in the .env of the folder above."""
    Path("below").mkdir()
    Path("below/script.txt").write_text("I am Ana\n")
    if in_a_file:
        Path(".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    options = {"env": os.environ | ({} if in_a_file else variables), "cwd": "below", "text": True}
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True, **options)


@pytest.mark.parametrize("in_a_file", [True, False])
@pytest.mark.parametrize("arguments", [LAB, ["-c", RERUN]], ids=["lab", "rerun"])
def test_the_lab_traces_nothing_unasked(arguments, in_a_file, langsmith, server):
    variables, posted = langsmith
    run(arguments, variables, in_a_file)
    assert server.requests and posted == []


def test_asked_to_trace_it_does_and_says_where(langsmith):
    variables, posted = langsmith
    done = run(LAB, variables | {"MEMORY_LAB_TRACING": "1"}, in_a_file=True)
    assert posted and "is copied to 127.0.0.1" in done.stderr


def test_the_library_leaves_a_programs_tracing_alone(langsmith):
    variables, posted = langsmith
    run(["-c", OWN_PROGRAM], variables, in_a_file=False)
    assert posted


def test_the_page_names_where_traces_go_and_no_longer_says_that_text_stays(langsmith):
    page = """
from demo.models.choice import model_from_settings
from demo.storage import open_store
from demo.ui.panels.header import destination
from demo.ui.tab import Tab
from demo.visitors.lobby import Lobby
lobby = Lobby(model_from_settings(), open_store("sqlite:///a.db"))
print(destination(Tab(lobby, lobby.visitor("a" * 32), "en")))
"""
    asked = {"MEMORY_LAB_TRACING": "1", "MEMORY_LAB_MODEL": "local:absent.gguf"}
    said = run(["-c", page], langsmith[0] | asked, in_a_file=False).stdout
    assert "is copied to 127.0.0.1" in said and "stays" not in said


@pytest.mark.parametrize("in_a_file", [True, False])
def test_no_other_switch_reaches_the_labs_libraries(in_a_file, monkeypatch):
    strays = ["GRADIO_SHARE", "GRADIO_VIBE_MODE", "OPENAI_PROXY", "OPENAI_LOG", "LANGCHAIN_TRACING"]
    strays += ["OPENAI_CUSTOM_HEADERS", "LANGSMITH_GATEWAY", "OTEL_EXPORTER_OTLP_ENDPOINT"]
    names = [*strays, "GRADIO_SERVER_PORT", "HF_HUB_ETAG_TIMEOUT"]
    for name in names:
        monkeypatch.delenv(name, raising=False) if in_a_file else monkeypatch.setenv(name, "1")
    Path(".env").write_text("".join(f"{name}=1\n" for name in names if in_a_file))
    assert main(["code", "buffer"]) == 0
    assert [name for name in names if name in os.environ] == names[-2:]
