"""A patient's indicators as facts to track. They are in English, and the report may not be."""

import re
from collections.abc import Sequence

from demo.lab.events import Fact
from demo.lab.experiment import Experiment
from demo.patient.allergies import allergens
from demo.patient.matching import as_in_spanish, doses, find, mentions
from demo.patient.support import NOTHING
from demo.reports.folding import fold
from demo.texts import say

KINDS = ("allergies", "medication", "conditions", "symptoms", "duration")
MOST_AT_THE_START = 3  # of each kind; more would crowd the panes


def track_the_essentials(experiment: Experiment, language: str) -> None:
    allergies, medication = (suggestions(experiment, language, [kind]) for kind in KINDS[:2])
    experiment.change(facts=[*allergies[:MOST_AT_THE_START], *medication[:MOST_AT_THE_START]])


def suggestions(experiment: Experiment, language: str, kinds: Sequence[str] = KINDS) -> list[Fact]:
    """Those not yet tracked. A chat in the report's language names them in the report's words."""
    patient = experiment.patient
    if patient is None:
        return []
    report, facts = patient.original or patient.messages[0].text, []
    for kind in kinds:
        value = patient.indicators.get(kind) or []
        items = value if isinstance(value, list) else [value]
        items = [item for item in items if kind == "symptoms" or not NOTHING.match(fold(item))]
        for item in map(_as_far_as_the_dose, items) if kind == "medication" else items:
            own = _allergen(item, items, report) if kind == "allergies" else _alike(item, report)
            wordings = [own, item] if language == patient.language != "en" else [item, own]
            if kind == "medication":
                wordings += [f"{number} {unit}" for number, _, unit in doses(item)[:1]]
            unique = list(dict.fromkeys(wordings))
            facts.append(
                Fact(name=unique[0], question=say(f"ask_{kind}", language), wordings=unique)
            )
    tracked = {wording for fact in experiment.settings.facts for wording in fact.wordings}
    return [fact for fact in facts if fact.name not in tracked]


def _as_far_as_the_dose(item: str) -> str:
    """
    >>> _as_far_as_the_dose("enalapril 10 mg at night"), _as_far_as_the_dose("2 g of cefazolin")
    ('enalapril 10 mg', '2 g of cefazolin')
    """
    spans = [span for number, _, unit in doses(item)[:1] for span in find(item, f"{number} {unit}")]
    return item[: spans[0][1]] if spans and spans[0][0] else item


def _alike(item: str, report: str) -> str:
    """The item with its words as the report spells them, if the report has that phrase.

    >>> _alike("Metformin 850 mg", "Toma metformina 850 mg"), _alike("chest pain", "Dolor")
    ('metformina 850 mg', 'chest pain')
    """
    spelt = {_start(word): word for word in re.findall(r"[^\W\d]{5,}", report)}
    own = " ".join(spelt.get(_start(word), word) for word in item.split())
    return own if mentions(report, own) else item


def _allergen(item: str, items: list[str], report: str) -> str:
    """Peanut is nothing like maní, but they may be the only two allergens left unpaired."""
    if (alike := _alike(item, report)) != item:
        return alike
    unpaired = [other for other in items if _alike(other, report) == other]
    taken = " ".join(_alike(other, report) for other in items)
    names = [name for name in allergens(report) if not mentions(taken, name)]
    spans = find(report, names[0]) if len(names) == len(unpaired) == 1 else []
    return report[slice(*spans[0])] if spans else item


def _start(word: str) -> str:
    return as_in_spanish(word)[:5]
