"""How much a class takes, and how often."""

import time
from collections import deque

from cachetools import TTLCache

from demo.texts import Problem

MOST_STUDENTS = 200
LONGEST_NICKNAME = 24
MOST_ANSWERS = 1000  # votes and entries that are stored for one student
MOST_BYTES = 20_000_000  # of a class's log
CLICKS_A_MINUTE = 240
WRONG_CODES_A_MINUTE = 10
ALL_WRONG_CODES_A_MINUTE = 600  # anyone can become a new visitor


class Rate:
    """So many a minute for each key. `refusal` names the text that is told past that."""

    def __init__(self, most: int, refusal: str) -> None:
        self.most, self.refusal = most, refusal
        self._times: TTLCache[str, deque[float]] = TTLCache(maxsize=10_000, ttl=60)

    def check(self, key: str = "") -> None:
        times = self._times.get(key, deque())
        if len(times) == self.most and time.monotonic() - times[0] < 60:
            raise Problem(self.refusal, most=self.most)

    def count(self, key: str = "") -> None:
        times = self._times.get(key, deque(maxlen=self.most))
        times.append(time.monotonic())
        self._times[key] = times
