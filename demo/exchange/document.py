"""The experiment as a JSON document: its turns written out for people, and its log."""

import json
from typing import Any

from pydantic import BaseModel

from demo.lab.events import Answer, TurnAnswered
from demo.lab.experiment import Experiment
from demo.models.call import Call, Message, Usage, new_id
from demo.storage.journal import Journal
from demo.texts import Problem, notice
from memory_strategies import counter_for

FORMAT = 1
MAX_BYTES = 100_000_000


def to_document(experiment: Experiment) -> dict[str, Any]:
    order = {pane.id: place for place, pane in enumerate(experiment.panes)}
    panes = sorted(experiment.all_panes.values(), key=lambda pane: order.get(pane.id, len(order)))
    turns = [
        {
            "user": turn.user.content,
            "recorded": turn.recorded,
            "panes": [
                {
                    "pane": pane.id,
                    **_written_out(answer, pane.upkeep.get(turn.turn, [])),
                }
                for pane in panes
                if (answer := pane.own_answer(turn))
            ],
        }
        for turn in experiment.turns
    ]
    asides = [
        {"kind": a.kind, "user": a.question, "panes": [_written_out(x, []) for x in a.answers]}
        for a in experiment.asides
    ]
    return {"format": FORMAT, "turns": turns, "asides": asides, "log": experiment.journal.entries}


def _written_out(answer: Answer, upkeep: list[Call]) -> dict[str, Any]:
    return {
        "memory": answer.memory,
        "answer": answer.reply.content if answer.reply else None,
        "error": answer.error.text() if answer.error else None,
        "warning": answer.warning.text() if answer.warning else None,
        "calls": [call.exported() for call in [*answer.calls, *upkeep]],
    }


def to_json(experiment: Experiment) -> str:
    return json.dumps(to_document(experiment), ensure_ascii=False)


def from_json(data: bytes | str) -> Experiment:
    """Raises Problem for anything but an experiment in a format that this release knows."""
    if len(data) > MAX_BYTES:
        raise Problem("import_too_big", limit=MAX_BYTES // 1_000_000)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise Problem("import_not_json") from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise Problem("import_not_experiment")
    if version > FORMAT:
        raise Problem("import_newer", found=version, known=FORMAT)
    try:
        if "log" not in document:
            return _from_turns([_Turn.model_validate(turn) for turn in document["turns"]])
        journal = Journal()
        for entry in document["log"]:
            journal.append(entry)
        return Experiment(journal)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        reason = f"{type(error).__name__}: {error}".partition("\n")[0][:120]
        raise Problem("import_damaged", reason=reason) from None


class _Call(BaseModel):
    purpose: str
    model: str = "unknown"
    messages: list[dict[str, str]]
    prompt_tokens: int
    usage: Usage | None = None


class _Pane(BaseModel):
    memory: str
    answer: str | None = None
    error: str | None = None
    calls: list[_Call] = []


class _Turn(BaseModel):
    user: str
    panes: list[_Pane]


def _from_turns(turns: list[_Turn]) -> Experiment:
    """Another program may write only `turns`. They give the histories, though not the notes."""
    experiment = Experiment()
    made = [call for turn in turns for pane in turn.panes for call in pane.calls]
    counter = counter_for(made[0].model if made else "unknown")
    opening = made[0].messages[0] if made else {}
    system = opening["content"] if opening.get("role") == "system" else ""
    experiment.change(system=system)
    for turn in turns:
        experiment.set_memories([pane.memory for pane in turn.panes])
        answers = []
        for pane, given in zip(experiment.panes, turn.panes, strict=True):
            answer = Answer(pane=pane.id, memory=pane.memory, history=len(pane.history))
            answer.system = Message.counted("system", system, counter) if system else None
            if given.answer:
                answer.reply = Message.counted("assistant", given.answer, counter)
            else:
                answer.error = notice("imported_error", reason=given.error or "")
            for call in sorted(given.calls, key=lambda call: call.purpose == "answer"):
                sent = [Message.counted(m["role"], m["content"], counter) for m in call.messages]
                tokens = call.usage.output_tokens if call.usage else 0
                figures: dict[str, Any] = dict(call) | {"messages": sent, "reply_tokens": tokens}
                answer.calls.append(Call(**figures, estimated=not counter.exact))
            answers.append(answer)
        user = Message.counted("user", turn.user, counter)
        experiment.add(TurnAnswered(turn=new_id(), user=user, answers=answers))
    return experiment
