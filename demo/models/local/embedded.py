"""The model that needs no key. Reading a prompt is what takes a laptop's time, so it avoids that.

Each pane keeps its own cache slot, the start of its next prompt is read while the user thinks, and
a request that was answered before is not sent again.
"""

import asyncio
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
from cachetools import LRUCache
from langchain_core.messages import BaseMessage

from demo.models.call import Call, Request, same_start
from demo.models.local.engine import SLOTS, Engine
from demo.models.local.queue import Queue
from demo.models.local.templates import fill_template
from demo.models.model import Model, Status
from demo.texts import Problem, notice
from memory_strategies.tokens import role_of

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
REPLIES_KEPT = 512
READ_AHEAD_STEP = 32  # tokens; a question never waits for more than one step


class EmbeddedModel(Model):
    embedded = True

    def __init__(self, source: str = DEFAULT, context: int | None = None) -> None:
        super().__init__(Path(source).name.removesuffix(".gguf"), address="", timeout=None)
        self.status = Status("loading")
        self._queue = Queue(SLOTS)
        self._replies: LRUCache[str, Call] = LRUCache(REPLIES_KEPT)
        self._reading: asyncio.Task[None] | None = None
        self._in_slot: dict[int, list[int]] = {}  # the tokens that each slot has read
        threading.Thread(target=self._start, args=(source, context or 4096), daemon=True).start()

    def _start(self, source: str, context: int) -> None:
        from demo.models.local.weights import find_gguf

        def progress(stage: Any, share: float) -> None:
            self.status = Status(stage, share)

        try:
            path = find_gguf(source, progress)
            self.status = Status("loading")
            self.engine = Engine(path, context)
            self.address, self._key = f"{self.engine.address}/v1", self.engine.key
            self.context, self.counter = self.engine.context, self.engine.counter(self.name)
            self.status = Status("ready")
        except Problem as problem:
            self.status = Status("failed", reason=problem.notice)
        except Exception as error:
            reason = notice("model_not_loaded", model=source, reason=str(error))
            self.status = Status("failed", reason=reason)

    def place_in_queue(self, visitor: str) -> int:
        return self._queue.place(visitor)

    def _open_record(self, request: Request) -> Call:
        call = super()._open_record(request)
        call.template = self.engine.template
        if call.template is None:  # its messages do not add up exactly, so count the whole
            call.rendered = self.engine.apply_template(call.request()["messages"])
            call.prompt_tokens = len(self.engine.tokenize(call.rendered, start=True))
            call.estimated = False
        return call

    async def _send(self, request: Request, options: dict[str, Any], call: Call) -> None:
        if self._reuse_reply(request, call):
            return
        async with self._queue.slot(request.visitor, request.slot) as slot:
            if self._reuse_reply(request, call):  # a classmate asked it while this one waited
                return
            body = options["extra_body"] | {"id_slot": slot}
            self._in_slot.pop(slot, None)
            await super()._send(request, options | {"extra_body": body}, call)
            said = [(m.role, m.content) for m in call.messages] + [("assistant", call.reply)]
            self._in_slot[slot] = self._tokens(said)
            if key := request.key:
                self._replies[key] = call.model_copy(update={"messages": []})  # not its prompt

    def _reuse_reply(self, request: Request, call: Call) -> bool:
        earlier = self._replies.get(request.key or "")
        if earlier:
            call.reply, call.cut, call.usage = earlier.reply, earlier.cut, earlier.usage
            call.parameters, call.shared = earlier.parameters, True
        return earlier is not None

    def read_ahead(self, starts: dict[int, list[BaseMessage]]) -> None:
        """Replaces any earlier hint."""
        if self._reading:
            self._reading.cancel()
        if starts and self.status.stage == "ready" and self.engine.template:
            self._reading = asyncio.create_task(self._read(starts))

    async def _read(self, starts: dict[int, list[BaseMessage]]) -> None:
        with suppress(httpx.HTTPError):  # it is only a hint; a real call will report the trouble
            for slot, messages in starts.items():
                tokens = self._tokens([(role_of(message), message.text) for message in messages])
                if len(tokens) >= self.engine.context:
                    continue
                while (known := same_start(self._in_slot.get(slot, []), tokens)) < len(tokens):
                    if not self._queue.idle:  # a real call; a new hint will follow it
                        return
                    self._in_slot[slot] = step = tokens[: known + READ_AHEAD_STEP]
                    await asyncio.to_thread(self.engine.read, step, slot)

    def _tokens(self, messages: list[tuple[str, str]]) -> list[int]:
        if self.engine.template is None:
            return []
        return self.engine.tokenize(
            fill_template(self.engine.template, messages, False), start=True
        )
