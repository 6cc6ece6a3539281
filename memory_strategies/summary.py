"""Summary: send a summary in place of the history.

Keeps: the gist, as the model tells it. Loses: whatever the summariser leaves out or gets wrong.
Costs: a prompt that grows slowly, and a second model call on every turn.
Matches: ConversationSummaryMemory, with `rewrite=True`.

That class has the model rewrite the whole summary, and each rewrite may lose an old fact. So by
default the summary is a list of notes, each on a few exchanges, and only the newest is rewritten.
"""

from pydantic import Field

from memory_strategies.strategy import Conversation, Job
from memory_strategies.summaries.base import BaseSummary
from memory_strategies.summaries.merging import merge_if_too_many
from memory_strategies.summaries.notes import note_job
from memory_strategies.summaries.rewriting import rewrite_job


class Summary(BaseSummary):
    name = "summary"
    label = "Summary"
    tagline = "Sums up every few exchanges in a note."
    colour = "#009e73"
    not_previewable = ("max_words", "rewrite")

    rewrite: bool = Field(default=False, description="Rewrite the whole summary on every turn")

    def next_job(self, conversation: Conversation) -> Job | None:
        if self.rewrite:
            return rewrite_job(conversation, self.max_words)
        if merge := merge_if_too_many(conversation.notes, self.max_words):
            return merge
        return note_job(conversation, len(conversation.exchanges), self.max_words)

    def description(self) -> str:
        return "Rewrites one summary on every turn." if self.rewrite else self.tagline
