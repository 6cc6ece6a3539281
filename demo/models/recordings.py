"""Real calls, made earlier. One stands in for a live call only if the request is the very same."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from demo.models.call import Call, Request, new_id
from demo.models.messages import MessageKey, count_key
from demo.models.model import Model
from demo.models.token_cache import TokenCache
from memory_strategies.tokens import TokenCounter, counter_for


class Recordings:
    """The calls must all be of one model. With none, every request goes to the live model."""

    def __init__(
        self, calls: Iterable[Call] = (), token_counts: Mapping[MessageKey, int] | None = None
    ) -> None:
        self.token_counts = token_counts or {}  # the model's, also of messages in no call
        self._calls = {
            key: call for call in calls if not call.error and (key := _request_of(call).key)
        }
        first = next(iter(self._calls.values()), None)
        self.model = first.model if first else None
        self.embedded = bool(first and (first.template or "id_slot" in first.parameters))

    def playable_with(self, model: Model) -> "Recordings":
        """These, if they are of this very model or it cannot be had. Otherwise none."""
        own = model.embedded and model.name == self.model
        return self if own or model.status.stage == "failed" else Recordings()

    def holds(self, request: Request) -> bool:
        return request.key in self._calls

    def played(self, request: Request) -> Call | None:
        recorded = self._calls.get(request.key or "")
        own = {"id": new_id(), "purpose": request.purpose, "sources": list(request.sources)}
        return recorded.model_copy(update=own | {"recorded": True}) if recorded else None

    async def ask(self, model: Model, request: Request, calls: list[Call]) -> Call:
        """As `Model.ask`, to which a request that was never recorded is passed."""
        if call := self.played(request):
            calls.append(call)
            return call
        return await model.ask(request, calls)

    def counter(self, model: Model) -> TokenCounter:
        """Trim must count as the recorded model did, or it would not build the recorded prompt."""
        at_hand = model.name == self.model and model.status.stage == "ready"
        return model.counter if at_hand or not self._calls else self._recorded_counts

    @cached_property
    def _recorded_counts(self) -> TokenCounter:
        known = dict(self.token_counts)
        for call in self._calls.values():
            known.update(zip(map(count_key, call.messages), call.message_tokens, strict=True))
        first = next(iter(self._calls.values()))
        primer = first.prompt_tokens - sum(first.message_tokens)
        estimate = replace(counter_for("any other"), primer=primer)
        return TokenCache.of(first.tokenizer, known, estimate)


def _request_of(call: Call) -> Request:
    sent = call.parameters
    limit = sent.get("max_tokens") or sent.get("max_completion_tokens", 0)
    temperature = sent.get("temperature", 1)
    return Request(call.purpose, call.messages, limit, temperature, _schema_in(sent))


def _schema_in(sent: dict[str, Any]) -> dict[str, Any] | None:
    if "grammar" in sent:  # the embedded engine's wraps the schema, with rules for spacing
        schema = json.loads(sent["grammar"].partition("%json ")[2])
        return {key: value for key, value in schema.items() if key != "x-guidance"}
    return sent.get("response_format", {}).get("json_schema", {}).get("schema")
