"""Putting one question to one pane. Equal requests made together are sent once."""

import asyncio
from dataclasses import dataclass, field

from demo.lab.events import Answer, Settings
from demo.lab.prompts import Moment, build_prompt
from demo.lab.sources import in_runs, trace
from demo.models.call import Call, Message, Request, new_id
from demo.models.model import Model
from demo.texts import Problem, notice
from memory_strategies import Strategy

PANE_SLOTS = 4
UPKEEP_SLOT = 4
PATIENCE_SECONDS = 1
SCORES_KEPT = 200  # the best ones: every score on every turn would make the log quadratic


@dataclass
class Round:
    """The calls of one turn. Each pane is still charged what it would have sent alone."""

    model: Model
    visitor: str
    _sent: dict[str, tuple[asyncio.Task[Call], list[Call]]] = field(default_factory=dict)
    _preparing: list[asyncio.Task[Request]] = field(default_factory=list)
    _following: dict[int, list[Call]] = field(default_factory=dict)

    async def ask(self, request: Request, calls: list[Call]) -> Call:
        key = request.key or new_id()
        if key not in self._sent:
            self._sent[key] = asyncio.create_task(self.model.ask(request, calls)), calls
            return await self._sent[key][0]
        task, theirs = self._sent[key]
        self._following[id(calls)] = theirs
        try:
            await task
        finally:
            del self._following[id(calls)]
            own = {"id": new_id(), "shared": True, "sources": list(request.sources)}
            calls += [call.model_copy(update=own) for call in theirs[-1:]]
        return calls[-1]

    def so_far(self, answer: Answer) -> Call | None:
        """The call that is answering, which may be another pane's."""
        calls = self._following.get(id(answer.calls), answer.calls)
        return calls[-1] if calls else None

    async def answer(
        self,
        answer: Answer,
        strategy: Strategy,
        moment: Moment,
        settings: Settings,
        place: int,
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
            return Request(
                purpose,
                prompt,
                *limits,
                None,
                self.visitor,
                place % PANE_SLOTS,
                in_runs(trace(prompt, conversation)),
            )

        self._preparing.append(preparing := asyncio.create_task(asyncio.to_thread(prepare)))
        earlier = self._preparing[:-1]
        try:
            request = await preparing
            # In pane order, a shared call always uses the same cache slot. But one slow strategy,
            # such as retrieval fetching its model, must not hold up the rest.
            if earlier:
                await asyncio.wait(earlier, timeout=PATIENCE_SECONDS)
            call = await self.ask(request, answer.calls)
        except Problem as problem:
            answer.error = problem.notice
            return
        answer.error = call.error
        if not call.error:
            answer.reply = Message.counted("assistant", call.reply, counter)
            answer.warning = answer.warning or (notice("answer_cut") if call.cut else None)
