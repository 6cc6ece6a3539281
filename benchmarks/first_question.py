"""The wait for the first question typed after the recorded example, on the embedded model.

    python -m benchmarks.first_question [LANGUAGE]

It needs Chromium. A visitor opens the lab as soon as it serves, and asks so many seconds after the
model is ready. The first start has no cached prefixes on disk, and the later one has them all.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright

from demo.models.local.embedded import DEFAULT
from demo.models.local.weights import find_gguf
from tests.browser import Lab, launch_chromium

QUESTIONS = {"en": "May she go for a walk?", "es": "¿Puede salir a caminar?"}
IDLE_SECONDS = {"first start": 30, "first start, after a long pause": 150, "later start": 0}


def wait_for_a_turn(browser: Browser, cache: Path, language: str, idle_seconds: int) -> float:
    with TemporaryDirectory() as folder:
        lab = Lab(
            folder,
            MEMORY_LAB_MODEL=f"local:{find_gguf(DEFAULT, lambda stage, share: None)}",
            MEMORY_LAB_CACHE=str(cache),
            MEMORY_LAB_STORE=f"sqlite:///{folder}/lab.db",
        )
        try:
            page = browser.new_page(locale=language)
            page.set_default_timeout(900_000)
            page.goto(lab.url)
            page.wait_for_selector(".model.ready")
            time.sleep(idle_seconds)
            page.locator("#message").fill(QUESTIONS[language])
            started = time.perf_counter()
            page.locator("#send").click()
            page.wait_for_selector('#send[aria-disabled="true"]')
            page.wait_for_selector('#send[aria-disabled="false"]')
            return time.perf_counter() - started
        finally:
            lab.kill()


def main(language: str = "es") -> None:
    waits = {}
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for case, idle_seconds in IDLE_SECONDS.items():
            cache = Path(folder, "short" if case == "first start" else "long")
            waits[case] = wait_for_a_turn(browser, cache, language, idle_seconds)
    for case, waited in waits.items():
        print(f"{case}: {waited:.1f} s, ratio {waited / waits['later start']:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
