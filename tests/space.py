"""What surrounds the lab on a Space: Hugging Face's router, and a class."""

import asyncio

import httpx
import pytest

from demo.visitors.keys import HUGGING_FACE, PROVIDERS
from tests.browser import action, handlers_of
from tests.recording_server import RecordingServer


@pytest.fixture
def router(monkeypatch):
    """A stand-in on loopback, where Hugging Face's models answer."""
    router = RecordingServer()
    monkeypatch.setitem(PROVIDERS, HUGGING_FACE, router.url)
    yield router
    router.close()


def a_class_arrives(url, size=30):
    """What each visitor's page is told, when they all open it at once."""
    handlers = handlers_of(url)

    async def arrive(api, number):
        body = action("redraw", f"es:{number:032}", f"tab{number}", handlers)
        joined = await api.post("/queue/join", json=body)
        if joined.is_error:
            return joined.text
        return (await api.get("/queue/data", params={"session_hash": f"tab{number}"})).text

    async def together():
        options = {"base_url": f"{url}/gradio_api", "trust_env": False, "timeout": 120}
        async with httpx.AsyncClient(**options) as api:
            return await asyncio.gather(*(arrive(api, number) for number in range(size)))

    return asyncio.run(together())
