"""The course's job: the last summary and the new exchange become one new summary."""

from memory_strategies.strategy import Conversation, Job, MemoryState, flatten
from memory_strategies.summaries.parts import next_part
from memory_strategies.summaries.prompt import language_of, rewrite_prompt
from memory_strategies.summaries.text import checked, quoted, transcript

LENGTH_IN_NOTES = 2.5  # the whole summary is asked to be as long as so many notes
SPARE_TOKENS = 300


def rewrite_job(conversation: Conversation, max_words: int) -> Job | None:
    state = conversation.notes
    summary, read_count = state.get("summary", ""), state.get("read", 0)
    if read_count >= len(conversation.exchanges):
        return None
    language = language_of(flatten(conversation.exchanges[: read_count + 1]))
    turns, progress = next_part(conversation, read_count, read_count + 1)
    new_lines = transcript(turns)

    def finish(new_summary: str) -> MemoryState:
        return {"summary": checked(new_summary), "language": language, **progress}

    # A model adds new facts last, so a cut would lose those. The limit lets it copy all that it is
    # sent, and stops only one that repeats itself without end.
    max_tokens = len((summary + new_lines).encode()) // 2 + SPARE_TOKENS
    if_cut = finish(f"{summary}\n\n{quoted(turns)}".strip())
    prompt = rewrite_prompt(summary, new_lines, language, int(LENGTH_IN_NOTES * max_words))
    return Job("summarise", prompt, max_tokens, finish, if_cut=if_cut)
