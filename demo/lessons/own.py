"""A teacher's own lesson: a thread's log and three texts, saved as one file and played again.

A shipped lesson asks its questions, and recordings answer. A teacher may have changed settings on
the way, or used a temperature, a model or a strategy that the student lacks. So here the log itself
is played: each click adds one turn's events to the student's thread.
"""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from demo.exchange.document import FORMAT
from demo.exchange.importing import document_in, from_document
from demo.exchange.sharing import shared_log, systems_sent
from demo.lab.chat import Chat
from demo.lab.events import (
    AskedAside,
    Event,
    LessonGiven,
    LessonPart,
    MemoryUpdated,
    SettingsAmended,
    SettingsChanged,
    TurnAnswered,
)
from demo.lab.experiment import Experiment
from demo.lab.limits import check_imported
from demo.lab.packing import Packer
from demo.lab.state import event_in
from demo.models.call import new_id
from demo.reports.decoding import TEXT_EDITORS, decode
from demo.reports.folding import fold
from demo.texts import Problem

NAME = "own"  # in a thread's settings, in place of a shipped lesson's id
MAX_BYTES = 10_000_000
TEXTS = ("title", "predict", "explain", "language")
THE_STUDENTS = ("name", "lesson", "facts", "profile", "example", "branch_of", "priced_as")

Offered = dict[str, dict[str, LessonGiven]]  # by id, and then by language


def as_file(experiment: Experiment, **texts: str) -> str:
    """An experiment file with one more key. What cannot be opened is refused now, not in class."""
    if experiment.state.damaged:
        raise Problem("lesson_damaged")
    taught = _what_it_shows(experiment)
    # A lesson has a title of its own, and ends with the system prompt of its last question.
    sent = systems_sent(taught.journal.entries)
    log = shared_log(taught, taught.settings.changed(name="", system=sent[-1] if sent else ""))
    written = json.dumps({"format": FORMAT, "lesson": texts, "log": log}, ensure_ascii=False)
    from_file(written.encode())
    return written


def _what_it_shows(experiment: Experiment) -> Experiment:
    """Without the notes of a memory that never answered, or a quiz on a fact that is gone."""
    answers = [answer for turn in experiment.turns for answer in turn.answers]
    used = {(answer.pane, answer.memory.partition(":")[0]) for answer in answers}
    questions = {fact.question for fact in experiment.settings.facts}
    shown, packer = Experiment(), Packer()
    for event in (event_in(entry, packer) for entry in experiment.journal.entries):
        match event:
            case MemoryUpdated(afterwards=False):
                is_shown = (event.pane, event.key.partition(":")[0]) in used
            case AskedAside(kind="quiz"):
                is_shown = event.question in questions
            case _:
                is_shown = not isinstance(event, LessonGiven)
        if is_shown:
            shown.add(event)
    return shown


def from_file(data: bytes) -> LessonGiven:
    if len(data) > MAX_BYTES:
        raise Problem("lesson_too_big", limit=MAX_BYTES // 1_000_000)
    try:
        text = decode(data, TEXT_EDITORS, allow_json=True)
    except Problem:
        raise Problem("lesson_not_one") from None
    document = document_in(text)
    if not isinstance(texts := document.get("lesson"), dict):
        raise Problem("lesson_not_one")
    taught = _checked(document)
    script = [turn.user.content for turn in taught.turns]
    given: dict[str, Any] = {key: str(texts.get(key) or "").strip() for key in TEXTS}
    try:
        return LessonGiven(**given, script=script, log=taught.journal.entries)
    except ValidationError as error:
        raise Problem(f"lesson_bad_{error.errors()[0]['loc'][0]}") from None


def in_folder(folder: Path, taken: list[str]) -> Offered:
    """A file's id is its name up to the first dot, so two languages can share one."""
    offered: Offered = {}
    if not folder.is_dir():
        raise Problem("lessons_no_folder", path=str(folder))
    for path in sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]")):
        try:
            lesson = from_file(path.read_bytes())
        except (Problem, OSError) as error:
            raise Problem("lessons_bad_file", path=str(path), reason=str(error)) from None
        name = fold(path.name.partition(".")[0])
        if name in taken or lesson.language in offered.setdefault(name, {}):
            raise Problem("lessons_same_id", path=str(path), name=name)
        offered[name][lesson.language] = lesson
    return offered


def in_language(versions: dict[str, LessonGiven], language: str) -> LessonGiven:
    return versions.get(language) or next(iter(versions.values()))


def begin(chat: Chat, lesson: LessonGiven) -> None:
    """Set up an empty chat, as the teacher's was before its first question."""
    place = LessonPart(lesson=NAME, language=lesson.language)
    facts = _checked({"log": lesson.log}).settings.facts
    chat.experiment.change(name=lesson.title, lesson=place, facts=facts, profile=new_id())
    chat.experiment.add(lesson)
    _add(chat, _steps(lesson)[0])


def play(chat: Chat, lesson: LessonGiven, turns: int | None = None) -> None:
    _checked({"log": lesson.log})  # it may have come inside an imported thread
    for step in _steps(lesson)[len(chat.experiment.turns) + 1 :][:turns]:
        _add(chat, step)


def _checked(document: dict[str, Any]) -> Experiment:
    check_imported(taught := from_document(document))
    if taught.state.damaged or taught.state.lesson:
        raise Problem("lesson_damaged")
    if not taught.turns:
        raise Problem("lesson_no_turns")
    return taught


def _steps(lesson: LessonGiven) -> list[list[Event]]:
    """What comes before the first turn, and then each turn with what followed from it."""
    steps: list[list[Event]] = [[]]
    packer, seen, waiting = Packer(), set(), list[Event]()
    for event in (event_in(entry, packer) for entry in lesson.log):
        if isinstance(event, TurnAnswered) and event.turn not in seen:
            seen.add(event.turn)
            steps.append([*waiting, event])
            waiting = []
        elif waiting or (seen and isinstance(event, SettingsChanged | SettingsAmended)):
            waiting.append(event)  # a change is made for the next turn, so it comes with that
        else:
            steps[-1].append(event)
    steps[-1] += waiting
    return steps


def _add(chat: Chat, events: list[Event]) -> None:
    experiment = chat.experiment
    for event in events:
        now = experiment.settings
        own = {name: getattr(now, name) for name in THE_STUDENTS}
        match event:
            case SettingsChanged():
                experiment.change(**dict(event.settings) | own)
            case SettingsAmended():
                amended = now.changed(**event.changes).with_memories(event.memories)
                experiment.change(**dict(amended) | own)
            case _:
                experiment.add(_as_recorded(event))
    known = chat.profiles.facts(profile := experiment.settings.profile)
    chat.profiles.learn(profile, [fact for fact in experiment.state.profile if fact not in known])


def _as_recorded(event: Event) -> Event:
    calls = event.calls if isinstance(event, MemoryUpdated) else []
    if isinstance(event, TurnAnswered | AskedAside):
        calls = [call for answer in event.answers for call in answer.calls]
    for call in calls:
        call.recorded = True
    if isinstance(event, TurnAnswered):
        event.recorded = bool(calls)
    return event
