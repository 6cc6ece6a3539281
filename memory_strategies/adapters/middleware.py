"""A strategy as an agent's middleware, which leaves the system prompt where others look for it."""

from itertools import count
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda, ensure_config

from memory_strategies.adapters.chooser import Chooser
from memory_strategies.adapters.inputs import PromptParts, as_messages, with_text

_numbers = count(1)


class Memory(AgentMiddleware):
    def __init__(self, choose: Chooser) -> None:
        self.choose, self.number = choose, next(_numbers)
        self.step = RunnableLambda(self._to_send, name=choose.strategy.name)

    @property
    def name(self) -> str:
        """`create_agent` refuses two middleware of one name."""
        return f"{self.choose.strategy.name}_memory_{self.number}"

    def wrap_model_call(self, request: Any, handler: Any) -> Any:
        prompt = self.step.invoke(messages_of(request), ensure_config())
        return handler(sending(prompt, request))

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        prompt = await self.step.ainvoke(messages_of(request), ensure_config())
        return await handler(sending(prompt, request))

    def _to_send(self, messages: list[BaseMessage], config: RunnableConfig) -> list[BaseMessage]:
        return self.choose(messages, config, to_answer=True)


def messages_of(request: Any) -> list[BaseMessage]:
    return as_messages([*filter(None, [request.system_message]), *request.messages])


def sending(prompt: list[BaseMessage], request: Any) -> Any:
    """The request with this prompt, whose first message may be the system prompt."""
    if not prompt or prompt[0].type != "system":
        return request.override(messages=prompt)
    system, *messages = prompt
    given = PromptParts.of(messages_of(request), to_answer=True).system
    note = system.text.removeprefix(given[0].text if given else "").strip()
    if note:
        earlier = request.notes if isinstance(request, RequestWithNotes) else ()
        request = RequestWithNotes.of(request, (*earlier, note))
    return request.override(system_message=system, messages=messages)


class RequestWithNotes(ModelRequest):
    """A later middleware, such as `dynamic_prompt`, may replace the system prompt.

    What a memory had put there, such as a profile's facts, is then added to the new one.
    """

    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, request: ModelRequest, notes: tuple[str, ...]) -> "RequestWithNotes":
        copy = cls(**{name: getattr(request, name) for name in request.__dataclass_fields__})
        object.__setattr__(copy, "notes", notes)  # a request warns if it is assigned to
        return copy

    def override(self, **overrides: Any) -> "RequestWithNotes":
        changed = super().override(**overrides)
        system: Any = changed.system_message or SystemMessage("")
        for note in self.notes:
            if note not in system.text:
                system = with_text(system, f"{system.text}\n\n{note}" if system.text else note)
        return self.of(ModelRequest.override(changed, system_message=system), self.notes)
