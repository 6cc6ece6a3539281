"""A provider's limits: which one was reached, and waiting for one that will soon lift."""

import asyncio
import math
import re
import time
from collections.abc import Callable

from demo.texts import Notice, notice

LONGEST_WAIT = 90  # seconds; a limit by the minute asks for less
MOST_WAITS = 8  # for one request; the calls of a turn may get through only one at a time
# Groq names its limits in words, and Gemini in an id such as GenerateRequestsPerDayPerProject.
BY_THE_DAY = re.compile(r"per[ _-]?day|daily", re.I)
BY_THE_MINUTE = re.compile(r"per[ _-]?min", re.I)
TOKENS_A_MINUTE = re.compile(r"tokens per min", re.I)
ASKED_WAIT = re.compile(r"(?:try again in|retry in|retryDelay)\W+((?:[\d.]+ ?(?:ms|h|m|s) ?)+)")
SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def in_full(error: Exception) -> str:
    """OpenAI's client keeps all but the message out of an error's text."""
    return f"{error} {getattr(error, 'body', None) or ''}"


def limit_reached(error: Exception, status: int, reason: str) -> Notice:
    if BY_THE_DAY.search(in_full(error)):  # Gemini asks for a short wait even then
        return notice("call_limit_daily", status=status, reason=reason)
    if (seconds := _wait_asked(error)) is not None:
        wait = max(math.ceil(seconds), 1)
        return notice("call_limit_wait", status=status, reason=reason, seconds=wait)
    if reason:
        return notice("call_limit_said", status=status, reason=reason)
    return notice("call_limit", status=status)


def _wait_asked(error: Exception) -> float | None:
    """From the header or, since Gemini sends none, from words such as "retry in 1m2.5s"."""
    headers = getattr(getattr(error, "response", None), "headers", {})
    if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get("retry-after", "")):
        return float(headers["retry-after"])
    if asked := ASKED_WAIT.search(in_full(error)):
        parts = re.findall(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", asked[1])
        return sum(float(number) * SECONDS_IN.get(unit, 1) for number, unit in parts)
    return 60 if BY_THE_MINUTE.search(in_full(error)) else None


class Pause:
    """The wait that a provider has asked for. The limit is the key's, so every call keeps it."""

    def __init__(self) -> None:
        self._ends = 0.0
        self.announce: Callable[[Notice], None] = lambda waiting: None

    @property
    def waiting(self) -> Notice | None:
        left = math.ceil(self._ends - time.monotonic())
        return notice("waiting_for_provider", seconds=left) if left > 0 else None

    def begin_after(self, error: Notice | None) -> bool:
        """Whether that error is one to wait out."""
        if not error or error.key != "call_limit_wait" or error.values["seconds"] > LONGEST_WAIT:
            return False
        is_new = not self.waiting
        self._ends = max(self._ends, time.monotonic() + error.values["seconds"])
        if is_new and self.waiting:
            self.announce(self.waiting)
        return True

    async def over(self) -> None:
        while self.waiting:
            await asyncio.sleep(self._ends - time.monotonic())
