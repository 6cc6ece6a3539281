"""What a class is asked, and what may close or give away a vote."""

import json
import re

import pytest

from demo.classroom.events import EVENT
from demo.classroom.state import ClassState
from demo.lessons.lessons import all_lessons
from tests.classroom.people import ask, register, state_of, student, vote
from tests.screens import Window, chatting

RIGHT = {
    "name": {0, 2}, "allergy": {0}, "long": {0}, "cost": {0}, "limit": {1}, "retrieval": {1},
    "corrected": {0}, "cache": {0}, "trim": {2}, "rewrite": {1}, "answered": {0, 1},
    "tools": {0},
}  # fmt: skip
LOCKERS = ("My locker is 4821", "Nice day", "Which locker is mine?", "Thanks", "And the locker?")


def experiment_of(tab):
    return tab.process.page.lobby.visitor(tab.token).chats[tab.thread].experiment


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize("lesson", sorted(all_lessons().keys() - {"threads"}))
def test_the_right_answer_is_read_from_the_turn_once_it_is_played(lesson, language, teacher):
    teacher.language = language
    ask(teacher, lesson)
    [poll] = state_of(teacher).polls
    teacher.click("close_vote")
    assert poll.right is None
    teacher.click("reveal")
    assert poll.right == ({0} if (lesson, language) == ("rewrite", "es") else RIGHT[lesson])
    assert poll.asked.question == experiment_of(teacher).turns[-1].question
    assert not teacher.controls("play_turn")


def test_the_cache_lesson_offers_the_two_panes_that_it_asks_about(teacher):
    ask(teacher, "cache")
    teacher.click("close_vote")
    teacher.click("reveal")
    assert list(state_of(teacher).poll.asked.options) == [0, 1]
    assert state_of(teacher).place.results[3].facts == {"4 mg": False}


@pytest.mark.parametrize(("lesson", "figures"), [("cost", '"totals"'), ("cache", '"priced"')])
def test_a_class_is_shown_the_costs_only_with_the_last_turn(lesson, figures, teacher):
    ask(teacher, lesson)
    teacher.click("play_all")
    assert figures not in teacher.panels["lesson"] and state_of(teacher).open_poll
    teacher.click("close_vote")
    teacher.click("reveal")
    assert figures in teacher.panels["lesson"]


@pytest.mark.parametrize("layout", ["chats", "prompts", "overview"])
@pytest.mark.parametrize("lesson", ["allergy", "threads"])
def test_no_preview_shows_a_fact_that_is_there_before_the_first_turn(lesson, layout, teacher):
    ask(teacher, lesson, press="play_all")
    teacher.click("next_part")
    teacher.click("set_layout", value=layout)
    assert "✓" not in teacher.text
    teacher.click("play_turn")
    assert "✓" in teacher.text


def test_a_phone_marks_a_fact_whose_words_alone_were_sent_as_the_projector_does(teacher):
    ana = student(teacher, "Ana")
    ask(teacher, "name", press="play_all")
    ana.act("redraw")
    assert re.findall("John (≈?[✓✕])", ana.text) == ["✓", "✕", "≈✓"]


def test_a_part_in_which_nothing_is_asked_has_no_vote(teacher):
    ask(teacher, "threads", press="play_all")
    assert not teacher.controls("open_vote")
    for action in ("next_part", "open_vote", "close_vote", "reveal"):
        teacher.click(action)
    [poll] = state_of(teacher).polls
    assert (poll.asked.turn, poll.asked.fact, poll.right) == (1, "Bogotá", {1})


def saved(teacher):
    teacher.act("save_lesson", title="Lockers", predict="Who?", explain="So.")
    return teacher.downloaded


def test_a_teacher_sees_the_votes_changes_them_and_gets_each_one(teacher):
    chatting(teacher, *LOCKERS, memories=["window:k=2", "buffer"])
    saved(teacher)
    assert "tracks no fact" in teacher.warning
    for words in ("4821", "Nice day"):
        teacher.act("track_words", words=words)
    saved(teacher)
    assert "with no vote" in teacher.warning  # no turn has been named, and none is guessed
    teacher.act("ask_on", name="4821", value="4")
    teacher.act("set_tool", value="export")
    teacher.click("set_vote", turn="4", value="")
    for turn in "35":
        teacher.press(teacher.controls("add_vote")[0], value=turn)
    teacher.press(teacher.controls("set_vote", turn="5")[0], value="Nice day")
    teacher.upload("upload_lesson", "a.json", saved(teacher))
    teacher.act("untrack", name="4821")
    for action in ("open_vote", "close_vote", "reveal") * 2:
        teacher.click(action)
    asked = [(poll.asked.turn, poll.asked.fact, poll.right) for poll in state_of(teacher).polls]
    assert asked == [(3, "4821", {0, 1}), (5, "Nice day", {1})]


@pytest.mark.parametrize(
    "votes", [[{"turn": 9, "fact": "4821"}], [{"turn": 1, "fact": "4821"}], [{"turn": 2}], "3"]
)
def test_a_file_whose_votes_do_not_fit_is_refused(votes, teacher):
    chatting(teacher, *LOCKERS[:3])
    teacher.act("track_words", words="4821")
    written = json.loads(saved(teacher))
    written["lesson"]["votes"] = votes
    teacher.upload("upload_lesson", "a.json", json.dumps(written))
    assert "votes needs one of its turns" in teacher.warning


@pytest.mark.parametrize("removed_after", [1, 2, 3])
def test_the_ballot_has_the_projectors_letters(removed_after, teacher):
    experiment = chatting(teacher, memories=["trim:max_tokens=450", "window:k=1", "buffer"])
    for number, text in enumerate(LOCKERS[:3], 1):
        teacher.act("send", text=text)
        if number == removed_after:
            experiment.change(panes=experiment.settings.panes[1:])
    experiment.set_memories(["window:k=9", "buffer"])  # tried when the chat was over
    teacher.act("track_words", words="4821")
    teacher.act("add_vote", value="3")
    teacher.upload("upload_lesson", "a.json", saved(teacher))
    for action in ("open_vote", "close_vote", "reveal"):
        teacher.click(action)
        on_screen = dict(enumerate(pane.memory for pane in experiment_of(teacher).panes))
        assert on_screen == state_of(teacher).poll.asked.options == {0: "window:k=1", 1: "buffer"}
    assert state_of(teacher).poll.right == {1}


def test_only_a_deliberate_action_closes_a_vote(teacher):
    ana = student(teacher, "Ana")
    teacher.act("set_challenge", chat="twins", budget="500")
    teacher.act("open_lesson", name="long")
    second = Window(teacher.process, teacher.run)
    ask(teacher)
    voted_on = teacher.thread
    teacher.click("play_all")
    second.act("redraw")
    teacher.go_to("class")
    assert "A vote is open" in teacher.panels["class-vote"]
    for action, values in [
        ("score_unseen", {}),
        ("set_challenge", {"chat": "party", "budget": "500"}),
        ("delete_thread", {"thread": voted_on}),
        ("clear", {}),
        ("play_turn", {}),
    ]:
        teacher.act(action, **values)
        assert "vote" in teacher.warning
    teacher.click("open_lesson")  # First lesson
    assert not teacher.controls("open_vote") and "onward" not in teacher.controls("close_vote")[0]
    vote(ana, 0)
    teacher.go_to("class").click("close_vote")
    teacher.click("reveal")
    assert teacher.thread == voted_on and register(teacher)[0]["is_right"] == "True"
    second.click("close_vote")
    assert "another tab" in second.warning


def test_a_student_cannot_see_the_lesson_until_the_reveal(teacher):
    ana = student(teacher, "Ana")
    ana.act("open_lesson", name="answered")
    ana.click("play_all")
    played = ana.thread
    ask(teacher, "answered")
    teacher.click("close_vote")
    ana.act("redraw")
    for action, values in [
        ("go_to", {"section": "compare"}),
        ("open_thread", {"value": played}),
        ("open_lesson", {"name": "answered"}),
        ("open_sample", {"name": "anticoagulant"}),
    ]:
        ana.act(action, **values)
        assert "has the answer" in ana.warning and ana.thread != played
    ana.act("open_lesson", name="name")
    assert not ana.warning
    teacher.click("reveal")
    ana.act("open_thread", value=played)
    assert ana.thread == played and not ana.warning


def test_an_earlier_releases_vote_closed_when_the_teacher_left_and_could_be_asked_again():
    place = {"title": "", "turn": 1, "question": ""}
    state = ClassState()
    for entry in [
        {"event": "joined", "student": "ana", "nickname": "Ana"},
        {"event": "asked", "thread": "a", "kind": "fact", "options": {0: "buffer"}, **place},
        {"event": "moved", "thread": "b", "text": "", "recorded": True, "results": [], **place},
        {"event": "again"},
        {"event": "voted", "student": "ana", "ballot": "1.2", "ticks": [0]},
    ]:
        state.read(EVENT.validate_python(entry))
    assert state.poll.rounds == [{}, {"ana": {0}}]


def test_a_lesson_with_a_pane_added_on_the_way_offers_no_undo(teacher):
    chatting(teacher, LOCKERS[0], memories=["buffer"])
    teacher.act("add_pane", value="window")
    teacher.act("send", text=LOCKERS[2])
    teacher.upload("upload_lesson", "a.json", saved(teacher))
    teacher.click("play_all")
    assert len(experiment_of(teacher).panes) == 2 and not experiment_of(teacher).state.removed


def test_a_lesson_on_an_imported_chat_is_voted_on_with_the_teachers_memories(teacher):
    teacher.act("open_sample", name="twins")
    experiment_of(teacher).set_memories(["window:k=0", "window:k=8"])
    teacher.upload("upload_lesson", "a.json", saved(teacher))
    for action in ("open_vote", "close_vote", "reveal"):
        teacher.click(action)
    poll = state_of(teacher).poll
    assert (poll.asked.options[0], poll.asked.options[1]) == ("window:k=0", "window:k=8")
    assert 0 not in poll.right and 1 in poll.right


def test_a_copy_of_the_lesson_is_held_back_too(teacher):
    ana = student(teacher, "Ana")
    ana.act("open_lesson", name="answered")
    original = ana.thread
    ana.act("add_pane")
    copy = ana.thread
    ana.act("delete_thread", thread=original)
    experiment_of(ana).change(consultation="")
    ask(teacher, "answered")
    ana.act("redraw")
    assert copy != original and ana.go_to("compare").thread != copy


def test_an_earlier_releases_vote_on_a_turn_past_the_lessons_end_is_revealed(teacher):
    teacher.act("open_lesson", name="cache")
    asked = {"thread": teacher.thread, "title": "", "kind": "dollars", "turn": 31, "question": ""}
    options = dict(enumerate(all_lessons()["cache"].memories[:3]))
    stored = EVENT.validate_python({"event": "asked", "options": options} | asked)
    teacher.run(teacher.process.visitor.room.add(stored))
    teacher.act("redraw")
    teacher.click("close_vote")
    teacher.click("reveal")
    assert state_of(teacher).poll.right == {0} and "bars" in teacher.panels["vote"]
