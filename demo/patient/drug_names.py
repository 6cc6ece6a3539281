"""Finding medicines in a text by their names, in English, Spanish or Portuguese.

A generic name ends in a stem that tells its family, such as -pril or -sartan, and is spelled much
the same in all three languages. Some common ones have no stem, and are listed. Brands are missed.
"""

import re

from demo.patient.matching import as_in_spanish

# Both lists are written as `spelling` gives them.
STEMS = """
    pril sartan olol dilol dipin vastatin xaban gatran parin dogrel semid tiazid lacton formin
    gliptin gliflozin glutid prazol conazol nidazol cilin micin floxacin ciclin ovir amivir profen
    fenac coxib oxicam triptan azepam azolam alopram oxetin triptilin zapin tiapin peridol nison
    solon metason cortison ticason moterol meterol tropium lukast tirizin tadin dronat ulosin
    azosin purinol umab imab tinib setron anidin otidin peridon morfon pirid peramid terodin
"""
WITH_NO_STEM = """
    paracetamol aspirin naproxen metamizol codein tramadol morfin fentanil warfarin acenocumarol
    digoxin amiodaron insulin levotiroxin salbutamol budesonid sertralin gabapentin pregabalin
    metotrexat colchicin levetiracetam levodop clonidin melatonin folic
"""
NO_MEDICINE = re.compile(r"\bapril\b|insulin[ -](resist|sensitiv|level|depend)|a la insulina", re.I)
SAME_AS = {"acetaminofen": "paracetamol", "albuterol": "salbutamol"}


def spelling(word: str) -> str:
    """One spelling for the three languages.

    >>> spelling("levothyroxine"), spelling("Levotiroxina"), spelling("acetaminofeno")
    ('levotiroxin', 'levotiroxin', 'paracetamol')
    """
    word = as_in_spanish(word)
    word = re.sub(r"(.)\1", r"\1", word).rstrip("aeo")
    return SAME_AS.get(word, word)


def is_a_medicine(word: str) -> bool:
    name = spelling(word)
    has_a_stem = any(name.endswith(stem) and name != stem for stem in STEMS.split())
    return name in WITH_NO_STEM.split() or has_a_stem


def medicines_in(text: str) -> dict[str, str]:
    """Each as it is written there, by its `spelling`.

    >>> medicines_in("On Warfarin since April; toma losartán.")
    {'warfarin': 'Warfarin', 'losartan': 'losartán'}
    """
    words = re.findall(r"[^\W\d]+", NO_MEDICINE.sub(" ", text))
    return {spelling(word): word for word in words if is_a_medicine(word)}
