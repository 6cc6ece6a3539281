"""Reading which medicines a patient takes, and which some advice says to go on with."""

import re

from demo.patient.allergies import ALLERGY, allergens
from demo.patient.drug_names import medicines_in, spelling
from demo.patient.matching import doses
from demo.patient.support import (
    AVOIDING,
    CLAUSE_END,
    has_name,
    telling_words,
)
from demo.reports.folding import fold
from memory_strategies.facts.denial import NEGATION

# These say that a medicine is not being taken: the first before its name, and the second after it.
NOT_TAKING = rf"{AVOIDING}|{ALLERGY}|\b(?:intoleran|suspend|withdr|evit|previously|formerly)"
GIVEN_UP = r"\b(?:stopped|discontinued|suspended|withdrawn|allergy|intolerance)\b"
TAKING = r"\bbut\b|, on\b|\b(?:is on|takes)\b"  # what follows is out of an earlier denial's reach

CONTINUING = r"\b(?:continu\w*|keep|siga|sigue|seguir|mant[ei]n\w*)\b(?: to (?:take|use))?"
CONDITION = r"\b(?:if|si|se)\b[^,]*$"  # as in "if the pain continues"
STARTING = (
    r"\b(?:add|give|take|try|use|tom[ae]r?|if|si)\b"
    r"|\b(?:start|begin|consider|anad|agreg|inici|empi?e|comen)"
)


def taken_in(text: str) -> list[str]:
    """The medicines that a text names, unless it denies them or says that they were given up."""
    taken: dict[str, str] = {}
    for clause in re.split(f"{CLAUSE_END}|{TAKING}", fold(text)):
        parts = ["no" if re.search(GIVEN_UP, part) else part for part in clause.split(",")]
        taken |= medicines_in(re.split(NOT_TAKING, ",".join(parts))[0])
    allergic = medicines_in(" ".join(allergens(text, generously=True)))
    return [word for name, word in taken.items() if name not in allergic]


def continued_in(advice: str) -> list[str]:
    """The medicines that a plan or a recommendation says to go on with.

    >>> continued_in("Continue losartan and add ibuprofen. Do not continue aspirin.")
    ['losartan']
    """
    continued: dict[str, str] = {}
    for clause in re.split(CLAUSE_END, fold(advice)):
        for verb in re.finditer(CONTINUING, clause):
            before, after = clause[: verb.start()], clause[verb.end() :]
            if not re.search(rf"{NEGATION} $|{CONDITION}", before):
                continued |= medicines_in(re.split(f"{STARTING}|{NOT_TAKING}", after)[0])
    return list(continued.values())


def medicines_listed_with(medicines: list[str], text: str) -> list[str]:
    """The other names in each sentence that lists at least three of these medicines.

    >>> text = "Has gout, takes iron, zinc 5 mg, senna and aspirin, and lives alone."
    >>> medicines_listed_with(["iron", "senna", "aspirin"], text)
    ['zinc']
    """
    known = [" ".join(words) for words in map(telling_words, medicines) if words]
    others = []
    for sentence in re.split(r"\.(?!\d)|\n\n", fold(text)):
        items = re.split(r",(?!\d)|[;\n]|\band\b", sentence)
        places = [n for n, item in enumerate(items) if any(has_name(item, one) for one in known)]
        if len(places) < 3:
            continue
        for item in (items[n] for n in range(places[0], len(items)) if n not in places):
            name = telling_words(re.split(r"\d", item)[0])
            if len(name) == 1 or (name and doses(item)):
                others.append(" ".join(name[-2:]))
    return others


def has_medicine(text: str, name: str) -> bool:
    return has_name(text, name) or spelling(name) in medicines_in(text)
