"""A turn: one question goes to every pane at once, and their answers join the log."""

import asyncio
import time
from collections.abc import Callable
from typing import Literal

from langchain_core.messages import HumanMessage

from demo.lab.asking import LiveTurn, Round, closed, together
from demo.lab.conversations import conversation_now
from demo.lab.events import Answer, TurnAnswered
from demo.lab.experiment import Experiment
from demo.lab.forecast import next_prefixes
from demo.lab.limits import check_message
from demo.lab.memory_updates import MemoryUpdater
from demo.lab.pane import Pane
from demo.lab.profiles import Profiles
from demo.lab.specs import parse_memory
from demo.models.call import new_id
from demo.models.model import Model
from demo.models.recordings import Recordings
from demo.texts import Problem, notice
from memory_strategies.tokens import TokenCounter


class Chat:
    """An experiment with a model to answer it. asides.py and batches.py build on this."""

    def __init__(
        self,
        experiment: Experiment,
        model: Model,
        profiles: Profiles | None = None,
        visitor: str = "",
        recordings: Recordings | None = None,
    ) -> None:
        self.experiment, self.model, self.visitor = experiment, model, visitor
        self.profiles = profiles or Profiles()
        self.recordings = recordings or Recordings()
        self.updater = MemoryUpdater(experiment, self.profiles, when_done=self.look_ahead)
        self.prefers: Literal["recorded", "live"] | None = None  # if the user has said
        self.live: LiveTurn | None = None
        self.progress: tuple[int, int] | None = None  # of a batch: how many are done, and in all
        self.one_at_a_time = asyncio.Lock()

    @property
    def playable(self) -> Recordings:
        """The recordings that may answer in this chat."""
        if self.prefers == "live":
            return Recordings()
        # A lesson's explanation speaks of its recording, so that plays whatever the model is.
        if self.prefers == "recorded" or self.experiment.settings.lesson:
            return self.recordings
        return self.recordings.playable_with(self.model)

    @property
    def counter(self) -> TokenCounter:
        return self.playable.counter(self.model)

    async def send(self, question: str) -> None:
        check_message(question)
        async with self.one_at_a_time:
            await self.experiment.sync()
            if self.experiment.journal.deleted:
                raise Problem("thread_gone")
            await self._turn(new_id(), question, self.experiment.panes)

    async def retry(self) -> None:
        async with self.one_at_a_time:
            if panes := self.experiment.failed_panes:
                last = self.experiment.turns[-1]
                await self._turn(last.turn, last.question, panes)

    async def _turn(self, turn_id: str, question: str, panes: list[Pane]) -> None:
        answers = {pane.id: Answer(pane=pane.id, memory=pane.memory) for pane in panes}
        round_, asked_at = self.new_round(), time.time()
        self.live = LiveTurn(turn_id, question, answers, round_)
        try:
            await together([self.answer(round_, answer, question) for answer in answers.values()])
        finally:  # a turn that was stopped is logged too, because its calls were paid for
            calls = [call for answer in answers.values() for call in answer.calls]
            turn = TurnAnswered(
                turn=turn_id,
                user=HumanMessage(question),
                answers=closed(answers.values()),
                at=asked_at,
                recorded=bool(calls) and all(call.recorded for call in calls),
            )
            self.experiment.add(turn)
            self.live = None
            await asyncio.shield(self.experiment.sync())
        # A pane whose state is behind may have failed for that very reason, so it tries again.
        due = [pane for pane in panes if answers[pane.id].reply or pane.update_error]
        self.start_memory_updates(due, after_turn=turn_id)

    async def answer(
        self, round_: Round, answer: Answer, question: str, purpose: str = "answer"
    ) -> None:
        """Put the question to one pane, and fill in `answer`."""
        try:
            strategy = parse_memory(answer.memory)
        except Problem as problem:
            answer.error = problem.notice
            return
        if strategy.needs_model:
            is_up_to_date = await self.updater.catch_up(answer.pane, strategy, round_, question)
            answer.warning = None if is_up_to_date else notice("memory_behind")
        pane = self.experiment.panes_by_id[answer.pane]
        if strategy.uses_store:
            answer.profile = self.profiles.facts_for(self.experiment)
        conversation = conversation_now(
            self.experiment, pane, strategy, round_.counter, question, answer.profile
        )
        await round_.answer(answer, strategy, conversation, self.experiment.settings, purpose)

    def new_round(self, awaited: Callable[[], bool] = lambda: True) -> Round:
        return Round(self.model, self.visitor, self.playable, awaited)

    def start_memory_updates(self, panes: list[Pane], after_turn: str | None = None) -> None:
        """Update the memories in the background. The next question waits for them."""
        self.updater.start(panes, self.new_round(awaited=self.one_at_a_time.locked), after_turn)

    async def settle(self) -> None:
        """Wait until every memory is written."""
        async with self.one_at_a_time:
            await self.updater.wait()

    def look_ahead(self, typing: bool = False) -> None:
        """Tell the model how the next prompts will begin, so that it can read them early.

        After a recorded or imported turn no live one is likely, unless the user is typing it.
        """
        last = self.experiment.turns[-1:]
        playing = any(turn.recorded or any(a.imported for a in turn.answers) for turn in last)
        if not self.live and (typing or not playing):
            self.model.expect(
                lambda: next_prefixes(
                    self.experiment, self.profiles, self.model.counter, self.updater.is_updating
                )
            )
