"""Labs on one store, and tabs that click only what their screen shows. It needs no browser."""

import base64
import json
import secrets
from html.parser import HTMLParser
from unittest.mock import patch

import pytest

from demo.storage import open_store
from demo.ui.app import build
from demo.ui.bridge import responder
from demo.visitors.lobby import Lobby

TOKEN = "a" * 32


class Process:
    def __init__(self, model, url):
        self.model, self.url = model, url
        self.restart()

    def restart(self):
        with patch("gradio.routes.App.create_app"):  # it is slow to make, and nothing is served
            self.page = build(Lobby(self.model, open_store(self.url)))

    @property
    def visitor(self):
        return self.page.lobby.visitor(TOKEN)


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if "hidden" not in (attributes := dict(attributes)):
            self.found.append({k[5:]: v for k, v in attributes.items() if k.startswith("data-")})


class Window:
    """A client of `Page.click`. It sends a control's data as drawn, and keeps what comes back."""

    def __init__(self, process, run, token=TOKEN):
        self.token, self.address, self.language = token, "", "en"
        self.process, self.run, self.session = process, run, secrets.token_hex(6)
        self.panels, self.signals, self.downloaded = {}, {}, None
        self.act("set_layout", value="chats")

    @property
    def header(self):
        return (Tags(self.panels.get("header", "")).found + [{}, {}])[1]

    @property
    def thread(self):
        return self.header["thread"]

    @property
    def warning(self):
        return self.panels["warnings"]

    @property
    def text(self):
        return "".join(self.panels.values())

    def controls(self, action, **data):
        mark = f'data-action="{action}"'
        tags = Tags("".join(html for html in self.panels.values() if mark in html)).found
        return [tag for tag in tags if (data | {"action": action}).items() <= tag.items()]

    def click(self, action, place=0, **data):
        self.press(self.controls(action, **data)[place])

    def press(self, control, **more):
        self.act(control["action"], **control | more)

    def go_to(self, section):
        self.act("go_to", section=section)
        return self

    def upload(self, action, name, text):
        self.act(action, name=name, content=base64.b64encode(text.encode()).decode())

    def act(self, action, /, **values):
        async def messages():
            sent = self.header | {"action": action, "with": values, "ticket": "1"}
            sent["address"], identity = self.address, f"{self.language}:{self.token}"
            return [m async for m in self.process.page.click(identity, self.session, sent)]

        for message in map(json.loads, filter(None, self.run(messages()))):
            self.panels |= message["panels"]
            self.signals |= dict(message["signals"])
            for name, file in message["signals"]:
                if name == "download":
                    self.download_name, self.downloaded = file["name"], file["text"]


def chatting(tab, *messages, memories=None):
    tab.act("new_thread")
    experiment = tab.process.visitor.chats[tab.thread].experiment
    if memories:
        experiment.set_memories(memories)
    for message in messages:
        tab.act("send", text=message)
    return experiment


@pytest.fixture
def window(model, run, monkeypatch, caplog):
    """Opens a tab: beside another, or in a process of its own. No panel may fail."""
    monkeypatch.setattr(responder, "REDRAW_SECONDS", 0.05)

    def window(beside=None, url="sqlite:///a.db"):
        return Window(beside.process if beside else Process(model, url), run)

    yield window
    assert [record for record in caplog.get_records("call") if record.name.startswith("demo")] == []
