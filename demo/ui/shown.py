"""What a pane shows on the chosen turn: a call's record, a call under way, or a preview."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from demo.analysis.cost.figures import memory_update_calls
from demo.lab.asking import LiveTurn
from demo.lab.conversations import ANY_STRATEGY, conversation_at, conversation_now
from demo.lab.events import Answer
from demo.lab.pane import Pane
from demo.lab.pane_turns import PaneTurns
from demo.lab.prompts import Prompt
from demo.lab.replay import Turn, has_same_texts, replay
from demo.lab.sources import in_runs
from demo.lab.specs import parse_memory, state_key
from demo.models.call import Call, Request
from demo.texts import Notice, Problem, notice
from demo.ui.tab import Tab
from memory_strategies import Conversation, Strategy
from memory_strategies.tokens import TokenCounter


@dataclass(frozen=True)
class Shown:
    pane: Pane
    memory: str  # the setting that chose the prompt
    # "recorded" is a preview whose very prompt a recording answers.
    state: Literal["sent", "sending", "preview", "recorded", "unsent"]
    prompt: Prompt | Notice  # or why there is none
    answer: Answer | None = None  # beside a preview, the one that another setting produced
    call: Call | None = None
    again: bool = False  # the answer was asked for afterwards, and is in no history
    previous: list[BaseMessage] | None = (
        None  # of a replayed prompt: the one that was sent before it
    )

    @property
    def strategy(self) -> Strategy | None:
        return strategy_of(self.memory)


def strategy_of(memory: str) -> Strategy | None:
    try:
        return parse_memory(memory)
    except Problem:  # an imported thread may name a strategy that is not loaded here
        return None


def chosen_turn(tab: Tab) -> int:
    """From 0. One past the log's last stands for a turn being answered, or for an empty chat."""
    live = tab.live_turn
    last = max(len(tab.experiment.turns) - 1, _number_of(live, tab) if live else 0)
    return last if tab.view.turn is None else min(tab.view.turn, last)


def imported_answer(tab: Tab, number: int) -> Answer | None:
    """The one that came with the chat on that turn, if one did. Every pane has the same."""
    answers = (a for turn in tab.experiment.turns[number : number + 1] for a in turn.answers)
    return next((answer for answer in answers if answer.imported), None)


def call_count(tab: Tab, number: int) -> int:
    """More than one only on an agent's turn."""
    answer = imported_answer(tab, number)
    return len(answer.call_places) if answer else 1


def chosen_call(tab: Tab, number: int) -> int:
    """From 0. A turn shows its last call, unless another was chosen."""
    turn, call = tab.view.earlier_call or (None, 0)
    last = call_count(tab, number) - 1
    return min(call, last) if turn == number else last


def live_on(tab: Tab, number: int) -> LiveTurn | None:
    live = tab.live_turn
    return live if live and _number_of(live, tab) == number else None


def conversation_on(tab: Tab, pane: Pane, number: int, strategy: Strategy | None) -> Conversation:
    experiment, live = tab.experiment, live_on(tab, number)
    strategy, counter = strategy or ANY_STRATEGY, counter_on(tab, pane, number)
    if number < len(experiment.turns) and experiment.turns[number].turn in pane.answers:
        then = conversation_at(experiment, pane, number, strategy, counter)
        if answer := imported_answer(tab, number):
            place = answer.call_places[chosen_call(tab, number)]
            return then.with_scratchpad(then.scratchpad[:place])
        return then
    question, profile = live.question if live else "", tab.chat.profiles.facts_for(experiment)
    return conversation_now(experiment, pane, strategy, counter, question, profile)


def turns_of(tab: Tab, pane: Pane) -> PaneTurns:
    def make() -> PaneTurns:
        snapshot = tab.experiment.snapshot()  # a preview reads it in a worker
        return PaneTurns(snapshot, snapshot.panes_by_id[pane.id], tab.chat.counter)

    return tab.remembered(f"turns {pane.id}", tab.chat.counter, make)


def counter_on(tab: Tab, pane: Pane, number: int) -> TokenCounter:
    """The tokenizer that counted a turn, which every pane and slider on its screen uses."""
    turns = turns_of(tab, pane)
    return (
        turns.counter(turns.numbers.index(number)) if number in turns.numbers else tab.chat.counter
    )


def answers_to(tab: Tab, pane: Pane, number: int) -> list[Answer]:
    """The pane's answer on that turn, and then each time that it was asked again."""
    turns = tab.experiment.turns[number : number + 1]
    own = [pane.answers[turn.turn] for turn in turns if turn.turn in pane.answers]
    asides = [a for a in tab.experiment.asides if (a.kind, a.turns) == ("what_if", number)]
    again = [answer for aside in asides for answer in aside.answers] if own else []
    # On a turn that came with the chat every pane has one history, so they share their answers.
    return own + [answer for answer in again if answer.pane == pane.id or own[0].imported]


def imported_reply(tab: Tab, number: int) -> list[BaseMessage]:
    """What the chosen call got in the chat that was imported, and then the results of its tools."""
    answer, chosen = imported_answer(tab, number), chosen_call(tab, number)
    if answer is None:
        return []
    places = [*answer.call_places, len(answer.messages)]
    return answer.messages[places[chosen] : places[chosen + 1]]


def own_calls(tab: Tab, pane: Pane, number: int) -> list[Call]:
    """The memory's calls on a turn. If its reply came with the chat, they were made afterwards."""
    calls = memory_update_calls(tab.experiment, pane, number)
    answers = answers_to(tab, pane, number)
    if answers and answers[0].imported and (strategy := strategy_of(tab.memory_of(pane, number))):
        with_this_turn = answers[0].history_count_after
        for update in pane.afterwards:
            if update.key == state_key(strategy) and update.history_count == with_this_turn:
                calls += update.calls
    return calls


def update_calls(tab: Tab, shown: Shown, number: int) -> list[Call]:
    """The memory's own calls, unless they were made for another setting than the one shown."""
    own = next(iter(answers_to(tab, shown.pane, number)), None)
    is_another = own and not own.imported and shown.state in ("preview", "recorded")
    return [] if is_another else own_calls(tab, shown.pane, number)


def shown_in(tab: Tab, pane: Pane, number: int) -> Shown:
    answers, memory = answers_to(tab, pane, number), tab.memory_of(pane, number)
    live = live_on(tab, number)
    if not (live or tab.experiment.turns) and tab.in_lesson:  # a preview could show what is asked
        return Shown(pane, memory, "preview", notice("no_question_lesson"))
    if live and pane.id in live.answers:
        if live.answers[pane.id].memory == memory:
            return _under_way(tab, pane, live)
        if not answers:  # the slider was moved while the first reply is being written
            return Shown(pane, memory, "preview", _preview(tab, pane, number, memory).prompt)

    own = answers[0] if answers else None
    if own is None or own.imported or own.memory != memory or _shows_a_row(tab, pane, own):
        return _replayed(tab, pane, number, memory, answers)
    if own.call is None:
        replayed = _replayed(tab, pane, number, memory, answers)
        refused = _preview(tab, pane, number, memory, "refused", alone=True).prompt
        return replayed if replayed.state == "sent" else Shown(pane, memory, "unsent", refused, own)
    call = own.call
    sent = tab.remembered(
        f"sent {pane.id}",
        (number, call.id),
        lambda: Prompt.sent(
            call, conversation_on(tab, pane, number, strategy_of(memory)), own.scores
        ),
    )
    answer = _asked_again(answers, memory, sent) or own
    return Shown(pane, memory, "sent", sent, answer, answer.call, again=answer is not own)


def _shows_a_row(tab: Tab, pane: Pane, own: Answer) -> bool:
    """Whether it was opened from a row that was scored under another limit than it ran with."""
    opened = tab.opened_row
    if opened is None or (opened.pane, opened.row.strategy.spec) != (pane.id, own.memory):
        return False
    if own.context_limit == tab.experiment.settings.context_limit:
        return False
    return own.call is None or opened.row.unsent > 0


def _replayed(tab: Tab, pane: Pane, number: int, memory: str, answers: list[Answer]) -> Shown:
    """A reply is shown with the replay's prompt only if it answered that very prompt."""
    prompt, fits, previous = _preview(tab, pane, number, memory)
    if isinstance(prompt, Prompt) and fits:
        if again := _asked_again(answers, memory, prompt):
            return Shown(pane, memory, "sent", prompt, again, again.call, True, previous)
        if recorded := _recorded_answer(tab, pane, memory, prompt, answers):
            return Shown(pane, memory, "recorded", prompt, recorded, recorded.call, True, previous)
    own = answers[0] if answers else None
    return Shown(pane, memory, "preview", prompt, own, own.call if own else None, False, previous)


def _asked_again(answers: list[Answer], memory: str, prompt: Prompt) -> Answer | None:
    for answer in reversed(answers[1:]):
        is_answered = answer.memory == memory and answer.reply
        if is_answered and answer.call and has_same_texts(answer.call.messages, prompt.messages):
            return answer
    return None


def _recorded_answer(
    tab: Tab, pane: Pane, memory: str, preview: Prompt, answers: list[Answer]
) -> Answer | None:
    """What a recording got for this very prompt. Nothing is called, so nothing is logged."""
    chat, settings = tab.chat, tab.experiment.settings
    was_recorded = any(answer.call and answer.call.recorded for answer in answers)
    recordings = chat.recordings if was_recorded else chat.playable
    if not (answers and recordings.model):
        return None

    def look_up() -> Answer | None:
        request = Request("what_if", preview.messages, settings.reply_limit, settings.temperature)
        call = recordings.played(replace(request, sources=in_runs(preview.sources)))
        if call is None:
            return None
        return Answer(
            pane=pane.id,
            memory=memory,
            calls=[call],
            messages=[AIMessage(call.reply)],
            warning=call.cut_warning,
            scores=preview.scores,
        )

    return tab.remembered(f"recorded {pane.id}", preview, look_up)


def previous_prompt(tab: Tab, shown: Shown, number: int) -> list[BaseMessage]:
    """The one that a provider's cache would hold when the prompt that is shown arrives."""
    if shown.previous is not None:
        return shown.previous
    answers = answers_to(tab, shown.pane, number - 1) if number else []
    if not answers:
        return []
    if answers[0].imported:
        replayed = _preview(tab, shown.pane, number - 1, shown.memory, "preview before")
        return replayed.prompt.messages if isinstance(replayed.prompt, Prompt) else []
    return answers[0].call.messages if answers[0].call else []


def _under_way(tab: Tab, pane: Pane, live: LiveTurn) -> Shown:
    answer = live.answers[pane.id]
    needs_notes = pane.id in tab.chat.updater.awaited_by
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


class Preview(NamedTuple):
    prompt: Prompt | Notice  # or why there is none
    fits: bool = False
    previous: list[BaseMessage] | None = None


def _preview(
    tab: Tab, pane: Pane, number: int, memory: str, name: str = "preview", alone: bool = False
) -> Preview:
    """With the setting in force from the first turn or, if `alone`, on this turn only."""
    turns, window, counter = turns_of(tab, pane), tab.context_window, counter_on(tab, pane, number)
    live, chosen = live_on(tab, number), chosen_call(tab, number)

    def work_out() -> Preview:
        try:
            strategy = parse_memory(memory)
            if alone or number not in turns.numbers:
                conversation = conversation_on(tab, pane, number, strategy)
                turn = Turn(conversation, has_tools=tab.experiment.has_tools)
                [call] = replay([turn], strategy, window)
                return Preview(call.prompt(), call.fits)
            last = turns.call_on(number, strategy, window)
            calls = [*last.earlier, last]
            if chosen >= len(calls) and last.problem != notice("preview_needs_notes"):
                return Preview(notice("call_not_reached", call=len(calls)))
            call = calls[min(chosen, len(calls) - 1)]
            return Preview(call.prompt(), call.fits, call.previous)
        except Problem as problem:
            return Preview(problem.notice)

    is_past = number in turns.numbers
    profile = None if is_past else tab.chat.profiles.facts_for(tab.experiment)
    state = number, chosen, memory, counter, live and not is_past and live.question, profile
    return tab.soon(f"{name} {pane.id}", state, work_out) or Preview(notice("waiting_prompt"))


def _number_of(live: LiveTurn, tab: Tab) -> int:
    turns = tab.experiment.turns
    if live.again is not None:
        return live.again
    is_retry = bool(turns) and turns[-1].turn == live.turn
    return len(turns) - 1 if is_retry else len(turns)
