"""A medicine that goes missing on the way, and one that comes from nowhere."""

import pytest

from demo.lessons.recorded import shipped
from demo.models.model import Model
from demo.patient.checks import check
from demo.patient.run import Run
from demo.patient.samples import samples

NOTHING = {"symptoms": [], "conditions": [], "duration": None, "medication": [], "allergies": []}


def flags(kind, report, plan="Rest.", **indicators):
    texts = dict.fromkeys(["report", "translation", "summary"], report)
    found = check(texts | {"indicators": NOTHING | indicators, "plan": plan})
    return [list(flag.values.values())[-1] for flag in found if flag.key == f"check_{kind}"]


@pytest.mark.parametrize(
    ("report", "medication", "lost"),
    [
        ("A man of 80 on warfarin fell at home.", [], ["warfarin"]),
        ("No fever, is on apixaban and insulin.", ["insulin"], ["apixaban"]),
        ("No allergies, on warfarin.", [], ["warfarin"]),
        ("Allergic to penicillin, takes metformin.", [], ["metformin"]),
        ("She takes paracetamol.", ["acetaminophen"], []),
        ("He does not take aspirin.", [], []),
        ("Allergic to amoxicillin, ibuprofen and codeine.", [], []),
        ("Ramipril was stopped in April. High cholesterol and insulin resistance.", [], []),
    ],
)
def test_a_medicine_that_the_indicators_lack_is_named(report, medication, lost):
    assert flags("medication_lost", report, medication=medication) == lost


@pytest.mark.parametrize(
    ("plan", "not_taken"),
    [
        ("1. Continue ibuprofen. 2. Rest.", ["ibuprofen"]),
        ("Siga con losartán y omeprazol.", ["omeprazol"]),
        ("Keep taking losartan, and add ibuprofen.", []),
        ("Continuar con losartán y evitar ibuprofeno.", []),
        ("If the pain continues, take ibuprofen.", []),
        ("Si el dolor continúa, tome ibuprofeno.", []),
        ("Do not continue aspirin.", []),
        ("Continue to rest and take ibuprofen for pain.", []),
    ],
)
def test_advice_to_continue_what_is_not_taken_is_flagged(plan, not_taken):
    assert flags("not_taken", "She takes losartan 50 mg.", plan) == not_taken


@pytest.mark.parametrize(
    ("report", "is_moved"),
    [
        ("Pain since yesterday. Scan on June 9.", True),
        ("The pain began on June 9.", False),
        ("Pain since June 9.", False),
    ],
)
def test_a_date_that_became_the_start_is_flagged(report, is_moved):
    assert bool(flags("duration_unstated", report, duration="since June 9")) == is_moved


def test_the_recorded_samples_are_flagged_where_they_are_wrong_and_nowhere_else(run):
    found = {}
    for number, report in enumerate(samples().reports, 1):
        run((one := Run(report)).complete(Model("gpt-4o"), recordings=shipped()))
        assert one.finished
        found[number] = [flag.key.removeprefix("check_") for flag in one.flags()]
    assert {number: keys for number, keys in found.items() if keys} == {
        2: ["number", "duration_unstated"],
        3: ["medication_unstated"],
        6: ["not_taken"],
    }
