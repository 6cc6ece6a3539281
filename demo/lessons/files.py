"""A teacher's lesson as a file: a thread's log, three texts and its votes."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from demo.formats.document import FORMAT
from demo.formats.importing import document_in, from_document
from demo.formats.sharing import lesson_log
from demo.lab.events import LessonAttached, Vote
from demo.lab.experiment import Experiment
from demo.lab.limits import check_imported
from demo.lessons.votes import possible_votes
from demo.reports.decoding import decode, read_bytes
from demo.reports.folding import fold
from demo.texts import Problem

MAX_BYTES = 10_000_000
TEXTS = ("title", "predict", "explain", "language")

Offered = dict[str, dict[str, LessonAttached]]  # by id, and then by language


def as_file(handed_out: Experiment, votes: list[Vote], **texts: str) -> str:
    """An experiment file with one more key. What cannot be opened is refused now, not in class."""
    lesson = texts | {"votes": [vote.model_dump(exclude_defaults=True) for vote in votes]}
    document = {"format": FORMAT, "lesson": lesson, "log": lesson_log(handed_out)}
    written = json.dumps(document, ensure_ascii=False)
    from_file(written.encode())
    return written


def from_file(data: bytes) -> LessonAttached:
    if len(data) > MAX_BYTES:
        raise Problem("lesson_too_big", limit=MAX_BYTES // 1_000_000)
    try:
        text = decode(data, allow_json=True)
    except Problem:
        raise Problem("lesson_not_one") from None
    document = document_in(text)
    if not isinstance(texts := document.get("lesson"), dict):
        raise Problem("lesson_not_one")
    taught = taught_in(document)
    script = [turn.question for turn in taught.turns]
    given: dict[str, Any] = {key: str(texts.get(key) or "").strip() for key in TEXTS}
    given["votes"] = texts.get("votes")
    try:
        lesson = LessonAttached(**given, script=script, log=taught.journal.entries)
    except ValidationError as error:
        raise Problem(f"lesson_bad_{error.errors()[0]['loc'][0]}") from None
    if lesson.votes and not set(lesson.votes) <= set(possible_votes(taught)):
        raise Problem("lesson_bad_votes")
    return lesson


def in_folder(folder: Path, taken: list[str]) -> Offered:
    """A file's id is its name up to the first dot, so two languages can share one."""
    offered: Offered = {}
    if not folder.is_dir():
        raise Problem("lessons_no_folder", path=str(folder))
    for path in sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]")):
        try:
            lesson = from_file(read_bytes(path, MAX_BYTES))
        except Problem as error:
            raise Problem("lessons_bad_file", path=str(path), reason=str(error)) from None
        name = fold(path.name.partition(".")[0])
        if name in taken or lesson.language in offered.setdefault(name, {}):
            raise Problem("lessons_same_id", path=str(path), name=name)
        offered[name][lesson.language] = lesson
    return offered


def in_language(versions: dict[str, LessonAttached], language: str) -> LessonAttached:
    return versions.get(language) or next(iter(versions.values()))


def taught_in(document: dict[str, Any]) -> Experiment:
    """The teacher's thread, if it is one that can be played."""
    taught = from_document(document)
    check_imported(taught)
    if taught.state.damaged or taught.state.lesson:
        raise Problem("lesson_damaged")
    if not taught.turns:
        raise Problem("lesson_no_turns")
    return taught
