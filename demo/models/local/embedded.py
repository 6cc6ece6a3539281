"""The model that needs no key. On a laptop every token takes time, so it does as few as it can.

A prompt is read in the cache slot that knows most of it (slots.py), the next one's prefix is
read while the user thinks, and a request that was answered before is not sent again. Work that can
wait is done in short steps, and gives way between them (queue.py).
"""

import asyncio
import math
import sys
import threading
import time
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import httpx
from cachetools import LRUCache
from langchain_core.messages import AIMessage

from demo.models.call import Call, Request, Usage
from demo.models.local.engine import Engine, could_read_faster
from demo.models.local.queue import Queue, Rank, Ticket
from demo.models.local.slots import COPY_COST, SLOTS, Slots, Tokens
from demo.models.local.templates import as_one_text, until_the_user_speaks
from demo.models.messages import as_pairs
from demo.models.model import Forecast, Model, ReadingProgress, Status
from demo.settings import read_settings
from demo.texts import Problem, notice, say
from memory_strategies.messages import in_words, tool_calls

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
REPLIES_KEPT = 512
# Tokens in one step. On two cores either takes about a second, which is all that a question waits.
# Nine is one token and then two passes of four, when the guesses are right (see engine.py).
READING_STEP, WRITING_STEP = 16, 9
# An answer's prompt gives way to nothing. It is read in steps only to show its progress.
ANSWER_READING_STEP = 48


class EmbeddedModel(Model):
    embedded = True

    def __init__(self, source: str = DEFAULT, context_window: int | None = None) -> None:
        super().__init__(Path(source).name.removesuffix(".gguf"), address="", timeout=None)
        self.status = Status("loading")
        self._folder = read_settings().cache / "starts"
        self._queue = Queue()
        self._slots = Slots()
        self._tickets: dict[str, Ticket] = {}  # by the id of each call under way
        self._prompts: dict[str, Tokens] = {}  # of those calls
        self._read_tokens, self._read_seconds = 0, 0.0  # so far, which give its speed
        self._replies: LRUCache[str, Call] = LRUCache(REPLIES_KEPT)
        self._reading: asyncio.Task[None] | None = None
        context_window = context_window or 4096
        threading.Thread(target=self._start, args=(source, context_window), daemon=True).start()

    def _start(self, source: str, context_window: int) -> None:
        from demo.models.local.weights import discard_if_cut_short, find_gguf

        path = Path(source)

        def progress(stage: Any, share: float) -> None:
            self.status = Status(stage, share)

        def load() -> Engine:
            nonlocal path
            if not find_spec("xllamacpp"):  # found out now, and not after a download of 2 GB
                raise Problem("model_no_engine")
            path = find_gguf(source, progress)
            self.status = Status("loading")
            return Engine(path, context_window)

        try:
            try:
                self.engine = load()
            except RuntimeError:
                if not discard_if_cut_short(path, source):
                    raise
                self.engine = load()
            self.address, self._key = f"{self.engine.address}/v1", self.engine.key
            self.context_window = self.engine.context_window
            self.counter = self.engine.counter(self.name)
            if could_read_faster():
                print("memory-lab:", say("engine_could_be_faster"), file=sys.stderr)
            self.status = Status("ready")
        except Problem as problem:
            self.status = Status("failed", reason=problem.notice)
        except Exception as error:
            reason = notice("model_not_loaded", model=str(path), reason=str(error))
            self.status = Status("failed", reason=reason)

    @property
    def needs_the_cores(self) -> bool:
        return self._queue.busy

    def place_in_queue(self, visitor: str) -> int:
        return self._queue.place(visitor)

    def is_queued(self, call: Call) -> bool:
        ticket = self._tickets.get(call.id)
        return ticket is not None and not ticket.served.is_set()

    def reading_progress(self, call: Call) -> ReadingProgress | None:
        if (prompt := self._prompts.get(call.id)) is None:
            return None
        unread = self._slots.unread(prompt)
        seconds = None
        if self._read_tokens:
            seconds = math.ceil(unread * self._read_seconds / self._read_tokens)
        return ReadingProgress(len(prompt) - unread, len(prompt), seconds)

    @property
    def _most_room(self) -> int:
        return 0 if self.engine.template else super()._most_room  # ours turn thinking off

    def _open_record(self, request: Request) -> Call:
        call = super()._open_record(request)
        call.template = self.engine.template
        if call.template is None:
            self.engine.count_exactly(call)
        call.estimated = False  # also with tools, since the text that it reads is known
        return call

    async def _send(self, request: Request, limit: int, call: Call) -> None:
        if self._reuse_reply(request, call):
            return
        prompt = self.engine.tokenize(as_one_text(call), start=True)
        self._slots.asked.append(prompt)
        ticket = Ticket(Rank.ANSWER, request.visitor, unread=lambda: self._slots.unread(prompt))
        if request.awaited:
            ticket.rank, ticket.awaited = Rank.MEMORY_UPDATE, request.awaited
        self._tickets[call.id], self._prompts[call.id] = ticket, prompt
        try:
            async with self._queue.engine_for(ticket):
                if self._reuse_reply(request, call):  # a classmate asked it while this one waited
                    return
                await self._recall_its_prefix(prompt, ticket)
                cached = len(prompt) - self._slots.unread(prompt)
                if request.awaited:
                    await self._read(prompt[:-1], ticket)
                while self._slots.unread(prompt) > ANSWER_READING_STEP:
                    await self._read_step(prompt, ANSWER_READING_STEP)
                # A reply that must follow a schema, or a template's own rules, cannot be paused.
                if request.awaited and not request.json_schema and self.engine.template:
                    await self._write_in_steps(prompt, request, ticket, call)
                else:
                    await self._write(prompt, request, limit, call)
                call.cached_tokens = min(cached, len(prompt) - 1)  # before those steps read it
        finally:
            del self._prompts[call.id]
            call.queued = round(self._tickets.pop(call.id).waited, 3)
        if (key := request.key) and not (call.cut and call.thinking):  # that is asked again
            self._replies[key] = call.model_copy(update={"messages": [], "sources": []})

    async def _write(self, prompt: Tokens, request: Request, limit: int, call: Call) -> None:
        slot, _ = await self._slot_for(prompt)
        options = self._options(request, limit)
        body = options["extra_body"]
        body["id_slot"] = slot
        if request.json_schema and self.engine.template:
            body.pop("response_format", None)
            example = next((m.text for m in request.messages if m.type == "ai"), "")
            body["grammar"] = self.engine.grammar_for(request.json_schema, example)
        messages = request.messages
        if self.engine.template:  # ours know no tools, so a tool call goes as text
            messages = [AIMessage(in_words(m)) if tool_calls(m) else m for m in messages]
        await self._receive(self._client.astream(messages, **options), call)
        self._slots.hold(slot, answered := prompt + self.engine.tokenize(call.reply))
        # llama.cpp guesses from all of a prompt but not from the end of a reply. Shown this one as
        # a prompt, it can guess the next pane's.
        if len(self._tickets) > 1 and len(answered) < self.engine.context_window:
            with suppress(httpx.HTTPError):
                await asyncio.to_thread(self.engine.read, answered, slot)

    async def _write_in_steps(
        self, prompt: Tokens, request: Request, ticket: Ticket, call: Call
    ) -> None:
        """Each step continues the prompt and the reply so far, so a pause loses no work."""
        call.parameters = {"max_tokens": request.max_tokens, "temperature": request.temperature}
        limit = min(request.max_tokens, self.engine.context_window - len(prompt))
        written: Tokens = []
        ended = False
        while not ended and len(written) < limit:
            await self._queue.give_way(ticket)
            await self._read((prompt + written)[:-1], ticket)  # in case its slot was taken
            slot, _ = await self._slot_for(prompt + written)
            count = min(WRITING_STEP, limit - len(written))
            step = prompt + written, slot, count, request.temperature
            more, ended = await asyncio.to_thread(self.engine.write, *step)
            written += more
            self._slots.hold(slot, prompt + written)
            call.reply = self.engine.text_of(written[:-1] if ended else written)
        call.cut = not ended
        call.usage = Usage(input_tokens=len(prompt), output_tokens=len(written))
        if not call.reply.strip():
            raise Problem("call_empty")

    async def _read(self, prompt: Tokens, ticket: Ticket) -> None:
        while self._slots.unread(prompt):
            await self._read_step(prompt, READING_STEP)
            await self._queue.give_way(ticket)

    async def _read_step(self, prompt: Tokens, count: int) -> None:
        slot, known = await self._slot_for(prompt)
        step, started = prompt[: known + count], time.perf_counter()
        await asyncio.to_thread(self.engine.read, step, slot)
        self._slots.hold(slot, step)
        self._read_tokens += len(step) - known
        self._read_seconds += time.perf_counter() - started

    async def _recall_its_prefix(self, prompt: Tokens, ticket: Ticket) -> None:
        """A prefix that never changes is read once, and then comes from disk."""
        prefixes = [prefix for prefix in self._fixed_in_order() if prompt[: len(prefix)] == prefix]
        prefix = max(prefixes, key=len, default=[])
        if self._slots.unread(prefix) <= COPY_COST:
            return
        if self._file_of(prefix).exists():
            slot = self._slots.choose(prompt).slot
            self._slots.hold(slot, [])
            if await asyncio.to_thread(self.engine.recall, self._file_of(prefix), slot):
                self._slots.hold(slot, prefix)
                return
        await self._read(prefix, ticket)
        await self._keep(prefix)

    async def read_fixed_prefixes(self) -> None:
        """It chooses again after each step, since a visitor may arrive in another language."""
        with suppress(Problem, httpx.HTTPError):  # if the engine fails, a real call will say why
            await self.ready()
            missing = await asyncio.to_thread(self._fixed_in_order)
            ticket = Ticket(Rank.IDLE, awaited=lambda: False)
            async with self._queue.engine_for(ticket):
                while missing := [p for p in missing if not self._file_of(p).exists()]:
                    prefix = min(missing, key=self._fixed_in_order().index)
                    if self._slots.unread(prefix):
                        await self._read_step(prefix, READING_STEP)
                    else:
                        await self._keep(prefix)
                        missing.remove(prefix)  # even if the disk had no room for it
                    await self._queue.give_way(ticket)

    async def _keep(self, prefix: Tokens) -> None:
        slot, _ = await self._slot_for(prefix)
        await asyncio.to_thread(self.engine.keep, prefix, slot, self._file_of(prefix))

    def _file_of(self, prefix: Tokens) -> Path:
        return self._folder / self.engine.name_for(prefix)

    @cached_property
    def _fixed(self) -> dict[str, list[Tokens]]:
        return {language: self._tokenized(some) for language, some in self.fixed_prefixes.items()}

    def _fixed_in_order(self) -> list[Tokens]:
        """Those of the likely language first, then those that any visitor may need."""
        languages = dict.fromkeys([self.likely_language, "", *self._fixed])
        return [prefix for language in languages for prefix in self._fixed.get(language, [])]

    async def _slot_for(self, prompt: Tokens) -> tuple[int, int]:
        """The slot in which to read a prompt, and how many of its tokens that slot now has."""
        slot, known, source = self._slots.choose(prompt)
        if source != slot:
            await asyncio.to_thread(self.engine.copy, source, slot)
        self._slots.hold(slot, prompt[:known])  # all that is sure to be there if the call stops
        return slot, known

    def _reuse_reply(self, request: Request, call: Call) -> bool:
        earlier = self._replies.get(request.key or "")
        if earlier:
            call.reply, call.cut, call.usage = earlier.reply, earlier.cut, earlier.usage
            call.thinking = earlier.thinking
            call.parameters, call.shared = earlier.parameters, True
        return earlier is not None

    def expect(self, forecast: Forecast) -> None:
        if self._reading:
            self._reading.cancel()
        self._reading = asyncio.create_task(self._read_ahead(forecast))

    async def _read_ahead(self, forecast: Forecast) -> None:
        with suppress(Problem, httpx.HTTPError):  # it is only a guess; a real call will say why
            await self.ready()
            earlier = list(self._slots.asked)
            prefixes = (await asyncio.to_thread(self._tokenized, forecast))[:SLOTS]
            self._slots.expected = prefixes
            for prompt in earlier:  # the forecast now says which of their caches matter
                with suppress(ValueError):
                    self._slots.asked.remove(prompt)
            ticket = Ticket(Rank.READ_AHEAD, awaited=lambda: False)
            async with self._queue.engine_for(ticket):
                for prefix in prefixes:
                    await self._recall_its_prefix(prefix, ticket)
                    await self._read(prefix, ticket)

    def _tokenized(self, forecast: Forecast) -> list[Tokens]:
        template = self.engine.template
        if template is None:  # another template may change earlier messages as the chat grows
            return []
        said = map(as_pairs, forecast())
        texts = dict.fromkeys(until_the_user_speaks(template, prefix) for prefix in said)
        prefixes = [self.engine.tokenize(text, start=True) for text in texts]
        return [prefix for prefix in prefixes if len(prefix) < self.engine.context_window]
