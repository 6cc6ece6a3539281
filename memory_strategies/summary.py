"""Summary: send a running summary in place of the history.

Keeps: the gist, as the model tells it. Loses: whatever the summariser drops or gets wrong.
Costs: a short prompt, but a second model call on every turn.
Matches: ConversationSummaryMemory.
"""

import re
from collections.abc import Sequence
from typing import ClassVar

from langchain_core.messages import BaseMessage, HumanMessage
from pydantic import Field

from memory_strategies.language import detect_language
from memory_strategies.strategy import Conversation, Job, Notes, Strategy, flatten
from memory_strategies.summary_prompt import as_exchange, summariser_prompt

TOKENS_PER_CALL = 1500  # a long backlog is summarised in several calls, to fit any context


class Summary(Strategy):
    name = "summary"
    label = "Summary"
    tagline = "Sends a running summary in place of the history."
    needs_model = True
    not_previewable: ClassVar[tuple[str, ...]] = ("max_words",)

    max_words: int = Field(default=60, ge=10, le=400, description="Length of the summary")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        notes = conversation.notes
        # Normally there is none of this. It is what the summariser has yet to read.
        unread = flatten(conversation.exchanges[notes.get("read", 0) :])
        if "summary" not in notes:
            return unread
        return [*as_exchange(notes["summary"], notes["language"]), *unread]

    def notes_as_text(self, notes: Notes) -> str:
        return str(notes.get("summary", ""))

    def due(self, unread: list[list[BaseMessage]]) -> list[list[BaseMessage]]:
        """Which of the unread exchanges to summarise now."""
        return unread

    def next_job(self, conversation: Conversation) -> Job | None:
        read = conversation.notes.get("read", 0)
        exchanges = conversation.exchanges
        batch: list[list[BaseMessage]] = []
        for exchange in self.due(exchanges[read:]):
            size = conversation.counter.messages(flatten([*batch, exchange]))
            if batch and size > TOKENS_PER_CALL:
                break
            batch.append(exchange)
        if not batch:
            return None

        language = language_of(flatten(exchanges[: read + len(batch)]))
        earlier = conversation.notes.get("summary", "")
        prompt = summariser_prompt(earlier, flatten(batch), language, self.max_words)

        def finish(reply: str) -> Notes:
            summary = shorten(reply, self.max_words * 3 // 2)
            return {"summary": summary, "read": read + len(batch), "language": language}

        return Job("summarise", [HumanMessage(prompt)], self.max_words * 3, finish)


def language_of(history: Sequence[BaseMessage]) -> str | None:
    """The language of the user's latest messages."""
    return detect_language("\n".join([m.text[:500] for m in history if m.type == "human"][-5:]))


def shorten(text: str, most_words: int) -> str:
    """Models overrun a limit, so it is also enforced, at the end of a sentence if there is one.

    >>> shorten("Ana is 40. She takes 2.5 mg a day.", 6)
    'Ana is 40.'
    """
    words = re.findall(r"\S+\s*", text)
    if len(words) <= most_words:
        return text.strip()
    return whole_sentences("".join(words[:most_words]))


def whole_sentences(text: str) -> str:
    ends = [match.end() for match in re.finditer(r"[.!?。](?=\s)|\n", text)]
    return text[: ends[-1] if ends else None].strip()
