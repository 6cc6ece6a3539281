"""The static site, opened from disk with no network, beside the live page."""

import functools
import json
import os
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from filelock import FileLock

from demo.formats.code.assignment import Reports, assignment
from demo.lab.experiment import Experiment
from demo.lab.imported import add_exchanges
from demo.lessons import files
from demo.lessons.lessons import all_lessons
from demo.patient.samples import samples
from memory_strategies import counter_for
from memory_strategies.registry import strategies
from tests.browser import QUESTION, ROOT, control, expect, go_to, open_lesson, pane

MARKUP = '</script><img src=x onerror="window.ran=1"><b>{{ 7*7 }}</b> &amp;'
# The site lists all of a long chat, and the live page only its end until the user scrolls back.
COMPARED = """.stepper b, h2.question, .scripted p, .pane .slider code, .pane .count, p.cut,
    .tracked .place, .said:nth-last-child(-n+20) .words, .about-prompt b,
    .pane div.reply, .missing, .opened-row .place, .pane .message, .overview td,
    .the-verdict, .scores tr, .step .message, .step > .text"""
READ = """(selector) => [...document.querySelectorAll(selector)]
    .filter((one) => one.closest(".section")?.checkVisibility())
    .map((one) => one.textContent.replace(/\\s+/g, " ").trim())"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """It takes long to write, so the workers of one run share it."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder, lessons = shared / "a course" / "site", shared / "lessons"
    with FileLock(shared / "site.lock"):
        if not folder.exists():
            lessons.mkdir(exist_ok=True)
            add_exchanges(taught := Experiment(), [(MARKUP, MARKUP)] * 2, counter_for())
            texts = {"title": MARKUP, "predict": MARKUP, "explain": MARKUP, "language": "es"}
            (lessons / "año & co.json").write_text(files.as_file(taught, [], **texts), "utf-8")
            command = [sys.executable, "-m", "demo", "site", folder, "--lessons", lessons]
            settings = {"PYTHONPATH": str(ROOT), "MEMORY_LAB_SCAFFOLD_ONLY": "1"}
            subprocess.run(command, env=os.environ | settings, cwd=shared, check=True)
    return folder


@pytest.fixture
def open_site(site, browser):
    strays = []

    def open_site(address="", locale="en-GB", width=1366, **options):
        options["viewport"] = {"width": width, "height": 768}
        page = browser.new_context(locale=locale, offline=True, **options).new_page()
        page.on("pageerror", strays.append)
        page.on("request", lambda r: r.url.startswith((site.as_uri(), "data:")) or strays.append(r))
        page.goto(f"{(site / 'index.html').as_uri()}{address}")
        page.wait_for_selector(".lab-header", state="attached")
        return page

    yield open_site
    assert strays == []


def on_both(pages, act):
    """Do the same on the live page and on the site, which must then show the same."""
    live, static = pages
    before = static.evaluate(READ, COMPARED)
    for page in pages:
        act(page)
    for _ in range(300):
        shown = static.evaluate(READ, COMPARED)
        if before != shown == live.evaluate(READ, COMPARED):
            return
        live.wait_for_timeout(100)
    assert before != shown == live.evaluate(READ, COMPARED)


def click(action, **data):
    return lambda page: control(page, action, **data).click()


def slide(place, value):
    return lambda page: page.locator("[type=range]").nth(place).fill(str(value))


@pytest.mark.parametrize(("locale", "width", "budget"), [("en-GB", 1366, 454), ("es-CO", 390, 163)])
def test_the_example_is_the_live_pages(locale, width, budget, modelless, visit, open_site):
    pages = visit(modelless, locale, width=width), open_site("", locale, width)
    for step in (slide(0, 4), slide(1, budget), click("set_layout", value="prompts"), slide(0, 0)):
        on_both(pages, step)
    for layout in ("chats", "overview"):
        on_both(pages, click("set_layout", value=layout))
    on_both(pages, click("undo_memory", pane=3))
    on_both(pages, click("choose_turn", value=3))


def test_every_lesson_is_the_live_pages(modelless, visit, open_site):
    pages = visit(modelless), open_site()
    on_both(pages, click("set_layout", value="prompts"))
    on_both(pages, lambda page: open_lesson(page, "name"))
    onward = ":is([data-onward], [data-next-lesson]):not([aria-disabled=true])"
    while pages[1].locator(onward).count():
        on_both(pages, lambda page: page.locator(onward).click())
    expect(pages[1].locator(".lesson h2")).to_contain_text(f"{len(all_lessons())} · ")


def test_each_call_of_an_agents_turn_is_the_live_pages(modelless, visit, open_site):
    pages = visit(modelless), open_site()
    on_both(pages, lambda page: open_lesson(page, "tools"))
    on_both(pages, click("choose_call", value=1))
    expect(pages[1].locator("[data-action=choose_call][aria-pressed=true]")).to_have_text("1")
    on_both(pages, click("set_layout", value="prompts"))
    for _ in range(2):
        on_both(pages, click("play_turn"))
    expect(pages[1].locator("[data-action=choose_call][aria-pressed=true]")).to_have_text("2")


def test_a_lesson_ends_at_its_own_settings_and_a_link_keeps_its_language(open_site):
    page = open_site("?lesson=name", locale="es-CO")
    control(page, "play_turn").click()
    page.locator("[type=range]").fill("5")
    expect(page.locator(".slider b")).to_have_text("5")
    control(page, "play_all").click()
    expect(page.locator(".slider b")).to_have_text("1")
    copied = open_site(f"#{page.url.partition('#')[2]}", locale="en-GB")
    expect(copied.locator(".lesson h2")).to_contain_text("El nombre olvidado")


def test_the_samples_and_a_verdict_are_the_live_pages(modelless, visit, open_site):
    live, static = pages = visit(modelless), open_site()
    go_to(live, "Patient")
    control(live, "run_all").click()
    expect(live.locator(".reports .state")).to_have_text(["✓"] * 8)
    go_to(static, "Patient")
    for number in range(7, -1, -1):
        on_both(pages, lambda page, n=number: page.locator(".reports button").nth(n).click())
    control(static, "show_source", step="translation").click()
    expect(static.locator(".program")).to_contain_text("TRANSLATE | llm")

    for page in pages:
        go_to(page, "Experiment")
    on_both(pages, click("open_sample", name="support"))
    on_both(pages, click("set_prices", value="listed"))
    on_both(pages, click("set_prices", value="cached"))
    row = static.locator('tr[data-action][data-memory^="window"]').first
    on_both(pages, click("use_row", memory=row.get_attribute("data-memory")))


def test_an_address_names_the_lesson_turn_and_setting(open_site):
    page = open_site("#lesson=allergy&part=2&turn=4&B.k=1&lang=es")
    expect(page.locator(".lesson h2")).to_contain_text("fijada")
    expect(pane(page, 1)).to_have_attribute("aria-label", "B · window:k=1")
    control(page, "set_projector").click()
    page.wait_for_selector(".projector")  # its screens are in a file of their own
    page.keyboard.press("ArrowLeft")
    page.reload()
    expect(page.locator(".projector .stepper b")).to_have_text("Turno 3 de 3")
    expect(open_site("?lesson=name").locator(".lesson h2")).to_contain_text("forgotten name")
    lost = open_site("#lesson=nowhere&turn=x&B.k=99&lang=constructor")
    expect(lost.locator("#trouble")).to_contain_text("does not have")
    expect(pane(lost, 1)).to_have_attribute("aria-label", "B · window:k=5")


def test_the_arrow_keys_reach_each_stop_of_a_budget(open_site):
    trim = pane(open_site(), 3)
    for key, budget in (
        ("ArrowRight", 454),
        ("ArrowLeft", 450),
        ("ArrowLeft", 235),
        ("ArrowRight", 450),
    ):
        trim.locator("[type=range]").press(key)
        expect(trim).to_have_attribute("aria-label", f"D · trim:max_tokens={budget}")
        expect(trim.locator("[type=range]")).to_have_value(str(budget))


def test_a_teachers_markup_stays_text(open_site):
    page = open_site()
    page.locator('[data-key="lessons"] summary').click()
    page.get_by_role("button", name=MARKUP).click()
    expect(page.locator(".lesson p")).to_contain_text(MARKUP)
    for action in ("play_all", "set_projector"):
        control(page, action).click()
        expect(page.locator(".lesson.finished p")).to_contain_text(MARKUP)
        expect(page.locator(QUESTION).first).to_have_text(MARKUP)
        assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None


def sources(notebook):
    return [cell["source"] for cell in json.loads(notebook)["cells"]]


def test_it_offers_the_scaffold_and_chatbots_and_no_solution(open_site):
    page, saved = open_site("#section=experiment&tool=export"), {}
    for link in page.locator("a[download]").all():
        with page.expect_download() as download:
            link.click()
        saved[link.inner_text()] = Path(download.value.path()).read_text("utf-8")
        page.wait_for_timeout(150)  # Chromium drops a burst of downloads
    scaffold = assignment(Reports([one.text for one in samples().reports]), "en", True, "buffer")
    assert sources(saved.pop("↓ Scaffold")) == sources(scaffold)
    shipped = [kind for kind in strategies().values() if "memory_strategies" in kind.__module__]
    assert set(saved) == {f"↓ {kind.label}" for kind in shipped}
    for name, source in saved.items():
        compile(source, name, "exec")


def test_it_works_under_a_path_in_a_sandboxed_frame(site, browser):
    (site.parent / "frame.html").write_text(
        '<iframe sandbox="allow-scripts" src="site/" width="1200" height="700"></iframe>'
    )
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page(locale="en-GB")
        page.goto(f"http://127.0.0.1:{server.server_port}/frame.html")
        window = pane(frame := page.frame_locator("iframe"), 1)
        window.locator("[type=range]").fill("4")
        expect(window.locator("div.reply")).to_contain_text("penicillin")
        expect(frame.locator("#live")).to_contain_text("memory-lab")
        expect(frame.locator("textarea, select, input:not([type=range])")).to_have_count(0)
        server.shutdown()
    assert "sdk: static" in (site / "README.md").read_text("utf-8")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(scheme, open_site):
    from axe_playwright_python.sync_playwright import Axe

    for address in ("", "#exact=1", "#section=patient", "#section=experiment", "#projector=1"):
        faults = Axe().run(open_site(address, color_scheme=scheme)).response["violations"]
        assert [fault for fault in faults if fault["impact"] in ("serious", "critical")] == []
