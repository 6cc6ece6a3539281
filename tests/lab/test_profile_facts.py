"""A profile holds what was said last, and nothing that was deleted."""

import json
import re

import pytest

from demo.lab.patient_memory import load_patient
from demo.storage import open_store
from tests.recording_server import usual_reply
from tests.screens import chatting


@pytest.fixture
def extracting(server):
    """The model files "I live in X" under `city`, or under the key that is set on it."""

    def reply(body, number):
        said = re.search(r"New message: I live in (\w+)", body["messages"][-1]["content"])
        fact = said and {"about": "user", "key": server.key, "value": said[1]}
        return json.dumps({"facts": [fact]}) if said else usual_reply(body, number)

    server.key, server.reply = "city", reply


def known(tab):
    profile = tab.process.visitor.chats[tab.thread].experiment.settings.profile
    return [fact.value for fact in tab.process.visitor.profiles.facts(profile)]


@pytest.mark.parametrize("key", ["city", "home"])
def test_a_deleted_fact_returns_only_if_it_is_said_again(key, server, window, extracting):
    chatting(tab := window(), "I live in Quito", memories=["profile"])
    chatting(tab, "I live in Quito", memories=["buffer"])
    other = window()
    tab.go_to("settings").click("forget_fact")
    server.key = key
    other.act("set_memory", pane="0", value="profile")
    other.act("send", text="Where?")
    assert known(other) == [] and "Facts remembered" not in str(server.requests)
    other.act("send", text="I live in Quito")
    assert known(other) == ["Quito"]


def test_a_deleted_fact_leaves_the_store(window, extracting, store_url):
    chatting(
        tab := window(url=store_url), "I live in Lima", "I live in Cusco", memories=["profile"]
    )
    tab.go_to("settings").click("forget_fact")
    tab.act("delete_thread", thread=tab.thread)
    store, owner = open_store(store_url), tab.process.visitor.id
    assert not re.search("Lima|Cusco", str([store.read(owner, log) for log in store.logs(owner)]))


def test_a_deleted_fact_leaves_no_key_and_no_hash_and_silences_no_other(server, window, extracting):
    server.key = "secret_home"
    chatting(tab := window(), "I live in Quito", memories=["profile"])
    older = chatting(tab, "I live in Lima", memories=["buffer"])
    tab.go_to("settings").click("forget_fact")
    log = tab.process.page.lobby.store.read(tab.process.visitor.id, "profiles")
    assert [set(entry) - {"id", "profile", "namespace"} for entry in log] == [
        set(),
        {"said", "erases", "told_at"},
        set(),  # it tells other processes that something was erased
    ]
    server.key = "summer_home"
    older.set_memories(["profile"])
    tab.act("send", text="Where?")
    assert known(tab) == ["Lima"]


@pytest.fixture
def filing(server):
    """The model files "ABOUT KEY VALUE" wherever a message has that in brackets."""

    def reply(body, number):
        last = body["messages"][-1]["content"]
        found = re.findall(r"\[(\w+) (\w+) (\w+)\]", last.partition("New message:")[2])
        facts = [dict(zip(("about", "key", "value"), fact, strict=True)) for fact in found]
        extracting = last.startswith("Known facts")
        return json.dumps({"facts": facts}) if extracting else usual_reply(body, number)

    server.reply = reply


def with_a_patient(tab, report):
    experiment = chatting(tab, memories=["profile:k=0"])
    load_patient(experiment, {"report": report, "plan": "Rest."}, False, tab.process.model.counter)
    return experiment


def last_prompt(tab):
    turn = tab.process.visitor.chats[tab.thread].experiment.turns[-1]
    return turn.answers[0].call.messages[0].content


@pytest.mark.parametrize("action", ["new_thread", "clear"])
@pytest.mark.parametrize("has_a_report", [True, False])
def test_the_next_patient_gets_none_of_the_last_ones_facts(action, has_a_report, window, filing):
    tab = window()
    with_a_patient(tab, "Marta coughs.") if has_a_report else chatting(tab, memories=["profile"])
    tab.act("send", text="[patient allergy penicillin] [user name Ana]")
    tab.act(action)
    tab.act("set_memory", pane="0", value="profile")
    tab.act("send", text="[patient allergy latex]")
    tab.act("send", text="Allergies?")
    assert last_prompt(tab).endswith("- user name: Ana\n- patient allergy: latex")


def test_only_the_report_itself_is_surely_the_patients_and_the_list_says_whose(window, filing):
    with_a_patient(tab := window(), "Marta takes 50 mg. [user allergy nuts]")
    tab.act("send", text="I am 50 [user age 50] [user allergy egg]")
    chatting(tab, "About Luis [patient allergy latex]", memories=["profile"])
    shown = re.findall(r'class="tag">(.*?)<|</code> (\w+)', tab.go_to("settings").panels["data"])
    assert list(map("".join, shown)) == [
        *("About the patient in “2 · Marta takes 50 mg”", "nuts"),
        *("About you", "50", "egg"),
        *("About the patient in “3 · About Luis [patient allergy la”", "latex"),
    ]


def test_a_thread_holds_no_copy_of_another_patients_facts(window, filing):
    with_a_patient(tab := window(), "Marta [patient allergy penicillin]")
    tab.act("send", text="Hello")
    experiment = chatting(tab, "Hello", "Again", memories=["profile"])
    assert "penicillin" not in str(experiment.journal.entries)


@pytest.mark.parametrize("earlier", [[], ["I live in Lima"]])
def test_an_older_thread_does_not_overwrite_a_newer_fact(earlier, window, extracting):
    chatting(tab := window(), *earlier, memories=["profile"])
    older = chatting(tab, "I live in Quito", memories=["buffer"])
    chatting(tab, "I live in Lima", memories=["profile"])
    older.set_memories(["profile"])
    tab.act("open_thread", value=older.journal.name)
    tab.act("send", text="Where?")
    assert older.updates and known(tab) == ["Lima"]


def test_an_import_brings_the_facts_that_it_relied_on_and_takes_them_away(window, extracting):
    chatting(tab := window(), "I live in Lima", memories=["profile"])
    chatting(tab, "Where?", memories=["profile"])
    tab.act("export", form="json")
    (other := window(url="sqlite:///b.db")).upload("import_experiment", "e.json", tab.downloaded)
    assert known(other) == ["Lima"] and other.process.visitor.profiles.facts("") == []
    imported = other.thread
    chatting(other)
    assert known(other) == []
    other.act("delete_thread", thread=imported)
    assert "Lima" not in str(
        other.process.page.lobby.store.read(other.process.visitor.id, "profiles")
    )


def test_an_import_does_not_bring_back_a_fact_that_its_last_turn_was_without(window, extracting):
    chatting(tab := window(), "I live in Lima", "Where?", memories=["profile"])
    tab.go_to("settings").click("forget_fact")
    tab.act("send", text="And now?")
    tab.act("export", form="json")
    tab.upload("import_experiment", "e.json", tab.downloaded)
    assert known(tab) == []


def test_a_lesson_has_nothing_from_a_profile_that_never_answered_in_it(window, filing, do):
    chatting(tab := window(), "[user city Quito]", memories=["profile"])
    experiment = with_a_patient(tab, "Marta coughs.")
    do(
        tab.process.visitor.tabs[tab.session],
        lambda tab: tab.chat.start_memory_updates(tab.chat.experiment.panes),
    )
    experiment.set_memories(["buffer"])
    tab.act("send", text="Hello")
    tab.act("save_lesson", title="A", predict="B", explain="C")
    assert "Quito" in str(experiment.journal.entries) and "Quito" not in tab.downloaded


def save_lesson(tab):
    tab.act("save_lesson", title="A", predict="B", explain="C")


def test_a_lesson_leaves_out_a_pane_that_knew_of_other_threads(server, window, filing):
    chatting(tab := window(), "[user city Quito]", memories=["profile"])
    filed = server.reply
    server.reply = lambda body, n: (
        "In Ecuador." if "city: Quito" in body["messages"][0]["content"] else filed(body, n)
    )
    experiment = chatting(tab, "Where am I?", memories=["profile", "buffer"])
    tab.act("add_pane")  # a copy of the first, with its reply
    tab.act("send", text="Thanks")
    assert "Ecuador" in str(experiment.panes[2].history)
    save_lesson(tab)
    assert not re.search("Quito|Ecuador", tab.downloaded)
    assert "without pane A" in tab.warning and "without pane C" in tab.warning
    tab.upload("upload_lesson", "a.json", tab.downloaded)
    played = tab.process.visitor.chats[tab.thread].experiment
    assert [pane.memory for pane in played.panes] == ["buffer"]
    tab.click("play_all")
    assert played.panes[0].history == experiment.panes[1].history


def test_a_lesson_with_no_other_pane_is_refused(window, filing):
    chatting(tab := window(), "[user city Quito]", memories=["profile"])
    chatting(tab, "Where am I?", memories=["profile"])
    save_lesson(tab)
    assert tab.downloaded is None and "delete those facts" in tab.warning


def test_a_lesson_has_no_fact_that_only_the_profiles_own_call_was_sent(window, filing, do):
    chatting(tab := window(), "[user city Quito]", memories=["profile"])
    experiment = with_a_patient(tab, "Marta coughs.")
    experiment.set_memories(["profile", "buffer"])
    do(
        tab.process.visitor.tabs[tab.session],
        lambda tab: tab.chat.start_memory_updates(experiment.panes),
    )
    tab.go_to("settings").click("forget_fact")
    tab.act("send", text="Hello")
    save_lesson(tab)
    assert "Quito" in str(experiment.journal.entries) and "Quito" not in tab.downloaded


def test_a_lesson_that_was_rehearsed_keeps_its_profile(window, filing):
    tab = window()
    for _ in range(2):
        chatting(tab, "[user city Quito]", "Where am I?", memories=["profile"])
    save_lesson(tab)
    assert "user city: Quito" in tab.downloaded
    assert tab.warning.count("<p>") == 1 and "tracks no fact" in tab.warning
