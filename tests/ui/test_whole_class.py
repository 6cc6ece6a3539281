"""A teacher and three phones in Chromium, from the QR code to the CSV, through a restart."""

import csv
import os
import re
from types import SimpleNamespace

from tests.browser import NO_MODEL, control, expect, go_to, open_lesson, pane

NICKNAMES = ["Ana", "<b>Beto</b>", "=1+1"]


def look(step, **pages):
    """With SCREENSHOTS=FOLDER, it saves what each shows."""
    for name, page in pages.items() if "SCREENSHOTS" in os.environ else []:
        page.wait_for_timeout(600)
        page.screenshot(path=f"{os.environ['SCREENSHOTS']}/{name}-{step}.png")


def join(phone, nickname):
    phone.locator('[name="nickname"]').fill(nickname)
    phone.keyboard.press("Enter")
    expect(phone.locator("#class bdi")).to_have_text(nickname)


def vote(phone, *places):
    for place in places:
        control(phone, "tick", value=place).click()
        expect(control(phone, "tick", value=place)).to_have_attribute("aria-pressed", "true")
    control(phone, "vote").click()
    expect(phone.locator(".ballot")).to_contain_text("Your vote is counted")


def submit(phone, **rules):
    for setting, value in rules.items():
        box = control(phone, "try_rule", setting=setting)
        if value is True:
            box.check()
        else:
            box.fill(str(value))
            box.press("Enter")
        expect(control(phone, "open_entry")).to_have_attribute(
            "data-memory", re.compile(f"{setting}=")
        )
    control(phone, "submit_rules").click()
    expect(control(phone, "submit_rules")).to_contain_text("Submitted")


def test_a_lab_that_only_this_computer_reaches_says_how_to_start_one(modelless, visit):
    go_to(page := visit(modelless), "Class")
    look("0-start", teacher=page)
    control(page, "open_class").click()
    expect(page.locator(".toast")).to_contain_text("memory-lab --classroom")


def test_a_whole_class(lab, visit):
    running = lab(**NO_MODEL)
    room = SimpleNamespace(url=f"http://classroom.localhost:{running.port}")  # on loopback too
    go_to(teacher := visit(room), "Class")
    control(teacher, "open_class").click()
    code = teacher.locator(".class-code").inner_text()
    expect(teacher.locator(".invitation")).to_contain_text(room.url)
    ana, beto, late = phones = [visit(room, width=390, height=760) for _ in NICKNAMES]
    ana.goto(f"{room.url}/?class={code}")
    expect(ana.locator('[name="code"]')).to_have_value(code)
    look("1-invited", teacher=teacher, phone=ana)
    join(ana, NICKNAMES[0])
    go_to(beto, "Class")
    beto.locator('[name="code"]').fill(code.lower())
    join(beto, NICKNAMES[1])
    expect(teacher.locator(".invitation")).to_contain_text("2 students")

    go_to(teacher, "Compare")
    open_lesson(teacher, "allergy")
    control(teacher, "set_projector").click()
    control(teacher, "play_turn").click()
    expect(ana.locator(".following")).to_contain_text("My patient Marta is 58")
    go_to(beto, "Compare")  # the vote brings him back
    control(teacher, "open_vote").click()
    vote(ana, 0)
    vote(beto, 0, 1)
    expect(teacher.locator(".answered")).to_have_text("2 of 2 have answered")
    assert not any(page.locator(".bars").count() for page in (teacher, *phones))
    look("2-voting", teacher=teacher, phone=ana)

    running.kill()
    running.start()
    late.goto(f"{room.url}/?class={code}")
    join(late, NICKNAMES[2])
    vote(late, 1)
    expect(teacher.locator(".answered")).to_have_text("3 of 3 have answered")  # with no click
    teacher.keyboard.press("ArrowRight")
    for page in (teacher, *phones):
        expect(page.locator(".share")).to_have_text(["2/3", "2/3"])
    look("3-closed", teacher=teacher, phone=ana)
    control(teacher, "vote_again").click()
    beto.context.set_offline(True)  # asleep
    vote(ana, 0)
    beto.context.set_offline(False)
    vote(beto, 0)
    control(teacher, "close_vote").click()
    control(teacher, "reveal").click()
    expect(teacher.locator(".vote")).to_contain_text("Right: 2 of 2")
    expect(ana.locator(".ballot")).to_contain_text("You were right")
    expect(ana.locator(".following .place")).to_have_text(["penicillin ✓", "penicillin ✕"])
    look("4-revealed", teacher=teacher, phone=ana)

    teacher.keyboard.press("Escape")
    go_to(teacher, "Class")
    control(teacher, "set_challenge").click()
    submit(ana, k=0, words="warfarin, latex, INR, Marisol, ginkgo, extension, paracetamol, May")
    submit(beto, k=1, matches=6)
    submit(late, user_only=True, figures=True)
    expect(teacher.locator("#leaderboard")).to_contain_text("3 of 3 have submitted")
    expect(teacher.locator(".leaderboard tr")).to_have_count(7)
    ana.reload()
    expect(control(ana, "submit_rules")).to_contain_text("Submitted")
    assert (
        "Beto" not in ana.content() and "latex" not in teacher.locator("#leaderboard").inner_text()
    )
    look("5-challenge", teacher=teacher, phone=ana)
    control(teacher, "score_unseen").click()
    expect(ana.locator(".leaderboard .mine")).to_contain_text("▼")
    expect(ana.locator(".leaderboard")).to_contain_text(NICKNAMES[1])
    size = ana.locator(".mine code").first.evaluate("rule => getComputedStyle(rule).fontSize")
    assert float(size.removesuffix("px")) >= 13
    assert ana.locator(".leaderboard").evaluate("it => it.offsetWidth < it.parentNode.offsetWidth")
    look("6-unseen", teacher=teacher, phone=ana)
    row = teacher.locator(".leaderboard tr", has_text="Beto")
    kept = row.locator("td > b").inner_text().replace("/", " of ")
    row.get_by_role("button").click()
    expect(teacher.locator(".opened-row")).to_contain_text(f"has {kept} facts")
    expect(pane(teacher, 3)).to_have_attribute(
        "aria-label", "D · rules:max_tokens=500,k=1,matches=6"
    )
    look("7-opened", teacher=teacher)

    go_to(teacher, "Class")
    with teacher.expect_download() as saved:
        control(teacher, "download_register").click()
    rows = list(csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines()))
    assert {row["nickname"] for row in rows} == {"Ana", "<b>Beto</b>", "'=1+1"}
    betos = [(row["activity"], row["is_right"]) for row in rows if "Beto" in row["nickname"]]
    assert betos == [
        ("prediction", "False"),
        ("prediction", "True"),
        ("challenge", ""),
        ("unseen chat", ""),
    ]
    teacher.locator('[data-key="students"] summary').click()
    teacher.get_by_role("button", name="Remove =1+1").click()
    expect(late.locator("#class")).to_contain_text("has removed you")
    control(teacher, "close_class").click()
    expect(ana.locator("#class")).to_contain_text("The class is closed")
    control(teacher, "delete_class").click()
    expect(control(teacher, "open_class")).to_be_visible()
