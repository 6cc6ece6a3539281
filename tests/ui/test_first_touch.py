"""The page as a newcomer meets it in Chromium, mostly with no model at all."""

import re
import socket

import pytest

from tests.browser import QUESTION, control, expect, go_to, menu_of, new_chat, pane, send, show

ON_SCREEN = """() => {
    const shows = (one) => one.checkVisibility() && one.getBoundingClientRect().top < innerHeight;
    const kinds = ":is(button, select, input, textarea, summary):not(.said *)";
    const controls = [...document.querySelectorAll(kinds)];
    const words = (one) => one.innerText.match(/\\S*[\\p{L}\\p{N}]\\S*/gu)?.length ?? 0;
    const theirs = [...document.querySelectorAll(".spoken, .said .words, div.reply")];
    const own = theirs.reduce((n, one) => n - words(one), words(document.body));
    return [controls.filter(shows).length, own];
}"""


def allergy(page, place):
    return pane(page, place).locator(".tracked .place").first


@pytest.mark.parametrize("locale", ["en-GB", "es-CO"])
def test_the_first_screen_is_small_and_whole(locale, modelless, visit):
    page = visit(modelless, locale=locale)
    expect(page.locator(".tracked .place b")).to_contain_text(["✓", "✕", "✓", "✕"])
    expect(pane(page, 1).locator(".said.out .told")).to_contain_text("penicil")
    for part in page.locator(
        ".hint, .said.tells, p.cut, .pane div.reply, .missing, #message"
    ).all():
        expect(part).to_be_in_viewport(ratio=1)
    controls, words = page.evaluate(ON_SCREEN)
    assert controls <= 42 and words < 350


def test_dragging_k_brings_the_allergy_back_and_the_reply_with_it(server, lab, visit):
    page = visit(lab())
    window = pane(page, 1)
    track = window.locator("[type=range]").bounding_box()
    middle = track["y"] + track["height"] / 2
    page.mouse.move(track["x"] + track["width"] * 0.4, middle)
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] * 0.8, middle, steps=8)
    expect(window.locator("div.reply")).to_contain_text("penicillin")  # with the button still held
    expect(window.locator(".said.tells.sent")).to_be_in_viewport(ratio=1)
    expect(window.locator("p.cut")).to_have_count(0)
    page.mouse.up()
    expect(allergy(page, 1)).to_contain_text("✓")
    expect(window.locator(".state")).to_have_text("recorded")
    expect(window.locator(".slider b")).to_have_text("4")
    assert server.requests == []

    show(page, "prompts")
    expect(window.locator(".sent .text")).to_have_count(10)
    previewed = window.locator(".sent .text").all_text_contents()
    control(page, "ask_again", pane=1).click()
    expect(window.locator("div.reply")).to_have_text("Reply number 1.")
    assert [message["content"] for message in server.requests[0]["messages"]] == previewed
    control(page, "undo_memory", pane=1).click()
    expect(allergy(page, 1)).to_contain_text("✕")
    expect(window.locator("[type=range]")).to_have_value("2")
    box = menu_of(page, 1).locator("[type=number]").first
    box.fill("-1")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(box).to_have_value("2")


def test_the_hint_is_for_the_first_visit_alone(modelless, visit):
    page = visit(modelless)
    expect(page.locator(".hint li:visible")).to_have_count(3)
    pane(page, 1).locator("[type=range]").fill("4")
    expect(allergy(page, 1)).to_contain_text("✓")
    page.get_by_role("button", name="Español").click()
    expect(page.locator(".hint:visible")).to_contain_text("Arrastra")
    expect(allergy(page, 1)).to_contain_text("penicilina ✓")
    page.reload()
    expect(page.locator(".opening")).to_be_visible()
    expect(page.locator(".hint")).to_be_hidden()
    (other := visit(modelless)).locator(".hint button").click()
    expect(other.locator(".hint")).to_be_hidden()


@pytest.mark.parametrize("way", ["hover", "tap", "focus"])
def test_a_term_is_explained(way, modelless, visit):
    page = visit(modelless, has_touch=way == "tap")
    terms = {"prompt": "all the text", "k": "its reply", "tokens": "piece"}
    for term, meaning in terms.items():
        getattr(page.get_by_role("button", name=term, exact=True), way)()
        expect(page.locator(".meaning:visible")).to_contain_text(meaning)
        expect(page.locator(".meaning:visible")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(("locale", "word"), [("es-CO", "penicilina"), ("en-GB", "penicillin")])
def test_the_guided_path_needs_no_model(locale, word, modelless, visit):
    page = visit(modelless, locale=locale)
    pane(page, 1).locator("[type=range]").fill("0")
    expect(pane(page, 1).locator(".tag.recorded")).to_be_visible()
    page.get_by_role("tab").first.click()
    control(page, "run_sample").click()
    expect(page.locator(".step.done")).to_have_count(7)
    expect(page.locator("#chain .recorded")).to_have_count(1)
    control(page, "take_to_chat").click()
    expect(allergy(page, 1)).to_contain_text(f"{word} ✓", ignore_case=True)
    for number in range(4):
        page.locator(".chip").nth(number).click()
        expect(page.locator(".chip.asked[aria-disabled=false]")).to_have_count(number + 1)
        expect(page.locator(".chip").nth(number)).to_be_focused()
    expect(pane(page, 0).locator("div.reply")).to_contain_text(word, ignore_case=True)
    expect(pane(page, 1).locator(".missing.lost")).to_contain_text(word, ignore_case=True)
    expect(page.locator("#section-compare .recorded")).to_have_count(1)

    pane(page, 1).locator("[type=range]").fill("4")
    expect(pane(page, 1).locator("div.reply")).to_contain_text(word, ignore_case=True)
    expect(control(page, "ask_again").or_(control(page, "run_live"))).to_have_count(0)


def test_a_visitor_returns_to_their_thread_tab_and_unsent_message(server, lab, visit):
    page = new_chat(visit(lab()))
    server.fault = lambda body: "hang"
    page.locator("#message").press_sequentially("First\nSecond, at once")
    expect(page.locator(".pane.sending .tokens")).to_have_count(4)
    page.keyboard.press("Enter")  # refused, since the first is still being answered
    expect(page.locator(".toast")).to_contain_text("Not done")
    expect(page.locator("#message")).to_have_value("Second, at once")
    expect(page.locator("#message")).to_be_focused()
    control(page, "stop").click()
    page.get_by_text("Turn 1 of 1").wait_for()
    go_to(page, "Settings")
    page.reload()
    expect(page.locator("#system")).to_be_visible()
    go_to(page, "Compare")
    expect(page.locator(QUESTION).first).to_have_text("First")
    expect(page.locator("#message")).to_have_value("Second, at once")


def test_menus_close_and_the_focus_never_lands_on_clear(server, lab, visit):
    page = new_chat(visit(lab()))
    menu = pane(page, 3).locator(".menu")
    for close in (lambda: page.keyboard.press("Escape"), page.locator("h1").click):
        menu.locator("summary").click()
        expect(menu.locator("div")).to_be_visible()
        close()
        expect(menu.locator("div")).to_be_hidden()
    server.fault = lambda body: "hang"
    control(page, "send").click()
    control(page, "stop").click()
    expect(page.locator("#message")).to_be_focused()
    server.fault = lambda body: None
    send(page, "On we go", 2)


def test_a_spanish_page_is_spanish_while_the_model_downloads(lab, visit, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:  # a hub that never answers
        hub = f"http://127.0.0.1:{silent.getsockname()[1]}"
        page = visit(
            lab(HF_ENDPOINT=hub, MEMORY_LAB_CACHE=str(tmp_path)), locale="es-CO", width=1280
        )
        expect(page.get_by_role("tab")).to_have_text(
            ["Paciente", "Comparar", "Experimento", "Clase", "Ajustes"]
        )
        expect(allergy(page, 1)).to_contain_text("penicilina ✕")
        page.locator("#send").click()
        expect(page.locator(".toast")).to_contain_text("No se pudo")
        menu_of(page, 3).locator("select").first.select_option("summary_buffer")
        expect(pane(page, 3).locator(".menu > summary")).to_contain_text("Resumen + búfer")
        go_to(page, "Paciente")
        expect(page.get_by_label("O pega un informe")).to_be_visible()
        expect(page.locator(".model.ready, .model.failed")).to_have_count(0)
        page.get_by_role("button", name="English").click()
        expect(page.get_by_label("Or paste a report")).to_be_visible()
        go_to(page, "Compare")
        expect(page.locator(QUESTION).first).to_have_text("What is the patient allergic to?")


@pytest.mark.parametrize("locale", ["en-GB", "es-CO"])
def test_a_newcomer_with_no_model_chats_at_once_and_is_told_calmly(locale, modelless, visit):
    page = visit(modelless, locale=locale)
    pane(page, 1).locator("[type=range]").fill("4")
    for turn, chip in enumerate([2, 0, 1], 5):
        page.locator(".chip[aria-disabled=false]").nth(chip).click()
        expect(page.locator(".stepper b")).to_contain_text(re.compile(f"{turn} .. {turn}"))
        expect(page.locator(".pane div.reply")).to_have_count(4)
    page.locator("#message").fill("Something that was never recorded")
    page.locator("#send").click()
    expect(page.locator(".pane.unsent footer .quiet[role=status]")).to_have_count(4)
    expect(page.locator(".alert")).to_have_count(0)
    page.locator('[data-key="no-model"] summary').click()
    expect(page.get_by_text("MEMORY_LAB_MODEL")).to_be_visible()
