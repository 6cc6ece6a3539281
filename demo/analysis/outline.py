"""A prompt laid over its history: what was sent, and in their places the messages that were not."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from langchain_core.messages import BaseMessage

from demo.analysis.facts.statements import states
from demo.lab.events import Fact
from demo.lab.prompts import Prompt
from demo.patient.matching import find

LINES_IN_A_RUN = 12  # of a longer run, only the end is listed, and the lines that hold a fact
SEGMENTS = 60  # a longer history's messages would be too thin to see, so they are joined
LEAD_IN = 45  # characters shown before the point of a folded message


@dataclass
class Line:
    kind: str  # a Source's kind, or "out" for a message that was not sent
    message: BaseMessage  # as it was sent, if it was
    tokens: int
    place: int | None = None  # in the history
    whole: BaseMessage | None = None  # of a part: the message that it was cut from
    span: tuple[int, int] | None = None  # and its characters there
    facts: list[int] = field(default_factory=list)  # those marked here, by their numbers
    score: float | None = None  # unless it only repeats that of the message before
    passed_over: bool = False  # one with a lower score was sent instead

    @property
    def sent(self) -> bool:
        return self.kind != "out"


@dataclass(frozen=True)
class Run:
    """Consecutive lines that were all sent, or all left out. A number stands for unlisted lines."""

    sent: bool
    messages: int
    tokens: int
    listed: list[Line | int]


@dataclass
class Segment:
    kind: str
    tokens: int
    facts: list[int]
    reused: int = 0  # of its tokens, those that the prompt before this one began with too


@dataclass(frozen=True)
class Strip:
    segments: list[Segment]
    width: int  # in tokens
    limit_at: int | None  # where the tokens that were sent reach the limit


def lines_of(prompt: Prompt, facts: Sequence[Fact]) -> list[Line]:
    lines = list(_in_place(prompt))
    for number, fact in enumerate(facts):
        # A fact is marked where it was first said, and if that was left out, where it lives on.
        first = next((line for line in lines if states(_text(line), fact)), None)
        kept = next((n for n in lines if n.sent and states(n.message.text, fact)), None)
        for line in filter(None, [first, kept if kept is not first else None]):
            line.facts.append(number)
    _mark_scores(lines, prompt)
    return lines


def runs_of(lines: list[Line]) -> list[Run]:
    runs = []
    for sent, group in groupby(lines, lambda line: line.sent):
        run, listed = list(group), list[Line | int]()
        for number, line in enumerate(run):
            if len(run) - number <= LINES_IN_A_RUN or line.facts or line.place is None:
                listed.append(line)
            elif listed and isinstance(listed[-1], int):
                listed[-1] += 1
            else:
                listed.append(1)
        runs.append(Run(sent, len(run), sum(line.tokens for line in run), listed))
    return runs


def strip_of(lines: list[Line], tokens: int, limit: int | None, reused: int = 0) -> Strip:
    """`tokens` is the whole prompt's count: what its messages lack of it goes to the question."""
    segments: list[Segment] = []
    for segment in (segment for line in lines for segment in _segments(line)):
        last = segments[-1] if segments and len(lines) > SEGMENTS else None
        if last and last.kind == segment.kind and not (last.facts or segment.facts):
            last.tokens += segment.tokens
        else:
            segments.append(segment)
    if segments:
        segments[-1].tokens += max(tokens - sum(s.tokens for s in segments if s.kind != "out"), 0)
    for segment in (segment for segment in segments if segment.kind != "out"):
        segment.reused = min(segment.tokens, reused)
        reused -= segment.reused
    width = sum(segment.tokens for segment in segments) or 1
    if limit is None:
        return Strip(segments, width, None)
    limit_at, room = 0, limit
    for segment in segments:
        if segment.kind != "out":
            if segment.tokens > room:
                break
            room -= segment.tokens
        limit_at += segment.tokens
    return Strip(segments, max(width, limit_at + room), limit_at + room)


def pieces(line: Line, facts: Sequence[Fact], system: str) -> list[tuple[str, list[str]]]:
    """Its text in pieces, each "fact", "cut" (not sent) or "far" (hidden until it is opened)."""
    text = _text(line)
    start, end = line.span or (0, len(text))
    found = [span for fact in facts for wording in fact.wordings for span in find(text, wording)]
    point = start or (min(found)[0] if line.facts and found else 0)
    far = text.rfind(" ", 0, point - LEAD_IN) + 1 if point > 2 * LEAD_IN else 0
    if line.kind == "note" and system and text.startswith(system):
        far = len(text) - len(text[len(system) :].lstrip())
    edges = sorted({0, far, start, end, len(text), *(edge for span in found for edge in span)})
    styled = []
    for left, right in pairwise(edges):
        styles = {
            "far": right <= far,
            "cut": not start <= left < end,
            "fact": any(a <= left < b for a, b in found),
        }
        styled.append((text[left:right], [style for style, holds in styles.items() if holds]))
    return styled


def _in_place(prompt: Prompt) -> Iterator[Line]:
    history, sources = prompt.conversation.history, prompt.sources
    count = prompt.conversation.counter.message
    places = {source.place for source in sources}
    for message, source in zip(prompt.messages, sources, strict=True):
        if source.kind == "note" or source.with_note:
            places.update(_quoted_in(message, history))
    left_out = [place for place in reversed(range(len(history))) if place not in places]
    for number, (message, source) in enumerate(zip(prompt.messages, sources, strict=True)):
        if left_out and source.kind != "system":  # a note comes after what it stands for
            later = (sources[n].place for n in range(number, len(sources)))
            upto = next((place for place in later if place is not None), len(history))
            while left_out and left_out[-1] < upto:
                place = left_out.pop()
                yield Line("out", history[place], count(history[place]), place)
        noted = source.kind == "system" and source.with_note
        whole = history[source.place] if source.span and source.place is not None else None
        kind, tokens = "note" if noted else source.kind, prompt.message_tokens[number]
        yield Line(kind, message, tokens, source.place, whole, source.span)
    yield from (
        Line("out", history[place], count(history[place]), place) for place in reversed(left_out)
    )


def _quoted_in(note: BaseMessage, history: Sequence[BaseMessage]) -> Iterator[int]:
    """The places of the messages that a note holds whole and in order, as its paragraphs."""
    rest = f"\n\n{note.text}\n\n" if "\n\n" in note.text else ""
    for place, message in enumerate(history if rest else []):
        _, found, after = rest.partition(f"\n\n{message.text}\n\n")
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


def _segments(line: Line) -> list[Segment]:
    sent = Segment(line.kind, line.tokens, line.facts)
    if not (line.whole and line.span):
        return [sent]
    rest = Segment(
        "out",
        line.tokens
        * (len(line.whole.text) - len(line.message.text))
        // max(len(line.message.text), 1),
        [],
    )
    return [rest, sent] if line.span[0] else [sent, rest]


def _text(line: Line) -> str:
    return (line.whole or line.message).text
