"""Closes the routes of Gradio's that the lab does not use, and bounds what a request may carry.

Uploads and exports travel inside the page's own events, so no file of a visitor's has an address.
The deep-link route would write the contents of every box to disk, the key's included.
"""

import re

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

CLOSED = re.compile(
    r"/(file[=/]|proxy=|(upload|upload_progress|deep_link|process_recording|run-history)(/|$))"
)
MOST_BYTES = 140_000_000  # the largest import, in base64


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            if CLOSED.search(scope["path"]):
                answer = PlainTextResponse("Memory Lab does not serve this route.", 404)
            elif int(headers.get(b"content-length", 0)) > MOST_BYTES:
                answer = PlainTextResponse("The request is too large.", 413)
        await answer(scope, receive, send)
