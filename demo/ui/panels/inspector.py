"""The inspector: the chosen turn's prompts as they were sent, and all that is known of them."""

import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from langchain_core.messages import get_buffer_string

from demo.analysis import charts
from demo.analysis.figures import aside_calls, by_turn
from demo.lab.prompts import Moment
from demo.lab.state import Pane
from demo.models.call import Message, Source
from demo.models.local.templates import as_one_text
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.tab import Tab
from memory_strategies import Strategy
from memory_strategies.registry import strategies

MODES = ["messages", "text", "json", "flat", "stored", "calls", "figures", "charts", "source"]
LEFT_OUT_SHOWN = 40


@dataclass(frozen=True)
class Line:
    """A message as the inspector lists it."""

    message: Message
    tags: list[str]  # where it came from, and its score if it has one
    cut: tuple[str, str] = ("", "")  # of a part, the text before and after it that was not sent


@dataclass(frozen=True)
class PromptView:
    sent: list[Line]
    left_out: list[Line]
    more: int  # left out as well, but too many to draw
    primer: int
    by_words: bool


def add(page: Page) -> None:
    page.html(draw, "inspector")
    page.actions(inspect_turn, set_mode)


def chosen_turn(tab: Tab) -> int | None:
    last = len(tab.experiment.turns) - 1
    return None if last < 0 else last if tab.view.turn is None else min(tab.view.turn, last)


def prompt_view(
    tab: Tab,
    history: Sequence[Message],
    prompt: Sequence[Message],
    sources: Sequence[Source],
    tokens: int,
    scores: dict[int, float] | None = None,
) -> PromptView:
    said = dict(enumerate(history))

    def line(message: Message, source: Source) -> Line:
        place, tags = source.place, []
        if place is not None:
            tags.append(tab.t(f"source_{source.kind}", number=place + 1))
        elif source.kind == "note" or source.with_note:
            tags.append(tab.t("source_with_note" if source.with_note else "place_note"))
        if scores and place in scores:
            tags.append(tab.t("score", score=f"{scores[place]:.2f}"))
        if source.span and place in said:
            whole, (start, end) = said[place].content, source.span
            return Line(message, tags, (whole[:start], whole[end:]))
        return Line(message, tags)

    kept = {source.place for source in sources}
    out = [place for place in said if place not in kept]
    return PromptView(
        [line(message, source) for message, source in zip(prompt, sources, strict=True)],
        [line(said[n], Source(kind="history", place=n)) for n in out[-LEFT_OUT_SHOWN:]],
        max(len(out) - LEFT_OUT_SHOWN, 0),
        tokens - sum(message.tokens for message in prompt),
        any(source.by_words for source in sources),
    )


def draw(tab: Tab) -> str:
    return tab.remembered("inspector", (tab.view.turn, tab.view.mode), lambda: _draw(tab))


def _draw(tab: Tab) -> str:
    experiment, number, mode = tab.experiment, chosen_turn(tab), tab.view.mode
    drawn = []
    if mode == "charts" and number is not None:
        drawn = charts.token_charts(experiment, tab.language)
    columns = [_column(tab, pane, number, mode) for pane in experiment.panes]
    values = {"chosen": number, "mode": mode, "modes": MODES, "columns": columns, "charts": drawn}
    return render("inspector.html", tab, **values)


def _column(tab: Tab, pane: Pane, number: int | None, mode: str) -> dict[str, Any]:
    turn = None if number is None else tab.experiment.turns[number]
    answer = pane.answers.get(turn.turn) if turn else None
    call = answer.call if answer else None
    column: dict[str, Any] = {"memory": pane.memory, "answer": answer, "call": call}
    if mode == "source":
        kind = strategies().get(pane.memory.partition(":")[0])
        return column | {"source": _source(kind), "graph": _graph(kind)}
    if number is None or turn is None or answer is None:
        return column

    moment = Moment.at(tab.experiment, pane, number)
    column |= {"memory": answer.memory, "copied": turn.turn in pane.copied}
    if mode == "calls":
        column["calls"] = [*answer.calls[:-1], *pane.upkeep.get(turn.turn, [])]
        column["calls"] += pane.upkeep.get(None, []) if turn is tab.experiment.turns[-1] else []
    elif mode == "figures":
        own = by_turn(tab.experiment, pane)
        column["row"] = next((row for row in own if row.turn - 1 == number), None)
        column["aside"] = sum(made.tokens for made in aside_calls(tab.experiment, pane))
    elif call and mode == "messages":
        prompt = call.messages, moment.sources(call), call.prompt_tokens
        column["view"] = prompt_view(tab, moment.history, *prompt, answer.scores)
    elif call and mode == "stored":
        kept = {s.place: s.kind for s in moment.sources(call) if s.place is not None}
        column |= {"history": moment.history, "kept": kept}
    elif call and mode == "text":
        column["text"] = as_one_text(call)
    elif call and mode == "json":
        column["text"] = json.dumps(call.request(), ensure_ascii=False, indent=1)
    elif call and mode == "flat":
        column["lines"] = [(get_buffer_string([m.langchain]), m.role) for m in call.messages]
    return column


@cache
def _source(kind: type[Strategy] | None) -> str:
    try:
        return inspect.getsource(inspect.getmodule(kind) or kind) if kind else ""
    except (OSError, TypeError):  # its file has gone since the lab started
        return ""


@cache
def _graph(kind: type[Strategy] | None) -> list[str]:
    return kind().graph_nodes() if kind else []


def inspect_turn(tab: Tab, value: str) -> None:
    number = max(int(value) - 1, 0)
    tab.view.turn = number if number < len(tab.experiment.turns) - 1 else None


def set_mode(tab: Tab, value: str) -> None:
    tab.view.mode = value if value in MODES else MODES[0]
