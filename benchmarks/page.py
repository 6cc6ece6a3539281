"""The page's own costs, each as a ratio to a baseline in the same run. It needs Chromium.

    python -m benchmarks.page [start] [drag] [scoreboard] [growth] [overhead] [exports] …

The model is the tests' recording server on loopback, so that only the lab is measured. `memory`
runs the embedded model as well. The server and the browser or load generator share the cores with
the lab. With no name, every measure runs.
"""

import asyncio
import random
import re
import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import cycle, islice, product
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import httpx
import psutil
from playwright.sync_api import Page, expect, sync_playwright

from demo.analysis.scoreboard.board import score
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.document import to_json
from demo.lab.experiment import Experiment
from demo.lab.imported import add_exchanges
from demo.lessons.sample_conversations import all_samples
from demo.models.model import Model
from demo.storage import open_store
from demo.texts import LANGUAGES
from demo.ui.panels import panes
from demo.ui.tab import Tab
from demo.visitors.lobby import Lobby
from memory_strategies import counter_for
from tests.browser import (
    Lab,
    action,
    control,
    export,
    go_to,
    handlers_of,
    launch_chromium,
    menu_of,
    new_chat,
    send,
)
from tests.recording_server import RecordingServer

EMPTY_APP = """
import gradio as gr
with gr.Blocks(analytics_enabled=False) as app:
    slider, out = gr.Slider(0, 200, step=1, elem_id="slider"), gr.HTML("ready", elem_id="preview")
    slider.input(lambda value: f"k={value}", slider, out, show_progress="hidden")
app.launch()
"""
ALERT = re.compile(r'role=\\+"alert')  # inside JSON
# From a step of the slider to the change of its pane, timed inside the browser.
TIME_A_REDRAW = """() => new Promise((done) => {
    const slider = document.querySelector("input[type=range]"), started = performance.now();
    const drawn = slider.closest(".pane") ?? document.querySelector("#preview");
    const watcher = new MutationObserver(() => {
        if (!(drawn.ariaLabel ?? drawn.textContent).includes(`k=${slider.value}`)) return;
        watcher.disconnect();
        done(performance.now() - started);
    });
    watcher.observe(drawn, {subtree: true, childList: true, characterData: true});
    slider.stepUp();
    slider.dispatchEvent(new Event("input", {bubbles: true}));
})"""
TIME_A_VERDICT = """(name) => new Promise((done) => {
    const started = performance.now();
    const check = () => document.querySelector(".the-verdict")?.checkVisibility()
        ? done(performance.now() - started) : requestAnimationFrame(check);
    document.querySelector(`[data-action="open_sample"][data-name="${name}"]`).click();
    check();
})"""


@contextmanager
def running(*command: str, **settings: str) -> Iterator[Lab]:
    with TemporaryDirectory() as folder:
        settings["MEMORY_LAB_STORE"] = f"sqlite:///{folder}/lab.db"
        lab = Lab(folder, command=[sys.executable, *(command or ["-m", "demo"])], **settings)
        try:
            yield lab
        finally:
            lab.kill()


def serving(server: RecordingServer | None) -> AbstractContextManager[Lab]:
    """The lab on that server, or with none, the empty app."""
    if server is None:
        return running("-c", EMPTY_APP)
    return running(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="none")


def start() -> None:
    """From the command to the first screen. The embedded model must be on disk already."""
    labs = {
        "empty": lambda: serving(None),
        "hosted": lambda: serving(RecordingServer()),
        "embedded": lambda: running(MEMORY_LAB_MODEL="local"),
    }
    seconds: dict[str, list[float]] = {name: [] for name in labs}
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for _, (name, lab_of) in product(range(3), labs.items()):
            page, started = browser.new_page(), time.perf_counter()
            with lab_of() as lab:
                page.goto(lab.url)
                page.wait_for_selector("#preview, .pane")
                seconds[name].append(time.perf_counter() - started)
            page.close()
    empty, hosted, embedded = map(median, seconds.values())
    print(f"start: {hosted:.1f} s against {empty:.1f} s, ratio {hosted / empty:.2f}")
    print(f"with the embedded model: {embedded:.1f} s, ratio to hosted {embedded / hosted:.2f}")


async def talk(
    turns: int, folder: str, words: int = 0
) -> tuple[Experiment, dict[int, tuple[float, int]]]:
    """Also the CPU seconds and the characters drawn, saving included, on some of the turns."""
    server = RecordingServer()
    lobby = Lobby(Model("gpt-4o-mini", "none", server.url), open_store(f"sqlite:///{folder}/a.db"))
    tab, costs = Tab(lobby, lobby.visitor(secrets.token_hex(16)), "en"), {}
    tab.visitor.tabs["open"] = tab
    tab.ensure_thread()
    tab.experiment.change(facts=[{"name": "7", "question": "?", "wordings": ["message 7"]}])
    for number in range(1, turns + 1):
        started = time.process_time()
        await tab.chat.send(
            f"This is message {number}, about as long as a usual question." + " word" * words
        )
        await tab.chat.settle()
        if -number % 100 < 9:  # the last nine of each hundred
            drawn = "".join(panes.draw(tab))
            costs[number] = time.process_time() - started, len(drawn)
        server.requests[:] = [None] * len(server.requests)  # keeps its count, not the prompts
    return tab.experiment, costs


def overhead() -> None:
    with TemporaryDirectory() as folder:
        _, costs = asyncio.run(talk(1000, folder))
    early, late = (median(costs[end - n][0] for n in range(9)) for end in (100, 1000))
    print(f"overhead: {late:.3f} s of CPU at 1,000, {early:.3f} s at 100, ratio {late / early:.1f}")
    print(f"characters drawn: {costs[1000][1]:,} at 1,000, {costs[100][1]:,} at 100")


def drag() -> None:
    with TemporaryDirectory() as folder:
        (file := Path(folder, "e.json")).write_text(to_json(asyncio.run(talk(200, folder))[0]))
        _drag(file)


def _drag(file: Path) -> None:
    with sync_playwright() as playwright:
        times, browser = [], launch_chromium(playwright)
        for server in (None, RecordingServer()):
            with serving(server) as lab:
                page = browser.new_page(locale="en")
                page.goto(lab.url)
                if server:
                    import_into(page, file, 200)
                page.wait_for_selector("input[type=range]")
                times.append(a_redraw(page))
                page.close()
    print(f"drag: {times[1]:.0f} ms against {times[0]:.0f} ms, ratio {times[1] / times[0]:.2f}")


def a_redraw(page: Page) -> float:
    time.sleep(4)
    redraws = []
    for _ in range(21):
        time.sleep(0.4)
        redraws.append(page.evaluate(TIME_A_REDRAW))
    return median(redraws)


def scoreboard() -> None:
    """From a new visitor's click on a sample conversation to its verdict, once warmed up."""
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        with serving(None) as lab:
            (page := browser.new_page()).goto(lab.url)
            page.wait_for_selector("input[type=range]")
            empty = a_redraw(page)
        with serving(RecordingServer()) as lab:
            time.sleep(15)
            for name, language in product(all_samples(), LANGUAGES):
                times = []
                for _ in range(5):
                    (page := browser.new_page(locale=language)).goto(lab.url)
                    page.wait_for_selector(".pane")
                    time.sleep(3)
                    times.append(page.evaluate(TIME_A_VERDICT, name))
                    page.close()
                took = median(times)
                print(f"{name} ({language}): {took:.0f} ms against {empty:.0f} ms,", end=" ")
                print(f"ratio {took / empty:.1f}")


def growth() -> None:
    """The scoreboard's CPU time at 200 exchanges and at 2,000, from one sample conversation."""
    short = all_samples()["twins"].as_experiment("es", counter_for())
    said = [message.content for message in short.panes[0].history]
    seconds = []
    for exchange_count in (30, 200, 2000):  # the first only warms the imports
        long = Experiment()
        long.change(facts=short.settings.facts)
        repeated = enumerate(islice(cycle(said), 2 * exchange_count))
        texts = [f"{text} ({exchange_count}.{n})" for n, text in repeated]
        add_exchanges(long, zip(texts[::2], texts[1::2], strict=True), counter_for())
        started = time.process_time()
        best = score(Scorer(long, long.panes[0])).best
        seconds.append(time.process_time() - started)
        print(f"growth: {seconds[-1]:.2f} s at {exchange_count}; {best and best.strategy.spec}")
    print(f"growth: ratio {seconds[2] / seconds[1]:.0f}")


def exports(turns: int = 270) -> None:
    """How long another visitor's click takes, at worst, while a long chat is being exported.

    So many turns are about the most whose prompts the JSON still writes out.
    """

    def slowest_click(url: str, until: Callable[[], bool]) -> float:
        handlers, times = handlers_of(url), list[float]()
        body = action("dismiss", f"en:{'b' * 32}", "other", handlers)
        with httpx.Client(base_url=f"{url}/gradio_api", trust_env=False, timeout=120) as http:
            while not (times and until()):
                started = time.perf_counter()
                http.post("/queue/join", json=body)
                http.get("/queue/data?session_hash=other")
                times.append(time.perf_counter() - started)
        return max(times)

    with TemporaryDirectory() as folder:
        Path(folder, "e.json").write_text(to_json(asyncio.run(talk(turns, folder, 200))[0]))
        with (
            sync_playwright() as playwright,
            serving(RecordingServer()) as lab,
            ThreadPoolExecutor() as pool,
        ):
            page = launch_chromium(playwright).new_page(locale="en")
            page.set_default_timeout(300_000)
            page.goto(lab.url)
            import_into(page, Path(folder, "e.json"), turns)
            time.sleep(10)
            slowest_click(lab.url, lambda: True)
            end = time.monotonic() + 5
            idle = slowest_click(lab.url, lambda: time.monotonic() > end)
            for form in ("csv", "json"):  # the HTML report is mostly a scoreboard: see `growth`
                done, started = threading.Event(), time.perf_counter()
                clicking = pool.submit(slowest_click, lab.url, done.is_set)
                try:
                    file = export(page, form)
                finally:
                    done.set()
                worst, size = clicking.result(), file.stat().st_size / 1e6
                print(f"{form}: {size:.1f} MB in {time.perf_counter() - started:.1f} s;", end=" ")
                print(f"slowest click {worst:.2f} s against {idle:.2f} s, ratio {worst / idle:.1f}")
            import_into(page, file, turns)


def import_into(page: Page, file: Path, turns: int) -> None:
    page.wait_for_selector(".lab-header")
    go_to(page, "Experiment")
    control(page, "set_tool", value="export").click()
    control(page, "import_experiment").set_input_files(file)
    expect(page.get_by_text(f"Turn {turns} of {turns}")).to_be_visible(timeout=120_000)


async def visitor(url: str, name: str, handlers: dict[str, int], pause: float) -> list[float]:
    """Ten turns through the page's own routes. A turn ends when the page shows it."""
    session, identity, waits = secrets.token_hex(6), f"en:{secrets.token_hex(16)}", []
    chance = random.Random(name)
    async with httpx.AsyncClient(
        base_url=f"{url}/gradio_api", timeout=120, trust_env=False, verify=False
    ) as http:

        async def event(handler: str, until: str = "", **values: str) -> float:
            body = action(handler, identity, session, handlers, **values)
            started, took = time.perf_counter(), None
            (await http.post("/queue/join", json=body)).raise_for_status()
            async with http.stream(
                "GET", "/queue/data", params={"session_hash": session}
            ) as stream:
                async for line in stream.aiter_lines():
                    others = line.count("visitor-") - line.count(name)
                    if others or '"success":false' in line or ALERT.search(line):
                        raise RuntimeError(
                            f"{name} saw an error or another's message: {line[:300]}"
                        )
                    if took is None and until in line:
                        took = time.perf_counter() - started
            if took is None:
                raise RuntimeError(f"{name} never saw {until!r}")
            return took

        await asyncio.sleep(chance.uniform(0, pause))
        await event("new_thread")
        for turn in range(1, 11):
            await asyncio.sleep(chance.uniform(pause / 2, pause * 3 / 2))
            waits.append(
                await event(
                    "send", text=f"{name} asks question {turn}", until=f"Turn {turn} of {turn}"
                )
            )
    return waits


def classroom(pause: float = 10) -> None:
    async def together(url: str, count: int, pause: float) -> list[float]:
        handlers = handlers_of(url)
        everyone = (visitor(url, f"visitor-{n:02}", handlers, pause) for n in range(count))
        return [wait for waits in await asyncio.gather(*everyone) for wait in waits]

    with serving(RecordingServer(delay=1)) as lab:
        time.sleep(8)
        lone = median(asyncio.run(together(lab.url, 1, 0.5)))
        crowd = quantiles(asyncio.run(together(lab.url, 40, pause)), n=20)[-1]
        megabytes = resident(lab)
    print(
        f"classroom: 95th percentile {crowd:.2f} s against {lone:.2f} s, ratio {crowd / lone:.2f}"
    )
    print(f"resident after it: {megabytes} MB")


def memory() -> None:
    """A visitor chats, and then adds retrieval, which loads a model of its own."""
    hosted = {"OPENAI_BASE_URL": RecordingServer().url, "OPENAI_API_KEY": "none"}
    for name, settings in {"hosted": hosted, "embedded": {"MEMORY_LAB_MODEL": "local"}}.items():
        with sync_playwright() as playwright, running(**settings) as lab:
            page = launch_chromium(playwright).new_page(locale="en")
            page.set_default_timeout(900_000)  # the models may have to be downloaded
            page.goto(lab.url)
            page.wait_for_selector(".model.ready")
            send(new_chat(page), "Hello, my name is Ana.", 1)
            chatting = resident(lab)
            menu_of(page, 0).locator("select").select_option("retrieval")
            menu_of(page, 0).locator('[type=number][data-setting="max_tokens"]').fill("20")
            send(page, "What is my name?", 2)
            print(f"resident, {name}: {chatting} MB; with retrieval, {resident(lab)} MB")


def resident(lab: Lab) -> int:
    own = psutil.Process(lab.process.pid)  # the embedded model runs in a child
    return round(sum(one.memory_info().rss for one in [own, *own.children()]) / 1e6)


MEASURES = start, drag, scoreboard, growth, overhead, exports, classroom, memory

if __name__ == "__main__":
    measures = {one.__name__: one for one in MEASURES}
    for name in sys.argv[1:] or measures:
        measures[name]()
