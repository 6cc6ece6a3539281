"""What a tab is sent: only what changed, and no more for a long conversation than a short one."""

import json

import gradio as gr

from demo.ui.bridge.private import component_id
from demo.ui.bridge.screen import Screen
from demo.ui.panels import panes, turn


def test_a_message_holds_the_changes_alone_and_names_the_one_before():
    screen, slider = Screen(), gr.Slider()
    screen.draw({"a": "1", "b": "1"}, [(slider, {"value": 2, "maximum": 5})])
    first = json.loads(screen.message())
    screen.draw({"a": "1", "b": "1"}, [(slider, {"value": 2, "maximum": 5})])
    assert first["after"] is None and screen.message() is None

    screen.draw({"a": "1", "b": "2"}, [(slider, {"value": 2, "maximum": 9})])
    slider_id = str(component_id(slider))
    second = json.loads(screen.message())
    assert (second["panels"], second["controls"]) == ({"b": "2"}, {slider_id: {"maximum": 9}})
    assert second["after"] == first["id"]

    screen.forget()
    screen.draw({"a": "1", "b": "2"}, [])
    assert json.loads(screen.message())["panels"] == {"a": "1", "b": "2"}


def test_a_longer_conversation_is_not_a_longer_update(tab, run):
    sizes = []
    tab.experiment.set_memories(["window:k=2"])
    for _ in range(2):
        for number in range(35):
            run(tab.chat.send(f"Message {number}"))
        sizes.append(len("".join(panes.draw(tab))))
    assert sizes[1] < sizes[0] * 1.05


def test_a_remembered_panel_follows_the_log_the_language_and_another_process(tab, open_tab, run):
    tab.experiment.set_memories(["buffer"])
    run(tab.chat.send("One"))
    assert panes.draw(tab)[0] is panes.draw(tab)[0]
    assert "Turn 1 of 1" in turn.draw(tab)
    tab.language = "es"
    assert "Turno 1 de 1" in turn.draw(tab)

    run(open_tab().visitor.chats[tab.thread].send("From elsewhere"))
    run(tab.experiment.sync())
    assert "From elsewhere" in "".join(panes.draw(tab)) and "Turno 2 de 2" in turn.draw(tab)


def test_panes_that_change_while_they_are_drawn_show_no_fault(window, monkeypatch):
    tab, draw = window(), panes._pane

    def with_a_pane_added(drawn, *arguments):
        if len(drawn.original.experiment.panes) < 5:
            drawn.original.experiment.set_memories(["buffer"] * 5)
            drawn.changed.set()
        return draw(drawn, *arguments)

    tab.click("new_thread")
    monkeypatch.setattr(panes, "_pane", with_a_pane_added)
    tab.act("set_layout", value="prompts")
    assert tab.text.count("Buffer") >= 5 and "ValueError" not in tab.text
