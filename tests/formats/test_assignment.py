"""The assignment's notebook. tests/installs.py runs it in an environment of its own."""

import io
import json
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from demo.cli import main
from demo.formats.chats import read_chats
from demo.formats.code.assignment import Reports
from demo.reports.reading import read_reports
from tests.formats.test_code import imported_by

TEXTS = ["Niña con tos; fiebre de 38,5 °C", 'Dice "me duele" {aquí}\n# %% y\n%pip \\n', "Mareo"]


@pytest.fixture
def notebook(capsys):
    def notebook(*arguments):
        assert main(["notebook", *map(str, arguments)]) == 0
        nbformat.validate(written := nbformat.reads(capsys.readouterr().out, as_version=4))
        return written

    return notebook


def code_of(notebook):
    """The cells after the one that installs."""
    return [cell for cell in notebook.cells if cell.cell_type == "code"][1:]


def execute(cells, **options):
    NotebookClient(nbformat.v4.new_notebook(cells=cells), timeout=180, **options).execute()
    return [output for cell in cells for output in cell.outputs]


def save(name, **options):
    pd.DataFrame({"Nº": [1, 2, 3], "Informe": TEXTS}).to_csv(name, index=False, **options)
    return name


@pytest.mark.parametrize(("language", "present"), [("es", True), ("en", False)])
def test_the_worked_example_runs_on_the_file_or_without_it(language, present, server, notebook):
    file = save("sala 3.csv", sep=";", encoding="cp1252")
    cells = code_of(written := notebook(file, "--language", language, "--memory", "window"))
    assert not any(cell.outputs for cell in cells)
    assert not imported_by("\n".join(c.source for c in cells)) & {"demo", "memory_strategies"}
    assert "✏️" not in nbformat.writes(written)
    if not present:
        Path(file).unlink()
    printed = "".join(output.get("text", "") for output in execute(cells))

    assert ("built-in reports" in printed or "informes incluidos" in printed) != present
    asked = [body["messages"][-1]["content"] for body in server.requests]
    assert all(any(one.startswith(text) for one in asked) for text in TEXTS)
    assert len(asked) == 5 + 3 * 5 + 3 + 4 * 5 + 5  # a patient, the file, the chat, the comparison
    prompts = dict(re.findall(r"===== (\w+): \d+ tokens =====\n(.*?)(?======|\Z)", printed, re.S))
    assert [name for name, sent in prompts.items() if TEXTS[0] in sent] == ["buffer", "trim"]
    assert len(prompts) == 4 and re.search(r"window tokens \w+: \[\d+, \d+, \d+\]", printed)


def test_each_of_the_scaffolds_gaps_fails_a_check_until_it_is_filled(server, notebook):
    """The worked example has the answers, on the same lines."""
    scaffold = [cell.source for cell in code_of(notebook("--scaffold"))]
    worked = [line for cell in code_of(notebook()) for line in cell.source.splitlines()]
    gapped = [cell for cell in scaffold if "✏️" in cell]
    twins = [cell.source for cell in code_of(notebook())]
    cells, expected = [], []
    for place, source in enumerate(scaffold):
        if source not in gapped:
            cells.append(source)
            continue
        lines = source.splitlines()
        answers = next(t for t in twins if t.splitlines()[0] == lines[0]).splitlines()
        check = scaffold[place + 1]
        for gap in (n for n, line in enumerate(lines) if "✏️" in line):
            assert answers[gap] in worked and answers[gap] not in "".join(scaffold)
            left_open = "\n".join([*answers[:gap], lines[gap], *answers[gap + 1 :]])
            cells += [left_open, check]
            expected.append(len(cells) - 1)
        cells.append("\n".join(answers))

    execute(run := list(map(nbformat.v4.new_code_cell, cells)), allow_errors=True)
    errors = {n: o.ename for n, cell in enumerate(run) for o in cell.outputs if "ename" in o}
    assert len(expected) == 18 and errors == dict.fromkeys(expected, "AssertionError")


@pytest.mark.parametrize(
    "options",
    [{}, {"encoding": "utf-8-sig", "sep": ";"}, {"encoding": "utf-16", "sep": "\t"}],
)
def test_read_csv_is_told_how_the_file_was_saved(options):
    path = Path(save("a.csv", lineterminator="\r\n", **options))
    found = Reports.of_file(path.name, path.read_bytes(), "Informe", TEXTS)
    table = pd.read_csv(found.file, sep=found.separator, encoding=found.encoding)
    built_in = pd.read_csv(io.StringIO(found.as_csv()), sep=found.separator)
    assert list(table["Informe"]) == list(built_in["Informe"]) == TEXTS


def test_a_file_that_read_csv_would_misread_is_only_built_in():
    (path := Path("notas.csv")).write_text("Sala 3\n\nid,informe\n1,Tos seca\n2,Mareo\n")
    read = read_reports(path)
    texts = [report.text for report in read.reports]
    found = Reports.of_file(path.name, path.read_bytes(), read.reading.column, texts)
    assert (found.file, found.texts) == ("notas_reports.csv", ["Tos seca", "Mareo"])


def test_the_page_gives_the_students_file_patient_and_settings(window):
    tab = window().go_to("patient")
    tab.upload("upload_reports", "sala.csv", "Informe\nTos seca\nMareo al andar\n")
    tab.click("choose_report", place=-1)
    tab.act("set_memory", pane="1", setting="k", value="4")
    tab.act("set_tool", value="export")
    tab.press(tab.controls("export_notebook", form="worked")[0], memory="window")
    code = "".join("".join(cell["source"]) for cell in json.loads(tab.downloaded)["cells"])
    for line in ['"sala.csv", "Informe"', "PATIENT = 1", "K = 4", 'MEMORY = "window"']:
        assert line in code
    assert tab.download_name == "Surname_Name.ipynb"


def test_the_operator_can_offer_the_scaffold_alone(window, monkeypatch, capsys):
    monkeypatch.setenv("MEMORY_LAB_SCAFFOLD_ONLY", "1")
    tab = window()
    tab.act("set_tool", value="export")
    (button,) = tab.controls("export_notebook")
    tab.press(button | {"form": "worked"}, memory="buffer")
    assert "only the scaffold" in tab.warning and tab.downloaded is None
    tab.press(button, memory="buffer")
    assert "your turn" in tab.downloaded
    assert main(["notebook"]) == 2 and "only the scaffold" in capsys.readouterr().err


@pytest.mark.parametrize("present", [True, False])
def test_a_report_that_says_na_is_a_report(present, notebook):
    Path("a.csv").write_text("id,Report\n1,Dry cough\n2,N/A\n3\n4,None\n5,Chest pain\n")
    reading, choosing = [c.source for c in code_of(notebook("a.csv")) if "table" in c.source][:2]
    if not present:
        Path("a.csv").unlink()
    exec(f"import os\n{reading}\n{choosing}", names := {})
    assert (names["FILE"], names["reports"]) == (
        "a.csv",
        ["Dry cough", "N/A", "None", "Chest pain"],
    )


def test_the_lab_reads_each_chat_that_the_notebook_prints(server, notebook):
    execute(cells := code_of(notebook()))
    printed = ["".join(output.get("text", "") for output in cell.outputs) for cell in cells]
    chats = [read_chats(text)[0] for text in printed if "\nAI: " in text]
    asked = next(chat for chat in chats if len(chat.exchanges) == 3 and not chat.system)
    assert all(re.fullmatch(r"Reply number \d+\.", reply) for _, reply in asked.exchanges)
    assert [len(chat.exchanges) for chat in chats if chat.system] == [5, 2, 1, 5]


def test_the_notebook_sends_the_temperature_and_the_limit_on_screen(window, server):
    tab = window()
    tab.act("set_limit", setting="temperature", value="0.7")
    tab.act("set_limit", setting="reply_limit", value="77")
    tab.act("set_tool", value="export")
    tab.press(tab.controls("export_notebook", form="worked")[0], memory="buffer")
    execute(code_of(nbformat.reads(tab.downloaded, as_version=4)))
    assert {body["model"] for body in server.requests} == {"gpt-5.4-mini"}
    sent = {(body.get("temperature"), body.get("max_tokens")) for body in server.requests}
    assert sent == {(0, None), (0.7, 77)}


@pytest.mark.parametrize("command", [["notebook"], ["code", "window"]])
def test_output_writes_utf8_to_a_file(command, capsys):
    assert main([*command, "--language", "es", "--output", "saved"]) == 0
    assert capsys.readouterr().out == "" and "ó" in Path("saved").read_text("utf-8")
    assert main([*command, "--output", "absent/saved"]) == 2
    assert "Cannot write" in capsys.readouterr().err


def test_output_does_not_replace_the_reports():
    before = Path(save("a.csv")).read_bytes()
    assert main(["notebook", "a.csv", "--output", "./a.csv"]) == 2
    assert Path("a.csv").read_bytes() == before
