"""The same work on the embedded model: on the page, on the command line, and at an earlier commit.

    python -m benchmarks.sample [COMMIT]

The work is the first sample through the pipeline, and three turns of four panes. Rivals take turns
on the cores (slices.py). It needs Chromium, git and 13 GB.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from benchmarks.slices import clock, in_slices
from demo.models.local.embedded import DEFAULT
from demo.models.local.weights import find_gguf
from tests.browser import ROOT, Lab, control, go_to, launch_chromium, new_chat, send

SAMPLES = (ROOT / "demo/patient/samples.csv").read_text(encoding="utf-8").splitlines()
SCRIPT = ["Hi, I am Nora and I have asthma.", "What is an inhaler for?", "What is my name?"]
LOADING_SECONDS = 15  # the command line is timed from when its model is loaded, and so is the page
ROUNDS = 4  # of the closest comparison, since even in slices one round is out by up to a twentieth


def settings(source: Path, folder: str, cache: str = "") -> dict[str, str]:
    store = f"sqlite:///{folder}/lab.db"
    # Named by its file, the default model is not answered for by the recordings.
    model = f"local:{find_gguf(DEFAULT, lambda stage, share: None)}"
    return {
        "PYTHONPATH": str(source),
        "MEMORY_LAB_MODEL": model,
        "MEMORY_LAB_STORE": store,
        "MEMORY_LAB_CACHE": cache or folder,
    }


def command_line(source: Path, command: str, lines: list[str], cache: str = "") -> float:
    """Seconds for all reports or turns but the last, between the lines that announce them."""
    with TemporaryDirectory() as folder:
        Path(folder, "input.csv").write_text("\n".join(lines), encoding="utf-8")
        words = [sys.executable, "-m", "demo", command, "input.csv"]
        environment, starts = os.environ | settings(source, folder, cache), []
        with subprocess.Popen(
            words, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            for line in map(bytes.split, process.stderr or []):
                if line[0] in (b"report", b"turn"):
                    starts.append(clock())
                    if line[1] == line[3]:  # as in "turn 4 of 4"
                        process.kill()
    return starts[-1] - starts[0]


@contextmanager
def visit(source: Path, cache: str, pause: float) -> Iterator[Page]:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        lab = Lab(folder, **settings(source, folder, cache))
        try:
            page = launch_chromium(playwright).new_page(locale="en")
            page.set_default_timeout(1_800_000)
            page.goto(lab.url)
            end = clock() + pause
            while clock() < end:
                page.wait_for_timeout(500)
            yield page
        finally:
            lab.kill()


def report_on_the_page(source: Path, cache: str = "", pause: float = LOADING_SECONDS) -> float:
    with visit(source, cache, pause) as page:
        go_to(page, "Patient")
        control(page, "choose_report").click()
        control(page, "run_report").click()
        started = clock()
        control(page, "take_to_chat").wait_for()
        return clock() - started


def turns_on_the_page(cache: str) -> float:
    with visit(ROOT, cache, LOADING_SECONDS) as page:
        new_chat(page)
        started = clock()
        for turn, text in enumerate(SCRIPT, 1):
            send(page, text, turn)
        return clock() - started


def report(name: str, seconds: float, baseline: float) -> None:
    print(f"{name}: {seconds:.1f} s against {baseline:.1f} s, {seconds / baseline:.2f}", flush=True)


def main(commit: str = "0fdb04b") -> None:
    with TemporaryDirectory() as folder, TemporaryDirectory() as cache:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        old = Path(folder)
        before = partial(command_line, old, "pipeline", SAMPLES[:3])
        now = partial(command_line, ROOT, "pipeline", SAMPLES[:3], cache)

        report(f"the command line, {commit} over now, nothing on disk", *in_slices(before, now))
        on_the_page, rounds = partial(report_on_the_page, ROOT, cache), []
        for _ in range(ROUNDS):
            rounds.append(in_slices(before, now, on_the_page))
            print("  {:.1f} s before; now {:.1f} s, and {:.1f} s on the page".format(*rounds[-1]))
        earlier, later, page = map(mean, zip(*rounds, strict=True))
        report("the same, with the examples on disk", earlier, later)
        report("the sample, page over command line", page, later)

        pause = earlier / 2  # about the time to read 480 tokens, as in wait.py
        pages = [partial(report_on_the_page, source, pause=pause) for source in (old, ROOT)]
        report(f"the page, {commit} over now, nothing on disk", *in_slices(*pages))

        # Each has a cache of its own, or one would load what the other had just read.
        typed = partial(command_line, ROOT, "compare", [*SCRIPT, "Thanks."])
        turns = in_slices(partial(turns_on_the_page, cache), typed)
        report("three turns, page over command line", *turns)


if __name__ == "__main__":
    main(*sys.argv[1:])
