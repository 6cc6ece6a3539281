"""A profile in a student's program: whose each fact is, and which history it follows."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from memory_strategies import Profile, as_runnable

PENICILLIN, LATEX, CALI = "user allergy penicillin", "user allergy latex", "user city Cali"


def extract(prompt):
    found = re.findall(r"New message: (\w+) (\w+) (\w+)\n", prompt[-1].text)
    facts = [dict(zip(("about", "key", "value"), fact, strict=True)) for fact in found]
    return json.dumps({"facts": facts})


@pytest.fixture(params=["memory", "sqlite"])
def store(request):
    with closing(sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)) as db:
        yield SqliteStore(db) if request.param == "sqlite" else InMemoryStore()


@pytest.fixture(params=["one process", "restarted"])
def known(request, store):
    """The values that are sent after these messages of the user's."""
    kept = as_runnable(Profile(k=0), RunnableLambda(extract), store)

    def known(*said, question="?", **ids):
        new = as_runnable(Profile(k=0), RunnableLambda(extract), store)
        step = new if request.param == "restarted" else kept
        history = [message for text in said for message in (text, ("ai", "Ok"))]
        sent = step.invoke([*history, question], {"configurable": ids})
        return sorted(re.findall(r"^- .*: (.*)", sent[0].text, re.M))

    return known


@pytest.mark.parametrize("ids", [[{}, {}], [{"thread_id": "a.1"}, {"thread_id": "a.10"}]])
def test_each_chat_has_its_own_patient_and_all_share_the_user(known, ids):
    assert known("Hi", "patient allergy nuts", CALI, **ids[0]) == ["Cali", "nuts"]
    assert known("Hi", "patient allergy egg", **ids[1]) == ["Cali", "egg"]
    assert known("Hi", "patient allergy nuts", CALI, "More", **ids[0]) == ["Cali", "nuts"]


def test_a_named_patient_is_known_in_another_thread(known):
    known("patient allergy nuts", thread_id="1", subject="marta")
    assert known(thread_id="2", subject="marta") == ["nuts"]
    assert known(thread_id="3", subject="luis") == []


@pytest.mark.parametrize("before", [[], ["Hi"]])
def test_a_fact_that_was_edited_away_is_sent_nowhere_until_it_is_given_again(known, before):
    known("user allergy nuts", thread_id="other")
    known(*before, PENICILLIN, CALI, thread_id="1")
    assert known(*before, LATEX, CALI, thread_id="1") == ["Cali", "nuts, latex"]
    assert known(thread_id="new") == ["Cali", "nuts, latex"]
    assert known(*before, PENICILLIN, CALI, thread_id="1") == ["Cali", "nuts, penicillin"]


def test_an_earlier_part_is_followed_and_takes_nothing_from_other_threads(known, store):
    known(CALI, PENICILLIN, "user city Lima", thread_id="1")
    assert known(CALI, thread_id="1") == ["Cali"]
    assert known(thread_id="2") == ["Lima", "penicillin"]
    assert store.get(("user",), "city").value["value"] == "Lima"


@pytest.mark.parametrize("last", [1, 2])
def test_a_history_of_only_the_latest_messages_is_no_edit(known, last):
    said = [PENICILLIN, "Ok", CALI, "Ok", "Ok", "Bye"]
    for turn, question in enumerate(said):
        sent = known(*said[:turn][-last:], question=question, thread_id="1")
    assert sent == ["Cali", "penicillin"]


def test_a_message_that_is_read_again_undoes_no_correction(known):
    known(CALI, thread_id="1")
    known("user city Lima", thread_id="2")
    assert known(CALI, "Hi", thread_id="1") == ["Lima"]
