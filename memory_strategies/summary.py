"""Summary: send a running summary in place of the history.

Keeps: the gist, as the model tells it. Loses: whatever the summariser leaves out or gets wrong.
Costs: a prompt that grows slowly, and a second model call on every turn.
Matches: ConversationSummaryMemory.

That class has the model rewrite the whole summary, and each rewrite may lose an old fact. Here the
summary is a list of notes, each on a few exchanges. Only the newest note is ever rewritten.
"""

from collections.abc import Sequence
from typing import ClassVar

from langchain_core.messages import BaseMessage
from pydantic import Field

from memory_strategies.search.language import detect_language
from memory_strategies.strategy import Conversation, Job, MemoryState, Strategy, flatten
from memory_strategies.summaries import paragraphs
from memory_strategies.summaries.parts import next_part
from memory_strategies.summaries.prompt import NOTHING, as_exchange, as_turns, summariser_prompt

EXCHANGES_PER_NOTE = 4
CHARACTERS_PER_NOTE = 2000  # long exchanges fill a note sooner
TOKENS_PER_WORD = 5  # over twice what a word takes, since models overrun the length they are given
LEAST_CHANCE = 0.2  # of a language. With less, "Hi, I am Ana" can pass for Catalan


class Summary(Strategy):
    name = "summary"
    label = "Summary"
    tagline = "Sends a running summary in place of the history."
    risk = "Its notes can be wrong, and may leave out what the assistant said."
    colour = "#009e73"
    needs_model = True
    not_previewable: ClassVar[tuple[str, ...]] = ("max_words",)

    max_words: int = Field(default=60, ge=10, le=400, description="Words in each note")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        notes = conversation.notes
        # Exchanges that the summariser has not read yet are sent as they are, so none is lost.
        unread = flatten(conversation.exchanges[notes.get("read", 0) :])
        if "summary" not in notes:
            return unread
        return [*as_exchange(notes["summary"], notes["language"]), *unread]

    def notes_as_text(self, notes: MemoryState) -> str:
        return str(notes.get("summary", ""))

    def remarks(self, notes: MemoryState) -> list[str]:
        return paragraphs.remarks(self.notes_as_text(notes))

    @property
    def exchanges_per_note(self) -> int:
        return EXCHANGES_PER_NOTE

    def due(self, exchange_count: int) -> int:
        """How many of the exchanges the summary should cover by now."""
        return exchange_count

    def next_job(self, conversation: Conversation) -> Job | None:
        notes, exchanges = conversation.notes, conversation.exchanges
        if notes.get("read", 0) >= self.due(len(exchanges)):
            return None
        start = self.start_of_note(conversation)
        end = self.end_of_note(conversation, start)
        language = language_of(flatten(exchanges[:end]))
        turns, progress = next_part(conversation, start, end)

        kept = notes.get("summary", "")
        if start < notes.get("read", 0):  # these exchanges have a note, which the new one replaces
            kept = paragraphs.without_newest_note(kept)

        def finish(note: str) -> MemoryState:
            if not note.strip():  # it would stand in for those exchanges
                raise ValueError("the summary is empty")
            return {"summary": paragraphs.with_note(kept, note), "language": language, **progress}

        prompt = summariser_prompt(turns, start == 0, language, self.max_words)
        # Half a note may lack any fact, and the same request would be cut again.
        if_cut = finish(paragraphs.quoted(turns) or NOTHING)
        return Job("summarise", prompt, self.max_words * TOKENS_PER_WORD, finish, if_cut=if_cut)

    def start_of_note(self, conversation: Conversation) -> int:
        """The newest note's first exchange, or the first unread one if that note is full."""
        read: int = conversation.notes.get("read", 0)
        newest: int = conversation.notes.get("newest_note_from", read)
        return newest if self.end_of_note(conversation, newest) > read else read

    def end_of_note(self, conversation: Conversation, start: int) -> int:
        """A note that begins at `start` covers the exchanges before this one."""
        exchanges, end = conversation.exchanges, start + 1
        if start == conversation.report_exchange:  # a note of its own, which no rewrite can spoil
            return end
        while end < self.due(len(exchanges)) and end % self.exchanges_per_note:
            if len("".join(as_turns(exchanges[start : end + 1]))) > CHARACTERS_PER_NOTE:
                break
            end += 1
        return end


def language_of(history: Sequence[BaseMessage]) -> str | None:
    """The language of the user's latest messages, or None if they are too short to tell.

    Only their openings count, since a message may go on to quote a text in another language.
    """
    latest = [message.text[:200] for message in history if message.type == "human"][-5:]
    return detect_language("\n".join(latest), LEAST_CHANCE)
