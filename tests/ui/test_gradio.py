"""What the lab takes from Gradio without its promise. Each test fails if Gradio changes that."""

import re
import shutil

import gradio as gr
import httpx
import pytest
from gradio_client import Client

from demo.storage import open_store
from demo.ui import render
from demo.ui.app import build
from demo.ui.bridge import private
from demo.visitors.lobby import Lobby
from tests.browser import ROOT, handlers_of
from tests.stores import free_port
from tests.waiting import wait_until


@pytest.fixture
def lobby(model):
    return Lobby(model, open_store("sqlite:///a.db"))


@pytest.fixture
def served(lobby):
    blocks = build(lobby).blocks
    _, url, _ = blocks.launch(server_port=free_port(), prevent_thread_lock=True, quiet=True)
    yield blocks, url
    blocks.close()


def test_the_private_names_stand_in_one_file():
    names = re.compile(r"\._(queue\.sleep|id|data)\b|blocks\._|state_holder")
    files = [path for path in ROOT.glob("demo/ui/**/*.*") if path.suffix != ".pyc"]
    assert [path.name for path in files if names.search(path.read_text("utf-8"))] == ["private.py"]


def test_a_page_that_is_slow_to_come_does_not_stop_the_launch(lobby, monkeypatch):
    monkeypatch.setattr("gradio.networking.url_ok", lambda url: False)
    blocks = build(lobby).blocks
    blocks.launch(server_port=free_port(), prevent_thread_lock=True, **private.NO_SELF_CHECK)
    assert blocks.is_running
    blocks.close()


def test_a_space_gets_no_badge_from_outside(lobby, monkeypatch):
    monkeypatch.setenv("SYSTEM", "spaces")
    monkeypatch.setenv("SPACE_ID", "lab/lab")
    assert build(lobby).blocks.get_config_file()["space_id"] is None


def test_a_components_id_is_the_one_that_the_browser_is_given():
    with gr.Blocks(analytics_enabled=False) as blocks:
        box = gr.Textbox(elem_id="box")
    ids = {one["props"].get("elem_id"): one["id"] for one in blocks.config["components"]}
    assert private.component_id(box) == ids["box"]


def test_gradio_keeps_no_copy_of_a_key_or_of_a_tab_that_left(lobby, served):
    blocks, url = served
    client, sessions = Client(url, verbose=False), blocks.state_holder.session_data
    client.predict(
        f"en:{'a' * 32}", "{}", "OpenAI", "sk-anas-secret", "gpt-4o", api_name="/use_key"
    )
    assert [visitor.model.name for visitor in lobby.visitors.values()] == ["gpt-4o"]
    assert "anas-secret" not in str([one.config_values for one in sessions.values()])

    client.predict(f"en:{'a' * 32}", "{}", api_name="/arrive")
    assert client.session_hash in sessions
    heartbeat = f"{url}gradio_api/heartbeat/{client.session_hash}"
    with httpx.stream("GET", heartbeat, trust_env=False) as beats:
        next(beats.iter_lines())
    wait_until(lambda: client.session_hash not in sessions)
    client.close()


def test_the_markup_that_the_lab_reads_and_styles_is_there(server, lab, visit):
    page = visit(lab())
    styles = (ROOT / "demo" / "ui" / "bridge" / "gradio.css").read_text("utf-8")
    for selector in set(re.findall(r"(\.gradio-container \.[\w-]+) {", styles)):
        # Gradio sets .pending only while an event runs, so its rule is looked for instead.
        if not selector.endswith(".pending"):
            assert page.locator(selector).count(), selector
    rules = "[...document.styleSheets].flatMap(s => [...s.cssRules]).map(r => r.selectorText)"
    assert ".pending.svelte" in str(page.evaluate(rules))


def test_only_the_listed_routes_are_served(server, lab):
    running = lab()
    closed = ["openapi.json", "login", "monitoring", "gradio_api/a_route_of_tomorrow"]
    closed += [f"gradio_api/{route}" for route in ("upload", "deep_link", "call/send", "vibe-code")]
    for route in [*closed, f"gradio_api/file={running.log}"]:
        for method in ("GET", "POST"):
            answer = httpx.request(method, f"{running.url}/{route}", trust_env=False)
            assert answer.text == "Memory Lab does not serve this route."


@pytest.mark.parametrize(
    "button", ['<button data-action="stpo">', "{{ parts.choose(1, [], 'a', action='stpo') }}"]
)
def test_an_action_with_no_handler_fails_at_start_up(lobby, monkeypatch, tmp_path, button):
    monkeypatch.setattr(render, "FOLDER", shutil.copytree(render.FOLDER, tmp_path / "templates"))
    (render.FOLDER / "new.html").write_text(button)
    with pytest.raises(LookupError, match="stpo"):
        build(lobby)


@pytest.mark.parametrize(
    ("headers", "taken"),
    [
        ({}, True),
        ({"Origin": "http://localhost:7860"}, True),
        ({"Origin": "http://0.0.0.0:7860"}, True),
        ({"Origin": "https://lab.example", "X-Forwarded-For": "192.0.2.7"}, True),
        ({"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}, True),
        ({"X-Forwarded-For": "192.0.2.7"}, False),
        ({"Origin": "http://lab.example"}, False),
    ],
)
def test_a_key_is_taken_only_from_this_computer_or_through_https(headers, taken, lobby, served):
    """The headers are those of a proxy on loopback, which says where its visitor came from."""
    url, visitor = served[1], lobby.visitor("a" * 32)
    data = [f"en:{'a' * 32}", "{}", "OpenAI", "sk-anas-secret", "gpt-4o"]
    event = {"data": data, "fn_index": handlers_of(url.rstrip("/"))["use_key"], "session_hash": "1"}
    httpx.post(f"{url}gradio_api/queue/join", json=event, headers=headers, trust_env=False)
    wait_until(
        lambda: "1" in visitor.tabs and (visitor.tabs["1"].warnings or visitor.own_key.model)
    )
    assert (visitor.own_key.model is not None) == taken


def test_a_request_is_bounded_whether_or_not_it_declares_its_length(server, lab):
    address, body = f"{lab().url}/gradio_api/queue/join", [b" " * 1_000_000] * 13
    for content in (b"".join(body), iter(body)):
        options = {"headers": {"Content-Type": "application/json"}, "trust_env": False}
        assert httpx.post(address, content=content, **options).status_code == 413
