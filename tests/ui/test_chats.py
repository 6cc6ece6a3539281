"""The Chats view: each pane is its conversation, with what its prompt left out dimmed."""

import re

import pytest

from demo.lab.events import Fact
from demo.lab.imported import add_exchanges
from demo.models.model import ReadingProgress
from demo.ui.markup import as_markdown
from demo.ui.panels import pane_actions, panes, turn
from memory_strategies import counter_for
from tests.browser import QUESTION, control, expect, new_chat, pane, send, show
from tests.conftest import EVERY_MEMORY
from tests.recording_server import is_summariser

LATEX = Fact(name="latex", question="What am I allergic to?", wordings=["latex"])
TALK = ["I am allergic to latex", "Two", "Three", LATEX.question]


@pytest.fixture
def chat(tab):
    return tab.chat


def listed(drawn):
    """Each message above the reply as its role and fate, and each cut as "cut"."""
    found = re.findall(r'class="said by-(\w+) (\w+)|<p class="(cut)"', drawn)
    return [cut or f"{role} {fate}" for role, fate, cut in found]


@pytest.mark.parametrize("memory", EVERY_MEMORY)
def test_a_message_is_dimmed_unless_the_server_got_it(memory, server, tab, say):
    tab.experiment.change(system="")
    tab.experiment.set_memories([memory])
    say(*TALK)
    got = str(tab.experiment.turns[-1].answers[0].call.request()["messages"][:-1])
    fates = [one for one in listed(panes.draw(tab)[0]) if one.startswith(("user", "assistant"))]
    history = tab.experiment.panes[0].history[:6]
    for message, fate in zip(history, fates[:-1], strict=True):
        is_only_in_a_summary = tab.experiment.panes[0].strategy.needs_model and "out" in fate
        assert (message.content in got) == ("sent" in fate) or is_only_in_a_summary


def test_the_cut_moves_with_k(tab, say, do):
    tab.experiment.set_memories(["window:k=2"])
    say(*TALK)
    for k, place in [(2, 2), (0, 6), (1, 4)]:
        do(tab, pane_actions.try_memory, tab.experiment.panes[0].id, str(k), "k")
        assert listed(panes.draw(tab)[0]).index("cut") == place


def test_a_summary_stands_where_its_messages_were(server, tab, say):
    server.reply = lambda body, number: "She has a latex allergy." if is_summariser(body) else "Ok"
    tab.experiment.set_memories(["summary_buffer:k=1,batch=2"])
    say(*TALK)
    [drawn] = panes.draw(tab)
    assert listed(drawn) == [
        *["user out", "assistant out"] * 2,
        *["cut", "note sent", "user sent", "assistant sent", "user sent"],
    ]
    assert "She has a latex allergy." in drawn.partition("by-note")[2]


def test_a_summary_that_quotes_a_message_is_still_shown(server, tab, say):
    summary = "About this:\n\nTwo\n\nAnd no more."
    server.reply = lambda body, number: summary if is_summariser(body) else "Ok"
    tab.experiment.set_memories(["summary"])
    say(*TALK)
    assert listed(panes.draw(tab)[0])[-3:] == ["cut", "note sent", "user sent"]


def test_a_failed_turn_stays_in_its_own_pane(server, tab, say):
    tab.experiment.set_memories(["buffer", "window:k=0"])
    say("One")
    server.fault = lambda body: 400 if len(body["messages"]) > 2 else None
    say("Two")
    server.fault = lambda body: None
    say("Three")
    buffer, window = map(listed, panes.draw(tab))
    assert buffer == ["user sent", "assistant sent", "user failed", "user sent"]
    assert "user failed" not in window


def test_a_long_chat_lists_its_end_its_cut_and_its_fact_until_more_is_asked(tab, do):
    tab.experiment.set_memories(["window:k=100"])
    tab.experiment.change(facts=[LATEX])
    said = [(TALK[0] if n == 50 else f"Message {n}.", "Ok") for n in range(200)]
    add_exchanges(tab.experiment, said, counter_for())
    [drawn] = panes.draw(tab)
    assert all(words in drawn for words in ("Message 98.", "Message 99.", "allergic to <mark>"))
    hidden = sum(map(int, re.findall(r"Show (\d+) messages? more", drawn)))
    assert hidden > 300 and hidden + drawn.count('class="said by-') == 400
    for _ in range(4):
        do(tab, panes.list_more)
    assert panes.draw(tab)[0].count('class="said by-') == 400


def test_an_earlier_turn_shows_the_conversation_as_it_was(tab, say, do):
    say(*TALK)
    do(tab, turn.choose_turn, "2")
    assert "Three" not in panes.draw(tab)[0] and len(listed(panes.draw(tab)[0])) == 3


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=alert(1)>",
        "![a](http://example.com/a.png)",
        "[a](javascript:alert(1)) <http://example.com>",
        "```<script>\n</script>\n```",
        "[a]: http://example.com\n\n[a]",
    ],
)
def test_markdown_can_neither_run_nor_fetch_anything(text):
    assert set(re.findall(r"<(\w+)", as_markdown(text, []))) <= {"p", "br", "pre", "code"}


def test_markdown_is_formatted_and_loses_no_sign():
    html = as_markdown("- **No gloves**\n- 2*3*4 and a_b_c &amp; <paciente>", [LATEX])
    assert "<li><strong>No gloves</strong></li>" in html
    assert "2*3*4 and a_b_c &amp;amp; &lt;paciente&gt;" in html
    assert "<em><mark>latex</mark></em>" in as_markdown("It is *latex*.", [LATEX])


def test_a_pane_shows_how_much_of_its_prompt_has_been_read(server, tab, run, monkeypatch):
    drawn = []
    monkeypatch.setattr(tab.chat.model, "reading_progress", lambda _: ReadingProgress(40, 90, 5))
    server.fault = lambda body: drawn.append(panes.draw(tab)[0])
    run(tab.chat.send("Hi"))
    assert "40 of 90 tokens read · about 5 s" in drawn[0]
    assert "tokens read" not in panes.draw(tab)[0]


def test_a_long_reply_opens_and_a_question_leads_to_its_turn(server, lab, visit):
    server.reply = lambda body, number: "A reply that goes on and on. " * 30
    page = new_chat(visit(lab()))
    for number, text in enumerate(["First", "Second"], 1):
        send(page, text, number)
    expect(pane(page, 0).locator("footer")).to_be_in_viewport(ratio=0.3)
    earlier = pane(page, 0).locator(".said.by-assistant")
    folded = earlier.bounding_box()["height"]
    earlier.click()
    assert earlier.bounding_box()["height"] > 4 * folded
    pane(page, 0).locator(".said.by-user").first.click()
    expect(page.locator(".stepper b")).to_have_text("Turn 1 of 2")


def test_a_pasted_chat_goes_on_under_an_edited_system_prompt(server, lab, visit):
    page = visit(lab())
    page.locator('[data-key="paste"] summary').click()
    page.locator("#pasted-chat").fill("Human: I am Ana.\nAI: Hello, Ana.")
    control(page, "paste_chat").click()
    expect(page.locator(QUESTION).first).to_have_text("I am Ana.")
    show(page, "prompts")
    page.locator('[data-key="system"] summary').click()
    page.locator("#system-in-compare").fill("Speak like a pirate.")
    page.locator("#message").click()
    send(page, "Who am I?", 2)
    sent = ["Speak like a pirate.", "I am Ana.", "Hello, Ana.", "Who am I?"]
    expect(pane(page, 0).locator(".sent .text")).to_have_text(sent)
    assert sent in [[m["content"] for m in request["messages"]] for request in server.requests]


def test_scrolling_back_lists_the_rest_of_a_long_chat(modelless, visit):
    page = visit(modelless)
    page.locator('[data-key="paste"] summary').click()
    page.locator("#pasted-chat").fill("\n".join(f"Human: Topic {n}?\nAI: Ok." for n in range(40)))
    control(page, "paste_chat").click()
    expect(pane(page, 0).locator(".unlisted")).to_have_count(1)
    pane(page, 0).locator(".body").hover()
    page.mouse.wheel(0, -5000)
    expect(pane(page, 0).locator(".said.by-user")).to_have_count(40)
    pane(page, 1).locator("[type=range]").fill("30")
    expect(pane(page, 1).locator(".said.sent.by-user")).to_have_count(31)
    expect(pane(page, 1).locator("p.cut")).to_be_in_viewport()
