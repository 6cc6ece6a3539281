"""The panes: each shows its prompt, and lets its setting be changed."""

from functools import partial
from typing import Any

from markupsafe import Markup

from demo.analysis import outline
from demo.analysis.colours import colours_of
from demo.analysis.facts import KEPT, Evidence, Whereabouts, evidence, verdict, whereabouts_of
from demo.analysis.figures import total_tokens
from demo.analysis.questions import asks_for
from demo.lab import asides
from demo.lab.events import PaneSetting
from demo.lab.limits import MOST_PANES
from demo.lab.pane import Pane
from demo.lab.prompts import Prompt
from demo.lab.specs import notes_key, parse_memory
from demo.models.call import new_id
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.controls import changed, difference, settings_of, slider_of, strategy_names
from demo.ui.render import macros_of, render
from demo.ui.shown import (
    Shown,
    answers_to,
    chosen_turn,
    moment_of,
    own_calls,
    reused_start,
    shown_in,
)
from demo.ui.tab import Tab, Trial
from memory_strategies import Strategy


def add(page: Page) -> None:
    page.row(draw, "panes", MOST_PANES)
    page.actions(set_memory, undo_memory, ask_again, add_pane, remove_pane, restore_pane)
    page.actions(try_memory, on_thread=False)


def draw(tab: Tab) -> list[str]:
    number = chosen_turn(tab)
    every = [shown_in(tab, pane, number) for pane in tab.experiment.panes]
    colours = colours_of([shown.memory for shown in every])
    mixed = len({shown.call.recorded for shown in every if shown.call}) > 1
    return [_pane(tab, shown, number, n, colours[n], mixed) for n, shown in enumerate(every)]


def _pane(tab: Tab, shown: Shown, number: int, place: int, colour: str, mixed: bool) -> str:
    """This runs at every redraw while the model works, so it draws only if `values` changed."""
    strategy, call = _strategy(shown.memory), shown.call
    values = {
        "shown": shown,
        "turn": number + 1,
        "place": place,
        "colour": colour,
        "live": mixed and call and not call.recorded,
        "reply": call.reply if call else "",
        "thinking": call.thinking if call else "",
        "outcome": shown.answer and (shown.answer.reply, shown.answer.error),
        "waiting": _waiting_for(tab, shown),
        "updating": strategy and strategy.needs_model and tab.chat.upkeep.is_updating(shown.pane),
        "caveat": strategy.caveat() if strategy else "",
        "remarks": _remarks(tab, shown, strategy, number) if strategy else [],
        "reused": (reused := reused_start(tab, shown, number)),
        "busy": tab.chat in tab.visitor.work,
    }

    def draw_afresh() -> str:
        parts = _controls(tab, shown, strategy, number) | _figures(tab, shown, number, reused)
        return render("pane.html", tab, strategy=strategy, **values, **parts)

    return tab.remembered(f"pane {shown.pane.id}", values, draw_afresh)


def _controls(tab: Tab, shown: Shown, strategy: Strategy | None, number: int) -> dict[str, Any]:
    pane, answer = shown.pane, shown.answer
    first = next((own.memory for own in answers_to(tab, pane, number)), "")
    moment = moment_of(tab, pane, number)
    slider = strategy and slider_of(strategy, moment, tab.chat.counter, _strategy(first))
    notes = pane.notes.get(notes_key(strategy), {}) if strategy else {}
    return {
        "names": strategy_names(tab),
        "slider": slider,
        "settings": settings_of(strategy) if strategy else [],
        "unusual": [
            s
            for s in shown.memory.partition(":")[2].split(",")
            if s and not (slider and s.startswith(f"{slider.setting}="))
        ],
        "replied_with": difference(answer.memory, shown.memory) if answer else "",
        "way_back": difference(first, shown.memory) if first else "",
        "notes": strategy.notes_as_text(notes) if strategy and notes else "",
    }


def _figures(tab: Tab, shown: Shown, number: int, reused: int) -> dict[str, Any]:
    experiment, answer, prompt = tab.experiment, shown.answer, shown.prompt
    figures: dict[str, Any] = {
        "total": total_tokens(experiment, shown.pane, number + 1),
        "own_calls": own_calls(tab, shown.pane, number),
        "prompt": None,
        "verdicts": [],
        "missing": [],
        "given": any(own.given for own in answers_to(tab, shown.pane, number)),
    }
    if not isinstance(prompt, Prompt):
        return figures
    facts, moment = experiment.settings.facts, prompt.moment
    limit, preview = _limit(tab, shown, prompt), shown.state == "preview"

    def draw_prompt() -> tuple[list[Whereabouts], list[Evidence | None], Markup, Markup]:
        lines = outline.lines_of(prompt, facts)
        macros = macros_of("outline.html", tab)
        pieces = partial(outline.pieces, facts=facts, system=moment.system)
        strip = outline.strip_of(lines, prompt.tokens, limit, reused)
        return (
            [whereabouts_of(fact, prompt.messages, prompt.sources, moment) for fact in facts],
            [evidence(fact, prompt.messages, moment) for fact in facts],
            macros.draw_strip(strip, limit, prompt.tokens),
            macros.draw_runs(outline.runs_of(lines), shown.pane.id, prompt, pieces, preview),
        )

    # Most of the drawing, and the same from Send until the next turn.
    drawn_from = prompt.messages, prompt.sources, prompt.scores, prompt.tokens, prompt.estimated
    state = drawn_from, moment.history, moment.system, facts, limit, preview, reused
    places, sentences, strip, runs = tab.reused(f"outline {shown.pane.id}", state, draw_prompt)
    asking = [asks_for(moment.question, fact) for fact in facts]
    if answer and not preview:
        figures["verdicts"] = [
            (fact, found if place != "unsaid" else "unsaid", asked)
            for fact, place, asked in zip(facts, places, asking, strict=True)
            if asked and (found := verdict(fact, answer))
        ]
    elif answer and answer.given:
        figures["missing"] = [
            (fact, place)
            for fact, place, asked in zip(facts, places, asking, strict=True)
            if place in ("lost", "outdated") and asked == "surely"
        ]
    return figures | {
        "prompt": prompt,
        "limit": limit,
        "strip": strip,
        "runs": runs,
        "facts": [
            (fact, place, sentence if place in KEPT else None)
            for fact, place, sentence in zip(facts, places, sentences, strict=True)
        ],
    }


def _remarks(tab: Tab, shown: Shown, strategy: Strategy, number: int) -> list[str]:
    """On the notes in the prompt that is shown and, at the last turn, on those for the next."""
    held = [shown.prompt.moment.notes] if isinstance(shown.prompt, Prompt) else []
    if number >= len(tab.experiment.turns) - 1:
        held.append(shown.pane.notes)
    key = notes_key(strategy)
    remarks = [remark for notes in held if key in notes for remark in strategy.remarks(notes[key])]
    return list(dict.fromkeys(remarks))


def _limit(tab: Tab, shown: Shown, prompt: Prompt) -> int | None:
    """The simulated limit, or the model's own once it is near enough to draw."""
    asked = shown.answer if shown.state != "preview" else None
    simulated = (asked or tab.experiment.settings).context_limit
    own = shown.call.context if asked and shown.call else tab.chat.model.context
    if shown.answer and shown.answer.given:  # the lab's model had no part in this turn
        own = None
    near = own if own and own < 2 * prompt.tokens else None
    return min(filter(None, [simulated, near]), default=None)


def _waiting_for(tab: Tab, shown: Shown) -> str:
    """The key of a text, while a live reply has not begun."""
    if shown.state != "sending" or not isinstance(shown.prompt, Prompt):
        return ""
    if shown.call is None:
        return "waiting_for_model" if tab.chat.model.status.preparing else "waiting_reading"
    return "waiting_turn" if tab.chat.model.is_queued(shown.call) else "waiting_reading"


def _strategy(memory: str) -> Strategy | None:
    try:
        return parse_memory(memory)
    except Problem:  # an imported thread may name a strategy that is not loaded here
        return None


def try_memory(tab: Tab, pane: str, value: str, setting: str = "", at: float = 0) -> None:
    """While a slider is held. `at` is the browser's clock, since events can overtake each other."""
    chosen = named(tab, pane)
    if at and at < tab.view.slid_at:
        return
    tab.view.slid_at = at
    if setting:
        memory = changed(tab.memory_of(chosen, chosen_turn(tab)), setting, value)
    else:
        memory = chosen.specs.get(value) or parse_memory(value).spec
    tab.view.trying[pane] = Trial(memory, chosen.memory)


def set_memory(tab: Tab, pane: str, value: str, setting: str = "", at: float = 0) -> None:
    """It holds for the next turns too. In a lesson, which must stay as written, it is a preview."""
    try_memory(tab, pane, value, setting, at)
    if not tab.in_lesson and pane in tab.view.trying:
        tab.keep_what_is_tried(pane)
        tab.chat.look_ahead()


def use_memory(tab: Tab, pane: str, memory: str) -> None:
    """As `set_memory`, for a whole spec."""
    tab.view.trying[pane] = Trial(memory, named(tab, pane).memory)
    if not tab.in_lesson:
        tab.keep_what_is_tried(pane)


def undo_memory(tab: Tab, pane: str) -> None:
    for answer in answers_to(tab, named(tab, pane), chosen_turn(tab))[:1]:
        use_memory(tab, pane, answer.memory)


def ask_again(tab: Tab, pane: str, memory: str, turn: str) -> None:
    chosen, number = named(tab, pane), int(turn) - 1
    if answers_to(tab, chosen, number):
        tab.visitor.start(
            tab.chat, asides.ask_again(tab.chat, number, {chosen: parse_memory(memory)})
        )


def add_pane(tab: Tab) -> None:
    panes = tab.experiment.settings.panes
    if tab.chat in tab.visitor.work:  # a new pane would miss the turn that is under way
        raise Problem("visitor_busy")
    if len(panes) < MOST_PANES:
        new = PaneSetting(id=new_id(), memory="window:k=1", copy_of=panes[0].id)
        tab.change(panes=[*panes, new])


def remove_pane(tab: Tab, pane: str) -> None:
    chosen = named(tab, pane)
    if others := [other for other in tab.experiment.settings.panes if other.id != chosen.id]:
        tab.change(panes=others)


def restore_pane(tab: Tab, pane: str) -> None:
    """The log has kept its history, which is whole until the others take a turn without it."""
    removed, panes = tab.experiment.state.removed, tab.experiment.settings.panes
    if tab.chat in tab.visitor.work:
        raise Problem("visitor_busy")
    if removed is None or removed[1].id != pane:
        raise Problem("undo_too_late")
    place, setting = removed
    tab.change(panes=[*panes[:place], setting, *panes[place:]])


def named(tab: Tab, pane: str) -> Pane:
    if found := next((one for one in tab.experiment.panes if one.id == pane), None):
        return found
    raise Problem("pane_gone")
