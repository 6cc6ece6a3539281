"""Bookends: the first exchange, which often says who and what it is all about, and the last k."""

from pydantic import Field

from memory_strategies import Conversation, Strategy


class Bookends(Strategy):
    name = "bookends"
    label = "Bookends"

    k: int = Field(default=1, ge=0, description="Recent exchanges to keep")

    def select(self, conversation: Conversation) -> list:
        first, rest = conversation.exchanges[:1], conversation.exchanges[1:]
        recent = rest[-self.k :] if self.k else []
        return [message for exchange in first + recent for message in exchange]
