"""How the page stays current. A handler changes the lab; then whatever looks different is sent.

Panels are drawn on the server from Jinja templates, which escape all text. Gradio's Markdown and
Chatbot would swallow <tags>, turn 2*3*4 into 234 and fetch remote images.
"""

import asyncio
import html
import inspect
import json
import time
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import ValidationError

from demo.lab.charts import letter
from demo.texts import LANGUAGES, Problem, catalogue
from demo.ui.screen import Props
from demo.ui.tab import Tab
from demo.visitors.lobby import Lobby

HERE = Path(__file__).parent
REDRAW_SECONDS = 0.25
PRESUMED_DEAD_SECONDS = 5

Handler = Callable[..., Any]  # takes the Tab and the event's inputs
SET_CONTROLS = """() => {
    const changes = window.memoryLabControls;
    window.memoryLabControls = {};
    return IDS.map((id) => ({__type__: "update", ...changes[id]}));
}"""

templates = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["pairs"] = lambda values: [(value, value) for value in values]


def render(template: str, tab: Tab, **values: Any) -> str:
    def named(key: str, fallback: str) -> str:
        """A student's own strategy has no entry in the texts, so it speaks for itself."""
        return tab.t(key) if key in catalogue() else fallback

    def number(value: float, decimals: int = 0) -> str:
        text = f"{value:,.{decimals}f}"
        return text.replace(",", "\u202f").replace(".", ",") if tab.language == "es" else text

    shared = {"tab": tab, "t": tab.t, "named": named, "number": number, "letter": letter}
    drawn = templates.get_template(template).render(**shared, **values).strip()
    return f'<div class="drawn">{drawn}</div>' if drawn else ""  # an empty panel takes no room


class Page:
    def __init__(self, lobby: Lobby) -> None:
        self.lobby = lobby
        self.section: str | None = None  # of the components that are being added
        self._panels: list[tuple[str, str | None, Callable[[Tab], str]]] = []
        self._controls: list[tuple[Any, str | None, Callable[[Tab], Props]]] = []
        self._labels: list[tuple[Any, Props]] = []
        self._events: list[tuple[Any, Handler, Sequence[Any], Props]] = []
        self._actions: dict[str, Handler] = {"redraw": redraw}
        # The browser fills this with its secret and its language, and sends it with each event.
        self.identity = gr.Textbox(visible=False)
        self.tabs: Any = None
        self._clicks = gr.HTML(js_on_load=_script("clicks"), elem_id="clicks")
        self._screen = gr.HTML(
            html_template="<i></i>", js_on_load=_script("screen"), elem_id="screen"
        )

    def html(self, draw: Callable[[Tab], str], name: str) -> None:
        """A panel. It is drawn while its section is open."""
        script = _script("panel").replace("NAME", name)
        gr.HTML(elem_id=name, elem_classes="panel", js_on_load=script, apply_default_css=False)
        self._panels.append((name, self.section, draw))

    def control(
        self, component: Any, draw: Callable[[Tab], Props] = lambda tab: {}, always: bool = False
    ) -> Any:
        """A component that the lab changes. With `always`, it is filled before it can be seen."""
        self._controls.append((component, None if always else self.section, draw))
        return component

    def label(self, component: Any, **keys: str) -> Any:
        """Give a component's properties texts that follow the language."""
        self._labels.append((component, keys))
        return component

    def on(self, events: Sequence[Any], handler: Handler, *inputs: Any, **options: Any) -> None:
        self._events.append((events, handler, inputs, options))

    def actions(self, *handlers: Handler) -> None:
        """Handlers for the templates' `data-action` attributes, each under its own name."""
        self._actions |= {handler.__name__: handler for handler in handlers}

    def go_to(self, tab: Tab, section: str) -> None:
        tab.section = section
        tab.screen.set(self.tabs, selected=section)

    def wire(self, blocks: gr.Blocks) -> None:
        quiet: Props = {"show_progress": "hidden", "api_visibility": "undocumented"}
        # On each step of any event, the browser copies all that has ever shown progress.
        quiet["show_progress_on"] = self.identity
        every: Props = quiet | {"outputs": self._screen, "postprocess": False}
        every["trigger_mode"] = "multiple"
        every["concurrency_id"] = "page"  # one queue, so that a setting is applied before a Send

        for events, handler, inputs, options in self._events:
            named = every | options | {"api_name": handler.__name__}
            gr.on(events, self._responder(handler), [self.identity, *inputs], **named)

        async def act(identity: str, data: gr.EventData, request: gr.Request) -> AsyncIterator[Any]:
            async for message in self._respond(identity, request, self._act, [data._data]):
                yield message

        self._clicks.click(act, self.identity, api_name="act", **every)
        self._screen.missed(act, self.identity, api_name="redraw", **every)

        def labels(identity: str) -> dict[Any, Props]:
            language = _parse(identity)[1]
            return {
                component: gr.update() | {p: catalogue()[key][language] for p, key in keys.items()}
                for component, keys in self._labels
            }

        # On loading, and again on each switch of language.
        gr.on([blocks.load, self._clicks.change], None, None, self.identity, js=_script("identity"))
        labelled = [component for component, _ in self._labels]
        self.identity.change(labels, self.identity, labelled, api_name="labels", **quiet)
        self.identity.change(
            self._responder(self._arrive), self.identity, api_name="arrive", **every
        )
        controls = [*(control for control, _, _ in self._controls), self.tabs]
        script = SET_CONTROLS.replace("IDS", str([control._id for control in controls]))
        self._screen.controls(None, None, controls, js=script, trigger_mode="multiple", **quiet)

        async def leave(request: gr.Request) -> None:
            self.lobby.close_tab(request.session_hash or "")

        blocks.unload(leave)

    async def _arrive(self, tab: Tab) -> None:
        tab.screen.forget()
        defaults = [catalogue()["system_prompt"][language] for language in LANGUAGES]
        if not tab.experiment.turns and tab.experiment.settings.system in defaults:
            tab.experiment.change(system=tab.t("system_prompt"))

    def _act(self, tab: Tab, data: dict[str, Any]) -> Any:
        return self._actions[data["action"]](tab, **data.get("with", {}))

    def _responder(self, handler: Handler) -> Handler:
        async def respond(request: gr.Request, identity: str, *inputs: Any) -> AsyncIterator[Any]:
            async for message in self._respond(identity, request, handler, inputs):
                yield message

        return respond

    async def _respond(
        self, identity: str, request: gr.Request, handler: Handler, inputs: Sequence[Any]
    ) -> AsyncIterator[str]:
        token, language = _parse(identity)
        if not token:  # Gradio selects the first tab before the browser has said who it is
            return
        try:
            tab = await self._tab(token, language, request.session_hash or "")
        except Problem as problem:
            raise gr.Error(problem.notice.text(language), print_exception=False) from None
        try:
            outcome = handler(tab, *_as_valid_unicode(inputs))
            if inspect.isawaitable(outcome):
                await outcome
        except Problem as problem:
            _warn(tab, problem.notice.text(language))
        except ValidationError as error:
            first = error.errors()[0]
            _warn(tab, tab.t("bad_value", name=first["loc"][0], reason=first["msg"]))
        tab.ensure_thread()
        tab.changed.set()

        # One response at a time keeps a tab drawn, so that updates cannot overtake each other.
        if tab.watched_at is None or time.monotonic() - tab.watched_at > PRESUMED_DEAD_SECONDS:
            async for message in self._watch(tab):
                yield message

    async def _watch(self, tab: Tab) -> AsyncIterator[str]:
        """Redraw for as long as the tab is open and something is going on."""
        visitor = tab.visitor
        while tab in visitor.tabs.values():
            tab.watched_at = visitor.seen = time.monotonic()
            tab.changed.clear()
            tab.ensure_thread()
            busy, trouble = visitor.busy or visitor.model.status.preparing, visitor.store_trouble
            while visitor.problems:
                _warn(tab, visitor.problems.pop(0).text(tab.language))
            tab.screen.draw(*await asyncio.to_thread(self._draw, tab))
            if message := tab.screen.message():
                yield message
            if busy:
                await _next_redraw(tab)
                continue
            await visitor.save()
            if not tab.changed.is_set() and visitor.store_trouble == trouble:
                break
        tab.watched_at = None

    def _draw(self, tab: Tab) -> tuple[dict[str, str], dict[Any, Props]]:
        in_sight = None, tab.section
        return (
            {name: draw(tab) for name, section, draw in self._panels if section in in_sight},
            {one: draw(tab) for one, section, draw in self._controls if section in in_sight},
        )

    async def _tab(self, token: str, language: str, session: str) -> Tab:
        visitor = self.lobby.visitor(token)
        if session not in visitor.tabs:
            await visitor.load()
        tab: Tab = visitor.tabs.setdefault(session, Tab(self.lobby, visitor, language))
        tab.language = language
        tab.ensure_thread()
        return tab


async def _next_redraw(tab: Tab) -> None:
    """Wait for the next tick, or less if the user acts or some work ends."""
    acted = asyncio.create_task(tab.changed.wait())
    either = [acted, *tab.visitor.work.values()]
    await asyncio.wait(either, timeout=REDRAW_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    acted.cancel()


def redraw(tab: Tab, section: str) -> None:
    """The browser missed a message, or this process has forgotten the tab: after a restart, say."""
    tab.section = section
    tab.screen.forget()


def _script(name: str) -> str:
    return (HERE / "static" / f"{name}.js").read_text(encoding="utf-8")


def _parse(identity: str) -> tuple[str, str]:
    language, _, token = (identity or "").partition(":")
    return token, language if language in LANGUAGES else "en"


def _as_valid_unicode(inputs: Sequence[Any]) -> list[Any]:
    """A browser can send half an emoji, which nothing downstream could encode."""
    return list(json.loads(json.dumps(inputs, ensure_ascii=False).encode(errors="replace")))


def _warn(tab: Tab, text: str) -> None:
    gr.Warning(html.escape(text), title=tab.t("warning"), duration=12)  # a toast takes HTML
