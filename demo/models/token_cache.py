"""Counting messages with a tokenizer that may be gone, from the counts that it gave earlier."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from demo.models.messages import MessageKey, count_key
from memory_strategies.tokens import TokenCounter

ESTIMATE = "estimate"  # the name of the counter that stands in for an unknown tokenizer


class MessageTokens(NamedTuple):
    tokens: list[int]  # of each message, role markers included
    tokenizer: str


@dataclass(frozen=True, eq=False)
class TokenCache(TokenCounter):
    """It has the counts that `tokenizer` gave. It counts other messages as its base class does."""

    tokenizer: str
    known: Mapping[MessageKey, int]
    # A scoreboard counts the same history thousands of times, so that is looked up by `id()`.
    history: Sequence[BaseMessage] = ()
    _by_id: dict[int, int] = field(default_factory=dict)
    _unknown_ids: set[int] = field(default_factory=set)

    @classmethod
    def of(
        cls,
        tokenizer: str,
        known: Mapping[MessageKey, int],
        fallback: TokenCounter,
        history: Sequence[BaseMessage] = (),
    ) -> "TokenCache":
        base = fallback.name, fallback.exact, fallback.primer, fallback.text, fallback.framed
        cache = cls(*base, tokenizer, known, history)
        for message in history:
            if not cache.knows(message):
                cache._unknown_ids.add(id(message))
            cache._by_id[id(message)] = cache.message(message)
        return cache

    def knows(self, message: BaseMessage) -> bool:
        if id(message) in self._by_id:
            return id(message) not in self._unknown_ids
        return count_key(message) in self.known

    def message(self, message: BaseMessage) -> int:
        return self.known.get(count_key(message)) or super().message(message)

    def each(self, messages: Iterable[BaseMessage]) -> list[int]:
        by_id = self._by_id
        return [by_id.get(id(message)) or self.message(message) for message in messages]

    def messages(self, messages: Iterable[BaseMessage]) -> int:
        tokens = 0
        for message in messages:
            tokens += self._by_id.get(id(message)) or self.message(message)
        return tokens


def count_each(messages: Sequence[BaseMessage], counter: TokenCounter) -> MessageTokens:
    """The counts bear a cached tokenizer's name only if it gave every one of them."""
    if not isinstance(counter, TokenCache):
        return MessageTokens([counter.message(message) for message in messages], counter.name)
    is_cached = counter.tokenizer != counter.name and all(map(counter.knows, messages))
    return MessageTokens(counter.each(messages), counter.tokenizer if is_cached else counter.name)
