"""The page as a newcomer meets it in Chromium, mostly with no model at all."""

import socket

import pytest

from tests.browser import NO_MODEL, Lab, control, expect, go_to, new_chat, pane, send

SMALLEST = """(selector) => Math.min(...[...document.querySelectorAll(selector)]
    .filter((one) => one.checkVisibility()).map((one) => MEASURE))"""
SMALLEST_TEXT = SMALLEST.replace("MEASURE", "parseFloat(getComputedStyle(one).fontSize)")
SMALLEST_TARGET = SMALLEST.replace("MEASURE", "one.getBoundingClientRect().height")


@pytest.fixture(scope="module")
def modelless(tmp_path_factory):
    """One lab with no model for all that need one. Each test is a new visitor."""
    folder = tmp_path_factory.mktemp("modelless")
    lab = Lab(folder, MEMORY_LAB_STORE=f"sqlite:///{folder}/lab.db", **NO_MODEL)
    yield lab
    lab.kill()
    assert "Traceback" not in lab.log.read_text()


def allergy(page, place):
    return pane(page, place).locator(".tracked .place").first


def test_dragging_k_on_the_opening_screen_brings_the_allergy_back(server, lab, visit):
    page = visit(lab())
    expect(page.locator("#turn")).to_contain_text("Recorded with SmolLM3-3B")
    expect(page.locator(".tracked .place:first-child b")).to_contain_text(["✓", "✕", "✓"])
    for part in page.locator(".question .text, .pane .reply, .tokens, .fold, #message").all():
        expect(part).to_be_in_viewport(ratio=1)

    window = pane(page, 1)
    track, before = (
        window.locator("[type=range]").bounding_box(),
        window.locator(".tokens").inner_text(),
    )
    middle = track["y"] + track["height"] / 2
    page.mouse.move(track["x"] + track["width"] * 0.4, middle)
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] * 0.8, middle, steps=8)
    expect(allergy(page, 1)).to_contain_text("✓")  # with the button still held
    page.mouse.up()
    expect(window.locator(".state")).to_have_text("preview")
    expect(window.locator("footer")).to_contain_text("Earlier reply, with k=2")
    expect(window.locator(".slider [type=number]")).to_have_value("4")
    assert window.locator(".tokens").inner_text() != before and server.requests == []

    previewed = window.locator(".said:not(.out) .words").all_text_contents()
    control(page, "ask_again", pane=1).click()
    expect(window.locator(".reply")).to_have_text("Reply number 1.")
    assert [message["content"] for message in server.requests[0]["messages"]] == previewed
    control(page, "undo_memory", pane=1).click()
    expect(allergy(page, 1)).to_contain_text("✕")
    expect(window.locator("[type=range]")).to_have_value("2")
    window.locator(".slider [type=number]").fill("-1")
    page.keyboard.press("Enter")
    page.locator("#message").click()
    expect(window.locator(".slider [type=number]")).to_have_value("2")


@pytest.mark.parametrize(("locale", "word"), [("es-CO", "penicilina"), ("en-GB", "penicillin")])
def test_the_guided_path_needs_no_model(locale, word, modelless, visit):
    page = visit(modelless, locale=locale)
    pane(page, 1).locator("[type=range]").fill("0")
    expect(pane(page, 1).locator(".tag.preview")).to_be_visible()
    page.locator('#turn [data-action="go_to"]').click()
    control(page, "run_sample").click()
    expect(page.locator(".step.done")).to_have_count(7)
    expect(page.locator("#chain .recorded")).to_have_count(1)
    control(page, "take_to_chat").click()
    expect(allergy(page, 1)).to_contain_text(f"{word} ✓", ignore_case=True)
    for number in range(4):
        page.locator(".chip").nth(number).click()
        expect(page.locator(".chip.asked[aria-disabled=false]")).to_have_count(number + 1)
        expect(page.locator(".chip").nth(number)).to_be_focused()
    expect(pane(page, 0).locator(".reply")).to_contain_text(word, ignore_case=True)
    expect(pane(page, 1).locator(".verdict.forgotten")).to_contain_text(word, ignore_case=True)
    expect(page.locator("#section-compare .recorded")).to_have_count(1)

    pane(page, 1).locator(".slider [type=number]").fill("4")
    page.keyboard.press("Enter")
    control(page, "ask_again", pane=1).click()
    expect(pane(page, 1).locator(".reply")).to_contain_text(word, ignore_case=True)
    control(page, "run_live").click()
    expect(page.locator(".toast")).to_contain_text("MEMORY_LAB_MODEL")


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
    expect(page.locator("h2.question")).to_have_text("First")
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
            ["Paciente", "Comparar", "Experimento", "Ajustes"]
        )
        expect(allergy(page, 1)).to_contain_text("penicilina ✕")
        page.locator("#send").click()
        expect(page.locator(".toast")).to_contain_text("No se pudo")
        chooser = control(page, "set_memory", pane=3)
        chooser.select_option("summary_buffer")
        expect(pane(page, 3).locator(".tag.preview")).to_be_visible()
        assert (
            chooser.bounding_box()["width"]
            > 1.4 * control(page, "set_memory", pane=2).bounding_box()["width"]
        )
        go_to(page, "Paciente")
        expect(page.get_by_label("O pega un informe")).to_be_visible()
        expect(page.locator(".model.ready, .model.failed")).to_have_count(0)
        page.get_by_role("button", name="English").click()
        expect(page.get_by_label("Or paste a report")).to_be_visible()
        go_to(page, "Compare")
        expect(page.locator("h2.question")).to_have_text("What is the patient allergic to?")


def test_the_projector_is_large_fits_and_steps_with_the_arrows(modelless, visit):
    page = visit(modelless, locale="es-CO")

    def check():
        page.wait_for_function(f"({SMALLEST_TEXT})('.panel *') >= 22")
        assert page.evaluate("document.documentElement.scrollHeight") <= 768
        for part in page.locator(".strip, .tokens, .tracked, .pane .reply, .verdict").all():
            expect(part).to_be_in_viewport(ratio=0.99)

    control(page, "set_projector").click()
    expect(page.locator("#message")).to_be_hidden()
    check()
    page.keyboard.press("ArrowLeft")
    page.get_by_text("Turno 3 de 4").wait_for()
    page.keyboard.press("Escape")
    page.get_by_text("Lecciones ▾").click()
    control(page, "open_lesson", name="name").click()
    control(page, "set_projector").click()
    expect(page.locator("#message")).to_be_hidden()
    for turn in (1, 2, 3):
        page.locator("[data-onward]:not([aria-disabled=true])").wait_for()
        page.keyboard.press("ArrowRight")
        page.get_by_text(f"Turno {turn} de {turn}").wait_for()
    expect(page.locator(".lesson")).to_contain_text("Por qué")
    check()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".lesson")).to_contain_text("La alergia olvidada")


def test_on_a_phone_all_is_in_reach_and_what_starts_comes_into_view(modelless, visit, tmp_path):
    page = visit(modelless, width=390)
    assert len({one.bounding_box()["x"] for one in page.locator(".pane").all()}) == 1
    assert page.evaluate(SMALLEST_TARGET, ".panel :is(button, select, input)") >= 44
    for tab in page.get_by_role("tab").all():
        expect(tab).to_be_in_viewport(ratio=1)
    page.get_by_text("Lessons ▾").click()
    control(page, "open_lesson", name="threads").click()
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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(scheme, modelless, visit):
    from axe_playwright_python.sync_playwright import Axe

    page, found = visit(modelless, color_scheme=scheme), []

    def check(once_there):
        page.wait_for_selector(once_there)
        found.extend(
            (once_there, fault["id"], node["html"][:200], node["failureSummary"][:300])
            for fault in Axe().run(page).response["violations"]
            for node in fault["nodes"]
            if fault["impact"] in ("serious", "critical")
        )

    check(".pane")
    pane(page, 1).locator("[type=range]").fill("4")
    control(page, "run_live").click()
    check(".toast")
    control(page, "set_projector").click()
    check(".projector")
    page.keyboard.press("Escape")
    go_to(page, "Patient")
    control(page, "run_sample").click()
    check('[data-action="take_to_chat"]')
    go_to(page, "Experiment")
    for tool in ("scoreboard", "facts", "cost", "export"):
        control(page, "set_tool", value=tool).click()
        check(f"#{tool} .drawn")
    go_to(page, "Settings")
    check("#data .drawn")
    go_to(page, "Compare")
    page.get_by_text("Lessons ▾").click()
    control(page, "open_lesson", name="limit").click()
    control(page, "play_all").click()
    check(".lesson.finished")
    assert found == []
