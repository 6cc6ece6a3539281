"""The panes: each shows what its memory sent, and the reply that it got."""

from functools import partial
from typing import Any

from markupsafe import Markup

from demo.analysis import outline
from demo.analysis.colours import colours_of
from demo.analysis.cost.figures import total_tokens
from demo.analysis.exchanges import rows_of
from demo.analysis.facts.statements import highlighted
from demo.analysis.facts.whereabouts import KEPT
from demo.lab.limits import MOST_PANES
from demo.lab.prompts import Prompt
from demo.lab.specs import kind_of, state_key
from demo.ui.bridge.page import Page
from demo.ui.contents import Contents, contents_of
from demo.ui.controls import difference, settings_of, slider_in, strategy_names
from demo.ui.render import macros_of, render
from demo.ui.shown import (
    Shown,
    answers_to,
    cached_prefix,
    chosen_turn,
    imported_reply,
    shown_in,
    update_calls,
)
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.row(draw, "panes", MOST_PANES)


def draw(tab: Tab) -> list[str]:
    number = chosen_turn(tab)
    every = [shown_in(tab, pane, number) for pane in tab.experiment.panes]
    colours = colours_of([shown.memory for shown in every])
    mixed = len({shown.call.recorded for shown in every if shown.call}) > 1
    drawn = [_pane(tab, shown, number, n, colours[n], mixed) for n, shown in enumerate(every)]
    if tab.shows_overview:
        drawn[0] = render("given.html", tab, given=imported_reply(tab, number)) + drawn[0]
    return drawn


def _pane(tab: Tab, shown: Shown, number: int, place: int, colour: str, mixed: bool) -> str:
    """This runs at every redraw while the model works, so it draws only if `values` changed."""
    strategy, call = shown.strategy, shown.call
    is_plain = tab.shows_the_example and not tab.exact  # no strip, and no cache
    reused = 0 if is_plain else cached_prefix(tab, shown, number)
    values = {
        "shown": shown,
        "turn": number + 1,
        "place": place,
        "colour": colour,
        "tag": _tag(shown, says_who_replied=mixed or tab.narrow),
        "reply": call.reply if call else "",
        "thinking": call.thinking if call else "",
        "outcome": shown.answer and (shown.answer.reply, shown.answer.error),
        "waiting": _waiting_for(tab, shown),
        "countdown": tab.chat.model.pause.waiting,
        "updating": strategy and strategy.needs_model and tab.chat.updater.is_updating(shown.pane),
        "caveat": strategy.caveat() if strategy else "",
        "remarks": _remarks(tab, shown, number),
        "is_plain": is_plain,
        "reused": reused,
        "busy": tab.chat in tab.visitor.work,
        "can_ask": _can_ask(tab, shown),
        "layout": "reply" if tab.shows_overview else "exact" if tab.exact else "brief",
    }

    def draw_afresh() -> str:
        parts = _controls(tab, shown, number) | _figures(tab, shown, number, reused)
        return render("pane.html", tab, strategy=strategy, **values, **parts)

    return tab.remembered(f"pane {shown.pane.id}", values, draw_afresh)


def _tag(shown: Shown, says_who_replied: bool) -> str:
    if shown.answer and shown.answer.error and shown.answer.error.key == "call_stopped":
        return "preview" if shown.state == "preview" else "stopped"
    if shown.state in ("preview", "recorded", "unsent"):
        return shown.state
    if shown.call and says_who_replied:
        return "recorded" if shown.call.recorded else "live"
    return ""


def _can_ask(tab: Tab, shown: Shown) -> bool:
    """Whether asking would bring a reply that is not on screen already."""
    if tab.chat.model.status.stage == "failed" or not isinstance(shown.prompt, Prompt):
        return False
    if shown.state == "recorded":
        return not tab.chat.playable.model
    return shown.state == "preview" and shown.answer is not None


def _controls(tab: Tab, shown: Shown, number: int) -> dict[str, Any]:
    strategy, answer, names = shown.strategy, shown.answer, strategy_names(tab)
    own = next(iter(answers_to(tab, shown.pane, number)), None)
    slider, kind = slider_in(tab, shown, number), kind_of(shown.memory)
    written = filter(None, shown.memory.partition(":")[2].split(","))
    notes = shown.pane.states.get(state_key(strategy), {}) if strategy else {}
    return {
        "kind": kind,
        "name": dict(names).get(kind, kind),
        "names": names,
        "slider": slider,
        "settings": settings_of(strategy) if strategy else [],
        "unusual": [
            one for one in written if not (slider and one.startswith(f"{slider.setting}="))
        ],
        "replied_with": difference(answer.memory, shown.memory) if answer else "",
        "way_back": difference(own.memory, shown.memory) if own else "",
        "given": own and own.imported,
        "notes": strategy.notes_as_text(notes) if strategy and notes else "",
    }


def _figures(tab: Tab, shown: Shown, number: int, reused: int) -> dict[str, Any]:
    contents, answer = contents_of(tab, shown), shown.answer
    asked = [one for one in contents.tracked if one.asked] if contents else []
    reply = answer.reply.text if answer and answer.reply else ""
    figures: dict[str, Any] = {
        "contents": contents,
        "total": total_tokens(tab.experiment, shown.pane, number + 1) if tab.exact else 0,
        "own_calls": update_calls(tab, shown, number),
        "missing": [one for one in asked if one.place not in KEPT],
        "reply_pieces": highlighted(reply, tab.experiment.settings.facts),
    }
    if contents and not tab.shows_overview:
        preview = shown.state == "preview"
        draw_prompt = partial(_draw_prompt, tab, shown.pane.id, contents, reused, preview)
        state = contents, reused, preview, tab.exact, tab.shows_the_example
        figures["strip"], figures["sent"] = tab.reused(
            f"sent by {shown.pane.id}", state, draw_prompt
        )
    return figures


def _draw_prompt(
    tab: Tab, pane: str, contents: Contents, reused: int, preview: bool
) -> tuple[Markup, Markup]:
    """As a strip, and as a list: of its exchanges, or of its exact messages."""
    prompt, lines, limit = contents.prompt, contents.lines, contents.context_window
    macros, facts = macros_of("outline.html", tab), tab.experiment.settings.facts
    strip = outline.strip_of(lines, prompt.tokens, limit, reused)
    if tab.exact:
        pieces = partial(outline.pieces, facts=facts, system=prompt.conversation.system)
        listed = macros.draw_runs(outline.runs_of(lines), pane, prompt, pieces, preview)
    else:
        listed = macros.draw_exchanges(rows_of([contents.column], contents.marked), preview)
    marked = range(len(facts)) if tab.exact else contents.marked
    return macros.draw_strip(strip, limit, prompt.tokens, marked), listed


def _remarks(tab: Tab, shown: Shown, number: int) -> list[str]:
    """On the notes in the prompt that is shown and, at the last turn, on those for the next."""
    if (strategy := shown.strategy) is None:
        return []
    held = [shown.prompt.conversation.notes] if isinstance(shown.prompt, Prompt) else []
    if number >= len(tab.experiment.turns) - 1:
        held.append(shown.pane.states.get(state_key(strategy), {}))
    remarks = [remark for notes in held if notes for remark in strategy.remarks(notes)]
    return list(dict.fromkeys(remarks))


def _waiting_for(tab: Tab, shown: Shown) -> str:
    """The key of a text, while a live reply has not begun."""
    if shown.state != "sending" or not isinstance(shown.prompt, Prompt):
        return ""
    if tab.chat.model.pause.waiting and (shown.call is None or shown.call.error):
        return "waiting_for_provider"
    if shown.call is None:
        return "waiting_for_model" if tab.chat.model.status.preparing else "waiting_reading"
    return "waiting_turn" if tab.chat.model.is_queued(shown.call) else "waiting_reading"
