"""Where a pane is heading: its turns so far, repeated up to a hundred, with no limit hit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from statistics import mean

from demo.analysis.cost.bills import Bills
from demo.analysis.cost.caching import shared_prefix
from demo.analysis.cost.figures import by_turn
from demo.analysis.cost.prices import Prices
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.pane_turns import PaneTurns
from demo.lab.prompts import count_prompt
from demo.lab.replay import Turn, replay
from demo.lab.specs import state_key
from demo.models.call import Call
from demo.texts import Problem
from memory_strategies import Conversation, Strategy, Summary, SummaryBuffer

PROJECTED_TURNS = 100
MOST_CALLS = 400  # on the turns to come. An agent that makes more has no projection
RECENT_TURNS = 4  # those that stand for the turns to come, if a memory's calls cannot be foreseen


def projection(
    experiment: Experiment,
    pane: Pane,
    prices: Prices,
    after_turn: Callable[[], None] = lambda: None,
) -> tuple[int, float] | None:
    """Tokens and dollars, at the pane's present setting."""
    try:
        strategy = pane.strategy
    except Problem:  # an imported thread may name a strategy that is not loaded here
        return None
    if not any(answer.reply for answer in pane.answers.values()):
        return None
    calls_a_turn = mean(len(answer.call_places) for answer in pane.answers.values())
    if calls_a_turn * PROJECTED_TURNS > MOST_CALLS:
        return None
    if strategy.needs_model and type(strategy) not in (Summary, SummaryBuffer):
        return _like_its_recent_turns(experiment, pane, prices)  # a student's job may not end
    tokens, usd, last_own = 0, 0.0, None
    for call in replay(_turns_to_come(PaneTurns(experiment, pane), strategy), strategy):
        if not (call.fits and call.turn.answer):
            return None
        for one in [*call.earlier, call]:
            tokens += one.tokens + one.reply_tokens
            prefix = shared_prefix(one.previous, one.messages, one.message_tokens)
            usd += prices.bill(one.tokens, one.reply_tokens, prefix).usd
        for own in call.turn.memory_calls:
            tokens += own.tokens
            usd += prices.bill_call(own, last_own).usd
            last_own = own
        after_turn()
    return tokens, usd


def _turns_to_come(so_far: PaneTurns, strategy: Strategy) -> Iterator[Turn]:
    """The summaries that a memory has written stand for those that it would write."""
    counter = so_far.counter(-1)
    updates = so_far.pane.updates_of(state_key(strategy))
    calls = [call for update in updates for call in update.calls if call.reply.strip()]
    word_count = getattr(strategy, "max_words", 0)
    written = [(call.reply, call.reply_tokens) for call in calls]
    notes = cycle(written or [("word " * word_count, word_count)])

    def brought_up_to_date(talk: Conversation, made: list[Call]) -> Conversation:
        while strategy.needs_model and (job := strategy.next_job(talk)):
            note, note_tokens = next(notes)
            talk = replace(talk, notes=job.finish(note))
            message_tokens, tokens, _ = count_prompt(job.messages, counter)
            made.append(
                Call(
                    purpose=job.purpose,
                    model="",
                    messages=job.messages,
                    message_tokens=message_tokens,
                    tokenizer=counter.name,
                    prompt_tokens=tokens,
                    reply_tokens=note_tokens,
                )
            )
        return talk

    steps = [step for step, answer in enumerate(so_far.answers) if answer.reply]
    made: list[Call] = []  # a patient may come before the first turn
    first = replace(so_far.conversation(steps[0]), counter=counter, scratchpad=())
    talk = brought_up_to_date(first, made)
    for step in islice(cycle(steps), max(PROJECTED_TURNS, len(steps))):
        answer, then = so_far.answers[step], so_far.conversation(step)
        asked = brought_up_to_date(replace(talk, question=then.question, system=then.system), made)
        exchange = so_far.pane.history[answer.history_count : answer.history_count_after]
        answered = replace(asked, history=[*talk.history, *exchange], question="")
        talk = brought_up_to_date(answered, made)
        # Only its reply is repeated: the call that it records was made on a shorter history.
        reply = answer.model_copy(update={"calls": [], "given_tokens": answer.reply_tokens})
        yield Turn(asked.with_scratchpad(then.scratchpad), reply, made)
        made = []


def _like_its_recent_turns(
    experiment: Experiment, pane: Pane, prices: Prices
) -> tuple[int, float] | None:
    rows = [row for row in by_turn(experiment, pane) if row.memory == pane.memory]
    recent = [row for row in rows if row.reply][-RECENT_TURNS:]
    given = any(answer.imported for answer in pane.answers.values())  # it caught up all at once
    if given or not recent or len(rows) < len(experiment.turns):
        return None
    bills, to_go = Bills(experiment, prices), max(PROJECTED_TURNS - len(rows), 0)
    tokens = sum(row.tokens for row in rows) + round(to_go * mean(row.tokens for row in recent))
    usd = sum(bills.of(row.calls).usd for row in rows)
    return tokens, usd + to_go * mean(bills.of(row.calls).usd for row in recent)
