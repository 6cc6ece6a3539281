"""From an experiment file to an experiment, or to a message that says what is wrong with it."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from demo.formats.chats import OtherChat, check_size
from demo.formats.document import FORMAT
from demo.lab.events import Answer, TurnAnswered
from demo.lab.experiment import Experiment
from demo.lab.imported import add_exchanges
from demo.lab.upgrade import spec_with_batch
from demo.models.call import Call, Count, Usage, new_id
from demo.models.messages import from_dict
from demo.models.token_cache import count_each
from demo.reports.decoding import read_bytes
from demo.storage.journal import DAMAGED, Journal, as_valid_unicode
from demo.texts import Problem, notice
from memory_strategies import counter_for
from memory_strategies.tokens import TokenCounter

MAX_BYTES = 100_000_000
MEMORIES_WITH_TOOLS = ["buffer", "window:k=2", "summary", "clear_tools:keep=3"]
OPENING = re.compile(rb'\{"format": \d+, ')  # of a file that the lab wrote


def read_file(path: Path) -> bytes:
    """An experiment or a chat. Of a long file that the lab wrote, only the log is read."""
    with suppress(OSError):  # `read_bytes` says why
        if path.stat().st_size > MAX_BYTES:
            with path.open("rb") as file:
                if OPENING.match(head := file.read(40)):
                    file.seek(-MAX_BYTES, os.SEEK_END)
                    return _without_turns(head + file.read())
    return read_bytes(path, MAX_BYTES)


def from_json(data: bytes | str) -> Experiment:
    """Raises Problem for anything but an experiment in a format that this release knows."""
    return from_document(document_in(data))


def document_in(data: bytes | str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        data = _without_turns(data)
    try:
        document = as_valid_unicode(json.loads(data))
    except (ValueError, RecursionError):
        raise Problem("import_not_json") from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise Problem("import_not_experiment")
    if version > FORMAT:
        raise Problem("import_newer", found=version, known=FORMAT)
    return dict(document)


def from_document(document: dict[str, Any]) -> Experiment:
    part = "log" if "log" in document else "turns"
    if not isinstance(document.get(part), list):
        raise Problem("import_damaged", place=part)
    return _from_log(document["log"]) if part == "log" else _from_turns(document["turns"])


def from_chat(chat: OtherChat, counter: TokenCounter, **settings: Any) -> Experiment:
    """Another program's chat. If it has a system prompt, that replaces the one in `settings`."""
    check_size(chat)
    experiment = Experiment()
    own = {"name": chat.title, "system": chat.system or settings.get("system", "")}
    experiment.change(**settings | own, tools=chat.tools)
    if chat.scratchpads and "panes" not in settings:
        experiment.set_memories(MEMORIES_WITH_TOOLS)
    add_exchanges(experiment, chat.exchanges, counter, chat.scratchpads)
    return experiment


def _without_turns(data: bytes | str) -> bytes:
    """The lab writes the log last, so the rest need not be read. files.js does the same."""
    head, tail = (p.encode() if isinstance(p, str) else p for p in (data[:40], data[-MAX_BYTES:]))
    opening, log = OPENING.match(head), tail.find(b'], "log": [')
    if opening is None or log < 0:
        raise Problem("import_too_big", limit=MAX_BYTES // 1_000_000)
    return opening[0] + tail[log + 3 :]


def _from_log(log: list[Any]) -> Experiment:
    """An entry that was damaged in the store has been marked so. Any other fault is the file's."""
    journal, ids = Journal(), {DAMAGED["id"]}
    for entry in log:
        entry = dict(entry) if isinstance(entry, dict) else {}
        if entry != DAMAGED and (not isinstance(entry.get("id"), str) or entry["id"] in ids):
            entry["id"] = new_id()
        ids.add(entry["id"])
        journal.append(entry)
    experiment = Experiment(journal)
    for number in experiment.state.damaged:
        if log[number - 1] != DAMAGED:
            raise Problem("import_damaged", place=f"log[{number - 1}]")
    return experiment


class _Message(BaseModel):
    role: str
    content: str


class _Call(BaseModel):
    purpose: str
    model: str = "unknown"
    messages: list[_Message] = Field(min_length=1)
    prompt_tokens: Count
    usage: Usage | None = None


class _Pane(BaseModel):
    memory: str
    answer: str | None = None
    error: str | None = None
    calls: list[_Call] = []


class _Turn(BaseModel):
    user: str
    panes: list[_Pane] = Field(min_length=1, max_length=1000)


def _from_turns(written: list[Any]) -> Experiment:
    """Another program may write only `turns`. They give the histories, but no memory's state."""
    try:
        turns = TypeAdapter(list[_Turn]).validate_python(written)
    except ValidationError as error:
        steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in error.errors()[0]["loc"])
        raise Problem("import_damaged", place="turns" + "".join(steps)) from None
    experiment = Experiment()
    made = [call for turn in turns for pane in turn.panes for call in pane.calls]
    counter = counter_for(made[0].model if made else "unknown")
    opening = made[0].messages[0] if made else None
    system = opening.content if opening and opening.role == "system" else ""
    experiment.change(system=system)
    for turn in turns:
        experiment.set_memories([spec_with_batch(pane.memory) for pane in turn.panes])
        user, answers = HumanMessage(turn.user), []
        for pane, given in zip(experiment.panes, turn.panes, strict=True):
            answer = Answer(pane=pane.id, memory=pane.memory)
            answer.history_count = len(pane.history)
            answer.system = SystemMessage(system) if system else None
            if given.answer:
                answer.messages = [AIMessage(given.answer)]
            else:
                answer.error = notice("imported_error", reason=given.error or "")
            answer.count_tokens(user, counter)
            calls = sorted(given.calls, key=lambda call: call.purpose == "answer")
            answer.calls = [_as_call(call, counter) for call in calls]
            answers.append(answer)
        experiment.add(TurnAnswered(turn=new_id(), user=user, answers=answers))
    return experiment


def _as_call(written: _Call, counter: TokenCounter) -> Call:
    messages = [from_dict(dict(message)) for message in written.messages]
    message_tokens, tokenizer = count_each(messages, counter)
    return Call(
        purpose=written.purpose,
        model=written.model,
        messages=messages,
        prompt_tokens=written.prompt_tokens,
        usage=written.usage,
        message_tokens=message_tokens,
        tokenizer=tokenizer,
        reply_tokens=written.usage.output_tokens if written.usage else 0,
        estimated=not counter.exact,
    )
