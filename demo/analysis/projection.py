"""Where a pane is heading: its turns so far, repeated up to a hundred, with no limit hit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from statistics import mean

from langchain_core.messages import BaseMessage

from demo.analysis.caching import shared_start
from demo.analysis.cost import Bills
from demo.analysis.figures import by_turn
from demo.analysis.prices import Prices
from demo.analysis.scales import Weighed
from demo.analysis.what_if import WhatIf
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.prompts import build_prompt
from demo.lab.specs import notes_key
from demo.texts import Problem
from memory_strategies import Strategy, Summary, SummaryBuffer

PROJECTED_TURNS = 100
RECENT_TURNS = 4  # those that stand for the turns to come, if a memory's calls cannot be foreseen


def projection(
    experiment: Experiment,
    pane: Pane,
    prices: Prices,
    after_turn: Callable[[], None] = lambda: None,
) -> tuple[int, float] | None:
    """Tokens and dollars, at the pane's present setting."""
    try:
        strategy, what_if = pane.strategy, WhatIf(experiment, pane)
        if not any(answer.reply for answer in what_if.answers):
            return None
        if strategy.needs_model and type(strategy) not in (Summary, SummaryBuffer):
            return _like_its_recent_turns(experiment, pane, prices)  # a student's job may not end
        tokens, usd = 0, 0.0
        last: dict[str, list[Weighed]] = {}
        for purpose, prompt, reply_tokens in _calls(what_if, strategy):
            prompt_tokens = sum(message.tokens for message in prompt) + what_if.scales(-1).primer
            start = shared_start(last.get(purpose, []), prompt)
            last[purpose] = prompt
            tokens += prompt_tokens + reply_tokens
            usd += prices.bill(prompt_tokens, reply_tokens, start).usd
            after_turn()
        return tokens, usd
    except Problem as problem:
        if problem.notice.key == "call_stopped":
            raise
        return None


def _calls(what_if: WhatIf, strategy: Strategy) -> Iterator[tuple[str, list[Weighed], int]]:
    """Each call's purpose, prompt and reply tokens. Notes that it has written stand for others."""
    scales, updates = what_if.scales(-1), what_if.pane.updates_of(notes_key(strategy))
    calls = [call for update in updates for call in update.calls if call.reply.strip()]
    word_count = getattr(strategy, "max_words", 0)
    written = [(call.reply, call.reply_tokens) for call in calls]
    notes = cycle(written or [("word " * word_count, word_count)])
    steps = [step for step, answer in enumerate(what_if.answers) if answer.reply]
    talk = replace(what_if.conversation(steps[0]), counter=scales)

    def bring_up_to_date() -> Iterator[tuple[str, list[Weighed], int]]:
        nonlocal talk
        while strategy.needs_model and (job := strategy.next_job(talk)):
            note, note_tokens = next(notes)
            talk = replace(talk, notes=job.finish(note))
            yield job.purpose, scales.weigh_all(job.messages), note_tokens

    yield from bring_up_to_date()  # a patient may come before the first turn
    for step in islice(cycle(steps), max(PROJECTED_TURNS, len(steps))):
        answer, asked = what_if.answers[step], what_if.turn(step).user
        system = answer.system.content if answer.system else ""
        talk = replace(talk, question=asked.content, system=system)
        yield "answer", scales.weigh_all(build_prompt(strategy, talk)), answer.reply_tokens
        exchange: list[BaseMessage] = [m.langchain for m in (asked, answer.reply) if m]
        talk = replace(talk, history=[*talk.history, *exchange])
        yield from bring_up_to_date()


def _like_its_recent_turns(
    experiment: Experiment, pane: Pane, prices: Prices
) -> tuple[int, float] | None:
    rows = [row for row in by_turn(experiment, pane) if row.memory == pane.memory]
    recent = [row for row in rows if row.reply][-RECENT_TURNS:]
    given = any(answer.given for answer in pane.answers.values())  # it caught up all at once
    if given or not recent or len(rows) < len(experiment.turns):
        return None
    bills, to_go = Bills(experiment, prices), max(PROJECTED_TURNS - len(rows), 0)
    tokens = sum(row.tokens for row in rows) + round(to_go * mean(row.tokens for row in recent))
    usd = sum(bills.of(row.calls).usd for row in rows)
    return tokens, usd + to_go * mean(bills.of(row.calls).usd for row in recent)
