"""Text matching that ignores case and accents, and respects words and numbers."""

import re
from decimal import Decimal
from functools import lru_cache

from demo.reports.folding import fold

NUMBER = r"\d+(?:[.,]\d+)*"
PIECE = rf"{NUMBER}|[^\W\d_]+"  # a whole number or a whole word
UNITS = {
    "mg": "mg", "miligramos": "mg", "milligrams": "mg", "g": "g", "gr": "g", "grs": "g",
    "gramos": "g", "grams": "g", "mcg": "mcg", "μg": "mcg", "ug": "mcg", "microgramos": "mcg",
    "micrograms": "mcg", "ml": "ml", "kg": "kg", "ui": "iu", "iu": "iu",
}  # fmt: skip
NUMBER_WORDS = [
    "zero", "one once first single", "two twice second", "three third", "four fourth",
    "five fifth", "six sixth", "seven seventh", "eight eighth", "nine ninth", "ten tenth",
    "eleven", "twelve",
]  # fmt: skip


def mentions(text: str, wording: str) -> bool:
    """
    >>> mentions("Toma LOSARTÁN 50mg.", "losartan 50 mg"), mentions("500 mg or 2.50 mg", "50 mg")
    (True, False)
    """
    wanted = _pieces(wording)
    return bool(wanted.strip()) and wanted in _pieces(text)


def find(text: str, wording: str) -> list[tuple[int, int]]:
    """The start and end of each mention.

    >>> find("Toma LOSARTÁN 50mg.", "losartan 50 mg")
    [(5, 18)]
    """
    if not mentions(text, wording):
        return []
    wanted, found = _pieces(wording).split(), list(re.finditer(PIECE, text))
    said = [fold(piece[0]).replace(",", ".") for piece in found]
    return [
        (found[n].start(), found[n + len(wanted) - 1].end())
        for n in range(len(said))
        if said[n : n + len(wanted)] == wanted
    ]


@lru_cache(maxsize=4096)
def _pieces(text: str) -> str:
    """Whole words and whole numbers with a space on each side, 38,5 written as 38.5."""
    pieces = re.findall(PIECE, fold(text))
    return f" {' '.join(pieces).replace(',', '.')} "


def numbers(text: str) -> list[tuple[str, set[Decimal]]]:
    """Each number as written, with what it may mean: 1.500 is 1500 in Madrid and 1.5 in London."""
    found = []
    for written in re.findall(NUMBER, text):
        if values := _values(written):
            found.append((written, values))
        else:  # a list or a date, such as 3,4,5 or 12.03.2024
            found += [(part, {Decimal(part)}) for part in re.split("[.,]", written)]
    return found


def numbers_in_words(english: str) -> set[Decimal]:
    words = set(re.findall(r"[a-z]+", english.lower()))
    return {Decimal(n) for n, names in enumerate(NUMBER_WORDS) if words & set(names.split())}


def doses(text: str) -> list[tuple[str, set[Decimal], str]]:
    pairs = re.findall(rf"({NUMBER})[ -]?([^\W\d]+)", fold(text))
    return [(number, _values(number), UNITS[unit]) for number, unit in pairs if unit in UNITS]


def _values(written: str) -> set[Decimal]:
    values = set()
    for thousands, point in (".,", ",."):
        grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+"
        if re.fullmatch(rf"(?:{grouped}|\d+)(?:[{point}]\d+)?", written):
            values.add(Decimal(written.replace(thousands, "").replace(point, ".")))
    return values
