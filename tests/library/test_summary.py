"""A summary's notes: which are rewritten, which are kept, and how long it may grow."""

import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import PromptTemplate

from memory_strategies import Conversation, Job, Summary, SummaryBuffer, from_spec
from memory_strategies.summaries.base import QUOTED
from memory_strategies.summaries.merging import MOST_NOTES
from memory_strategies.summaries.prompt import worded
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
    assert sent == [word for message in history for word in message.text.split()]
    assert all(talk.counter.prompt(job.messages) < 1700 for _, jobs in turns for job in jobs)


def test_a_backlog_gets_the_notes_that_it_would_have_had_turn_by_turn():
    talk = Conversation(history_of(10))
    while job := Summary().next_job(talk):
        talk = replace(talk, notes=job.finish(questions_in(job)))
    assert talk.notes == list(turn_by_turn(Summary(), history_of(10)))[-1][0].notes


def numbers_alone(job):
    """A summariser that loses nothing: a merge is shorter, and has every number."""
    if job.purpose == "merge":
        return " ".join(re.findall(r"\d+", job.messages[-1].text.rpartition("\n\n")[0]))
    return questions_in(job) + " and so on" * 20


@pytest.mark.parametrize("spec", ["summary", "summary_buffer"])
def test_a_chat_of_300_turns_drops_nothing_that_the_model_did_not_condense(spec):
    strategy = from_spec(spec)
    turns = list(turn_by_turn(strategy, history_of(300), numbers_alone))
    sent = " ".join(m.text for m in strategy.select(turns[-1][0]) if m.type == "human")
    assert re.findall(r"\d+", sent) == list(map(str, range(300)))
    assert max(len(talk.notes.get("summary", "").split("\n\n")) for talk, _ in turns) == MOST_NOTES
    merges = [job for _, jobs in turns for job in jobs if job.purpose == "merge"]
    assert 20 < len(merges) < 40


@pytest.mark.parametrize("fault", ["cut", "no shorter"])
def test_notes_that_the_model_cannot_merge_stay_and_it_tries_only_a_few_times(fault):
    def note(job):
        return "word " * 200 if job.purpose == "merge" else questions_in(job)

    def cut(job):
        return fault == "cut" and job.purpose == "merge"

    *_, (talk, jobs) = turn_by_turn(Summary(), history_of(130), note, cut)
    assert re.findall(r"\d+", talk.notes["summary"]) == list(map(str, range(130)))
    assert [job.purpose for job in jobs] == ["summarise", "merge", "merge", "merge"]


def test_a_stored_summary_with_the_old_mark_of_dropped_notes_is_sent_as_it_is():
    state = {"summary": "Ana.\n\n[…]\n\nRex.", "language": "en", "read": 3}
    assert (
        Summary().select(Conversation(history_of(3), notes=state))[0].text.endswith("[…]\n\nRex.")
    )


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


@pytest.mark.parametrize("count", [1, 3])
def test_the_first_spanish_note_is_asked_who_the_user_is(count):
    history = [HumanMessage("Aquí Ximena, la enfermera de turno de esta noche"), AIMessage("Hola")]
    request = Summary().next_job(Conversation(history * count)).messages[-1].text
    assert "quién es el usuario" in request.lower()


@pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainDeprecationWarning")
def test_rewrite_sends_and_keeps_the_texts_that_conversation_summary_memory_does():
    from langchain_classic.memory import ConversationSummaryMemory

    replies = [f"Summary {n}.\n\n" + "It goes {on}. " * 200 * n for n in range(4)]
    asked = []

    class Summariser(FakeListChatModel):
        def _call(self, messages, *args, **options):
            asked.append(messages)
            return replies[len(asked) - 1]

    template = worded("rewrite", "en", summary="{summary}", new_lines="{new_lines}", words=150)
    theirs = ConversationSummaryMemory(
        llm=Summariser(responses=[]), prompt=PromptTemplate.from_template(template)
    )
    history, ours = [], Summary(rewrite=True)
    for n in range(4):
        history += [
            HumanMessage(f"I want you to know my fact {{{n}}}"),
            AIMessage("A\nreply"),
        ]
    turns = turn_by_turn(ours, history, note=lambda job: replies[len(asked) - 1])
    for question, reply in zip(history[::2], history[1::2], strict=True):
        theirs.save_context({"input": question.text}, {"output": reply.text})
        talk, [job] = next(turns)
        assert [(m.type, m.text) for m in job.messages] == [(m.type, m.text) for m in asked[-1]]
        summary = theirs.load_memory_variables({})["history"]
        assert ours.select(talk)[0].text == f"Summary of the conversation so far:\n{summary}"
        assert job.max_tokens > talk.counter.prompt(job.messages)  # room to copy all of it


def test_a_rewrite_that_runs_on_without_end_keeps_the_last_summary_and_quotes_the_exchange():
    def cut(job):
        return "ask 1" in job.messages[0].text

    *_, (talk, _) = turn_by_turn(Summary(rewrite=True), history_of(2), lambda job: "Ana.", cut)
    assert talk.notes["summary"] == "Ana.\n\n> Human: ask 1\n> AI: reply 1"


@pytest.mark.parametrize(
    "greeting", ["Aquí Ximena, enfermera de turno.", "Buenas, al habla Maite.", "Soy Iker"]
)
def test_a_greeting_is_too_short_to_tell_a_language_by_so_its_reply_counts(greeting):
    history = [HumanMessage(greeting), AIMessage("Hola, ¿en qué puedo ayudarte hoy?")]
    request = Summary().next_job(Conversation(history)).messages[-1]
    assert request.text.startswith("¿Quién es el usuario")
