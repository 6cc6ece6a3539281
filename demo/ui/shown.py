"""What a pane shows on the chosen turn: a call's record, a call under way, or a preview."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from demo.analysis.caching import shared_start
from demo.analysis.figures import upkeep_calls
from demo.lab.asking import LiveTurn
from demo.lab.events import Answer
from demo.lab.pane import Pane
from demo.lab.prompts import Moment, Prompt
from demo.lab.specs import notes_key, parse_memory
from demo.models.call import Call
from demo.texts import Notice, Problem, notice
from demo.ui.tab import Tab
from memory_strategies.tokens import TokenCounter


@dataclass(frozen=True)
class Shown:
    pane: Pane
    memory: str  # the setting that chose the prompt
    state: Literal["sent", "sending", "preview", "unsent"]
    prompt: Prompt | Notice  # or why there is none
    answer: Answer | None = None  # beside a preview, the one that another setting produced
    call: Call | None = None
    again: bool = False  # the answer was asked for afterwards, and is in no history
    mishap: Notice | None = None  # why asking again failed


def chosen_turn(tab: Tab) -> int:
    """From 0. One past the log's last stands for a turn being answered, or for an empty chat."""
    live = tab.chat.live
    last = max(len(tab.experiment.turns) - 1, _number_of(live, tab) if live else 0)
    return last if tab.view.turn is None else min(tab.view.turn, last)


def live_on(tab: Tab, number: int) -> LiveTurn | None:
    live = tab.chat.live
    return live if live and _number_of(live, tab) == number else None


def moment_of(tab: Tab, pane: Pane, number: int) -> Moment:
    turns, live = tab.experiment.turns, live_on(tab, number)
    if number < len(turns) and turns[number].turn in pane.answers:
        return Moment.at(tab.experiment, pane, number)
    return Moment.now(tab.experiment, pane, live.question if live else "", tab.chat.profiles)


def answers_to(tab: Tab, pane: Pane, number: int) -> list[Answer]:
    """The pane's answer on that turn, and then each time that it was asked again."""
    turns = tab.experiment.turns[number : number + 1]
    own = [pane.answers[turn.turn] for turn in turns if turn.turn in pane.answers]
    asides = [a for a in list(tab.experiment.asides) if (a.kind, a.turns) == ("what_if", number)]
    again = [answer for aside in asides for answer in aside.answers] if own else []
    # On a turn that came with the chat every pane has one history, so they share their answers.
    return own + [answer for answer in again if answer.pane == pane.id or own[0].given]


def answer_shown(answers: list[Answer], memory: str) -> Answer | None:
    """The last reply that this setting got, or else the turn's own answer."""
    replies = (a for a in reversed(answers) if a.memory == memory and a.reply and a.call)
    return next(replies, answers[0] if answers else None)


def own_calls(tab: Tab, pane: Pane, number: int) -> list[Call]:
    """The memory's calls on a turn. If its reply came with the chat, they were made afterwards."""
    calls = upkeep_calls(tab.experiment, pane, number)
    answers = answers_to(tab, pane, number)
    if answers and answers[0].given:
        with suppress(Problem):  # an imported thread may name a strategy that is not loaded
            key = notes_key(parse_memory(tab.memory_of(pane, number)))
            with_this_turn = answers[0].history_count + 2
            for update in pane.afterwards:
                if update.key == key and update.history_count == with_this_turn:
                    calls += update.calls
    return calls


def shown_in(tab: Tab, pane: Pane, number: int) -> Shown:
    answers, memory = answers_to(tab, pane, number), tab.memory_of(pane, number)
    live = live_on(tab, number)
    if live and pane.id in live.answers:
        if live.answers[pane.id].memory == memory:
            return _under_way(tab, pane, live)
        if not answers:  # the slider was moved while the first reply is being written
            return Shown(pane, memory, "preview", _preview(tab, pane, number, memory))

    answer = answer_shown(answers, memory)
    call = answer.call if answer else None
    tries = [one for one in answers if one.memory == memory]
    mishap = tries[-1].error if tries and tries[-1] is not answer else None
    if answer is None or answer.given or answer.memory != memory:
        preview = _preview(tab, pane, number, memory)
        return Shown(pane, memory, "preview", preview, answer, call, mishap=mishap)
    if call is None:
        preview = _preview(tab, pane, number, memory)
        return Shown(pane, memory, "unsent", preview, answer, mishap=mishap)
    sent = tab.remembered(
        f"sent {pane.id}",
        (number, call.id),
        lambda: Prompt.sent(call, moment_of(tab, pane, number), answer.scores),
    )
    again = answer is not answers[0]
    return Shown(pane, memory, "sent", sent, answer, call, again, mishap)


def reused_start(tab: Tab, shown: Shown, number: int) -> int:
    """The tokens that its prompt begins with, and that its prompt on the turn before did too."""
    answers = answers_to(tab, shown.pane, number - 1) if number else []
    if not answers or not isinstance(shown.prompt, Prompt):
        return 0
    before: Call | Prompt | Notice | None = answers[0].call
    is_tried = shown.state == "preview" or shown.again
    if answers[0].given or (is_tried and answers[0].memory != shown.memory):
        before = _preview(tab, shown.pane, number - 1, shown.memory, "preview before")
    if not isinstance(before, Call | Prompt):
        return 0
    return shared_start(before.messages, shown.prompt.messages).shared


def _under_way(tab: Tab, pane: Pane, live: LiveTurn) -> Shown:
    answer = live.answers[pane.id]
    needs_notes = pane.id in tab.chat.upkeep.awaited_by
    waiting = notice("waiting_notes" if needs_notes else "waiting_prompt")
    return Shown(
        pane,
        answer.memory,
        "unsent" if answer.error else "sending",
        live.round.prompts.get(pane.id) or answer.error or waiting,
        answer,
        live.round.so_far(answer),
        again=live.again is not None,
    )


def _preview(
    tab: Tab, pane: Pane, number: int, memory: str, name: str = "preview"
) -> Prompt | Notice:
    counter, moment = tab.chat.counter, moment_of(tab, pane, number)
    state = number, memory, counter, moment.question, moment.profile
    built = tab.soon(f"{name} {pane.id}", state, lambda: _build(memory, moment, counter))
    return built or notice("waiting_prompt")


def _build(memory: str, moment: Moment, counter: TokenCounter) -> Prompt | Notice:
    """By the code that builds a prompt to send, with the counts of the model that would get it."""
    try:
        return Prompt.preview(parse_memory(memory), moment, counter)
    except Problem as problem:
        return problem.notice


def _number_of(live: LiveTurn, tab: Tab) -> int:
    turns = tab.experiment.turns
    if live.again is not None:
        return live.again
    is_retry = bool(turns) and turns[-1].turn == live.turn
    return len(turns) - 1 if is_retry else len(turns)
