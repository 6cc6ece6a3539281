"""Summary buffer: the recent exchanges word for word, and a summary of the older ones.

Keeps: the last k exchanges or a few more, exactly, and the gist of the rest.
Loses: the old details that the summariser leaves out. Costs: one extra call every `batch` turns.
Matches: ConversationSummaryBufferMemory, and what products call compaction.

Between two calls the prompt only grows at its end, so a provider's cached prefix still applies.
"""

from pydantic import Field

from memory_strategies.summary import EXCHANGES_PER_NOTE, Summary


class SummaryBuffer(Summary):
    name = "summary_buffer"
    label = "Summary buffer"
    tagline = "Sends the recent exchanges and a summary of the rest."
    colour = "#88ccee"
    not_previewable = ("max_words", "k", "batch")

    k: int = Field(default=2, ge=0, description="Exchanges to keep")
    batch: int = Field(
        default=EXCHANGES_PER_NOTE, ge=1, description="Exchanges summarised at a time"
    )

    @property
    def spec(self) -> str:
        """It always names its batch, so that a record tells how often it made a call."""
        spec = super().spec
        if "batch=" in spec:
            return spec
        separator = "," if ":" in spec else ":"
        return f"{spec}{separator}batch={self.batch}"

    @property
    def exchanges_per_note(self) -> int:
        return self.batch

    def due(self, exchange_count: int) -> int:
        older = max(exchange_count - self.k, 0)
        return older - older % self.batch
