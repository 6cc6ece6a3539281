"""When to give up on a server.

Ollama answers one request at a time and sends nothing to those that wait. So a call that has had
no text yet goes on waiting while the calls ahead of it get theirs. Later calls are not ahead of
it, so a call that the server has lost fails however busy the class is.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Patience:
    def __init__(self) -> None:
        self._waiting: dict[asyncio.Timeout, float] = {}  # when each was sent

    @asynccontextmanager
    async def lasting(self, seconds: float | None) -> AsyncIterator[Callable[[], None]]:
        """Raises TimeoutError after so long a silence. Call what it yields when text arrives."""
        now = asyncio.get_running_loop().time
        sent_at = now()

        def heard() -> None:
            self._waiting.pop(own, None)
            if not seconds:
                return
            # Calls that reach a server while it loads its model may be queued in any order.
            behind = [other for other, at in self._waiting.items() if at > sent_at - seconds]
            for deadline in (own, *behind):
                if not deadline.expired():
                    deadline.reschedule(now() + seconds)

        async with asyncio.timeout(seconds) as own:
            self._waiting[own] = sent_at
            try:
                yield heard
            finally:
                self._waiting.pop(own, None)
