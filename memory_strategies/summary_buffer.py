"""Summary buffer: the recent exchanges word for word, and a summary of the older ones.

Keeps: the last k exchanges or a few more, exactly, and the gist of the rest.
Loses: the old details that the summariser drops. Costs: one extra call every `batch` turns.
Matches: ConversationSummaryBufferMemory, counting exchanges where that counts tokens.
"""

from langchain_core.messages import BaseMessage
from pydantic import Field

from memory_strategies.summary import Summary


class SummaryBuffer(Summary):
    name = "summary_buffer"
    label = "Summary buffer"
    tagline = "Sends the recent exchanges and a summary of the rest."
    colour = "#88ccee"
    not_previewable = ("max_words", "k", "batch")

    k: int = Field(default=2, ge=0, description="Exchanges to keep")
    batch: int = Field(default=2, ge=1, description="Exchanges summarised at a time")

    def due(self, unread: list[list[BaseMessage]]) -> list[list[BaseMessage]]:
        older = unread[: max(len(unread) - self.k, 0)]
        return older if len(older) >= self.batch else []
