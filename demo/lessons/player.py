"""Playing a lesson, line by line.

A shipped lesson's line is sent like any other message, so the student's own model can answer it,
or else a recording does. A teacher may have used a temperature, a model or a strategy that the
student lacks. So a lesson that has a log takes each turn from that. One that plays a sample
conversation takes them from its recording, and calls no model.
"""

from itertools import takewhile

from demo.lab.chat import Chat
from demo.lab.events import (
    Answer,
    LessonAttached,
    LessonPart,
    PaneSetting,
    Settings,
    SettingsAmended,
    SettingsChanged,
    TurnAnswered,
)
from demo.lab.experiment import Experiment
from demo.lab.patient_memory import load_patient
from demo.lessons import playback
from demo.lessons.files import taught_in
from demo.lessons.lessons import TEACHERS, lesson, lesson_of
from demo.lessons.recorded import recorded_sample
from demo.lessons.votes import asked_by
from demo.models.call import new_id
from demo.texts import Notice, say
from memory_strategies import counter_for


def begin(chat: Chat, place: LessonPart, profile: str) -> None:
    """Set up an empty chat for one part of a shipped lesson."""
    experiment, chosen, language = chat.experiment, lesson(place.lesson), place.language
    part = chosen.parts[place.part]
    usual = Settings(system=say("system_prompt", language))
    base = recorded_sample(chosen.sample, language).settings if chosen.sample else usual
    experiment.change(
        name=" · ".join(filter(None, [chosen.title[language], part.heading.get(language)])),
        system=chosen.system.get(language) or base.system,
        tools=base.tools,
        panes=[PaneSetting(id=str(n), memory=spec) for n, spec in enumerate(chosen.memories)],
        context_limit=chosen.context_limit,
        facts=chosen.facts[language],
        lesson=place,
        profile=profile,
        consultation=chosen.sample,
    )
    if chosen.sample:
        _add_from_sample(experiment, place, chosen.opens_after)
    if part.pinned:
        report = {"report": part.pinned[language], "language": language}
        load_patient(experiment, report, pinned=True, counter=counter_for())


def begin_teachers(chat: Chat, attached: LessonAttached) -> None:
    """Set up an empty chat as the teacher's was before its first question."""
    taught = taught_in({"log": attached.log})
    place = LessonPart(lesson=TEACHERS, language=attached.language)
    facts = [
        asked_by(attached.votes or [], fact, attached.script) for fact in taught.settings.facts
    ]
    chat.experiment.change(name=attached.title, lesson=place, facts=facts, profile=new_id())
    chat.experiment.add(attached)
    playback.add_to(chat, playback.by_turn(taught.state.events)[0])


async def play(chat: Chat, lines: int | None = None) -> None:
    """Play so many of the script's lines, or all, but go no further than one that fails."""
    experiment, chosen = chat.experiment, lesson_of(chat.experiment)
    if chosen and chosen.log:
        _add_from_log(chat, taught_in({"log": chosen.log}), lines)
        return
    if chosen and chosen.sample and (place := experiment.settings.lesson):
        _add_from_sample(experiment, place, lines)
        return
    for line in lines_left(experiment)[:lines]:
        await (chat.retry() if stuck(experiment) else chat.send(line))
        if stuck(experiment):
            return


def _add_from_log(chat: Chat, taught: Experiment, lines: int | None) -> None:
    _, *turns = playback.by_turn(taught.state.events)
    for number in range(len(chat.experiment.turns), len(turns))[:lines]:
        playback.add_to(chat, turns[number])
        # The teacher may have changed a pane afterwards, which would hide what it answered.
        answered = {answer.pane for answer in taught.turns[number].answers}
        added = {pane.id: pane.memory for pane in chat.experiment.panes if pane.id not in answered}
        playback.show_panes(chat.experiment, playback.panes_on(taught, number) | added)


def bring_the_panes_of(chat: Chat, number: int) -> None:
    """If a teacher's lesson changes its panes by that turn, from 0, play up to the turn before.

    A vote on that turn then has the same letters and memories as the projector, until its reveal.
    """
    experiment, attached = chat.experiment, chat.experiment.state.lesson
    if attached is None:
        return
    taught, played_count = taught_in({"log": attached.log}), len(experiment.turns)
    on_screen = {pane.id: pane.memory for pane in experiment.panes}
    if any(playback.panes_on(taught, n) != on_screen for n in range(played_count, number + 1)):
        _add_from_log(chat, taught, number - played_count)
        step = playback.by_turn(taught.state.events)[number + 1]
        before = takewhile(lambda event: not isinstance(event, TurnAnswered), step)
        playback.add_to(
            chat, [e for e in before if isinstance(e, SettingsChanged | SettingsAmended)]
        )
        playback.show_panes(experiment, playback.panes_on(taught, number))


def _add_from_sample(experiment: Experiment, place: LessonPart, lines: int | None) -> None:
    chosen = lesson(place.lesson)
    _, *turns = playback.by_turn(recorded_sample(chosen.sample, place.language).state.events)
    for events in turns[len(experiment.turns) : chosen.closes_after][:lines]:
        playback.add_to_every_pane(experiment, events, chosen.memories)


def lines_left(experiment: Experiment) -> list[str]:
    """A line that failed in any pane is still left, unless it failed for the teacher."""
    chosen, place = lesson_of(experiment), experiment.settings.lesson
    if chosen is None or place is None:
        return []
    left = list(chosen.parts[place.part].script[place.language])
    for turn in experiment.turns:
        answers = [
            pane.answers[turn.turn] for pane in experiment.panes if turn.turn in pane.answers
        ]
        failed = not chosen.log and any(map(failure, answers))
        if left[:1] == [turn.question] and not failed:
            del left[0]
    return left


def stuck(experiment: Experiment) -> bool:
    """Whether the script's next line is the last turn's, which failed."""
    chosen = lesson_of(experiment)
    if chosen is None or chosen.log or not experiment.turns:
        return False
    return lines_left(experiment)[:1] == [experiment.turns[-1].question]


def failure(answer: Answer) -> Notice | None:
    """A prompt over the limit belongs in a lesson; any other error does not."""
    return answer.error if answer.error and answer.error.key != "memory_over_limit" else None


def next_part(experiment: Experiment) -> LessonPart | None:
    chosen, place = lesson_of(experiment), experiment.settings.lesson
    if chosen and place and place.part + 1 < len(chosen.parts):
        return place.model_copy(update={"part": place.part + 1})
    return None
