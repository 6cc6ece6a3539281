"""The recordings are real runs: they must match their scripts, and show what their lessons say."""

import pytest

from demo.analysis import figures
from demo.analysis.facts import place_on_turn
from demo.analysis.what_if import WhatIf
from demo.lab.chat import Chat
from demo.lab.events import LessonPart
from demo.lab.experiment import Experiment
from demo.lab.profiles import Profiles
from demo.lessons import lessons
from demo.texts import LANGUAGES, Problem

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


@pytest.mark.parametrize("lesson", lessons.all_lessons().values(), ids=lessons.all_lessons())
def test_a_recording_follows_its_script_and_previews_with_no_model(lesson, language):
    for number, part in enumerate(lesson.parts):
        experiment = played(lesson.id, language, number)
        assert [turn.user.content for turn in experiment.turns] == part.script[language]
        for pane in experiment.panes:
            for place, turn in enumerate(experiment.turns):
                answer = pane.answers[turn.turn]
                assert turn.recorded and answer.memory == pane.memory
                assert answer.system.content == experiment.system
                if answer.call and not pane.memory.startswith("retrieval"):  # needs embeddings
                    preview = WhatIf(experiment, pane).preview(place, pane.strategy)
                    assert preview.tokens == answer.call.usage.input_tokens
                    assert answer.call.model == "SmolLM3-3B"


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
