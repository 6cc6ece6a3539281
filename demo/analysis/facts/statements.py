"""Whether a text states a fact: it has the fact's words, and does not mean something else by them.

Two other meanings are known: a denial, and another medicine's dose. Words can mislead in more ways
than these, which is why the page shows the sentence that matched.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from demo.lab.events import Fact
from demo.patient.drug_names import medicines_in
from demo.patient.matching import doses, find, mentions
from memory_strategies.facts.denial import denial

SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+")
CLAUSE_END = re.compile(r"[,:] | (?:and|but|y|pero) ")
NEARBY = 8  # words. A medicine that is named further back is not taken for a dose's


class Mention(NamedTuple):
    """A sentence, cut around the words that were looked for."""

    before: str
    words: str
    after: str

    @property
    def sentence(self) -> str:
        return "".join(self).strip()

    @property
    def is_denied(self) -> bool:
        return bool(denial(self.before, self.after))

    @property
    def medicine(self) -> str:
        """Of a dose: the medicine named right after it, or else the nearest before it.

        >>> Mention("With the warfarin, give ondansetron ", "4 mg", ".").medicine
        'ondansetron'
        """
        if not doses(" ".join([*self.words.split(), *self.after.split()][:2])):
            return ""
        following = medicines_in(" ".join(CLAUSE_END.split(self.after)[0].split()[:3]))
        earlier = medicines_in(" ".join(self.before.split()[-NEARBY:]))
        return next(iter([*following, *reversed(earlier)]), "")


def mentions_of(text: str, wordings: Sequence[str]) -> Iterator[Mention]:
    ends = [end.span() for end in SENTENCE_END.finditer(text)]
    for start, end in sorted(span for wording in wordings for span in find(text, wording)):
        first = max((after for _, after in ends if after <= start), default=0)
        last = min((before for before, _ in ends if before >= end), default=len(text))
        yield Mention(text[first:start], text[start:end], text[end:last])


def highlighted(text: str, facts: Sequence[Fact]) -> list[tuple[str, bool]]:
    """The text in pieces, and whether each is a fact's words. It does not say what they mean.

    >>> highlighted("Do not take Aspirin.", [Fact(name="a", question="", wordings=["aspirin"])])
    [('Do not take ', False), ('Aspirin', True), ('.', False)]
    """
    spans = [span for fact in facts for wording in fact.wordings for span in find(text, wording)]
    edges = sorted({0, len(text), *(edge for span in spans for edge in span)})
    return [
        (text[left:right], any(start <= left < end for start, end in spans))
        for left, right in pairwise(edges)
    ]


def statement(text: str, fact: Fact) -> Mention | None:
    """The first place in which the text states the fact."""
    return _statement(text, tuple(fact.wordings), _subject_of(fact), fact.denied)


def states(text: str, fact: Fact) -> bool:
    return statement(text, fact) is not None


def states_outdated(text: str, fact: Fact) -> bool:
    return _statement(text, tuple(fact.outdated), _subject_of(fact), fact.denied) is not None


def _subject_of(fact: Fact) -> str:
    return fact.medicine or f"{fact.name} {fact.question} {' '.join(fact.wordings)}"


@lru_cache(maxsize=16_384)  # every step of a slider asks this of the whole history
def _statement(text: str, wordings: tuple[str, ...], subject: str, denied: bool) -> Mention | None:
    if not any(mentions(text, wording) for wording in wordings):  # quick, and most often so
        return None
    own = medicines_in(subject)
    for mention in mentions_of(text, wordings):
        of_another = own and mention.medicine not in {"", *own}
        if mention.is_denied == denied and not of_another:
            return mention
    return None
