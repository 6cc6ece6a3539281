"""The job that sums up a few exchanges in a note, and adds it to the end of the summary."""

from memory_strategies.strategy import Conversation, Job, MemoryState, flatten
from memory_strategies.summaries.parts import next_part
from memory_strategies.summaries.prompt import TOKENS_PER_WORD, as_turns, language_of, note_prompt
from memory_strategies.summaries.text import checked, joined, paragraphs, quoted

EXCHANGES_PER_NOTE = 4
CHARACTERS_PER_NOTE = 2000  # long exchanges fill a note sooner


def note_job(
    conversation: Conversation, due_count: int, max_words: int, per_note: int = EXCHANGES_PER_NOTE
) -> Job | None:
    """The next step towards a summary of the first `due_count` exchanges."""
    state = conversation.notes
    read_count = state.get("read", 0)
    if read_count >= due_count:
        return None

    # The newest note is written again with the new exchanges, until it is full.
    notes = paragraphs(state.get("summary", ""))
    start = state.get("newest_note_from", read_count)
    if start < read_count < end_of_note(conversation, start, due_count, per_note):
        notes = notes[:-1]
    else:
        start = read_count
    end = end_of_note(conversation, start, due_count, per_note)
    language = language_of(flatten(conversation.exchanges[:end]))
    turns, progress = next_part(conversation, start, end)

    def finish(note: str) -> MemoryState:
        new_state = {"summary": joined([*notes, checked(note)]), "language": language, **progress}
        if "merge_from" in state:
            new_state["merge_from"] = state["merge_from"]
        return new_state

    is_first = start == 0 and conversation.report_exchange != 0  # a report introduces no user
    prompt = note_prompt(turns, is_first, language, max_words)
    # Half a note may lack any fact, and the same request would be cut again.
    if_cut = finish(quoted(turns))
    return Job("summarise", prompt, max_words * TOKENS_PER_WORD, finish, if_cut=if_cut)


def end_of_note(conversation: Conversation, start: int, due_count: int, per_note: int) -> int:
    """A note that begins at `start` covers the exchanges before this one."""
    exchanges, end = conversation.exchanges, start + 1
    if start == conversation.report_exchange:  # a note of its own, which no rewrite can spoil
        return end
    while end < due_count and end % per_note:
        if len("".join(as_turns(exchanges[start : end + 1]))) > CHARACTERS_PER_NOTE:
            break
        end += 1
    return end
