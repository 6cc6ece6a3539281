"""A new thread takes what the user chose, and nothing that came with another thread."""

import pytest

from demo.lab.events import DEFAULT_MEMORIES
from demo.texts import say
from tests.screens import chatting

CHAT = "Human: What may she take?\nAI: Paracetamol."
ABOUT_INES = "The patient is Inés, allergic to sulfa."
DEFAULT = say("system_prompt")


def settings_of(tab):
    return tab.process.visitor.chats[tab.thread].experiment.settings


def memories_of(tab):
    return tuple(pane.memory for pane in settings_of(tab).panes)


def take_a_patient(tab):
    tab.go_to("patient").click("run_report")
    tab.click("take_to_chat")


def start_a_thread(tab):
    tab.act("new_thread")


def clear(tab):
    tab.act("clear")


@pytest.mark.parametrize("go_on", [take_a_patient, start_a_thread, clear])
@pytest.mark.parametrize("edited", [False, True])
def test_a_pasted_system_prompt_stays_in_its_thread(go_on, edited, window, server):
    (tab := window()).act("paste_chat", text=f"System: {ABOUT_INES}\n{CHAT}")
    assert "Inés" in tab.go_to("experiment").text
    if edited:
        tab.act("set_system", text=f"{ABOUT_INES} Be brief.")
    go_on(tab)
    tab.act("send", text="Any allergies?")
    assert settings_of(tab).system == DEFAULT and "Inés" not in str(server.requests)


def test_an_imported_thread_with_no_turns_is_not_where_a_patient_goes(window):
    chatting(sender := window(url="sqlite:///b.db")).change(system=ABOUT_INES, context_limit=200)
    sender.act("export", form="json")
    (tab := window()).upload("import_experiment", "a.json", sender.downloaded)
    take_a_patient(tab)
    assert (settings_of(tab).system, settings_of(tab).context_limit) == (DEFAULT, None)


def test_a_chat_with_no_system_prompt_leaves_the_next_patient_theirs(window):
    (tab := window()).act("paste_chat", text=CHAT)
    assert settings_of(tab).system == ""
    take_a_patient(tab)
    assert settings_of(tab).system == DEFAULT


def test_what_is_tried_on_the_scoreboard_stays_there(window):
    (tab := window()).go_to("experiment")
    tab.press(tab.controls("try_limit")[0], value="200")
    tab.act("use_row", memory="trim:max_tokens=100")
    assert settings_of(tab).context_limit == 200 and "trim:max_tokens=100" in memories_of(tab)
    take_a_patient(tab)
    assert (settings_of(tab).context_limit, memories_of(tab)) == (None, DEFAULT_MEMORIES)


def test_what_the_user_set_outlasts_a_lesson_and_a_restart_until_it_is_reset(window):
    chatting(tab := window())
    tab.act("set_system", text="Be a pirate.")
    tab.act("set_limit", setting="temperature", value="0.5")
    tab.act("set_memory", pane="1", setting="k", value="5")
    tab.act("open_lesson", name="limit")
    tab.process.restart()
    for begin in (start_a_thread, lambda tab: tab.act("paste_chat", text=CHAT)):
        begin(tab)
        settings = settings_of(tab)
        assert (settings.system, settings.temperature) == ("Be a pirate.", 0.5)
        assert (settings.context_limit, memories_of(tab)[1]) == (None, "window:k=5")
    tab.act("paste_chat", text=f"System: {ABOUT_INES}\n{CHAT}")
    assert settings_of(tab).system == ABOUT_INES

    tab.go_to("settings").click("reset_settings")
    assert (settings_of(tab).system, settings_of(tab).temperature) == (DEFAULT, 0)
    start_a_thread(tab)
    assert (settings_of(tab).system, memories_of(tab)) == (DEFAULT, DEFAULT_MEMORIES)
    visitor = tab.process.visitor
    assert "pirate" not in str(visitor.store.read(visitor.id, "preferences"))


def test_the_examples_sliders_are_only_tried(window):
    (tab := window()).act("set_memory", pane="1", setting="k", value="4")
    tab.act("set_memory", pane="3", setting="max_tokens", value="300")
    tab.act("undo_memory", pane="3")
    start_a_thread(tab)
    assert memories_of(tab) == DEFAULT_MEMORIES
