"""The scoreboard's conclusion: what to choose, how it was answered, and what would change it."""

from dataclasses import replace

from demo.analysis.cost.prices import PRICED_MODELS, Prices
from demo.analysis.scoreboard.board import Scoreboard
from demo.analysis.scoreboard.names import plain_name
from demo.analysis.scoreboard.rows import Row
from demo.texts import say, translate, written_dollars


def verdict(board: Scoreboard, language: str) -> list[str]:
    """At most three sentences."""
    if board.is_too_short:
        return [say("best_too_short", language, turns=len(board.scorer.turns))]
    if not board.asked:
        return [say("best_needs_facts", language)]
    if not (best := board.best):
        return [say("best_none", language)]
    answers = _answers(board, best, language) or translate(best.strategy.risk, language)
    sentences = [_choice(board, best, language), answers, _at_other_prices(board, best, language)]
    return list(filter(None, sentences))


def _choice(board: Scoreboard, best: Row, language: str) -> str:
    buffer, beside_a_buffer, elsewhere = board.buffer, "", ""
    if not board.fits(buffer):
        beside_a_buffer = say("best_buffer_unsent", language, turns=buffer.unsent)
    elif best is not buffer:
        beside_a_buffer = say("best_buffer_costs", language, **_about(board, buffer, language))
    if held_out := board.held_out(best.strategy):
        elsewhere = say("best_elsewhere", language, **held_out._asdict())
    key = "best_if_asked_next" if board.asked == len(board.scorer.asked_next) else "best"
    about = _about(board, best, language)
    return say(key, language, **about, elsewhere=elsewhere, buffer=beside_a_buffer)


def _answers(board: Scoreboard, best: Row, language: str) -> str:
    """The best's right answers if they are labelled, and those of the other that had most."""
    labelled = [row for row in board.rows if row.right is not None and board.fits(row)]
    labelled.sort(key=lambda row: (row is not best, -(row.right or 0), row not in board.memories))
    if not labelled:
        return ""
    first, *others = labelled
    others = [row for row in others if row.labels != first.labels]  # not the very same replies
    against = say("best_against", language, **_about(board, others[0], language)) if others else ""
    is_by_model = any(label and label.by == "model" for label in first.labels)
    key = "best_answers_recorded" if is_by_model else "best_answers_marked"
    about = _about(board, first, language)
    return say(key, language, **about, questions=board.scorer.question_count, against=against)


def _at_other_prices(board: Scoreboard, best: Row, language: str) -> str:
    """The first provider whose cache would change the choice, or else no cache at all."""
    own = board.prices.model
    for prices in [*map(Prices, [own, *PRICED_MODELS]), Prices(own, with_cache=False)]:
        other = replace(board, prices=prices)
        if other.best and other.best is not best:
            key = "best_other_cache" if prices.with_cache else "best_no_cache"
            return say(key, language, model=prices.model, **_about(other, other.best, language))
    return ""


def _about(board: Scoreboard, row: Row, language: str) -> dict[str, object]:
    return {
        "memory": plain_name(row.strategy, language),
        "present": row.present,
        "asked": board.asked,
        "right": row.right,
        "dollars": written_dollars(board.dollars(row), language),
    }
