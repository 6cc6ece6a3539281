"""The page in Chromium, used as people use it."""

import json
import re

import httpx
import psutil
import pytest

from tests.browser import (
    NO_MODEL,
    QUESTION,
    ROOT,
    action,
    control,
    expect,
    export,
    free_port,
    go_to,
    handlers_of,
    menu_of,
    new_chat,
    pane,
    send,
    show,
)
from tests.recording_server import usual_reply
from tests.waiting import wait_until

AWKWARD = (
    "<b>2*3*4</b> <paciente>X</paciente> ${7*7} {{x}} ![a](http://127.0.0.1:9/a.png) "
    '<img src=x onerror="throw 1">'
)


def turns_of(path):
    return json.loads(path.read_text(encoding="utf-8"))["turns"]


def test_from_the_sample_to_four_answers_to_an_opened_prompt(server, lab, visit):
    page = visit(lab())
    expect(page.locator("#header")).to_contain_text("not medical advice. Your text is sent to 127")
    go_to(page, "Patient")
    control(page, "run_sample").click()
    expect(page.locator(".step.done")).to_have_count(7)
    control(page, "show_source", step="translation").click()
    expect(page.locator('[data-step="translation"] .code')).to_contain_text("TRANSLATE | llm")
    control(page, "take_to_chat").click()
    control(page, "send").click()
    expect(page.locator(".pane div.reply")).to_have_text([re.compile("Reply number")] * 4)
    page.get_by_text("Turn 1 of 1").wait_for()

    server.reply = lambda body, number: AWKWARD
    for turn in (2, 3):
        send(page, AWKWARD, turn)
    for place in range(4):
        expect(pane(page, place).locator("div.reply")).to_have_text(AWKWARD)
        expect(page.locator(".pane .tokens").nth(place)).to_be_in_viewport()
    window = pane(page, 1)
    expect(window.locator(".said.out").first).to_contain_text("Marta Quiroga")
    show(page, "prompts")
    shown = window.locator(".sent .text").all_text_contents()
    assert shown in [[m["content"] for m in request["messages"]] for request in server.requests]
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    window.locator(".copy").first.click()
    assert json.loads(page.evaluate("navigator.clipboard.readText()")) in server.requests
    pane(page, 2).get_by_text("own calls (1)").click()
    expect(pane(page, 2).locator(".call")).to_contain_text("summarise")
    control(page, "set_one_text").click()
    expect(window.locator(".code")).to_contain_text("Human: ")
    narrow = window.bounding_box()["width"]
    window.locator(".widen summary").click()
    assert window.bounding_box()["width"] > 2 * narrow
    menu_of(page, 1).locator('[data-action="show_strategy"]').click()
    expect(page.locator(".sheet pre")).to_contain_text("class Window")
    expect(page.locator(".sheet pre")).to_be_focused()
    page.keyboard.press("Escape")
    expect(window.locator(".menu > summary")).to_be_focused()
    go_to(page, "Experiment")
    for words in ("Cost so far", "Projection to 100 turns"):
        expect(page.locator("#cost")).to_contain_text(words)

    server.reply = usual_reply
    go_to(page, "Patient")  # another patient never joins this one's history
    page.get_by_role("button", name="Andrés").click()
    expect(page.locator('.step[data-step="report"]')).to_contain_text("Andrés")
    control(page, "run_report").click()
    control(page, "take_to_chat", pinned="true").click()
    send(page, "Who is it?", 1)
    system = next(r for r in server.requests if r["messages"][-1]["content"] == "Who is it?")[
        "messages"
    ]
    assert len(system) == 2 and "Andrés" in system[0]["content"] and "Marta" not in str(system)


def test_settings_stop_retry_and_clear(server, lab, visit):
    page = visit(lab("--strategy", ROOT / "docs" / "bookends.py"))
    go_to(new_chat(page), "Settings")
    page.locator("#system").fill("Speak like a pirate.")
    go_to(page, "Compare")
    show(page, "prompts")
    menu_of(page, 0).locator("select").select_option("bookends")
    expect(pane(page, 0)).to_have_attribute("aria-label", "A · bookends:k=1")
    pane(page, 0).locator("[type=number]").fill("3")
    server.fault = lambda body: "hang"
    page.locator("#message").fill("One")
    page.keyboard.press("Enter")
    expect(page.locator(".pane div.reply")).to_have_text(["HALF A REPLY"] * 4)
    control(page, "stop").click()
    expect(page.locator(".pane footer")).to_contain_text(["Stopped"] * 4)
    expect(page.locator(".alert")).to_have_count(0)
    server.fault = lambda body: None
    control(page, "retry").click()
    expect(page.locator(".pane div.reply")).to_contain_text(["Reply number"] * 4)
    expect(page.locator("#panes")).not_to_contain_text("topped")
    expect(pane(page, 0)).to_have_attribute("aria-label", "A · bookends:k=3")
    assert server.requests[0]["messages"][0]["content"] == "Speak like a pirate."
    control(page, "clear").click()
    expect(page.locator(".pane div.reply")).to_have_count(0)
    expect(pane(page, 0).locator("select")).to_have_value("bookends")
    control(page, "undo_clear").click()
    expect(page.locator(".pane div.reply")).to_have_count(4)


def test_two_tabs_act_on_what_each_shows(server, lab, visit):
    one = new_chat(visit(running := lab()))
    send(one, "In thread X", 1)
    two = visit(running, tab_of=one)
    for page in (one, two):
        go_to(page, "Settings")
    one.locator("#system").fill("Typed, and never left")
    one.reload()
    expect(one.locator("#system")).to_have_attribute("data-shown", "Typed, and never left")
    two.locator("#system").click()
    go_to(two, "Compare")
    expect(two.locator(QUESTION).first).to_have_text("In thread X")
    go_to(one, "Settings")
    expect(one.locator("#system")).to_have_value("Typed, and never left")

    one.locator('[data-action="delete_thread"]').nth(1).click()
    expect(one.locator('[data-action="name_thread"]')).to_have_count(1)
    # Typed before the deletion: a first keystroke now would itself bring the news.
    two.locator("#message").evaluate("box => (box.value = 'Meant for X')")
    two.locator("#send").click()
    expect(two.locator(".toast")).to_contain_text("That thread has been deleted")
    expect(two.locator("#message")).to_have_value("Meant for X")
    expect(two.locator("#turn")).to_contain_text("Turn 4 of 4")

    control(one, "new_thread").dblclick(delay=200)
    go_to(one, "Compare")
    expect(one.locator('select[data-action="open_thread"] option')).to_have_count(2)


def test_a_lesson_in_spanish_survives_typing_with_no_model(lab, visit):
    page = visit(lab(**NO_MODEL), locale="es-CO")
    expect(page.locator(".model summary")).to_contain_text("Sin modelo")
    page.get_by_text("Lecciones ▾").click()
    control(page, "open_lesson", name="name").click()
    expect(page.locator(".lesson")).to_contain_text("Predice")
    control(page, "play_turn").click()
    expect(page.locator(".pane div.reply")).to_have_count(3)
    page.locator("#message").press_sequentially("Con mis palabras\n")
    expect(page.locator(".pane.unsent .tokens")).to_contain_text(["≈"] * 3)
    page.get_by_role("button", name="Volver a la lección").click()
    control(page, "play_all").click()
    expect(page.locator(".lesson")).to_contain_text("Por qué")
    expect(page.locator("#turn")).to_contain_text("Grabado con SmolLM3-3B")
    page.get_by_role("button", name="English").click()
    expect(page.locator(".lesson")).to_contain_text("John")
    control(page, "play_all").click()
    page.get_by_role("button", name="Next lesson").click()
    expect(page.locator(".lesson")).to_contain_text("The forgotten allergy")


def test_a_lesson_is_swept_and_quizzed_and_the_work_goes_home(server, lab, visit, tmp_path):
    page = visit(running := lab())
    page.get_by_text("Lessons ▾").click()
    control(page, "open_lesson", name="name").click()
    control(page, "play_all").click()
    page.wait_for_selector(".lesson.finished")
    go_to(page, "Experiment")
    expect(page.locator("svg.curve")).to_contain_text("k=2 keeps every fact")

    control(page, "set_tool", value="facts").click()
    page.get_by_label("Fact", exact=True).fill("7")
    page.get_by_label("Question that asks for it").fill("What was the sum?")
    page.get_by_role("button", name="Track it").click()
    expect(page.locator("table.grid")).to_have_count(2)
    control(page, "quiz").click()
    expect(page.locator(".quizzed .place")).to_have_count(6)
    control(page, "mark_reply", value="right").first.click()
    expect(page.locator("#facts [role=status]")).to_contain_text("1/1")

    exported = export(page, "json")
    assert export(page, "csv").read_bytes().startswith(b"\xef\xbb\xbf")
    other = visit(running)
    go_to(other, "Experiment")
    control(other, "set_tool", value="export").click()
    control(other, "import_experiment").set_input_files(exported)
    other.get_by_text("Turn 3 of 3").wait_for()
    expect(other.locator(".pane div.reply")).to_have_count(3)
    assert export(other, "json").read_bytes() == exported.read_bytes()
    (tmp_path / "newer.json").write_text('{"format": 99}')
    control(other, "import_experiment").set_input_files(tmp_path / "newer.json")
    expect(other.get_by_text("Update Memory Lab")).to_be_visible()
    assert export(other, "json").read_bytes() == exported.read_bytes()


def test_an_uploaded_file_goes_through_whole(server, lab, visit, tmp_path):
    table = "Informes\r\n\r\nid;Informe;Nota\r\n007;Niña con tos y fiebre;=1+1\r\n008;;x\r\n"
    (tmp_path / "a.csv").write_bytes(table.encode("cp1252"))
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7\n")
    go_to(page := visit(lab()), "Patient")
    control(page, "upload_reports").set_input_files(tmp_path / "a.pdf")
    expect(page.locator(".toast")).to_contain_text("PDF")
    control(page, "upload_reports").set_input_files(tmp_path / "a.csv")
    expect(control(page, "choose_column").nth(0)).to_be_visible()
    control(page, "run_all").click()
    expect(page.locator(".reports .state")).to_have_text(["✓", "⚠"])
    with page.expect_download() as saved:
        control(page, "download_results", form="csv").click()
    assert all(text in saved.value.path().read_text("utf-8") for text in ("Niña", "007", "'=1+1"))
    page.locator('select[data-action="choose_column"]').select_option("Nota")
    expect(page.locator('.step[data-step="report"]')).to_contain_text("=1+1")


def test_work_outlives_a_refresh_and_a_restart_and_stays_private(server, lab, visit):
    running = lab()
    ana, ben = visit(running), visit(running)
    for page, text in ((ana, "I am Ana"), (ben, "I am Ben")):
        send(new_chat(page), text, 1)
    second_tab = visit(running, tab_of=ana)
    go_to(second_tab, "Compare")
    send(second_tab, "From the second tab", 2)
    send(ana, "From the first tab", 3)
    control(ana, "new_thread").click()
    expect(ana.locator(".pane div.reply")).to_have_count(0)
    send(ana, "A new thread", 1)
    assert [len(r["messages"]) for r in server.requests if "A new thread" in str(r)][0] == 2
    second_tab.close()

    ana.goto("about:blank")  # a page that loses an open event reloads itself, and would race ours
    running.kill()
    running.start()
    ana.goto(running.url)
    ana.wait_for_selector(".lab-header")
    go_to(ana, "Compare")
    control(ana, "open_thread").select_option(label="2 · I am Ana")
    expect(ana.locator(".pane").first.locator(".said.by-assistant")).to_have_count(2)
    assert [turn["user"] for turn in turns_of(export(ben, "json"))] == ["I am Ben"]

    go_to(ana, "Settings")
    control(ana, "delete_everything").click()
    expect(ana.locator('[data-action="name_thread"]')).to_have_count(1)
    assert turns_of(export(ana, "json")) == []


def test_a_tab_that_the_server_has_forgotten_carries_on_where_it_was(server, lab, visit):
    page = visit(running := lab())
    with page.expect_request("**/queue/join*") as joined:
        new_chat(page)
    send(page, "Before the laptop slept", 1)
    # Gradio tells the lab that a tab has gone when a heartbeat of its session ends.
    session = joined.value.post_data_json["session_hash"]
    heartbeat = f"{running.url}/gradio_api/heartbeat/{session}"
    with httpx.stream("GET", heartbeat, trust_env=False) as beats:
        next(beats.iter_lines())
    page.wait_for_timeout(2000)
    with page.expect_request(lambda request: '"redraw"' in (request.post_data or "")):
        send(page, "After it woke", 2)
    expect(page.locator(".pane").first.locator(".said.by-assistant")).to_have_count(1)


def test_closing_the_tab_stops_its_calls(server, lab, visit, tmp_path):
    server.fault = lambda body: "hang"
    page = visit(lab())
    new_chat(page)
    control(page, "send").click()
    expect(page.locator(".pane div.reply")).to_have_text(["HALF A REPLY"] * 4)
    page.close()
    store = tmp_path / "default.db"
    wait_until(lambda: b"call_stopped" in store.read_bytes(), 50)  # before the server gives up


def test_two_processes_share_one_store(server, lab, visit):
    one, other = lab(), lab()
    page = visit(one)
    new_chat(page)
    send(page, "To the first", 1)
    elsewhere = visit(other, tab_of=page)
    go_to(elsewhere, "Compare")
    send(elsewhere, "To the second", 2)
    send(page, "To the first again", 3)
    expect(page.locator(".pane").first).to_contain_text("To the second")


def test_an_absent_store_is_reported_and_the_chat_can_be_exported(server, lab, visit):
    page = visit(lab("--store", f"redis://127.0.0.1:{free_port()}"))
    new_chat(page)
    send(page, "Still here", 1)
    expect(page.locator("#header .alert")).to_contain_text("stays on screen")
    assert turns_of(export(page, "json"))[0]["user"] == "Still here"


def test_a_public_lab_keeps_keys_and_files_to_itself(server, lab, visit, tmp_path):
    running = lab(MEMORY_LAB_VISITOR_TOKENS="10")
    page = visit(running)
    new_chat(page)
    send(page, "Over the cap", 1)
    expect(page.locator(".pane .alert")).to_contain_text(["10 tokens for today"] * 4)

    body = action("send", f"en:{'x' * 32}", "s", handlers_of(running.url), text="By the API")
    with httpx.Client(base_url=f"{running.url}/gradio_api", trust_env=False, timeout=60) as api:
        api.post("/queue/join", json=body)
        assert "10 tokens for today" in api.get("/queue/data?session_hash=s").text
    assert server.requests == []

    go_to(page, "Settings")
    page.locator("#key input").fill("sk-visitors-secret")
    page.get_by_role("button", name="Use my key").click()
    expect(page.locator("#header")).to_contain_text("api.openai.com")  # no call is made to it
    expect(page.locator("#header .model")).to_contain_text("your key")
    expect(page.locator("#key input")).to_have_value("")
    written = [export(page, "json"), *(path for path in tmp_path.rglob("*") if path.is_file())]
    assert not any(b"visitors-secret" in path.read_bytes() for path in written)
    assert "visitors-secret" not in page.evaluate("JSON.stringify(localStorage)")


@pytest.mark.parametrize(("flags", "address"), [([], "127.0.0.1"), (["--classroom"], "0.0.0.0")])
def test_it_listens_on_loopback_unless_asked(server, lab, flags, address):
    sockets = psutil.Process(lab(*flags).process.pid).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {address}
