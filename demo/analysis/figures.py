"""The figures of an experiment, read from its call records."""

from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import mean

from demo.analysis.what_if import WhatIf
from demo.lab.experiment import Experiment
from demo.lab.prompts import Moment, token_split
from demo.lab.state import Pane
from demo.models.call import Call
from demo.texts import Problem
from memory_strategies import Buffer

PRICED_MODELS = [
    "gpt-4o-mini",
    "gpt-4o",
    "gpt-5-mini",
    "gpt-5",
    "claude-sonnet-4-5",
    "gemini-2.5-flash",
]
PROJECTED_TURNS = 100


@dataclass(frozen=True)
class TurnFigures:
    """One pane on one turn."""

    turn: int
    memory: str
    prompt: int
    system: int
    history: int
    question: int
    reported: int | None
    reply: int
    upkeep: int  # the memory's own calls, prompts and replies
    tokens: int
    total: int
    context_share: float | None
    seconds: float
    queued: float
    estimated: bool
    calls: list[Call]


def by_turn(experiment: Experiment, pane: Pane) -> list[TurnFigures]:
    found, total = [], 0
    for number, turn in enumerate(list(experiment.turns), 1):
        answer = pane.own_answer(turn)
        if answer is None:
            continue
        call, upkeep = answer.call, upkeep_calls(experiment, pane, number - 1)
        calls = [*answer.calls, *upkeep]
        tokens = sum(made.tokens for made in calls)
        total += tokens
        context = call and min(filter(None, [call.context, answer.context_limit]), default=None)
        found.append(
            TurnFigures(
                number,
                answer.memory,
                call.prompt_tokens if call else 0,
                *token_split(answer),
                reported=call.usage.input_tokens if call and call.usage else None,
                reply=call.reply_tokens if call else 0,
                upkeep=sum(made.tokens for made in upkeep),
                tokens=tokens,
                total=total,
                context_share=call.prompt_tokens / context if call and context else None,
                seconds=sum(made.seconds for made in answer.calls),
                queued=sum(made.queued for made in answer.calls),
                estimated=any(made.estimated for made in calls),
                calls=calls,
            )
        )
    return found


def upkeep_calls(experiment: Experiment, pane: Pane, number: int) -> list[Call]:
    """A memory's own calls on a turn, from 0. Those made ahead of the next count on the last."""
    ids: list[str | None] = [turn.turn for turn in experiment.turns[number : number + 1]]
    if number >= len(experiment.turns) - 1:
        ids.append(None)
    return [call for turn_id in ids for call in pane.upkeep.get(turn_id, [])]


def total_tokens(experiment: Experiment, pane: Pane, turns: int) -> int:
    """All that a pane has spent by the end of so many turns, its memory's own calls included."""
    ids: list[str | None] = [turn.turn for turn in experiment.turns[:turns]]
    answers = filter(None, map(pane.own_answer, experiment.turns[:turns]))
    if turns >= len(experiment.turns):
        ids.append(None)
    upkeep = (call for turn_id in ids for call in pane.upkeep.get(turn_id, []))
    return sum(call.tokens for a in answers for call in a.calls) + sum(c.tokens for c in upkeep)


def aside_calls(experiment: Experiment, pane: Pane) -> list[Call]:
    answers = [answer for aside in list(experiment.asides) for answer in aside.answers]
    return [call for answer in answers if answer.pane == pane.id for call in answer.calls]


def break_even(experiment: Experiment, pane: Pane) -> int | None:
    """The turn since which this pane's total is below a buffer's, or None if it is not.

    The buffer is a pane that sent its whole history on every turn, or else a what-if on this
    pane's replies.
    """
    own = by_turn(experiment, pane)
    for other in experiment.panes:
        theirs = by_turn(experiment, other)
        as_a_buffer = [row.turn for row in theirs if _sent_everything(experiment, other, row)]
        if as_a_buffer == [row.turn for row in own]:
            costs = [row.tokens for row in theirs]
            break
    else:
        what_if, buffer = WhatIf(experiment, pane), Buffer()
        costs = [what_if.preview(row.turn - 1, buffer).tokens + row.reply for row in own]
    since, buffer_total = None, 0
    for row, cost in zip(own, costs, strict=False):
        buffer_total += cost
        since = (since or row.turn) if row.total < buffer_total else None
    return since


def _sent_everything(experiment: Experiment, pane: Pane, figures: TurnFigures) -> bool:
    call = pane.answers[experiment.turns[figures.turn - 1].turn].call
    if call is None or figures.upkeep or not figures.tokens:
        return False
    moment = Moment.at(experiment, pane, figures.turn - 1)
    sources = call.sources or moment.sources(call)
    return sum(s.messages for s in sources if s.kind == "history") == len(moment.history)


@lru_cache(maxsize=8192)
def price(model: str, prompt: int, reply: int) -> float | None:
    """US dollars at the list prices that genai-prices ships, with no discount for caching."""
    from genai_prices import Usage, calc_price

    try:
        usage = Usage(input_tokens=prompt, output_tokens=reply)
        return float(calc_price(usage, model.removeprefix("openai/")).total_price)
    except LookupError:
        return None


def cost(calls: list[Call], model: str) -> float:
    return sum(price(model, call.charged_prompt, call.reply_tokens) or 0 for call in calls)


def model_to_price(experiment: Experiment) -> str:
    """The model that answered if it has a price, and else a common one."""
    answers = experiment.turns[-1].answers if experiment.turns else []
    names = [answer.call.model for answer in answers if answer.call]
    return next((name for name in names if price(name, 1, 1)), PRICED_MODELS[0])


def projection(experiment: Experiment, pane: Pane, model: str) -> tuple[int, float] | None:
    """Tokens and dollars by turn 100, if the turns so far were repeated and no limit were hit."""
    own = [row for row in by_turn(experiment, pane) if row.reply]
    if not own:
        return None
    spent = [call for row in by_turn(experiment, pane) for call in row.calls]
    tokens, dollars = sum(call.tokens for call in spent), cost(spent, model)
    to_go = max(PROJECTED_TURNS - len(experiment.turns), 0)
    try:
        strategy = pane.strategy
    except Problem:
        return None
    if strategy.needs_model:  # its notes have a length limit, so later turns cost about the same
        recent = own[-4:]
        tokens += round(to_go * mean(row.tokens for row in recent))
        return tokens, dollars + to_go * mean(cost(row.calls, model) for row in recent)

    what_if, last = WhatIf(experiment, pane), own[-1].turn - 1
    moment, history = Moment.at(experiment, pane, last), list(pane.history)
    for row in (own[n % len(own)] for n in range(to_go)):
        turn = experiment.turns[row.turn - 1]
        future = replace(moment, history=history, question=turn.user.content)
        prompt = what_if.preview(last, strategy, future).tokens
        tokens += prompt + row.reply
        dollars += price(model, prompt, row.reply) or 0
        history = [*history, turn.user, *filter(None, [pane.answers[turn.turn].reply])]
    return tokens, dollars
