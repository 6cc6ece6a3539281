"""The recordings are real runs: today's code must ask for them, and they must show what is said."""

from itertools import permutations

import pytest

from demo.analysis import outline
from demo.analysis.cost import figures
from demo.lab.chat import Chat
from demo.lab.events import LessonPart
from demo.lab.experiment import Experiment
from demo.lab.profiles import Profiles
from demo.lessons import example, lessons, player
from demo.lessons.recorded import shipped, worked_example
from demo.models.call import one_by_one
from demo.models.model import Model
from demo.texts import LANGUAGES
from demo.ui.opening import follow_the_language
from demo.ui.panels import compare, lesson, pane_actions, panes, settings, turn
from demo.ui.shown import shown_in
from memory_strategies.summaries import prompt
from tests.conftest import places_in

pytestmark = [
    pytest.mark.parametrize("language", LANGUAGES),
    pytest.mark.usefixtures("previews_awaited"),
]


def with_no_model(profiles=None):
    return Chat(Experiment(), Model("gpt-4o"), profiles, recordings=shipped())


@pytest.fixture
def played(run, language):
    def played(name, last_part=0):
        profiles = Profiles()
        for part in range(last_part + 1):
            chat = with_no_model(profiles)
            player.begin(chat, LessonPart(lesson=name, language=language, part=part), "")
            run(player.play(chat))
            run(chat.settle())
        return chat.experiment

    return played


@pytest.fixture
def in_lesson(open_tab, do, language):
    def in_lesson(name, **options):
        tab = open_tab(language=language, recordings=shipped(), **options)
        do(tab, lesson.open_lesson, name)
        return tab

    return in_lesson


def last_places(experiment, fact=0):
    return [places[-1] for places in places_in(experiment, fact)]


@pytest.mark.parametrize("chosen", lessons.all_lessons().values(), ids=lessons.all_lessons())
def test_a_lesson_plays_to_its_end_with_no_model(chosen, played, language):
    for number, part in enumerate(chosen.parts):
        experiment = played(chosen.id, number)
        assert [turn.user.content for turn in experiment.turns] == part.script[language]
        assert player.lines_left(experiment) == []
        if chosen.sample:
            assert all(call.recorded for call in experiment.calls)
            continue
        assert all(turn.recorded for turn in experiment.turns)
        assert {call.model for call in experiment.calls} == {"SmolLM3-3B"}
        assert all(call.prompt_tokens == call.usage.input_tokens for call in experiment.calls)


def test_the_opening_example_is_what_a_user_would_get_by_clicking(run, language):
    run(example.run(chat := with_no_model(), language))
    run(example.try_the_sliders(chat))
    clicked, opening = chat.experiment, worked_example(language)
    asked = [a.memory for aside in clicked.asides for a in aside.answers if a.reply]
    assert asked[:5] == [f"window:k={k}" for k in range(5)]
    assert [memory.partition(":")[0] for memory in asked[5:]] == ["trim"] * 5
    assert clicked.settings.changed(example=True) == opening.settings
    assert [pane.history for pane in clicked.panes] == [pane.history for pane in opening.panes]
    assert all(call.recorded for call in opening.calls) and not opening.asides
    assert last_places(opening)[:3] == ["original", "lost", "note"]
    names = {"en": ["penicillin", "losartan 50 mg"], "es": ["penicilina", "losartán 50 mg"]}
    assert [fact.name.lower() for fact in opening.settings.facts] == names[language]


@pytest.mark.parametrize("words", ["heading", "role"])
def test_a_recording_is_not_played_for_other_words(words, played, language, monkeypatch):
    monkeypatch.setitem(prompt.WORDING[language], words, "Other words")
    experiment = played("name")
    summary = experiment.turns[-1].answers[2]
    assert (summary.error or summary.warning).key in ("model_needs_key", "memory_behind")
    assert "Other words" not in str(experiment.calls)


@pytest.mark.parametrize(
    ("name", "part", "places"),
    [
        ("name", 0, ["original", "lost", "note"]),
        ("allergy", 0, ["original", "lost"]),
        ("allergy", 1, ["pinned", "pinned"]),
        ("long", 0, ["original", "lost"]),
        ("retrieval", 0, ["lost", "original"]),
        ("threads", 1, ["unsaid", "note"]),
        ("corrected", 0, ["original", "lost", "outdated"]),
    ],
)
def test_the_fact_ends_where_the_explanation_says(name, part, places, played):
    assert last_places(played(name, part), -1) == places


def test_the_cost_lesson_shows_the_totals_that_it_talks_about(in_lesson, do):
    do(tab := in_lesson("cost", model=Model("gpt-4o")), lesson.play_all)
    buffer, summary = (figures.total_tokens(tab.experiment, p, 5) for p in tab.experiment.panes)
    drawn = lesson.draw(tab).replace(",", "").replace("\u202f", "")
    assert buffer < summary and f"<b>{buffer}</b>" in drawn and f"<b>{summary}</b>" in drawn


def test_the_cache_lesson_shows_what_it_explains(in_lesson, do):
    tab = in_lesson("cache", model=Model("gpt-4o"))
    assert len({cached for _, cached, _ in lesson.priced(tab)[:3]}) == 1
    do(tab, lesson.play_all)
    rows, cached, listed = zip(*lesson.priced(tab), strict=True)
    assert rows[1].total < rows[0].total and cached[3] < cached[0] < cached[2] < cached[1]
    assert listed[1] < listed[0]
    limit = lessons.lesson("cache").shows_prices_and_limit
    assert [row.is_within(limit) for row in rows] == [False, True, True, True]


@pytest.mark.parametrize("order", list(permutations(example.FOLLOW_UPS)), ids="-".join)
def test_the_follow_ups_are_recorded_in_any_order(order, run, language):
    run(example.run(chat := with_no_model(), language))
    run(example.follow_up(chat, language, order))
    answers = [answer for turn in chat.experiment.turns[4:] for answer in turn.answers]
    assert len(answers) == 15 and all(a.reply and a.call.recorded for a in answers)
    assert not any(update.error for update in chat.experiment.updates)


def test_the_buffer_is_seen_to_overflow_and_trim_goes_on(in_lesson, do):
    do(tab := in_lesson("limit", model=Model("gpt-4o")), lesson.play_all)
    number = len(tab.experiment.turns) - 1
    buffer, trim = (shown_in(tab, pane, number) for pane in tab.experiment.panes)
    assert buffer.prompt.tokens == buffer.answer.error.values["tokens"] > 270
    assert not buffer.prompt.estimated and trim.answer.reply
    assert ["".join(panes.draw(tab)).count(mark) for mark in ("count over", 'class="window"')] == [
        1,
        2,
    ]


def test_retrieval_has_trims_budget_and_says_what_did_not_fit(in_lesson, do):
    do(tab := in_lesson("retrieval", model=Model("gpt-4o")), lesson.play_all)
    trim, retrieval = (shown_in(tab, pane, 5) for pane in tab.experiment.panes)
    budget = trim.pane.strategy.max_tokens
    assert retrieval.pane.strategy.max_tokens == budget >= retrieval.prompt.tokens
    lines = outline.lines_of(retrieval.prompt, [])
    assert all(line.score is not None for line in lines if line.place in (0, 2, 4, 6, 8))
    sent = [line.score for line in lines if line.sent and line.score is not None][:-1]
    assert all(line.score > min(sent) and not line.sent for line in lines if line.passed_over)


def test_a_changed_setting_is_a_preview_and_the_lesson_goes_on_as_written(in_lesson, do):
    tab = in_lesson("name", model=Model("gpt-4o"))
    do(tab, lesson.play_turn)
    do(tab, lesson.play_turn)
    do(tab, pane_actions.set_memory, "1", "0", "k")
    window = shown_in(tab, tab.experiment.panes[1], 1)
    assert (window.state, window.answer.memory) == ("preview", "window:k=1")
    assert len(window.prompt.messages) == 2
    do(tab, lesson.play_turn)
    window = shown_in(tab, tab.experiment.panes[1], 2)
    assert (window.state, window.memory) == ("sent", "window:k=1") and window.answer.reply


def test_a_new_thread_says_why_it_lacks_the_fact(in_lesson, do):
    tab = in_lesson("threads", model=Model("gpt-4o"))
    for step in (lesson.play_all, lesson.next_part, lesson.play_all):
        do(tab, step)
    checkpointer, profile = panes.draw(tab)
    assert checkpointer.count("missing unsaid") == 2 and "✕" not in profile


@pytest.mark.parametrize(
    "change",
    [
        (compare.send, "My own words"),
        (settings.set_limit, "temperature", "1"),
        (pane_actions.add_pane,),
    ],
)
def test_any_other_change_is_a_branch_with_a_way_back(change, in_lesson, do):
    do(tab := in_lesson("name", model=Model("gpt-4o")), lesson.play_turn)
    thread, log = tab.thread, list(tab.experiment.journal.entries)
    do(tab, *change)
    assert tab.thread != thread and f'data-value="{thread}"' in lesson.draw(tab)
    tab.open(thread)
    assert tab.experiment.journal.entries == log
    do(tab, lesson.play_all)
    assert player.lines_left(tab.experiment) == []


def test_a_lesson_plays_its_recording_whatever_the_model(server, in_lesson, do):
    do(tab := in_lesson("long"), lesson.play_all)
    assert "finished" in lesson.draw(tab) and server.requests == []
    assert all(turn.recorded for turn in tab.experiment.turns)


def test_run_live_makes_a_copy_that_claims_nothing(server, in_lesson, do):
    do(tab := in_lesson("name"), lesson.play_all)
    thread, log = tab.thread, list(tab.experiment.journal.entries)
    do(tab, turn.run_live, "3")
    assert tab.thread != thread and "finished" not in lesson.draw(tab) and len(server.requests) == 3
    assert 'class="tag live"' in turn.draw(tab)
    assert tab.visitor.chats[thread].experiment.journal.entries == log


def test_another_language_restarts_the_lesson_in_it(in_lesson, language, do):
    names = {"en": "John", "es": "Juan"}
    do(tab := in_lesson("name"), lesson.play_turn)
    begun, tab.language = tab.thread, "es" if language == "en" else "en"
    do(tab, follow_the_language)
    assert names[tab.language] in lesson.draw(tab) and not tab.experiment.turns
    tab.open(begun)  # its card speaks of the person that its chat is about
    assert names[language] in lesson.draw(tab) and names[tab.language] not in lesson.draw(tab)


def test_each_option_of_trim_does_what_its_lesson_says(in_lesson, do):
    do(tab := in_lesson("trim", model=Model("gpt-4o")), lesson.play_all)
    sources = [one_by_one(answer.call.sources) for answer in tab.experiment.turns[3].answers]
    assert [one[0].kind == "system" for one in sources] == [True, False, True, True]
    places = [{source.place for source in one} for one in sources]
    assert [(0 in one, 5 in one) for one in places] == [(0, 1), (0, 1), (1, 0), (0, 1)]
    assert [one[1].kind == "part" for one in sources] == [False, False, False, True]
