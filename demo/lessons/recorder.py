"""Making the recordings, and reading them. A chat is an experiment file; the samples are calls."""

import json
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path

from langchain_core.messages import BaseMessage

from demo.analysis.scoreboard.board import score
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.document import log_as_json, to_json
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
from demo.texts import LANGUAGES, Notice, Problem
from memory_strategies.tokens import TokenCounter

SHIPPED = Path(__file__).with_name("recordings")
PIPELINE = "pipeline"


@cache
def shipped() -> Recordings:
    return _read(SHIPPED)


@cache
def worked_example(language: str) -> Experiment:
    """The sample's chat as it was recorded, up to its last turn."""
    experiment = _played(SHIPPED / f"{example.NAME}.{language}.1.json", with_asides=False)
    experiment.change(example=True)
    return experiment


def example_prefixes(counter: TokenCounter) -> list[list[BaseMessage]]:
    """How the prompts of a first question after the example begin. No user wrote any of it."""
    examples = map(worked_example, LANGUAGES)
    return [prefix for one in examples for prefix in next_prefixes(one, Profiles(), counter)]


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
            for part, experiment in enumerate(
                await _chats(name, language, model, _read(folder, model.name)), 1
            ):
                if error := _failure(experiment):
                    yield error
                    return
                _save(folder / f"{name}.{language}.{part}.json", to_json(experiment))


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


async def _chats(name: str, language: str, model: Model, held: Recordings) -> list[Experiment]:
    profiles, experiments = Profiles(), []
    for part in range(1 if name == example.NAME else len(lessons.lesson(name).parts)):
        chat = Chat(Experiment(), model, profiles, recordings=held)
        chat.prefers = "recorded"
        if name == example.NAME:
            await example.run(chat, language)
        else:
            place = LessonPart.model_validate({"lesson": name, "language": language, "part": part})
            player.begin(chat, place, profile="")
            await player.play(chat)
            await chat.settle()
        experiments.append(chat.experiment)
    return experiments


def _read(folder: Path, model: str | None = None) -> Recordings:
    chats = [from_json(path.read_bytes()) for path in sorted(folder.glob("*.??.[0-9].json"))]
    calls = [call for chat in chats for call in chat.calls]
    for path in sorted(folder.glob(f"{PIPELINE}.*.jsonl")):
        for line in path.read_bytes().splitlines():
            calls.append(Call.model_validate(upgrade.call_with_counts(json.loads(line))))
    calls = [call for call in calls if model in (None, call.model)]
    token_counts: dict[MessageKey, int] = {}
    for chat in chats if calls else []:
        token_counts |= chat.state.packer.token_counts.get(calls[0].tokenizer, {})
    return Recordings(calls, token_counts)


def _failure(experiment: Experiment) -> Notice | None:
    errors = [player.failure(answer) for turn in experiment.turns for answer in turn.answers]
    errors += [answer.error for aside in experiment.asides for answer in aside.answers]
    return next(filter(None, [*errors, *(update.error for update in experiment.updates)]), None)


def _save(path: Path, text: str) -> None:
    """A file gets its name only when whole, so an interruption leaves nothing half written."""
    path.with_suffix(".partial").write_text(text, encoding="utf-8")
    path.with_suffix(".partial").replace(path)
