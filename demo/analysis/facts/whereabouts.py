"""Whether a fact was in a prompt, and where. It is found by its words: a paraphrase is missed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from demo.analysis.facts.statements import statement, states, states_outdated
from demo.lab.events import Fact
from demo.lab.prompts import Prompt
from demo.models.messages import texts_of

# Where a fact is: in the message that first told it, the system prompt, the memory's own words, a
# later message or a reply. Or it is not there: only its old form is, it was left out, it had not
# been said yet, or no prompt was sent.
Whereabouts = Literal[
    "original", "pinned", "note", "repeated", "reply", "outdated", "lost", "unsaid", "unsent"
]
AS_TOLD: tuple[Whereabouts, ...] = ("original", "pinned")
ONLY_WORDS: tuple[Whereabouts, ...] = ("note", "repeated", "reply")
KEPT: tuple[Whereabouts, ...] = (*AS_TOLD, *ONLY_WORDS)


class FactsFound(NamedTuple):
    """The facts in a text, by their numbers."""

    present: frozenset[int] = frozenset()
    outdated: frozenset[int] = frozenset()  # only as they were before a correction

    @classmethod
    def together(cls, parts: Sequence["FactsFound"]) -> "FactsFound":
        present = frozenset[int]().union(*[part.present for part in parts])
        return cls(present, frozenset[int]().union(*[part.outdated for part in parts]) - present)


def facts_found_in(text: str, facts: Sequence[Fact]) -> FactsFound | None:
    present = frozenset(n for n, fact in enumerate(facts) if states(text, fact))
    outdated = frozenset(n for n, fact in enumerate(facts) if states_outdated(text, fact))
    return FactsFound(present, outdated - present) if present or outdated else None


def whereabouts_of(fact: Fact, prompt: Prompt) -> Whereabouts:
    """The most direct of the places in the prompt that hold the fact."""
    conversation = prompt.conversation
    said = texts_of(conversation.messages)
    original = next((place for place, text in enumerate(said) if states(text, fact)), None)
    in_system = states(conversation.system, fact)
    texts = texts_of(prompt.messages)
    found: set[Whereabouts] = set()
    for message, text, source in zip(prompt.messages, texts, prompt.sources, strict=True):
        if not states(text, fact):
            continue
        place = len(conversation.history) if source.kind == "question" else source.place
        if source.kind == "system" and in_system:
            found.add("pinned")
        elif place is None or not any(states(text, fact) for text in said[place : place + 1]):
            found.add("note")  # the memory wrote it, alone or into another message
        elif place == original:
            found.add("original")
        else:
            found.add("repeated" if message.type == "human" else "reply")
    if found:
        return min(found, key=KEPT.index)
    if original is None and not in_system:
        return "unsaid"
    return "outdated" if any(states_outdated(text, fact) for text in texts) else "lost"


def sentence_stating(fact: Fact, prompt: Prompt) -> str:
    """The first of the prompt's sentences that has the fact's words, if any does."""
    for text in texts_of(prompt.messages):
        if mention := statement(text, fact):
            return mention.sentence
    return ""
