"""The figures of an experiment, read from its call records."""

from dataclasses import dataclass

from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.prompts import token_split
from demo.models.call import Call


@dataclass(frozen=True)
class TurnFigures:
    """One pane on one turn."""

    turn: int
    memory: str
    prompt: int  # in tokens, as are the figures after it. The next three add up to it
    system: int
    remembered: int  # what the memory put between the system prompt and the question
    question: int
    reported: int | None  # the provider's own count of the prompt
    reply: int
    update_tokens: int  # the memory's own calls, prompts and replies
    tokens: int  # all that this turn spent
    total: int  # and all turns so far
    seconds: float
    queued: float
    estimated: bool
    calls: list[Call]


def by_turn(experiment: Experiment, pane: Pane) -> list[TurnFigures]:
    found, total = [], 0
    for number, turn in enumerate(experiment.turns, 1):
        answer = pane.own_answer(turn)
        if answer is None:
            continue
        call, update_calls = answer.call, memory_update_calls(experiment, pane, number - 1)
        calls = [*answer.calls, *update_calls]
        tokens = sum(made.tokens for made in calls)
        total += tokens
        found.append(
            TurnFigures(
                number,
                answer.memory,
                call.prompt_tokens if call else 0,
                *token_split(answer),
                reported=call.usage.input_tokens if call and call.usage else None,
                reply=call.reply_tokens if call else 0,
                update_tokens=sum(made.tokens for made in update_calls),
                tokens=tokens,
                total=total,
                seconds=sum(made.seconds for made in answer.calls),
                queued=sum(made.queued for made in answer.calls),
                estimated=any(made.estimated for made in calls),
                calls=calls,
            )
        )
    return found


def memory_update_calls(experiment: Experiment, pane: Pane, number: int) -> list[Call]:
    """A memory's own calls on a turn, from 0. Those made ahead of the next count on the last."""
    ids: list[str | None] = [turn.turn for turn in experiment.turns[number : number + 1]]
    if number >= len(experiment.turns) - 1:
        ids.append(None)
    return [call for turn_id in ids for call in pane.update_calls.get(turn_id, [])]


def total_tokens(experiment: Experiment, pane: Pane, turns: int) -> int:
    """All that a pane has spent by the end of so many turns, its memory's own calls included."""
    ids: list[str | None] = [turn.turn for turn in experiment.turns[:turns]]
    answers = filter(None, map(pane.own_answer, experiment.turns[:turns]))
    if turns >= len(experiment.turns):
        ids.append(None)
    update_calls = (call for turn_id in ids for call in pane.update_calls.get(turn_id, []))
    return sum(call.tokens for a in answers for call in a.calls) + sum(
        c.tokens for c in update_calls
    )
