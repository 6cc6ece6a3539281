"""The lines of `memory-lab sweep`: each setting in a range, scored on every turn."""

import itertools
import re

from demo.analysis.cost.prices import PRICED_MODELS, Prices, has_prices
from demo.analysis.scoreboard.rows import Row
from demo.analysis.scoreboard.scorer import Scorer
from demo.lab.specs import parse_memory
from demo.texts import Problem
from memory_strategies import Strategy

MOST_SETTINGS = 10_000


def sweep_lines(
    scorer: Scorer, strategies: list[Strategy], priced_as: str = ""
) -> list[dict[str, object]]:
    if priced_as and not has_prices(priced_as):
        raise Problem("sweep_no_prices", model=priced_as, models=", ".join(PRICED_MODELS))
    for strategy in strategies:
        if not scorer.has_state(strategy):
            raise Problem("what_if_needs_model", memory=strategy.spec)
    return [line_of(row, scorer, priced_as) for row in scorer.rows(strategies)]


def line_of(row: Row, scorer: Scorer, priced_as: str) -> dict[str, object]:
    replies_from = scorer.replies_for(row.strategy).pane.memory
    line: dict[str, object] = {
        "memory": row.strategy.spec,
        "prompt_tokens": sum(call.prompt_tokens for cell in row.cells for call in cell.calls),
        "total_tokens": row.total,
        "facts_kept": len(row.cells[-1].facts.present) if row.cells and scorer.facts else None,
        "facts_asked": scorer.asked_count,
        "facts_present": row.present,
        "facts_outdated": row.outdated,
        "turns_not_sent": row.unsent,
        "estimated": row.estimated,
        "replies_from": "given" if scorer.all_imported else replies_from,
    }
    if scorer.experiment.has_tools:
        line["calls"] = sum(len(cell.calls) for cell in row.cells)
    if priced_as:
        cached, listed = row.bill(Prices(priced_as)), row.bill(Prices(priced_as, with_cache=False))
        line["cached_tokens"] = cached.cached_tokens
        line |= {"usd": round(cached.usd, 10), "usd_uncached": round(listed.usd, 10)}
    return line


def expand(spec: str) -> list[Strategy]:
    """Every setting in a spec's ranges, written `from..to` or `from..to..step`.

    >>> [strategy.spec for strategy in expand("window:k=0..4..2")]
    ['window:k=0', 'window:k=2', 'window:k=4']
    """
    choices: list[list[str] | range] = []
    count = 1
    for piece in re.split(r"(?<==)\s*(\d{1,9}\.\.\d{1,9}(?:\.\.\d{1,9})?)", spec):
        if re.fullmatch(r"\d+(\.\.\d+){1,2}", piece):
            start, stop, step, *_ = [*map(int, piece.split("..")), 1]
            choices.append(range(start, stop + 1, step) if step else [])
        else:
            choices.append([piece])
        count *= len(choices[-1])
    if not 0 < count <= MOST_SETTINGS:
        raise Problem("sweep_range", spec=spec, most=MOST_SETTINGS)
    return [parse_memory("".join(map(str, pieces))) for pieces in itertools.product(*choices)]
