"""Waiting for something to happen, with a deadline, so that a fault fails and does not hang."""

import asyncio
import time

SECONDS = 60


def wait_until(happened, seconds=SECONDS):
    deadline = time.monotonic() + seconds
    while not happened():
        assert time.monotonic() < deadline, f"it did not happen in {seconds} s"
        time.sleep(0.02)


async def until(happened):
    async with asyncio.timeout(SECONDS):
        while not happened():
            await asyncio.sleep(0.01)
