"""What a user did stays done, and what they deleted stays deleted."""

import asyncio
import csv
import io
import json
import shutil

import pytest

from demo.models.model import Status
from demo.storage.sql import SqliteStore
from demo.texts import Problem
from demo.ui.panels import patient, reports
from demo.visitors import belongings, keys
from demo.visitors.patients import Patients
from demo.visitors.tables import sample_table
from tests.recording_server import RecordingServer
from tests.screens import TOKEN, chatting
from tests.stores import empty_server
from tests.waiting import until

FILE = "id,nota,dialogue\n" + "".join(
    f"{n},Tiene tos y fiebre {n // 2},{'Hola doctor ' * 9}\n" for n in range(3)
)


def test_a_removed_pane_comes_back_whole_until_the_next_turn(window):
    experiment = chatting(tab := window(), "One")
    before = experiment.settings
    tab.click("remove_pane", 1)
    tab.process.restart()
    tab.click("restore_pane")
    experiment = tab.process.visitor.chats[tab.thread].experiment
    assert experiment.settings == before and len(experiment.panes[1].history) == 2
    tab.click("remove_pane", 1)
    stale = window(beside=tab)
    tab.act("send", text="Two")
    stale.click("restore_pane")
    assert "no longer be undone" in stale.warning and not tab.controls("restore_pane")


def test_a_refusal_outlasts_the_redraw_that_follows_a_restart(window):
    (tab := window().go_to("patient")).upload("upload_reports", "ward.csv", FILE)
    tab.process.restart()
    tab.click("run_all")
    tab.act("redraw")
    assert "Upload or paste them again" in tab.warning


def test_a_change_is_saved_while_the_model_is_still_downloading(window, model, run):
    tab = window()
    model.status = Status("downloading")
    sent = tab.header | {"action": "set_system", "with": {"text": "Be brief."}}
    store, owner = tab.process.page.lobby.store, tab.process.visitor.id

    async def watch():
        return [message async for message in tab.process.page.click(f"en:{TOKEN}", "1", sent)]

    async def change_it():
        watching = asyncio.create_task(watch())
        await until(lambda: "Be brief." in str(store.read(owner, tab.thread)))
        model.status = Status("ready")
        return await watching

    assert "downloading" in run(change_it())[0]


def test_retry_is_of_the_turn_on_screen(server, window):
    server.fault = lambda body: 500
    chatting(tab := window(), "One")
    window(beside=tab).act("send", text="Two")
    requests = len(server.requests)
    tab.click("retry")
    assert "gone on in another tab" in tab.warning and len(server.requests) == requests


def test_a_patient_is_taken_once_however_often_it_is_clicked(window):
    (tab := window().go_to("patient")).click("run_sample")
    button = tab.controls("take_to_chat")[0]
    for _ in range(2):
        tab.press(button)
    assert len(tab.process.visitor.chats) == 2  # with the example


def test_a_file_keeps_its_column_its_name_and_its_twin_rows(window):
    (tab := window().go_to("patient")).upload("upload_reports", "ward.csv", FILE)
    assert "If the reports are in “nota”" in tab.text
    tab.press(tab.controls("choose_column")[0], value="nota")
    tab.click("run_all")
    for table in (0, 1):
        tab.click("show_reports", table)
    tab.process.restart()
    tab.click("download_results", form="json")
    assert [line["report"][-1] for line in json.loads(tab.downloaded)] == list("001")
    tab.click("show_reports", table="results")
    tab.click("download_results", form="csv")
    assert [r["from_file"] for r in csv.DictReader(io.StringIO(tab.downloaded))] == ["ward.csv"] * 3
    tab.upload("upload_reports", "again.csv", FILE)
    assert tab.panels["reports"].count("✓") == 3


def test_a_report_keeps_the_steps_that_ended_before_a_kill(server, model, run, open_tab):
    server.fault = lambda body: "hang" if "key indicators" in str(body) else None
    tab, row = open_tab(), sample_table().rows[3]

    async def kill_in_the_middle():
        patients = tab.visitor.patients
        work = asyncio.create_task(patients.run("samples", [row], model, "", tab.lobby.recordings))
        await until(lambda: any("key indicators" in str(body) for body in server.requests))
        stored = tab.lobby.store.read(tab.visitor.id, "patients")
        work.cancel()
        await asyncio.wait([work])
        return stored

    journal = open_tab("sqlite:///b.db").visitor.patients.journal
    journal.entries = run(kill_in_the_middle())
    server.fault, restored = lambda body: None, Patients(journal)
    assert restored.last == ("samples", row.key) and "summary" in restored.run_of(row).results
    run(restored.run("samples", [row], model, "", tab.lobby.recordings))
    assert len(restored.run_of(row).calls) == 5 and len(server.requests) == 6


def test_another_language_says_what_it_sets_aside_and_gives_it_back(server, window):
    (tab := window().go_to("patient")).click("run_sample")
    requests = len(server.requests)
    tab.press(tab.controls("set_report_language")[0], value="en")
    assert "The earlier results are kept: choose “detect”" in tab.text
    tab.process.restart()
    tab.press(tab.controls("set_report_language")[0], value="")
    assert tab.controls("take_to_chat") and len(server.requests) == requests


@pytest.mark.parametrize(("status", "requests"), [(401, 1), (429, 1), (500, 8)])
def test_run_all_stops_at_what_would_fail_every_row(server, window, status, requests):
    server.fault = lambda body: status
    (tab := window().go_to("patient")).click("run_all")
    assert len(server.requests) == requests and ("other 7" in tab.warning) == (requests == 1)


def test_a_key_is_never_swapped_for_the_operators_unasked(server, window, monkeypatch):
    theirs = RecordingServer()
    monkeypatch.setitem(keys.PROVIDERS, "OpenAI", theirs.url)
    chatting(tab := window(), memories=["buffer"])
    assert "the lab&#39;s key" in tab.panels["header"]
    for key, name in (("sk-own", "gpt-4o"), ("", "gpt-4.1")):
        tab.process.visitor.use_key("OpenAI", key, name)
    with pytest.raises(Problem, match="Paste your Hugging Face key"):
        tab.process.visitor.use_key("Hugging Face", "", "a/b")
    tab.act("send", text="One")
    theirs.close()
    assert (theirs.keys, theirs.requests[0]["model"]) == (["Bearer sk-own"], "gpt-4.1")
    assert "your key" in tab.panels["header"]
    tab.process.restart()
    tab.act("send", text="Two")
    assert "Your key for gpt-4.1 is no longer here" in tab.panels["header"] and not server.requests
    tab.click("forget_key")
    tab.click("retry")
    assert server.keys == ["Bearer sk-operator-secret"]


def test_a_tab_that_shows_a_key_which_is_gone_spends_no_other(server, window):
    (tab := window()).process.visitor.use_key("OpenAI", "sk-own", "gpt-4o")
    tab.go_to("patient")
    tab.process.page.lobby.store.expire(-60)
    tab.click("run_sample")
    assert "Your own key is no longer in use" in tab.warning and not server.requests


def test_a_change_of_key_stops_the_reports(server, tab, run):
    server.fault = lambda body: "hang"

    async def change_it():
        await patient.run_all(tab, "samples", "8")
        await until(lambda: server.requests)
        tab.visitor.use_key("OpenAI", "sk-own", "gpt-4o")
        await until(lambda: not tab.visitor.work)

    run(change_it())
    assert len(server.requests) == 1


def test_an_absent_store_is_not_taken_for_a_deletion(window, monkeypatch):
    def fail(*arguments):
        raise OSError("away")

    chatting(tab := window(), "One")
    thread = tab.thread
    monkeypatch.setattr(SqliteStore, "_connect", fail)
    tab.click("clear")
    assert tab.thread == thread and len(tab.process.visitor.chats) == 2
    tab.process.restart()
    tab.act("send", text="Two")
    assert "cannot be used (away)" in tab.warning and "deleted" not in tab.warning


def test_results_can_be_deleted_on_their_own(window):
    (tab := window().go_to("patient")).click("run_sample")
    (other := window()).go_to("settings").click("delete_results")
    tab.click("take_to_chat")
    assert "has not finished" in tab.warning and tab.thread == other.thread


def test_a_full_visitor_can_store_no_more_but_can_export_and_delete(server, window, monkeypatch):
    chatting(tab := window(), "One")
    size = sum(journal.size for journal in tab.process.visitor.journals)
    monkeypatch.setattr(belongings, "MOST_BYTES", size - 1)
    tab.act("export", form="json")
    for action, values in {
        "send": {"text": "Two"},
        "set_system": {"text": "Be brief."},
        "new_thread": {},
        "open_example": {},
        "open_lesson": {"name": "name"},
        "run_sample": {},
    }.items():
        tab.act(action, **values)
        assert "which is the limit" in tab.warning, action
    tab.upload("import_experiment", "e.json", tab.downloaded)
    assert sum(journal.size for journal in tab.go_to("patient").process.visitor.journals) == size
    tab.act("delete_thread", thread=tab.thread)
    tab.act("send", text="Two")
    assert not tab.warning


def lose_everything(url, request):
    """As a crash or a restart does, and no deletion of the lab's."""
    if url.startswith(("redis", "postgres")):
        empty_server(request.config, "redis" if url.startswith("redis") else "postgres")
    else:
        shutil.rmtree("new folder")


def test_what_the_store_loses_stays_on_screen_and_can_be_saved_again(window, store_url, request):
    chatting(tab := window(url=store_url), "Deleted")
    deleted = tab.thread
    chatting(tab, "One")
    window(url=store_url).act("delete_thread", thread=deleted)
    tab.go_to("patient").click("run_sample")
    lose_everything(store_url, request)
    tab.go_to("compare").act("send", text="Two")
    assert "The store has lost data" in tab.panels["header"] and "Two" in tab.panels["turn"]
    tab.act("export", form="json")
    assert [turn["user"] for turn in json.loads(tab.downloaded)["turns"]] == ["One", "Two"]
    tab.click("save_again")
    assert "The store has lost data" not in tab.panels["header"]
    again = window(url=store_url).process.visitor
    assert len(again.chats[tab.thread].experiment.turns) == 2
    assert again.patients.has_results and deleted not in again.chats


@pytest.mark.parametrize("way", ["delete_thread", "delete_everything", "expire"])
def test_what_was_deleted_elsewhere_is_not_taken_for_lost(way, window, store_url):
    chatting(tab := window(url=store_url), "One")
    thread, other = tab.thread, window(url=store_url)
    if way == "expire":
        other.process.page.lobby.store.expire(-60)
    else:
        other.act(way, **{"thread": thread} if way == "delete_thread" else {})
    tab.act("save_again")
    assert thread not in tab.process.visitor.chats and "has lost" not in tab.text
    assert thread not in window(url=store_url).process.visitor.chats


def test_a_store_that_goes_back_to_an_earlier_copy_gets_the_later_turns_again(window):
    chatting(tab := window(), "One")
    shutil.copy("a.db", "earlier.db")
    tab.act("send", text="Two")
    shutil.copy("earlier.db", "a.db")
    tab.act("send", text="Three")
    turns = window().process.visitor.chats[tab.thread].experiment.turns
    assert [turn.user.content for turn in turns] == ["One", "Two", "Three"]


def test_a_pasted_report_that_was_not_run_can_be_reached_again(window, do):
    tab = window().go_to("patient")
    for text in ("Tos seca desde el lunes", "Dolor de oído"):
        do(tab.process.visitor.tabs[tab.session], reports.paste_report, text)
    tab.click("show_reports", table="samples")
    tab.process.restart()
    tab.click("show_reports", table="pasted")
    assert "Tos seca desde el lunes" in tab.panels["chain"] and "oído" in tab.panels["reports"]


def test_rows_that_show_another_files_results_keep_their_mark(window):
    (tab := window().go_to("patient")).upload("upload_reports", "a.csv", "Informe\nTos seca\n")
    tab.click("run_all")
    tab.upload("upload_reports", "b.csv", "Informe\nDolor de pie\nTos seca\nDolor de pie\n")
    tab.click("run_report")
    assert tab.panels["reports"].count("✓") == 3
    tab.process.restart()
    for place, marks in [(1, 3), (2, 1)]:
        tab.act("redraw")
        tab.click("show_reports", place)
        assert tab.panels["reports"].count("✓") == marks
