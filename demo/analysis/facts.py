"""Whether a fact was in a prompt, and where. It is found by its words: a paraphrase is missed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from demo.analysis.statements import statement, states, states_outdated
from demo.lab.events import Fact
from demo.lab.prompts import Moment
from demo.models.call import Message, Source

# Where a fact is: in the message that first told it, the system prompt, the memory's own words, a
# later message or a reply. Or it is not there: only its old form is, it was left out, it had not
# been said yet, or no prompt was sent.
Whereabouts = Literal[
    "original", "pinned", "note", "repeated", "reply", "outdated", "lost", "unsaid", "unsent"
]
KEPT: tuple[Whereabouts, ...] = ("original", "pinned", "note", "repeated", "reply")


class Held(NamedTuple):
    """The facts in a text, by their numbers."""

    present: frozenset[int] = frozenset()
    outdated: frozenset[int] = frozenset()  # only as they were before a correction

    @classmethod
    def together(cls, parts: Sequence["Held"]) -> "Held":
        present = frozenset[int]().union(*[part.present for part in parts])
        return cls(present, frozenset[int]().union(*[part.outdated for part in parts]) - present)


def held_in(text: str, facts: Sequence[Fact]) -> Held | None:
    present = frozenset(n for n, fact in enumerate(facts) if states(text, fact))
    outdated = frozenset(n for n, fact in enumerate(facts) if states_outdated(text, fact))
    return Held(present, outdated - present) if present or outdated else None


def whereabouts_of(
    fact: Fact, prompt: Sequence[Message], sources: Sequence[Source], moment: Moment
) -> Whereabouts:
    """The most direct of the places in `prompt` that hold the fact."""
    said = [*(message.content for message in moment.history), moment.question]
    original = next((place for place, text in enumerate(said) if states(text, fact)), None)
    found: set[Whereabouts] = set()
    for message, source in zip(prompt, sources, strict=True):
        if not states(message.content, fact):
            continue
        place = len(moment.history) if source.kind == "question" else source.place  # in `said`
        if source.kind == "system" and states(moment.system, fact):
            found.add("pinned")
        elif place is None or not any(states(text, fact) for text in said[place : place + 1]):
            found.add("note")  # the memory wrote it, alone or into another message
        elif place == original:
            found.add("original")
        else:
            found.add("repeated" if message.role == "user" else "reply")
    if found:
        return min(found, key=KEPT.index)
    if original is None and not states(moment.system, fact):
        return "unsaid"
    return "outdated" if _has_outdated(prompt, fact) else "lost"


def _has_outdated(prompt: Sequence[Message], fact: Fact) -> bool:
    return any(states_outdated(message.content, fact) for message in prompt)


class Evidence(NamedTuple):
    sentence: str  # of the prompt, that states the fact
    is_the_telling: bool  # it is the one that first told it; if not, only the words match


def evidence(fact: Fact, prompt: Sequence[Message], moment: Moment) -> Evidence | None:
    said = [moment.system, *(message.content for message in moment.history), moment.question]
    tellings = filter(None, (statement(text, fact) for text in said))
    telling = next((mention.sentence for mention in tellings), None)
    if telling and any(telling in message.content for message in prompt):
        return Evidence(telling, True)
    found = filter(None, (statement(message.content, fact) for message in prompt))
    return next((Evidence(mention.sentence, False) for mention in found), None)
