"""Answering an event: a handler changes the lab, and then whatever looks different is sent."""

import asyncio
import inspect
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import gradio as gr
from pydantic import BaseModel, Field, ValidationError

from demo.storage.journal import as_valid_unicode
from demo.texts import LANGUAGES, Problem
from demo.texts.values import refused_value
from demo.ui.bridge.screen import Props
from demo.ui.following import find_the_room, keep_up, news_for
from demo.ui.opening import open_where_it_left_off
from demo.ui.tab import Tab, TabSnapshot
from demo.visitors.lobby import Lobby, id_of

REDRAW_SECONDS = 0.25
SPARING_REDRAW_SECONDS = 0.75  # while the embedded model works: the browser may share its cores
SLOWEST_REDRAW_SECONDS = 2  # each visitor at work slows the others' ticks, so a class is served
SILENCE_SECONDS = 2  # Gradio notices a closed tab only when it has a message to send
PRESUMED_DEAD_SECONDS = 5
CLASS_SECONDS = 0.25  # between two looks at a class
CLASS_SILENCE_SECONDS = 15
MOST_SECRETS = 20

Handler = Callable[..., Any]  # takes the Tab and the event's inputs


@dataclass(frozen=True)
class Action:
    handler: Handler
    on_thread: bool = True  # it is done to the thread that was on screen, or not at all
    by_user: bool = True  # or else the warnings stay, since nobody has read them yet


class Origin(BaseModel):
    """What the tab showed when the user acted, from showing.js."""

    section: str = ""
    thread: str = ""
    turn: str = Field(default="", pattern=r"^[0-9]{0,6}$")  # from 0, unless it is the last
    own_key: bool = False
    projector: bool = False
    layout: Literal["", "chats", "prompts", "overview"] = ""
    scoring_stopped: bool = False
    narrow: bool = False
    address: str = Field(default="", max_length=500)
    listens: bool = False  # it will keep a response open, to hear what its class does
    ticket: str = ""  # of typed text, which the browser puts back unless it is taken
    serial: int = 0  # of an action whose end the browser waits to hear of


@dataclass
class Responder:
    lobby: Lobby
    draw: Callable[[Tab], tuple[dict[str, str], list[tuple[Any, Props]]]]  # panels and controls

    async def respond(
        self,
        identity: str,
        session: str,
        origin: Origin,
        action: Action,
        inputs: Sequence[Any],
        named: dict[str, Any],
        is_private: bool,
    ) -> AsyncIterator[str]:
        tokens, language = parse_identity(identity)
        if not tokens:  # Gradio opens the first section before the browser has said who it is
            return
        try:
            tab = await self._tab(tokens, language, session, origin)
        except Problem as problem:
            raise gr.Error(problem.notice.text(language), print_exception=False) from None
        outcome, tab.is_private = "refused", is_private
        if action.by_user:
            tab.warnings = []
        try:
            async with tab.in_order:
                await _check(tab, origin, action)
            tab.ensure_thread()
            await find_the_room(tab)  # after a restart, a vote may be the first that is heard
            done = action.handler(tab, *as_valid_unicode(inputs), **as_valid_unicode(named))
            if inspect.isawaitable(done):
                await done
            outcome = "taken"
        except Problem as problem:
            tab.warnings.append(problem.notice)
        except ValidationError as error:
            tab.warnings.append(refused_value(error).notice)
        if origin.ticket:
            tab.receipt = f"{origin.ticket} {outcome}"
        if origin.serial:
            tab.screen.signal("answered", {"serial": origin.serial, "outcome": outcome})
        tab.ensure_thread()
        tab.changed.set()

        # One response at a time keeps a tab drawn, so that updates cannot overtake each other. A
        # browser that asks for a redraw may have lost that one, as a phone does when it sleeps.
        silence = math.inf if tab.watched_at is None else time.monotonic() - tab.watched_at
        asks_afresh = origin.listens and not action.by_user and news_for(tab)
        if silence > PRESUMED_DEAD_SECONDS or asks_afresh:
            async for message in self._watch(tab, origin.listens):
                yield message

    async def _watch(self, tab: Tab, listens: bool) -> AsyncIterator[str]:
        """Redraw for as long as something is going on."""
        visitor, spoke_at = tab.visitor, time.monotonic()
        saving: asyncio.Task[None] | None = None
        tab.watcher = watcher = object()
        while tab.watcher is watcher:
            tab.watched_at = visitor.seen = time.monotonic()
            tab.changed.clear()
            tab.ensure_thread()
            busy, trouble = visitor.busy or visitor.model.status.preparing, visitor.store_trouble
            await keep_up(tab)
            news = news_for(tab)
            while visitor.problems:
                tab.warnings.append(visitor.problems.pop(0))
            snapshot = TabSnapshot(tab)
            tab.screen.draw(*await asyncio.to_thread(self.draw, snapshot))
            tab.unfinished = snapshot.unfinished
            message = tab.screen.message()
            if message or time.monotonic() - spoke_at > SILENCE_SECONDS:
                spoke_at = time.monotonic()
                yield message or ""
            if busy or tab.unfinished:
                # A download takes minutes, so a change is saved now. A long chat takes seconds to
                # save, so the redraws go on meanwhile.
                if not trouble and (saving is None or saving.done()):
                    saving = asyncio.create_task(visitor.save())
                await _next_redraw(tab)
                continue
            await visitor.save()
            if tab.changed.is_set() or visitor.store_trouble != trouble:
                continue
            if not (listens and news):
                break
            async for sign_of_life in _until_there_is_news(tab, news):
                yield sign_of_life
            if tab.is_closed:
                break
        if tab.watcher is watcher:
            tab.watched_at = None

    async def _tab(self, tokens: list[str], language: str, session: str, origin: Origin) -> Tab:
        token, *earlier = tokens
        visitor = self.lobby.visitor(token)
        if session not in visitor.tabs:
            for other in earlier:
                await visitor.take_over(id_of(other))
            await visitor.load()
        tab: Tab = visitor.tabs.setdefault(session, Tab(self.lobby, visitor, language, session))
        tab.language, tab.narrow, tab.address = language, origin.narrow, origin.address
        if not tab.thread:
            tab.projector, tab.chosen_layout = origin.projector, origin.layout
            open_where_it_left_off(tab, origin.section, origin.thread)
            if tab.thread == origin.thread:
                tab.view.turn = int(origin.turn) if origin.turn else None
                tab.view.scoring_stopped = origin.scoring_stopped
        return tab


async def _check(tab: Tab, origin: Origin, action: Action) -> None:
    """Refuse an action if the key or the thread that the user saw is no longer there."""
    if origin.own_key:
        await tab.visitor.catch_up()
        if not tab.visitor.own_key.model:
            raise Problem("key_dropped")
    if action.on_thread:
        await tab.return_to(origin.thread or tab.thread)


async def _until_there_is_news(tab: Tab, news: object) -> AsyncIterator[str]:
    """Wait, with nothing drawn, until the class or the user does something."""
    watcher, spoke_at = tab.watcher, time.monotonic()
    while not (tab.changed.is_set() or tab.is_closed) and tab.watcher is watcher:
        with suppress(TimeoutError):
            await asyncio.wait_for(tab.changed.wait(), CLASS_SECONDS)
        tab.watched_at = time.monotonic()
        if (room := tab.visitor.room) and not tab.changed.is_set():
            await room.catch_up()
        if news_for(tab) != news:
            return
        if time.monotonic() - spoke_at > CLASS_SILENCE_SECONDS:
            spoke_at = time.monotonic()
            yield ""


async def _next_redraw(tab: Tab) -> None:
    """Wait for the next tick, or less if the user acts or some work ends."""
    acted = asyncio.create_task(tab.changed.wait())
    either = [acted, *tab.visitor.work.values()]
    at_work = sum(bool(visitor.work) for visitor in tab.lobby.visitors.values())
    tick = min(REDRAW_SECONDS * max(at_work, 1), SLOWEST_REDRAW_SECONDS)
    if tab.lobby.model.needs_the_cores and not tab.unfinished:
        tick = max(tick, SPARING_REDRAW_SECONDS)
    await asyncio.wait(either, timeout=tick, return_when=asyncio.FIRST_COMPLETED)
    acted.cancel()


def parse_identity(identity: str) -> tuple[list[str], str]:
    """The browser's secret, then any that it used before, and its language: see identity.js."""
    language, _, tokens = (identity or "").partition(":")
    secrets = list(dict.fromkeys(tokens.split()))[:MOST_SECRETS]
    return secrets, language if language in LANGUAGES else "en"
