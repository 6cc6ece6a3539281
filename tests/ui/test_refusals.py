"""What the page says, and keeps, when a server or the lab refuses something."""

import pytest

from tests.browser import control, expect, go_to
from tests.screens import chatting


@pytest.mark.parametrize(("status", "said"), [(401, "key refused"), (404, "model not found")])
def test_the_header_is_not_ready_until_the_model_answers_again(status, said, server, window):
    server.fault = lambda body: status
    chatting(tab := window(), "Hi")
    assert said in tab.panels["header"] and "ready" not in tab.panels["header"]
    server.fault = lambda body: None
    tab.click("retry")
    assert "ready" in tab.panels["header"]


@pytest.mark.parametrize(
    ("action", "values", "said"),
    [
        (
            "set_limit",
            {"setting": "temperature", "value": "3"},
            "temperature debe ser como mucho 2",
        ),
        ("set_memory", {"pane": "1", "setting": "k", "value": "x"}, "k debe ser un número entero"),
        ("use_row", {"memory": "window:k=-1"}, "k debe ser al menos 0"),
        ("use_row", {"memory": "rules:words=" + "a " * 31}, "words admite como mucho 30 palabras"),
        ("use_row", {"memory": "window:x=1"}, "Esta memoria admite k, step"),
        ("use_row", {"memory": "ventana"}, "No existe la memoria"),
    ],
)
def test_a_refused_value_is_explained_in_spanish(action, values, said, window):
    tab = window()
    tab.language = "es"
    tab.act(action, **values)
    assert said in tab.warning


def test_refused_text_stays_in_its_box_marked_until_it_is_mended(modelless, visit):
    go_to(page := visit(modelless), "Class")
    control(page, "set_challenge").click()
    box, too_many = control(page, "try_rule", setting="words"), " ".join(["latex"] * 31)
    box.fill(too_many)
    box.press("Enter")
    expect(page.locator("#warnings")).to_contain_text("at most 30 words")
    expect(box).to_have_attribute("aria-invalid", "true")
    expect(box).to_have_value(too_many)
    box.fill("latex")
    box.press("Enter")
    expect(page.locator("#warnings")).not_to_contain_text("at most")
    expect(box).not_to_have_attribute("aria-invalid", "true")


def test_a_stopped_scoring_stays_stopped_through_a_reload(window):
    tab = window().go_to("experiment")
    tab.act("stop_scoring")
    tab.session = "after a reload"
    tab.act("redraw")
    assert tab.controls("go_on_scoring")
