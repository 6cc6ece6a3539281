"""A summary's notes: which are rewritten, which are kept, and how long it may grow."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage

from memory_strategies import Conversation, Job, Summary, SummaryBuffer, from_spec
from memory_strategies.summaries.paragraphs import DROPPED, MOST_NOTES, QUOTED
from tests.conftest import history_of


def questions_in(job):
    return ", ".join(message.text for message in job.messages[1:-1:2])


def turn_by_turn(strategy, history, note=questions_in, cut=lambda job: False):
    """After each turn, the conversation and the jobs that were run for it."""
    talk = Conversation([], "?", "S")
    for count in range(2, len(history) + 1, 2):
        talk, jobs = replace(talk, history=history[:count]), []
        while job := strategy.next_job(talk):
            talk = replace(talk, notes=job.notes_from(note(job), cut(job)))
            jobs.append(job)
        yield talk, jobs


def test_it_makes_a_call_a_turn_and_rewrites_only_the_newest_note():
    turns = list(turn_by_turn(Summary(), history_of(6)))
    assert [len(jobs) for _, jobs in turns] == [1] * 6
    assert [message.text for message in Summary().prompt(turns[-1][0])] == [
        "S",
        "Summary of the conversation so far:\nask 0, ask 1, ask 2, ask 3\n\nask 4, ask 5",
        "Noted.",
        "?",
    ]


def test_a_note_is_kept_whole_however_long():
    wordy = "One two three. " * 40 + "The dose is now 4 mg."
    job = Summary(max_words=10).next_job(Conversation(history_of(1)))
    assert job.finish(wordy)["summary"] == wordy


def test_a_note_is_asked_for_in_the_conversations_language():
    def request_for(text):
        return Summary().next_job(Conversation([HumanMessage(text), AIMessage("Ok")])).messages[-1]

    assert "60 palabras" in request_for("Hola, mi nombre es Juan").text
    assert "in French" in request_for("Bonjour, je m'appelle Jeanne et j'ai mal à la tête").text


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    st.lists(st.tuples(*[st.sampled_from([1, 9, 150, 900])] * 2), min_size=1, max_size=6),
    st.sampled_from(["summary", "summary_buffer:k=0,batch=1", "summary_buffer:k=1,batch=3"]),
)
def test_every_word_is_noted_once_or_sent_and_every_call_fits(sizes, spec):
    history = [
        kind("".join(f"{letter}{n}x{word} " for word in range(size)))
        for n, pair in enumerate(sizes)
        for kind, letter, size in zip((HumanMessage, AIMessage), "qa", pair, strict=True)
    ]

    def all_that_it_read(job):
        return " ".join(message.text for message in job.messages[1:-1])

    strategy = from_spec(spec)
    turns = list(turn_by_turn(strategy, history, all_that_it_read))
    talk = turns[-1][0]
    sent = [word for m in strategy.select(talk) for word in m.text.split() if "x" in word]
    if not strategy.remarks(talk.notes):
        assert sent == [word for message in history for word in message.text.split()]
    assert all(talk.counter.prompt(job.messages) < 1700 for _, jobs in turns for job in jobs)


def test_a_backlog_gets_the_notes_that_it_would_have_had_turn_by_turn():
    talk = Conversation(history_of(10))
    while job := Summary().next_job(talk):
        talk = replace(talk, notes=job.finish(questions_in(job)))
    assert talk.notes == list(turn_by_turn(Summary(), history_of(10)))[-1][0].notes


def test_a_chat_of_300_turns_keeps_its_first_note_and_its_latest_and_says_so():
    turns = [talk.notes for talk, _ in turn_by_turn(Summary(), history_of(300))]
    assert Summary().remarks(turns[119]) == [] and Summary().remarks(turns[120]) == [DROPPED]
    notes = turns[-1]["summary"].split("\n\n")
    assert len(notes) == MOST_NOTES
    assert notes[:3] == ["ask 0, ask 1, ask 2, ask 3", "[…]", "ask 188, ask 189, ask 190, ask 191"]


def test_exchanges_whose_note_was_cut_are_quoted_in_its_place_and_the_summary_goes_on():
    history = history_of(9)
    history[11] = AIMessage("Two\n\nparagraphs")
    *_, (talk, _) = turn_by_turn(Summary(), history, cut=lambda job: "ask 7" in questions_in(job))
    first, quoted, last = talk.notes["summary"].split("\n\n")
    assert (first, last) == ("ask 0, ask 1, ask 2, ask 3", "ask 8")
    assert quoted.startswith("> Human: ask 4\n> AI: reply 4") and "> paragraphs" in quoted
    assert Summary().remarks(talk.notes) == [QUOTED]


def test_a_students_job_keeps_no_text_that_was_cut():
    job = Job("note", [HumanMessage("Sum up")], 5, lambda reply: {"note": reply})
    with pytest.raises(ValueError, match="token limit"):
        job.notes_from("She is not", cut=True)


def test_a_summary_that_was_one_text_is_kept_and_added_to():
    talk = Conversation(history_of(3), notes={"summary": "Ana.", "language": "en", "read": 2})
    job = Summary().next_job(talk)
    assert job.finish(questions_in(job))["summary"] == "Ana.\n\nask 2"


def test_a_summary_buffer_calls_once_a_batch_and_leaves_the_start_of_its_prompt_alone():
    turns = list(turn_by_turn(SummaryBuffer(), history_of(12)))
    assert [len(jobs) for _, jobs in turns] == [0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0]
    sent = [[message.text for message in SummaryBuffer().select(talk)] for talk, _ in turns]
    assert [sum(text.startswith("ask") for text in texts) for texts in sent][4:10] == [
        5,
        2,
        3,
        4,
        5,
        2,
    ]
    assert sent[8][: len(sent[5])] == sent[5] and sent[9][0].startswith(sent[8][0])


def test_a_patients_report_has_a_note_that_is_never_rewritten():
    talk = Conversation(history_of(3), report_exchange=0)
    while job := Summary().next_job(talk):
        talk = replace(talk, notes=job.finish(questions_in(job)))
    assert talk.notes["summary"] == "ask 0\n\nask 1, ask 2"


def test_a_later_note_on_several_exchanges_is_asked_for_in_the_users_words():
    requests = [jobs[-1].messages[-1].text for _, jobs in turn_by_turn(Summary(), history_of(7))]
    assert ["own words" in text for text in requests] == [False] * 5 + [True] * 2
