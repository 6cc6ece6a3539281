"""A teacher saves a thread as a lesson, and a student plays it with no model."""

import base64
import json
from pathlib import Path

import pytest

from demo.cli import main
from demo.formats.document import to_document
from demo.lab.events import Fact
from demo.lessons import files
from tests.browser import NO_MODEL, control, expect, go_to, new_chat, send
from tests.screens import chatting

TEXTS = {"title": "¿Quién <b>es</b>?", "predict": "Guess {first}", "explain": "Because k was 1."}


@pytest.fixture
def teacher(window):
    """Settings change on the way, a question repeats, and the temperature is not 0."""
    tab = window()
    experiment = chatting(tab, memories=["window:k=1", "summary", "profile"])
    experiment.change(temperature=0.7, system="Be kind.")
    tab.act("send", text="I am Ana")
    tab.act("set_memory", pane=experiment.panes[0].id, setting="k", value="3")
    tab.act("add_pane")
    for _ in range(2):
        tab.act("send", text="Who am I?")
    tab.act("save_lesson", **TEXTS)
    return tab


def experiment_of(tab):
    return tab.process.visitor.chats[tab.thread].experiment


def turns_of(tab, recorded):
    turns = to_document(experiment_of(tab))["turns"]
    calls = [call for turn in turns for pane in turn["panes"] for call in pane["calls"]]
    assert {one.pop("recorded") for one in [*turns, *calls]} == {recorded}
    return turns


@pytest.mark.parametrize("way_in", ["upload_lesson", "import_experiment"])
def test_it_plays_turn_by_turn_as_it_happened_and_calls_no_model(way_in, teacher, window, server):
    assert teacher.download_name == "quien-b-es-b.en.lesson.json"
    student, calls = window(url="sqlite:///b.db"), len(server.requests)
    student.upload(way_in, "x.json", teacher.downloaded)
    assert "Guess {first}" in student.text and "&lt;b&gt;es" in student.panels["lesson"]
    assert experiment_of(student).turns == []

    student.click("play_turn")
    assert [pane.memory for pane in experiment_of(student).panes][::2] == [
        "window:k=1",
        "profile:k=1",
    ]
    assert "Recorded with" in student.panels["turn"]
    student.process.restart()
    student.click("play_turn")
    assert "2 / 3" in student.panels["lesson"] and TEXTS["explain"] not in student.text
    student.click("play_all")
    assert TEXTS["explain"] in student.text and not student.controls("play_turn")
    assert turns_of(student, recorded=True) == turns_of(teacher, recorded=False)
    assert len(server.requests) == calls


def test_a_student_branches_off_and_a_teacher_saves_from_a_lesson(teacher, window):
    teacher.upload("upload_lesson", "x.json", teacher.downloaded)
    teacher.click("play_turn")
    teacher.act("send", text="My own question")
    teacher.act("save_lesson", **TEXTS)
    assert files.from_file(teacher.downloaded.encode()).script == ["I am Ana", "My own question"]
    teacher.act("open_thread", value=experiment_of(teacher).settings.branch_of)
    assert "1 / 3" in teacher.panels["lesson"]


def test_what_is_missing_is_named_and_nothing_is_stored(teacher):
    lesson, threads = json.loads(teacher.downloaded), len(teacher.process.visitor.chats)
    teacher.act("save_lesson", **TEXTS | {"predict": " "})
    assert "needs a prediction" in teacher.warning
    for change, message in [
        ({"lesson": None}, "not a lesson file"),
        ({"lesson": lesson["lesson"] | {"title": "x" * 81}}, "80 characters"),
        ({"log": lesson["log"][:1]}, "at least one turn"),
        ({"log": lesson["log"][-1:]}, "log[0]"),
        ({"format": 2}, "format 2"),
    ]:
        teacher.upload("upload_lesson", "x.json", json.dumps(lesson | change))
        assert message in teacher.warning
    teacher.act("upload_lesson", name="x.pdf", content=base64.b64encode(b"%PDF-1.4").decode())
    assert "not a lesson file" in teacher.warning
    assert len(teacher.process.visitor.chats) == threads


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_lesson_edited_in_notepad_opens(teacher, encoding):
    edited = json.dumps(json.loads(teacher.downloaded), indent=2, ensure_ascii=False)
    assert files.from_file(edited.replace("\n", "\r\n").encode(encoding)).title == TEXTS["title"]


def test_a_folder_that_cannot_be_offered_stops_the_start(teacher, capsys):
    assert main(["--lessons", "absent"]) == 2 and "not a folder" in capsys.readouterr().err
    Path("name.en.lesson.json").write_text(teacher.downloaded, encoding="utf-8")
    assert main(["--lessons", "."]) == 2 and "already a lesson" in capsys.readouterr().err
    Path("marks.json").write_text("[]")
    assert main(["--lessons", "."]) == 2 and "marks.json" in capsys.readouterr().err


def test_exports_are_named_after_their_thread(window):
    tab = window()
    chatting(tab, "Hello there")
    tab.act("export", form="csv")
    assert tab.download_name == "2-hello-there.csv"
    tab.act("name_thread", thread=tab.thread, value="../Sala 3: Ñoño")
    tab.act("export", form="json")
    assert tab.download_name == "sala-3-nono.json"


def test_from_the_teachers_form_to_a_students_link(server, lab, visit, tmp_path):
    page = new_chat(visit(lab()))
    send(page, "I am Ana", 1)
    go_to(page, "Experiment")
    control(page, "set_tool", value="export").click()
    for name, text in (TEXTS | {"title": "Ward 3"}).items():
        page.locator(f'[name="{name}"]').fill(text)
    with page.expect_download() as saved:
        control(page, "save_lesson").click()
    saved.value.save_as(path := tmp_path / "lessons" / saved.value.suggested_filename)
    spanish = json.loads(path.read_bytes())
    spanish["lesson"] |= {"title": "Sala 3", "language": "es"}
    path.with_name("ward-3.es.json").write_text(json.dumps(spanish))

    offering = lab("--lessons", path.parent, "--store", "sqlite:///other.db", **NO_MODEL)
    student = visit(offering, locale="es-CO")
    for name, title in [("allergy", "La alergia olvidada"), ("Ward-3", "Sala 3")]:
        student.goto(f"{offering.url}/?lesson={name}")
        expect(student.locator(".lesson h2")).to_contain_text(title)
    control(student, "play_turn").click()
    expect(student.locator(".lesson")).to_contain_text(TEXTS["explain"])
    student.reload()
    expect(student.locator(".lesson h2")).to_contain_text("1 / 1")
    student.goto(f"{offering.url}/?lesson=nope")
    expect(student.locator("#warnings")).to_contain_text("ward-3")


def test_a_lesson_holds_nothing_that_was_replaced_or_never_sent(window):
    experiment = chatting(tab := window(), memories=["buffer"])
    experiment.change(name="SECRET name", facts=[Fact(name="SECRET", question="", wordings=["a"])])
    for system, question in [
        ("SECRET 1", ""),
        ("First.", "One"),
        ("SECRET 2", ""),
        ("Next.", "Two"),
    ]:
        tab.act("set_system", text=system)
        tab.act("send", text=question)
    experiment.change(facts=[], system="SECRET 3")
    tab.act("save_lesson", **TEXTS)
    assert "SECRET" not in tab.downloaded
    tab.upload("upload_lesson", "x.json", tab.downloaded)
    for system in ("First.", "Next."):
        tab.click("play_turn")
        assert experiment_of(tab).system == system
