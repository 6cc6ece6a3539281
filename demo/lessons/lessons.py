"""Lessons: short scripts that run live, or play from the recording of a real run."""

import tomllib
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from demo.exchange.document import from_json
from demo.lab.chat import Chat
from demo.lab.events import Fact, LessonPart, PaneSetting
from demo.lab.experiment import Experiment
from demo.lab.patient_memory import load_patient
from demo.lab.profiles import Profiles
from demo.models.model import Model
from demo.texts import Notice, Problem, say
from memory_strategies import counter_for

RECORDINGS = Path(__file__).with_name("recordings")


class Part(BaseModel):
    """One thread of a lesson. Each dict is by language."""

    heading: dict[str, str] = {}
    script: dict[str, list[str]]
    pinned: dict[str, str] = {}


class Lesson(BaseModel):
    id: str
    title: dict[str, str]
    predict: dict[str, str]
    explain: dict[str, str]
    memories: list[str]
    context_limit: int | None = None
    shows_flat_prompt: bool = False
    facts: dict[str, list[Fact]]
    parts: list[Part]


@cache
def all_lessons() -> dict[str, Lesson]:
    written = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: Lesson(id=name, **fields) for name, fields in written.items()}


def lesson(name: str) -> Lesson:
    if name not in all_lessons():
        raise Problem("lesson_unknown", name=name, names=", ".join(all_lessons()))
    return all_lessons()[name]


def begin(experiment: Experiment, place: LessonPart, profile: str) -> None:
    """Set up an empty experiment for one part of a lesson."""
    chosen, language = lesson(place.lesson), place.language
    part = chosen.parts[place.part]
    experiment.change(
        name=" · ".join(filter(None, [chosen.title[language], part.heading.get(language)])),
        system=say("system_prompt", language),
        panes=[PaneSetting(id=str(n), memory=spec) for n, spec in enumerate(chosen.memories)],
        context_limit=chosen.context_limit,
        facts=chosen.facts[language],
        lesson=place,
        profile=profile,
    )
    if part.pinned:
        report = {"report": part.pinned[language], "language": language}
        load_patient(experiment, report, pinned=True, counter=counter_for())


def lesson_of(experiment: Experiment) -> Lesson | None:
    """None, too, for an experiment that names a lesson which this release does not have."""
    place = experiment.settings.lesson
    found = all_lessons().get(place.lesson) if place else None
    return found if place and found and place.part < len(found.parts) else None


def lines_left(experiment: Experiment) -> list[str]:
    chosen, place = lesson_of(experiment), experiment.settings.lesson
    left = list(chosen.parts[place.part].script[place.language]) if chosen and place else []
    for turn in experiment.turns:
        if left and turn.user.content == left[0]:
            del left[0]
    return left


def next_part(experiment: Experiment) -> LessonPart | None:
    chosen, place = lesson_of(experiment), experiment.settings.lesson
    if chosen and place and place.part + 1 < len(chosen.parts):
        return place.model_copy(update={"part": place.part + 1})
    return None


def recording_name(experiment: Experiment) -> str:
    place = experiment.settings.lesson
    return f"{place.lesson}.{place.language}.{place.part + 1}.json" if place else ""


def recording_for(experiment: Experiment) -> Experiment | None:
    """The recording, so long as this experiment has followed it and it has more to give."""
    if not lines_left(experiment):
        return None
    recording = _recording(recording_name(experiment))
    played = [turn.turn for turn in experiment.turns]
    if recording and played == [turn.turn for turn in recording.turns[: len(played)]]:
        return recording if len(played) < len(recording.turns) else None
    return None


def play_turn(experiment: Experiment, profiles: Profiles) -> None:
    """Add the recording's next turn, marked as recorded, and the memory updates after it."""
    recording = recording_for(experiment)
    if recording is None:
        raise Problem("lesson_not_recorded")
    turn = recording.turns[len(experiment.turns)]
    experiment.add(turn.model_copy(update={"recorded": True}))
    for update in recording.updates:
        if update.after_turn == turn.turn:
            experiment.add(update)
            profiles.learn(experiment.settings.profile, update.learned)


async def run_live(chosen: Lesson, language: str, model: Model) -> list[Experiment]:
    profiles, experiments = Profiles(), []
    for number in range(len(chosen.parts)):
        chat = Chat(Experiment(), model, profiles)
        place = {"lesson": chosen.id, "language": language, "part": number}
        begin(chat.experiment, LessonPart.model_validate(place), profile="")
        for line in lines_left(chat.experiment):
            await chat.send(line)
        await chat.settle()
        experiments.append(chat.experiment)
    return experiments


def failed_call(experiment: Experiment) -> Notice | None:
    """A prompt over the limit belongs in a lesson; a call that failed does not."""
    errors = [
        call.error for turn in experiment.turns for a in turn.answers for call in a.calls[-1:]
    ]
    return next(filter(None, [*errors, *(update.error for update in experiment.updates)]), None)


@cache
def _recording(name: str) -> Experiment | None:
    path = RECORDINGS / name
    return from_json(path.read_bytes()) if path.is_file() else None
