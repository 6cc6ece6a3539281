"""A summary's text: a paragraph for each note, oldest first."""

import re
from itertools import cycle
from textwrap import indent

from memory_strategies.summaries.prompt import NOTHING

QUOTE = "> "  # before each line of the exchanges that have no note


def paragraphs(text: str) -> list[str]:
    return [paragraph for paragraph in re.split(r"\n\s*\n", text.strip()) if paragraph]


def joined(notes: list[str]) -> str:
    r"""A note's own blank lines go, so that it stays one paragraph.

    >>> joined(["Ana is 40.\n\nShe has asthma.", "Her dog is Rex."])
    'Ana is 40.\nShe has asthma.\n\nHer dog is Rex.'
    """
    return "\n\n".join("\n".join(paragraphs(note)) for note in notes)


def transcript(turns: list[str]) -> str:
    """As LangChain's `get_buffer_string` writes it."""
    spoken = zip(cycle(["Human", "AI"]), turns, strict=False)
    return "\n".join(f"{speaker}: {turn}" for speaker, turn in spoken if turn)


def quoted(turns: list[str]) -> str:
    return indent(transcript(turns), QUOTE, predicate=lambda line: True) or NOTHING


def checked(reply: str) -> str:
    """An empty reply is refused, since it would stand in for all that the summariser was sent."""
    if not reply.strip():
        raise ValueError("the summary is empty")
    return reply
