"""The experiment as a JSON document: its turns written out for people, and its log."""

import json
from typing import Any

from demo.formats.sharing import shared_log
from demo.lab.events import Answer
from demo.lab.experiment import Experiment
from demo.models.call import Call
from demo.models.messages import to_dict

FORMAT = 1
MOST_WRITTEN_OUT = 50_000_000  # characters of prompts. Sending more would stall other visitors
JSON_AROUND = len('{"role": "assistant", "content": ""}, ')


def to_document(experiment: Experiment) -> dict[str, Any]:
    def written_out(answer: Answer, update_calls: list[Call]) -> dict[str, Any]:
        tools = list(map(to_dict, answer.tool_messages))
        return {
            "memory": answer.memory,
            **({"tool_messages": tools} if tools else {}),
            "answer": answer.reply.content if answer.reply else None,
            "error": answer.error.text() if answer.error else None,
            "warning": answer.warning.text() if answer.warning else None,
            "calls": [call.exported() for call in [*answer.calls, *update_calls]],
        }

    order = {pane.id: place for place, pane in enumerate(experiment.panes)}
    panes = sorted(experiment.panes_by_id.values(), key=lambda pane: order.get(pane.id, len(order)))
    turns = [
        {
            "user": turn.question,
            "recorded": turn.recorded,
            "panes": [
                {"pane": pane.id, **written_out(answer, pane.update_calls.get(turn.turn, []))}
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
    log = shared_log(experiment, experiment.settings)
    return {"format": FORMAT, "turns": turns, "asides": asides, "log": log}


def to_json(experiment: Experiment) -> str:
    return json.dumps(to_document(experiment), ensure_ascii=False)


def log_as_json(experiment: Experiment) -> str:
    """All that an import needs."""
    log = shared_log(experiment, experiment.settings)
    return json.dumps({"format": FORMAT, "log": log}, ensure_ascii=False)


def is_too_long_to_write_out(experiment: Experiment) -> bool:
    """A buffer repeats its history on each turn, so `turns` grows with their number squared."""
    messages = (message for call in experiment.calls for message in call.messages)
    return sum(len(message.content) + JSON_AROUND for message in messages) > MOST_WRITTEN_OUT
