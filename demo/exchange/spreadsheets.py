"""Figures and pipeline results as CSV that Excel opens properly."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from demo.analysis.colours import letter
from demo.analysis.cost import cost, model_to_price
from demo.analysis.figures import by_turn
from demo.lab.experiment import Experiment
from demo.patient.prompts import Indicators
from demo.patient.run import Run


def figure_records(experiment: Experiment) -> list[dict[str, Any]]:
    model = model_to_price(experiment)
    records = []
    for place, pane in enumerate(experiment.every_pane):
        for row in by_turn(experiment, pane):
            turn = experiment.turns[row.turn - 1]
            answer = pane.answers[turn.turn]
            records.append(
                {
                    "turn": row.turn,
                    "pane": letter(place),
                    "memory": row.memory,
                    "user": turn.user.content,
                    "answer": answer.reply.content if answer.reply else "",
                    "error": answer.error.text() if answer.error else "",
                    "prompt_tokens": row.prompt,
                    "system_tokens": row.system,
                    "memory_tokens": row.remembered,
                    "question_tokens": row.question,
                    "reported_prompt_tokens": row.reported,
                    "reply_tokens": row.reply,
                    "memory_call_tokens": row.upkeep,
                    "total_tokens": row.total,
                    "estimated": row.estimated,
                    "recorded": turn.recorded,
                    "seconds": round(row.seconds, 2),
                    "model": answer.call.model if answer.call else "",
                    "usd": cost(row.calls, model),
                    "priced_as": model,
                    "given": answer.given,
                }
            )
            if answer.given and not row.calls:  # no call was made, so there is nothing to count
                records[-1] |= {key: None for key in records[-1] if _is_figure(key)}
    return sorted(records, key=lambda record: record["turn"])


def _is_figure(column: str) -> bool:
    return column.endswith("_tokens") or column in ("estimated", "seconds", "usd")


def run_records(
    runs: Iterable[Run], language: str, files: Sequence[str] | None = None
) -> list[dict[str, Any]]:
    """`files` names where each came from, for runs that are of several."""
    records = []
    for number, run in enumerate(runs):
        found = run.results.get("indicators", {})
        indicators = {name: found.get(name) for name in Indicators.model_fields}
        record = {
            "row": run.report.row,
            "report": run.report.text,
            **{step: run.results.get(step) for step in ("translation", "summary")},
            **{k: "; ".join(v) if isinstance(v, list) else v for k, v in indicators.items()},
            **{step: run.results.get(step) for step in ("plan", "language", "recommendation")},
            "checks": " ".join(flag.text(language) for flag in run.flags()),
            "error": run.error.text(language) if run.error else "",
            "tokens": sum(call.tokens for call in run.calls),
        }
        own = {f"{k} (file)" if k in record else k: v for k, v in run.report.fields.items()}
        records.append(record | own | ({"from_file": files[number]} if files else {}))
    return records


def to_csv(records: Sequence[dict[str, Any]], language: str) -> str:
    """Excel needs the BOM to see UTF-8, and in Spanish expects semicolons and decimal commas."""
    separator, point = (";", ",") if language == "es" else (",", ".")

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.8f}".rstrip("0").rstrip(".").replace(".", point)
        if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            return f"'{value}"  # or else it would be run as a formula
        return value

    columns = list(dict.fromkeys(column for record in records for column in record))
    text = io.StringIO()
    # All text is quoted, so that no separator of either kind can start a new cell inside it.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerow(map(cell, columns))
    writer.writerows([cell(record.get(column)) for column in columns] for record in records)
    return f"\ufeff{text.getvalue()}"
