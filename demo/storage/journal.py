"""A log held in memory and kept in step with a store, which may be away for a while."""

import asyncio
import secrets
from typing import Any

from demo.storage.store import Store
from demo.texts import Notice, Problem

Entry = dict[str, Any]


class Journal:
    def __init__(self, store: Store | None = None, owner: str = "", name: str = "") -> None:
        self.store, self.owner, self.name = store, owner, name
        self.entries: list[Entry] = []
        self.trouble: Notice | None = None  # why the last sync failed
        self._saved = 0
        self._syncing = asyncio.Lock()

    @property
    def unsaved(self) -> bool:
        return self._saved < len(self.entries)

    def append(self, entry: Entry) -> None:
        self.entries.append({"id": secrets.token_hex(8)} | entry)

    async def sync(self) -> bool:
        """Save what is new here and fetch what is new there. True if others had written."""
        async with self._syncing:
            if self.store is None:
                return False
            ours = list(self.entries)
            try:
                start, stored = await asyncio.to_thread(self._exchange, self.store, ours)
            except Problem as problem:
                self.trouble = problem.notice
                return False
            self.trouble = None
            changed = _ids(stored) != _ids(ours[start:])
            if changed:
                self.entries = [*ours[:start], *stored, *self.entries[len(ours) :]]
            self._saved = start + len(stored)
            return changed

    async def delete(self) -> None:
        async with self._syncing:
            if self.store:
                await asyncio.to_thread(self.store.delete, self.owner, self.name)
            self.store = None  # work that ends later must not bring the log back

    def _exchange(self, store: Store, ours: list[Entry]) -> tuple[int, list[Entry]]:
        """The store's entries from some position on, once all of ours are among them."""
        start = max(self._saved - 1, 0)  # rereading one entry shows if the log still exists
        stored = store.read(self.owner, self.name, start)
        if self._saved and _ids(stored[:1]) != _ids(ours[start : start + 1]):
            if self._saved == len(ours):  # another process deleted the log: do not write it again
                return len(ours), []
            start, stored = 0, store.read(self.owner, self.name)
        # An append that reported a failure may have worked, so only what is missing is sent again.
        there = set(_ids(stored))
        missing = [entry for entry in ours[start:] if entry["id"] not in there]
        for entry in missing:
            store.append(self.owner, self.name, entry)
        return start, store.read(self.owner, self.name, start) if missing else stored


def _ids(entries: list[Entry]) -> list[str]:
    return [entry["id"] for entry in entries]
