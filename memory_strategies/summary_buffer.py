"""Summary buffer: the recent exchanges word for word, and a summary of the older ones.

Keeps: the last k exchanges or a few more, exactly, and the gist of the rest.
Loses: the old details that the summariser leaves out. Costs: one extra call every `batch` turns
or, with `max_tokens`, a few calls whenever the prompt would pass that.
Matches: ConversationSummaryBufferMemory and SummarizationMiddleware. Products call it compaction.

Between two compactions the prompt only grows at its end, so a provider's cached prefix applies.
"""

from langchain_core.messages import BaseMessage
from pydantic import Field

from memory_strategies.strategy import Conversation, Job, Strategy
from memory_strategies.summaries.base import BaseSummary
from memory_strategies.summaries.budget import Budget
from memory_strategies.summaries.merging import merge_if_too_many
from memory_strategies.summaries.notes import EXCHANGES_PER_NOTE, note_job


class SummaryBuffer(BaseSummary):
    name = "summary_buffer"
    label = "Summary buffer"
    tagline = "Sends the recent exchanges and a summary of the rest."
    colour = "#88ccee"
    not_previewable = ("max_words", "k", "batch", "max_tokens")

    k: int = Field(default=2, ge=0, description="Exchanges to keep")
    batch: int = Field(
        default=EXCHANGES_PER_NOTE, ge=1, description="Exchanges summarised at a time"
    )
    max_tokens: int = Field(default=0, ge=0, description="Budget for the whole prompt (0: none)")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        if self.max_tokens:
            return Budget(self.max_tokens, conversation).what_fits().messages
        return super().select(conversation)

    def next_job(self, conversation: Conversation) -> Job | None:
        if self.max_tokens:
            budget = Budget(self.max_tokens, conversation)
            return budget.next_job(self.k, self.max_words, self.batch)
        if merge := merge_if_too_many(conversation.notes, self.max_words):
            return merge
        older_count = max(len(conversation.exchanges) - self.k, 0)
        due_count = older_count - older_count % self.batch
        return note_job(conversation, due_count, self.max_words, self.batch)

    @classmethod
    def contenders(cls) -> list[Strategy]:
        return [cls(), cls(max_tokens=1000)]

    def left_out(self, conversation: Conversation) -> str:
        return Budget(self.max_tokens, conversation).what_fits().left_out if self.max_tokens else ""

    @property
    def spec(self) -> str:
        """Without a budget it names its batch, so that a record tells how often it made a call."""
        spec = super().spec
        if "batch=" in spec or self.max_tokens:
            return spec
        separator = "," if ":" in spec else ":"
        return f"{spec}{separator}batch={self.batch}"
