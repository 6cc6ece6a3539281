"""LangChain's client, set up to hide nothing. It is slow to import, so that waits for a call."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from openai import DefaultAsyncHttpxClient
from pydantic import SecretStr

from demo.settings import THIS_COMPUTER


class Client(ChatOpenAI):
    """ChatOpenAI throws away the fields in which other servers than OpenAI's send thinking."""

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict, default_chunk_class: type, base_generation_info: dict | None
    ) -> ChatGenerationChunk | None:
        converted = super()._convert_chunk_to_generation_chunk(
            chunk, default_chunk_class, base_generation_info
        )
        if converted and chunk.get("choices"):
            delta = chunk["choices"][0]["delta"]
            thinking = delta.get("reasoning") or delta.get("reasoning_content")
            if isinstance(thinking, str):
                converted.message.additional_kwargs["thinking"] = thinking
        return converted


def client_for(
    name: str, key: str, address: str, on_request: Callable[[Any], Awaitable[None]]
) -> Client:
    return Client(
        model=name,
        api_key=SecretStr(key),
        base_url=address,
        timeout=None,  # patience.py keeps the time
        stream_chunk_timeout=None,
        max_retries=0,  # the client's own retries would be calls with no record
        require_finish_signal=True,  # or else a cut stream looks like a finished one
        use_responses_api=False,
        http_socket_options=(),
        http_async_client=DefaultAsyncHttpxClient(
            event_hooks={"request": [on_request]},
            trust_env=urlsplit(address).hostname not in THIS_COMPUTER,  # no proxy for these
        ),
    )
