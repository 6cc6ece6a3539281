"""Chats to experiment on: the sample conversations, the user's own, and a list of questions."""

import asyncio
from textwrap import shorten

from demo.formats import chats
from demo.formats.importing import from_chat, from_json
from demo.lab import batches
from demo.lab.experiment import Experiment
from demo.lab.limits import check_imported, check_message
from demo.lessons.recorded import recorded_sample
from demo.lessons.sample_conversations import all_samples
from demo.models.call import new_id
from demo.texts import Problem, notice
from demo.ui.bridge.files import uploaded
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.tab import Tab

MOST_QUESTIONS = 200
MOST_CHOICES = 2_000


def add(page: Page) -> None:
    page.html(draw, "chats")
    page.html(lambda tab: draw_choice(tab) if tab.tool == "scoreboard" else "", "chat-choice")
    page.actions(open_sample, paste_chat, upload_chat, choose_chat, on_thread=False)
    page.actions(run_questions)


def draw(tab: Tab) -> str:
    if tab.tool != "scoreboard":
        return ""
    offered = all_samples(with_tools=True).values()
    limits = {"limit": chats.MAX_BYTES, "most": MOST_QUESTIONS}
    return render("chats.html", tab, samples=offered, **limits)


def draw_choice(tab: Tab) -> str:
    choices = [
        (key, f"{chat.title} ({len(chat.exchanges)})") for key, chat in tab.chats_read.items()
    ]
    return render("chat_choice.html", tab, choices=choices)


async def open_sample(tab: Tab, name: str) -> None:
    """A copy that has not been touched is opened again."""
    if name not in all_samples(with_tools=True):
        raise Problem("lesson_unknown", name=name, names=", ".join(all_samples(with_tools=True)))
    written = await asyncio.to_thread(recorded_sample, name, tab.language)
    for thread, chat in tab.visitor.chats.items():
        if chat.experiment.journal.entries == written.journal.entries:
            tab.open(thread)
            break
    else:
        tab.open(tab.visitor.import_thread(written))
    tab.show_tool("scoreboard")


async def paste_chat(tab: Tab, text: str) -> None:
    await _read(tab, text)


async def upload_chat(tab: Tab, name: str, content: str | None, start: int = 0) -> None:
    await _read(tab, uploaded(tab, content, start, chats.MAX_BYTES))


async def choose_chat(tab: Tab, value: str) -> None:
    if value in tab.chats_read:
        await _open_chat(tab, tab.chats_read[value])
    elif value:
        raise Problem("choice_gone")


def run_questions(tab: Tab, text: str) -> None:
    questions = [line.strip() for line in text.split("\n") if line.strip()]
    if not 0 < len(questions) <= MOST_QUESTIONS:
        raise Problem("questions_count", count=len(questions), most=MOST_QUESTIONS)
    for question in questions:
        check_message(question)
    if _is_a_chat(text):  # the two buttons share the box
        raise Problem("questions_are_a_chat")
    tab.leave_the_script()
    tab.visitor.start(tab.chat, batches.send_all(tab.chat, questions))
    tab.view.show_the_latest()
    tab.go_to("compare")


def _is_a_chat(text: str) -> bool:
    try:
        return bool(chats.read_chats(text))
    except Problem:
        return False


async def _read(tab: Tab, data: bytes | str) -> None:
    if await asyncio.to_thread(chats.is_experiment, data):
        _open(tab, await asyncio.to_thread(from_json, data))
        return
    found = await asyncio.to_thread(chats.read_chats, data)
    tab.chats_read = {new_id(): chat for chat in found[:MOST_CHOICES]} if found[1:] else {}
    if not tab.chats_read:
        await _open_chat(tab, found[0])
    elif len(found) > MOST_CHOICES:
        tab.view.remarks = [notice("choices_cut", count=len(found), most=MOST_CHOICES)]


async def _open_chat(tab: Tab, chat: chats.OtherChat) -> None:
    chosen = tab.visitor.preferences.chosen
    _open(tab, await asyncio.to_thread(from_chat, chat, tab.visitor.model.counter, **chosen))
    tab.view.remarks = [chat.understood, *chat.remarks]
    if chat.system:
        tab.view.remarks.append(notice("chat_own_system", text=shorten(chat.system, 200)))
    elif chosen.get("system"):
        tab.view.remarks.append(notice("chat_your_system"))


def _open(tab: Tab, experiment: Experiment) -> None:
    check_imported(experiment)
    tab.open(tab.visitor.import_thread(experiment))
