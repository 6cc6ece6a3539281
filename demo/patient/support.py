"""Whether one text bears out another, by its numbers and the roots of its words."""

import re

from demo.patient.matching import as_in_spanish, durations_in_figures, numbers, numbers_in_words
from demo.reports.folding import fold
from memory_strategies.facts.denial import NEGATION, denial

AVOIDING = (
    rf"{NEGATION}(?![^,]*, (?:give|start|use|prescribe|administer|take|try|consider)\b)"
    r"|\b(?:avoid\w*|stop\w*|discontinu\w*|instead of|alternatives? to|other than)\b"
)
CLAUSE_END = r"[;\n]|\.(?!\d)"
FILLER = {
    "the", "and", "for", "with", "of", "in", "to", "a", "an", "on", "at", "or", "is", "has",
    "la", "el", "las", "los", "al", "de", "del", "y", "e", "ao", "as", "os", "o",
    "patient", "known", "allergy", "allergies", "allergic", "drug", "drugs", "history",
}  # fmt: skip
KINDS_OF_THING = ("antibio", "medic", "agent", "product", "deriva")  # as in "sulfa antibiotics"
NOTHING = re.compile(rf"{NEGATION}|^(?:n/?a|null|unknown|nkda)$")


def lost_numbers(original: str, translation: str) -> list[str]:
    """
    >>> lost_numbers("38,5 °C, 2 días, 50 mg", "38.5 °C, two days, 500 mg")
    ['50']
    """
    kept = {value for _, values in numbers(durations_in_figures(translation)) for value in values}
    kept |= numbers_in_words(translation)
    return [written for written, values in numbers(original) if not values & kept]


def telling_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d]+", fold(text)) if word not in FILLER]


def _root(word: str) -> str:
    """Enough of a word for "penicilina" to meet "penicillin", and "coughing" "cough"."""
    word = as_in_spanish(word)
    return re.sub(r"(.)\1", r"\1", re.sub(r"(?<=\w{3})(?:ing|ed|es|[aeos])$", "", word))[:7]


def has_name(text: str, name: str) -> bool:
    roots = {_root(word) for word in telling_words(text)}
    telling = [word for word in name.split() if not word.startswith(KINDS_OF_THING)]
    return _root(max(telling or [name], key=len)) in roots


def without_what_is_denied(text: str) -> str:
    """A denied word may qualify the next two, so they go with it.

    >>> without_what_is_denied("Has a cough; no high fever but chills. Asthma ruled out.")
    'Has a cough no chills'
    """
    kept = []
    for phrase in re.split(rf"{CLAUSE_END}|,|\b(?:and|but|after|despite)\b", text):
        words = list(re.finditer(r"[\w-]+", phrase))
        denied = [denial(phrase[: word.start()], phrase[word.end() :]) for word in words]
        kept += [word[0] for n, word in enumerate(words) if not any(denied[max(n - 2, 0) : n + 1])]
    return " ".join(kept)


def is_supported(item: str, summary: str) -> bool:
    """Its numbers and most of its words are in the summary, and not only in a denial."""
    if NOTHING.search(fold(item)) and len(telling_words(item)) <= 2:
        return True
    item = durations_in_figures(item)
    if lost_numbers(item, summary):
        return False
    affirmed = fold(summary)
    if not NOTHING.search(fold(item)):
        affirmed = without_what_is_denied(affirmed)
    roots = {_root(word)[:5] for word in telling_words(affirmed)}
    words = telling_words(item)
    return not words or 2 * sum(_root(word)[:5] in roots for word in words) > len(words)
