"""What each release made, and programs written against it. Never make these files again.

They hold an invented patient and the recording server's replies, and one turn of a recorded lesson.
"""

import csv
import io
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import nbformat
import pytest
from nbclient import NotebookClient

from demo.cli import main
from demo.formats.document import to_document
from demo.formats.handouts import to_html
from demo.formats.importing import from_json
from demo.texts import say
from demo.ui.panels import panes, turn
from tests.browser import ROOT
from tests.screens import Window, chatting

RELEASE = ROOT / "tests" / "released" / "0fdb04b"
SECOND = RELEASE.with_name("690be42")
THIRD = RELEASE.with_name("6e2356b")


def saved(name, release=RELEASE):
    return json.loads((release / name).read_text(encoding="utf-8"))


def store_of(release, kind, folder):
    """The URL of a copy of that release's store."""
    if kind == "file":
        shutil.copytree(release / "store", folder / "store")
    else:
        with closing(sqlite3.connect(folder / "store")) as database:
            database.executescript((release / "store.sql").read_text(encoding="utf-8"))
    return f"{kind}:///{folder}/store"


def released_part(now, then):
    """`now` without the keys that have been added since."""
    if isinstance(then, dict):
        return {key: released_part(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [released_part(*pair) for pair in zip(now, then, strict=True)]
    return now


def prompts_in(document):
    panes = [pane for turn in document["turns"] for pane in turn["panes"]]
    return [[call["messages"] for call in pane["calls"]] for pane in panes]


def test_its_export_opens_whole():
    export = saved("export.json")
    experiment = from_json(json.dumps(export))
    assert released_part(to_document(experiment), export) == export
    assert "Me llamo Ana 👩 {x}" in to_html(experiment, "es")


@pytest.mark.parametrize("kind", ["file", "sqlite"])
def test_its_store_opens_whole_and_goes_on(kind, open_tab, run, tmp_path):
    url = store_of(RELEASE, kind, tmp_path)
    tab, export, results = open_tab(url, "es"), saved("export.json"), saved("results.json")
    visitor = tab.visitor
    runs = visitor.patients.runs(visitor.patients.table(visitor.patients.last[0]))
    assert released_part(to_document(tab.experiment), export) == export
    assert released_part([one.exported() for one in runs], results) == results
    assert [fact.value for fact in visitor.profiles.facts("")] == ["Ana"]
    assert [len(chat.experiment.turns) for chat in visitor.chats.values()] == [4, 1]
    assert "¿Alergias?" in "".join(panes.draw(tab)) and "Turno 4 de 4" in turn.draw(tab)
    tab.chosen_layout = "prompts"
    assert "¿Alergias?" in panes.draw(tab)[0]

    run(tab.chat.send("Una más"))
    run(tab.chat.settle())
    buffer, summary, *_ = open_tab(url).experiment.turns[4].answers
    assert len(buffer.call.messages) == 12 and buffer.call.messages[0].content == "Sé breve."
    assert "Summary number" in summary.call.messages[1].content


def test_its_program_prints_the_same(server, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTHONUTF8", "1")
    printed = subprocess.check_output([sys.executable, RELEASE / "program.py"], encoding="utf-8")
    assert printed == (RELEASE / "program.txt").read_text(encoding="utf-8")


def test_its_notebook_runs(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(RELEASE / "notebook.json", as_version=4)
    NotebookClient(notebook, timeout=180).execute()
    assert "Hola, mi nombre es Juan" in str([cell.get("outputs") for cell in notebook.cells])


def test_its_threads_keep_their_system_prompt_and_one_click_passes_it_on(window, tmp_path):
    tab = window(url=store_of(RELEASE, "file", tmp_path))
    own, usual = (chat.experiment for chat in tab.process.visitor.chats.values())
    assert usual.system == usual.turns[0].answers[0].system.content != say("system_prompt", "es")
    tab.act("open_thread", value=own.journal.name)
    tab.click("keep_system")
    assert chatting(tab).system == "Sé breve."


def test_the_second_releases_export_opens_whole():
    export = saved("export.json", SECOND)
    experiment = from_json(json.dumps(export))
    assert experiment.journal.entries == export["log"]
    written_out = {key: export[key] for key in ("format", "turns", "asides")}
    assert released_part(to_document(experiment), written_out) == written_out


@pytest.mark.parametrize("kind", ["file", "sqlite"])
def test_the_second_releases_store_opens_whole_and_goes_on(kind, window, tmp_path):
    tab = window(url=store_of(SECOND, kind, tmp_path))
    visitor, turns = tab.process.visitor, saved("export.json", SECOND)["turns"]
    luis, marta, lesson = (chat.experiment for chat in visitor.chats.values())
    assert released_part(to_document(marta)["turns"], turns) == turns
    results = saved("results.json", SECOND)
    runs = visitor.patients.runs(visitor.patients.table("results"))
    assert released_part([one.exported() | {"file": ""} for one in runs], results) == results
    assert {fact.value for fact in visitor.profiles.facts("")} == {"gota", "penicilina", "Ana"}

    tab.act("send", text="Una más")
    buffer, summary, summary_buffer, profile = (
        str(a.call.messages) for a in marta.turns[3].answers
    )
    assert "Sé breve." in buffer and "Summary number" in summary and "Summary" in summary_buffer
    assert "user name: Ana" in profile and "patient allergy: penicilina" in profile
    tab.act("open_thread", value=luis.journal.name)
    tab.act("send", text="¿Qué tiene?")
    assert "patient condition: gota" in luis.turns[3].answers[0].call.messages[0].content
    tab.act("open_thread", value=lesson.journal.name)
    assert "1 / 3" in tab.go_to("compare").panels["lesson"]
    tab.click("play_all")
    assert "Las que la enviaron." in tab.panels["lesson"] and not tab.warning


def test_the_second_releases_lesson_file_plays(window, server):
    written = (SECOND / "marta.lesson.json").read_text(encoding="utf-8")
    (tab := window()).upload("upload_lesson", "marta.lesson.json", written)
    tab.click("play_all")
    played = to_document(tab.process.visitor.chats[tab.thread].experiment)
    assert prompts_in(played) == prompts_in(saved("export.json", SECOND)) and not server.requests


@pytest.mark.parametrize("release", [SECOND, THIRD])
def test_a_releases_own_strategy_runs(release, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    sweep = ["sweep", release / "export.json", "--memory", "bookends:k=0", "--json"]
    command = [sys.executable, "-m", "demo", "--strategy", release / "bookends.py", *sweep]
    assert json.loads(subprocess.check_output(command))["facts_kept"] > 0


def test_the_second_releases_deleted_fact_loses_its_key_and_its_hashes(window, tmp_path):
    visitor = window(url=store_of(SECOND, "file", tmp_path)).process.visitor
    stored = str(visitor.store.read(visitor.id, "profiles"))
    assert "traces" not in stored and "city" not in stored and "gota" in stored


@pytest.mark.parametrize("form", ["json", "csv", "html", "lesson"])
def test_a_file_of_an_old_thread_has_only_what_the_thread_shows(form, window, tmp_path):
    tab = window(url=store_of(SECOND, "file", tmp_path))
    if form == "lesson":
        tab.act("save_lesson", title="A", predict="B", explain="C")
    else:
        tab.act("export", form=form)
    assert "¿Alergias?" in tab.downloaded
    assert not re.search('condition: gota|"gota"|borrador', tab.downloaded)


def test_a_thread_does_not_pass_on_what_an_old_lesson_file_should_not_have_held(window):
    written = (SECOND / "marta.lesson.json").read_text(encoding="utf-8")
    unshown = re.compile('condition: gota|"gota"|borrador')
    (tab := window()).upload("upload_lesson", "marta.lesson.json", written)
    tab.click("play_turn")
    tab.act("export", form="json")
    assert unshown.search(written) and not unshown.search(tab.downloaded)
    tab.upload("import_experiment", "thread.json", tab.downloaded)
    tab.click("play_all")
    assert "Las que la enviaron." in tab.panels["lesson"] and not tab.warning


def test_an_old_summary_buffer_that_named_no_batch_keeps_the_one_that_it_ran_with():
    written = (SECOND / "export.json").read_text(encoding="utf-8")
    export = json.loads(written.replace(",batch=1", "").replace(":batch=1", ":batch=2"))
    for document in (export, {"format": 1, "turns": export["turns"]}):
        experiment = from_json(json.dumps(document))
        assert experiment.panes[2].strategy.batch == 2
        assert experiment.turns[0].answers[2].memory == "summary_buffer:k=1,batch=2"
    experiment.set_memories(["summary_buffer"])
    assert experiment.panes[0].strategy.batch == 4


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))


@pytest.mark.parametrize("name", ["export.json", "imported.json"])
def test_the_third_releases_exports_open_whole(name):
    export = saved(name, THIRD)
    assert released_part(to_document(from_json(json.dumps(export))), export) == export


def test_the_third_releases_export_sweeps_the_same(capsys):
    memories = ["--memory", "window:k=0..3", "--memory", "summary"]
    assert main(["sweep", str(THIRD / "export.json"), *memories, "--json"]) == 0
    then = list(map(json.loads, (THIRD / "sweep.jsonl").read_text("utf-8").splitlines()))
    assert released_part(list(map(json.loads, capsys.readouterr().out.splitlines())), then) == then


@pytest.mark.parametrize("kind", ["file", "sqlite"])
def test_the_third_releases_store_opens_whole_and_goes_on(kind, window, tmp_path):
    tab = window(url=store_of(THIRD, kind, tmp_path))
    visitor, export = tab.process.visitor, saved("export.json", THIRD)
    _example, marta, ferry, lesson = (chat.experiment for chat in visitor.chats.values())
    assert released_part(to_document(marta), export) == export
    assert (marta.settings.facts[-1].wordings, marta.settings.facts[-1].outdated) == (
        ["4821"],
        ["1284"],
    )
    assert (ferry.system, ferry.settings.context_limit) == ("You book ferries.", 500)
    assert len(lesson.turns) == 4
    tab.act("export", form="csv")
    figures = csv_rows((THIRD / "figures.csv").read_text("utf-8"))
    tokens = [{key: row[key] for key in row if key.endswith("tokens")} for row in figures]
    assert released_part(csv_rows(tab.downloaded), tokens) == tokens
    tab.go_to("patient").click("download_results", form="json")
    results = saved("results.json", THIRD)
    assert released_part(json.loads(tab.downloaded), results) == results

    tab.act("send", text="Una más")
    buffer, summary, _, profile = (str(a.call.messages) for a in marta.turns[4].answers)
    assert "Sé breve." in buffer and "Summary number" in summary and "name: Irene" in profile


@pytest.mark.parametrize("kind", ["file", "sqlite"])
def test_the_third_releases_class_has_its_votes_entries_and_scores(kind, window, tmp_path):
    teacher = window(url=store_of(THIRD, kind, tmp_path)).go_to("class")
    teacher.act("download_register")
    now, then = csv_rows(teacher.downloaded), csv_rows((THIRD / "register.csv").read_text("utf-8"))
    assert released_part(now, then) == then and len(then) == 7
    beto = Window(teacher.process, teacher.run, "Beto".ljust(20, "-")).go_to("class")
    assert "Beto" in beto.panels["leaderboard"]


def test_the_third_releases_lesson_file_plays(window, server):
    written = (THIRD / "taquilla.lesson.json").read_text(encoding="utf-8")
    (tab := window()).upload("upload_lesson", "taquilla.lesson.json", written)
    tab.click("play_all")
    played = to_document(tab.process.visitor.chats[tab.thread].experiment)
    assert prompts_in(played) == prompts_in(saved("export.json", THIRD)) and not server.requests


def test_one_who_had_signed_in_sends_nothing_until_they_choose_a_model(window, server, tmp_path):
    process = window(url=store_of(THIRD, "file", tmp_path)).process
    tab = Window(process, window().run, "signed-in".ljust(20, "-"))
    tab.act("new_thread")
    tab.act("send", text="One")
    assert "Paste it again in Settings" in tab.panels["header"] and not server.requests
    tab.click("forget_key")
    tab.click("retry")
    assert "Reply number 1." in tab.go_to("compare").text
