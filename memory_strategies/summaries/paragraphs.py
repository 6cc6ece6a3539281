"""A summary's text: a paragraph for each note, oldest first."""

import re
from itertools import cycle
from textwrap import indent

MOST_NOTES = 30  # 120 short exchanges, in a prompt that fits a context of 4,096 tokens
GAP = "[…]"  # where notes were dropped
QUOTE = "> "  # before each line of the exchanges that have no note

DROPPED = "The summary is full, so it has dropped old notes, at […]."
QUOTED = "A note ran into its token limit, so those exchanges are sent word for word, after >."


def with_note(summary: str, note: str) -> str:
    """A full summary drops its oldest note but the first, which tends to say who is who.

    It is not asked to condense them, since a small model garbles notes that it rewrites.
    """
    notes = [*paragraphs(summary), "\n".join(paragraphs(note))]
    if len(notes) > MOST_NOTES:
        notes = [notes[0], GAP, *notes[-(MOST_NOTES - 2) :]]
    return "\n\n".join(notes)


def without_newest_note(summary: str) -> str:
    return "\n\n".join(paragraphs(summary)[:-1])


def quoted(turns: list[str]) -> str:
    lines = [f"{speaker}: {turn}" for speaker, turn in zip(cycle(["Human", "AI"]), turns) if turn]
    return indent("\n".join(lines), QUOTE, predicate=lambda line: True)


def remarks(summary: str) -> list[str]:
    notes = paragraphs(summary)
    found = {DROPPED: GAP in notes, QUOTED: any(note.startswith(QUOTE) for note in notes)}
    return [remark for remark, is_so in found.items() if is_so]


def paragraphs(text: str) -> list[str]:
    return [paragraph for paragraph in re.split(r"\n\s*\n", text.strip()) if paragraph]
