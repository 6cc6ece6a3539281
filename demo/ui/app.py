"""The page put together, and served."""

import gc
import os
import sys
import threading
import time
from functools import partial
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware

from demo.lab.forecast import fixed_prefixes
from demo.lessons import files
from demo.lessons.lessons import all_lessons
from demo.lessons.recorded import example_prefixes, shipped
from demo.lessons.scored_ahead import score_all
from demo.models.choice import model_from_settings
from demo.models.model import Model
from demo.settings import read_settings
from demo.storage import open_store
from demo.texts import LANGUAGES, Problem
from demo.ui.bridge.guard import Guard
from demo.ui.bridge.page import Page
from demo.ui.bridge.private import NO_SELF_CHECK, drop_the_space_badge
from demo.ui.panels import classroom as class_section
from demo.ui.panels import compare, experiment, header, patient, settings, threads
from demo.ui.render import STYLES, actions_in_templates
from demo.visitors.lobby import Lobby
from memory_strategies import counter_for
from memory_strategies.search.language import detect_language

SECTIONS = {
    "patient": patient,
    "compare": compare,
    "experiment": experiment,
    "class": class_section,
    "settings": settings,
}
EVENTS_AT_ONCE = 400  # a tab holds one open for as long as a reply is being written
SESSIONS_KEPT = 256  # Gradio keeps a copy of the page for each client, even one that has left
THEME = gr.themes.Default(
    primary_hue="indigo",
    neutral_hue="slate",
    font=["system-ui", "Segoe UI", "Roboto", "sans-serif"],
    font_mono=["ui-monospace", "Consolas", "monospace"],
).set(block_info_text_color="*neutral_600")


def build(lobby: Lobby) -> Page:
    # Or Gradio would tabulate all past events on each new one, for a report that is switched off.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(sys.maxsize))
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "1")
    with gr.Blocks(title="Memory Lab", analytics_enabled=False, fill_width=True) as blocks:
        page = Page(blocks, lobby)
        header.add(page)
        threads.add(page)
        for name, panel in SECTIONS.items():
            with gr.Column(elem_id=f"section-{name}", elem_classes="section"):
                page.section = name
                panel.add(page)
        page.wire(actions_in_templates())
    # With no size given, the queue has no limit, except on ZeroGPU, where it holds one event.
    blocks.queue(default_concurrency_limit=None, max_size=sys.maxsize)
    drop_the_space_badge(blocks)
    return page


def serve(
    port: int | None = None,
    classroom: bool = False,
    store: str | None = None,
    lessons: Path | None = None,
) -> None:
    operator = read_settings()
    folder = lessons or operator.lessons
    offered = files.in_folder(folder, taken=list(all_lessons())) if folder else {}
    space = bool(operator.space)
    kept = open_store(store or operator.store)
    model = model_from_settings()
    model.fixed_prefixes = {"": fixed_prefixes} | {
        language: partial(example_prefixes, language, model) for language in LANGUAGES
    }
    lobby = Lobby(model, kept, classroom, space, shipped())
    lobby.lessons = offered
    blocks = build(lobby).blocks
    # The libraries' objects never die. Frozen, they no longer slow every garbage collection.
    gc.freeze()
    try:
        blocks.launch(
            server_name="0.0.0.0" if classroom or space else "127.0.0.1",
            server_port=port,
            share=False,  # in Colab, Gradio would open a public address unasked
            theme=THEME,
            css_paths=[Path(__file__).parent / "bridge" / "gradio.css", *STYLES],
            footer_links=[],
            run_history=False,  # it would keep typed text, keys too, in the browser
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            max_threads=EVENTS_AT_ONCE,
            state_session_capacity=SESSIONS_KEPT,
            app_kwargs={"middleware": [Middleware(Guard)], "lifespan": lambda app: lobby.open()},
            prevent_thread_lock=True,
            **NO_SELF_CHECK,
        )
    except (OSError, OverflowError):
        raise Problem("command_port", port=port or 7860) from None
    threading.Thread(target=_warm_up, args=[model], daemon=True).start()
    blocks.block_thread()


def _warm_up(model: Model) -> None:
    """Load what is slow: the first screen's needs at once, and the next clicks' once it is up."""
    counter_for().text("")
    time.sleep(4)
    score_all(model)
    import langchain_openai  # noqa: F401

    detect_language("")
    while model.status.preparing:
        time.sleep(1)
    score_all(model)  # the embedded model counts in its own way, once it has loaded
