"""Above the panes: the chosen turn's question, who answered it, and the ways to another."""

from markupsafe import Markup

from demo.analysis.scoreboard.rows import Row
from demo.lab import asides
from demo.lab.specs import parse_memory
from demo.lessons import files, lessons
from demo.lessons.sample_conversations import all_samples
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.shown import call_count, chosen_call, chosen_turn, live_on, own_calls, shown_in
from demo.ui.tab import LAYOUTS, Tab


def add(page: Page) -> None:
    page.html(draw, "turn")
    page.actions(run_live)
    page.actions(choose_turn, choose_call, on_thread=False)
    page.actions(set_projector, set_layout, set_one_text, on_thread=False)


def draw(tab: Tab) -> str:
    experiment, number = tab.experiment, chosen_turn(tab)
    turns, live = experiment.turns, live_on(tab, number)
    logged = turns[number].question if number < len(turns) else ""
    return render(
        "turn.html",
        tab,
        turn=number + 1,
        turns=len(turns),
        call=chosen_call(tab, number) + 1,
        calls=call_count(tab, number),
        last=tab.view.turn is None,
        question=live.question if live else logged,
        layouts=LAYOUTS,
        opened=_opened_row(tab, number),
        origin="" if tab.narrow else Markup(draw_origin(tab)),
        has_earlier_part=bool(experiment.settings.lesson and experiment.settings.lesson.part),
        lessons=lessons.all_lessons().values(),
        offered={name: files.in_language(v, tab.language) for name, v in tab.lobby.lessons.items()},
        lesson_limit=files.MAX_BYTES,
        samples=all_samples(with_tools=True).values(),
    )


def draw_origin(tab: Tab) -> str:
    """Who answered on this turn: a model just now, or a recording."""
    panes, number = tab.experiment.panes, chosen_turn(tab)
    answers = [shown.call for pane in panes if (shown := shown_in(tab, pane, number)).call]
    update_calls = [call for pane in panes for call in own_calls(tab, pane, number)]
    return render(
        "origin.html",
        tab,
        turn=number + 1,
        recorded=next((call.model for call in answers + update_calls if call.recorded), None),
        answered_live=next((call.model for call in answers if not call.recorded), None),
        replayed=any(call.recorded for call in answers),
        has_model=tab.chat.model.status.stage != "failed",
        busy=tab.chat in tab.visitor.work,
    )


def _opened_row(tab: Tab, number: int) -> tuple[int, Row] | None:
    """The scoreboard's row and its pane's place, for as long as the row is true of that pane."""
    if (opened := tab.opened_row) and opened.row.outcomes:
        for place, pane in enumerate(tab.experiment.panes):
            if pane.id == opened.pane and tab.memory_of(pane, number) == opened.row.strategy.spec:
                return place, opened.row
    return None


def choose_turn(tab: Tab, value: str) -> None:
    """`value` counts from 1. On the last turn, the page goes back to following new ones."""
    tab.view.turn = tab.view.earlier_call = None
    number = max(int(value) - 1, 0)
    tab.view.turn = number if number < chosen_turn(tab) else None
    if tab.view.turn is None and not tab.in_lesson:  # it shows what the next message would use
        kept = {pane.id: pane.memory for pane in tab.experiment.panes}
        tab.view.trying = {p: t for p, t in tab.view.trying.items() if kept.get(p) == t.memory}


def choose_call(tab: Tab, turn: str, value: str) -> None:
    """One of an agent's model calls. Both count from 1."""
    tab.view.earlier_call = int(turn) - 1, max(int(value) - 1, 0)


async def run_live(tab: Tab, turn: str) -> None:
    """Ask the model itself what the recording answered, and leave the recordings from here on."""
    if tab.chat.model.status.stage == "failed":
        await tab.chat.model.ready()  # which says why not
    tab.leave_the_script()  # a lesson's explanation is true only of its recording
    number, tab.view.earlier_call = int(turn) - 1, None
    every = [shown_in(tab, pane, number) for pane in tab.experiment.panes]
    asked = {shown.pane: parse_memory(shown.memory) for shown in every if shown.answer}
    if asked:
        tab.visitor.start(tab.chat, asides.ask_again(tab.chat, number, asked, tab.context_window))
        tab.chat.prefers = "live"
        tab.view.turn = number if number < len(tab.experiment.turns) - 1 else None


def set_projector(tab: Tab, value: str) -> None:
    tab.projector, tab.chosen_layout = value == "true", ""


def set_layout(tab: Tab, value: str) -> None:
    tab.chosen_layout = value if value in LAYOUTS else ""
    if tab.narrow:
        tab.screen.signal("show", "turn")


def set_one_text(tab: Tab, value: str) -> None:
    tab.as_one_text, tab.chosen_layout = value == "true", "prompts"
