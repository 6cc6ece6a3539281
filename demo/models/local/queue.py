"""The order of the engine's work: one piece at a time, and first what a person is waiting for.

Visitors take turns. Within a turn the answer with least to read goes first, so that the visitor has
something to read while the rest are written. A memory's own calls follow the answers.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from enum import IntEnum

GATHER_SECONDS = 0.04  # the panes of one turn arrive within this, and are then put in order


class Rank(IntEnum):
    ANSWER = 0
    MEMORY_UPDATE = 1
    READ_AHEAD = 2
    IDLE = 3


@dataclass(eq=False)
class Ticket:
    rank: Rank
    visitor: str = ""
    awaited: Callable[[], bool] = lambda: True  # whether a person is waiting for it right now
    unread: Callable[[], int] = lambda: 0
    waited: float = 0  # seconds
    served: asyncio.Event = field(default_factory=asyncio.Event)


class Queue:
    def __init__(self) -> None:
        self._tickets: list[Ticket] = []
        self._line: list[Ticket] = []  # the awaited ones, in the order in which they became so
        self._turn: list[Ticket] = []  # of those, the ones of the visitor whose turn it is
        self._gathering: asyncio.TimerHandle | None = None

    @property
    def busy(self) -> bool:
        return bool(self._tickets)

    def place(self, visitor: str) -> int:
        """How many other visitors are served before this one."""
        visitors = list(dict.fromkeys(ticket.visitor for ticket in [*self._turn, *self._line]))
        return visitors.index(visitor) if visitor in visitors else 0

    @asynccontextmanager
    async def engine_for(self, ticket: Ticket) -> AsyncIterator[None]:
        self._tickets.append(ticket)
        try:
            self._serve_shortly()
            await _wait(ticket)
            yield
        finally:
            self._tickets.remove(ticket)
            self._serve_shortly()  # the same visitor's next call may be about to come

    async def give_way(self, ticket: Ticket) -> None:
        """Between two steps of a long piece of work: let whatever is more pressing go first."""
        ticket.served.clear()
        if self._gathering is None:
            self._serve()
        await _wait(ticket)

    def _serve_shortly(self) -> None:
        self._update_line()
        if self._gathering is None:
            self._gathering = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._serve)

    def _update_line(self) -> None:
        awaited = [ticket for ticket in self._tickets if ticket.awaited()]
        self._line = [t for t in dict.fromkeys([*self._line, *awaited]) if t in awaited]
        self._turn = [ticket for ticket in self._turn if ticket in awaited]

    def _serve(self) -> None:
        self._gathering = None
        self._update_line()
        if not self._tickets or any(ticket.served.is_set() for ticket in self._tickets):
            return
        # A visitor's further calls join their turn only while nobody else is waiting.
        if not self._turn or len({ticket.visitor for ticket in self._line}) == 1:
            self._turn = [t for t in self._line if t.visitor == self._line[0].visitor]
        min(self._turn or self._tickets, key=lambda t: (t.rank, t.unread())).served.set()


async def _wait(ticket: Ticket) -> None:
    started = time.perf_counter()
    try:
        await ticket.served.wait()
    finally:
        ticket.waited += time.perf_counter() - started
