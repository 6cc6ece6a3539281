"""Reading the facts in a model's reply, and deciding what a new value does to the old ones.

A person has one name and one home at a time, so there a new value replaces the old. Any other fact
is a list, with one rule: a value leaves it only when the message names it and takes it back, by
saying "not" to it or by giving it another figure. In doubt, a list loses nothing.
"""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Literal, NamedTuple

from langchain_core.utils.json import parse_json_markdown
from pydantic import BaseModel, ConfigDict

from memory_strategies.facts.denial import NEGATION, denial
from memory_strategies.search.words import UNSPACED

ONE_AT_A_TIME = {
    "name", "age", "city", "country", "home", "location", "residence", "address", "job",
    "occupation", "profession", "weight", "nombre", "edad", "ciudad", "país", "dirección",
    "profesión", "peso",
}  # fmt: skip
ALLERGY = re.compile("all?erg|intoleran|reac")
STOPPED = re.compile(r"\b(stopped|dej[éó] de)( tak\w+| tom\w+)?( the| el| las?| los)? $")
# Of the ways to deny a value, those that take back an allergy to it. "I don't take it" does not.
IS_NOT = r"\b(not|isn t|longer|es|era|soy)( to| the| al?| el| las?| los)*$"
NOT_AN_ALLERGY = re.compile(rf"{ALLERGY.pattern}|{IS_NOT}|ruled|descart")
FIRST_PERSON = re.compile(r"\b(i|soy|tengo|tomo|dejé)\b")
CLOSED = ConfigDict(json_schema_extra={"additionalProperties": False})


class Extracted(BaseModel):
    model_config = CLOSED
    about: Literal["user", "patient"]
    key: str
    value: str


class Extraction(BaseModel):
    model_config = CLOSED
    facts: list[Extracted]


def facts_in(reply: str) -> list[Extracted]:
    """A model that is not held to the schema often writes a sentence around its JSON.

    >>> facts_in('Here it is: {"facts": []} Anything else?')
    []
    """
    for brace in re.finditer("{", reply):
        with suppress(ValueError):
            found, _ = json.JSONDecoder().raw_decode(reply, brace.start())
            return Extraction.model_validate(found).facts
    with suppress(ValueError):  # this parser closes the brackets of a reply that was cut short
        return Extraction.model_validate(parse_json_markdown(reply)).facts
    raise ValueError("the reply holds no list of facts as JSON")


class Change(NamedTuple):
    added: list[str]
    taken_back: list[str]


def change_in(message: str, about: str, key: str, known: list[str], read: list[str]) -> Change:
    """What a message does to a fact. `read` is what the model found in it, and may be wrong.

    >>> change_in("Sorry, it is latex", "user", "allergy", ["nuts"], ["latex", "no nuts"])
    Change(added=['latex'], taken_back=[])
    >>> change_in("Now iron 9 mg", "user", "medication", ["iron 5 mg", "zinc"], ["iron 9 mg"])
    Change(added=['iron 9 mg'], taken_back=['iron 5 mg'])
    """
    known = [value for value in known if not is_nothing(key, value)]
    denied = [value for value in known if denies(message, about, key, value)]
    added = [
        value
        for value in dict.fromkeys(read)
        if comes_from(message, value)
        and not denies(message, about, key, value)
        and not is_negation_of(value, known)  # only the message itself takes a value back
    ]
    named = [value for value in known if all(pieces_said(message, name_in(value)).values())]
    retold = [value for value in named if any(retells(new, value) for new in added)]
    return Change(added, denied + retold)


def updated(key: str, old: list[str], change: Change) -> list[str]:
    """A fact's values after a change.

    >>> updated("city", ["Cali"], Change(["Bogotá"], []))
    ['Bogotá']
    >>> updated("allergy", ["penicillin", "nuts"], Change(["latex"], ["nuts"]))
    ['penicillin', 'latex']
    """
    if change.added and key in ONE_AT_A_TIME:
        return change.added
    values = [value for value in old if value not in change.taken_back]
    values = [value for value in values if not is_nothing(key, value)]
    for new in change.added:
        if not is_nothing(key, new) and not any(holds(value, new) for value in values):
            values = [value for value in values if not holds(new, value)] + [new]
    return values or [f"not {value} (taken back)" for value in change.taken_back] or change.added


def comes_from(message: str, value: str) -> bool:
    """A model also invents values, and copies them from the facts that it was shown."""
    shared = {piece for piece, is_said in pieces_said(message, value).items() if is_said}
    said, its = (set(re.findall(r"\d+", " ".join(words(text)))) for text in (message, value))
    has_other_figures = said and its and not said & its
    return bool(shared - negations_in(value)) and not has_other_figures


def pieces_said(message: str, value: str) -> dict[str, bool]:
    """Whether the message has each word. Where no space marks them, two letters stand for one.

    >>> pieces_said("我对花生过敏, Ana", "Ana 花生油")
    {'ana': True, '花生': True, '生油': False}
    """
    said = words(message)
    found: dict[str, bool] = {}
    for word in words(value):
        if re.match(f"[{UNSPACED}]", word):
            pairs = [word[place : place + 2] for place in range(max(len(word) - 1, 1))]
            found |= {pair: any(pair in run for run in said) for pair in pairs}
        else:
            found[word] = word in said
    return found


def denies(message: str, about: str, key: str, value: str) -> bool:
    """Whether the message says "not" to this very value, of this person, other than in a question.

    >>> denies("I am not allergic to penicillin", "user", "allergy", "penicillin")
    True
    >>> denies("Luis is not allergic to penicillin", "user", "allergy", "penicillin")
    False
    """
    name = re.escape(name_in(value) or " ".join(words(value)))
    # Its last mention decides, as in "not iron 5 mg but iron 10 mg".
    before = after = ""
    for clause in clauses_stated(message):
        for mention in re.finditer(rf"\b{name}\b", clause):
            before, after = clause[: mention.start()], clause[mention.end() :]
    denying = denial(before, after)
    if ALLERGY.search(key):
        if not (NOT_AN_ALLERGY.search(denying) or ALLERGY.match(after.strip())):
            return False
    elif stopped := STOPPED.search(before):
        denying = stopped[0]
    if not denying:
        return False
    if FIRST_PERSON.search(before):
        return about == "user"
    names_nobody = len(before.removeprefix("ya ").split()) <= len(denying.split())
    return about == "patient" or names_nobody


def clauses_stated(message: str) -> list[str]:
    sentences = re.split(r"(?<=[.!?])\s|\n", message)
    statements = [sentence for sentence in sentences if "?" not in sentence]
    return [" ".join(words(clause)) for one in statements for clause in re.split("[,;:] ", one)]


def is_negation_of(value: str, others: list[str]) -> bool:
    negations = negations_in(value)
    return any(holds(value, name_in(other)) and negations - set(words(other)) for other in others)


def negations_in(text: str) -> set[str]:
    return {word for word in words(text) if re.fullmatch(NEGATION, word)}


def holds(text: str, value: str) -> bool:
    return set(words(value)) <= set(words(text))


def retells(value: str, other: str) -> bool:
    """Whether a value is the other one again, with another figure."""
    both_have_figures = all(re.search(r"\d", text) for text in (value, other))
    return both_have_figures and name_in(value) == name_in(other) and not holds(other, value)


def is_nothing(key: str, value: str) -> bool:
    """Such as "no allergies", which is no allergy. But "no appetite" is a symptom."""
    said = " ".join(words(value))
    denies_the_key = re.match(rf"(no|not|sin) .*{re.escape(key[:5])}", said)
    denies_an_allergy = ALLERGY.search(key) and re.match(r"(no|not|sin) (\w+$|.*al+[eé]rg)", said)
    is_empty = said in ("no", "none", "ninguno", "ninguna") or said.endswith("taken back")
    return bool(denies_the_key or denies_an_allergy or is_empty)


def name_in(value: str) -> str:
    """The words that say what a value is.

    >>> name_in("Losartan 50 mg a day"), name_in("50 mg of losartan")
    ('losartan', 'mg of losartan')
    """
    without_figures = re.split(r"\b\d\S*", " ".join(words(value)))
    return next(filter(None, map(str.strip, without_figures)), "")


def words(text: str) -> list[str]:
    """A run of unspaced letters is one, so that "すいか" (melon) does not hold "いか" (squid)."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return re.findall(rf"\d+(?:[.,]\d+)*|[{UNSPACED}]+|[^\W{UNSPACED}]+", plain)
