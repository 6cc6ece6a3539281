import asyncio
import json

import pytest

from demo.models.recordings import Recordings
from demo.patient.allergies import allergens
from demo.patient.checks import check
from demo.patient.medicines import medicines_listed_with
from demo.patient.prompts import SUMMARISE, Indicators
from demo.patient.reminders import with_reminders
from demo.patient.run import STEPS, Run
from demo.patient.samples import samples
from demo.patient.support import lost_numbers
from demo.reports.reading import Reading, Report
from demo.storage.journal import Journal
from demo.visitors.patients import Patients
from demo.visitors.tables import uploaded_table
from memory_strategies.search.language import detect_language
from tests.recording_server import INDICATORS, TRANSLATION, usual_reply
from tests.waiting import until

SPANISH = samples().reports[0]
MODEL_STEPS = ["translation", "summary", "indicators", "plan", "recommendation"]


def last_message(request):
    return request["messages"][-1]["content"]


def completed(run, model, text=SPANISH.text, language=None):
    one = Run(Report(1, text, {}), language)
    run(one.complete(model))
    return one


def test_each_step_feeds_the_next(server, model, run):
    done = completed(run, model)
    assert set(done.results) == set(STEPS) and done.flags() == []
    assert [call.purpose for call in done.calls] == MODEL_STEPS
    assert (done.results["language"], done.results["indicators"]) == ("es", INDICATORS)
    inputs = [SPANISH.text, TRANSLATION, TRANSLATION, "allergies: penicillin", "in Spanish"]
    assert all(text in last_message(r) for text, r in zip(inputs, server.requests, strict=True))
    schema = server.requests[2]["response_format"]["json_schema"]["schema"]
    assert schema["required"] == list(INDICATORS)


def test_the_samples_are_in_three_languages():
    languages = [detect_language(report.text) for report in samples().reports]
    assert languages == ["es"] * 6 + ["pt", "en"]


def test_an_english_report_is_not_translated(model, run):
    done = completed(run, model, samples().reports[-1].text)
    assert done.results["translation"] == done.report.text
    assert [call.purpose for call in done.calls] == MODEL_STEPS[1:]


def test_a_text_too_short_to_tell_says_so_and_takes_a_language(server, model, run):
    done = completed(run, model, "Tos")
    assert done.results["language"] is None
    assert "check_language_unknown" in [flag.key for flag in done.flags()]
    done.set_language("es")
    run(done.complete(model))
    assert done.results["language"] == "es"
    assert [call.purpose for call in done.calls[5:]] == ["recommendation"]


def test_a_long_report_is_split_with_nothing_lost_and_a_cut_reply_is_flagged(server, model, run):
    def echo(body, number):
        text, asked, _ = last_message(body).partition("\n\nTranslate")
        return text if asked else usual_reply(body, number)

    server.reply = echo
    server.fault = lambda body: "length" if "número 7 " in last_message(body) else None
    text = " ".join(f"La frase número {n} describe un hallazgo del paciente." for n in range(200))
    done = completed(run, model, text)
    assert done.results["translation"].split() == text.split()
    assert len(done.calls_of("translation")) > 10 and len(done.calls_of("summary")) > 2
    assert ("check_cut", "translation") in [(f.key, f.values["step"]) for f in done.flags()]


@pytest.mark.parametrize("fault", [500, "cut", "not the schema"])
def test_a_failed_step_is_retried_without_the_earlier_ones(server, model, run, fault):
    if fault == "not the schema":
        wrong = json.dumps({"symptoms": "fever"})
        server.reply = lambda body, n: wrong if "response_format" in body else usual_reply(body, n)
    else:
        server.fault = lambda body: fault if "response_format" in body else None
    done = completed(run, model)
    assert done.failed_step == "indicators" and done.error and "summary" in done.results
    server.reply, server.fault = usual_reply, lambda body: None
    run(done.complete(model))
    assert done.finished and done.error is None
    assert [call.purpose for call in done.calls] == [*MODEL_STEPS[:3], *MODEL_STEPS[2:]]


def test_a_whole_file_goes_on_past_a_bad_row_and_can_be_stopped(server, model, run):
    patients = Patients(Journal())
    rows = ["Tiene fiebre alta", "", "Tiene un FALLO grave", "Tiene mucha tos", "Tiene una PAUSA"]
    written = "\n".join(["id,Informe", *(f"{n},{t}" for n, t in enumerate(rows))])
    table = uploaded_table("a.csv", written.encode(), Reading())
    server.fault = lambda body: {"FALLO": 500, "PAUSA": "hang"}.get(
        next((word for word in ("FALLO", "PAUSA") if word in last_message(body)), None)
    )

    async def stop_at_the_last_row():
        work = asyncio.create_task(patients.run(table.id, table.rows, model, "", Recordings()))
        await until(lambda: any("PAUSA" in last_message(request) for request in server.requests))
        work.cancel()
        await asyncio.wait([work])

    run(stop_at_the_last_row())
    errors = [one.error and one.error.key for one in patients.runs(table)]
    assert errors == [None, "file_report_empty", "call_server_said", None, "call_stopped"]
    restored = Patients(patients.journal)
    assert restored.run_of(table.rows[3]).exported() == patients.runs(table)[3].exported()


FAITHFUL = {
    "report": "Alérgica a la penicilina. Fiebre de 38,5, sin tos. Toma losartán 50 mg.",
    "translation": "Allergic to penicillin. Fever of 38.5, no cough. Takes losartan 50 mg.",
    "summary": "Penicillin allergy, fever, no cough, on losartan 50 mg.",
    "indicators": INDICATORS | {"duration": None},
    "plan": "1. Rest. 2. Avoid penicillin. 3. Give azithromycin, given the penicillin allergy.",
    "language": "es",
    "recommendation": "Vuelva a la consulta si la fiebre continúa.",
}


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({}, None),
        ({"translation": FAITHFUL["translation"].replace("50 mg", "500 mg")}, "number"),
        ({"translation": FAITHFUL["translation"].replace("50 mg", "50 g")}, "number"),
        ({"translation": FAITHFUL["translation"].replace("38.5", "38")}, "number"),
        ({"indicators": FAITHFUL["indicators"] | {"symptoms": ["chest pain"]}}, "unsupported"),
        ({"indicators": FAITHFUL["indicators"] | {"symptoms": ["cough"]}}, "unsupported"),
        ({"indicators": FAITHFUL["indicators"] | {"medication": ["losartan 5 mg"]}}, "unsupported"),
        ({"indicators": FAITHFUL["indicators"] | {"allergies": []}}, "allergy_lost"),
        ({"plan": "1. Start penicillin V. 2. Do not smoke."}, "allergen_in_plan"),
        ({"plan": "1. If there is no improvement, give penicillin."}, "allergen_in_plan"),
        ({"recommendation": "Come back to the clinic if the fever goes on."}, "language"),
    ],
)
def test_each_check_fires_on_its_own_fault_alone(change, flag):
    assert [found.key for found in check(FAITHFUL | change)] == ([f"check_{flag}"] if flag else [])


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Paciente sin alergias conocidas.", []),
        ("No known drug allergies to date.", []),
        ("Alergias: ninguna.", []),
        ("Alergias: AINE, látex.", ["aine", "latex"]),
        ("Alérgico al ibuprofeno, tiene dolor.", ["ibuprofeno"]),
        ("Alérgica a la penicilina y tiene fiebre.", ["penicilina"]),
        ("Sin fiebre. Alergia a sulfamidas, yodo y látex.", ["sulfamidas", "yodo", "latex"]),
        ("Alérgica a penicilina, sulfas, yodo.", ["penicilina", "sulfas", "yodo"]),
        ("Allergic to codeine, sulfa drugs, shellfish", ["codeine", "sulfa", "shellfish"]),
        ("Alérgico al huevo, al pescado, a la soja; tos.", ["huevo", "pescado", "soja"]),
        ("Mujer, alérgica al látex, hipertensa, fumadora.", ["latex"]),
        ("Alérgico a dipirona, yodo, fiebre de 38, tos.", ["dipirona", "yodo"]),
        ("Alérgico a penicilina, asmático, cardiópata, viudo.", ["penicilina"]),
        (
            "Alérgico al kiwi, melocotón, frutos secos, mareos.",
            ["kiwi", "melocoton", "frutos secos"],
        ),
        ("É alérgica à aspirina.", ["aspirina"]),
        ("She has asthma and a peanut allergy.", ["peanut"]),
    ],
)
def test_allergens_are_read_from_the_text(text, found):
    assert allergens(text) == found


def test_a_number_is_the_same_in_either_spelling():
    assert lost_numbers("1.500 y 0,02 y 12.345,6 y 3", "1,500 and 0.02 and 12345.6 and three") == []


@pytest.mark.parametrize(
    ("said", "duration", "supported"),
    [
        ("for a week", "1 week", True),
        ("for a week", "One week", True),
        ("for 1 week", "a week", True),
        ("over the past month", "1 month", True),
        ("that began an hour ago", "1 hour", True),
        ("for 2 weeks", "two weeks", True),
        ("for fifteen days", "15 days", True),
        ("for forty-eight hours", "48 hours", True),
        ("has not eased despite 2 weeks of rest", "2 weeks", True),
        ("for forty-eight hours", "8 hours", False),
        ("for a week", "2 weeks", False),
        ("for 3 weeks", "a week", False),
        ("for 3 weeks", "two weeks", False),
        ("three times a day", "1 day", False),
    ],
)
def test_a_duration_is_the_same_in_words_or_in_figures(said, duration, supported):
    results = FAITHFUL | {
        "summary": f"{FAITHFUL['summary']} Fever {said}.",
        "indicators": INDICATORS | {"duration": duration},
    }
    assert [flag.key for flag in check(results)] == ([] if supported else ["check_unsupported"])


def test_a_translation_may_spell_its_numbers():
    spelled = "Thirty-five years old, ill for a week, fifteen drops"
    assert lost_numbers("35 años, enfermo hace 1 semana, 15 gotas", spelled) == []
    assert lost_numbers("5 años, 1 gota al día", "Thirty-five years, drops a day") == ["5", "1"]


def test_an_allergy_is_known_by_its_name_and_not_by_its_kind():
    results = FAITHFUL | {
        "translation": FAITHFUL["translation"].replace("penicillin", "penicillin antibiotics"),
        "plan": "1. Start antibiotics such as azithromycin.",
    }
    assert check(results) == []


def test_indicators_lose_their_repeats_and_placeholders():
    given = INDICATORS | {"symptoms": ["fever", "fever"], "conditions": ["None", ""]}
    assert Indicators.model_validate(given).model_dump() == INDICATORS


def test_a_denial_may_be_a_symptom_but_is_no_medicine_and_no_allergy():
    denials = {"medication": ["no meds", "nortriptyline"], "allergies": ["No known allergies"]}
    found = Indicators.model_validate(INDICATORS | denials | {"symptoms": ["no appetite"]})
    assert found.symptoms == ["no appetite"]
    assert (found.medication, found.allergies) == (["nortriptyline"], [])


@pytest.mark.parametrize(
    ("summary", "change", "flags"),
    [
        (
            "Allergic to penicillin and losartan. Fever.",
            {"allergies": ["penicillin", "losartan"], "medication": []},
            [("allergies_unstated", "losartan")],
        ),
        (
            "Penicillin allergy, fever, on losartan 500 mg and aspirin.",
            {"medication": ["losartan 500 mg", "aspirin", "penicillin"]},
            [
                ("medication_unstated", name)
                for name in ("losartan 500 mg", "aspirin", "penicillin")
            ],
        ),
    ],
)
def test_allergies_and_medicines_are_checked_against_the_report(summary, change, flags):
    found = check(FAITHFUL | {"summary": summary, "indicators": FAITHFUL["indicators"] | change})
    assert [(f.key.removeprefix("check_"), f.values["indicator"]) for f in found] == flags


@pytest.mark.parametrize(
    ("stated", "listed"),
    [
        ("Allergic to penicillin, sulfa drugs, iodine.", ["penicillin", "sulfa drugs", "iodine"]),
        ("Allergic to tetracyclines and beta-lactams.", ["tetracyclines", "beta-lactams"]),
        ("She has a peanut allergy.", ["peanut allergy"]),
    ],
)
def test_an_allergy_that_the_report_states_raises_no_flag(stated, listed):
    found = dict.fromkeys(INDICATORS, []) | {"allergies": listed}
    texts = dict.fromkeys(["report", "translation", "summary"], stated)
    assert check(texts | {"indicators": found}) == []


@pytest.mark.parametrize("embedded", [False, True])
def test_only_the_embedded_model_gets_reminders(server, model, run, embedded):
    model.embedded = embedded
    done = completed(run, model)
    assert ("allergies" in last_message(server.requests[1])) == embedded
    assert [call.request() for call in done.calls] == server.requests


@pytest.mark.parametrize(
    ("text", "reminded"),
    [("Takes enalapril 10 mg.", True), ("Home medication: zinc.", True), ("Hb 9 g/dl.", False)],
)
def test_a_laboratory_value_is_no_dose_and_no_dose_is_asked_for(text, reminded):
    [asked] = with_reminders("summary", SUMMARISE.format_messages(text=text, words=9), {})
    assert ("medicines" in asked.text) == reminded and "dose" not in asked.text


MEDICINES = "warfarin digoxin amlodipine ramipril simvastatin alendronate calcium lansoprazole"
MEDICINES = f"{MEDICINES} citalopram zopiclone tramadol oxybutynin senna prednisolone".split()


@pytest.mark.parametrize("dose", ["", " 2.5 mg a day"])
@pytest.mark.parametrize("skipped", [[], ["calcium"], ["senna", "prednisolone"]])
def test_fourteen_medicines_are_all_kept_or_named_as_left_out(dose, skipped, server, model, run):
    *first, last = (name + dose for name in MEDICINES)
    report = f"She has had two falls. She takes {', '.join(first)} and {last}. She lives alone."

    def reply(body, number):
        if "response_format" not in body:
            return report
        most = body["response_format"]["json_schema"]["schema"]["properties"]["medication"]
        kept = [name for name in MEDICINES if name not in skipped][: most["maxItems"]]
        return json.dumps(dict.fromkeys(INDICATORS, []) | {"duration": None, "medication": kept})

    server.reply = reply
    done = completed(run, model, report)
    assert len(done.results["indicators"]["medication"]) == 14 - len(skipped)
    left_out = [flag.values["medicines"] for flag in done.flags()]
    assert left_out == ([", ".join(skipped)] if skipped else [])


def test_a_list_that_is_full_says_so():
    full = FAITHFUL["indicators"] | {"symptoms": [f"fever {'!' * n}" for n in range(30)]}
    assert [flag.key for flag in check(FAITHFUL | {"indicators": full})] == ["check_list_full"]


def test_the_words_that_open_a_list_of_medicines_are_no_lost_medicine():
    text = "Usual treatment: enalapril 10 mg, iron and omeprazole 20 mg. She lives alone."
    assert medicines_listed_with(["enalapril 10 mg", "iron", "omeprazole"], text) == []
