"""The Overview: the conversation once, with a column for each memory."""

from typing import Any

from demo.analysis.colours import colours_of
from demo.analysis.exchanges import rows_of
from demo.lab.specs import kind_of
from demo.lessons import lessons
from demo.ui.bridge.page import Page
from demo.ui.contents import cached_prefix, column_in, contents_of
from demo.ui.controls import slider_in, strategy_names
from demo.ui.render import render
from demo.ui.shown import chosen_turn, shown_in, update_calls
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.html(draw, "overview")


def draw(tab: Tab) -> str:
    if tab.layout != "overview":
        return ""
    number, names = chosen_turn(tab), dict(strategy_names(tab))
    every = [shown_in(tab, pane, number) for pane in tab.experiment.panes]
    contents = [contents_of(tab, shown) for shown in every]
    first, lesson = next(filter(None, contents), None), lessons.lesson_of(tab.experiment)
    memories = [
        {
            "shown": shown,
            "contents": held,
            "name": names.get(kind_of(shown.memory), kind_of(shown.memory)),
            "colour": colour,
            "slider": slider_in(tab, shown, number),
            "own_calls": update_calls(tab, shown, number),
        }
        for shown, held, colour in zip(
            every, contents, colours_of([shown.memory for shown in every]), strict=True
        )
    ]
    columns = [column_in(tab, shown) for shown in every]
    teaches_the_cache = lesson and lesson.shows_prices_and_limit
    return render(
        "overview.html",
        tab,
        memories=memories,
        in_sight=_replies_in_sight(memories) if tab.narrow else [],
        rows=rows_of(columns, first.marked if first else []),
        marked=first.marked if first else [],
        reused=[cached_prefix(tab, shown, number) for shown in every if teaches_the_cache],
    )


def _replies_in_sight(memories: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """On a phone the replies are below the fold, so those that a slider changes are repeated."""
    with_a_reply = []
    for memory in memories:
        answer = memory["shown"].answer
        if memory["slider"] and answer and answer.reply and not answer.imported:
            with_a_reply.append(memory)
    moved = [one for one in with_a_reply if one["shown"].again or one["shown"].state == "preview"]
    return moved or with_a_reply[:1]
