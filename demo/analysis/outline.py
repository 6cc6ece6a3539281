"""A prompt laid over its history: what was sent, and in their places the messages that were not."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from demo.analysis.facts.statements import states
from demo.lab.events import Fact
from demo.lab.prompts import Prompt
from memory_strategies.messages import in_words


@dataclass
class Line:
    kind: str  # a Source's kind, or "out" for a message that was not sent
    message: BaseMessage  # as it was sent, if it was
    place: int | None = None  # in the history
    whole: BaseMessage | None = None  # of a part: the message that it was made from
    span: tuple[int, int] | None = None  # and its characters there
    facts: list[int] = field(default_factory=list)  # those marked here, by their numbers
    score: float | None = None  # unless it only repeats that of the message before
    passed_over: bool = False  # one with a lower score was sent instead

    @property
    def sent(self) -> bool:
        return self.kind != "out"


def lines_of(prompt: Prompt, facts: Sequence[Fact]) -> list[Line]:
    lines = list(_in_place(prompt))
    for number, fact in enumerate(facts):
        # A fact is marked where it was first said, and if that was left out, where it lives on.
        first = next((line for line in lines if states(_text(line), fact)), None)
        kept = next((n for n in lines if n.sent and states(in_words(n.message), fact)), None)
        for line in filter(None, [first, kept if kept is not first else None]):
            line.facts.append(number)
    _mark_scores(lines, prompt)
    return lines


def _in_place(prompt: Prompt) -> Iterator[Line]:
    history, sources = prompt.conversation.history, prompt.sources
    said, places = prompt.conversation.messages, {source.place for source in sources}
    for message, source in zip(prompt.messages, sources, strict=True):
        if source.kind == "note" or source.with_note:
            places.update(quoted_in(message, history))
    left_out = [place for place in reversed(range(len(history))) if place not in places]
    for number, (message, source) in enumerate(zip(prompt.messages, sources, strict=True)):
        if left_out and source.kind != "system":  # a note comes after what it stands for
            later = (sources[n].place for n in range(number, len(sources)))
            upto = next((place for place in later if place is not None), len(history))
            while left_out and left_out[-1] < upto:
                place = left_out.pop()
                yield Line("out", history[place], place)
        noted = source.kind == "system" and source.with_note
        whole = said[source.place or 0] if source.kind == "part" else None
        kind = "note" if noted else source.kind
        yield Line(kind, message, source.place, whole, source.span)
    yield from (Line("out", history[place], place) for place in reversed(left_out))


def quoted_in(note: BaseMessage, history: Sequence[BaseMessage]) -> Iterator[int]:
    """The places of the messages that a note holds whole and in order, as its paragraphs."""
    rest = f"\n\n{note.text}\n\n" if "\n\n" in note.text else ""
    for place, message in enumerate(history if rest else []):
        _, found, after = rest.partition(f"\n\n{in_words(message)}\n\n")
        if found and note.type in (message.type, "system"):
            rest = f"\n\n{after}"
            yield place


def _mark_scores(lines: list[Line], prompt: Prompt) -> None:
    """The latest exchange is sent whatever its score, so it is no measure."""
    scores = prompt.scores
    ranked = [
        (line, line.place) for line in lines if line.place is not None and line.place in scores
    ]
    earlier_count = sum(map(len, prompt.conversation.exchanges[:-1]))
    sent = [scores[place] for line, place in ranked if line.sent and place < earlier_count]
    lowest, before = min(sent, default=math.inf), None
    for line, place in ranked:
        if line.message.type == "human" or before != (line.sent, scores[place]):
            line.score, line.passed_over = scores[place], not line.sent and scores[place] > lowest
        before = line.sent, scores[place]


def _text(line: Line) -> str:
    return in_words(line.whole or line.message)
