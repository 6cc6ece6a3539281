"""Threads in every store: they outlive a restart, a kill, a second writer and an absent server."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from demo.formats.document import to_document
from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.lab.patient_memory import load_patient
from demo.lab.profiles import Profiles
from demo.storage import open_store
from demo.storage.journal import Journal
from demo.texts import Problem
from tests.browser import ROOT
from tests.recording_server import usual_reply
from tests.waiting import wait_until

ANA, BEN = "a" * 32, "b" * 32


def opened(run, url, owner="someone"):
    experiment = Experiment(Journal(open_store(url), owner, "thread:1"))
    run(experiment.sync())
    return experiment


def questions(experiment):
    return [turn.user.content for turn in experiment.turns]


def test_two_writers_on_one_thread_lose_nothing(model, run, store_url):
    chats = [Chat(opened(run, store_url), model) for _ in range(2)]

    async def talk(chat, name):
        for number in range(3):
            await chat.send(f"{name}{number}")
        await chat.settle()

    async def both():
        await asyncio.gather(talk(chats[0], "a"), talk(chats[1], "b"))

    run(both())
    stored = opened(run, store_url)
    assert sorted(questions(stored)) == ["a0", "a1", "a2", "b0", "b1", "b2"]
    for chat in chats:
        run(chat.experiment.sync())
        assert to_document(chat.experiment) == to_document(stored)


def test_a_kill_in_mid_turn_leaves_every_finished_turn(server, run, store_url, monkeypatch):
    def is_the_buffers_third(body):
        return body["messages"][-1]["content"] == "Three" and len(body["messages"]) > 2

    server.fault = lambda body: "hang" if is_the_buffers_third(body) else None
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("script.txt").write_text("One\nTwo\nThree\n")
    command = [
        "compare",
        "script.txt",
        "--memory",
        "none",
        "--memory",
        "buffer",
        "--thread",
        "1",
        "--store",
    ]
    process = subprocess.Popen([sys.executable, "-m", "demo", *command, store_url])
    wait_until(lambda: any(map(is_the_buffers_third, server.requests)))
    process.kill()
    process.wait()
    stored = opened(run, store_url, "command line")
    assert questions(stored) == ["One", "Two"]
    assert [len(pane.history) for pane in stored.panes] == [4, 4]


def test_an_absent_store_is_reported_and_caught_up_with(model, run, monkeypatch):
    chat = Chat(opened(run, "sqlite:///a.db"), model)
    run(chat.send("One"))
    store = chat.experiment.journal.store
    append = store.append

    def lose_the_acknowledgement(*entry):
        append(*entry)
        raise Problem("store_failed", address="a.db", reason="gone")

    monkeypatch.setattr(store, "append", lose_the_acknowledgement)
    run(chat.send("Two"))
    run(chat.settle())
    assert chat.experiment.journal.trouble.key == "store_failed"
    assert len(to_document(chat.experiment)["turns"]) == 2
    monkeypatch.setattr(store, "append", append)
    run(chat.experiment.sync())
    assert chat.experiment.journal.trouble is None
    assert opened(run, "sqlite:///a.db").journal.entries == chat.experiment.journal.entries


def test_a_thread_that_another_process_deletes_in_mid_turn_stays_deleted(server, model, run):
    chat = Chat(opened(run, "sqlite:///a.db"), model)
    run(chat.send("One"))
    store = chat.experiment.journal.store
    server.fault = lambda body: store.delete("someone") if "Two" in str(body) else None
    run(chat.send("Two"))
    run(chat.settle())
    with pytest.raises(Problem, match="has been deleted"):
        run(chat.send("Three"))
    assert store.logs("someone") == []


def test_two_processes_that_each_change_a_setting_keep_both(run, store_url):
    first = opened(run, store_url)
    first.change(system="x" * 20_000)
    run(first.sync())
    second, size = opened(run, store_url), first.journal.size
    first.change(temperature=1, panes=first.settings.with_memories({"1": "window:k=5"}).panes)
    second.change(name="Ward", panes=second.settings.with_memories({"3": "none"}).panes)
    assert first.journal.size - size < 200
    run(first.sync())
    run(second.sync())
    both = opened(run, store_url).settings
    assert (both.temperature, both.name, len(both.system)) == (1, "Ward", 20_000)
    assert [pane.memory for pane in both.panes] == ["buffer", "window:k=5", "summary", "none"]


@pytest.fixture
def arrive(open_tab):
    return lambda token: open_tab(token=token).visitor


def test_a_profile_crosses_threads_and_restarts_but_not_visitors(server, run, arrive):
    fact = '{"facts": [{"about": "user", "key": "name", "value": "Ana"}]}'
    server.reply = lambda body, n: fact if "response_format" in body else usual_reply(body, n)

    def new_thread_knows(visitor, message="Who am I?"):
        thread = visitor.new_thread(name="1")
        chat = visitor.chats[thread]
        chat.experiment.set_memories(["buffer", "profile"])
        run(chat.send(message))
        run(chat.settle())
        return [
            "Ana" in str(answer.call.messages[:-1]) for answer in chat.experiment.turns[0].answers
        ]

    new_thread_knows(arrive(ANA), "I am Ana")
    assert new_thread_knows(arrive(ANA)) == [False, True]
    assert new_thread_knows(arrive(BEN)) == [False, False]
    assert (len(arrive(ANA).chats), len(arrive(BEN).chats)) == (2, 1)

    ana = arrive(ANA)
    ana.profiles.forget("", *ana.profiles.facts(""))
    run(ana.save())
    assert new_thread_knows(arrive(ANA)) == [False, False]
    run(arrive(ANA).delete_everything())
    left = [[len(c.experiment.turns) for c in arrive(who).chats.values()] for who in (ANA, BEN)]
    assert left == [[0], [1]]  # a tab always opens on a thread, be it an empty one


def test_a_profile_never_takes_one_patients_fact_to_another(server, model, run):
    fact = '{"facts": [{"about": "user", "key": "allergy", "value": "latex"}]}'
    server.reply = lambda body, n: fact if "response_format" in body else usual_reply(body, n)
    profiles, known = Profiles(), []
    for report in ("Allergic to latex.", "Has a cough."):
        chat = Chat(Experiment(), model, profiles)
        chat.experiment.set_memories(["profile:k=0"])
        load_patient(chat.experiment, {"report": report, "plan": "Rest."}, False, model.counter)
        run(chat.send("Any allergy?"))
        run(chat.settle())
        known.append("latex" in str(chat.experiment.turns[0].answers[0].call.messages))
    assert known == [True, False]
