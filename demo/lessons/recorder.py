"""Making the recordings, with `memory-lab record`. `recorded.py` reads them."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import permutations
from pathlib import Path

from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.document import log_as_json
from demo.lab import asides, batches
from demo.lab.chat import Chat
from demo.lab.events import LessonPart, TokensCounted
from demo.lab.experiment import Experiment
from demo.lab.profiles import Profiles
from demo.lab.specs import parse_memory
from demo.lessons import example, lessons, player, sample_conversations
from demo.lessons.recorded import COUNTS, PIPELINE, recordings_in, saved_counts
from demo.models.messages import MessageKey, from_dict
from demo.models.model import Model
from demo.patient.run import Run
from demo.patient.samples import samples
from demo.texts import Notice, Problem
from memory_strategies import Strategy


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
            await (run := Run(report)).complete(model, recordings=recordings_in(folder, model.name))
            if run.error:
                yield run.error
                return
            lines = [call.model_dump_json(exclude={"id", "recorded"}) for call in run.calls]
            _save(folder / f"{PIPELINE}.{number}.jsonl", "\n".join(lines) + "\n")
        for language in languages if name != PIPELINE else []:
            yield f"{name} ({language})"
            if name in sample_conversations.all_samples(with_tools=True):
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
    chosen = sample_conversations.all_samples(with_tools=True)[name]
    counted = _note_counts_of(model)
    experiment = chosen.as_experiment(language, model.counter)
    chat = Chat(experiment, model, recordings=recordings_in(folder, model.name))
    chat.prefers = "recorded"
    try:
        for memory in [*sample_conversations.RECORDED_MEMORIES, *chosen.also_recorded]:
            await batches.update_memory(chat, experiment.panes[0], parse_memory(memory))
        for memory in [*sample_conversations.ANSWERED_MEMORIES, *chosen.also_recorded]:
            await answer_the_questions(chat, parse_memory(memory))
        messages = [from_dict({"role": role, "content": text}) for role, text in counted]
        tokenizer, tokens = model.counter.name, list(counted.values())
        experiment.add(TokensCounted(tokenizer=tokenizer, messages=messages, message_tokens=tokens))
    except Problem as problem:
        return problem.notice
    finally:
        _save(folder / f"{chosen.id}.{language}.1.json", log_as_json(experiment))
    return _failure(experiment)


async def answer_the_questions(chat: Chat, strategy: Strategy) -> None:
    """On every turn that asks for a fact."""
    pane = chat.experiment.panes[0]
    scorer = Scorer(chat.experiment, pane, chat.counter)
    scorer.rows([strategy])  # so that all that it counts, on any turn, has been counted
    for number, facts in zip(scorer.turns, scorer.asked, strict=True):
        if facts:
            await asides.ask_again(chat, number, {pane: strategy})


async def _record_chats(folder: Path, model: Model, name: str, language: str) -> Notice | None:
    """A file for each part of a lesson, or for the example and each order of its follow-ups."""
    counted = _note_counts_of(model)
    profiles, orders = Profiles(), list(permutations(example.FOLLOW_UPS))
    for part in range(1 + len(orders) if name == example.NAME else len(lessons.lesson(name).parts)):
        chat = Chat(Experiment(), model, profiles, recordings=recordings_in(folder, model.name))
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
    known = recordings_in(folder, model.name).token_counts
    if new := [[*key, tokens] for key, tokens in counted.items() if key not in known]:
        saved = saved_counts(folder)
        saved.setdefault(model.counter.name, []).extend(new)
        _save(folder / COUNTS, json.dumps(saved, ensure_ascii=False))


def _failure(experiment: Experiment) -> Notice | None:
    errors = [player.failure(answer) for turn in experiment.turns for answer in turn.answers]
    errors += [answer.error for aside in experiment.asides for answer in aside.answers]
    return next(filter(None, [*errors, *(update.error for update in experiment.updates)]), None)


def _save(path: Path, text: str) -> None:
    """A file gets its name only when whole, so an interruption leaves nothing half written."""
    path.with_suffix(".partial").write_text(text, encoding="utf-8")
    path.with_suffix(".partial").replace(path)
