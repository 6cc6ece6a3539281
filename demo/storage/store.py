"""What every store does: keep append-only logs of JSON objects, whatever they mean.

This class turns names into keys, events into lines and failures into problems, so that a backend
only has to keep lists of ASCII lines under pairs of hexadecimal keys.
"""

import hashlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from demo.texts import Problem

FORMAT = 1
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
        # json.dumps escapes everything outside printable ASCII: no NUL, no line break.
        line = json.dumps({"format": FORMAT, "log": log, "time": time.time(), "event": event})
        with self._reporting_failures():
            self._append(key_of(owner), key_of(log), line)

    def read(self, owner: str, log: str, start: int = 0) -> list[dict[str, Any]]:
        """The events from position `start` on, counting from 0."""
        with self._reporting_failures():
            lines = self._read(key_of(owner), key_of(log), max(start, 0))
        return [self._entry(line)["event"] for line in lines]

    def logs(self, owner: str) -> list[str]:
        """The names of an owner's logs, in the order in which they were started."""
        with self._reporting_failures():
            lines = self._first_lines(key_of(owner))
        entries = sorted(map(self._entry, lines), key=lambda entry: entry["time"])
        return [entry["log"] for entry in entries]

    def delete(self, owner: str, log: str | None = None) -> None:
        """Delete one log, or all of an owner's."""
        with self._reporting_failures():
            self._delete(key_of(owner), None if log is None else key_of(log))

    def expire(self, older_than_seconds: float) -> None:
        """Delete every owner whose newest entry is older than this."""
        with self._reporting_failures():
            self._expire(time.time() - older_than_seconds)

    def close(self) -> None:  # noqa: B027  (most backends hold nothing open between calls)
        """Let go of any connection."""

    def _entry(self, line: str | bytes) -> dict[str, Any]:
        try:
            entry = json.loads(line)
        except ValueError:
            entry = None
        match entry:
            case {"format": int(found)} if found > FORMAT:
                raise Problem("store_newer", address=self.address, found=found, known=FORMAT)
            case {"format": int(), "log": str(), "time": float(), "event": dict()}:
                return entry
        raise Problem("store_damaged", address=self.address)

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
    def _first_lines(self, owner: str) -> list[str] | list[bytes]: ...

    @abstractmethod
    def _delete(self, owner: str, log: str | None) -> None: ...

    @abstractmethod
    def _expire(self, cutoff: float) -> None: ...
