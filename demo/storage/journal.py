"""A log held in memory and kept in step with a store, which may be away for a while.

A log that was begun while the store was away is saved when it is back, even if another process has
deleted the rest since.
"""

import asyncio
import json
import secrets
import time
from collections.abc import Callable, Iterable
from typing import Any

from demo.storage.store import Store
from demo.texts import Notice, Problem

Entry = dict[str, Any]
DAMAGED: Entry = {"id": "damaged", "event": "damaged"}  # holds the place of an unreadable entry
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Journal:
    def __init__(
        self,
        store: Store | None = None,
        owner: str = "",
        name: str = "",
        check_room: Callable[[], None] = lambda: None,
    ) -> None:
        self.store, self.owner, self.name = store, owner, name
        self.entries: list[Entry] = []
        self.trouble: Notice | None = None  # why the last sync failed
        self.deleted = False  # here or by another process. Work that ends later is not saved
        self.check_room = check_room  # raises if its owner may store no more
        self._saved = 0
        self._stored_since = 0.0  # an earlier deletion was of an earlier log with this name
        self._erased: set[str] = set()  # the ids that are yet to be erased in the store
        self._measured = 0, 0  # so many entries have so many bytes
        self._syncing = asyncio.Lock()

    @property
    def unsaved(self) -> bool:
        waiting = self._saved < len(self.entries) or bool(self._erased) or self.lost
        return waiting and not self.deleted

    @property
    def lost(self) -> bool:
        """It is gone from the store, though nobody deleted it. This is the only copy."""
        return self.trouble is not None and self.trouble.key == "store_lost"

    @property
    def away(self) -> bool:
        """The store failed, and not just this log."""
        return self.trouble is not None and self.trouble.key == "store_failed"

    @property
    def size(self) -> int:
        """In bytes, as stored."""
        count, size = self._measured
        new = self.entries[count:]
        self._measured = count + len(new), size + sum(len(json.dumps(entry)) for entry in new)
        return self._measured[1]

    def append(self, entry: Entry) -> None:
        self.entries.append({"id": secrets.token_hex(8)} | entry)

    def erase(self, ids: set[str]) -> None:
        """Leave nothing of these entries but their ids: here now, in the store on the next sync."""
        self.entries = [{"id": e["id"]} if e["id"] in ids else e for e in self.entries]
        self._erased = self._erased | ids

    def save_again(self) -> None:
        """On the next sync. It is asked for, since the store may have lost a deletion as well."""
        if self.lost:
            self._saved, self.trouble = 0, None

    async def sync(self) -> bool:
        """Save what is new here and fetch what is new there. True if others had written."""
        async with self._syncing:
            if self.store is None or self.deleted:
                return False
            ours, erased = list(self.entries), self._erased
            if not self._saved:
                self._stored_since = time.time()
            try:
                start, stored = await asyncio.to_thread(self._exchange, self.store, ours, erased)
            except Problem as problem:
                self.trouble = problem.notice
                return False
            self.trouble, self._erased = None, self._erased - erased
            if self.deleted:
                return False
            changed = _ids(stored) != _ids(ours[start:])
            if changed:
                self.entries = [*self.entries[:start], *stored, *self.entries[len(ours) :]]
            self._saved = start + len(stored)
            return changed

    async def delete(self) -> None:
        async with self._syncing:
            if self.store:
                await asyncio.to_thread(self.store.delete, self.owner, self.name)
            self.deleted = True

    def _exchange(
        self, store: Store, ours: list[Entry], erased: set[str]
    ) -> tuple[int, list[Entry]]:
        """The store's entries from some position on, once all of ours are among them."""

        def read(start: int) -> list[Entry]:
            found = as_valid_unicode(store.read(self.owner, self.name, start))
            return [entry if isinstance(entry.get("id"), str) else DAMAGED for entry in found]

        start = max(self._saved - 1, 0)  # rereading one entry shows if the log still exists
        stored, unsaved = read(start), ours[self._saved :]
        if self._saved and _ids(stored[:1]) != _ids(ours[start : start + 1]):
            start, stored = 0, read(0)
            if not set(_ids(stored)) & set(_ids([*ours[: self._saved], DAMAGED])):
                if not store.was_deleted(self.owner, self.name, self._stored_since):
                    raise Problem("store_lost")
                self.deleted = True
                return 0, []
            # The store may have gone back to an earlier copy of itself, without our latest.
            unsaved = [entry for n, entry in enumerate(ours) if stored[n : n + 1] != [DAMAGED]]
            erased = erased | {entry["id"] for entry in ours if entry.keys() == {"id"}}
        # An append that reported a failure may have worked, so only what is missing is sent again.
        there = set(_ids(stored)) - {DAMAGED["id"]}
        missing = [entry for entry in unsaved if entry["id"] not in there]
        for entry in missing:
            store.append(self.owner, self.name, entry)
        if erased:
            store.erase(self.owner, self.name, erased)
            # Other processes read only what is new. An empty entry tells them to read it all again.
            store.append(self.owner, self.name, {"id": secrets.token_hex(8)})
        if missing or erased:
            stored = read(start)
        empty = {entry["id"] for entry in stored if entry.keys() == {"id"}}
        return (0, read(0)) if start and empty - set(_ids(ours[start:])) else (start, stored)


def replay(entries: Iterable[Entry], take: Callable[[Entry], object]) -> list[int]:
    """Give each entry to `take`. Return the numbers, from 1, of those that it could not read."""
    damaged = []
    for number, entry in enumerate(entries, 1):
        try:
            take(entry)
        except MALFORMED:
            damaged.append(number)
    return damaged


def as_valid_unicode(data: Any) -> Any:
    """A browser or a file can hold half an emoji, which nothing downstream could encode."""
    return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))


def _ids(entries: list[Entry]) -> list[str]:
    return [entry["id"] for entry in entries]
