"""Moving a slider, going back, and asking again."""

import pytest

from demo.formats.document import to_json
from demo.lab.prompts import Prompt
from demo.lessons.recorded import shipped
from demo.models.model import Status
from demo.texts import notice
from demo.ui.controls import slider_in
from demo.ui.opening import open_example
from demo.ui.panels import pane_actions
from demo.ui.shown import chosen_turn, shown_in
from tests.screens import chatting


@pytest.fixture
def chat(tab):
    return tab.chat


def shown(tab, place):
    return shown_in(tab, tab.experiment.panes[place], chosen_turn(tab))


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize("place", [1, 3])
def test_every_stop_of_the_examples_sliders_has_its_recorded_reply(language, place, open_tab):
    tab = open_tab(language=language, recordings=shipped())
    tab.lobby.model.status = Status("failed", reason=notice("call_unreachable"))
    open_example(tab)
    slider, log = slider_in(tab, shown(tab, place), 3), to_json(tab.experiment)
    prompts = set()
    for value in range(slider.least, slider.most + 1, 1 if place == 1 else 7):
        pane_actions.try_memory(tab, str(place), str(value), slider.setting)
        if isinstance((now := shown(tab, place)).prompt, Prompt):
            texts = tuple(message.content for message in now.prompt.messages)
            assert now.call.recorded and tuple(m.content for m in now.call.messages) == texts
            prompts.add(texts)
    assert len(prompts) == 5 and to_json(tab.experiment) == log


def test_a_recording_does_not_answer_at_another_temperature(open_tab):
    open_example(tab := open_tab(recordings=shipped()))
    pane_actions.try_memory(tab, "1", "4", "k")
    assert shown(tab, 1).state == "recorded"
    tab.experiment.change(temperature=1)
    assert shown(tab, 1).state == "preview"


@pytest.mark.parametrize("drags_there", [False, True])
def test_nothing_done_on_an_earlier_turn_changes_the_panes_setting(drags_there, window):
    experiment = chatting(page := window(), "One", "Two", "Three")
    page.act("set_memory", pane="1", setting="k", value="4")
    page.act("choose_turn", value="1")
    if drags_there:
        page.act("set_memory", pane="1", setting="k", value="0")
    page.click("undo_memory", pane="1")
    assert 'B · window:k=2"' in page.text and experiment.panes[1].memory == "window:k=4"
    page.act("set_memory", pane="1", setting="k", value="1")
    page.act("choose_turn", value="3")
    assert 'B · window:k=4"' in page.text


def test_a_failure_to_ask_again_is_told_once_and_its_call_is_counted(window, server):
    experiment = chatting(page := window(), "One", "Two", memories=["window:k=1"])
    page.act("set_memory", pane=experiment.panes[0].id, setting="k", value="0")
    server.fault = lambda body: 401
    page.click("ask_again")
    assert "401" in page.warning and len(experiment.calls) == len(server.requests) == 3
    page.act("dismiss")
    assert "401" not in page.panels["panes-0"] + page.warning


def test_with_no_model_nothing_offers_to_ask_and_no_error_is_kept(window):
    experiment = chatting(page := window(), "One", "Two")
    page.act("set_memory", pane="1", setting="k", value="0")
    [ask_again], log = page.controls("ask_again"), to_json(experiment)
    page.process.model.status = Status("failed", reason=notice("call_unreachable"))
    page.press(ask_again)
    assert page.warning and not page.controls("ask_again") and to_json(experiment) == log


@pytest.mark.parametrize("budget", [105, 125])
def test_trim_sends_the_same_when_its_budget_changes_unit(budget, tab, say, do):
    say("One", "Two", "Three", "Four", "Five", "Six")
    do(tab, pane_actions.set_memory, "3", str(budget), "max_tokens")
    before = shown(tab, 3).prompt
    for unit, size in (("messages", len(before.messages)), ("tokens", before.tokens)):
        do(tab, pane_actions.set_memory, "3", unit, "count_by")
        assert shown(tab, 3).prompt.messages == before.messages
        assert tab.experiment.panes[3].strategy.max_tokens == size


def test_in_a_new_chat_trim_gets_its_units_usual_budget(tab, do):
    do(tab, pane_actions.set_memory, "3", "messages", "count_by")
    assert shown(tab, 3).memory == "trim:max_tokens=8,count_by=messages"
    assert slider_in(tab, shown(tab, 3), 0).most == 8
    do(tab, pane_actions.set_memory, "3", "tokens", "count_by")
    assert shown(tab, 3).memory == "trim:max_tokens=450"
