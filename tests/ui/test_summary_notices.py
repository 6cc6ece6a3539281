"""A summary's pane says when its notes are not as usual."""

from memory_strategies.summaries import paragraphs
from tests.recording_server import is_summariser
from tests.screens import chatting


def settled_text(tab, run):
    run(tab.process.visitor.chats[tab.thread].settle())
    return tab.go_to("compare").text


def test_the_pane_says_that_a_cut_notes_exchanges_are_sent(window, server, run):
    server.fault = lambda body: "length" if is_summariser(body) else None
    chatting(tab := window(), "My locker is 4821", "And?", memories=["summary"])
    assert "those exchanges are sent word for word" in settled_text(tab, run)
    answered = [body for body in server.requests if not is_summariser(body)]
    assert "> Human: My locker is 4821" in answered[-1]["messages"][1]["content"]


def test_the_pane_says_when_old_notes_were_dropped(window, run, monkeypatch):
    monkeypatch.setattr(paragraphs, "MOST_NOTES", 3)
    long_messages = [f"{n} " + "word " * 300 for n in range(4)]
    chatting(tab := window(), *long_messages[:3], memories=["summary"])
    assert paragraphs.DROPPED not in settled_text(tab, run)
    tab.act("send", text=long_messages[3])
    assert paragraphs.DROPPED in settled_text(tab, run)
