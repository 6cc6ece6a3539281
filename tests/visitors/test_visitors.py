"""Keys, caps, and tidying up after visitors."""

import asyncio
import gc
import threading
import time
import weakref

import pytest
from langchain_core.messages import HumanMessage

from demo.models.call import Request
from demo.models.model import Status
from demo.storage import open_store
from demo.texts import Problem
from demo.ui.panels import header
from demo.ui.tab import Tab
from demo.visitors import lobby as lobbies
from demo.visitors.caps import spender_today
from demo.visitors.keys import PROVIDERS
from demo.visitors.lobby import Lobby
from tests.recording_server import RecordingServer
from tests.waiting import until, wait_until


@pytest.fixture
def enter(run):
    async def enter(lobby, name):
        visitor = lobby.visitor(name * 32)
        thread = visitor.new_thread()
        return visitor, visitor.chats[thread]

    return lambda lobby, name: run(enter(lobby, name))


def new_lobby(model, **where):
    return Lobby(model, open_store("sqlite:///a.db"), **where)


def test_each_key_goes_to_its_own_server_alone(server, model, run, enter, monkeypatch):
    theirs = RecordingServer()
    monkeypatch.setitem(PROVIDERS, "OpenAI", theirs.url)
    lobby = new_lobby(model)
    (ana, anas_chat), (_, bens_chat) = enter(lobby, "a"), enter(lobby, "b")
    ana.use_key("OpenAI", " sk-anas-secret ", "gpt-4o")
    for chat in (anas_chat, bens_chat):
        run(chat.send("Hi"))
        run(chat.settle())
    theirs.fault = lambda body: (400, "What is sk-anas-secret?")
    run(anas_chat.send("Again"))
    theirs.close()
    assert (set(theirs.keys), set(server.keys)) == (
        {"Bearer sk-anas-secret"},
        {"Bearer sk-operator-secret"},
    )
    assert "secret" not in str(lobby.store.read(ana.id, anas_chat.experiment.journal.name))


@pytest.mark.parametrize(
    "given",
    [
        ("http://127.0.0.1:1", "k", "m"),
        ("OpenAI", "k", "local:/a.gguf"),
        ("OpenAI", "k\nk", "m"),
        ("OpenAI", "k", ""),
    ],
)
def test_a_visitor_sets_no_address_and_no_local_model(model, enter, given):
    visitor, _ = enter(new_lobby(model), "a")
    with pytest.raises(Problem):
        visitor.use_key(*given)
    assert visitor.model is model


def test_caps_hold_for_calls_made_together_and_after_a_restart(server, model, run, monkeypatch):
    monkeypatch.setenv("MEMORY_LAB_VISITOR_TOKENS", "120")
    monkeypatch.setenv("MEMORY_LAB_DAILY_TOKENS", "200")
    server.delay = 0.3

    async def ask(*visitors):
        requests = [Request("answer", [HumanMessage("Hi")], 50, visitor=v) for v in visitors]
        outcomes = await asyncio.gather(
            *(model.ask(r, []) for r in requests), return_exceptions=True
        )
        return sorted(o.notice.key if isinstance(o, Problem) else "sent" for o in outcomes)

    new_lobby(model)
    assert run(ask(*"aaaa")) == ["cap_visitor"] * 2 + ["sent"] * 2
    assert run(ask(*"bcde")) == ["cap_daily"] * 2 + ["sent"] * 2
    assert run(ask(*"aa")) == ["cap_visitor", "sent"]
    assert run(ask("a")) == ["sent"]
    new_lobby(model)
    assert run(ask("a")) == ["cap_visitor"]
    assert len(server.requests) == 6


def test_a_closed_tabs_work_is_cancelled_and_its_memory_given_back(server, model, run, enter):
    server.fault = lambda body: "hang"
    lobby = new_lobby(model)
    visitor, chat = enter(lobby, "a")
    visitor.tabs["tab"] = object()

    async def leave_in_mid_turn(visitor, chat):
        visitor.start(chat, chat.send("Hi"))
        await until(lambda: server.requests)
        await lobby.tidy(time.monotonic() + 2 * lobbies.CANCEL_AFTER)
        assert visitor.busy
        lobby.close_tab("tab")
        await lobby.tidy(time.monotonic() + 2 * lobbies.CANCEL_AFTER)

    run(leave_in_mid_turn(visitor, chat))
    assert not visitor.busy and chat.experiment.turns[0].answers[0].error.key == "call_stopped"
    held, owner = weakref.ref(chat.experiment), visitor.id
    del visitor, chat
    run(lobby.tidy(time.monotonic() + 2 * lobbies.RELEASE_AFTER))
    wait_until(lambda: gc.collect() is not None and held() is None)  # a worker lets go last
    assert lobby.store.logs(owner)


def test_visitors_who_wait_for_something_slow_do_not_hold_up_another(model, run, enter):
    _, chat = enter(lobby := new_lobby(model), "a")

    @lobby.open()
    async def among_forty_who_wait():
        download = threading.Event()
        waiting = [asyncio.create_task(asyncio.to_thread(download.wait)) for _ in range(40)]
        try:
            await asyncio.wait([asyncio.create_task(chat.send("Hi"))], timeout=30)
            return len(chat.experiment.turns)
        finally:
            download.set()
            await asyncio.wait(waiting)

    assert run(among_forty_who_wait()) == 1


@pytest.mark.parametrize(("space", "kept"), [(False, True), (True, False)])
def test_data_expires_on_a_space_alone(model, run, monkeypatch, space, kept):
    lobby, now = new_lobby(model, space=space), time.time()
    lobby.store.append("someone", "thread:1", {})
    monkeypatch.setattr(time, "time", lambda: now + 25 * 3600)
    run(lobby.tidy(time.monotonic()))
    assert bool(lobby.store.logs("someone")) == kept


def test_the_header_shows_a_download_and_a_place_in_the_queue(model, enter, monkeypatch):
    lobby = new_lobby(model)
    model.status = Status("downloading", 0.42)
    monkeypatch.setattr(model, "place_in_queue", lambda visitor: 3)
    (tab := Tab(lobby, enter(lobby, "a")[0], "es")).ensure_thread()
    drawn = header.draw(tab)
    assert '<progress max="100" value="42"' in drawn and "3 por delante" in drawn


@pytest.mark.parametrize("ending", ["stop", "time-out"])
def test_a_call_that_ends_before_its_first_token_is_charged(
    ending, server, model, run, monkeypatch
):
    monkeypatch.setenv("MEMORY_LAB_VISITOR_TOKENS", "1000")
    server.delay, model.timeout = 5, 0.5 if ending == "time-out" else 20
    request, calls = Request("answer", [HumanMessage("word " * 600)], 50), []

    async def give_up():
        asking = asyncio.create_task(model.ask(request, calls))
        await until(lambda: server.requests)
        if ending == "stop":
            asking.cancel()
        await asyncio.wait([asking])

    new_lobby(model)
    run(give_up())
    assert calls[0].tokens == calls[0].prompt_tokens > 600
    new_lobby(model)
    with pytest.raises(Problem, match="1,000 tokens for today"):
        run(model.ask(request, []))


def test_the_days_spending_does_not_expire(model, run, monkeypatch):
    monkeypatch.setenv("MEMORY_LAB_KEEP_HOURS", "1")
    lobby, now = new_lobby(model), time.time()
    monkeypatch.setattr(time, "time", lambda: now - 2 * 3600)
    for owner in (spender_today(), "someone"):
        lobby.store.append(owner, "log", {})
    monkeypatch.setattr(time, "time", lambda: now)
    run(lobby.tidy(time.monotonic()))
    assert lobby.store.logs(spender_today()) and not lobby.store.logs("someone")
