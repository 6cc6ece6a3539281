"""A summary's pane says when its notes are not as usual."""

from memory_strategies.summaries import budget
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


def test_a_budget_holds_when_the_summariser_fails_and_the_pane_says_what_was_left_out(
    window, server, run
):
    server.fault = lambda body: (400, "No.") if is_summariser(body) else None
    long_messages = [f"{n} " + "word " * 100 for n in range(4)]
    chatting(tab := window(), *long_messages, memories=["summary_buffer:max_tokens=300"])
    assert budget.EXCHANGES_LEFT_OUT in settled_text(tab, run)
    assert "Replaced by" not in tab.text
    turns = tab.process.visitor.chats[tab.thread].experiment.turns
    assert all(turn.answers[0].call.prompt_tokens <= 300 for turn in turns)


def test_a_compaction_is_made_before_the_question_that_needs_it(window, server, run):
    long_messages = [f"{n} " + "word " * 100 for n in range(3)]
    chatting(tab := window(), *long_messages, memories=["summary_buffer:max_tokens=340"])
    text = settled_text(tab, run)
    assert "To fit its" not in text and "Replaced by" in text and "summariser call" in text
    answered = [body for body in server.requests if not is_summariser(body)]
    assert answered[-1]["messages"][1]["content"].startswith("Summary of the conversation")


def test_the_pane_says_which_summary_it_is(window, run):
    chatting(tab := window(), "I am Ana", memories=["summary", "summary:rewrite=true"])
    text = settled_text(tab, run)
    assert "every few exchanges in a note" in text and "Rewrites one summary" in text
