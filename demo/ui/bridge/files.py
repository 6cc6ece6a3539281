"""Files from the browser. They travel inside events, and are never put on a route."""

import base64

from demo.texts import Problem


def decode_upload(content: str | None, limit: int) -> bytes:
    """The browser sends no content for a file that it can see is too large."""
    if content is None or len(content) > limit * 4 // 3 + 4:
        raise Problem("upload_too_big", limit=limit // 1_000_000)
    return base64.b64decode(content)
