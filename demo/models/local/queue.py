"""Taking turns at the embedded engine: one visitor at a time, all of their panes together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class Ticket:
    visitor: str
    wanted_slot: int | None
    slot: int = -1
    served: asyncio.Event = field(default_factory=asyncio.Event)


class Queue:
    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._waiting: list[Ticket] = []
        self._running: list[Ticket] = []

    @property
    def idle(self) -> bool:
        return not self._waiting and not self._running

    def place(self, visitor: str) -> int:
        visitors = list(dict.fromkeys(t.visitor for t in [*self._running, *self._waiting]))
        return visitors.index(visitor) if visitor in visitors else 0

    @asynccontextmanager
    async def slot(self, visitor: str, wanted: int | None = None) -> AsyncIterator[int]:
        ticket = Ticket(visitor, wanted)
        self._waiting.append(ticket)
        try:
            self._serve()
            await ticket.served.wait()
            yield ticket.slot
        finally:
            (self._running if ticket.served.is_set() else self._waiting).remove(ticket)
            self._serve()

    def _serve(self) -> None:
        if not self._waiting:
            return
        first = self._waiting[0].visitor
        if self._running and self._running[0].visitor != first:
            return  # someone else has waited longer than this visitor's further calls
        for ticket in [ticket for ticket in self._waiting if ticket.visitor == first]:
            free = sorted(set(range(self._slots)) - {running.slot for running in self._running})
            if not free:
                return
            ticket.slot = ticket.wanted_slot if ticket.wanted_slot in free else free[0]
            self._waiting.remove(ticket)
            self._running.append(ticket)
            ticket.served.set()
