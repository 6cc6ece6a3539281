"""Making the recordings, and reading them. A chat is an experiment file; the samples are calls."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage

from demo.analysis.scoreboard.board import score
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.document import log_as_json
from demo.formats.importing import from_json
from demo.lab import asides, batches, upgrade
from demo.lab.chat import Chat
from demo.lab.events import AskedAside, LessonPart
from demo.lab.experiment import Experiment
from demo.lab.forecast import next_prefixes
from demo.lab.profiles import Profiles
from demo.lessons import example, lessons, player, sample_conversations
from demo.lessons.playback import as_recorded
from demo.models.call import Call
from demo.models.messages import MessageKey
from demo.models.model import Model
from demo.models.recordings import Recordings
from demo.patient.run import Run
from demo.patient.samples import samples
from demo.texts import Notice, Problem

SHIPPED = Path(__file__).with_name("recordings")
PIPELINE = "pipeline"
COUNTS = "counts.json"  # tokens of texts that a memory counted and did not send


@cache
def shipped() -> Recordings:
    return _read(SHIPPED)


@cache
def worked_example(language: str) -> Experiment:
    """The sample's chat as it was recorded, up to its last turn."""
    experiment = _played(SHIPPED / f"{example.NAME}.{language}.1.json", with_asides=False)
    experiment.change(example=True)
    return experiment


def example_prefixes(language: str, model: Model) -> list[list[BaseMessage]]:
    """The prefixes of a first question after the example. No user wrote any of it."""
    return next_prefixes(worked_example(language), Profiles(), model.counter)


@cache
def recorded_sample(name: str, language: str) -> Experiment:
    """With its recorded updates and answers, and counted as their model counted it."""
    return _played(SHIPPED / f"{name}.{language}.1.json", with_asides=True)


def _played(path: Path, with_asides: bool) -> Experiment:
    played = Experiment()
    for event in from_json(path.read_bytes()).state.events:
        if with_asides or not isinstance(event, AskedAside):
            played.add(as_recorded(event))
    return played


async def record(
    folder: Path, model: Model, names: list[str], languages: list[str]
) -> AsyncIterator[str | Notice]:
    """Name each piece as it starts, and end on the first failure.

    A request that the folder already holds for this model is not made again. So a run that was
    stopped goes on from its last file, and after a change of wording only what changed is asked.
    """

    for name in filter(_needs_recording, names):
        reports = {PIPELINE: samples().reports, example.NAME: samples().reports[:1]}
        for number, report in enumerate(reports.get(name, []), 1):
            yield f"{PIPELINE} ({number})"
            await (run := Run(report)).complete(model, recordings=_read(folder, model.name))
            if run.error:
                yield run.error
                return
            lines = [call.model_dump_json(exclude={"id", "recorded"}) for call in run.calls]
            _save(folder / f"{PIPELINE}.{number}.jsonl", "\n".join(lines) + "\n")
        for language in languages if name != PIPELINE else []:
            yield f"{name} ({language})"
            if name in sample_conversations.all_samples():
                if error := await _record_sample(folder, model, name, language):
                    yield error
                    return
                continue
            if error := await _record_chats(folder, model, name, language):
                yield error
                return


def _needs_recording(name: str) -> bool:
    lesson = lessons.all_lessons().get(name)
    return not (lesson and lesson.sample)


async def _record_sample(folder: Path, model: Model, name: str, language: str) -> Notice | None:
    """It takes long, so what was written is saved also if it is stopped."""
    chosen = sample_conversations.all_samples()[name]
    experiment = chosen.as_experiment(language, model.counter)
    chat = Chat(experiment, model, recordings=_read(folder, model.name))
    chat.prefers = "recorded"
    try:
        for memory in sample_conversations.RECORDED_MEMORIES:
            await batches.update_memory(chat, experiment.panes[0], memory)
        if chosen.records_answers:
            await answer_the_questions(chat)
    except Problem as problem:
        return problem.notice
    finally:
        _save(folder / f"{chosen.id}.{language}.1.json", log_as_json(experiment))
    return _failure(experiment)


async def answer_the_questions(chat: Chat) -> None:
    """Under each pane's memory, and under the scoreboard's best with the cache and without it."""
    panes = chat.experiment.panes
    board = score(scorer := Scorer(chat.experiment, panes[0], chat.counter))
    memories = {pane.strategy: pane for pane in panes}
    for best in filter(None, [board.best, board.at_other_prices().best]):
        memories.setdefault(best.strategy, panes[-1])
    for strategy, pane in memories.items():
        for number, facts in zip(scorer.turns, scorer.asked, strict=True):
            if facts:
                await asides.ask_again(chat, number, {pane: strategy})


async def _record_chats(folder: Path, model: Model, name: str, language: str) -> Notice | None:
    """A file for each part of a lesson, or for the example and each order of its follow-ups."""
    counted = _note_counts_of(model)
    profiles, orders = Profiles(), list(permutations(example.FOLLOW_UPS))
    for part in range(1 + len(orders) if name == example.NAME else len(lessons.lesson(name).parts)):
        chat = Chat(Experiment(), model, profiles, recordings=_read(folder, model.name))
        chat.prefers = "recorded"
        if name != example.NAME:
            place = LessonPart.model_validate({"lesson": name, "language": language, "part": part})
            player.begin(chat, place, profile="")
            await player.play(chat)
            await chat.settle()
        elif part == 0:
            await example.run(chat, language)
            await example.try_the_sliders(chat)
        else:
            await example.run(chat, language)
            await example.follow_up(chat, language, orders[part - 1])
        if error := _failure(chat.experiment):
            return error
        _save(folder / f"{name}.{language}.{part + 1}.json", log_as_json(chat.experiment))
    _save_counts(folder, model, counted)
    return None


def _note_counts_of(model: Model) -> dict[MessageKey, int]:
    """To cut a message, trim counts pieces of it. With no model, it must get the same counts."""
    counted: dict[MessageKey, int] = {}
    count = model.counter.framed

    def framed(role: str, content: str) -> int:
        counted[role, content] = count(role, content)
        return counted[role, content]

    model.counter = replace(model.counter, framed=framed)
    return counted


def _save_counts(folder: Path, model: Model, counted: dict[MessageKey, int]) -> None:
    known = _read(folder, model.name).token_counts
    if new := [[*key, tokens] for key, tokens in counted.items() if key not in known]:
        saved = _saved_counts(folder)
        saved.setdefault(model.counter.name, []).extend(new)
        _save(folder / COUNTS, json.dumps(saved, ensure_ascii=False))


def _saved_counts(folder: Path) -> dict[str, list[Any]]:
    """By tokenizer: a role, a text and its tokens."""
    return json.loads((folder / COUNTS).read_bytes()) if (folder / COUNTS).exists() else {}


def _read(folder: Path, model: str | None = None) -> Recordings:
    chats = [from_json(path.read_bytes()) for path in sorted(folder.glob("*.??.[0-9].json"))]
    calls = [call for chat in chats for call in chat.calls]
    for path in sorted(folder.glob(f"{PIPELINE}.*.jsonl")):
        for line in path.read_bytes().splitlines():
            calls.append(Call.model_validate(upgrade.call_with_counts(json.loads(line))))
    calls = [call for call in calls if model in (None, call.model)]
    tokenizer = calls[0].tokenizer if calls else ""
    saved = _saved_counts(folder).get(tokenizer, [])
    token_counts: dict[MessageKey, int] = {(role, text): tokens for role, text, tokens in saved}
    for chat in chats:
        token_counts |= chat.state.packer.token_counts.get(tokenizer, {})
    return Recordings(calls, token_counts)


def _failure(experiment: Experiment) -> Notice | None:
    errors = [player.failure(answer) for turn in experiment.turns for answer in turn.answers]
    errors += [answer.error for aside in experiment.asides for answer in aside.answers]
    return next(filter(None, [*errors, *(update.error for update in experiment.updates)]), None)


def _save(path: Path, text: str) -> None:
    """A file gets its name only when whole, so an interruption leaves nothing half written."""
    path.with_suffix(".partial").write_text(text, encoding="utf-8")
    path.with_suffix(".partial").replace(path)
