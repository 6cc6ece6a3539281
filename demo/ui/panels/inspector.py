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
from demo.lab.experiment import Pane
from demo.lab.prompts import places_sent
from demo.models.call import Message
from demo.models.local.templates import as_one_text
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.tab import Tab
from memory_strategies import Checkpointer
from memory_strategies.registry import strategies

MODES = ["messages", "text", "json", "flat", "stored", "calls", "figures", "charts", "source"]
LEFT_OUT_SHOWN = 40


@dataclass(frozen=True)
class PromptView:
    sent: list[tuple[Message, str]]  # each with a note, such as its score
    left_out: list[tuple[Message, str]]
    more: int  # left out as well, but too many to draw
    primer: int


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
    tokens: int,
    scores: dict[int, float] | None = None,
) -> PromptView:
    def note(place: int | None) -> str:
        score = (scores or {}).get(-1 if place is None else place)
        return "" if score is None else tab.t("score", score=f"{score:.2f}")

    places = places_sent(history, prompt)
    kept = set(places.values())
    out = [(message, note(place)) for place, message in enumerate(history) if place not in kept]
    return PromptView(
        [(message, note(places.get(n))) for n, message in enumerate(prompt)],
        out[-LEFT_OUT_SHOWN:],
        max(len(out) - LEFT_OUT_SHOWN, 0),
        tokens - sum(message.tokens for message in prompt),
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
        name = pane.memory.partition(":")[0]
        return column | {
            "source": _source(name),
            "graph": _graph() if name == "checkpointer" else [],
        }
    if turn is None or answer is None:
        return column

    history = pane.history[: answer.history]
    column |= {"memory": answer.memory, "copied": turn.turn in pane.copied}
    if mode == "calls":
        column["calls"] = [*answer.calls[:-1], *pane.upkeep.get(turn.turn, [])]
        column["calls"] += pane.upkeep.get(None, []) if turn is tab.experiment.turns[-1] else []
    elif mode == "figures":
        own = by_turn(tab.experiment, pane)
        column["row"] = next((row for row in own if row.turn - 1 == number), None)
        column["aside"] = sum(made.tokens for made in aside_calls(tab.experiment, pane))
    elif call and mode == "messages":
        column["view"] = prompt_view(tab, history, call.messages, call.prompt_tokens, answer.scores)
    elif call and mode == "stored":
        column |= {"history": history, "kept": set(places_sent(history, call.messages).values())}
    elif call and mode == "text":
        column["text"] = as_one_text(call)
    elif call and mode == "json":
        column["text"] = json.dumps(call.request(), ensure_ascii=False, indent=1)
    elif call and mode == "flat":
        column["lines"] = [(get_buffer_string([m.langchain]), m.role) for m in call.messages]
    return column


@cache
def _source(name: str) -> str:
    kind = strategies().get(name)
    try:
        return inspect.getsource(inspect.getmodule(kind) or kind) if kind else ""
    except (OSError, TypeError):  # its file has gone since the lab started
        return ""


@cache
def _graph() -> list[str]:
    """The nodes of the compiled graph, in the order that its edges give."""
    following = {edge.source: edge.target for edge in Checkpointer().graph().get_graph().edges}
    path = ["__start__"]
    while path[-1] in following:
        path.append(following[path[-1]])
    return path


def inspect_turn(tab: Tab, value: str) -> None:
    number = max(int(value) - 1, 0)
    tab.view.turn = number if number < len(tab.experiment.turns) - 1 else None


def set_mode(tab: Tab, value: str) -> None:
    tab.view.mode = value if value in MODES else MODES[0]
