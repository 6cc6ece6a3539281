"""The fixtures, fakes and samples that several test files share."""

import asyncio
import inspect
import os
from unittest.mock import patch

import pytest
from langchain_core.messages import AIMessage, HumanMessage

import memory_strategies
from demo.analysis.facts.grid import fact_grids
from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.models.model import Model
from demo.storage import open_store
from demo.ui.tab import Tab
from demo.visitors.lobby import Lobby
from memory_strategies.registry import strategies
from tests.browser import browser, lab, modelless, visit  # noqa: F401
from tests.recording_server import RecordingServer
from tests.screens import window  # noqa: F401
from tests.space import router  # noqa: F401
from tests.stores import store_url  # noqa: F401

BUILT_IN = [
    name for name, kind in strategies().items() if kind.__name__ in memory_strategies.__all__
]
SPECS = [*BUILT_IN, "window:k=0", "trim:max_tokens=60", "retrieval:max_tokens=40"]
AWKWARD = ['{"a": 1}', "<b>2*3*4</b>", "<|endoftext|>", "Hola 👩🏽‍⚕️ ñ\n\n  {x} $1"]
EVERY_MEMORY = ["buffer", "window:k=1", "summary", "trim:max_tokens=60", "none", "profile"]
EVERY_MEMORY += ["summary_buffer:k=1,batch=1", "retrieval:max_tokens=40", "checkpointer"]
EVERY_MEMORY += ["pinned:k=1", "rules:k=1,words=latex"]


def history_of(turns):
    return [m for n in range(turns) for m in (HumanMessage(f"ask {n}"), AIMessage(f"reply {n}"))]


def places_in(experiment, fact=0):
    """For each line of a fact's grid, where the fact was on each turn."""
    return [line.places for line in fact_grids(experiment)[fact].lines]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        elif "lab" in item.fixturenames:  # the lab itself, served by a process of its own
            item.add_marker(pytest.mark.server)


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """No test sees the developer's key, .env file or stored threads."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "MEMORY_LAB_", "LANGSMITH_", "SPACE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("MEMORY_LAB_STORE", f"sqlite:///{tmp_path}/default.db")
    monkeypatch.setenv("MEMORY_LAB_EMBEDDINGS", "none")
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ):  # what a test's own .env file sets ends with that test
        yield


@pytest.fixture
def server(monkeypatch):
    server = RecordingServer()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-operator-secret")
    yield server
    server.close()


@pytest.fixture
def model(server):
    return Model("gpt-4o-mini", "sk-operator-secret", server.url, timeout=20)


@pytest.fixture
def run():
    """Runs coroutines one after another on one event loop, as the page does."""
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def chat(model):
    experiment = Experiment()
    experiment.change(system="Be brief.")
    return Chat(experiment, model)


@pytest.fixture
def say(run, chat):
    def say(*messages):
        for message in messages:
            run(chat.send(message))
            run(chat.settle())
        return chat.experiment.turns[-1].answers

    return say


@pytest.fixture
def open_tab(model, run):
    """A browser tab of one visitor. Each is served by a new lobby, as after a restart."""

    def open_tab(
        store="sqlite:///a.db", language="en", token="a" * 32, model=model, recordings=None
    ):
        lobby = Lobby(model, open_store(store), recordings=recordings)
        tab = Tab(lobby, lobby.visitor(token), language)
        run(tab.visitor.load())
        tab.ensure_thread()
        return tab

    return open_tab


@pytest.fixture
def do(run):
    """Calls a handler as the page does, and waits for all the work that it starts."""

    async def do(tab, handler, *values):
        if inspect.isawaitable(outcome := handler(tab, *values)):
            await outcome
        await asyncio.gather(*tab.visitor.work.values())
        await tab.chat.settle()

    return lambda *arguments: run(do(*arguments))


@pytest.fixture
def previews_awaited(monkeypatch):
    """A redraw waits for its previews, however slow the machine is."""
    monkeypatch.setattr("demo.ui.tab.PATIENCE_SECONDS", 60)


@pytest.fixture
def tab(open_tab):
    return open_tab()
