"""Text matching that ignores case and accents, and respects words and numbers."""

import re
from decimal import Decimal
from functools import lru_cache

from demo.reports.folding import fold
from memory_strategies.search.words import UNSPACED

NUMBER = r"\d+(?:[.,]\d+)*"
PIECE = rf"{NUMBER}|[{UNSPACED}]|[^\W\d_{UNSPACED}]+"  # a number, an unspaced letter or a word
# With any sign that changes its meaning, as in O-, HER2+, -5 or <70. A hyphen is no sign.
SIGNED = re.compile(
    rf"(?P<before>(?<!\w)[-−–+<>≤≥](?=\d))?(?P<word>{PIECE})(?P<after>(?:\++|[-−–])(?!\w))?"
)
DASHES = str.maketrans("−–", "--")
UNITS = {
    "mg": "mg", "miligramos": "mg", "milligrams": "mg", "g": "g", "gr": "g", "grs": "g",
    "gramos": "g", "grams": "g", "mcg": "mcg", "μg": "mcg", "ug": "mcg", "microgramos": "mcg",
    "micrograms": "mcg", "ml": "ml", "kg": "kg", "ui": "iu", "iu": "iu",
}  # fmt: skip
NUMBER_WORDS = [
    "zero", "one once first single", "two twice second", "three third", "four fourth",
    "five fifth", "six sixth", "seven seventh", "eight eighth", "nine ninth", "ten tenth",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen",
]  # fmt: skip
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
VALUES = {name: n for n, names in enumerate(NUMBER_WORDS) for name in names.split()}
VALUES |= {name: 10 * n for n, name in enumerate(TENS, 2)}
SPELLED = rf"\b(?:(?:{'|'.join(TENS)})[ -])?(?:{'|'.join(VALUES)})\b"
PERIOD = r"(?:minute|hour|day|week|month|year)"
LASTING = r"(?:for|since|after|despite|over|about|almost|nearly|within|than|lasting)"


def mentions(text: str, wording: str) -> bool:
    """
    >>> mentions("Toma LOSARTÁN 50mg.", "losartan 50 mg"), mentions("500 mg or 2.50 mg", "50 mg")
    (True, False)
    """
    if not any(_has_its_words(text, spelling) for spelling in _spellings(wording)):
        return False
    return not _is_delicate(wording) or bool(find(text, wording))


def find(text: str, wording: str) -> list[tuple[int, int]]:
    """The start and end of each mention.

    >>> find("Toma LOSARTÁN 50mg.", "losartan 50 mg")
    [(5, 18)]
    """
    return sorted({span for spelling in _spellings(wording) for span in _find(text, spelling)})


@lru_cache(maxsize=4096)
def _spellings(wording: str) -> set[str]:
    """With its thousands joined, and parted by spaces. `_pieces` sees to points and commas.

    >>> sorted(_spellings("12,000 IU"))
    ['12 000 IU', '12,000 IU', '12000 IU']
    """
    joined = _without_separators(wording, r"[.,\s']")
    spaced = re.sub(
        r"(?<![\d.,])[1-9]\d{3,11}(?!\d)", lambda n: f"{int(n[0]):_}".replace("_", " "), joined
    )
    return {wording, joined, spaced}


def _without_separators(text: str, separator: str) -> str:
    grouped = rf"(?<![\d.,])[1-9]\d{{0,2}}({separator})\d{{3}}(?:\1\d{{3}})*(?!\d)"
    return re.sub(grouped, lambda number: number[0].replace(number[1], ""), text)


def _find(text: str, wording: str) -> list[tuple[int, int]]:
    if not _has_its_words(text, wording):
        return []
    wanted, found = list(SIGNED.finditer(wording)), list(SIGNED.finditer(text))
    said, words = ([_pieces(piece["word"]) for piece in some] for some in (found, wanted))
    runs = (
        found[n : n + len(words)] for n in range(len(said)) if said[n : n + len(words)] == words
    )
    return [
        (run[0].start("before" if wanted[0]["before"] else "word"), _end(run[-1], wanted[-1]))
        for run in runs
        if all(map(_signs_agree, run, wanted)) and not _in_another_case(run[0]["word"], wording)
    ]


def _has_its_words(text: str, wording: str) -> bool:
    wanted = _pieces(wording)
    return bool(wanted.strip()) and wanted in _pieces(text)


@lru_cache(maxsize=4096)
def _is_delicate(wording: str) -> bool:
    signed = any(piece["before"] or piece["after"] for piece in SIGNED.finditer(wording))
    return signed or len(wording.strip()) == 1


def _signs_agree(said: re.Match[str], wanted: re.Match[str]) -> bool:
    """The wording's signs must be there. "O" alone is in "O+", and "5" in "-5"."""
    signs = ((said[side], wanted[side]) for side in ("before", "after") if wanted[side])
    return all((one or "").translate(DASHES) == other.translate(DASHES) for one, other in signs)


def _in_another_case(word: str, wording: str) -> bool:
    """A blood group or a vitamin is not the word "a"."""
    return len(wording.strip()) == 1 and word != wording.strip()


def _end(said: re.Match[str], wanted: re.Match[str]) -> int:
    return said.end() if wanted["after"] else said.end("word")


@lru_cache(maxsize=4096)
def _pieces(text: str) -> str:
    """Whole words and whole numbers with a space on each side: 38,5 as 38.5, 1,200 as 1200."""
    pieces = re.findall(PIECE, _without_separators(fold(text), "[.,]"))
    return f" {' '.join(pieces).replace(',', '.')} "


def as_in_spanish(word: str) -> str:
    """So that the English and the Spanish name of one thing look alike.

    >>> as_in_spanish("Levothyroxine")
    'levotiroxine'
    """
    return fold(word).replace("ph", "f").replace("th", "t").replace("y", "i")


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
    return {Decimal(_value_of(words)) for words in re.findall(SPELLED, english.lower())}


def durations_in_figures(english: str) -> str:
    """
    >>> durations_in_figures("Twenty-four hours; for a week; a year ago; twice a day")
    '24 hours; for 1 week; 1 year ago; twice a day'
    """
    text = english.lower()
    text = re.sub(rf"(^|\b{LASTING} )(?:an?|the last|the past)(?= {PERIOD}\b)", r"\g<1>1", text)
    text = re.sub(rf"\ban?(?= {PERIOD} (?:ago|earlier|before|of)\b)", "1", text)
    return re.sub(rf"{SPELLED}(?=[ -]{PERIOD}s?\b)", lambda words: str(_value_of(words[0])), text)


def _value_of(spelled: str) -> int:
    return sum(VALUES[word] for word in re.split("[ -]", spelled))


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
