"""Serves only the routes of Gradio's that the page needs, and bounds what a request may carry.

Uploads and exports travel inside the page's own events, so no file of a visitor's has an address.
Among the routes left closed, the deep link would write every box to disk, the key's included.
"""

import re

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

ALLOWED = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|robots\.txt|(assets|static|svelte)/.+)"
    r"|/gradio_api/(queue/join|queue/data|heartbeat/[^/]+|cancel|info|app_id|startup-events)"
)
MOST_BYTES = 140_000_000  # the largest import, in base64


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
        await answer(scope, receive, send)
