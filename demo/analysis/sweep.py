"""The lines of `memory-lab sweep`: each setting in a range, scored on every turn."""

import itertools
import re

from demo.analysis.prices import PRICED_MODELS, Prices, has_prices
from demo.analysis.rows import Row
from demo.analysis.what_if import WhatIf
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.specs import kind_of, notes_key, parse_memory
from demo.texts import Problem
from memory_strategies import Strategy

MOST_SETTINGS = 10_000


def sweep_lines(
    experiment: Experiment, strategies: list[Strategy], panes: list[Pane], priced_as: str = ""
) -> list[dict[str, object]]:
    """Each is scored on a pane of its own kind if there is one, and the one that answered most."""
    if priced_as and not has_prices(priced_as):
        raise Problem("sweep_no_prices", model=priced_as, models=", ".join(PRICED_MODELS))
    chosen = [_nearest(panes, strategy) for strategy in strategies]
    lines = {}
    for pane in dict.fromkeys(chosen):
        what_if, own = WhatIf(experiment, pane), [n for n, p in enumerate(chosen) if p is pane]
        for number, row in zip(own, what_if.rows([strategies[n] for n in own]), strict=True):
            lines[number] = line_of(row, what_if, priced_as)
    return [lines[number] for number in range(len(strategies))]


def line_of(row: Row, what_if: WhatIf, priced_as: str) -> dict[str, object]:
    line: dict[str, object] = {
        "memory": row.strategy.spec,
        "prompt_tokens": sum(cell.prompt_tokens for cell in row.cells),
        "total_tokens": row.total,
        "facts_kept": len(row.cells[-1].facts.present) if row.cells and what_if.facts else None,
        "facts_asked": what_if.asked_count,
        "facts_present": row.present,
        "facts_outdated": row.outdated,
        "turns_not_sent": row.unsent,
        "estimated": row.estimated,
        "replies_from": "given" if what_if.all_given else what_if.pane.memory,
    }
    if priced_as:
        cached, listed = row.bill(Prices(priced_as)), row.bill(Prices(priced_as, with_cache=False))
        line["cached_tokens"] = cached.cached_tokens
        line |= {"usd": round(cached.usd, 10), "usd_uncached": round(listed.usd, 10)}
    return line


def _nearest(panes: list[Pane], strategy: Strategy) -> Pane:
    key = notes_key(strategy)
    able = [pane for pane in panes if not strategy.needs_model or pane.updates_of(key)]
    if not able:
        raise Problem("what_if_needs_model", memory=strategy.spec)
    return max(able, key=lambda p: (kind_of(p.memory) == strategy.name, len(p.history)))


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
