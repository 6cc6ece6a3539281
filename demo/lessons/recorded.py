"""Reading the recordings. A chat is an experiment file, and a report's run is a list of calls."""

import csv
import json
from functools import cache
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage

from demo.formats.importing import from_json
from demo.lab import upgrade
from demo.lab.events import AskedAside, Labelled
from demo.lab.experiment import Experiment
from demo.lab.forecast import next_prefixes
from demo.lab.profiles import Profiles
from demo.lessons import example
from demo.lessons.playback import as_recorded
from demo.models.call import Call
from demo.models.messages import MessageKey
from demo.models.model import Model
from demo.models.recordings import Recordings

SHIPPED = Path(__file__).with_name("recordings")
PIPELINE = "pipeline"
COUNTS = "counts.json"  # tokens of texts that a memory counted and did not send
LABELS = "labels.csv"  # of the replies in the sample conversations. A model read and labelled them


@cache
def shipped() -> Recordings:
    return recordings_in(SHIPPED)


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
    """With its recorded updates, answers and labels, and counted as their model counted it."""
    experiment = _played(SHIPPED / f"{name}.{language}.1.json", with_asides=True)
    with (SHIPPED / LABELS).open(encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            if (line["sample"], line["language"]) == (name, language):
                turns = int(line["turn"]) - 1
                asked = {"turns": turns, "question": experiment.turns[turns].question}
                experiment.add(Labelled.model_validate(line | asked | {"by": "model"}))
    return experiment


def _played(path: Path, with_asides: bool) -> Experiment:
    played = Experiment()
    for event in from_json(path.read_bytes()).state.events:
        if with_asides or not isinstance(event, AskedAside):
            played.add(as_recorded(event))
    return played


def saved_counts(folder: Path) -> dict[str, list[Any]]:
    """By tokenizer: a role, a text and its tokens."""
    return json.loads((folder / COUNTS).read_bytes()) if (folder / COUNTS).exists() else {}


def recordings_in(folder: Path, model: str | None = None) -> Recordings:
    chats = [from_json(path.read_bytes()) for path in sorted(folder.glob("*.??.[0-9].json"))]
    calls = [call for chat in chats for call in chat.calls]
    for path in sorted(folder.glob(f"{PIPELINE}.*.jsonl")):
        for line in path.read_bytes().splitlines():
            calls.append(Call.model_validate(upgrade.call_with_counts(json.loads(line))))
    calls = [call for call in calls if model in (None, call.model)]
    tokenizer = calls[0].tokenizer if calls else ""
    saved = saved_counts(folder).get(tokenizer, [])
    token_counts: dict[MessageKey, int] = {(role, text): tokens for role, text, tokens in saved}
    for chat in chats:
        token_counts |= chat.state.packer.token_counts.get(tokenizer, {})
    return Recordings(calls, token_counts)
