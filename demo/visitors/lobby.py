"""Everyone who is using this process: who a request is from, and tidying up when they leave."""

import asyncio
import ctypes
import gc
import hashlib
import sys
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from demo.classroom.rooms import Rooms
from demo.environment import tracing_hosts
from demo.lab.events import LessonAttached
from demo.models.model import Model
from demo.models.recordings import Recordings
from demo.settings import read_settings
from demo.storage import Store
from demo.texts import Problem
from demo.visitors.caps import PER_DAY, PER_VISITOR, Caps, spender_today
from demo.visitors.visitor import Visitor

# Seconds after a visitor's last tab closes.
CANCEL_AFTER = 8  # their work is stopped; a page that is only reloading is back by then
RELEASE_AFTER = 120  # their threads leave memory
RELEASE_IDLE_AFTER = 2 * 3600  # a tab that is open, but that nobody touches
HOURS_KEPT_ON_A_SPACE = 24
THREADS = 128  # with asyncio's usual six, a few visitors waiting for a download stall the rest


class Lobby:
    def __init__(
        self,
        model: Model,
        store: Store,
        shared: bool = False,
        space: bool = False,
        recordings: Recordings | None = None,
    ):
        self.recordings = recordings or Recordings()
        self.model, self.store, self.space = model, store, space
        self.shared, self.rooms = shared, Rooms(store)
        self.lessons: dict[str, dict[str, LessonAttached]] = {}  # a teacher's, by id and language
        self.visitors: dict[str, Visitor] = {}
        settings = read_settings()
        self.hours_kept = settings.keep_hours or HOURS_KEPT_ON_A_SPACE * space
        self.scaffold_only = settings.scaffold_only
        self.traced_to = tracing_hosts()
        per_visitor, per_day = settings.visitor_tokens, settings.daily_tokens
        if not model.embedded and (per_visitor or per_day or (model.has_key and (shared or space))):
            model.gate = Caps(store, per_visitor or PER_VISITOR, per_day or PER_DAY).gate
        self._expired_at = -float("inf")

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        """Entered once, on the server's event loop, for as long as the page is served."""
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        preparing = asyncio.create_task(self.model.read_fixed_prefixes())
        tidying = asyncio.create_task(self._keep_tidy())
        try:
            yield
        finally:
            preparing.cancel()
            tidying.cancel()

    def visitor(self, token: str) -> Visitor:
        id_ = id_of(token)
        if id_ not in self.visitors:
            self.visitors[id_] = Visitor(id_, self.store, self.model, self.recordings)
        self.visitors[id_].seen = time.monotonic()
        return self.visitors[id_]

    def close_tab(self, session: str) -> None:
        for visitor in self.visitors.values():
            if visitor.tabs.pop(session, None):
                visitor.seen = time.monotonic()

    async def tidy(self, now: float) -> None:
        for visitor in list(self.visitors.values()):
            away = now - visitor.seen
            if not visitor.tabs and away > CANCEL_AFTER and visitor.busy:
                await visitor.leave()
            if away > (RELEASE_IDLE_AFTER if visitor.tabs else RELEASE_AFTER):
                await visitor.leave()
                # While the store is away, memory has the only copy, so it is kept for longer.
                holding = any(j.unsaved for j in visitor.journals) and away < RELEASE_IDLE_AFTER
                if not holding and visitor.seen < now - CANCEL_AFTER:
                    del self.visitors[visitor.id]
                    visitor.tabs.clear()  # so that none goes on waiting for its class
                    visitor.forget_vectors()
        if self.hours_kept and now - self._expired_at > 600:
            self._expired_at = now
            with suppress(Problem):  # visitors are told of an absent store; this can wait
                await asyncio.to_thread(self.store.expire, self.hours_kept * 3600, spender_today())

    async def _keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(2)
            present = len(self.visitors)
            await self.tidy(time.monotonic())
            if len(self.visitors) < present:
                _give_memory_back()


def id_of(token: str) -> str:
    """`token` is a random secret that the browser keeps. Only its hash is used or stored."""
    if not 20 <= len(token) <= 200:
        raise Problem("visitor_unknown")
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()[:32]


def _give_memory_back() -> None:
    """Collect what departed visitors held, and on Linux return the freed memory to the system."""
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):  # not every C library has it
            ctypes.CDLL(None).malloc_trim(0)
