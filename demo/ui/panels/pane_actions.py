"""What a pane's controls do: try a setting, keep it, ask again, and add or remove a pane."""

from demo.lab import asides
from demo.lab.events import PaneSetting
from demo.lab.limits import MOST_PANES
from demo.lab.pane import Pane
from demo.lab.specs import kind_of, parse_memory
from demo.models.call import new_id
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.controls import changed
from demo.ui.shown import answers_to, chosen_turn, conversation_on
from demo.ui.tab import Tab, Trial


def add(page: Page) -> None:
    page.actions(set_memory, undo_memory, ask_again, add_pane, remove_pane, restore_pane)
    page.actions(try_memory, on_thread=False)


def try_memory(tab: Tab, pane: str, value: str, setting: str = "", at: float = 0) -> None:
    """While a slider is held. `at` is the browser's clock, since events can overtake each other."""
    chosen = named(tab, pane)
    if at and at < tab.view.slid_at:
        return
    tab.view.slid_at = at
    if setting:
        number = chosen_turn(tab)
        spec = tab.memory_of(chosen, number)
        conversation = conversation_on(tab, chosen, number, parse_memory(spec))
        memory = changed(spec, setting, value, conversation)
    else:
        memory = chosen.specs.get(value) or parse_memory(value).spec
    tab.view.trying[pane] = Trial(memory, chosen.memory)


def set_memory(tab: Tab, pane: str, value: str, setting: str = "", at: float = 0) -> None:
    """It holds for the next turns too. In a lesson or on an earlier turn, it is only a preview."""
    try_memory(tab, pane, value, setting, at)
    if not tab.in_lesson and tab.view.turn is None and pane in tab.view.trying:
        tab.keep_what_is_tried(pane)
        tab.chat.look_ahead()
        _keep_for_new_threads(tab, only_a_setting=bool(setting))


def use_memory(tab: Tab, pane: str, memory: str) -> None:
    """Give the pane a whole spec. In a lesson, which must stay as written, it is a preview."""
    tab.view.trying[pane] = Trial(memory, named(tab, pane).memory)
    if not tab.in_lesson:
        tab.keep_what_is_tried(pane)


def undo_memory(tab: Tab, pane: str) -> None:
    """Show the turn as it was sent. Only on the last does that put the pane's setting back."""
    answers = answers_to(tab, named(tab, pane), chosen_turn(tab))
    if tab.view.turn is not None:
        tab.view.trying.pop(pane, None)
    elif answers:
        was_of_its_kind = kind_of(named(tab, pane).memory) == kind_of(answers[0].memory)
        use_memory(tab, pane, answers[0].memory)
        _keep_for_new_threads(tab, only_a_setting=was_of_its_kind)


def ask_again(tab: Tab, pane: str, memory: str, turn: str) -> None:
    chosen, number = named(tab, pane), int(turn) - 1
    if answers_to(tab, chosen, number):
        asked = {chosen: parse_memory(memory)}
        tab.visitor.start(tab.chat, asides.ask_again(tab.chat, number, asked, tab.context_window))


def add_pane(tab: Tab) -> None:
    panes = tab.experiment.settings.panes
    if tab.chat in tab.visitor.work:  # a new pane would miss the turn that is under way
        raise Problem("visitor_busy")
    if len(panes) < MOST_PANES:
        new = PaneSetting(id=new_id(), memory="window:k=1", copy_of=panes[0].id)
        tab.change(panes=[*panes, new])
        _keep_for_new_threads(tab)


def remove_pane(tab: Tab, pane: str) -> None:
    chosen = named(tab, pane)
    if others := [other for other in tab.experiment.settings.panes if other.id != chosen.id]:
        tab.change(panes=others)
        _keep_for_new_threads(tab)


def restore_pane(tab: Tab, pane: str) -> None:
    """The log has kept its history, which is whole until the others take a turn without it."""
    removed, panes = tab.experiment.state.removed, tab.experiment.settings.panes
    if tab.chat in tab.visitor.work:
        raise Problem("visitor_busy")
    if removed is None or removed[1].id != pane:
        raise Problem("undo_too_late")
    place, setting = removed
    tab.change(panes=[*panes[:place], setting, *panes[place:]])
    _keep_for_new_threads(tab)


def _keep_for_new_threads(tab: Tab, only_a_setting: bool = False) -> None:
    """The user has arranged these panes, unless they were a lesson's."""
    settings = tab.experiment.settings
    if only_a_setting and settings.example:  # its sliders are there to be tried
        return
    if not (settings.lesson or settings.branch_of) and len(settings.panes) <= MOST_PANES:
        tab.visitor.preferences.choose("panes", settings)


def named(tab: Tab, pane: str) -> Pane:
    if found := next((one for one in tab.experiment.panes if one.id == pane), None):
        return found
    raise Problem("pane_gone")
