"""The one view for a projector and a phone, in Chromium."""

import pytest

from tests.browser import control, expect, go_to, new_chat, open_lesson, send, show

SMALLEST = """(selector) => Math.min(...[...document.querySelectorAll(selector)]
    .filter((one) => one.checkVisibility()).map((one) => MEASURE))"""
SMALLEST_TEXT = SMALLEST.replace("MEASURE", "parseFloat(getComputedStyle(one).fontSize)")
SMALLEST_TARGET = SMALLEST.replace("MEASURE", "one.getBoundingClientRect().height")


def project(page):
    control(page, "set_projector").click()
    page.wait_for_selector(".overview")


def expect_whole(page, selector=".overview table, .pane div.reply, .missing, p.imported"):
    for part in page.locator(selector).all():
        expect(part).to_be_in_viewport(ratio=0.99)


def step(page, key, to):
    page.keyboard.press(key)
    expect(page.locator(".stepper b")).to_have_text(to)


@pytest.mark.parametrize(("width", "height"), [(1366, 768), (1920, 1080)])
def test_the_projector_is_large_whole_and_fills_the_screen(width, height, modelless, visit):
    project(page := visit(modelless, locale="es-CO", width=width, height=height))
    expect(page.locator("tbody tr").first.locator(".spoken")).to_have_text(
        ["Enviado", "No enviado", "Sustituido por el texto de la memoria", "No enviado"]
    )
    expect_whole(page)
    assert page.evaluate(SMALLEST_TEXT, ".name, div.reply, .tokens, .missing") >= height / 35
    assert page.evaluate("document.documentElement.scrollHeight") <= height
    for panel in ("#overview", "#panes"):
        assert page.locator(panel).bounding_box()["height"] > 0.75 * height


def test_long_replies_shrink_until_they_are_whole(server, lab, visit):
    server.reply = lambda body, number: "A reply that goes on and on. " * 11
    send(page := new_chat(visit(lab())), "Tell me everything", 1)
    project(page)
    expect(page.locator(".pane div.reply")).to_have_count(4)
    expect_whole(page)


def test_the_arrows_step_after_a_slider_was_touched_and_a_reload_stays(modelless, visit):
    project(page := visit(modelless))
    slider = page.locator("[type=range]").first
    slider.focus()
    page.keyboard.press("ArrowUp")
    expect(page.locator(".sliders")).to_contain_text("= 3")
    step(page, "ArrowLeft", "Turn 3 of 4")
    step(page, "PageDown", "Turn 4 of 4")
    expect(slider).to_have_value("3")
    step(page, "PageUp", "Turn 3 of 4")
    page.reload()
    expect(page.locator(".projector .stepper b")).to_have_text("Turn 3 of 4")
    page.keyboard.press("Escape")
    expect(page.locator(".lab-header")).to_be_visible()


def test_the_arrows_go_through_a_lessons_parts_both_ways(modelless, visit):
    open_lesson(page := visit(modelless), "threads")
    project(page)
    for shown in ("Turn 1 of 1", "Turn 2 of 2", "No turn yet", "Turn 1 of 1"):
        page.locator("[data-onward]:not([aria-disabled=true])").wait_for()
        step(page, "ArrowRight", shown)
    expect(page.locator(".lesson")).to_contain_text("Why")
    expect_whole(page)
    page.keyboard.press("ArrowRight")  # it stops at the end
    expect(page.locator('[data-key="lessons"]')).to_be_visible()
    step(page, "ArrowLeft", "Turn 2 of 2")
    expect(page.locator(".lesson")).to_contain_text("first thread")
    step(page, "ArrowRight", "Turn 1 of 1")
    expect(page.locator('select[data-action="open_thread"] option')).to_have_count(3)


@pytest.mark.parametrize("locale", ["en-GB", "es-CO"])
def test_a_phone_shows_the_point_with_no_scrolling(locale, modelless, visit):
    page = visit(modelless, locale=locale, width=390, height=760)
    signs = page.locator("tfoot .place")
    expect(signs).to_contain_text(["✓", "✕", "✓", "✕"])
    expect_whole(page, "[role=tab], h2.question, [type=range], .overview table, #message")
    table, box = page.locator(".overview table").bounding_box(), page.locator("#message-box")
    assert table["y"] + table["height"] <= box.bounding_box()["y"]
    page.locator("[type=range]").first.fill("4")
    expect(signs).to_contain_text(["✓", "✓", "✓", "✕"])
    expect(page.locator(".overview .moved")).to_contain_text("enicil")
    expect_whole(page, ".overview .moved")

    show(page, "prompts")
    for menu in page.locator(".menu:not(.pane *):visible, #panes-0 .menu").all():
        menu.locator("summary").click()
        opened = menu.locator("> div").bounding_box()
        assert opened["x"] >= 0 and opened["x"] + opened["width"] <= 390
        page.keyboard.press("Escape")
    page.set_viewport_size({"width": 1366, "height": 768})
    expect(page.locator(".overview")).to_have_count(0)


def test_on_a_phone_all_is_in_reach_and_what_starts_comes_into_view(modelless, visit, tmp_path):
    page = visit(modelless, width=390)
    page.wait_for_selector(".overview")
    assert page.evaluate(SMALLEST_TARGET, ".panel :is(button, select, input):not(.term > *)") >= 44
    open_lesson(page, "threads")
    expect(control(page, "play_turn")).to_be_in_viewport()
    go_to(page, "Patient")
    control(page, "run_sample").click()
    expect(control(page, "take_to_chat")).to_be_in_viewport()
    (tmp_path / "a.csv").write_text(
        f"id,Informe {'largo' * 60}\n1,Niña con tos y fiebre\n", "utf-8"
    )
    control(page, "upload_reports").set_input_files(tmp_path / "a.csv")
    expect(page.locator(".reports")).to_contain_text("Niña")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("locale", ["en-GB", "es-CO"])
def test_the_longest_lesson_fits_a_projector_in_large_type_and_a_phone(locale, modelless, visit):
    open_lesson(page := visit(modelless, locale=locale), "cache")
    project(page)
    for action, turn in (("play_turn", "16"), ("play_all", "29")):
        control(page, action).click()
        expect(page.locator(".stepper b")).to_contain_text(turn)
        expect_whole(page, ".priced, .overview tfoot, .overview tbody tr")
        assert page.evaluate(SMALLEST_TEXT, "#section-compare .drawn *") >= 16
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 390, "height": 760})
    page.wait_for_selector("#origin .drawn", state="attached")
    prices = page.locator(".priced").bounding_box()
    assert prices["x"] + prices["width"] <= 390
