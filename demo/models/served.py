"""The model at OPENAI_BASE_URL. Ollama and llama-server are asked what others leave to guessing."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from demo.models.call import Call, Request, roomy_context_window
from demo.models.llama_server import NO_ANSWER, LlamaServer
from demo.models.model import Model
from demo.models.ollama import Ollama
from demo.settings import THIS_COMPUTER
from demo.texts import notice

SECONDS_TO_ANSWER = 5  # a question that needs no model
STARTING = (502, 503, 504)  # what a server or its proxy answers while the model loads


class ServedModel(Model):
    _is_known = False  # whether the server has answered yet; it may start after the lab
    _llama: LlamaServer | None = None
    _ollama: Ollama | None = None

    async def ready(self) -> None:
        if not self._is_known:
            with suppress(httpx.TransportError, ConnectionError):  # the call will say why
                await self._find_out_what_it_is()
                self._is_known = True

    async def _find_out_what_it_is(self) -> None:
        """Both keep their own routes beside /v1. Nothing is asked of any other address."""
        if not self.address.endswith("/v1"):
            return
        settings: dict[str, Any] = {
            "base_url": self.address.removesuffix("/v1"),
            "headers": {"Authorization": f"Bearer {self._key}"},
            "timeout": SECONDS_TO_ANSWER,
            "trust_env": self.host not in THIS_COMPUTER,  # no proxy for these
        }
        llama = LlamaServer(httpx.Client(**settings), self.name)
        with _unless_it_is_another():
            self.context_window = await asyncio.to_thread(llama.ask_context)
            self.counter = await asyncio.to_thread(llama.counter, self.name)
            self._llama = llama
            return
        ollama = Ollama(httpx.AsyncClient(**settings), self.name)
        with _unless_it_is_another():
            self.context_window = await ollama.ask_context() or self.context_window
            self._ollama = ollama

    def _open_record(self, request: Request) -> Call:
        """The context is asked for each time, since the cure for a full one is a restart."""
        if self._llama is None:
            return super()._open_record(request)
        with suppress(*NO_ANSWER):
            self.context_window = self._llama.ask_context()
        call = super()._open_record(request)
        with suppress(*NO_ANSWER):
            self._llama.count_exactly(call)
        return call

    async def _send(self, request: Request, limit: int, call: Call) -> None:
        if call.context and call.rendered:  # with --context-shift it would forget as it wrote
            limit = min(limit, call.context - call.prompt_tokens)
        if self._ollama:
            await self._receive(self._ollama.stream(request, limit, call), call)
        else:
            await super()._send(request, limit, call)

    async def ask(self, request: Request, calls: list[Call]) -> Call:
        call = await super().ask(request, calls)
        if self._ollama:
            with suppress(*NO_ANSWER):
                call.context = self.context_window = (
                    await self._ollama.ask_context() or self.context_window
                )
            if call.context and call.error and call.error.key == "call_overflow_reported":
                figures = {"context": call.context, "enough": roomy_context_window(call.context)}
                call.error = notice("call_overflow_ollama", **figures)
        return call


@contextmanager
def _unless_it_is_another() -> Iterator[None]:
    """A wrong answer shows that it is some other server. No answer shows nothing."""
    try:
        yield
    except httpx.TransportError:
        raise
    except NO_ANSWER as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in STARTING:
            raise ConnectionError from error
