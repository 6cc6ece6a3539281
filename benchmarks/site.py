"""The static site against the running lab, until the first screen and the first drag.

memory-lab site FOLDER && python -m benchmarks.site FOLDER
"""

import functools
import gzip
import sys
import tempfile
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from statistics import median

from playwright.sync_api import Browser, Response, sync_playwright

from tests.browser import NO_MODEL, Lab, launch_chromium


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args: object) -> None:
        pass


def visit(browser: Browser, url: str) -> tuple[float, list[bytes]]:
    """A new visitor's seconds until the panes show, and the files that came until a drag worked."""
    page, responses = browser.new_page(locale="en"), list[Response]()
    page.on("response", lambda response: responses.append(response))
    started = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_selector(".pane .tokens")
    seconds = time.perf_counter() - started
    page.locator("[type=range]").first.fill("4")
    page.wait_for_selector('.pane[aria-label$="k=4"]')
    files = [one.body() for one in responses if "/gradio_api/" not in one.url]
    page.close()
    return seconds, files


def main(folder: str) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        lab = Lab(scratch, MEMORY_LAB_STORE=f"sqlite:///{scratch}/lab.db", **NO_MODEL)
        try:
            time.sleep(30)  # it scores its chats after starting
            browser, urls = (
                launch_chromium(playwright),
                [f"http://127.0.0.1:{server.server_port}", lab.url],
            )
            site, live = zip(
                *([visit(browser, url) for url in urls] for _ in range(7)), strict=True
            )
        finally:
            lab.kill()
    for name, visits in (("site", site), ("lab", live)):
        files, seconds = visits[-1][1], median(seconds for seconds, _ in visits)
        size, packed = sum(map(len, files)), sum(len(gzip.compress(file)) for file in files)
        print(f"{name}: {seconds:.2f} s, {size // 1000} KB ({packed // 1000} KB compressed)")
    print(f"ratio {median(s for s, _ in site) / median(s for s, _ in live):.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
