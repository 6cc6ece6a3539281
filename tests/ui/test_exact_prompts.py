"""The Exact prompts view: only what is sent, every word of it, with tokens that add up."""

import html
import json
import re

import pytest

from demo.lab.imported import add_exchanges
from demo.ui.panels import pane_actions, panes
from memory_strategies import counter_for
from tests.conftest import AWKWARD, EVERY_MEMORY


@pytest.fixture
def tab(tab):
    tab.chosen_layout = "prompts"
    return tab


@pytest.fixture
def chat(tab):
    return tab.chat


def read(drawn):
    """Its messages as a request has them, the figures beside them, and its total."""
    listing = drawn.partition('<div class="sent">')[2].partition('class="meta total"')[0]
    found = re.findall(r'class="meta"><b>(\w+)</b>.*?<div class="text">(.*?)</div>', listing, re.S)
    messages = [
        {"role": role, "content": html.unescape(re.sub("</?span.*?>", "", text))}
        for role, text in found
    ]
    sizes = [int(size) for size in re.findall(r'class="size">≈?(\d+)', listing)]
    return messages, sizes, int(re.search(r"total</b><b>≈?(\d+)", drawn)[1])


def copied(drawn):
    return json.loads(html.unescape(re.search(r'data-copy="">(.*?)</span>', drawn, re.S)[1]))


@pytest.mark.parametrize("memory", [*EVERY_MEMORY, "trim:max_tokens=70,allow_partial=true"])
def test_it_is_the_request_that_the_server_got(memory, server, tab, say):
    tab.experiment.change(system="Be brief.")
    tab.experiment.set_memories([memory])
    say("I am Ana and I live by the sea", *AWKWARD, "Who am I?")
    [drawn] = panes.draw(tab)
    messages, sizes, total = read(drawn)
    assert copied(drawn) in server.requests and copied(drawn)["messages"] == messages
    assert sum(sizes) == total == tab.experiment.turns[-1].answers[0].call.prompt_tokens
    assert "As sent" in drawn


def test_a_preview_and_an_imported_turn_say_that_they_were_not_sent(tab, say, do):
    tab.experiment.set_memories(["window:k=1"])
    add_exchanges(tab.experiment, [("One", "1"), ("Two", "2"), ("Three", "3")], counter_for())
    [drawn] = panes.draw(tab)
    assert [m["content"] for m in read(drawn)[0]][1:] == ["Two", "2", "Three"]
    assert "Preview of an imported turn" in drawn
    say("Four")
    do(tab, pane_actions.try_memory, tab.experiment.panes[0].id, "0", "k")
    [drawn] = panes.draw(tab)
    assert "Preview: not sent" in drawn and copied(drawn) == {"messages": read(drawn)[0]}
    assert len(read(drawn)[0]) == 2


def test_it_marks_the_prefix_that_a_sliding_window_loses(tab, say):
    tab.experiment.change(system="Be brief.")
    tab.experiment.set_memories(["buffer", "window:k=1"])
    say("Apples", "Bread", "Cheese")
    buffer, window = (re.findall(r'<span class="cached">([^<]+)', one) for one in panes.draw(tab))
    assert (buffer[:2], buffer[3:], window) == (["Be brief.", "Apples"], ["Bread"], ["Be brief."])
