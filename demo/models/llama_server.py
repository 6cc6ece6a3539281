"""Asking llama.cpp's server what its context holds, and how it counts a prompt."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import httpx

from demo.models.call import Call
from demo.models.messages import to_dict
from memory_strategies.tokens import TokenCounter, counter_for

# An answer that is missing, or is not what llama-server would give.
NO_ANSWER = (httpx.HTTPError, ValueError, LookupError, TypeError)


class LlamaServer:
    def __init__(self, http: httpx.Client, model: str = "") -> None:
        self._http = http
        self._model = {"model": model} if model else {}  # for a server that holds several
        self._is_away = False

    def ask_context(self) -> int:
        """Of one slot, which is all that a request can use."""
        answer = self._http.get("/props", params=self._model).raise_for_status().json()
        self._is_away = False
        return int(answer["default_generation_settings"]["n_ctx"])

    def tokenize(self, text: str, start: bool = False) -> list[int]:
        return list(self._post("/tokenize", content=text, add_special=start)["tokens"])

    def apply_template(self, messages: list[dict[str, str]]) -> str:
        return str(self._post("/apply-template", messages=messages)["prompt"])

    def count_exactly(self, call: Call) -> None:
        """A template may add any words of its own, so only a whole prompt can be counted."""
        call.rendered = self.apply_template(list(map(to_dict, call.messages)))
        call.prompt_tokens = len(self.tokenize(call.rendered, start=True))
        call.estimated = False

    def counter(self, name: str) -> TokenCounter:
        """By its tokenizer, with the tokens that its template adds to a short chat."""
        short, longer = self._added_to("system user"), self._added_to("system user assistant user")
        markers = round((longer - short) / 2)

        @lru_cache(maxsize=16_384)
        def asked(content: str) -> int:
            return len(self.tokenize(content))

        def text(content: str) -> int:
            if not self._is_away:
                with suppress(*NO_ANSWER):
                    return asked(content)
            self._is_away = True  # until the next call, so that the page does not wait for it
            return counter_for(name).text(content)

        def framed(role: str, content: str) -> int:
            return text(content) + markers

        return TokenCounter(name, False, max(short - 2 * markers, 0), text, framed)

    def _added_to(self, roles: str) -> int:
        messages = [{"role": role, "content": "a"} for role in roles.split()]
        return len(self.tokenize(self.apply_template(messages), start=True)) - len(messages)

    def _post(self, route: str, **body: object) -> Any:
        return self._http.post(route, json=body | self._model).raise_for_status().json()
