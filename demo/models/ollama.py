"""Ollama, by its own API.

At its OpenAI address, Ollama makes room in a full context by dropping the oldest messages, before
a reply or in the middle of one, and does not say so. Here it can be told not to.
"""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx
from langchain_core.messages import AIMessageChunk

from demo.models.call import Call, Request
from demo.models.failures import Refusal
from demo.texts import Problem


class Ollama:
    def __init__(self, http: httpx.AsyncClient, model: str) -> None:
        self._http, self._model = http, model

    async def ask_context(self) -> int | None:
        """None until the model has been loaded, which its first request does."""
        loaded = (await self._http.get("/api/ps")).raise_for_status().json()["models"]
        contexts = {model["name"].lower(): model.get("context_length") for model in loaded}
        name = self._model.lower()
        return contexts.get(name) or contexts.get(f"{name}:latest")

    async def stream(
        self, request: Request, limit: int, call: Call
    ) -> AsyncIterator[AIMessageChunk]:
        options = {"num_predict": limit, "temperature": request.temperature}
        call.parameters = {"model": self._model, "options": options}
        call.parameters |= {"truncate": False, "shift": False}
        if request.json_schema:
            call.parameters["format"] = request.json_schema
        sending = self._http.stream("POST", "/api/chat", json=call.request(), timeout=None)
        async with sending as response:
            if not response.is_success:
                await response.aread()
                raise Refusal(response.status_code, _reason_in(response))
            async for line in response.aiter_lines():
                yield _as_chunk(event := json.loads(line))
                if event["done"]:
                    return
        raise Problem("call_broken")


def _reason_in(response: httpx.Response) -> str:
    try:
        return str(response.json()["error"])
    except (ValueError, LookupError, TypeError):  # a proxy's page
        return response.text


def _as_chunk(event: dict[str, Any]) -> AIMessageChunk:
    if "error" in event:
        raise Refusal(None, event["error"])
    message = event["message"]
    chunk = AIMessageChunk(content=message["content"])
    chunk.additional_kwargs["thinking"] = message.get("thinking", "")
    if event["done"]:
        read, written = event.get("prompt_eval_count", 0), event.get("eval_count", 0)
        chunk.response_metadata["finish_reason"] = event.get("done_reason", "stop")
        chunk.usage_metadata = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
        }
    return chunk
