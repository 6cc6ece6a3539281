"""A summary buffer with `max_tokens`: it fits, it compacts rarely, and it says what it lacks."""

import warnings
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda

from memory_strategies import Conversation, SummaryBuffer, as_runnable
from memory_strategies.summaries import budget
from memory_strategies.trim import BudgetTooSmall


def exchanges_of(sizes):
    return [
        [HumanMessage(f"q{n} " + "word " * asked), AIMessage(f"a{n} " + "word " * answered)]
        for n, (asked, answered) in enumerate(sizes)
    ]


def asked_in_turn(strategy, exchanges, note=lambda job: "A short note of eight words or so."):
    """Before each question, the conversation and the jobs that were run for it."""
    talk = Conversation([], system="Be brief.")
    for exchange in exchanges:
        talk, jobs = replace(talk, question=exchange[0].text), []
        while job := strategy.next_job(talk):
            jobs.append(job)
            try:
                talk = replace(talk, notes=job.finish(note(job)))
            except ValueError:
                break
        yield talk, jobs
        talk = replace(talk, history=[*talk.history, *exchange])


def test_the_prefix_is_left_alone_until_the_prompt_would_pass_the_budget():
    strategy = SummaryBuffer(max_tokens=1000)
    turns = list(asked_in_turn(strategy, exchanges_of([(20, 40)] * 60)))
    for (before, _), (talk, jobs) in pairwise(turns):
        grown = [*strategy.prompt(before), talk.history[-1], talk.question_message]
        assert bool(jobs) == (talk.counter.prompt(grown) > 1000)
        if not jobs:
            assert [m.text for m in strategy.prompt(talk)] == [m.text for m in grown]
    assert 3 <= sum(bool(jobs) for _, jobs in turns) <= 6
    assert not any(strategy.left_out(talk) for talk, _ in turns)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(st.tuples(*[st.sampled_from([1, 30, 150, 700])] * 2), min_size=1, max_size=12),
    st.sampled_from([60, 300, 1000]),
    st.sampled_from(["", "Short.", "A wordy note. " * 60]),
)
def test_no_prompt_passes_the_budget_whatever_the_summariser_writes(sizes, max_tokens, note):
    strategy = SummaryBuffer(max_tokens=max_tokens)
    for talk, _ in asked_in_turn(strategy, exchanges_of(sizes), lambda job: note):
        if talk.counter.prompt([*talk.system_messages, talk.question_message]) > max_tokens:
            with pytest.raises(BudgetTooSmall):
                strategy.prompt(talk)
            continue
        assert talk.counter.prompt(strategy.prompt(talk)) <= max_tokens
        has_all = strategy.select(talk) == SummaryBuffer().select(talk)
        assert has_all == (not strategy.left_out(talk))


def test_a_summary_that_outgrows_its_share_is_merged():
    strategy = SummaryBuffer(max_tokens=400)
    turns = list(asked_in_turn(strategy, exchanges_of([(20, 40)] * 100), lambda job: "Note " * 30))
    assert "merge" in {job.purpose for _, jobs in turns for job in jobs}
    assert not any(strategy.left_out(talk) for talk, _ in turns)


def test_a_compaction_gives_up_on_merging_after_three_that_fail():
    def note(job):
        return "Note " * (300 if job.purpose == "merge" else 60)

    turns = asked_in_turn(SummaryBuffer(max_tokens=1000), exchanges_of([(20, 40)] * 60), note)
    assert max(sum(job.purpose == "merge" for job in jobs) for _, jobs in turns) == 3


def test_a_long_question_takes_no_note_from_the_turns_after_it():
    strategy, sizes = SummaryBuffer(max_tokens=400), [*[(20, 40)] * 12, (360, 1), (1, 1)]
    *_, (long, _), (after, _) = asked_in_turn(strategy, exchanges_of(sizes))
    assert strategy.left_out(long) == budget.NOTES_LEFT_OUT
    assert after.notes["summary"].startswith(long.notes["summary"].partition("\n\n")[0])
    assert not strategy.left_out(after)


def test_in_a_chain_a_failed_summary_still_fits_and_warns_of_what_was_left_out():
    memory = as_runnable(SummaryBuffer(max_tokens=200), RunnableLambda(lambda _: AIMessage("")))
    messages = [*sum(exchanges_of([(20, 40)] * 6), []), HumanMessage("And?")]
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        sent = memory.invoke(messages)
    assert sent == messages[-5:]
    assert budget.EXCHANGES_LEFT_OUT in [str(one.message) for one in warned]
