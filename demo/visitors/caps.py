"""Daily token caps on the operator's key. They stand at the model, so every route meets them."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from demo.models.call import Call, Request
from demo.storage import Store
from demo.storage.journal import Entry, Journal
from demo.texts import Problem

PER_VISITOR = 200_000
PER_DAY = 5_000_000


class Caps:
    """What was spent is kept in the store: it outlives a restart, and processes share it."""

    def __init__(self, store: Store, per_visitor: int, per_day: int) -> None:
        self._store, self._per_visitor, self._per_day = store, per_visitor, per_day
        self._today = Journal()
        self._spent: Counter[str] = Counter()
        self._added: set[str] = set()
        self._reserved: Counter[str] = Counter()  # the most that the calls under way can cost

    @asynccontextmanager
    async def gate(self, request: Request, call: Call, room_to_think: int) -> AsyncIterator[None]:
        await self._catch_up()
        visitor, most = request.visitor, call.prompt_tokens + request.max_tokens + room_to_think
        if self._spent.total() + self._reserved.total() + most > self._per_day:
            raise Problem("cap_daily")
        if self._spent[visitor] + self._reserved[visitor] + most > self._per_visitor:
            raise Problem("cap_visitor", cap=self._per_visitor)
        self._reserved[visitor] += most
        try:
            yield
        finally:
            self._reserved -= Counter({visitor: most})
            self._today.append({"visitor": visitor, "tokens": _cost(call, room_to_think)})
            self._add_up(self._today.entries[-1:])
            await asyncio.shield(self._catch_up())

    async def _catch_up(self) -> None:
        if self._today.owner != spender_today() or self._today.deleted:
            self._today = Journal(self._store, spender_today(), "spent")
            self._spent, self._added = Counter(), set()
        self._today.save_again()  # if the store has lost it
        if await self._today.sync():
            self._add_up(self._today.entries)

    def _add_up(self, entries: list[Entry]) -> None:
        for entry in entries:
            match entry:
                case {"visitor": str(who), "tokens": int(tokens)} if entry["id"] not in self._added:
                    self._added.add(entry["id"])
                    self._spent[who] += tokens


def spender_today() -> str:
    """The owner of the day's log."""
    return f"operator {datetime.now(UTC).date()}"


def _cost(call: Call, room_to_think: int) -> int:
    """Thinking that the provider neither shows nor counts is taken at its most."""
    if call.usage:
        return max(call.tokens, call.usage.input_tokens + call.usage.output_tokens)
    return call.tokens + room_to_think if call.tokens and not call.thinking_tokens else call.tokens
