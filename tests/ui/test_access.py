"""Everyone can use the page: with a keyboard alone, with a screen reader, in light and dark."""

import pytest

from tests.browser import control, expect, go_to, menu_of, open_lesson, pane, show


def tab_to(page, selector):
    for _ in range(80):
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"The Tab key does not reach {selector}")


def test_the_example_and_a_lesson_need_only_the_keyboard(modelless, visit):
    page = visit(modelless)
    spoken = pane(page, 1).get_by_role("status")
    expect(spoken).to_have_text("Window: 187 tokens. penicillin: not in the prompt.")
    spoken.evaluate("region => (window.region = region)")
    tab_to(page, '[type=range][data-setting="k"]')
    for k in "34":
        page.keyboard.press("ArrowRight")
        expect(pane(page, 1).locator(".slider b")).to_have_text(k)
    expect(spoken).to_have_text("Window: 458 tokens. penicillin: original message.")
    assert spoken.evaluate("region => region === window.region")  # a new one would not be read out

    for selector in ('[data-key="lessons"] summary', '[data-name="name"]'):
        tab_to(page, selector)
        page.keyboard.press("Enter")
    page.wait_for_selector(".scripted")
    tab_to(page, "[data-onward]")
    for turn in (1, 2, 3):
        page.locator("[data-onward]:not([aria-disabled=true])").wait_for()
        page.keyboard.press("Enter")
        page.get_by_text(f"Turn {turn} of {turn}").wait_for()
    expect(page.locator(".lesson")).to_contain_text("Why")
    expect(page.locator("[data-next-lesson]")).to_be_focused()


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
    page.locator("#send").click()
    check(".toast")
    page.keyboard.press("Escape")
    show(page, "prompts")
    menu_of(page, 3)
    check(".sent")
    control(page, "get_chatbot").click()
    check(".sheet")
    page.keyboard.press("Escape")
    show(page, "overview")
    check(".overview")
    control(page, "set_projector").click()
    check(".projector")
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 390, "height": 760})
    check("#origin .drawn")
    page.set_viewport_size({"width": 1366, "height": 768})
    go_to(page, "Patient")
    control(page, "run_sample").click()
    check('[data-action="take_to_chat"]')
    go_to(page, "Experiment")
    for tool in ("scoreboard", "facts", "export"):
        control(page, "set_tool", value=tool).click()
        check(f"#{tool} .drawn")
    go_to(page, "Class")
    control(page, "set_challenge").click()
    check(".builder")
    control(page, "submit_rules").click()
    control(page, "score_unseen").click()
    check(".leaderboard")
    go_to(page, "Settings")
    check("#data .drawn")
    go_to(page, "Compare")
    open_lesson(page, "limit")
    control(page, "play_all").click()
    check(".lesson.finished")
    assert found == []
