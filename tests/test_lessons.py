"""The recordings are real runs: they must match their scripts, and show what their lessons say."""

from dataclasses import replace

import pytest

from demo.analysis import figures
from demo.analysis.facts import place_on_turn
from demo.analysis.what_if import WhatIf
from demo.lab.chat import Chat
from demo.lab.events import LessonPart
from demo.lab.experiment import Experiment
from demo.lab.profiles import Profiles
from demo.lab.prompts import Moment
from demo.lessons import lessons
from demo.texts import LANGUAGES, Problem
from memory_strategies import counter_for, summary_prompt

pytestmark = pytest.mark.parametrize("language", LANGUAGES)


def played(name, language, part=0, profiles=None):
    experiment = Experiment()
    lessons.begin(experiment, LessonPart(lesson=name, language=language, part=part), "")
    while lessons.lines_left(experiment):
        lessons.play_turn(experiment, profiles or Profiles())
    return experiment


def last_places(experiment, fact=0):
    number, fact = len(experiment.turns) - 1, experiment.settings.facts[fact]
    return [place_on_turn(experiment, pane, number, fact) for pane in experiment.panes]


def stale_calls(experiment):
    """The recorded calls that today's code would not make word for word."""
    for pane in experiment.panes:
        for number, turn in enumerate(experiment.turns):
            call = pane.answers[turn.turn].call
            if call and not pane.memory.startswith("retrieval"):  # that needs its embedding model
                preview = WhatIf(experiment, pane).preview(number, pane.strategy)
                if (preview.messages, preview.tokens) != (call.messages, call.usage.input_tokens):
                    yield call
            for call in pane.upkeep[turn.turn][:1]:
                moment = Moment.at(experiment, pane, number)
                after = replace(moment, history=pane.history[: len(moment.history) + 2])
                job = pane.strategy.next_job(after.conversation(pane.strategy, counter_for()))
                if job.messages != [message.langchain for message in call.messages]:
                    yield call


@pytest.mark.parametrize("lesson", lessons.all_lessons().values(), ids=lessons.all_lessons())
def test_a_recording_follows_its_script_and_todays_code(lesson, language):
    for number, part in enumerate(lesson.parts):
        experiment = played(lesson.id, language, number)
        assert [turn.user.content for turn in experiment.turns] == part.script[language]
        assert list(stale_calls(experiment)) == []
        for turn in experiment.turns:
            for pane, answer in zip(experiment.panes, turn.answers, strict=True):
                assert turn.recorded and answer.memory == pane.memory
                assert answer.system.content == experiment.system
                assert {call.model for call in answer.calls} <= {"SmolLM3-3B"}


@pytest.mark.parametrize(
    ("words", "purpose"), [("heading", "answer"), ("instruction", "summarise")]
)
def test_a_change_of_wording_makes_a_recording_stale(words, purpose, language, monkeypatch):
    monkeypatch.setitem(summary_prompt.WORDING[language], words, "Other words")
    assert purpose in {call.purpose for call in stale_calls(played("name", language))}


@pytest.mark.parametrize(
    ("name", "part", "places"),
    [
        ("name", 0, ["original", "lost", "note"]),
        ("allergy", 0, ["original", "lost"]),
        ("allergy", 1, ["pinned", "pinned"]),
        ("long", 0, ["original", "lost"]),
        ("retrieval", 0, ["lost", "original"]),
        ("threads", 1, ["unsaid", "note"]),
    ],
)
def test_the_fact_ends_where_the_explanation_says(name, part, places, language):
    assert last_places(played(name, language, part), -1) == places


def test_the_summary_has_not_paid_for_itself(language):
    experiment = played("cost", language)
    assert figures.break_even(experiment, experiment.panes[1]) is None


def test_the_buffer_overflows_and_trim_goes_on(language):
    buffer, trim = played("limit", language).turns[-1].answers
    assert buffer.error.key == "memory_over_limit" and trim.reply


def test_a_student_can_go_on_live_from_a_recording(model, run, language):
    experiment = Experiment()
    lessons.begin(experiment, LessonPart(lesson="name", language=language), "")
    lessons.play_turn(experiment, Profiles())
    chat = Chat(experiment, model)
    run(chat.send(lessons.lines_left(experiment)[0]))
    first, second = experiment.turns
    assert (first.recorded, second.recorded) == (True, False)
    assert second.answers[0].call.messages[2].content == first.answers[0].reply.content
    with pytest.raises(Problem, match="live"):
        lessons.play_turn(experiment, Profiles())
