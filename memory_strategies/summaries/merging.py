"""The job that makes a summary shorter: the model merges a few of its oldest notes into one.

A small model garbles many notes at once, and each merge may lose a detail. So merges move through
the summary from old to new, and no note is merged twice before the others have had their turn.
"""

from memory_strategies.strategy import Job, MemoryState
from memory_strategies.summaries.prompt import TOKENS_PER_WORD, merge_prompt
from memory_strategies.summaries.text import checked, joined, paragraphs

MOST_NOTES = 30  # 120 short exchanges, in a prompt that fits a context window of 4,096 tokens
NOTES_PER_MERGE = 3
CHARACTERS_PER_MERGE = 6000  # so that the call fits any context window
LONGEST_SHARE = 0.8  # of the notes' length. A longer merge risks a detail and frees little
MOST_FAILED = 3  # merges in a row. The next try then waits for a new note


def merge_if_too_many(state: MemoryState, max_words: int) -> Job | None:
    note_count = len(paragraphs(state.get("summary", "")))
    return merge_job(state, max_words) if note_count > MOST_NOTES else None


def merge_job(state: MemoryState, max_words: int) -> Job | None:
    notes, failed_count = paragraphs(state["summary"]), state.get("failed_merges", 0)
    group_count = max(len(notes) - NOTES_PER_MERGE, 1)  # the same request would fail again
    if failed_count >= min(MOST_FAILED, group_count):
        return None
    start, end = next_to_merge(notes, state.get("merge_from", 1))
    old = joined(notes[start:end])
    unchanged = {**state, "merge_from": start + 1, "failed_merges": failed_count + 1}

    def finish(merged: str) -> MemoryState:
        if len(checked(merged)) > LONGEST_SHARE * len(old):
            return unchanged
        summary = joined([*notes[:start], merged, *notes[end:]])
        new_state = {**unchanged, "summary": summary, "failed_merges": 0}
        if end == len(notes):  # the newest note is gone, so it must not be written again
            new_state["newest_note_from"] = state["read"]
        return new_state

    prompt = merge_prompt(old, state["language"], max_words)
    return Job("merge", prompt, max_words * TOKENS_PER_WORD, finish, if_cut=unchanged)


def next_to_merge(notes: list[str], start: int) -> tuple[int, int]:
    """The first note says who is who and the newest may still grow, so those two come last.

    >>> next_to_merge(list("abcdef"), 2), next_to_merge(list("abcdef"), 4)
    ((2, 5), (1, 4))
    >>> next_to_merge(list("abc"), 1)
    (0, 3)
    """
    newest = len(notes) - 1
    if len(notes) <= NOTES_PER_MERGE:
        start, end = 0, len(notes)
    else:
        start = start if start + 2 <= newest else 1
        end = min(start + NOTES_PER_MERGE, newest)
    while end > start + 1 and len(joined(notes[start:end])) > CHARACTERS_PER_MERGE:
        end -= 1
    return start, end
