"""The experiment as a JSON document: its turns written out for people, and its log."""

import json
import secrets
from collections.abc import Iterator
from typing import Any

from demo.exchange.sharing import shared_log
from demo.lab.events import Answer, SettingsChanged
from demo.lab.experiment import Experiment
from demo.models.call import Call, Message, PromptWriter, as_sent
from demo.storage.journal import Entry

FORMAT = 1


def to_document(experiment: Experiment, prompt: PromptWriter = as_sent) -> dict[str, Any]:
    def written_out(answer: Answer, upkeep: list[Call]) -> dict[str, Any]:
        return {
            "memory": answer.memory,
            "answer": answer.reply.content if answer.reply else None,
            "error": answer.error.text() if answer.error else None,
            "warning": answer.warning.text() if answer.warning else None,
            "calls": [call.exported(prompt) for call in [*answer.calls, *upkeep]],
        }

    order = {pane.id: place for place, pane in enumerate(experiment.panes)}
    panes = sorted(experiment.all_panes.values(), key=lambda pane: order.get(pane.id, len(order)))
    turns = [
        {
            "user": turn.user.content,
            "recorded": turn.recorded,
            "panes": [
                {"pane": pane.id, **written_out(answer, pane.upkeep.get(turn.turn, []))}
                for pane in panes
                if (answer := pane.own_answer(turn))
            ],
        }
        for turn in experiment.turns
    ]
    asides = [
        {"kind": a.kind, "user": a.question, "panes": [written_out(x, []) for x in a.answers]}
        for a in experiment.asides
    ]
    asides += [
        {
            "kind": "notes",
            "user": "",
            "panes": [written_out(Answer(pane="", memory=u.key), u.calls)],
        }
        for u in experiment.updates
        if u.afterwards
    ]
    return {"format": FORMAT, "turns": turns, "asides": asides, "log": _log(experiment)}


def _log(experiment: Experiment) -> list[Entry]:
    """Its last `settings` event is whole and current, for programs that look only at that."""
    log = shared_log(experiment, experiment.settings)
    last = next((e for e in reversed(log) if e["event"] in ("settings", "amended")), None)
    if last and last["event"] == "amended":
        whole = SettingsChanged(settings=experiment.settings)
        log.append({"id": f"{last['id']}+", **whole.model_dump(mode="json", exclude_none=True)})
    return log


def to_pieces(experiment: Experiment) -> Iterator[str]:
    """The JSON text, with each message of a prompt as a piece.

    A buffer's prompts grow with the square of its turns, but the pieces that differ do not.
    """
    prompts: list[list[Message]] = []
    written: dict[str, str] = {}
    gap = secrets.token_hex()

    def set_aside(messages: list[Message]) -> str:
        prompts.append(messages)
        return gap

    first, *rest = _text(to_document(experiment, set_aside)).split(_text(gap))
    yield first
    for (opening, *others), after in zip(prompts, rest, strict=True):
        yield "["
        yield _text(as_sent([opening])[0])
        for message in others:
            if message.id not in written:
                written[message.id] = ", " + _text(as_sent([message])[0])
            yield written[message.id]
        yield "]" + after


def to_json(experiment: Experiment) -> str:
    return "".join(to_pieces(experiment))


def log_as_json(experiment: Experiment) -> str:
    """All that an import needs."""
    return _text({"format": FORMAT, "log": _log(experiment)})


def _text(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)
