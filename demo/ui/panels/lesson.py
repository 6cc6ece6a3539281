"""The lesson card: a question to predict, the turns one by one, then the explanation."""

import asyncio

from demo.analysis.cost.figures import by_turn
from demo.analysis.cost.prices import Prices, prices_of
from demo.analysis.scoreboard.board import CHATS
from demo.analysis.scoreboard.rows import Row
from demo.analysis.scoreboard.scorer import Scorer
from demo.classroom import predictions
from demo.lab.events import LessonPart
from demo.lab.specs import parse_memory
from demo.lessons import files, lessons, player
from demo.lessons.example import ABOUT_A_PATIENT
from demo.models.call import new_id
from demo.reports.folding import fold
from demo.texts import Problem
from demo.ui import opening
from demo.ui.bridge.files import uploaded
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.roles import is_teaching, vote_waiting_on
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.html(draw, "lesson")
    page.actions(play_turn, play_all, next_part, previous_part)
    page.actions(open_example, open_lesson, upload_lesson, on_thread=False)


def draw(tab: Tab) -> str:
    experiment, settings = tab.experiment, tab.experiment.settings
    chosen, place = lessons.lesson_of(experiment), settings.lesson
    if chosen is None or place is None:
        left_from = settings.branch_of if settings.branch_of in tab.visitor.chats else None
        # After one more turn, the k that the hint names no longer reaches the report.
        has_hint = tab.shows_the_example and len(experiment.turns) == len(ABOUT_A_PATIENT)
        return render("no_lesson.html", tab, left_from=left_from, has_hint=has_hint)
    names = list(lessons.all_lessons())
    lesson_number = names.index(chosen.id) + 1 if chosen.id in names else None
    left = player.lines_left(experiment)
    shows_costs = not (left and is_teaching(tab))  # they are the answer to the class's vote
    has_totals = shows_costs and chosen.shows_totals
    return render(
        "lesson.html",
        tab,
        lesson=chosen,
        lesson_number=lesson_number,
        following=names[lesson_number:][:1] if lesson_number else [],
        written_in=place.language,
        part=chosen.parts[place.part],
        steps=len(chosen.parts[place.part].script[place.language]),
        left=left,
        has_next=player.next_part(experiment) is not None,
        stuck=player.stuck(experiment),
        totals=[by_turn(experiment, pane) for pane in experiment.panes if has_totals],
        priced=priced(tab) if shows_costs and chosen.shows_prices_and_limit else [],
        model=prices_of(experiment).model if chosen.shows_prices_and_limit else "",
        busy=tab.chat in tab.visitor.work,
    )


def priced(tab: Tab) -> list[tuple[Row, float, float]]:
    """Each pane's row at the setting that it shows, and its cost with the cache and without."""
    experiment, model = tab.experiment, prices_of(tab.experiment).model
    specs = [tab.memory_of(pane, len(experiment.turns)) for pane in experiment.panes]

    def work_out() -> list[tuple[Row, float, float]]:
        scorer = Scorer(experiment, live=tab.chat.counter)
        cached, listed = Prices(model), Prices(model, with_cache=False)
        strategies = [parse_memory(spec) for spec in specs]
        rows = scorer.rows(strategies) if all(map(scorer.has_state, strategies)) else []
        return [(row, CHATS * row.bill(cached).usd, CHATS * row.bill(listed).usd) for row in rows]

    return tab.soon("lesson prices", specs, work_out) or []


def open_example(tab: Tab) -> None:
    opening.open_example(tab)
    tab.go_to("compare")


def open_lesson(tab: Tab, name: str) -> None:
    """From the menu, or from a link that ends in ?lesson=name."""
    name, shipped, offered = fold(name.strip())[:200], lessons.all_lessons(), tab.lobby.lessons
    if name in offered:
        opening.open_teachers(tab, files.in_language(offered[name], tab.language))
    elif name in shipped:
        place = LessonPart.model_validate({"lesson": name, "language": tab.language})
        opening.begin_lesson(tab, place, profile=new_id())
    else:
        raise Problem("lesson_unknown", name=name, names=", ".join([*shipped, *offered]))


async def upload_lesson(tab: Tab, name: str, content: str | None, start: int = 0) -> None:
    data = uploaded(tab, content, start, files.MAX_BYTES)
    opening.open_teachers(tab, await asyncio.to_thread(files.from_file, data))


def play_turn(tab: Tab) -> None:
    _play(tab, 1)


def play_all(tab: Tab) -> None:
    _play(tab, len(player.lines_left(tab.experiment)))


def _play(tab: Tab, lines: int) -> None:
    """It stops short of the turn that a class is voting on."""
    if (poll := vote_waiting_on(tab, tab.thread)) and poll.is_open:
        lines = min(lines, poll.asked.turn - 1 - predictions.played(tab.experiment))
        if lines < 1:
            raise Problem("vote_is_open")
    tab.visitor.start(tab.chat, player.play(tab.chat, lines))
    tab.view.show_the_latest()
    tab.screen.signal("show", "lesson")


async def next_part(tab: Tab) -> None:
    if place := player.next_part(tab.experiment):
        await tab.chat.settle()  # the new thread may need what a profile is still extracting
        _open_part(tab, place)
        tab.view.turn = 0 if tab.experiment.turns[1:] else None


def previous_part(tab: Tab) -> None:
    if (place := tab.experiment.settings.lesson) and place.part:
        _open_part(tab, place.model_copy(update={"part": place.part - 1}))


def _open_part(tab: Tab, place: LessonPart) -> None:
    """Each part is a thread. Those of one run through a lesson share a profile."""
    profile = tab.experiment.settings.profile
    for thread, chat in tab.visitor.chats.items():
        if (chat.experiment.settings.lesson, chat.experiment.settings.profile) == (place, profile):
            tab.open(thread)
            return
    opening.begin_lesson(tab, place, profile)
