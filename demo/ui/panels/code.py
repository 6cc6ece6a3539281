"""A pane's code, from its menu: a chatbot to take home, or its strategy's own source."""

from demo.formats.code.chatbot import chatbot, source_file
from demo.lab.specs import parse_memory
from demo.ui.bridge.files import download
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.tab import OpenedCode, Tab


def add(page: Page) -> None:
    page.html(draw, "code")
    page.actions(get_chatbot, show_strategy, download_chatbot)
    page.actions(close_code, on_thread=False)


def draw(tab: Tab) -> str:
    if (opened := tab.view.code) is None:
        return ""

    def draw_afresh() -> str:
        strategy = parse_memory(opened.memory)
        if opened.is_chatbot:
            source, graph = _chatbot(tab, opened.memory), []
        else:
            source, graph = source_file(type(strategy)), strategy.graph_nodes()
        return render("code.html", tab, opened=opened, source=source, graph=graph)

    return tab.remembered("code", opened, draw_afresh)


def _chatbot(tab: Tab, memory: str) -> str:
    return chatbot(tab.experiment, parse_memory(memory), tab.chat.model.name, tab.language)


def get_chatbot(tab: Tab, memory: str) -> None:
    tab.view.code = OpenedCode(parse_memory(memory).spec, is_chatbot=True)


def show_strategy(tab: Tab, memory: str) -> None:
    tab.view.code = OpenedCode(parse_memory(memory).spec, is_chatbot=False)


def close_code(tab: Tab) -> None:
    tab.view.code = None


async def download_chatbot(tab: Tab, memory: str) -> None:
    name, source = f"chatbot_{parse_memory(memory).name}.py", _chatbot(tab, memory)
    await download(tab.screen, name, lambda: source)
