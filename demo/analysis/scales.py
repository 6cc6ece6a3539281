"""Weighing a prompt's messages for their tokens and their facts, each only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from demo.analysis.facts import Held, held_in
from demo.lab.events import Fact
from demo.models.call import Message
from memory_strategies.tokens import TokenCounter, role_of


class Weighed(NamedTuple):
    role: str
    content: str
    tokens: int
    estimated: bool
    facts: Held | None


@dataclass(frozen=True, eq=False)
class Scales(TokenCounter):
    """A counter that knows the history's messages at a glance, since most prompts repeat them."""

    weigh: Callable[[str, str], Weighed]  # a role and its text
    history: Sequence[BaseMessage]  # it is held here so that no other object can take their ids
    by_id: dict[int, Weighed]

    @classmethod
    def of(
        cls, counter: TokenCounter, facts: Sequence[Fact], history: Sequence[BaseMessage]
    ) -> "Scales":
        @lru_cache(maxsize=1024)
        def weigh(role: str, content: str) -> Weighed:
            counted = Message.counted(role, content, counter)
            estimated = counted.counter == "estimate"
            return Weighed(role, content, counted.tokens, estimated, held_in(content, facts))

        by_id = {id(message): weigh(role_of(message), str(message.text)) for message in history}
        own = counter.name, counter.exact, counter.primer, counter.text, counter.framed
        return cls(*own, weigh, history, by_id)

    def message(self, message: BaseMessage) -> int:
        known = self.by_id.get(id(message))
        return known.tokens if known else super().message(message)

    def weigh_all(self, prompt: Sequence[BaseMessage]) -> list[Weighed]:
        return [self.by_id.get(id(m)) or self.weigh(role_of(m), str(m.text)) for m in prompt]
