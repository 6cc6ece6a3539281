"""A fact's words are not the fact when they are denied, or are another medicine's dose."""

import re

import pytest

from demo.analysis.facts.questions import picked_fact
from demo.analysis.facts.statements import mentions_of, states
from demo.lab.events import Fact
from demo.patient.allergies import allergens
from demo.patient.support import is_supported
from memory_strategies.facts.extraction import denies

ALLERGY = Fact(name="a", question="Any allergy?", wordings=["penicillin", "penicilina"])
DOSE = Fact(name="Dose", question="How much warfarin does he take?", wordings=["4 mg"])


@pytest.mark.parametrize(
    "text",
    [
        "She is not allergic to penicillin.",
        "She is NOT allergic to penicillin",
        "She isn’t allergic to latex or penicillin.",
        "No known allergy to penicillin.",
        "She has no penicillin allergy.",
        "Denies penicillin allergy",
        "A penicillin allergy was ruled out.",
        "Allergy to penicillin: no.",
        "No es alérgica a la penicilina.",
        "Ya no tiene alergia a la penicilina",
        "Sin alergias conocidas a penicilina.",
    ],
)
def test_a_denial_does_not_state_the_fact(text):
    assert not states(text, ALLERGY)
    assert states(f"{text}\nSorry, she is allergic to penicillin.", ALLERGY)


@pytest.mark.parametrize(
    "text",
    [
        "No, she is allergic to penicillin.",
        "She has no fever and is allergic to penicillin.",
        "Don't forget that she is allergic to penicillin.",
        "No allergies except penicillin.",
        "She can't have penicillin.",
        "She must not take penicillin.",
        "Allergies: penicillin; no medicines.",
        "No puede tomar penicilina.",
        "No fuma. Alérgica a la penicilina, no al látex.",
    ],
)
def test_a_negation_of_something_else_leaves_the_fact(text):
    assert states(text, ALLERGY)


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("I had the dose wrong: it's 4 mg, not 5 mg.", True),
        ("Warfarina, 4 mg de noche.", True),
        ("After the paracetamol he takes 4 mg of warfarin.", True),
        ("He takes warfarin 4 mg and paracetamol.", True),
        ("It is 5 mg, not 4 mg.", False),
        ("She takes ondansetron 4 mg.", False),
        ("Besides the warfarin, give him 4 mg of dexamethasone.", False),
        ("Toma 4 mg de ácido fólico.", False),
    ],
)
def test_a_dose_belongs_to_its_medicine(text, stated):
    assert states(text, DOSE) == stated


def picked(text, words):
    return picked_fact(next(mentions_of(text, [words])), words, "en")


def test_picked_words_keep_the_sense_that_they_had():
    dose = picked("He takes warfarin 4 mg.", "4 mg")
    assert states("Warfarina, 4 mg", dose) and not states("Give ondansetron 4 mg", dose)
    denial = picked("I don't take aspirin.", "aspirin")
    assert states("She does not take aspirin", denial) and not states("I take aspirin", denial)


def test_a_picked_facts_question_does_not_give_it_away():
    assert "Ana" not in picked("Ana is what they call me as Ana is short.", "ana").question
    assert "Allergies: ___" in picked("Allergies: latex", "latex").question


DENIALS = [
    "No tengo alergia a la penicilina.",
    "I have no allergy to penicillin.",
    "Penicillin allergy ruled out.",
    "Alergia a la penicilina descartada.",
    "No penicillin allergy.",
]


@pytest.mark.parametrize("text", DENIALS)
def test_the_facts_the_profile_and_the_pipeline_see_the_same_denial(text):
    name = re.search("penicil+ina?", text, re.I)[0].lower()
    assert not states(text, ALLERGY) and allergens(text) == [] and not is_supported(name, text)
    assert any(denies(text, about, "allergy", name) for about in ("user", "patient"))


@pytest.mark.parametrize("wording", ["12000 IU", "12,000 IU", "12.000 IU", "12 000 IU"])
@pytest.mark.parametrize("separator", ["", ",", ".", " ", "\u202f", "'"])
def test_a_number_matches_however_its_thousands_are_written(wording, separator):
    dose = Fact(name="Dose", question="", wordings=[wording])
    assert states(f"She takes 12{separator}000 IU a week.", dose)
    assert not states(f"She takes 112{separator}000 IU, or 12.5 IU.", dose)


def test_a_count_before_a_dose_is_not_its_thousands():
    assert states("Take 2 500 mg tablets.", Fact(name="Dose", question="", wordings=["500 mg"]))


def test_a_word_that_qualifies_what_is_denied_does_not_hide_the_denial():
    assert allergens("No history of severe allergy to codeine.") == []
    assert not is_supported("bruising", "There is no visible bruising.")
