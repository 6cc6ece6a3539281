"""Whether a sentence plainly denies some of its words, in English, Spanish or Portuguese.

The profile, the tracked facts and the pipeline's checks all use this one rule. It knows a negation
just before the words, and "ruled out" just after them. It reads nothing else into a sentence.
"""

import re

from memory_strategies.search.words import unaccented

NEGATION = (
    r"\b(?:no|not|non|none|nor|neither|never|without|denies|denied|negative for"
    r"|(?:is|are|was|do|does|did|has|have)n.t|ni|sin|nunca|tampoco|niega|nao|sem|nega)\b"
)
# The words that may stand between a negation and what it denies.
LINKS = """
    a actually all allergic allergies allergy an any at be been called currently drug had has have
    history in is known live lives longer named of on really take taken takes taking the to use uses
    al alergia alergias alergica alergico antecedentes conocida conocidas de el en era es esta la
    llama llamo me presenta refiere se soy tem tengo tiene toma tomando tomo un una usa vive vivo
"""
KIND_OF_ALLERGY = r"\w+ (?:allerg(?:y|ies)|alergias?)"  # "no food allergy to nuts"
LINK = rf"(?:{'|'.join(LINKS.split())}|{KIND_OF_ALLERGY})"
# "She must not take penicillin" does not deny her allergy to it.
UNLESS_FORBIDDEN = r"(?<!\bcan )(?<!must )(?<!should )"
ONE_OF_TWO = rf"(?: \w+ (?:or|nor|ni|o)(?: {LINK})*)?"  # "not allergic to latex or penicillin"
BEFORE = re.compile(rf"{UNLESS_FORBIDDEN}{NEGATION}(?: {LINK})*{ONE_OF_TWO}$")
AFTER = re.compile(r"(?: allergy)?(?:: ?(?:no|none)\W*$| (?:\w+ ){0,2}(?:ruled out|descartad))")


def denial(before: str, after: str) -> str:
    """The words that deny whatever stands between these two texts, or "" if none do.

    >>> denial("No tengo alergia a la ", "."), denial("", " allergy ruled out")
    ('no tengo alergia a la', ' allergy ruled out')
    >>> denial("She has no fever and is allergic to ", ".")
    ''
    """
    before = " ".join(unaccented(before.casefold()).split())
    found = BEFORE.search(before) or AFTER.match(unaccented(after.casefold()))
    return found[0] if found else ""
