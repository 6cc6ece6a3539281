"""Reading the facts in a model's reply, and deciding what a new value does to the old ones.

A person has one name and one home at a time, so there a new value replaces the old. Any other fact
is a list, with one rule: a value leaves it only when the message names it and takes it back, by
saying "not" to it or by giving it another figure. In doubt, a list loses nothing.
"""

import json
import re
from contextlib import suppress
from typing import Literal

from langchain_core.utils.json import parse_json_markdown
from pydantic import BaseModel, ConfigDict

ONE_AT_A_TIME = {
    "name", "age", "city", "country", "home", "location", "residence", "address", "job",
    "occupation", "profession", "nombre", "edad", "ciudad", "país", "dirección", "profesión",
}  # fmt: skip
# The two ways to say "not" to a value, in English and Spanish, as `words` writes them.
IS_NOT = r"(not|isn t|no longer|no (es|era|soy))( allergic| al[eé]rgic[oa])?"
HAS_NOT = r"(no|not|do(es)?n t|no longer|stopped|dej[éó] de)( have| tak\w+| tengo| tiene| tom\w+)?"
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


def denies(message: str, key: str, value: str) -> bool:
    """Whether the message says "not" to this very value, other than in a question.

    >>> denies("I am not allergic to penicillin", "allergy", "penicillin")
    True
    >>> denies("No, penicillin. Or is it not penicillin?", "allergy", "penicillin")
    False
    """
    # Whoever is allergic to something does not take it, so that takes no allergy back.
    is_allergy = re.search("erg|intoleran|reac", key)
    denial = IS_NOT if is_allergy else f"({IS_NOT}|{HAS_NOT})"
    name = re.escape(name_in(value) or " ".join(words(value)))
    clauses = [clause for clause in re.split(r"(?<=[,;:.!?\n])", message) if clause[-1:] != "?"]
    said = " | ".join(" ".join(words(clause)) for clause in clauses)
    # Its last mention decides, as in "not iron 5 mg but iron 10 mg".
    before = [said[: mention.start()] for mention in re.finditer(rf"\b{name}\b", said)][-1:]
    return any(re.search(rf"\b{denial}( to| the| al?| el| las?| los)* $", text) for text in before)


def updated(key: str, old: list[str], told: list[str], denied: list[str]) -> list[str]:
    """A fact's values, after a message that told some and denied others.

    >>> updated("city", ["Cali"], ["Bogotá"], [])
    ['Bogotá']
    >>> updated("allergy", ["penicillin", "nuts"], ["latex"], ["nuts"])
    ['penicillin', 'latex']
    >>> updated("medication", ["iron", "losartan 50 mg"], ["losartan 100 mg"], [])
    ['iron', 'losartan 100 mg']
    """
    if told and key in ONE_AT_A_TIME:
        return told
    known = [value for value in old if value not in denied and not is_nothing(key, value)]
    new = [value for value in told if not is_nothing(key, value)]
    new = [value for value in new if not any(holds(other, value) for other in known)]
    kept = [value for value in known if not any(retells(other, value) for other in new)]
    return [*kept, *new] or [f"no longer {value}" for value in denied] or told


def holds(value: str, other: str) -> bool:
    return set(words(other)) <= set(words(value))


def retells(value: str, other: str) -> bool:
    """Whether a value is the other one again, with more detail or with another figure."""
    both_have_figures = all(re.search(r"\d", text) for text in (value, other))
    return holds(value, other) or (both_have_figures and name_in(value) == name_in(other))


def is_nothing(key: str, value: str) -> bool:
    """Such as "no allergies", which is no allergy. But "no appetite" is a symptom."""
    said, subject = " ".join(words(value)), key[:5]
    return bool(re.match(rf"(none|ningun[oa]|no)$|no longer |(no|not|sin) .*{subject}", said))


def name_in(value: str) -> str:
    """The words that say what a value is.

    >>> name_in("Losartan 50 mg a day"), name_in("50 mg of losartan")
    ('losartan', 'mg of losartan')
    """
    without_figures = re.split(r"\b\d\S*", " ".join(words(value)))
    return next(filter(None, map(str.strip, without_figures)), "")


def words(text: str) -> list[str]:
    return re.findall(r"\d+(?:[.,]\d+)*|\w+", text.casefold())
