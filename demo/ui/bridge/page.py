"""Putting the page together: each section adds its panels, controls and handlers here."""

import inspect
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from demo.ui.bridge.files import receive_piece, refuse_text
from demo.ui.bridge.guard import is_private
from demo.ui.bridge.private import component_id, drop_session
from demo.ui.bridge.responder import Action, Handler, Origin, Responder
from demo.ui.bridge.screen import Props
from demo.ui.opening import follow_the_language
from demo.ui.tab import Tab
from demo.visitors.lobby import Lobby

HERE = Path(__file__).parent
LISTENERS = (
    "showing",
    "menus",
    "copying",
    "scrolling",
    "clicks",
    "controls",
    "files",
    "forgetting",
    "message_box",
    "system_box",
    "keys",
    "projector",
    "explaining",
    "picking",
)
SET_CONTROLS = """() => {
    const changes = window.memoryLabControls;
    window.memoryLabControls = {};
    return IDS.map((id) => ({__type__: "update", ...changes[id]}));
}"""


class Page:
    def __init__(self, blocks: gr.Blocks, lobby: Lobby) -> None:
        self.blocks, self.lobby = blocks, lobby
        self._respond = Responder(lobby, self._draw).respond
        self.section: str | None = None  # the section that new components are being added to
        self._panels: list[tuple[str | None, list[str], Callable[[Tab], list[str]]]] = []
        self._controls: list[tuple[Any, str | None, Callable[[Tab], Props]]] = []
        self._events: list[tuple[Any, Handler, Sequence[Any], Props]] = []
        self._actions = {"redraw": Action(redraw, on_thread=False, by_user=False)}
        self.actions(receive_piece, refuse_text, on_thread=False)
        # The browser fills this with its secret and its language, and sends it with each event.
        self.identity = gr.Textbox(visible=False)
        self._origin = gr.Textbox(visible=False)
        listeners = "".join(map(_script, LISTENERS))
        self._clicks = gr.HTML(js_on_load=listeners, elem_id="clicks")
        receiver = _script("showing") + _script("screen")
        self._screen = gr.HTML(html_template="<i></i>", js_on_load=receiver, elem_id="screen")

    def html(self, draw: Callable[[Tab], str], name: str, always: bool = False) -> None:
        """A panel. It is drawn while its section is open, or `always`."""
        _panel(name)
        self._panels.append((None if always else self.section, [name], lambda tab: [draw(tab)]))

    def row(self, draw: Callable[[Tab], list[str]], name: str, places: int) -> None:
        """Panels that are drawn together but sent apart. The last place takes all the rest."""
        names = [f"{name}-{place}" for place in range(places)]
        with gr.Row(elem_id=name):
            for one in names:
                _panel(one)
        self._panels.append((self.section, names, draw))

    def control(
        self, component: Any, draw: Callable[[Tab], Props] = lambda tab: {}, always: bool = False
    ) -> Any:
        """A component that the lab changes. With `always`, it is filled before it can be seen."""
        self._controls.append((component, None if always else self.section, draw))
        return component

    def label(self, component: Any, **keys: str) -> Any:
        """Give a component's properties texts that follow the language."""
        return self.control(component, lambda tab: {p: tab.t(key) for p, key in keys.items()})

    def on(
        self,
        events: Sequence[Any],
        handler: Handler,
        *inputs: Any,
        on_thread: bool = True,
        secret: bool = False,
    ) -> None:
        """With `secret`, Gradio keeps no copy of the inputs."""

        async def respond(
            request: gr.Request, identity: str, showing: str, *values: Any
        ) -> AsyncIterator[Any]:
            session, origin = request.session_hash or "", Origin.model_validate_json(showing)
            if secret:
                drop_session(self.blocks, session)
            action, private = Action(handler, on_thread), is_private(request)
            async for message in self._respond(
                identity, session, origin, action, values, {}, private
            ):
                yield message

        with_origin = f"""(identity, _, ...values) => {{
            {_script("showing")}
            return [identity, JSON.stringify(showing()), ...values];
        }}"""
        options = {"api_name": handler.__name__, "js": with_origin}
        self._events.append((events, respond, [self._origin, *inputs], options))

    def actions(self, *handlers: Handler, on_thread: bool = True) -> None:
        """Handlers for the templates' `data-action` attributes, each under its own name.

        Without `on_thread` they only look, or else name what they change in their arguments.
        """
        self._actions |= {handler.__name__: Action(handler, on_thread) for handler in handlers}

    def click(
        self, identity: str, session: str, sent: dict[str, Any], private: bool = False
    ) -> AsyncIterator[str]:
        """Answer what clicks.js sent."""
        action, origin = self._actions[sent["action"]], Origin.model_validate(sent)
        # A control also has data that is for the page's scripts, which no handler asks for.
        wanted = inspect.signature(action.handler).parameters
        named = {name: value for name, value in sent.get("with", {}).items() if name in wanted}
        return self._respond(identity, session, origin, action, [], named, private)

    def wire(self, actions_named: set[str]) -> None:
        """Connect it all. A button whose action has no handler is caught now, not when clicked."""
        if unanswered := actions_named - self._actions.keys():
            raise LookupError(f"No handler was given to page.actions for {sorted(unanswered)}")
        quiet: Props = {"show_progress": "hidden", "api_visibility": "undocumented"}
        # The browser copies every component that has shown progress on each update, so a small
        # hidden one takes that role.
        quiet["show_progress_on"] = self.identity
        every: Props = quiet | {"outputs": self._screen, "postprocess": False}
        every["trigger_mode"] = "multiple"
        every["concurrency_id"] = "page"  # one queue, so that a setting is applied before a Send

        self.on([self.identity.change], arrive, on_thread=False)
        for events, respond, inputs, options in self._events:
            gr.on(events, respond, [self.identity, *inputs], **every | options)

        async def act(identity: str, data: gr.EventData, request: gr.Request) -> AsyncIterator[Any]:
            session, keys = request.session_hash or "", ("action", "with", *Origin.model_fields)
            sent = {key: getattr(data, key) for key in keys if hasattr(data, key)}
            async for message in self.click(identity, session, sent, is_private(request)):
                yield message

        self._clicks.click(act, self.identity, api_name="act", **every)
        self._screen.missed(act, self.identity, api_name="redraw", **every)

        # On loading, and again on each switch of language.
        gr.on(
            [self.blocks.load, self._clicks.change],
            None,
            None,
            self.identity,
            js=_script("identity"),
        )
        controls = list(dict.fromkeys(control for control, _, _ in self._controls))
        script = SET_CONTROLS.replace("IDS", str([component_id(control) for control in controls]))
        self._screen.controls(None, None, controls, js=script, trigger_mode="multiple", **quiet)

        async def leave(request: gr.Request) -> None:
            self.lobby.close_tab(request.session_hash or "")
            drop_session(self.blocks, request.session_hash or "")

        self.blocks.unload(leave)

    def _draw(self, tab: Tab) -> tuple[dict[str, str], list[tuple[Any, Props]]]:
        in_sight = None, tab.section
        panels = [_filled(tab, names, draw) for at, names, draw in self._panels if at in in_sight]
        return (
            {name: html for some in panels for name, html in some.items()},
            [(one, draw(tab)) for one, section, draw in self._controls if section in in_sight],
        )


async def arrive(tab: Tab) -> None:
    """On loading, and on a switch of language."""
    tab.screen.forget()
    await follow_the_language(tab)


def redraw(tab: Tab) -> None:
    """The browser missed a message, or this process has forgotten the tab: after a restart, say."""
    tab.screen.forget()


def _filled(tab: Tab, names: list[str], draw: Callable[[Tab], list[str]]) -> dict[str, str]:
    """A panel that fails takes no other with it, so its thread can still be left or deleted."""
    try:
        drawn = draw(tab)
    except Exception as error:
        if tab.thread in tab.visitor.chats:  # or else it was deleted while being drawn
            logging.getLogger(__name__).exception("A panel failed")
        drawn = [
            f'<p class="alert">{escape(tab.t("visitor_fault", kind=type(error).__name__))}</p>'
        ]
    return {
        name: "".join(drawn[n : None if name == names[-1] else n + 1])
        for n, name in enumerate(names)
    }


def _panel(name: str) -> None:
    script = _script("panel").replace("NAME", name)
    gr.HTML(elem_id=name, elem_classes="panel", js_on_load=script, apply_default_css=False)


def _script(name: str) -> str:
    return (HERE / f"{name}.js").read_text(encoding="utf-8")
