"""In Chromium: a control acts on what it shows, typed text stays, and deleted text goes."""

import json

import pytest

from tests.browser import control, expect, go_to, menu_of, new_chat, send

CHATS = [{"messages": [{"role": "user", "content": "SECRET"}, {"role": "ai", "content": "Ok"}]}] * 2
EVERYTHING = """() => [
    document.documentElement.outerHTML,
    JSON.stringify([localStorage, sessionStorage, window.memoryLabPanels]),
    ...[...document.querySelectorAll("input, textarea")].map((box) => box.value),
].join()"""


def open_thread(page):
    return page.locator(".lab-header").get_attribute("data-thread")


def test_the_menu_names_the_open_thread_when_its_choice_was_deleted(server, lab, visit):
    page = visit(running := lab())
    deleted = open_thread(page)
    new_chat(page)  # with no turn: a tab is redrawn while a summary is written, and would catch up
    kept, other = open_thread(page), visit(running, tab_of=page)
    go_to(other, "Settings")
    control(other, "delete_thread", thread=deleted).click()
    expect(other.locator('[data-action="delete_thread"]')).to_have_count(1)

    menu = page.locator('select[data-action="open_thread"]')
    menu.focus()
    menu.select_option(deleted)
    assert menu.input_value() == kept  # not for a moment does it name another
    expect(page.locator("#warnings")).to_contain_text("has been deleted")
    assert menu.input_value() == open_thread(page) == kept


def test_a_focused_box_shows_the_value_in_force_once_its_own_is_refused(server, lab, visit):
    page = visit(running := lab())
    gone = menu_of(page, 1).locator("[type=number]").first
    other = visit(running, tab_of=page)
    other.locator(".pane").nth(1).locator("summary").first.click()
    control(other, "remove_pane").click()
    expect(other.locator(".pane")).to_have_count(3)
    gone.fill("3")
    gone.press("Enter")
    expect(page.locator(".pane")).to_have_count(3)
    for box in page.locator(".pane input[type=number]").all():
        expect(box).to_have_value(box.get_attribute("value"))


def test_typed_text_outlasts_a_switch_of_tool(server, lab, visit):
    go_to(page := visit(lab()), "Experiment")
    page.locator('[data-key="own-chat"] summary').click()
    boxes = {"scoreboard": "#own-chat", "facts": "#fact-form :is(input, textarea)"}
    boxes["export"] = '[name="predict"]'
    for tool, box in boxes.items():
        control(page, "set_tool", value=tool).click()
        page.locator(box).first.fill(f"Typed in {tool}")
    for tool, box in boxes.items():
        control(page, "set_tool", value=tool).click()
        expect(page.locator(box).first).to_have_value(f"Typed in {tool}")


def test_delete_all_leaves_nothing_in_any_tab_or_in_the_browser(server, lab, visit):
    page = visit(running := lab())
    tabs = [page, visit(running, tab_of=page)]
    file = {"name": "a.json", "mimeType": "text/plain", "buffer": json.dumps(CHATS).encode()}
    for tab in tabs:
        go_to(tab, "Compare")
        tab.locator("#message").fill("SECRET message")
        go_to(tab, "Patient")
        tab.locator("#section-patient textarea").fill("SECRET report")
        go_to(tab, "Experiment")
        tab.locator('[data-action="upload_chat"]').set_input_files(file)
        expect(tab.locator('[data-action="choose_chat"]')).to_contain_text("SECRET")
    go_to(page, "Settings")
    with tabs[0].expect_navigation(), tabs[1].expect_navigation():
        control(page, "delete_everything").click()
    for tab in tabs:
        for section in ("Patient", "Compare", "Experiment"):
            go_to(tab, section)
        assert "SECRET" not in tab.evaluate(EVERYTHING)


@pytest.mark.parametrize("used_before", [False, True])
def test_the_threads_are_there_on_another_port(used_before, server, lab, visit):
    first, second = lab(), lab()
    send(new_chat(page := visit(first)), "On the first port", 1)
    if used_before:  # with a release that had a secret for each port
        page.context.clear_cookies()
        page.close()
        send(new_chat(page := visit(second, tab_of=page)), "On the second port", 1)
        visit(first, tab_of=page).close()
    menu = visit(second, tab_of=page).locator('select[data-action="open_thread"]')
    expect(menu).to_contain_text("On the first port")
    assert ("On the second port" in menu.inner_text()) == used_before
    expect(visit(second).locator(".lab-header")).not_to_contain_text("On the")  # another browser


def test_a_file_of_several_pieces_arrives_whole_and_a_larger_one_is_not_sent(server, lab, visit):
    go_to(page := visit(lab()), "Patient")
    sent = []
    page.on("request", lambda request: sent.append(len(request.post_data or "")))
    box, rows = page.locator('[data-action="upload_reports"]'), f"Tos {'ñ ' * 500}\n".encode()
    box.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": rows * 7000})
    expect(page.locator("#warnings")).to_contain_text("over 10 MB")
    assert max(sent) < 1000
    box.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": rows * 3000})
    expect(control(page, "run_all")).to_contain_text("3,000")
    assert max(sent) < 3_000_000


def test_no_key_box_is_offered_over_plain_http(server, lab, browser):
    running, offered = lab(), {}
    for host in ("127.0.0.1", "classroom.localhost"):  # Chromium finds both on loopback
        page = browser.new_page(locale="en-GB")
        page.goto(f"http://{host}:{running.port}")
        go_to(page, "Settings")
        page.locator("#key, #no-key p").first.wait_for()
        offered[host] = page.locator("#key").is_visible(), page.locator("#no-key p").is_visible()
    assert offered == {"127.0.0.1": (True, False), "classroom.localhost": (False, True)}
