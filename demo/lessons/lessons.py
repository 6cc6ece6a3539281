"""What a lesson is: a question to predict, a script to play, and an explanation."""

import tomllib
from functools import cache
from pathlib import Path

from pydantic import BaseModel, SkipValidation

from demo.lab.events import Fact, LessonAttached, Vote
from demo.lab.experiment import Experiment
from demo.lessons.sample_conversations import all_samples
from demo.storage.journal import Entry
from demo.texts import LANGUAGES, Problem

TEACHERS = "own"  # in a thread's settings, in place of a shipped lesson's id


class Part(BaseModel):
    """One thread of a lesson. Each dict is by language."""

    heading: dict[str, str] = {}
    script: dict[str, list[str]]
    pinned: dict[str, str] = {}
    votes: dict[str, list[Vote]] = {}


class Lesson(BaseModel):
    id: str
    title: dict[str, str]
    predict: dict[str, str]
    explain: dict[str, str]
    memories: list[str] = []
    system: dict[str, str] = {}  # the system prompt, if it is not the lab's usual one
    context_limit: int | None = None
    shows_flat_prompt: bool = False
    shows_totals: bool = False
    shows_prices_and_limit: int | None = None  # what each pane costs, and whether it fits this
    compares: list[int] = []  # the panes that a class votes on, by their places, if not all
    sample: str = ""  # the sample conversation whose transcript it plays, in place of a script
    opens_after: int = 0  # so many of those turns are there from the start
    closes_after: int | None = None  # and it plays no more than so many
    facts: dict[str, list[Fact]] = {}
    parts: list[Part]
    log: SkipValidation[list[Entry]] = []  # of the thread that a teacher made it from


@cache
def all_lessons() -> dict[str, Lesson]:
    written = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for fields in written.values():
        if chat := all_samples(with_tools=True).get(fields.get("sample", "")):
            end = fields.get("closes_after")
            script = {code: [said for said, _ in chat.exchanges(code)[:end]] for code in LANGUAGES}
            fields["parts"] = [Part(script=script, votes=fields.pop("votes"))]
    return {name: Lesson(id=name, **fields) for name, fields in written.items()}


def lesson(name: str) -> Lesson:
    if name not in all_lessons():
        raise Problem("lesson_unknown", name=name, names=", ".join(all_lessons()))
    return all_lessons()[name]


def lesson_of(experiment: Experiment) -> Lesson | None:
    """The lesson that a thread is playing. An imported one may name a lesson that is not here."""
    place, attached = experiment.settings.lesson, experiment.state.lesson
    if place is None:
        return None
    found = all_lessons().get(place.lesson)
    if attached and place.lesson == TEACHERS:
        found = _as_lesson(attached)
    return found if found and place.part < len(found.parts) else None


def _as_lesson(attached: LessonAttached) -> Lesson:
    """It is written in one language, and shown so whatever the page's is."""
    return Lesson(
        id=TEACHERS,
        title=dict.fromkeys(LANGUAGES, attached.title),
        predict=dict.fromkeys(LANGUAGES, attached.predict),
        explain=dict.fromkeys(LANGUAGES, attached.explain),
        parts=[Part(script=dict.fromkeys(LANGUAGES, attached.script))],
        log=attached.log,
    )
