"""The pane is the prompt: what it lists, marks and previews."""

import asyncio
import re
import threading

import pytest

from demo.analysis import outline
from demo.analysis.facts.patient_facts import track_the_essentials
from demo.lab.events import Fact
from demo.lab.patient_memory import load_patient
from demo.models.model import Status
from demo.ui.panels import compare, pane_actions, panes
from demo.ui.shown import shown_in
from demo.ui.tab import Tab
from memory_strategies import Buffer, counter_for
from memory_strategies.tokens import role_of
from tests.conftest import EVERY_MEMORY
from tests.recording_server import is_summariser
from tests.waiting import until

LATEX = Fact(name="latex", question="What am I allergic to?", wordings=["latex"])
TALK = ["I am Ana, I live by the sea, and I am allergic to latex", "Two", "Three", LATEX.question]


@pytest.fixture
def chat(tab):
    tab.experiment.change(system="Be brief.", facts=[LATEX])
    return tab.chat


def shown(tab, place=0):
    return shown_in(tab, tab.experiment.panes[place], max(len(tab.experiment.turns) - 1, 0))


@pytest.mark.parametrize("memory", [*EVERY_MEMORY, "trim:max_tokens=60,allow_partial=true"])
def test_a_pane_lists_what_was_sent_and_every_other_message_once(memory, server, tab, chat, say):
    chat.experiment.set_memories([memory])
    say(*TALK)
    prompt = shown(tab).prompt
    lines = outline.lines_of(prompt, [LATEX])
    sent = [{"role": role_of(n.message), "content": n.message.content} for n in lines if n.sent]
    assert sent in [request["messages"] for request in server.requests]
    notes = " ".join(line.message.content for line in lines if line.kind == "note")
    inside = [
        n for n, message in enumerate(prompt.conversation.history) if message.content in notes
    ]
    listed = [line.place for line in lines if line.place is not None]
    assert listed == [place for place in range(6) if place not in inside]
    assert not inside or memory.startswith(("pinned", "retrieval", "rules"))


@pytest.mark.parametrize(
    ("memory", "setting", "values"),
    [
        ("window:k=1", "k", [0, 2, 3, 9]),
        ("checkpointer:k=1", "k", [0, 3]),
        ("trim:max_tokens=200,allow_partial=true", "max_tokens", [30, 45, 60]),
        ("retrieval:max_tokens=200,whole_prompt=true", "max_tokens", [10, 45, 70]),
    ],
)
def test_the_preview_is_the_prompt_then_sent(memory, setting, values, server, tab, chat, say, do):
    chat.experiment.set_memories([memory])
    say(*TALK)
    pane, history = chat.experiment.panes[0], list(chat.experiment.panes[0].history)
    for value in values:
        requests, entries = len(server.requests), len(chat.experiment.journal.entries)
        do(tab, pane_actions.try_memory, pane.id, str(value), setting)
        preview = shown(tab)
        assert (preview.state, preview.answer.memory) == ("preview", memory)
        assert (len(server.requests), len(chat.experiment.journal.entries)) == (requests, entries)
        do(tab, pane_actions.ask_again, pane.id, preview.memory, "4")
        sent = [(m["role"], m["content"]) for m in server.requests[-1]["messages"]]
        assert [(role_of(m), m.content) for m in preview.prompt.messages] == sent
        assert (shown(tab).state, shown(tab).prompt.tokens) == ("sent", preview.prompt.tokens)
    assert pane.history == history


def test_an_earlier_turn_keeps_the_setting_that_it_had(tab, chat, say, do):
    say(*TALK[:2])
    do(tab, pane_actions.set_memory, "1", "5", "k")
    do(tab, compare.send, "Three")
    window = chat.experiment.panes[1]
    on_turns = [shown_in(tab, window, number) for number in (1, 2)]
    assert [(s.state, s.memory) for s in on_turns] == [
        ("sent", "window:k=2"),
        ("sent", "window:k=5"),
    ]


def test_a_late_slider_event_is_ignored_and_a_strategy_keeps_its_settings(tab, chat, do):
    do(tab, pane_actions.set_memory, "1", "5", "k", 1002)
    do(tab, pane_actions.try_memory, "1", "4", "k", 1001)
    assert shown(tab, 1).memory == "window:k=5"
    do(tab, pane_actions.set_memory, "1", "buffer")
    do(tab, pane_actions.set_memory, "1", "window")
    assert chat.experiment.panes[1].memory == "window:k=5"


def test_a_memory_without_its_notes_is_not_previewed_as_a_buffer(tab, chat, say, do):
    say(*TALK)
    do(tab, pane_actions.set_memory, "0", "summary")
    assert shown(tab).prompt.key == "preview_needs_notes"


def test_a_slow_preview_does_not_hold_up_the_page(tab, chat, monkeypatch):
    fetched = threading.Event()
    monkeypatch.setattr(Buffer, "select", lambda self, conversation: fetched.wait() and [])
    assert "Choosing what to send" in "".join(panes.draw(tab)) and tab.unfinished
    fetched.set()
    tab.view.remembered["preview 0"][1].result()
    assert "Choosing what to send" not in "".join(panes.draw(tab))


def test_prompts_and_counts_do_not_wait_for_the_model(tab, chat, run):
    async def while_it_downloads():
        chat.model.status = Status("downloading")
        sending = asyncio.create_task(chat.send("Hola"))
        await until(lambda: chat.live and len(chat.live.round.prompts) == 4)
        drawn = "".join(panes.draw(tab))
        chat.model.status = Status("ready")
        await sending
        return drawn

    drawn = run(while_it_downloads())
    assert drawn.count('class="tokens">15<') == drawn.count("as soon as the model is ready") == 4


@pytest.mark.parametrize("reply", ["Take penicillin.", "Do not take penicillin."])
def test_a_pane_says_what_was_sent_and_does_not_judge_the_reply(reply, server, tab, chat, say):
    chat.experiment.set_memories(["buffer", "window:k=0"])
    fact = Fact(name="Allergy", question="What should I take?", wordings=["penicillin"])
    chat.experiment.change(facts=[fact])
    say("I am allergic to penicillin.")
    server.reply = lambda body, number: reply
    say("What should I take?")
    buffer, window = (pane.partition("<footer")[2] for pane in panes.draw(tab))
    assert re.findall(r'class="missing \w+">(.*?)<', buffer + window) == ["“Allergy” was not sent."]
    assert "<mark>penicillin</mark>" in buffer and "<mark>penicillin</mark>" in window
    say("Is there anything I should not take?")  # it shares words with the fact's question
    assert 'class="missing' not in "".join(panes.draw(tab))


@pytest.mark.parametrize(
    ("language", "names"),
    [
        ("es", ["nueces", "amoxicilina", "levotiroxina 75 mcg"]),
        ("en", ["walnuts", "amoxicillin", "levothyroxine 75 mcg"]),
    ],
)
def test_a_patients_facts_are_named_in_the_chats_language(language, names, chat):
    results = {
        "report": "Alérgico a las nueces y a la amoxicilina. Toma levotiroxina 75 mcg.",
        "translation": "Allergic to walnuts and amoxicillin. Takes levothyroxine 75 mcg.",
        "language": "es",
        "indicators": {
            "allergies": ["walnuts", "amoxicillin"],
            "medication": ["levothyroxine 75 mcg"],
        },
    }
    chat.experiment.change(facts=[])
    load_patient(chat.experiment, results, False, counter_for(), language)
    track_the_essentials(chat.experiment, language)
    facts = chat.experiment.settings.facts
    assert [fact.name for fact in facts] == names
    assert {"nueces", "walnuts"} == set(facts[0].wordings)
    assert results["report"] in chat.experiment.panes[0].history[0].content


def test_a_slider_gives_way_to_another_tab_and_moves_no_other_pane(tab, say, do):
    say(*TALK)
    other = Tab(tab.lobby, tab.visitor, "en", thread=tab.thread)
    do(tab, pane_actions.set_memory, "1", "0", "k")
    do(other, pane_actions.set_memory, "1", "3", "k")
    assert shown(tab, 1).memory == "window:k=3"
    do(tab, pane_actions.set_memory, "3", "90", "max_tokens")
    kept = [pane.memory for pane in tab.experiment.panes]
    assert kept == ["buffer", "window:k=3", "summary", "trim:max_tokens=90"]


@pytest.mark.parametrize(("language", "words"), [("en", "word for word"), ("es", "literales")])
def test_a_pane_says_that_a_note_was_cut_while_it_matters(language, words, open_tab, run, server):
    tab, says_so = open_tab(language=language), []
    for ending in ("length", None, None):
        server.fault = lambda body, ending=ending: ending if is_summariser(body) else None
        run(tab.chat.send("Hi"))
        run(tab.chat.settle())
        says_so.append(words in panes.draw(tab)[2])
    assert says_so == [True, True, False]
