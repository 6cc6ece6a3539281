"""The scoreboard's conclusion in plain sentences: what to choose, its risk, and what changes it."""

from demo.analysis.scoreboard.board import Scoreboard
from demo.analysis.scoreboard.contenders import BUDGETS
from demo.analysis.scoreboard.held_out import HeldOut
from demo.analysis.scoreboard.rows import Row
from demo.texts import say, translate, written_dollars, written_number
from memory_strategies import Strategy
from memory_strategies.strategy import declared_settings


def verdict(board: Scoreboard, held_out: HeldOut | None, language: str) -> list[str]:
    if not board.asked:
        return [say("best_needs_facts", language)]
    if not (best := board.best):
        return [say("best_none", language)]
    changes = [_at_other_prices(board, best, language), _under_a_limit(board, best, language)]
    changed = "; ".join(filter(None, changes))
    sentences = [_choice(board, best, language), _risk(board, best, held_out, language)]
    return [*sentences, f"{changed[0].upper()}{changed[1:]}."] if changed else sentences


def plain_name(strategy: Strategy, language: str) -> str:
    """
    >>> from memory_strategies import Window
    >>> plain_name(Window(k=20), "en")
    'Window (exchanges to keep: 20)'
    """
    declared, written = declared_settings(type(strategy)), strategy.spec.partition(":")[2]
    settings = []
    for name in (pair.partition("=")[0] for pair in written.split(",")):
        if declared.get(name, {}).get("type") == "integer":
            description = translate(declared[name].get("description", name), language).lower()
            settings.append(f"{description}: {written_number(getattr(strategy, name), language)}")
    label = translate(strategy.label, language) or strategy.name
    return f"{label} ({', '.join(settings)})" if settings else label


def _choice(board: Scoreboard, best: Row, language: str) -> str:
    buffer, beside_a_buffer = board.buffer, ""
    if not board.fits(buffer):
        beside_a_buffer = say("best_buffer_unsent", language, turns=buffer.unsent)
    elif best is not buffer:
        dollars = written_dollars(board.dollars(buffer), language)
        beside_a_buffer = say("best_buffer_costs", language, dollars=dollars)
    key = "best_if_asked_next" if board.asked == len(board.scorer.asked_next) else "best"
    return say(key, language, **_about(board, best, language), buffer=beside_a_buffer)


def _risk(board: Scoreboard, best: Row, held_out: HeldOut | None, language: str) -> str:
    """A setting that suits this chat by luck is found out on the others."""
    risk = translate(best.strategy.risk, language)
    if not held_out or best is board.buffer or not (found := held_out.elsewhere(best.strategy)):
        return risk
    had, asked = found
    safest, instead = held_out.safest, ""
    if safest and (held_out.elsewhere(safest) or found)[0] > had:
        instead = say("best_unseen", language, memory=plain_name(safest, language))
    return say(
        "best_elsewhere", language, risk=risk.rstrip("."), had=had, asked=asked, instead=instead
    )


def _at_other_prices(board: Scoreboard, best: Row, language: str) -> str:
    other = board.at_other_prices()
    if board.prices.rule is None or other.best is None:
        return ""
    if not any(row.bill(board.prices) != row.bill(other.prices) for row in board.rows):
        return say("best_too_short_to_cache", language)
    prices = "cached" if other.prices.with_cache else "uncached"
    key = f"best_{prices}_same" if other.best is best else f"best_{prices}"
    return say(key, language, **_about(other, other.best, language))


def _under_a_limit(board: Scoreboard, best: Row, language: str) -> str:
    """At the highest round limit that the best would not fit."""
    context_window = max((budget for budget in BUDGETS if budget < best.largest), default=None)
    within = [
        row
        for row in board.rows
        if context_window and row.is_within(context_window) and row.present
    ]
    if not (context_window and within):
        return ""
    tokens = written_number(context_window, language)
    return say("best_limited", language, tokens=tokens, **_about(board, within[0], language))


def _about(board: Scoreboard, row: Row, language: str) -> dict[str, object]:
    return {
        "memory": plain_name(row.strategy, language),
        "present": row.present,
        "asked": board.asked,
        "dollars": written_dollars(board.dollars(row), language),
    }
