"""What one browser tab shows, and the messages that bring it up to date.

Gradio rebuilds every output of an event on each update, the skipped ones too. With thirty outputs
that is most of a turn's processor time, so the lab's events have one: a message, which
screen.js hands out to the panels (our HTML) and the controls (Gradio's components).
"""

import json
from typing import Any

from demo.models.call import new_id
from demo.ui.bridge.private import component_id

Props = dict[str, Any]


class Screen:
    def __init__(self) -> None:
        self._shown: dict[object, Any] = {}  # what the browser has
        self._last_message: str | None = None
        self._empty_the_queue()

    def draw(self, panels: dict[str, str], controls: list[tuple[Any, Props]]) -> None:
        """Queue whatever differs from what the browser has."""
        self._panels |= {name: html for name, html in panels.items() if self._note(name, html)}
        for control, props in controls:
            if new := {key: v for key, v in props.items() if self._note((control, key), v)}:
                self.set(control, **new)

    def _note(self, what: object, value: Any) -> bool:
        """Record that the browser shows this value. True if it showed another before."""
        news = what not in self._shown or self._shown[what] != value
        self._shown[what] = value
        return news

    def forget(self) -> None:
        self._shown.clear()

    def set(self, control: Any, **props: Any) -> None:
        """Queue a change whatever the browser has, such as emptying a box that was typed in."""
        self._controls.setdefault(component_id(control), {}).update(props)

    def signal(self, name: str, detail: object = None) -> None:
        """An event for the page's scripts, once the panels are drawn."""
        self._signals.append((name, detail))

    def message(self) -> str | None:
        """All that is queued. It names the message before it, so that a lost one is noticed."""
        queued = {"panels": self._panels, "controls": self._controls, "signals": self._signals}
        if not any(queued.values()):
            return None
        self._empty_the_queue()
        after, self._last_message = self._last_message, new_id()
        return json.dumps({"id": self._last_message, "after": after, **queued}, ensure_ascii=False)

    def _empty_the_queue(self) -> None:
        self._panels: dict[str, str] = {}
        self._controls: dict[int, Props] = {}
        self._signals: list[tuple[str, object]] = []
