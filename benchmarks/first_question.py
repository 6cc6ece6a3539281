"""The wait for the first question typed after the recorded example, on the embedded model.

    python -m benchmarks.first_question

Each case runs in a process of its own, and the first begins with no start on disk.
"""

import asyncio
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from demo.lab.chat import Chat
from demo.lab.forecast import fixed_prefixes
from demo.lessons import recorder
from demo.models.local.embedded import EmbeddedModel

QUESTION = "¿Puede salir a caminar?"
CASES = ("after idling", "on a later start", "already read")


async def wait_in(case: str, folder: Path) -> float:
    model = EmbeddedModel()
    model._folder = folder
    model.fixed_prefixes = lambda: [*fixed_prefixes(), *recorder.example_prefixes(model.counter)]
    await model.ready()
    chat, started = Chat(recorder.worked_example("es"), model), time.perf_counter()
    if case == "after idling":
        await model.read_fixed_prefixes()
        megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        print(f"idle reading: {time.perf_counter() - started:.0f} s, {megabytes:.0f} MB")
    if case == "already read":
        chat.look_ahead(typing=True)
        await asyncio.gather(*filter(None, [model._reading]))
    started = time.perf_counter()
    await chat.send(QUESTION)
    waited = time.perf_counter() - started
    chat.updater.cancel()
    return waited


def run(case: str, folder: Path) -> float:
    return asyncio.run(wait_in(case, folder))


if __name__ == "__main__":
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        waits = list(pool.map(run, CASES, [Path(folder)] * len(CASES)))
    for case, waited in zip(CASES, waits, strict=True):
        print(f"{case}: {waited:.1f} s, ratio {waited / waits[-1]:.2f}")
