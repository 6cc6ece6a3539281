"""Where the model strayed: checks of the text, with no model call. They are no medical review."""

import re
from collections.abc import Iterator
from typing import Any

from demo.patient.allergies import allergens
from demo.patient.matching import doses, durations_in_figures
from demo.patient.medicines import continued_in, has_medicine, medicines_listed_with, taken_in
from demo.patient.prompts import MOST_ITEMS
from demo.patient.support import (
    AVOIDING,
    CLAUSE_END,
    NOTHING,
    has_name,
    is_supported,
    lost_numbers,
    telling_words,
)
from demo.reports.folding import fold
from demo.texts import Notice, notice
from memory_strategies.search.language import detect_language

BEGINNING = r"\b(?:since|from|for|ago|after|beg[au]n|beginning|start\w*|onset|\w+-\w+ history)\b"


def check(results: dict[str, Any]) -> list[Notice]:
    """The flags that the results so far give ground for."""
    checks = {
        "translation": _numbers_in_translation,
        "indicators": _indicators,
        "plan": _plan,
        "language": _language_known,
        "recommendation": _recommendation,
    }
    return [flag for step, find in checks.items() if step in results for flag in find(results)]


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
            if item and not is_supported(item, results["summary"]):
                yield notice("check_unsupported", step="indicators", indicator=item)
    yield from _unstated(results)
    yield from _left_out(results)
    yield from _moved_start(results)
    extracted = " ".join(item for item in found["allergies"] if not NOTHING.search(fold(item)))
    # Indicators are in English, so the translation is read first, and the report for any it lost.
    translated = allergens(results["translation"])
    original = allergens(results["report"])
    missing = [name for name in translated if not has_name(extracted, name)]
    if len(original) > len(translated):
        missing += [n for n in original if not has_name(" ".join([extracted, *missing]), n)]
    for allergen in missing:
        yield notice("check_allergy_lost", step="indicators", allergen=allergen)


def _left_out(results: dict[str, Any]) -> Iterator[Notice]:
    """A long list may reach its limit, and a small model skips an item in the middle of one."""
    found = results["indicators"]
    for items in found.values():
        if isinstance(items, list) and len(items) >= MOST_ITEMS:
            yield notice("check_list_full", step="indicators", most=MOST_ITEMS, last=items[-1])
    listed = medicines_listed_with(found["medication"], results["translation"])
    taken = [name for name in taken_in(results["translation"]) if not has_name(str(listed), name)]
    extracted = str(list(found.values()))
    lost = [name for name in [*listed, *taken] if not has_medicine(extracted, name)]
    if lost:
        yield notice("check_medication_lost", step="indicators", medicines=", ".join(lost))


def _moved_start(results: dict[str, Any]) -> Iterator[Notice]:
    """A summary can make the date of an appointment the date on which the symptoms began."""
    duration = results["indicators"]["duration"] or ""
    if "since" not in telling_words(duration) or not is_supported(duration, results["summary"]):
        return
    sentences = re.split(CLAUSE_END, results["translation"])
    starts = [sentence for sentence in sentences if re.search(BEGINNING, fold(sentence))]
    if all(lost_numbers(durations_in_figures(duration), sentence) for sentence in starts):
        yield notice("check_duration_unstated", step="indicators", indicator=duration)


def _unstated(results: dict[str, Any]) -> Iterator[Notice]:
    """Allergies and medicines that the summary has, but that the report itself does not give."""
    texts = results["translation"], results["report"]
    allergic = [name for text in texts for name in allergens(text, generously=True)]
    certain = " ".join(name for text in texts for name in allergens(text))
    for kind in ("allergies", "medication"):
        for item in results["indicators"][kind]:
            name = " ".join(telling_words(item))
            if not name or NOTHING.search(fold(item)) or not is_supported(item, results["summary"]):
                continue
            if kind == "allergies":
                stated = any(has_name(item, allergen) for allergen in allergic)
            else:
                stated = any(is_supported(item, text) for text in texts) and not has_name(
                    certain, name
                )
            if not stated:
                yield notice(f"check_{kind}_unstated", step="indicators", indicator=item)


def _plan(results: dict[str, Any]) -> Iterator[Notice]:
    yield from _allergens_in_plan(results)
    yield from _continued_but_not_taken(results, "plan")


def _recommendation(results: dict[str, Any]) -> Iterator[Notice]:
    yield from _language_of_recommendation(results)
    yield from _continued_but_not_taken(results, "recommendation")


def _continued_but_not_taken(results: dict[str, Any], step: str) -> Iterator[Notice]:
    taken = " ".join(taken_in(results["translation"]))
    for medicine in continued_in(results[step]):
        if not has_medicine(taken, medicine):
            yield notice("check_not_taken", step=step, medicine=medicine)


def _allergens_in_plan(results: dict[str, Any]) -> Iterator[Notice]:
    flagged: list[str] = []
    for allergen in [*allergens(results["translation"]), *allergens(results["report"])]:
        for clause in re.split(
            rf"{CLAUSE_END}|,? \b(?:but|then|and (?:give|start|use))\b", fold(results["plan"])
        ):
            proposed = re.split(rf"{AVOIDING}|allergic to|allergy to", clause)[0]
            proposed = re.sub(r"\w+[ -](?:allerg\w+|free)", "", proposed)
            if has_name(proposed, allergen) and not has_name(" ".join(flagged), allergen):
                flagged.append(allergen)
                yield notice("check_allergen_in_plan", step="plan", allergen=allergen)


def _language_known(results: dict[str, Any]) -> Iterator[Notice]:
    if results["language"] is None:
        yield notice("check_language_unknown", step="language")


def _language_of_recommendation(results: dict[str, Any]) -> Iterator[Notice]:
    wanted, found = results["language"], detect_language(results["recommendation"])
    if wanted and found and wanted != found:
        yield notice("check_language", step="recommendation", wanted=wanted, found=found)
