"""Reports are read from files as people save them, or refused with the cause."""

import csv
import datetime
import io
import random
import re
import subprocess
import sys
import zipfile

import openpyxl
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from demo.reports.reading import (
    MAX_BYTES,
    MAX_REPORT_CHARS,
    MAX_ROWS,
    Reading,
    Report,
    check_report,
    read_reports,
)
from demo.texts import Problem
from tests.browser import ROOT

TEXTS = [
    "Niño de 9 años con otalgia; fiebre de 39,2 °C desde anoche.",
    'Mujer de 61 años, describe "ardor" epigástrico.\nToma omeprazol 20 mg.',
    "Corredor con dolor de rodilla, sin inflamación.",
]
HEADER = ["id", "Informe", "alergias"]
ROWS = [["007", TEXTS[0], "None"], ["010", TEXTS[1], "látex"], ["023", TEXTS[2], ""]]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")

    def read(content, column=None, name="file.csv", **chosen):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_reports(folder / name, Reading(column, **chosen))

    return read


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(*sheets, edit=lambda book: None):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(data)
    return data.getvalue()


def as_zip(parts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def with_sheet_edited(workbook, old, new):
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(old, new)
    return as_zip(parts)


def texts(file):
    return [report.text for report in file.reports]


def refusal(action, *arguments):
    with pytest.raises(Problem) as caught:
        action(*arguments)
    assert "\n" not in str(caught.value) + caught.value.notice.text("es")
    return caught.value.notice


@settings(seeded, max_examples=500)
@given(
    separator=st.sampled_from(",;\t|"),
    declared=st.booleans(),
    encoding=st.sampled_from(ENCODINGS),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.sampled_from(
        [
            [],
            [["Informes"]],
            [["Informes, abril", "", ""], []],
            [["Fecha:", "3/4/2025"], ["Sala 2"]],
        ]
    ),
    header=st.sampled_from(
        [HEADER, [" ID ", " REPORT ", "x"], ["n", "Lo que cuenta", "otros"], []]
    ),
    order=st.sampled_from([[0, 1, 2], [1, 0, 2], [2, 0, 1], [0, 1], [1, 2]]),
    name=st.sampled_from(["a.csv", "a.txt", "a.xls"]),
)
def test_a_table_reads_the_same_however_it_was_saved(
    read, separator, declared, encoding, line_end, quoting, titles, header, order, name
):
    table = [[row[index] for index in order] for row in [header, *ROWS] if row]
    rows = [*(titles if header else []), *table, ["", ""]]
    assume(header[:1] != ["n"] or order[0] == 0)  # unknown names are a header only over the ids
    text = f"sep={separator}\n" * declared + as_csv(rows, delimiter=separator, quoting=quoting)
    file = read(text.replace("\n", line_end).encode(encoding), name=name)
    assert (texts(file), file.tied) == (TEXTS, [])
    assert file.reports[-1].row == len(rows) - 1


@seeded
@given(st.lists(st.text('aé 1,;|\t\n".', max_size=30), min_size=1, max_size=5))
@example([";1\n1;1", ";1\n1;1"])
def test_any_cell_survives(read, cells):
    file = read(as_csv([["id", "Informe"], *enumerate(cells)]))
    assert texts(file) == [re.sub(r"[ \t]+\n", "\n", cell.strip()) for cell in cells]


@seeded
@given(st.binary(max_size=60) | st.text('a1 ,;\t\n"', max_size=60), st.sampled_from(["a.csv", "a"]))
def test_any_file_is_read_or_refused(read, content, name):
    try:
        assert read(content, name=name).reports
    except Problem as problem:
        assert problem.notice.key.startswith("file_")


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_rows_keep_their_numbers_and_other_columns_stay_text(read, save):
    file = read(save([["Abril"], [], HEADER, ROWS[1], [], ["011", " ", "NA"], HEADER, ROWS[0]]))
    assert (file.columns, file.reading.column) == (HEADER, "Informe")
    assert [(report.row, report.text, report.fields) for report in file.reports] == [
        (4, TEXTS[1], {"id": "010", "alergias": "látex"}),
        (6, "", {"id": "011", "alergias": "NA"}),
        (8, TEXTS[0], {"id": "007", "alergias": "None"}),
    ]


def test_duplicate_and_empty_headers_lose_nothing(read):
    [report] = read(",Informe,x,x,,\n1,Tos seca.,a,b,c,\n").reports
    assert report.fields == {"1": "1", "x": "a", "x (4)": "b", "5": "c"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Informe\nTos, fiebre\nDolor, mareo", ["Tos, fiebre", "Dolor, mareo"]),
        ("Abril\n\nInforme médico\nTos\nFiebre", ["Tos", "Fiebre"]),
        ("Tos\nDolor de cabeza desde ayer.", ["Tos", "Dolor de cabeza desde ayer."]),
        ("Tos seca\nDolor de cabeza desde ayer.", ["Tos seca", "Dolor de cabeza desde ayer."]),
        ("Fiebre de 38,5 hoy\nFiebre de 39,1 ayer", ["Fiebre de 38,5 hoy", "Fiebre de 39,1 ayer"]),
        ("7,Tos seca\n8,Dolor de cabeza desde ayer.", ["Tos seca", "Dolor de cabeza desde ayer."]),
        ("7;Tos seca, fiebre.", ["Tos seca, fiebre."]),
        (
            "Ana,Nota,Tos seca desde ayer\nLuis,Nota,Dolor de pie",
            ["Tos seca desde ayer", "Dolor de pie"],
        ),
        ('id, Informe\n1, "Tos, fiebre"\n2, Dolor', ["Tos, fiebre", "Dolor"]),
        ('id , Informe , x\n1 , "Tos,\nfiebre" , a\n2 , Dolor , b', ["Tos,\nfiebre", "Dolor"]),
        ('Informe\n"Me duele", dice.\nTos', ['"Me duele", dice.', "Tos"]),
        ('id,Informe\n1,Herida de 2" de largo\n2', ['Herida de 2" de largo', ""]),
        ("```csv\nid,Informe\n1,Tos\n```\n", ["Tos"]),
        ("Report\nThe patient’s cough – dry".encode("cp1252"), ["The patient’s cough – dry"]),
        (f'BMI,Informe\n31,"{TEXTS[2]}"'.encode("cp1252"), [TEXTS[2]]),
        ("BMI 31, tired since Monday.", ["BMI 31, tired since Monday."]),
        (
            "Informe\nTos seca desde el lunes,\0 sin fiebre ni dolor.",
            ["Tos seca desde el lunes, sin fiebre ni dolor."],
        ),
    ],
)
def test_files_typed_by_hand(read, content, expected):
    assert texts(read(content)) == expected


NOTES = [
    "Ana Ruiz, 54 años\nAlérgica al látex\n\nInforme médico\n\nFiebre y tos desde el lunes.",
    "Ana Ruiz\nAlérgica al látex\nInforme médico, 3 de marzo\nFiebre, tos y mareo.\nSin dolor.",
    "Paciente: Ana Ruiz.\n\nAlergias: látex.\n\nMotivo: fiebre.\n\nTratamiento: enalapril.",
    "Report\nAna Ruiz\nAllergies:\tlatex\nTakes:\tenalapril",
    'Ana Ruiz dice:\n"Me duele mucho"\nAlérgica al látex',
    "Tos, fiebre, mareo.\nDolor, náuseas, sed.",
    "Tos,fiebre y mareo.",
]


@pytest.mark.parametrize("note", NOTES)
def test_plain_text_is_one_report_with_every_word(read, note):
    file = read(f"\n{note}\n", name="a.txt")
    assert texts(file) == [note]
    assert [remark.key for remark in file.remarks] == ["file_one_report"] * ("\n" in note)


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("paragraphs", {2: "Informe\nTos, fiebre.", 6: "Dolor; mareo."}),
        ("lines", {2: "Informe", 3: "Tos, fiebre.", 6: "Dolor; mareo."}),
    ],
)
def test_the_user_can_split_plain_text(read, split, expected):
    file = read("\nInforme\nTos, fiebre.\n \n\nDolor; mareo.", name="a.txt", split=split)
    assert {report.row: report.text for report in file.reports} == expected
    assert (file.splits, file.remarks) == ({"none": 1, "paragraphs": 2, "lines": 3}, [])


@pytest.mark.parametrize("rows", [[[text] for text in TEXTS], [["Informe"], [TEXTS[1]]]])
def test_a_column_that_a_spreadsheet_saved_as_text_is_a_table(read, rows):
    assert texts(read(as_csv(rows), name="a.txt")) == [t for (t,) in rows if t != "Informe"]


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
@pytest.mark.parametrize(
    "first",
    [
        ["Ana Ruiz", "54", "Urgencia", "Fiebre y tos"],
        ["Ana Ruiz", "N/A", "Urgencia", "Tos"],
        ["Ana Ruiz", "", "Consulta", "Tos"],
    ],
)
def test_a_table_with_no_header_keeps_its_first_patient(read, save, first):
    others = [["Luis Mora", "61", "Planta", TEXTS[0]], ["Eva Gil", "30", "Urgencia", TEXTS[2]]]
    file = read(save([first, *others]))
    assert texts(file) == [first[3], TEXTS[0], TEXTS[2]]
    assert [remark.key for remark in file.remarks] == ["file_no_header"]


def test_the_user_can_choose_the_header(read):
    content = as_csv([["Sala 2"], ["quién", "qué cuenta"], ["Ana", TEXTS[0]]])
    assert len(read(content).reports) == 3
    assert read(content, header=2).reports == [Report(3, TEXTS[0], {"quién": "Ana"})]
    titled = as_csv([["Alérgica al látex"], HEADER, ROWS[0]])
    assert "Alérgica al látex" in read(titled).remarks[0].text()
    assert read(titled, header=0).reports[0].fields["1"] == "Alérgica al látex"
    assert refusal(lambda: read(titled, header=9)).key == "file_header_row"


def test_a_bare_comma_is_refused_with_no_header_too(read):
    assert (
        refusal(read, "Ana,Tos seca\nLuis,Fiebre, alergia al látex\nEva,Mareo").values["row"] == 2
    )


@pytest.mark.parametrize("text", ["Takes 50 µg daily.", "Fever of 38.5°C.", "½ tablet ± 2 m²"])
@pytest.mark.parametrize("others", [[], ["The patient has a fracture of the right leg."] * 3])
def test_english_in_windows_1252_keeps_its_symbols(read, text, others):
    assert texts(read("\n".join(["Report", text, *others]).encode("cp1252"))) == [text, *others]


@pytest.mark.parametrize(
    ("header", "row", "column", "tied"),
    [
        ("x,medical_report", "Vive sola en un cuarto piso.,Tos", "medical_report", []),
        ("Fecha del informe,x", "3 de abril,Tos seca desde el lunes pasado.", "x", []),
        ("Informe,Texto", "R-17,Tos seca.", "Texto", []),
        ("Notas,x", "Urgente,Tos seca desde el lunes.", "x", []),
        ("Descripción,x", "Tos seca desde ayer.,Vive sola con su gato.", "Descripción", []),
        ("Informe,x", ",Vive sola.", "Informe", []),
        ("Informe,Report", "Tos seca.,A dry cough.", "Report", ["Report", "Informe"]),
        ("antes,después", "Tos seca y fiebre.,Ya no tiene tos.", "antes", ["antes", "después"]),
        ("id,alergias", "7,látex", "alergias", ["alergias", "id"]),
    ],
)
def test_the_column_is_found_by_name_else_by_content(read, header, row, column, tied):
    file = read(f"{header}\n{row}", header=1)
    assert (file.reading.column, file.tied) == (column, tied)


def test_the_user_can_choose_the_column(read):
    content = "antes,Después\nTos seca y fiebre.,Ya no tiene tos."
    file = read(content, " DESPUES ")
    assert (file.reading.column, file.tied, texts(file)) == ("Después", [], ["Ya no tiene tos."])
    assert refusal(lambda: read(content, "luego", header=1)).values["columns"] == "antes, Después"
    assert texts(read(as_csv(ROWS), "1")) == ["007", "010", "023"]


def test_workbook_cells_read_as_their_author_knows_them(read):
    def edit(book):
        book.active["B2"].number_format = "000"
        book.active["C2"].number_format = "0%"

    row = ["Tos._x000D_\nFiebre.", 7, 0.96, 38.5, datetime.date(2025, 4, 3), True]
    [report] = read(as_xlsx([["Informe", *"abcde"], row], edit=edit)).reports
    assert report.text == "Tos.\nFiebre."
    assert list(report.fields.values()) == ["007", "96%", "38.5", "2025-04-03", "TRUE"]


def test_covers_and_hidden_sheets_are_passed_over(read):
    def edit(book):
        book.worksheets[2].sheet_state = "hidden"

    cover = [["Informes"], ["Abra la última hoja para ver los datos."]]
    old = [HEADER, ["1", "Un informe ya retirado.", ""]]
    file = read(as_xlsx(cover, [], old, [HEADER, *ROWS], edit=edit))
    assert texts(file) == TEXTS
    [remark] = file.remarks
    assert remark.values["sheet"] not in remark.values["others"].split(", ")
    assert read(as_xlsx([HEADER, *ROWS])).remarks == []


def test_a_workbook_that_declares_too_few_rows_loses_none(read):
    assert texts(read(with_sheet_edited(as_xlsx([HEADER, *ROWS]), b"A1:C4", b"A1:A1"))) == TEXTS


REFUSED = {
    "empty": [b"", b"\xef\xbb\xbf", b"\xff\xfe", " \n,,\n,,\n", as_xlsx([])],
    "no_reports": ["id,Informe\n", "Informe"],
    "no_text": ["1,2\n3,4"],
    "pdf": [b"%PDF-1.7\n"],
    "image": [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0"],
    "old_office": [b"\xd0\xcf\x11\xe0\xa1\xb1"],
    "document": [as_zip({"word/document.xml": ""}), "{\\rtf1", "<!DOCTYPE html>", '[{"a": 1}]'],
    "encoding": ["Informe\nNiña\n".encode("utf-16")[:-1]],
    "code_page": [as_csv([HEADER, *ROWS]).encode(name) for name in ("mac_roman", "cp850")],
    "binary": [random.Random(0).randbytes(2000)],
    "workbook": [as_xlsx(ROWS)[:900], with_sheet_edited(as_xlsx(ROWS), b"</sheetData>", b"")],
    "quote": ['id,Informe\n1,"Tos\n2,Dolor\n', 'id,Informe\n1,"Tos\n2,"Dolor, mareo"\n'],
    "ragged": ["id,Informe,alergias\n1,Tos, fiebre,látex"],
    "separator": ['sep="\na'],
    "columns": ["a," * 2000],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(read, cause):
    assert {refusal(read, content).key for content in REFUSED[cause]} == {f"file_{cause}"}


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "gone.csv"):
        assert refusal(read_reports, path).key == "file_unreadable"


def test_limits(read):
    full = "Informe\n" + "Tos\n" * MAX_ROWS
    assert len(read(full).reports) == MAX_ROWS
    assert refusal(read, full + "Tos").key == "file_rows"
    assert refusal(read, b"a" * (MAX_BYTES + 1)).key == "file_bytes"
    wide = "Informe" + ",x" * 900 + "\n" + "Tos.\n" * 3000
    assert refusal(read, wide).key == "file_cells"


def test_a_workbook_past_the_limits_is_refused_before_it_is_parsed(read, monkeypatch):
    monkeypatch.delattr(openpyxl, "load_workbook")
    swollen = as_zip({"xl/workbook.xml": b" " * (101 * 2**20)})
    assert refusal(read, swollen).key == "file_unpacked"
    rows = b"<row><c><v>1</v></c></row>" * (2 * MAX_ROWS)
    long = with_sheet_edited(as_xlsx(ROWS), b"</sheetData>", rows + b"</sheetData>")
    assert refusal(read, long).key == "file_rows"


def test_an_empty_or_long_report_spoils_only_its_own_row(read):
    cells = ["Tos, fiebre. " * 30_000, "", "a" * MAX_REPORT_CHARS]
    long, empty, longest_allowed = texts(read(as_csv([["id", "Informe"], *enumerate(cells)])))
    assert refusal(check_report, long).key == "file_report_long"
    assert refusal(check_report, empty).key == "file_report_empty"
    check_report(longest_allowed)


def test_importing_loads_no_workbook_reader():
    code = "import sys, demo.reports.reading; assert 'openpyxl' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
