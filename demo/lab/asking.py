"""Putting one question to one pane. Equal requests made together are sent once."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from demo.lab.events import Answer, Settings
from demo.lab.prompts import Moment, build_prompt
from demo.lab.sources import in_runs, trace
from demo.models.call import Call, Message, Request, new_id
from demo.models.model import Model
from demo.texts import Problem, notice
from memory_strategies import Strategy

PATIENCE_SECONDS = 1
SCORES_KEPT = 200  # only the best are logged, or a long chat's log would grow too fast


@dataclass
class Round:
    """The calls of one turn. Each pane is still charged what it would have sent alone."""

    model: Model
    visitor: str
    awaited: Callable[[], bool] = lambda: True  # whether the user is waiting for these calls
    _sent: dict[str, tuple[asyncio.Task[Call], list[Call]]] = field(default_factory=dict)
    _preparing: list[asyncio.Task[Request]] = field(default_factory=list)
    _asked_by: dict[str, str] = field(default_factory=dict)  # each pane's key in `_sent`

    async def ask(self, request: Request, calls: list[Call], pane: str) -> Call:
        """Add a record of each attempt to `calls`, and return the last."""
        self._asked_by[pane] = key = request.key or new_id()
        if key not in self._sent:
            self._sent[key] = asyncio.create_task(self.model.ask(request, calls)), calls
            return await self._sent[key][0]
        task, theirs = self._sent[key]
        try:
            await task
        finally:
            own = {"id": new_id(), "shared": True, "sources": list(request.sources)}
            calls += [call.model_copy(update=own) for call in theirs[-1:]]
        return calls[-1]

    def so_far(self, answer: Answer) -> Call | None:
        """The call that is answering, which may be another pane's."""
        _, calls = self._sent.get(self._asked_by.get(answer.pane, ""), (None, []))
        answering = [call for call in calls if call.sources]  # and not the memory's own call
        return answer.call or (answering[-1] if answering else None)

    async def answer(
        self,
        answer: Answer,
        strategy: Strategy,
        moment: Moment,
        settings: Settings,
        purpose: str = "answer",
    ) -> None:
        """Fill in `answer` with a reply or an error."""
        counter = self.model.counter

        def prepare() -> Request:
            answer.history, answer.primer = len(moment.history), counter.primer
            answer.context_limit = settings.context_limit
            if moment.system:
                answer.system = Message.counted("system", moment.system, counter)
            if strategy.uses_store:
                answer.profile = moment.profile
            conversation = moment.conversation(strategy, counter)
            prompt = build_prompt(strategy, conversation)
            ranked = sorted(strategy.scores(conversation).items(), key=lambda pair: -pair[1])
            answer.scores = {place: round(score, 2) for place, score in ranked[:SCORES_KEPT]}
            if settings.context_limit and counter.prompt(prompt) > settings.context_limit:
                tokens, limit = counter.prompt(prompt), settings.context_limit
                raise Problem("memory_over_limit", tokens=tokens, limit=limit)
            limits = settings.reply_limit, settings.temperature
            sources = in_runs(trace(prompt, conversation))
            return Request(purpose, prompt, *limits, visitor=self.visitor, sources=sources)

        self._preparing.append(preparing := asyncio.create_task(asyncio.to_thread(prepare)))
        try:
            # The panes ask together and in order, so the model can choose which to serve first.
            # But a slow strategy, such as retrieval fetching its model, does not hold up the rest.
            await asyncio.sleep(0)
            await asyncio.wait(self._preparing, timeout=PATIENCE_SECONDS)
            call = await self.ask(await preparing, answer.calls, answer.pane)
        except Problem as problem:
            answer.error = problem.notice
            return
        answer.error = call.error
        if not call.error:
            answer.reply = Message.counted("assistant", call.reply, counter)
            answer.warning = answer.warning or (notice("answer_cut") if call.cut else None)
