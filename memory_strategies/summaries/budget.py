"""Keeping a summary buffer's whole prompt within `max_tokens`.

Nothing happens until the prompt would pass the budget. A compaction then frees more room than this
question needs, so that the next one is some turns away.
"""

from dataclasses import replace
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from memory_strategies.strategy import Conversation, Job, MemoryState, flatten
from memory_strategies.summaries.merging import merge_job
from memory_strategies.summaries.notes import note_job
from memory_strategies.summaries.prompt import as_exchange
from memory_strategies.summaries.text import joined, paragraphs
from memory_strategies.trim import BudgetTooSmall

# What a compaction leaves, as shares of the room beside the system prompt.
SUMMARY_SHARE, RECENT_SHARE = 1 / 2, 1 / 4

EXCHANGES_LEFT_OUT = "To fit its budget, this prompt leaves out exchanges that have no summary yet."
NOTES_LEFT_OUT = "To fit its budget, this prompt leaves out the oldest notes of the summary."
BOTH_LEFT_OUT = (
    "To fit its budget, this prompt leaves out the oldest notes of the summary, and exchanges that "
    "have no summary yet."
)


class Fitted(NamedTuple):
    messages: list[BaseMessage]
    left_out: str  # a sentence, or nothing if all of it fits


class Budget:
    def __init__(self, max_tokens: int, conversation: Conversation) -> None:
        self.max_tokens, self.conversation = max_tokens, conversation
        self.state, self.count = conversation.notes, conversation.counter.messages
        self.summary = self.as_messages(self.state.get("summary", ""))
        self.unread = conversation.exchanges[self.state.get("read", 0) :]
        # `room` is for the memory and the question, and `room_now` for the memory alone.
        self.room = max_tokens - conversation.counter.prompt(conversation.system_messages)
        self.room_now = self.room - self.count(conversation.current_turn)

    def next_job(self, k: int, max_words: int, per_note: int) -> Job | None:
        exchange_count = len(self.conversation.exchanges)
        fits = self.count([*self.summary, *flatten(self.unread)]) <= self.room_now
        is_compacting = self.state.get("compacted_at") == exchange_count
        if self.room_now < 0 or (fits and not is_compacting):
            return None

        # A long question never shortens the summary for good: `what_fits` makes room for it.
        compaction = {"compacted_at": exchange_count}
        is_too_long = self.count(self.summary) > self.room * SUMMARY_SHARE
        if is_too_long and (job := merge_job(self.state, max_words)):
            return with_state(job, compaction)
        if is_compacting:  # merges that failed are tried again only in the next one
            compaction["failed_merges"] = self.state.get("failed_merges", 0)
        job = note_job(self.conversation, exchange_count - self.kept_count(k), max_words, per_note)
        return job and with_state(job, compaction)

    def kept_count(self, k: int) -> int:
        """How many of the last `k` exchanges a compaction leaves word for word."""
        room = min(self.room * RECENT_SHARE, self.room_now - self.count(self.summary))
        return min(k, self.latest_within(room))

    def what_fits(self) -> Fitted:
        """All of it, unless the question is long or the summariser has failed."""
        if self.room_now < 0:
            raise BudgetTooSmall(self.max_tokens - self.room_now, self.max_tokens)
        summary, notes = self.summary, paragraphs(self.state.get("summary", ""))
        while self.count(summary) > self.room_now:
            notes = notes[1:]
            summary = self.as_messages(joined(notes))
        left_out_count = len(self.unread) - self.latest_within(self.room_now - self.count(summary))

        left_out = EXCHANGES_LEFT_OUT if left_out_count else ""
        if summary != self.summary:
            left_out = BOTH_LEFT_OUT if left_out_count else NOTES_LEFT_OUT
        return Fitted([*summary, *flatten(self.unread[left_out_count:])], left_out)

    def latest_within(self, room: float) -> int:
        """How many of the unread exchanges fit in so many tokens, counting from the latest."""
        for count, exchange in enumerate(reversed(self.unread)):
            room -= self.count(exchange)
            if room < 0:
                return count
        return len(self.unread)

    def as_messages(self, summary: str) -> list[BaseMessage]:
        return as_exchange(summary, self.state.get("language"))


def with_state(job: Job, more: MemoryState) -> Job:
    """The same job, which also puts `more` in the state that it gives."""
    return replace(
        job,
        finish=lambda reply: {**job.finish(reply), **more},
        if_cut=job.if_cut and {**job.if_cut, **more},
    )
