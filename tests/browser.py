"""The lab in a process of its own, and Chromium to visit it."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from tests.stores import free_port, missing

ROOT = Path(__file__).parent.parent
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
QUESTION = ".said.current .words, h2.question"  # of the turn that is shown, in Chats or Overview
NO_MODEL = {"MEMORY_LAB_MODEL": "local:absent.gguf"}


class Lab:
    def __init__(
        self, folder, *arguments, command=(sys.executable, "-m", "demo"), port=0, **settings
    ):
        self.port, self.log = port or free_port(), Path(folder, f"lab-{time.monotonic_ns()}.log")
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [*command, *arguments]
        self.settings = os.environ | {"PYTHONPATH": str(ROOT), "GRADIO_TEMP_DIR": str(folder)}
        self.settings |= {"GRADIO_SERVER_PORT": str(self.port), **settings}
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.settings, stdout=log, stderr=log, cwd=self.log.parent
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                httpx.get(self.url, trust_env=False)
                return
            except httpx.TransportError:
                time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"The lab did not start:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def lab(tmp_path):
    started = []

    def lab(*arguments, **settings):
        started.append(Lab(tmp_path, *arguments, **settings))
        return started[-1]

    yield lab
    for one in started:
        one.kill()
        assert "Traceback" not in one.log.read_text()


@pytest.fixture(scope="module")
def modelless(tmp_path_factory):
    """One lab with no model for all the tests of a file. Each test is a new visitor."""
    folder = tmp_path_factory.mktemp("modelless")
    lab = Lab(folder, MEMORY_LAB_STORE=f"sqlite:///{folder}/lab.db", **NO_MODEL)
    yield lab
    lab.kill()
    assert "Traceback" not in lab.log.read_text()


def launch_chromium(playwright):
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        missing("Chromium (put it on PATH, or set CHROMIUM)")
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


def expect(locator):
    """Playwright's own, imported late: quick tests share files with these, and run without it."""
    from playwright.sync_api import expect

    return expect(locator)


@pytest.fixture
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def visit(browser):
    """Opens the page as a new visitor, or in another tab of one. No page may call outside."""
    strays = []

    def visit(lab, locale="en-GB", tab_of=None, width=1366, height=768, **options):
        options["viewport"] = {"width": width, "height": height}
        context = tab_of.context if tab_of else browser.new_context(locale=locale, **options)
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", strays.append)
        page.on(
            "request", lambda r: r.url.startswith((lab.url, "data:", "blob:")) or strays.append(r)
        )
        page.on("response", lambda r: r.status == 404 and strays.append(r))  # a closed route
        page.goto(lab.url)
        page.wait_for_selector(".lab-header")
        return page

    yield visit
    assert strays == []


def control(page, action, **data):
    more = "".join(f'[data-{key}="{value}"]' for key, value in data.items())
    return page.locator(f'[data-action="{action}"]{more}:visible').first


def pane(page, place):
    return page.locator(".pane").nth(place)


def menu_of(page, place):
    """A pane's menu, opened."""
    menu = pane(page, place).locator(".menu")
    if menu.get_attribute("open") is None:
        menu.locator("summary").click()
    return menu


def open_lesson(page, name):
    page.locator('[data-key="lessons"] summary').click()
    control(page, "open_lesson", name=name).click()
    page.wait_for_selector(".scripted")


def go_to(page, name):
    page.get_by_role("tab", name=name).click()
    page.get_by_role("tab", name=name, selected=True).wait_for()


def new_chat(page):
    """Leaves the worked example for an empty thread."""
    control(page, "new_thread").click()
    page.wait_for_selector(".pane .empty, .question.none")
    return page


def show(page, layout):
    control(page, "set_layout", value=layout).click()
    page.wait_for_selector(f".pane.as-{layout}")


def send(page, text, turn):
    page.locator("#message").fill(text)
    page.locator("#send").click()
    page.get_by_text(f"Turn {turn} of {turn}").wait_for()
    page.locator('#send[aria-disabled="false"]').wait_for()


def action(name, identity, session, handlers, /, **values):
    """The body with which the page asks Gradio's queue for an action."""
    body = {"data": [identity], "fn_index": handlers["act"], "session_hash": session}
    return body | {"event_data": {"action": name, "with": values}}


def handlers_of(url):
    config = httpx.get(f"{url}/config", trust_env=False).json()
    return {one["api_name"]: one["id"] for one in config["dependencies"]}


def export(page, form):
    go_to(page, "Experiment")
    control(page, "set_tool", value="export").click()
    with page.expect_download() as saved:
        control(page, "export", form=form).click()
    return saved.value.path()
