"""Where the model strayed: checks of the text, with no model call. They are no medical review."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from demo.patient.matching import doses, durations_in_figures, numbers, numbers_in_words
from demo.patient.prompts import MOST_ITEMS
from demo.reports.folding import fold
from demo.texts import Notice, notice
from memory_strategies.language import detect_language

ALLERGY = r"(?:all?erg\w+|hipersensib\w+|hypersensitiv\w+)"
NEGATION = r"\b(?:no|not|non|sin|sem|nao|ni|niega|nega|without|denies|denied|never|none|nor)\b"
DENIAL = rf"{NEGATION}(?: (?!(?:and|but|after|despite)\b)[\w-]+){{1,3}}"
AVOIDING = (
    rf"{NEGATION}(?![^,]*, (?:give|start|use|prescribe|administer|take|try|consider)\b)"
    r"|\b(?:avoid\w*|stop\w*|discontinu\w*|instead of|alternatives? to|other than)\b"
)
CLAUSE_END = r"[;\n]|\.(?!\d)"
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
FILLER = {
    "the", "and", "for", "with", "of", "in", "to", "a", "an", "on", "at", "or", "is", "has",
    "la", "el", "las", "los", "al", "de", "del", "y", "e", "ao", "as", "os", "o",
    "patient", "known", "allergy", "allergies", "allergic", "drug", "drugs", "history",
}  # fmt: skip
KINDS_OF_THING = ("antibio", "medic", "agent", "product", "deriva")  # as in "sulfa antibiotics"
NOTHING = re.compile(rf"{NEGATION}|^(?:n/?a|null|unknown|nkda)$")


def check(results: dict[str, Any]) -> list[Notice]:
    """The flags that the results so far give ground for."""
    checks = {
        "translation": _numbers_in_translation,
        "indicators": _indicators,
        "plan": _allergens_in_plan,
        "language": _language_known,
        "recommendation": _language_of_recommendation,
    }
    return [flag for step, find in checks.items() if step in results for flag in find(results)]


def lost_numbers(original: str, translation: str) -> list[str]:
    """
    >>> lost_numbers("38,5 °C, 2 días, 50 mg", "38.5 °C, two days, 500 mg")
    ['50']
    """
    kept = {value for _, values in numbers(durations_in_figures(translation)) for value in values}
    kept |= numbers_in_words(translation)
    return [written for written, values in numbers(original) if not values & kept]


def _numbers_in_translation(results: dict[str, Any]) -> Iterator[Notice]:
    lost = lost_numbers(results["report"], results["translation"])
    translated = doses(results["translation"])
    changed = [
        f"{written} {unit}"
        for written, values, unit in doses(results["report"])
        if written not in lost and not any(values & v and unit == u for _, v, u in translated)
    ]
    for number in dict.fromkeys([*lost, *changed]):
        yield notice("check_number", step="translation", number=number)


def _indicators(results: dict[str, Any]) -> Iterator[Notice]:
    found = results["indicators"]
    for value in found.values():
        for item in value if isinstance(value, list) else [value]:
            if item and not _supported(item, results["summary"]):
                yield notice("check_unsupported", step="indicators", indicator=item)
    yield from _unstated(results)
    yield from _left_out(results)
    extracted = " ".join(item for item in found["allergies"] if not NOTHING.search(fold(item)))
    # Indicators are in English, so the translation is read first, and the report for any it lost.
    translated = allergens(results["translation"])
    original = allergens(results["report"])
    missing = [name for name in translated if not _names(extracted, name)]
    if len(original) > len(translated):
        missing += [n for n in original if not _names(" ".join([extracted, *missing]), n)]
    for allergen in missing:
        yield notice("check_allergy_lost", step="indicators", allergen=allergen)


def _left_out(results: dict[str, Any]) -> Iterator[Notice]:
    """A long list may reach its limit, and a small model skips an item in the middle of one."""
    found = results["indicators"]
    for items in found.values():
        if isinstance(items, list) and len(items) >= MOST_ITEMS:
            yield notice("check_list_full", step="indicators", most=MOST_ITEMS, last=items[-1])
    listed = medicines_listed_with(found["medication"], results["translation"])
    if lost := [name for name in listed if not _names(str(list(found.values())), name)]:
        yield notice("check_medication_lost", step="indicators", medicines=", ".join(lost))


def medicines_listed_with(medicines: list[str], text: str) -> list[str]:
    """The other names in each sentence that lists at least three of these medicines.

    >>> text = "Has gout, takes iron, zinc 5 mg, senna and aspirin, and lives alone."
    >>> medicines_listed_with(["iron", "senna", "aspirin"], text)
    ['zinc']
    """
    known, names = [" ".join(_words(medicine)) for medicine in medicines if _words(medicine)], []
    for sentence in re.split(r"\.(?!\d)|\n\n", fold(text)):
        items = re.split(r",(?!\d)|[;\n]|\band\b", sentence)
        places = [n for n, item in enumerate(items) if any(_names(item, one) for one in known)]
        if len(places) < 3:
            continue
        for item in (items[n] for n in range(places[0], len(items)) if n not in places):
            name = _words(re.split(r"\d", item)[0])
            if len(name) == 1 or (name and doses(item)):
                names.append(" ".join(name[-2:]))
    return names


def _unstated(results: dict[str, Any]) -> Iterator[Notice]:
    """Allergies and medicines that the summary has, but that the report itself does not give."""
    texts = results["translation"], results["report"]
    allergic = [name for text in texts for name in allergens(text, generously=True)]
    certain = " ".join(name for text in texts for name in allergens(text))
    for kind in ("allergies", "medication"):
        for item in results["indicators"][kind]:
            name = " ".join(_words(item))
            if not name or NOTHING.search(fold(item)) or not _supported(item, results["summary"]):
                continue
            if kind == "allergies":
                stated = any(_names(item, allergen) for allergen in allergic)
            else:
                stated = any(_supported(item, text) for text in texts) and not _names(certain, name)
            if not stated:
                yield notice(f"check_{kind}_unstated", step="indicators", indicator=item)


def _allergens_in_plan(results: dict[str, Any]) -> Iterator[Notice]:
    flagged: list[str] = []
    for allergen in [*allergens(results["translation"]), *allergens(results["report"])]:
        for clause in re.split(
            rf"{CLAUSE_END}|,? \b(?:but|then|and (?:give|start|use))\b", fold(results["plan"])
        ):
            proposed = re.split(rf"{AVOIDING}|allergic to|allergy to", clause)[0]
            proposed = re.sub(r"\w+[ -](?:allerg\w+|free)", "", proposed)
            if _names(proposed, allergen) and not _names(" ".join(flagged), allergen):
                flagged.append(allergen)
                yield notice("check_allergen_in_plan", step="plan", allergen=allergen)


def _language_known(results: dict[str, Any]) -> Iterator[Notice]:
    if results["language"] is None:
        yield notice("check_language_unknown", step="language")


def _language_of_recommendation(results: dict[str, Any]) -> Iterator[Notice]:
    wanted, found = results["language"], detect_language(results["recommendation"])
    if wanted and found and wanted != found:
        yield notice("check_language", step="recommendation", wanted=wanted, found=found)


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
            if re.search(NEGATION, " ".join(before.split()[-4:])):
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
                words = _words(part)
                if 0 < len(words) <= 3 and not NOTHING.search(part) and "ningun" not in part:
                    found.append(" ".join(words))
    return list(dict.fromkeys(found))


def _up_to_the_last_allergen(parts: list[str]) -> list[str]:
    names = list(takewhile(lambda part: not re.search(r"\d", part), parts))
    while names and not re.search(USUAL_ALLERGEN, names[-1]):
        names.pop()
    return names


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d]+", fold(text)) if word not in FILLER]


def _root(word: str) -> str:
    """Enough of a word for "penicilina" to meet "penicillin", and "coughing" "cough"."""
    word = word.replace("ph", "f").replace("th", "t").replace("y", "i")
    return re.sub(r"(.)\1", r"\1", re.sub(r"(?<=\w{3})(?:ing|ed|es|[aeos])$", "", word))[:7]


def _names(text: str, name: str) -> bool:
    roots = {_root(word) for word in _words(text)}
    telling = [word for word in name.split() if not word.startswith(KINDS_OF_THING)]
    return _root(max(telling or [name], key=len)) in roots


def _supported(item: str, summary: str) -> bool:
    """Its numbers and most of its words are in the summary, and not only in a denial."""
    if NOTHING.search(fold(item)) and len(_words(item)) <= 2:
        return True
    item = durations_in_figures(item)
    if lost_numbers(item, summary):
        return False
    affirmed = fold(summary)
    if not NOTHING.search(fold(item)):
        affirmed = re.sub(DENIAL, " ", affirmed)
    roots = {_root(word)[:5] for word in _words(affirmed)}
    words = _words(item)
    return not words or 2 * sum(_root(word)[:5] in roots for word in words) > len(words)
