"""Reading from a report what the patient is allergic to."""

import re
from itertools import takewhile

from demo.patient.support import CLAUSE_END, NOTHING, telling_words
from demo.reports.folding import fold
from memory_strategies.facts.denial import denial

ALLERGY = r"(?:all?erg\w+|hipersensib\w+|hypersensitiv\w+)"
# Where a list of allergens ends and the sentence turns to something else.
MOVING_ON = (
    r"\b(?:who|which|with|has|had|have|is|was|takes?|taking|presents?|present\w+|came|comes|but|"
    r"since|for|on|in|reports?|que|con|tiene|toma|acude|presenta|refiere|desde|en|tem|com)\b"
)
# In a list that nothing closes, these tell an allergen from the next thing said of the patient.
USUAL_ALLERGEN = (
    r"cill?in|m[iy]cin|floxacin|c[iy]clin|(?:o|va)cain|profen|fenac|naprox|azol|pir[io]n|mizol|salic|"
    r"codein|mor(?:f|ph)in|tramadol|acetam|statin|heparin|pril\b|"
    r"\b(?:cef|cephal(?:os|ex)|sul(?:f|ph)|[yi]od|latex|contrast|opi[ao]|marisc|shellfish|pescad|"
    r"cacahu|peanut|amendoim|camar[ao]|frutos|gluten|lactos|lacte|poll?en|acaro|ni(?:qu|ck)el)|"
    r"\b(?:aine|nsaid|aas|fish|peixe|huevo|egg|ovo|leche|milk|leite|so[jy]a|soy|mani|nuez|nuece|"
    r"nut|trigo|wheat|polvo|dust|mite|gato|cat|abeja|bee)s?\b"
)


def allergens(text: str, generously: bool = False) -> list[str]:
    """What a Spanish, Portuguese or English text says that the patient is allergic to.

    `generously` also takes the items of a list that no "and" closes, which may be something else.

    >>> allergens("Sin fiebre, alérgica a la penicilina y al látex. No allergy to codeine.")
    ['penicilina', 'latex']
    """
    found = []
    for clause in re.split(CLAUSE_END, fold(text)):
        for match in re.finditer(ALLERGY, clause):
            before = re.split(r",|\b(?:but|pero|and|y|with|con)\b", clause[: match.start()])[-1]
            after = clause[match.end() :]
            if denial(before, after):
                continue
            listed = re.match(r"(?: \w+){0,2}?(?:\s*:| (?:to|a|al|ao|aos|as)\b)(.*)", after)
            if listed:
                names = re.split(MOVING_ON, re.sub(r"\(.*?\)", "", listed[1]))[0]
                parts = re.split(r",|\b(?:and|y|e)\b", names)
                is_list = ":" in listed[0] or re.search(r"\b(?:and|y|e)\b", names)
                if not is_list and not generously:
                    parts = [parts[0], *_up_to_the_last_allergen(parts[1:])]
            else:  # "penicillin allergy"
                parts = before.split()[-1:] if match[0] == "allergy" else []
            for part in parts:
                words = telling_words(part)
                is_a_name = (
                    0 < len(words) <= 3 and not NOTHING.search(part) and "ningun" not in part
                )
                if is_a_name and not _is_denied(words[0], clause):
                    found.append(" ".join(words))
    return list(dict.fromkeys(found))


def _is_denied(word: str, clause: str) -> bool:
    before, _, after = clause.rpartition(word)
    return bool(denial(before, after))


def _up_to_the_last_allergen(parts: list[str]) -> list[str]:
    names = list(takewhile(lambda part: not re.search(r"\d", part), parts))
    while names and not re.search(USUAL_ALLERGEN, names[-1]):
        names.pop()
    return names
