"""What a class keeps to itself, refuses and remembers. Each browser clicks only what it is sent."""

import csv
import io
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
from demo.models.model import Model, Status
from demo.texts import notice
from demo.visitors.lobby import id_of
from memory_strategies import counter_for
from tests.screens import Window, chatting

HERE = "http://lab.example/"


@pytest.fixture
def teacher(window):
    teacher = window().go_to("class")
    teacher.address = HERE
    teacher.click("open_class")
    return teacher


def code_of(teacher):
    return teacher.process.visitor.room.state.code


def student(teacher, nickname, process=None, token=""):
    phone = Window(process or teacher.process, teacher.run, (token or nickname).ljust(20, "-"))
    phone.go_to("class").act("join_class", code=code_of(teacher), nickname=nickname)
    return phone


def ask(teacher, lesson="allergy"):
    """With no model, so that the recordings answer."""
    teacher.process.model.status = Status("failed", reason=notice("call_unreachable"))
    teacher.process.visitor.recordings = shipped()
    teacher.act("open_lesson", name=lesson)
    teacher.click("open_vote")


def vote(phone, *places):
    phone.act("redraw")
    for place in places:
        phone.click("tick", value=str(place))
    phone.click("vote")


def register(teacher):
    teacher.act("download_register")
    return list(csv.DictReader(io.StringIO(teacher.downloaded.lstrip("\ufeff"))))


@pytest.mark.parametrize(
    ("lesson", "turn", "right"),
    [
        ("name", 3, {0, 2}),
        ("allergy", 4, {0}),
        ("long", 3, {0}),
        ("cost", 5, {0}),
        ("retrieval", 6, {1}),
        ("corrected", 5, {0}),
        ("cache", 31, {0}),
    ],
)
def test_the_right_answer_is_read_from_the_turn_once_it_is_played(lesson, turn, right, teacher):
    ask(teacher, lesson)
    [poll] = teacher.process.visitor.room.state.polls
    teacher.click("close_vote")
    assert poll.right is None
    teacher.click("reveal")
    assert (poll.asked.turn, poll.right) == (turn, right)


def test_a_part_in_which_nothing_is_asked_has_no_vote(teacher):
    teacher.act("open_lesson", name="threads")
    assert not teacher.controls("open_vote")
    for action in ("play_all", "next_part", "open_vote"):
        teacher.click(action)
    [poll] = teacher.process.visitor.room.state.polls
    assert (poll.asked.turn, poll.asked.fact) == (1, "Elena")


def test_a_teachers_own_lesson_gets_a_vote(teacher):
    experiment = chatting(teacher, memories=["window:k=1", "buffer"])
    for text in ("My locker is 4821", "Nice day", "Which locker is mine?", "Thanks"):
        teacher.act("send", text=text)
        experiment.set_memories(["window:k=0", "buffer"])
    teacher.act("track_words", words="4821")
    teacher.act("save_lesson", title="Lockers", predict="Who?", explain="So.")
    taught = teacher.thread
    teacher.upload("upload_lesson", "a.json", teacher.downloaded)
    assert not teacher.controls("open_vote")  # no turn has been named, and none is guessed
    teacher.act("open_thread", value=taught)
    teacher.go_to("experiment").click("show_transcript")
    teacher.click("ask_on", value="3")
    teacher.act("save_lesson", title="Lockers", predict="Who?", explain="So.")
    teacher.upload("upload_lesson", "a.json", teacher.downloaded)
    for action in ("open_vote", "close_vote", "reveal"):
        teacher.click(action)
    [poll] = teacher.process.visitor.room.state.polls
    assert (poll.asked.turn, poll.asked.options[0], poll.right) == (3, "window:k=0", {1})


def test_a_student_is_sent_nothing_before_it_is_revealed(teacher):
    ana, beto = student(teacher, "Ana"), student(teacher, "Beto")
    chatting(teacher, "A SECRET of the teacher's")
    ask(teacher)
    vote(beto, 1)
    ana.act("redraw")
    assert "bars" not in ana.panels["ballot"] and "✕" not in ana.panels["ballot"]
    teacher.act("set_challenge", chat="twins", budget="500")
    beto.act("try_rule", challenge="1", setting="words", value="hush")
    beto.click("submit_rules")
    ana.act("redraw")
    assert ana.controls("submit_rules") and not ana.panels["leaderboard"]
    for secret in ("SECRET", "Beto", "hush", id_of(beto.token), id_of(teacher.token)):
        assert secret not in ana.text
    assert id_of(beto.token) not in teacher.go_to("class").text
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
    ana.act(action, chat="twins", budget="500", student="")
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
    first = teacher.thread
    teacher.act("open_lesson", name="allergy")
    assert offered() == []
    teacher.act("open_thread", value=first)
    teacher.click("vote_again")
    assert offered() == ["vote"]
    teacher.click("close_vote")
    teacher.go_to("class")
    assert offered() == ["submit_rules"]


def test_one_who_comes_back_keeps_their_answers_under_the_new_nickname(teacher):
    ana = student(teacher, "Ana")
    ask(teacher)
    vote(ana, 0)
    ana.click("leave_class")
    ana.act("join_class", code=code_of(teacher), nickname="Anita")
    assert [(row["nickname"], row["answer"]) for row in register(teacher)] == [
        ("Anita", "A buffer")
    ]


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
    ("nickname", "why"), [(" \u200b ", "1 to 24"), ("x" * 25, "1 to 24"), (" ÁNA\n", "already")]
)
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
        teacher.process.page.lobby.rooms.clicks.count(id_of(ana.token))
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
