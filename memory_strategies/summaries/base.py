"""What every summary has: a text that stands for the exchanges that the summariser has read.

Its state holds that text in "summary", and how many exchanges it covers in "read".
"""

from typing import ClassVar

from langchain_core.messages import BaseMessage
from pydantic import Field

from memory_strategies.strategy import Conversation, MemoryState, Strategy, flatten
from memory_strategies.summaries.prompt import as_exchange
from memory_strategies.summaries.text import QUOTE, paragraphs

QUOTED = "A note ran into its token limit, so those exchanges are sent word for word, after >."


class BaseSummary(Strategy):
    risk = "Its summary can be wrong, and may leave out what the assistant said."
    needs_model = True
    not_previewable: ClassVar[tuple[str, ...]] = ("max_words",)

    max_words: int = Field(default=60, ge=10, le=400, description="Words in each note")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        state = conversation.notes
        # Exchanges that the summariser has not read yet are sent as they are, so none is lost.
        unread = flatten(conversation.exchanges[state.get("read", 0) :])
        return [*as_exchange(state.get("summary", ""), state.get("language")), *unread]

    def notes_as_text(self, notes: MemoryState) -> str:
        return str(notes.get("summary", ""))

    def remarks(self, notes: MemoryState) -> list[str]:
        has_a_quotation = any(p.startswith(QUOTE) for p in paragraphs(self.notes_as_text(notes)))
        return [QUOTED] if has_a_quotation else []
