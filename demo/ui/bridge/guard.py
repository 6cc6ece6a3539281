"""Serves only the routes of Gradio's that the page needs, and bounds what a request may carry.

Uploads and exports travel inside the page's own events, so no file of a visitor's has an address.
Among the routes left closed, the deep link would write every box to disk, the key's included.
"""

import re
from urllib.parse import urlsplit

import gradio as gr
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demo.settings import THIS_COMPUTER

ALLOWED = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|robots\.txt|(assets|static|svelte)/.+)"
    r"|/gradio_api/(queue/join|queue/data|heartbeat/[^/]+|cancel|info|app_id|startup-events)"
)
MOST_BYTES = 12_000_000  # a file comes in pieces, and clicks.js sends no text of over 10 MB
OWN_ADDRESSES = {*THIS_COMPUTER, "0.0.0.0"}  # --classroom prints that one


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            route = scope["path"].removeprefix(scope.get("root_path", ""))  # behind a proxy
            if not ALLOWED.fullmatch(route or "/"):
                answer = PlainTextResponse("Memory Lab does not serve this route.", 404)
            elif int(headers.get(b"content-length", 0)) > MOST_BYTES:
                answer = PlainTextResponse("The request is too large.", 413)
        await answer(scope, _bounded(receive), send)


def _bounded(receive: Receive) -> Receive:
    """A request need not declare its length, so what it sends is counted too."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MOST_BYTES:
            raise HTTPException(413, "The request is too large.")
        return message

    return counted


def is_private(request: gr.Request) -> bool:
    """Whether nobody on the network could have read it: it came by HTTPS, or from this computer."""
    # A proxy hides how the browser came, but passes on the address of the page that it was on.
    page = urlsplit(request.headers.get("origin") or str(request.url))
    sender = request.client.host if request.client else ""
    from_here = sender == page.hostname or {sender, page.hostname} <= OWN_ADDRESSES
    return page.scheme == "https" or from_here
