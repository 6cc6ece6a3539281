"""Plays that take turns on the cores, a few seconds each.

A shared machine's speed drifts by a fifth within minutes. Played one after the other, a baseline
and its rival would each meet a different machine.
"""

import asyncio
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack, suppress
from os import getpid
from typing import Any

import psutil

SLICE_SECONDS = 5
SPAWN = multiprocessing.get_context("spawn")
Play = Callable[[], Any]  # plain or async

_suspended: Any = SPAWN.RawValue("d")  # the seconds for which this process has been held still


def clock() -> float:
    """A play's own time, which stands still during the others' slices."""
    while True:
        before, now = _suspended.value, time.perf_counter()
        if before == _suspended.value:  # or it was suspended between those two readings
            return float(now - before)


async def sleep(seconds: float) -> None:
    end = clock() + seconds
    while (left := end - clock()) > 0:
        await asyncio.sleep(left)


def in_slices(*plays: Play) -> list[Any]:
    """Each play's result. Each has a process of its own, so none finds another's cache."""
    with ExitStack() as stack:
        players = [Player(play, stack) for play in plays]
        while playing := [player for player in players if not player.result.done()]:
            for player in playing:
                player.resume()
                wait([player.result], None if len(playing) == 1 else SLICE_SECONDS)
                player.suspend()
        return [player.result.result() for player in players]


class Player:
    """A play's process, with any that it starts."""

    def __init__(self, play: Play, stack: ExitStack) -> None:
        self._suspended = SPAWN.RawValue("d")
        pool = stack.enter_context(ProcessPoolExecutor(1, SPAWN, _share, (self._suspended,)))
        self._process = psutil.Process(pool.submit(getpid).result())
        self.suspend()
        stack.callback(self.resume)
        self.result = pool.submit(_run, play)

    def suspend(self) -> None:
        self._held = [self._process, *self._process.children(recursive=True)]
        self._tell(psutil.Process.suspend)
        self._since = time.perf_counter()

    def resume(self) -> None:
        self._suspended.value += time.perf_counter() - self._since
        self._tell(psutil.Process.resume)

    def _tell(self, order: Callable[[psutil.Process], None]) -> None:
        for process in self._held:
            with suppress(psutil.NoSuchProcess):
                order(process)


def _share(suspended: Any) -> None:
    global _suspended
    _suspended = suspended


def _run(play: Play) -> Any:
    result = play()
    return asyncio.run(result) if asyncio.iscoroutine(result) else result
