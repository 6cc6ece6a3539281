"""Where each sent message came from: as recorded, as the page shows it, and in old logs."""

import json
import re

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from demo.formats.document import to_document, to_json
from demo.formats.importing import from_json
from demo.lab.conversations import conversation_at
from demo.lab.events import Fact
from demo.lab.prompts import Prompt
from demo.models.call import one_by_one
from demo.texts import Problem
from demo.ui.panels import panes
from memory_strategies import Strategy
from tests.conftest import places_in
from tests.recording_server import is_summariser

# What a student might write in `select`, given the history.
SELECT = {
    "note": lambda h: [HumanMessage("They are called Ana."), *h[-2:]],
    "system_note": lambda h: [SystemMessage("They are called Ana."), *h[-2:]],
    "reordered": lambda h: [*h[4:], *h[:2]],
    "first_copies": lambda h: [m.model_copy(deep=True) for m in h[:2]],
    "unrepeated": lambda h: [m for n, m in enumerate(h) if m not in h[:n]],
    "shouted": lambda h: [m.model_copy(update={"content": m.text.upper()}) for m in h[2:3]],
    "rebuilt": lambda h: [type(m)(m.text) for m in h[:4]],
    "shortened": lambda h: [HumanMessage(m.text[:8] + "…") for m in h[2:3]],
    "echoing": lambda h: [HumanMessage("A note."), AIMessage("Noted.")],
}
TALK = ["Hi", "I am Ana and I live in the north of Cali", "Hi", "Who am I?"]
ANA = Fact(name="Ana", question="Who am I?", wordings=["Ana"])


class Students(Strategy):
    name = "students"
    does: str = "note"

    def select(self, conversation):
        return SELECT[self.does](list(conversation.history))


@pytest.fixture
def chat(tab, server):
    server.reply = lambda body, number: "A summary." if is_summariser(body) else "Noted."
    tab.experiment.change(system="Be brief.")
    return tab.chat


def last_sources(experiment, pane=0):
    pane, number = experiment.panes[pane], len(experiment.turns) - 1
    call = pane.answers[experiment.turns[number].turn].call
    return one_by_one(call.sources)


def in_short(sources):
    """The memory's share: a place for a whole message, with a span for a part, or else a kind."""
    short = [{"history": s.place, "part": (s.place, s.span)}.get(s.kind, s.kind) for s in sources]
    assert (short[0], short[-1]) == ("system", "question")
    return short[1:-1]


@pytest.mark.parametrize(
    ("memory", "sources", "ana"),
    [
        ("buffer", [0, 1, 2, 3, 4, 5], "original"),
        ("window:k=1", [4, 5], "lost"),
        ("checkpointer:k=1", [4, 5], "lost"),
        ("trim:max_tokens=30,strategy=first", [0, 1], "lost"),
        ("trim:max_tokens=44,allow_partial=true", [(2, (36, 40)), 3, 4, 5], "lost"),
        ("summary_buffer:k=1,batch=1", ["note", "note", 4, 5], "lost"),
        ("students:does=note", ["note", 4, 5], "note"),
        ("students:does=system_note", [4, 5], "note"),
        ("students:does=reordered", [4, 5, 0, 1], "lost"),
        ("students:does=first_copies", [0, 1], "lost"),
        ("students:does=unrepeated", [0, 1, 2], "original"),
        ("students:does=shouted", [(2, None)], "original"),
        ("students:does=rebuilt", [0, 1, 2, 3], "original"),
        ("students:does=shortened", [(2, (0, 8))], "original"),
        ("students:does=echoing", ["note", "note"], "lost"),
    ],
)
def test_each_message_is_traced_to_its_place(chat, say, memory, sources, ana):
    chat.experiment.set_memories([memory])
    chat.experiment.change(facts=[ANA])
    say(*TALK)
    for experiment in (chat.experiment, from_json(to_json(chat.experiment))):
        found, (pane,) = last_sources(experiment), experiment.panes
        assert in_short(found) == sources
        assert any(s.by_words for s in found) == memory.endswith(("rebuilt", "shortened"))
        assert found[0].with_note == memory.endswith("system_note")
        then = conversation_at(experiment, pane, 3, pane.strategy, chat.counter)
        assert Prompt.build(pane.strategy, then).sources == found
        assert places_in(experiment)[0][3] == ana


def test_panes_that_share_a_call_keep_their_own_sources(chat, say):
    chat.experiment.set_memories(["window:k=1", "students:does=first_copies"])
    assert say(*TALK)[1].call.shared
    assert [in_short(last_sources(chat.experiment, n)) for n in (0, 1)] == [[4, 5], [0, 1]]


@pytest.mark.parametrize(
    ("memory", "sent", "left_out"),
    [
        ("students:does=note", ["the memory&#39;s own text", "message 5", "message 6"], 4),
        ("students:does=reordered", ["message 5", "message 6", "message 1", "message 2"], 2),
        (
            "trim:max_tokens=44,allow_partial=true",
            ["part of message 3", "message 4", "message 5", "message 6"],
            2,
        ),
    ],
)
def test_an_exact_prompt_names_each_origin(tab, chat, say, memory, sent, left_out):
    chat.experiment.set_memories([memory])
    say(*TALK)
    [drawn] = panes.draw(tab)
    assert len(re.findall(r'class="said by-\w+ out', drawn)) == left_out
    assert ("<s>I am Ana and I live in the north of </s>" in drawn) == ("partial" in memory)
    tab.chosen_layout = "prompts"
    [drawn] = panes.draw(tab)
    assert re.findall(r'class="origin">([^<]+)', drawn) == sent
    assert "comparing their words" not in drawn


@pytest.mark.parametrize(
    ("memory", "sources"),
    [
        ("buffer", [0, 1, 2, 3, 4, 5]),
        ("window:k=1", [4, 5]),
        ("trim:max_tokens=44,allow_partial=true", [(2, (36, 40)), 3, 4, 5]),
        ("summary", ["note", "note"]),
    ],
)
def test_an_old_log_is_guessed_and_says_so(chat, say, memory, sources):
    chat.experiment.set_memories([memory])
    say(*TALK)
    old = from_json(re.sub(r'"sources": \[\{.*?\}\], ', "", to_json(chat.experiment)))
    assert '"sources"' not in json.dumps(old.journal.entries)
    found = last_sources(old)
    assert in_short(found) == sources
    assert all(source.by_words for source in found if source.place is not None)


def test_the_export_gives_sources_in_runs_and_an_import_checks_them(chat, say):
    say(*TALK)
    document = to_document(chat.experiment)
    assert document["turns"][3]["panes"][0]["calls"][0]["sources"] == [
        {"kind": "system"},
        {"kind": "history", "place": 0, "messages": 6},
        {"kind": "question"},
    ]
    with pytest.raises(Problem, match="damaged"):
        from_json(json.dumps(document).replace('"place": 0, "messages": 6', '"messages": 99'))
