"""The panes: each is a memory's conversation, or the exact prompt that it sent."""

from dataclasses import replace
from typing import Any

from markupsafe import Markup

from demo.analysis.colours import colours_of
from demo.analysis.facts.whereabouts import KEPT
from demo.lab.events import Labelled
from demo.lab.limits import MOST_PANES
from demo.lab.prompts import Prompt
from demo.lab.specs import kind_of, state_key
from demo.ui.bridge.page import Page
from demo.ui.contents import Contents, cached_prefix, contents_of
from demo.ui.controls import difference, settings_of, slider_in, strategy_names
from demo.ui.exact_prompt import ExactPrompt
from demo.ui.markup import as_markdown, as_plain
from demo.ui.render import macros_of, render
from demo.ui.shown import (
    Shown,
    answers_to,
    call_count,
    chosen_call,
    chosen_turn,
    conversation_on,
    counter_on,
    imported_reply,
    previous_prompt,
    shown_in,
    update_calls,
)
from demo.ui.tab import Tab
from demo.ui.transcript import Bubble, bubbles_of, current_turn, stretches_of

MORE_LISTED = 100  # messages
MOST_STREAMED = 60  # messages of a pane that is sent again with every few words of its reply


def add(page: Page) -> None:
    page.row(draw, "panes", MOST_PANES)
    page.actions(list_more, on_thread=False)


def list_more(tab: Tab) -> None:
    tab.view.listed_count += MORE_LISTED


def draw(tab: Tab) -> list[str]:
    number = chosen_turn(tab)
    every = [shown_in(tab, pane, number) for pane in tab.experiment.panes]
    colours = colours_of([shown.memory for shown in every])
    mixed = len({shown.call.recorded for shown in every if shown.call}) > 1
    drawn = [_pane(tab, shown, number, n, colours[n], mixed) for n, shown in enumerate(every)]
    if tab.layout == "overview":
        drawn[0] = render("imported.html", tab, reply=imported_reply(tab, number)) + drawn[0]
    return drawn


def _pane(tab: Tab, shown: Shown, number: int, place: int, colour: str, mixed: bool) -> str:
    """This runs at every redraw while the model works, so it draws only if `values` changed."""
    strategy, call, model = shown.strategy, shown.call, tab.chat.model
    is_plain = tab.shows_the_example and tab.layout != "prompts"  # a newcomer's first screen
    # A long exact prompt is too much to send again with every few words of its reply.
    streams = call and (tab.layout != "prompts" or len(call.messages) <= MOST_STREAMED)
    values = {
        "shown": shown,
        "turn": number + 1,
        "place": place,
        "colour": colour,
        "tag": _tag(shown, says_who_replied=mixed or tab.narrow),
        "so_far": call.reply if call and streams else "",
        "thinking": call.thinking if call and streams else "",
        "outcome": shown.answer and (shown.answer.reply, shown.answer.error),
        "waiting": _waiting_for(tab, shown),
        "reading": model.reading_progress(call) if call and shown.state == "sending" else None,
        "countdown": model.pause.waiting,
        "updating": strategy and strategy.needs_model and tab.chat.updater.is_updating(shown.pane),
        "caveat": strategy.caveat() if strategy else "",
        "remarks": _remarks(tab, shown, number),
        "cached_tokens": 0 if is_plain else cached_prefix(tab, shown, number),
        "busy": tab.chat in tab.visitor.work,
        "has_model": model.status.stage != "failed",
        "chosen_call": chosen_call(tab, number),
        "live_question": tab.live_turn and tab.live_turn.question,
        "choices": (tab.layout, tab.as_one_text, tab.view.listed_count),
    }

    def draw_afresh() -> str:
        parts = _controls(tab, shown, number) | _body(tab, shown, number)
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


def _can_ask(tab: Tab, shown: Shown, number: int, contents: Contents | None) -> bool:
    """Whether asking would bring a reply that is not on screen already."""
    if tab.chat.model.status.stage == "failed" or contents is None or contents.overflows:
        return False
    if chosen_call(tab, number) < call_count(tab, number) - 1:  # the lab's model is given no tools
        return False
    if shown.state == "recorded":
        return not tab.chat.playable.model
    return shown.state == "preview" and shown.answer is not None


def _controls(tab: Tab, shown: Shown, number: int) -> dict[str, Any]:
    strategy, answer, names = shown.strategy, shown.answer, strategy_names(tab)
    own = next(iter(answers_to(tab, shown.pane, number)), None)
    slider, kind = slider_in(tab, shown, number), kind_of(shown.memory)
    written = filter(None, shown.memory.partition(":")[2].split(","))
    state = shown.pane.states.get(state_key(strategy), {}) if strategy else {}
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
        "is_imported": own and own.imported,
        "next_state": strategy.notes_as_text(state) if strategy and state else "",
    }


def _body(tab: Tab, shown: Shown, number: int) -> dict[str, Any]:
    contents, facts = contents_of(tab, shown), tab.experiment.settings.facts
    asked = [one for one in contents.tracked if one.asked] if contents else []
    body: dict[str, Any] = {
        "contents": contents,
        "own_calls": update_calls(tab, shown, number),
        "labelled": _label_of(tab, shown, number),
        "missing": [one for one in asked if one.place not in KEPT],
        "can_ask": _can_ask(tab, shown, number, contents),
        "as_markdown": lambda text: as_markdown(text, facts),
    }
    if tab.layout == "chats":
        body["transcript"] = _transcript(tab, shown, number, contents)
        reply, counter = imported_reply(tab, number), counter_on(tab, shown.pane, number)
        body["imported"] = bubbles_of(reply, counter, f"reply-{number}-{chosen_call(tab, number)}")
        body["as_plain"] = lambda text: as_plain(text, facts)
    elif tab.layout == "prompts" and contents:
        answers = answers_to(tab, shown.pane, number)
        own_call = shown.call if shown.state != "preview" else None
        template = next((a.call.template for a in [shown.answer, *answers] if a and a.call), None)
        previous = previous_prompt(tab, shown, number)
        body["exact"] = ExactPrompt(contents.prompt, own_call, template, previous)
    return body


def _label_of(tab: Tab, shown: Shown, number: int) -> Labelled | None:
    turn = next(iter(tab.experiment.turns[number : number + 1]), None)
    return tab.experiment.label_of(number, turn.question, shown.answer) if turn else None


def _transcript(tab: Tab, shown: Shown, number: int, contents: Contents | None) -> Markup:
    """All that stands above the reply."""
    experiment, pane, facts = tab.experiment, shown.pane, tab.experiment.settings.facts
    listed_count, is_preview = tab.view.listed_count, shown.state == "preview"
    drawn: dict[tuple[object, ...], Markup] = tab.reused("messages", facts, dict)

    def html_of(bubble: Bubble) -> Markup:
        key = bubble.role, bubble.text
        if key not in drawn:
            as_html = as_markdown if bubble.role == "assistant" else as_plain
            drawn[key] = as_html(bubble.text, facts)
        return drawn[key]

    def draw_afresh() -> Markup:
        conversation = (
            contents.prompt.conversation if contents else conversation_on(tab, pane, number, None)
        )
        stretches = stretches_of(experiment, pane, number, conversation, contents, listed_count)
        if _left_out(tab, shown):  # then the summary does not stand for all that was not sent
            stretches = [replace(stretch, is_replaced=False) for stretch in stretches]
        asked = current_turn(conversation, contents, number)
        macros = macros_of("chat.html", tab)
        return Markup(macros.transcript(pane.id, stretches, asked, html_of, is_preview))

    live_question = tab.live_turn and tab.live_turn.question
    state = contents, number, chosen_call(tab, number), listed_count, is_preview, live_question
    return tab.remembered(f"transcript {pane.id}", state, draw_afresh)


def _remarks(tab: Tab, shown: Shown, number: int) -> list[str]:
    """On the prompt that is shown and, at the last turn, on the memory's state for the next."""
    if (strategy := shown.strategy) is None:
        return []
    states = [shown.prompt.conversation.notes] if isinstance(shown.prompt, Prompt) else []
    if number >= len(tab.experiment.turns) - 1:
        states.append(shown.pane.states.get(state_key(strategy), {}))
    remarks = [remark for state in states if state for remark in strategy.remarks(state)]
    return list(dict.fromkeys(filter(None, [_left_out(tab, shown), *remarks])))


def _left_out(tab: Tab, shown: Shown) -> str:
    strategy, prompt = shown.strategy, shown.prompt
    if strategy is None or not isinstance(prompt, Prompt):
        return ""

    def ask() -> str:
        try:
            return strategy.left_out(prompt.conversation)
        except Exception:  # the budget is too small for any prompt, or a student's strategy fails
            return ""

    return tab.remembered(f"left out {shown.pane.id}", prompt, ask)


def _waiting_for(tab: Tab, shown: Shown) -> str:
    """The key of a text, while a live reply is not on screen."""
    model, call = tab.chat.model, shown.call
    if shown.state != "sending" or not isinstance(shown.prompt, Prompt):
        return ""
    if model.pause.waiting and (call is None or call.error):
        return "waiting_for_provider"
    if call is None:
        return "waiting_for_model" if model.status.preparing else "waiting_reading"
    if call.reply or call.thinking:
        return "waiting_writing"
    return "waiting_turn" if model.is_queued(call) else "waiting_reading"
