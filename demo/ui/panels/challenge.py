"""The challenge: build a memory from rules, submit it, and see how it does on another chat."""

import asyncio
import secrets

from demo.analysis.cost.prices import PRICED_MODELS, Prices
from demo.classroom.events import Challenged, Joined, Submitted, Tested
from demo.classroom.holding_back import unseen_chats
from demo.classroom.room import Room
from demo.classroom.scores import BUDGETS, Trial, score_of, standings, tells_them_apart, to_beat
from demo.classroom.state import Challenge
from demo.lab.specs import parse_memory
from demo.lessons.recorded import recorded_sample
from demo.lessons.sample_conversations import all_samples
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.controls import settings_of, strategy_names, with_setting
from demo.ui.panels import scoreboard, turn
from demo.ui.render import render
from demo.ui.roles import attended, class_counter, is_teaching, taught
from demo.ui.tab import Tab
from memory_strategies import Rules, Strategy
from memory_strategies.tokens import TokenCounter

LEADERS = 6  # so many fit on a projector


def add(page: Page) -> None:
    page.html(draw_controls, "challenge-controls")
    page.html(draw_builder, "builder")
    page.html(draw_leaderboard, "leaderboard")
    page.html(draw_transcript, "challenge-chat")
    page.actions(set_challenge, score_unseen, try_rule, submit_rules, open_entry, on_thread=False)


def _room(tab: Tab) -> Room | None:
    """The class, or for a student alone a room in which they are the teacher too."""
    room = tab.visitor.room or tab.visitor.practice
    is_joining = room and tab.in_class.invited_to not in ("", room.state.code)
    return None if is_joining else room


def _led(tab: Tab) -> Room:
    if is_teaching(tab) and taught(tab).state.open_poll:  # the phones are on that
        raise Problem("vote_is_open")
    return tab.visitor.practice if tab.visitor.practice and not tab.visitor.room else taught(tab)


def _on_screen(tab: Tab) -> tuple[Room, Challenge] | None:
    room = _room(tab)
    if room is None or (challenge := room.state.challenge) is None:
        return None
    is_shown = room.teacher == tab.visitor.id or (
        room.state.activity is challenge and tab.visitor.student in room.state.present
    )
    return (room, challenge) if is_shown else None


def _try_of(tab: Tab, room: Room, challenge: Challenge, shown: str = "") -> Strategy:
    """The latest, which may be ahead of the screen. After a restart only the screen has it."""
    entry = challenge.entries.get(
        tab.visitor.student, f"rules:max_tokens={challenge.set_as.budget}"
    )
    return room.tries.get((challenge.number, tab.visitor.student)) or parse_memory(shown or entry)


def _allowed(memory: Strategy, challenge: Challenge) -> Strategy:
    if not isinstance(memory, Rules) or memory.max_tokens > challenge.set_as.budget:
        raise Problem("class_over_budget", budget=challenge.set_as.budget)
    return memory


def _unseen(tab: Tab, room: Room) -> set[str]:
    """Not a sample conversation that the teacher has opened, since the class may have seen it."""
    opened = {chat.experiment.settings.consultation for chat in tab.visitor.chats.values()}
    return unseen_chats(room.state) - opened


def draw_controls(tab: Tab) -> str:
    room = _room(tab)
    if room is None or room.teacher != tab.visitor.id or room.state.is_closed:
        return ""
    return render(
        "challenge_controls.html",
        tab,
        challenge=room.state.challenge,
        alone=room is tab.visitor.practice,
        chats=dict(
            sorted(all_samples().items(), key=lambda chat: chat[0] in room.state.chats_played)
        ),
        budgets=BUDGETS,
        has_unseen=bool(_unseen(tab, room)),
    )


def draw_builder(tab: Tab) -> str:
    if not (found := _on_screen(tab)):
        return ""
    (room, challenge), me = found, tab.visitor.student
    if me not in room.state.students or challenge.tested_on or room.state.is_closed:
        return ""
    tried, trial = _try_of(tab, room, challenge), Trial.of(challenge, class_counter(tab))
    return render(
        "challenge_builder.html",
        tab,
        challenge=challenge,
        title=all_samples()[trial.chat].title[trial.language],
        memory=tried.spec,
        settings=settings_of(tried),
        score=score_of(tried.spec, trial),
        entry=challenge.entries.get(me),
        to_beat={memory: score_of(memory, trial) for memory in to_beat(trial)},
    )


def draw_leaderboard(tab: Tab) -> str:
    """A student is sent it only once the entries are closed."""
    if not (found := _on_screen(tab)):
        return ""
    (room, challenge), counter = found, class_counter(tab)
    if not (challenge.tested_on or (room.teacher == tab.visitor.id and room is tab.visitor.room)):
        return ""
    first = standings(challenge, counter)
    last = standings(challenge, counter, challenge.tested_on) if challenge.tested_on else first
    mine = ("", tab.visitor.student)  # the lab's own memories are always in sight too
    return render(
        "challenge_board.html",
        tab,
        challenge=challenge,
        nicknames=room.state.students,
        present=room.state.present,
        standings=last,
        leading=[one for n, one in enumerate(last) if n < LEADERS or one.student in mine],
        before={(one.student, one.memory): one for one in first},
        titles={name: one.title[challenge.set_as.language] for name, one in all_samples().items()},
        names=dict(strategy_names(tab)),
    )


def draw_transcript(tab: Tab) -> str:
    found = _on_screen(tab)
    if not found or tab.visitor.student not in found[0].state.students or found[1].tested_on:
        return ""
    set_as = found[1].set_as

    def draw() -> str:
        exchanges = all_samples()[set_as.chat].exchanges(set_as.language)
        return render("challenge_chat.html", tab, said=exchanges)

    return tab.reused("challenge chat", set_as, draw)


async def set_challenge(tab: Tab, chat: str, budget: str) -> None:
    room = _led(tab)
    if chat not in all_samples() or budget not in map(str, BUDGETS):
        raise Problem("choice_gone")
    if room is tab.visitor.practice:
        tab.visitor.check_room()
        await room.add(Joined(student=tab.visitor.id, nickname=tab.t("class_you")))
    prices = Prices(PRICED_MODELS[0], fixed_rule=Prices(PRICED_MODELS[0]).rule)
    set_as = {"chat": chat, "language": tab.language, "budget": budget, "prices": prices}
    await room.add(Challenged.model_validate(set_as | {"counted_as_recorded": True}))
    tab.screen.signal("show", "challenge-controls")


async def score_unseen(tab: Tab) -> None:
    """The chat is drawn by lot only now, so nobody can have built a memory for it."""
    room = _led(tab)
    if challenge := room.state.open_challenge:
        if room is tab.visitor.practice and not challenge.entries:
            await submit_rules(tab, str(challenge.number))  # what is on screen
        unseen = _unseen(tab, room)
        others = unseen or set(all_samples()) - {challenge.set_as.chat}
        chat = await asyncio.to_thread(_drawn_from, sorted(others), challenge, class_counter(tab))
        await room.add(Tested(chat=chat, is_unseen=bool(unseen)))


def _drawn_from(chats: list[str], challenge: Challenge, counter: TokenCounter) -> str:
    return secrets.choice([c for c in chats if tells_them_apart(challenge, counter, c)] or chats)


def _open_challenge(tab: Tab, number: str) -> tuple[Room, Challenge]:
    room = attended(tab, _room(tab))
    challenge = room.state.open_challenge
    if challenge is None or str(challenge.number) != number:
        raise Problem("class_entries_closed")
    return room, challenge


def try_rule(tab: Tab, challenge: str, setting: str, value: str, memory: str = "") -> None:
    room, found = _open_challenge(tab, challenge)
    tried = with_setting(_try_of(tab, room, found, memory), setting, value)
    room.tries[found.number, tab.visitor.student] = _allowed(tried, found)


async def submit_rules(tab: Tab, challenge: str, memory: str = "") -> None:
    room, found = _open_challenge(tab, challenge)
    spec = _allowed(_try_of(tab, room, found, memory), found).spec
    await room.submit(Submitted(student=tab.visitor.student, challenge=found.number, memory=spec))


async def open_entry(tab: Tab, memory: str) -> None:
    """In a pane, on the chat that it was last scored on, where it first lost a fact."""
    if not (found := _on_screen(tab)):
        raise Problem("class_entries_closed")
    set_as = found[1].set_as
    written = await asyncio.to_thread(
        recorded_sample, found[1].tested_on or set_as.chat, set_as.language
    )
    copies = (
        thread
        for thread, chat in tab.visitor.chats.items()
        if chat.experiment.turns == written.turns
        and chat.experiment.settings.context_limit == set_as.budget
    )
    tab.open(next(copies, None) or tab.visitor.import_thread(written))
    tab.experiment.change(context_limit=set_as.budget, facts=written.settings.facts)
    await scoreboard.use_row(tab, memory)
    trial = Trial.of(found[1], class_counter(tab), found[1].tested_on)
    losses = (await asyncio.to_thread(score_of, parse_memory(memory).spec, trial)).losses
    if lost_on := next((loss.turn for loss in losses if loss.turn), None):
        turn.choose_turn(tab, str(lost_on))
