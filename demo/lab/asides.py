"""Questions beside the conversation. Their calls are counted, but they enter no history."""

import asyncio
from collections.abc import Awaitable, Sequence
from functools import partial

from demo.lab.asking import LiveTurn, closed, together
from demo.lab.chat import Chat
from demo.lab.conversations import conversation_at
from demo.lab.events import Answer, AskedAside
from demo.lab.pane import Pane
from demo.lab.pane_turns import PaneTurns
from demo.lab.prompts import Prompt
from demo.models.failures import is_lasting
from demo.texts import Problem
from memory_strategies import Strategy


async def quiz(chat: Chat) -> None:
    """Ask every pane about every tracked fact."""
    experiment = chat.experiment
    async with chat.one_at_a_time:
        for question in [fact.question for fact in experiment.settings.facts if fact.question]:
            round_ = chat.new_round()
            answers = [Answer(pane=pane.id, memory=pane.memory) for pane in experiment.panes]
            work = [chat.answer(round_, answer, question, "quiz") for answer in answers]
            turns = len(experiment.turns)
            aside = AskedAside(kind="quiz", question=question, turns=turns, answers=answers)
            await _ask(chat, aside, work)
            if all(is_lasting(answer.error) for answer in answers):
                return


async def ask_again(
    chat: Chat, number: int, strategies: dict[Pane, Strategy], context_window: int | None = None
) -> None:
    """Send what the replay of a past turn gives at these settings."""
    experiment, settings = chat.experiment, chat.experiment.settings

    def replayed(pane: Pane, strategy: Strategy) -> Prompt:
        turns = PaneTurns(experiment, pane, chat.counter)
        return turns.call_on(number, strategy, context_window).prompt()

    async with chat.one_at_a_time:
        turn, round_ = experiment.turns[number], chat.new_round()
        answers, work = {}, []
        for pane, strategy in strategies.items():
            answers[pane.id] = answer = Answer(pane=pane.id, memory=strategy.spec)
            if strategy.uses_store:
                answer.profile = pane.answers[turn.turn].profile
            conversation = conversation_at(experiment, pane, number)
            prompt = partial(replayed, pane, strategy)
            work.append(round_.answer(answer, strategy, conversation, settings, "what_if", prompt))
        question = turn.question
        chat.live = LiveTurn(turn.turn, question, answers, round_, again=number)
        asked = list(answers.values())
        aside = AskedAside(kind="what_if", question=question, turns=number, answers=asked)
        await _ask(chat, aside, work)
    # The turn keeps the reply that it had, so a failure is told once and is not shown with it.
    for pane in strategies:
        error = answers[pane.id].error
        if error and error != pane.answers[turn.turn].error:
            raise Problem(error.key, **error.values)


async def _ask(chat: Chat, aside: AskedAside, work: Sequence[Awaitable[None]]) -> None:
    """`work` fills in the aside's answers."""
    try:
        await together(work)
    finally:
        aside.answers = closed(aside.answers)
        if aside.kind == "quiz" or any(answer.calls for answer in aside.answers):
            chat.experiment.add(aside)
        chat.live = None
        await asyncio.shield(chat.experiment.sync())
