"""Figures and pipeline results as CSV that Excel opens properly."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from demo.analysis.colours import letter
from demo.analysis.cost.bills import Bills
from demo.analysis.cost.figures import by_turn
from demo.analysis.cost.prices import Prices, prices_of
from demo.analysis.scoreboard.board import Scoreboard
from demo.analysis.scoreboard.curves import Curve
from demo.analysis.scoreboard.scorer import Scorer
from demo.analysis.scoreboard.sweep import line_of
from demo.lab.experiment import Experiment
from demo.models.messages import texts_of
from demo.patient.prompts import Indicators
from demo.patient.run import Run
from demo.texts import Problem
from memory_strategies.tokens import TokenCounter


def figure_records(
    experiment: Experiment, live: TokenCounter | None = None
) -> list[dict[str, Any]]:
    """Where a reply came with the chat, the figures are what that pane would have sent."""
    prices, records = prices_of(experiment), []
    cached, listed = (Bills(experiment, Prices(prices.model, cache)) for cache in (True, False))
    for place, pane in enumerate(experiment.every_pane):
        would_be, running_total = _imported_figures(Scorer(experiment, pane, live), prices.model), 0
        for row in by_turn(experiment, pane):
            turn = experiment.turns[row.turn - 1]
            answer = pane.answers[turn.turn]
            record = {
                "turn": row.turn,
                "pane": letter(place),
                "memory": pane.memory if answer.imported else row.memory,
                "user": turn.question,
                "answer": answer.reply.content if answer.reply else "",
                "error": answer.error.text() if answer.error else "",
                "prompt_tokens": row.prompt,
                "system_tokens": row.system,
                "memory_tokens": row.remembered,
                "question_tokens": row.question,
                "reported_prompt_tokens": row.reported,
                "reply_tokens": row.reply,
                "memory_call_tokens": row.update_tokens,
                "turn_tokens": row.tokens,
                "running_total_tokens": None,
                "estimated": row.estimated,
                "recorded": turn.recorded,
                "seconds": round(row.seconds, 2),
                "model": answer.call.model if answer.call else "",
                "cached_tokens": cached.of(answer.calls).cached_tokens,
                "usd": cached.of(row.calls).usd,
                "usd_uncached": listed.of(row.calls).usd,
                "priced_as": prices.model,
                "given": answer.imported,
            }
            if experiment.has_tools:
                record["calls"] = len(answer.call_places)
                record["tool_messages"] = "\n".join(texts_of(answer.tool_messages))
            if answer.imported:
                record |= {column: None for column in record if _is_figure(column)}
                record |= would_be.get(row.turn - 1, {})
            if isinstance(tokens := record["turn_tokens"], int):
                running_total += tokens
                record["running_total_tokens"] = running_total
            records.append(record)
    return sorted(records, key=lambda record: record["turn"])


def _is_figure(column: str) -> bool:
    return column.endswith("_tokens") or column in ("estimated", "seconds", "usd", "usd_uncached")


def _imported_figures(scorer: Scorer, model: str) -> dict[int, dict[str, Any]]:
    """By turn, from 0. A memory that lacks its state has none, nor has a prompt that is refused."""
    if not any(answer.imported for answer in scorer.answers):
        return {}
    try:
        strategy = scorer.pane.strategy
    except Problem:  # an imported thread may name a strategy that is not loaded here
        return {}
    if not scorer.has_state(strategy):
        return {}
    [row], figures = scorer.rows([strategy]), {}
    cached, listed = row.bills(Prices(model)), row.bills(Prices(model, with_cache=False))
    for step, cell in enumerate(row.cells):
        answer, own_tokens = scorer.answers[step], sum(call.tokens for call in cell.own_calls)
        # An agent's turn has several calls, and the figures are their sums.
        prompt, call_count = sum(call.prompt_tokens for call in cell.calls), len(cell.calls)
        system = call_count * answer.system_tokens
        question = call_count * (answer.question_tokens + answer.primer)
        if cell.calls:
            figures[scorer.turns[step]] = {
                "prompt_tokens": prompt,
                "system_tokens": system,
                "memory_tokens": max(prompt - system - question, 0),
                "question_tokens": question,
                "reply_tokens": sum(call.reply_tokens for call in cell.calls),
                "memory_call_tokens": own_tokens,
                "turn_tokens": cell.total,
                "estimated": cell.estimated or bool(cell.earlier),
                "cached_tokens": cached[step].cached_tokens,
                "usd": cached[step].usd,
                "usd_uncached": listed[step].usd,
            }
    return figures


def scoreboard_records(board: Scoreboard) -> list[dict[str, Any]]:
    """The page's columns, which begin with "page_", and then those of `sweep --prices`."""
    model, records = board.prices.model, []
    for row in dict.fromkeys([*board.memories, *board.rows]):
        held_out = board.held_out(row.strategy) if row in board.memories else None
        on_the_page = {
            "memory": row.strategy.spec,
            "page_best_setting": row in board.memories,
            "page_facts_sent": row.present,
            "page_right_answers": row.right,
            "page_tokens": row.total,
            "page_usd_per_1000_chats": round(board.dollars(row), 2),
            "page_held_out_facts_sent": held_out and held_out.present,
            "page_held_out_facts_asked": held_out and held_out.asked,
        }
        about = {"priced_as": model, "best": row is board.recommended}
        records.append(on_the_page | line_of(row, board.scorer, model) | about)
    return records


def curve_records(curve: Curve) -> list[dict[str, Any]]:
    """A line for each of the chart's points, and a last one for the buffer."""
    board = curve.board
    points = [(point.row, point.value, point.comes_in) for point in curve.points]
    return [
        {
            "memory": row.strategy.name,
            curve.setting: value,
            "facts_sent": row.present,
            "facts_asked": board.asked,
            "facts_that_come_in": "; ".join(comes_in),
            "turns_not_sent": row.unsent,
            "total_tokens": row.total,
            "estimated": row.estimated,
            "usd_per_1000_chats": round(board.dollars(row), 4),
            "priced_as": board.prices.model,
            "with_cache": board.prices.with_cache,
        }
        for row, value, comes_in in [*points, (board.buffer, None, [])]
    ]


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
