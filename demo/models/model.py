"""The one path to a chat model, hosted or embedded. Every request on it leaves a `Call`."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import urlsplit

from langchain_core.messages import AIMessageChunk, BaseMessage, UsageMetadata

from demo.models.call import Call, Request, Usage
from demo.models.dropping import was_read_in_part
from demo.models.failures import (
    SPENT_ON_THINKING,
    TROUBLES,
    explain,
    is_bad_request,
    refused_parameter,
    wants_lower_limit,
)
from demo.models.messages import from_dict, to_dict
from demo.models.patience import Patience
from demo.models.rate_limits import MOST_WAITS, TOKENS_A_MINUTE, Pause, in_full
from demo.models.thinking import ROOM_TO_THINK, Room, Thinking
from demo.models.token_cache import count_each
from demo.texts import Notice, Problem, notice
from memory_strategies.messages import was_cut
from memory_strategies.tokens import TokenCounter, counter_for

if TYPE_CHECKING:
    from demo.models.client import Client

OPENAI = "https://api.openai.com/v1"
NO_KEY = "no-key-given"  # OpenAI's client needs a key even when the server needs none

# Entered around every call, with the room that it has to think. It may raise Problem to keep the
# call from being sent.
Gate = Callable[[Request, Call, int], AbstractAsyncContextManager[None]]
# Gives the messages that the likely next prompts begin with. It replaces any earlier forecast.
Forecast = Callable[[], list[list[BaseMessage]]]

_call_being_sent: ContextVar[Call] = ContextVar("call_being_sent")


@dataclass(frozen=True)
class Status:
    stage: Literal["downloading", "converting", "loading", "ready", "failed"]
    share: float = 0
    reason: Notice | None = None

    @property
    def preparing(self) -> bool:
        return self.stage not in ("ready", "failed")


class ReadingProgress(NamedTuple):
    read: int  # the tokens of a prompt that are in the model's cache
    total: int
    seconds_left: int | None  # None until the model's speed is known


class Model:
    """A model behind an OpenAI-compatible address."""

    embedded = False

    def __init__(
        self,
        name: str,
        key: str = "",
        address: str = OPENAI,
        timeout: float | None = 60,
        context_window: int | None = None,
    ) -> None:
        self.name, self.address, self.timeout = name, address, timeout
        self.context_window = context_window
        self._key = key or NO_KEY
        self._refused: set[str] = set()  # optional parameters that this server does not take
        self._thinking, self._patience = Thinking(), Patience()
        self.pause = Pause()
        self.status = Status("ready")
        self.trouble: Notice | None = None  # why it has not been answering, until it does again
        self.counter: TokenCounter = counter_for(name)
        # The prefixes that the lab itself wrote, for the embedded model to cache. They are filed
        # under the language whose visitors need them, or under "" if that makes no difference.
        self.fixed_prefixes: dict[str, Forecast] = {}
        self.likely_language = "en"  # the last visitor's
        self.gate: Gate = lambda request, call, room: nullcontext()
        if address == OPENAI and not key:
            self.status = Status("failed", reason=notice("model_needs_key", model=name))

    @property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    @property
    def has_key(self) -> bool:
        return self._key != NO_KEY

    @property
    def takes_temperature(self) -> bool:
        """As far as is known. Without one, equal requests get different replies."""
        return "temperature" not in self._refused

    @property
    def needs_the_cores(self) -> bool:
        """Whether it is computing on this machine, so that whatever else runs now slows it."""
        return False

    async def ready(self) -> None:
        while self.status.preparing:
            await asyncio.sleep(0.1)
        if reason := self.status.reason:
            raise Problem(reason.key, **reason.values)

    def place_in_queue(self, visitor: str) -> int:
        """How many other visitors are served before this one."""
        return 0

    def is_queued(self, call: Call) -> bool:
        """Whether the call is waiting for other work to end."""
        return False

    def reading_progress(self, call: Call) -> ReadingProgress | None:
        """How far it has read the call's prompt. A hosted model does not say."""
        return None

    def expect(self, forecast: Forecast) -> None:
        """Hear how the next prompts will begin. A hosted model would charge for reading them."""

    async def read_fixed_prefixes(self) -> None:
        """Read them while there is nothing else to do. A hosted model has no use for this."""

    async def ask(self, request: Request, calls: list[Call]) -> Call:
        """Append a record of each attempt to `calls`, as it starts, and return the last.

        A record's reply grows as it streams. A failed call has an `error`; a request that cannot
        be sent at all raises `Problem`.
        """
        await self.ready()
        room, waits = Room(self._thinking, self._most_room), 0
        while True:
            await self.pause.over()
            call = await asyncio.to_thread(self._open_record, request)
            if call.context and not call.estimated and call.prompt_tokens >= call.context:
                raise Problem("call_overflow", tokens=call.prompt_tokens, context=call.context)
            room.choose()
            async with self.gate(request, call, room.tokens):
                calls.append(call)
                may_do_better = await self._attempt(request, call, room)
            if waits < MOST_WAITS and self.pause.begin_after(call.error):
                waits += 1
            elif may_do_better:
                continue
            elif "response_format" in call.parameters and is_bad_request(call.error):
                request = replace(request, json_schema=None)  # for this request alone
            else:
                self._note_trouble(call.error)
                return call

    def _note_trouble(self, error: Notice | None) -> None:
        """The next call is still tried, since the key or the server may be mended by then."""
        if error is None or error.key in TROUBLES:
            self.trouble = error

    async def _attempt(self, request: Request, call: Call, room: Room) -> bool:
        """Make the call. Return whether another attempt, asked in another way, may do better."""
        limit = request.max_tokens + room.tokens
        options = self._options(request, limit)
        started = time.perf_counter()
        try:
            await self._send(request, limit, call)
        except BaseException as error:
            call.error = explain(error, self.name, self._key)
            if not isinstance(error, Exception):
                raise
            self._thinking.is_rationed |= bool(TOKENS_A_MINUTE.search(in_full(error)))
            if SPENT_ON_THINKING in in_full(error):
                call.cut = True
            elif room.tokens and wants_lower_limit(error):
                return room.narrow()
            elif parameter := refused_parameter(error, call.parameters):
                self._refused.add(parameter)
                return self._options(request, limit) != options
        finally:
            call.seconds = round(time.perf_counter() - started, 3)
            call.thinking, call.reply = call.thinking.strip(), call.reply.strip()
            self._thinking.count(call, limit, self.counter)
        call.dropped = was_read_in_part(call)
        if call.cut and call.thinking_tokens:
            if call.thinking_tokens > room.tokens and room.widen():
                call.error = notice("call_needs_room", limit=limit)
                return True
            if room.tokens and not call.reply:
                call.error = notice("call_only_thought", limit=limit)
        return False

    def _open_record(self, request: Request) -> Call:
        message_tokens, tokenizer = count_each(request.messages, self.counter)
        profile = self._client.profile or {}
        return Call(
            purpose=request.purpose,
            model=self.name,
            messages=list(request.messages),
            message_tokens=message_tokens,
            tokenizer=tokenizer,
            sources=list(request.sources),
            prompt_tokens=sum(message_tokens) + self.counter.primer,
            estimated=not self.counter.is_exact(request.messages),
            context=self.context_window or profile.get("max_input_tokens"),
        )

    def _options(self, request: Request, limit: int) -> dict[str, Any]:
        # OpenAI wants the new name for the limit; Ollama and others only know the old one.
        use_new_name = self.address == OPENAI or "max_tokens" in self._refused
        body: dict[str, Any] = {"max_completion_tokens" if use_new_name else "max_tokens": limit}
        if self.takes_temperature:
            body["temperature"] = request.temperature
        if request.json_schema and "response_format" not in self._refused:
            schema = {"name": request.purpose, "schema": request.json_schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {"extra_body": body, "stream_usage": "stream_options" not in self._refused}

    async def _send(self, request: Request, limit: int, call: Call) -> None:
        options = self._options(request, limit)
        await self._receive(self._client.astream(request.messages, **options), call)

    async def _receive(self, chunks: AsyncIterator[AIMessageChunk], call: Call) -> None:
        _call_being_sent.set(call)
        text = apart = ""  # what came as the reply, and the thinking that came apart from it
        async with self._patience.lasting(self.timeout) as heard:
            async for chunk in chunks:
                thinking = chunk.additional_kwargs.get("thinking", "")
                if chunk.text or thinking:
                    heard()
                text, apart = text + chunk.text, apart + thinking
                ending = chunk.response_metadata.get("finish_reason")
                call.cut |= was_cut(chunk)
                if chunk.text or thinking or ending:
                    whole = bool(ending) and not call.cut
                    parts = (apart, text) if apart else self._thinking.split(text, call, whole)
                    call.thinking, call.reply = parts
                if usage := chunk.usage_metadata:
                    _note_usage(usage, call)
        if not call.reply.strip():
            raise Problem("call_empty")

    @property
    def _most_room(self) -> int:
        return ROOM_TO_THINK

    @cached_property
    def _client(self) -> "Client":
        from demo.models.client import client_for

        client = client_for(self.name, self._key, self.address, self._copy_from_the_wire)
        if not (client.profile or {}).get("temperature", True):  # LangChain knows of some
            self._refused.add("temperature")
        return client

    async def _copy_from_the_wire(self, http_request: Any) -> None:
        """Record the request as it leaves, since LangChain may change a role or a parameter."""
        call = _call_being_sent.get()
        call.parameters = json.loads(http_request.content)
        for place, sent in enumerate(call.parameters.pop("messages")):
            if to_dict(call.messages[place]) != sent:
                call.messages[place] = from_dict(sent)
                tokens = self.counter.message(call.messages[place])
                call.prompt_tokens += tokens - call.message_tokens[place]
                call.message_tokens[place] = tokens


def _note_usage(usage: UsageMetadata, call: Call) -> None:
    read, written = usage["input_tokens"], usage["output_tokens"]
    unseen = max(usage["total_tokens"] - read - written, 0)  # Gemini's thinking is only there
    call.usage = Usage(input_tokens=read, output_tokens=written + unseen)
    cache = usage.get("input_token_details", {})
    call.cached_tokens = cache.get("cache_read") or 0
    call.cache_written_tokens = cache.get("cache_creation") or 0
    call.cache_reported = cache.get("cache_read") is not None
    call.thinking_tokens = usage.get("output_token_details", {}).get("reasoning") or unseen
