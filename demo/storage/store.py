"""What every store does: keep logs of JSON objects, whatever they mean. No entry ever moves.

This class turns names into keys, events into lines and failures into problems, so that a backend
only has to keep lists of ASCII lines under pairs of hexadecimal keys.
"""

import hashlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from demo.texts import Problem

FORMAT = 1
UNREADABLE = "unreadable"  # stands for the name of a log in which every entry is damaged
# An owner with a log for each other owner, of when their logs were deleted on purpose. A log that
# is gone with no entry here was lost, and whoever has a copy should keep it.
DELETIONS = "deletions"
TIMEOUT_SECONDS = 3
# A write may wait longer than that, since queueing behind other writers is not a failure.
LOCK_TIMEOUT_SECONDS = 8


def key_of(name: str) -> str:
    """A name as something that is safe in a path, an index and a Redis pattern.

    >>> key_of("../Ana*").isalnum(), key_of("ana") == key_of("Ana")
    (True, False)
    """
    return hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()[:32]


class Store(ABC):
    """Logs, each with an owner and a name. Safe to share between threads and processes."""

    failures: tuple[type[Exception], ...] = (OSError,)

    def __init__(self, address: str) -> None:
        self.address = address

    def append(self, owner: str, log: str, event: dict[str, Any]) -> None:
        """Add one event to the end of a log, whole or not at all."""
        with self._reporting_failures():
            self._append(key_of(owner), key_of(log), _line(log, event))

    def read(self, owner: str, log: str, start: int = 0) -> list[dict[str, Any]]:
        """The events from position `start` on, counting from 0. A damaged one is `{}`."""
        with self._reporting_failures():
            lines = self._read(key_of(owner), key_of(log), max(start, 0))
        entries = [_entry(line) or {"format": FORMAT, "event": {}} for line in lines]
        if (found := max((entry["format"] for entry in entries), default=FORMAT)) > FORMAT:
            raise Problem("store_newer", address=self.address, found=found, known=FORMAT)
        return [entry["event"] for entry in entries]

    def logs(self, owner: str) -> list[str]:
        """The names of an owner's logs, in the order in which they were started."""

        def opening(log: str, first: str | bytes) -> dict[str, Any]:
            found = _naming(log, [first]) or _naming(log, self._read(key_of(owner), log, 0))
            return found or {"log": UNREADABLE, "time": 0}

        with self._reporting_failures():
            entries = [opening(*pair) for pair in self._first_lines(key_of(owner)).items()]
        return [entry["log"] for entry in sorted(entries, key=lambda entry: entry["time"])]

    def erase(self, owner: str, log: str, ids: Collection[str]) -> None:
        """Leave nothing of these events but their ids, so that the others keep their positions."""
        with self._reporting_failures():
            for line in self._read(key_of(owner), key_of(log), 0):
                entry = _entry(line)
                if entry and (id_ := str(entry["event"].get("id"))) in ids:
                    blank = json.dumps(entry | {"event": {"id": id_}})
                    old = line if isinstance(line, str) else line.decode()
                    self._replace(key_of(owner), key_of(log), old, blank)

    def delete(self, owner: str, log: str | None = None) -> None:
        """Delete one log, or all of an owner's."""
        key = None if log is None else key_of(log)
        with self._reporting_failures():
            self._note_deletion(key_of(owner), key)
            self._delete(key_of(owner), key)

    def was_deleted(self, owner: str, log: str, since: float) -> bool:
        """Whether `delete` or `expire` has removed it since that time."""
        with self._reporting_failures():
            entries = filter(None, map(_entry, self._read(key_of(DELETIONS), key_of(owner), 0)))
        deleted = {entry["event"].get("log") for entry in entries if entry["time"] >= since}
        return None in deleted or key_of(log) in deleted

    def expire(self, older_than_seconds: float, but: str = "") -> None:
        """Delete every owner whose newest entry is older than this, `but` for one."""
        with self._reporting_failures():
            for owner in self._expire(time.time() - older_than_seconds, key_of(but)):
                if owner != key_of(DELETIONS):
                    self._note_deletion(owner, None)

    def close(self) -> None:  # noqa: B027  (most backends hold nothing open between calls)
        """Let go of any connection."""

    def _note_deletion(self, owner: str, log: str | None) -> None:
        self._append(key_of(DELETIONS), owner, _line(owner, {"log": log}))

    @contextmanager
    def _reporting_failures(self) -> Iterator[None]:
        try:
            yield
        except self.failures as error:
            cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's own words
            reason = str(cause).partition("\n")[0].rstrip(".") or type(cause).__name__
            raise Problem("store_failed", address=self.address, reason=reason) from None

    @abstractmethod
    def _append(self, owner: str, log: str, line: str) -> None: ...

    @abstractmethod
    def _read(self, owner: str, log: str, start: int) -> list[str] | list[bytes]: ...

    @abstractmethod
    def _first_lines(self, owner: str) -> dict[str, str] | dict[str, bytes]: ...

    @abstractmethod
    def _replace(self, owner: str, log: str, old: str, new: str) -> None: ...

    @abstractmethod
    def _delete(self, owner: str, log: str | None) -> None: ...

    @abstractmethod
    def _expire(self, cutoff: float, but: str) -> list[str]:
        """Return the owners that were deleted."""


def _line(log: str, event: dict[str, Any]) -> str:
    # json.dumps escapes everything outside printable ASCII: no NUL, no line break.
    return json.dumps({"format": FORMAT, "log": log, "time": time.time(), "event": event})


def _entry(line: str | bytes) -> dict[str, Any] | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    match entry:
        case {"format": int(), "log": str(), "time": float(), "event": dict()}:
            return entry
        case {"format": int(found)} if found > FORMAT:
            return {"format": found, "log": UNREADABLE, "time": 0, "event": {}}
    return None


def _naming(log: str, lines: Iterable[str | bytes]) -> dict[str, Any] | None:
    """The first entry that tells a log's name, of which the store itself has only the key."""
    return next(
        (entry for entry in map(_entry, lines) if entry and key_of(entry["log"]) == log), None
    )
