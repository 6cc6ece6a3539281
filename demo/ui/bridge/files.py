"""Files from the browser and to it. They travel inside events, and are never put on a route."""

import asyncio
import base64
import re
from collections.abc import Callable

from demo.reports.folding import fold
from demo.texts import Problem
from demo.ui.bridge.screen import Screen
from demo.ui.tab import Tab

MOST_BYTES = 100_000_000  # the largest limit that any upload has
MOST_TEXT_MEGABYTES = 10  # as in clicks.js


def receive_piece(tab: Tab, content: str, start: int) -> None:
    """All but a file's last piece. A whole file in one event would keep every visitor waiting."""
    tab.pieces = _with_piece(tab, content, start, MOST_BYTES)


def uploaded(tab: Tab, content: str | None, start: int, limit: int) -> bytes:
    """The file that ends with this piece. One that the browser sees is too large has no content."""
    return b"".join(_with_piece(tab, content, start, limit))


def _with_piece(tab: Tab, content: str | None, start: int, limit: int) -> list[bytes]:
    earlier = tab.pieces if start else []  # a new file drops what is left of an unfinished one
    tab.pieces = []
    if content is None or start + len(content.rstrip("=")) * 3 // 4 > limit:
        raise Problem("upload_too_big", limit=limit // 1_000_000)
    if sum(map(len, earlier)) != start:
        raise Problem("upload_broken")
    return [*earlier, base64.b64decode(content)]


def refuse_text(tab: Tab) -> None:
    """The browser asks for this in place of an action whose text is too large to send."""
    raise Problem("text_too_big", limit=MOST_TEXT_MEGABYTES)


async def download(screen: Screen, name: str, write: Callable[[], str]) -> None:
    """It is written in a thread, so that nobody else waits."""
    screen.signal("download", {"name": name, "text": await asyncio.to_thread(write)})


def file_name(title: str) -> str:
    """
    >>> file_name("2 · ¿Qué olvidó/Marta?"), file_name("…")
    ('2-que-olvido-marta', 'chat')
    """
    return "-".join(re.findall(r"\w+", fold(title)))[:60].rstrip("-") or "chat"
