"""The inspector: the exact text, JSON and figures of the calls on the chosen turn."""

import json
from functools import cache
from typing import Any

from langchain_core.messages import get_buffer_string

from demo.analysis import charts
from demo.analysis.colours import colours_of
from demo.analysis.cost.figures import aside_calls, by_turn
from demo.formats.code.chatbot import chatbot, source_file
from demo.lab.events import Answer
from demo.lab.pane import Pane
from demo.lab.specs import kind_of, parse_memory
from demo.models.call import Source, one_by_one
from demo.models.local.templates import as_one_text
from demo.texts import Problem
from demo.ui.bridge.files import download
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.shown import answers_to, chosen_turn, own_calls, shown_in
from demo.ui.tab import Tab
from memory_strategies import Strategy
from memory_strategies.registry import strategies
from memory_strategies.tokens import role_of

MODES = ["messages", "json", "calls", "figures", "code"]
MORE_MODES = ["text", "flat", "charts", "source"]


def add(page: Page) -> None:
    page.html(draw, "inspector")
    page.actions(set_mode, on_thread=False)
    page.actions(get_chatbot, download_chatbot)


def draw(tab: Tab) -> str:
    if not tab.exact or tab.projector:
        return ""
    number, panes = chosen_turn(tab), tab.experiment.panes
    answers = [_answer(tab, pane, number) for pane in panes]
    coded = [tab.memory_of(pane, number) for pane in panes] if tab.view.mode == "code" else []
    state = number, tab.view.mode, tab.view.code_of, coded, [id(answer) for answer in answers]
    return tab.remembered("inspector", state, lambda: _draw(tab, number, answers))


def _answer(tab: Tab, pane: Pane, number: int) -> Answer | None:
    shown = shown_in(tab, pane, number)
    if shown.again and shown.state in ("sent", "recorded"):
        return shown.answer
    return next(iter(answers_to(tab, pane, number)), None)


def _draw(tab: Tab, number: int, answers: list[Answer | None]) -> str:
    experiment, mode = tab.experiment, tab.view.mode
    columns = [_column(tab, *pair, number) for pair in zip(experiment.panes, answers, strict=True)]
    return render(
        "inspector.html",
        tab,
        mode=mode,
        modes=MODES,
        more_modes=MORE_MODES,
        columns=columns,
        column_colours=colours_of([column["memory"] for column in columns]),
        answered=any(answers),
        alone=tab.view.code_of in [pane.id for pane in experiment.panes],
        charts=charts.token_charts(experiment, tab.language) if mode == "charts" else [],
    )


def _column(tab: Tab, pane: Pane, answer: Answer | None, number: int) -> dict[str, Any]:
    experiment, mode, call = tab.experiment, tab.view.mode, answer.call if answer else None
    column: dict[str, Any] = {"memory": pane.memory, "answer": answer, "call": call}
    if mode == "source":
        kind = strategies().get(kind_of(pane.memory))
        return column | {"source": source_file(kind) if kind else "", "graph": _graph(kind)}
    if mode == "code":
        memory = tab.memory_of(pane, number)
        column |= {"memory": memory, "pane": pane.id, "graph": []}
        try:
            return column | {"source": _chatbot(tab, memory)}
        except Problem as problem:  # an imported thread may name a strategy that is not loaded
            return column | {"source": f"# {problem.notice.text(tab.language)}"}
    if answer is None:
        return column

    turn = experiment.turns[number].turn
    again = answer is not pane.answers[turn]
    memory = tab.memory_of(pane, number) if answer.imported else answer.memory
    column |= {"memory": memory, "copied": turn in pane.copied and not again}
    if mode == "calls":
        column["calls"] = [*answer.calls[:-1], *own_calls(tab, pane, number)]
    elif mode == "figures":
        column["row"] = next((r for r in by_turn(experiment, pane) if r.turn - 1 == number), None)
        column["aside"] = sum(made.tokens for made in aside_calls(experiment, pane))
        own = pane.answers[turn]  # the figures are the turn's, whatever was asked afterwards
        column |= {"memory": own.memory, "call": own.call}
    elif call and mode == "messages":
        sources = one_by_one(call.sources)
        column["origins"] = [_origin(tab, source, answer) for source in sources]
        column["by_words"] = any(source.by_words for source in sources)
    elif call and mode == "text":
        column["text"] = as_one_text(call)
    elif call and mode == "json":
        column["text"] = json.dumps(call.request(), ensure_ascii=False, indent=1)
    elif call and mode == "flat":
        column["lines"] = [(get_buffer_string([m]), role_of(m)) for m in call.messages]
    return column


def _origin(tab: Tab, source: Source, answer: Answer) -> str:
    if source.place is None:
        own = "source_with_note" if source.with_note else "place_note"
        return tab.t(own) if source.kind == "note" or source.with_note else ""
    origin, score = (
        tab.t(f"source_{source.kind}", number=source.place + 1),
        answer.scores.get(source.place),
    )
    return origin if score is None else f"{origin} · {tab.t('score', score=f'{score:.2f}')}"


def _chatbot(tab: Tab, memory: str) -> str:
    return chatbot(tab.experiment, parse_memory(memory), tab.chat.model.name, tab.language)


@cache
def _graph(kind: type[Strategy] | None) -> list[str]:
    return kind().graph_nodes() if kind else []


def set_mode(tab: Tab, value: str) -> None:
    tab.view.code_of, tab.exact, tab.projector = "", True, False
    tab.view.mode = value if value in MODES + MORE_MODES else MODES[0]
    tab.screen.signal("show", "inspector")


def get_chatbot(tab: Tab, pane: str) -> None:
    set_mode(tab, "code")
    tab.view.code_of = pane


async def download_chatbot(tab: Tab, memory: str) -> None:
    name, source = f"chatbot_{parse_memory(memory).name}.py", _chatbot(tab, memory)
    await download(tab.screen, name, lambda: source)
