"""Putting one question to one pane. Equal requests made together are sent once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from langchain_core.messages import AIMessage

from demo.lab.events import Answer, Settings
from demo.lab.prompts import Prompt
from demo.lab.sources import in_runs
from demo.models.call import Call, Request, new_id
from demo.models.model import Model
from demo.models.recordings import Recordings
from demo.texts import Problem, notice
from memory_strategies import Conversation, Strategy
from memory_strategies.tokens import TokenCounter

PATIENCE_SECONDS = 1


@dataclass
class Round:
    """The calls of one turn. Each pane is still charged what it would have sent alone."""

    model: Model
    visitor: str
    recordings: Recordings
    awaited: Callable[[], bool] = lambda: True  # whether the user is waiting for these calls
    prompts: dict[str, Prompt] = field(default_factory=dict)  # by pane, as soon as each is built
    _sent: dict[str, tuple[asyncio.Task[Call], list[Call]]] = field(default_factory=dict)
    _preparing: list[asyncio.Task[Request]] = field(default_factory=list)
    _asked_by: dict[str, str] = field(default_factory=dict)  # each pane's key in `_sent`

    @property
    def counter(self) -> TokenCounter:
        return self.recordings.counter(self.model)

    async def ask(self, request: Request, calls: list[Call], pane: str) -> Call:
        """Add a record of each attempt to `calls`, and return the last."""
        key = request.key if request.key and self._is_repeatable(request) else new_id()
        self._asked_by[pane] = key
        if key not in self._sent:
            asking = self.recordings.ask(self.model, request, calls)
            self._sent[key] = asyncio.create_task(asking), calls
            return await self._sent[key][0]
        task, theirs = self._sent[key]
        try:
            await task
        finally:
            can_share = self._is_repeatable(request)  # the server may just have refused temperature
            if can_share:
                own = {"shared": True, "sources": list(request.sources)}
                calls += [call.model_copy(update=own | {"id": new_id()}) for call in theirs]
        return calls[-1] if can_share else await self.ask(request, calls, pane)

    def _is_repeatable(self, request: Request) -> bool:
        """A model that takes no temperature may answer the same request in two ways."""
        return self.model.takes_temperature or self.recordings.holds(request)

    def so_far(self, answer: Answer) -> Call | None:
        """The call that is answering, which may be another pane's."""
        _, calls = self._sent.get(self._asked_by.get(answer.pane, ""), (None, []))
        answering = [call for call in calls if call.sources]  # and not the memory's own call
        return answer.call or (answering[-1] if answering else None)

    async def answer(
        self,
        answer: Answer,
        strategy: Strategy,
        conversation: Conversation,
        settings: Settings,
        purpose: str = "answer",
        previewed: Callable[[], Prompt] | None = None,
    ) -> None:
        """Fill in `answer` with a reply or an error. A `previewed` prompt is sent as it is."""

        def prepare(counter: TokenCounter) -> Request:
            answer.history_count = len(conversation.history)
            answer.system = next(iter(conversation.system_messages), None)
            answer.primer = counter.primer
            answer.context_limit = limit = settings.context_limit
            answer.count_tokens(conversation.question_message, counter)
            if previewed:
                prompt = previewed()
            else:
                prompt = Prompt.build(strategy, replace(conversation, counter=counter))
            self.prompts[answer.pane], answer.scores = prompt, prompt.scores
            if limit and prompt.tokens > limit:
                raise Problem("memory_over_limit", tokens=prompt.tokens, limit=limit)
            return Request(
                purpose,
                prompt.messages,
                settings.reply_limit,
                settings.temperature,
                visitor=self.visitor,
                sources=in_runs(prompt.sources),
            )

        try:
            counter = self.counter
            request = await self._build_with_the_others(prepare, counter)
            if not self.recordings.holds(request):
                await self.model.ready()
                if counter is not self.model.counter:  # its own counts may choose other messages
                    counter = self.model.counter
                    request = await self._build_with_the_others(prepare, counter)
            call = await self.ask(request, answer.calls, answer.pane)
        except Problem as problem:
            answer.error = problem.notice
            return
        answer.error = call.error
        if not call.error:
            answer.messages = [AIMessage(call.reply)]
            answer.count_tokens(conversation.question_message, counter)
            answer.warning = call.drop_warning or answer.warning or call.cut_warning

    async def _build_with_the_others(
        self, prepare: Callable[[TokenCounter], Request], counter: TokenCounter
    ) -> Request:
        """Wait a moment for the other panes, so that the model can choose which to serve first.

        A slow strategy, such as retrieval fetching its model, does not hold up the rest.
        """
        own = asyncio.create_task(asyncio.to_thread(prepare, counter))
        self._preparing.append(own)
        await asyncio.sleep(0)  # the other panes get this far too
        await asyncio.wait(self._preparing, timeout=PATIENCE_SECONDS)
        return await own


@dataclass
class LiveTurn:
    """A turn that is being answered, or asked again. It joins the log when every pane is done."""

    turn: str
    question: str
    answers: dict[str, Answer]  # by pane
    round: Round
    again: int | None = None  # the number of the past turn that is being asked again


async def together(work: Sequence[Awaitable[None]]) -> None:
    """Run them at once. Even when stopped, wait until each has finished recording its calls."""
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, Exception):
            raise outcome


def closed(answers: Iterable[Answer]) -> list[Answer]:
    """An answer that has neither a reply nor an error by now was stopped, and must say so."""
    stopped = {"error": notice("call_stopped")}
    return [a if a.reply or a.error else a.model_copy(update=stopped) for a in answers]
