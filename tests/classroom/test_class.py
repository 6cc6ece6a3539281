"""What a class keeps to itself, refuses and remembers."""

import json
from dataclasses import asdict

import ifaddr
import pytest

from demo.analysis.cost.prices import Prices
from demo.classroom import limits, room, scores
from demo.classroom.events import EVENT, Challenged
from demo.classroom.scores import Trial, score_of
from demo.classroom.state import Challenge
from demo.lessons.recorded import shipped
from demo.lessons.sample_conversations import all_samples
from demo.models.model import Model
from demo.texts import Problem
from demo.visitors.lobby import id_of
from memory_strategies import counter_for
from tests.classroom.people import ask, code_of, register, state_of, student, vote
from tests.screens import Window, chatting


def test_a_student_is_sent_nothing_before_it_is_revealed(teacher):
    ana, beto = student(teacher, "Ana"), student(teacher, "Beto")
    chatting(teacher, "A SECRET of the teacher's")
    ask(teacher)
    vote(beto, 1)
    ana.act("redraw")
    assert "bars" not in ana.panels["ballot"] and "✕" not in ana.panels["ballot"]
    teacher.click("close_vote")
    teacher.act("set_challenge", chat="twins", budget="500")
    beto.act("try_rule", challenge="1", setting="words", value="hush")
    beto.click("submit_rules")
    ana.act("redraw")
    assert ana.controls("submit_rules") and not ana.panels["leaderboard"]
    for secret in ("SECRET", "Beto", "hush", id_of(beto.token), id_of(teacher.token)):
        assert secret not in ana.text
    for secret in (*state_of(teacher).students, "hush"):
        assert secret not in teacher.go_to("class").text and secret not in ana.text
    teacher.click("score_unseen")
    ana.act("redraw")
    assert "hush" in ana.panels["leaderboard"]
    assert teacher.process.visitor.room.state.challenges[0].tested_on not in ("", "twins")


@pytest.mark.parametrize(
    "action",
    ["download_register", "close_class", "delete_class", "score_unseen", "close_vote", "reveal",
     "vote_again", "open_vote", "set_challenge", "remove_student"],
)  # fmt: skip
def test_only_the_teachers_browser_controls_it(action, teacher):
    ana = student(teacher, "Ana")
    ask(teacher)
    log = list(teacher.process.visitor.room.journal.entries)
    ana.act("open_lesson", name="allergy")
    ana.act(action, chat="twins", budget="500", student="", ballot="1.1")
    assert "Only the browser" in ana.warning and ana.downloaded is None
    assert teacher.process.visitor.room.journal.entries == log


def test_one_vote_each_and_none_for_a_vote_that_is_over(teacher):
    ana = student(teacher, "Ana")
    ask(teacher)
    vote(ana, 0)
    vote(ana, 1)
    [late] = ana.controls("vote")
    teacher.click("close_vote")
    teacher.click("vote_again")
    ana.press(late)
    assert "not counted" in ana.warning
    assert [(row["round"], row["answer"]) for row in register(teacher)] == [
        ("1", "A buffer + B window:k=2")
    ]


def test_ticks_that_were_not_sent_outlast_a_reload(teacher):
    ana = student(teacher, "Ana")
    ask(teacher)
    ana.act("redraw")
    ana.click("tick", value="1")
    Window(ana.process, ana.run, ana.token).click("vote")
    assert [row["answer"] for row in register(teacher)] == ["B window:k=2"]


def test_phones_follow_from_a_challenge_to_a_vote_to_another_lesson_and_back(teacher):
    ana = student(teacher, "Ana")

    def offered():
        ana.act("redraw")
        return [action for action in ("vote", "submit_rules") if ana.controls(action)]

    teacher.act("set_challenge", chat="twins", budget="500")
    ask(teacher)
    assert offered() == ["vote"]
    teacher.act("open_lesson", name="allergy")
    assert offered() == ["vote"]
    teacher.click("close_vote")
    assert offered() == []
    teacher.click("vote_again")
    assert offered() == ["vote"]
    teacher.click("close_vote")
    teacher.go_to("class")
    assert offered() == ["submit_rules"]


def test_the_next_person_in_a_browser_is_another_student(teacher):
    browser = student(teacher, "Ana")
    ask(teacher)
    vote(browser, 0)
    browser.click("leave_class")
    browser.act("join_class", code=code_of(teacher), nickname="Luis")
    browser.act("join_class", code=code_of(teacher), nickname="Luis")  # a second click
    assert not browser.warning and "Your vote is counted" not in browser.text
    vote(browser, 1)
    answers = [(row["nickname"], row["answer"]) for row in register(teacher)]
    assert answers == [("Ana", "A buffer"), ("Luis", "B window:k=2")]
    browser.act("delete_everything")
    assert [row["nickname"] for row in register(teacher)] == ["Ana"]


def test_one_who_has_left_is_not_waited_for_and_does_not_keep_the_next_one_out(teacher):
    browser = student(teacher, "Ana")
    browser.click("leave_class")
    ask(teacher)
    assert "0 of 0 have answered" in teacher.text
    teacher.go_to("class").click("remove_student")
    browser.act("join_class", code=code_of(teacher), nickname="Luis")
    assert [row["nickname"] for row in register(teacher)] == ["Luis"]


def test_deleting_ones_data_reaches_the_teachers_process(teacher, window):
    ask(teacher)
    vote(ana := student(teacher, "Ana", window().process), 0)
    assert register(teacher)[0]["answer"] == "A buffer"
    ana.act("delete_everything")
    assert not register(teacher)[0]["nickname"] and "Ana" not in teacher.go_to("class").text


def test_the_teacher_is_told_anywhere_that_answers_are_not_being_stored(teacher, monkeypatch):
    ana = student(teacher, "Ana")
    ask(teacher)

    def fail(*_):
        raise Problem("store_failed", address="a.db", reason="disk full")

    monkeypatch.setattr(teacher.process.page.lobby.store, "append", fail)
    vote(ana, 0)
    assert "not yet stored" in ana.text
    for section, panel in [("compare", "vote"), ("class", "class-vote")]:
        assert "not yet stored" in teacher.go_to(section).panels[panel]


def test_one_who_opened_a_class_by_mistake_can_follow_the_teachers_link(teacher):
    ana = Window(teacher.process, teacher.run, "Ana".ljust(20, "-")).go_to("class")
    ana.address = teacher.address
    ana.click("open_class")
    ana.act("follow_class_link", code=code_of(teacher))
    ana.press(ana.controls("join_class")[0], code=code_of(teacher), nickname="Ana")
    assert [row["nickname"] for row in register(teacher)] == ["Ana"]
    teacher.act("follow_class_link", code=code_of(teacher))
    assert teacher.controls("close_class") and not teacher.controls("join_class")


def test_it_outlasts_a_restart_and_two_processes_share_it(teacher, window):
    ana, other = student(teacher, "Ana"), window().process
    beto = student(teacher, "Beto", other)
    ask(teacher)
    ana.act("redraw")
    ana.click("tick", value="0")
    [button] = ana.controls("vote")
    teacher.run(other.page.lobby.visitor(beto.token).room.sync())
    vote(beto, 1)
    teacher.process.restart()
    ana.press(button)  # the first that the lab hears of her
    answers = {row["nickname"]: row["answer"] for row in register(teacher)}
    assert answers == {"Ana": "A buffer", "Beto": "B window:k=2"}


@pytest.mark.parametrize(
    ("nickname", "why"),
    [(" \u200b ", "1 to 24"), ("x" * 25, "1 to 24"), (" ÁNA\n", "already"),
     ("trim", "name of a memory"), ("Búfer", "name of a memory")],
)  # fmt: skip
def test_a_bad_nickname_is_refused(nickname, why, teacher):
    student(teacher, "Ana")
    assert why in student(teacher, nickname, token="other").warning
    assert len(register(teacher)) == 1


def test_its_limits_are_told(teacher, monkeypatch):
    monkeypatch.setattr(room, "MOST_STUDENTS", 1)
    ana, beto = student(teacher, "Ana"), student(teacher, "Beto")
    assert "full" in beto.warning
    for _ in range(limits.WRONG_CODES_A_MINUTE):
        beto.act("join_class", code="AAAAAA", nickname="Beto")
        assert "No class has" in beto.warning
    beto.act("join_class", code=code_of(teacher), nickname="Beto")
    assert "Too many wrong codes" in beto.warning

    teacher.act("set_challenge", chat="twins", budget="500")
    many = " ".join(f"w{n}" for n in range(31))
    for setting, value, why in [("max_tokens", "501", "500 tokens"), ("words", many, "30 words")]:
        ana.act("try_rule", challenge="1", setting=setting, value=value)
        assert why in ana.warning
    student(teacher, "Ana").act("submit_rules", challenge="1", memory="summary")
    assert not teacher.process.visitor.room.state.challenges[0].entries
    for _ in range(limits.CLICKS_A_MINUTE):
        teacher.process.page.lobby.rooms.clicks.count(*state_of(teacher).present)
    ana.click("submit_rules")
    assert "240 clicks" in ana.warning
    monkeypatch.setattr(room, "MOST_BYTES", 0)
    teacher.click("score_unseen")
    assert "reached its limit" in teacher.warning


def test_a_removed_student_leaves_the_register_and_stays_out(teacher):
    ana = student(teacher, "Ana")
    student(teacher, "Beto")
    teacher.act("redraw")
    teacher.click("remove_student")
    ana.act("join_class", code=code_of(teacher), nickname="Ana again")
    assert "removed" in ana.warning and [row["nickname"] for row in register(teacher)] == ["Beto"]


def test_deleting_ones_data_takes_ones_part_of_the_class(teacher):
    ana, beto = student(teacher, "Ana"), student(teacher, "Beto")
    store, code = teacher.process.page.lobby.store, code_of(teacher)
    ana.act("delete_everything")
    assert "Ana" not in json.dumps(store.read(id_of(teacher.token), "class"))
    assert [row["nickname"] for row in register(teacher)] == ["Beto"]
    teacher.act("delete_everything")
    assert store.read(id_of(teacher.token), "class") == store.read(f"class {code}", "teacher") == []
    beto.act("redraw")
    assert "deleted" in beto.warning and beto.controls("join_class")


def test_a_student_alone_plays_the_same_challenge_and_sees_overfitting(window):
    alone = window().go_to("class")
    alone.act("set_challenge", chat="anticoagulant", budget="500")
    words = "warfarin, latex, INR, May, Marisol, ginkgo, extension, paracetamol"
    for setting, value in {"k": "0", "user_only": "true", "words": words}.items():
        alone.act("try_rule", challenge="1", setting=setting, value=value)
    assert "6 of 9 facts" in alone.panels["builder"] and "Painkiller advised" in alone.text
    alone.process.restart()
    alone.click("submit_rules")
    assert "6 of 9 facts" in alone.panels["builder"] and "Submitted" in alone.panels["builder"]
    alone.click("score_unseen")
    assert "– <span" in alone.panels["leaderboard"]  # with no fact, it has no rank
    assert "▼" in alone.panels["leaderboard"].partition('class="mine"')[2].partition("</tr>")[0]


def test_the_guides_figures_for_the_challenge():
    counter = shipped().counter(Model("any other"))
    words = {
        "en": "warfarin latex INR May Marisol ginkgo extension paracetamol",
        "es": "warfarina látex INR mayo Marisol ginkgo extensión paracetamol",
    }
    for language, own in words.items():
        prices = Prices("gpt-6-luna")
        trials = [scores.Trial(name, language, 500, counter, prices) for name in all_samples()]
        fitted, general = (
            [scores.score_of(f"rules:max_tokens=500,k=0,{rules}", trial).kept for trial in trials]
            for rules in (f"user_only=true,words={own}", "matches=12")
        )
        assert fitted == [6, 0, 0, 0, 0, 0] and general[0] == 4 and min(general) >= 2


def test_with_classroom_the_code_names_this_computer_on_the_students_network(window, monkeypatch):
    own = ["127.0.0.1", "172.17.0.1", "169.254.3.4", "192.168.1.20"]
    adapters = [ifaddr.Adapter(ip, ip, [ifaddr.IP(ip, 24, ip)]) for ip in own]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: adapters)
    teacher = window().go_to("class")
    teacher.address = "http://localhost:7860/"
    teacher.click("open_class")
    assert "--classroom" in teacher.warning
    teacher.process.page.lobby.shared = True
    teacher.click("open_class")
    assert "open http://192.168.1.20:7860/," in teacher.text and "169.254" not in teacher.text
    teacher.act("choose_address", value="http://172.17.0.1:7860/")
    assert "open http://172.17.0.1:7860/," in teacher.text


def test_alone_the_rules_on_screen_are_scored_and_open_where_they_lost(window):
    alone = window().go_to("class")
    alone.act("set_challenge", chat="anticoagulant", budget="500")
    alone.act("try_rule", challenge="1", setting="k", value="0")
    alone.click("score_unseen")
    assert "1 of 1 have submitted" in alone.panels["leaderboard"]
    assert "anticoagulant" not in alone.panels["challenge-controls"].split("<option")[1]
    alone.click("open_entry", memory="rules:max_tokens=500,k=0")
    assert "would not be sent" in alone.panels["panes-3"]


def test_being_cheap_is_no_merit_in_a_memory_that_keeps_nothing():
    counter = shipped().counter(Model("any other"))
    set_as = Challenged(chat="anticoagulant", language="en", budget=500)
    challenge = Challenge(1, set_as, {"ana": "rules:max_tokens=500,k=0"})
    assert {one.rank for one in scores.standings(challenge, counter, "tutoring")} == {1}
    telling = [c for c in all_samples() if scores.tells_them_apart(challenge, counter, c)]
    assert set(all_samples()) - set(telling) == {"tutoring"}


def test_a_challenge_keeps_the_prices_and_the_cache_rule_that_it_was_set_with():
    counted = {"counted_as_recorded": True}

    def cost(**stored):
        event = {"event": "challenged", "chat": "twins", "language": "en", "budget": 1500}
        challenge = Challenge(1, EVENT.validate_python(event | stored | counted))
        return round(score_of("buffer", Trial.of(challenge, counter_for())).dollars, 2)

    today = Prices("gpt-5.4-mini", fixed_rule=Prices("gpt-5.4-mini").rule)
    assert cost() == 9.88 < cost(prices=asdict(today))


def test_alone_the_entry_that_was_submitted_is_the_one_that_is_scored(window):
    alone = window().go_to("class")
    alone.act("set_challenge", chat="twins", budget="300")
    alone.press(alone.controls("set_challenge")[0], chat="anticoagulant", budget="500")
    alone.act("try_rule", challenge="2", setting="k", value="3")
    alone.click("submit_rules")
    alone.act("try_rule", challenge="2", setting="k", value="0")
    assert "Build a memory from rules" in alone.panels["challenge-controls"]
    alone.click("score_unseen")
    assert "k=3" in alone.panels["leaderboard"] and "k=0<" not in alone.panels["leaderboard"]


def test_a_chat_that_the_class_may_have_seen_is_not_called_unseen(teacher):
    ana, headings = student(teacher, "Ana"), []
    teacher.act("open_sample", name="support")
    for _ in range(4):
        teacher.go_to("class").act("set_challenge", chat="anticoagulant", budget="1000")
        teacher.click("score_unseen")
        headings.append("On an unseen chat" in teacher.panels["leaderboard"])
    drawn = {challenge.tested_on for challenge in state_of(teacher).challenges[:3]}
    assert headings == [True, True, True, False] and drawn == {"twins", "discharge", "tutoring"}
    assert "You have no row" in ana.go_to("class").panels["leaderboard"]


def test_the_chats_that_may_be_drawn_are_held_back_until_one_is(teacher):
    ana = student(teacher, "Ana")
    teacher.act("set_challenge", chat="twins", budget="500")
    ana.act("redraw")
    ana.act("open_sample", name="support")
    assert "has the answer" in ana.warning and "The internet" not in ana.panels["scoreboard"]

    def has_held_out_scores():
        ana.act("open_sample", name="twins")
        assert not ana.warning
        return "/39<" in ana.panels["scoreboard"]

    assert not has_held_out_scores() and "hidden until" in ana.panels["scoreboard"]
    teacher.click("score_unseen")
    ana.act("redraw")
    assert has_held_out_scores()
