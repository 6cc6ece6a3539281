"""Changing how a file is read, on the page and on the command line."""

import json
import os
from pathlib import Path

import pytest

from demo.cli import main
from demo.reports.limits import MAX_REPORT_CHARS

NOTE = "Paciente: Ana Ruiz.\n\nAlergias: látex.\n\nMotivo: fiebre.\nDesde el lunes."
TABLE = "quién,qué cuenta,otros\nAna,Tos seca desde ayer,Vive sola\nLuis,Dolor de pie al andar,No\n"


def rows_of(tab):
    return len(tab.controls("choose_report"))


def listed(capsys, *arguments):
    assert main(["reports", *arguments, "--json"]) == 0
    printed = capsys.readouterr()
    return [json.loads(line)["report"] for line in printed.out.splitlines()], printed.err


def test_one_click_splits_a_text_and_the_same_file_is_read_so_again(window):
    tab = window().go_to("patient")
    tab.upload("upload_reports", "nota.txt", NOTE)
    assert rows_of(tab) == 1 and "3 reports, by paragraph" in tab.panels["reports"]
    tab.click("choose_split", value="paragraphs")
    assert rows_of(tab) == 3
    tab.click("run_report")
    tab.process.restart()
    tab.upload("upload_reports", "nota.txt", NOTE)
    assert rows_of(tab) == 3


def test_a_note_that_looks_like_a_table_can_be_read_whole(window):
    tab = window().go_to("patient")
    tab.upload("upload_reports", "nota.txt", "Nombre\tAna Ruiz\nAlergias\tLátex y kiwi")
    for value, row_count in [("none", 1), ("table", 2)]:
        tab.click("choose_split", value=value)
        assert rows_of(tab) == row_count


def test_a_file_has_one_button_however_many_ways_it_is_read(window):
    tab = window().go_to("patient")
    tab.upload("upload_reports", "sala.csv", TABLE)
    assert rows_of(tab) == 3
    tab.press(tab.controls("choose_header")[0], value="1")
    for column in ("quién", "otros", "qué cuenta"):
        tab.press(tab.controls("choose_column")[0], value=column)
        assert rows_of(tab) == 2 and tab.panels["reports"].count(">sala.csv<") == 1
    tab.upload("upload_reports", "sala.csv", TABLE + "Eva,Mareo,No")
    assert [tab.panels["reports"].count(f">{name}<") for name in ("sala.csv", "(2) sala.csv")] == [
        1,
        1,
    ]


def test_the_command_names_the_flag_that_changes_the_reading(capsys):
    Path("nota.txt").write_text(NOTE, "utf-8")
    Path("sala.csv").write_text(TABLE, "utf-8")
    reports, told = listed(capsys, "nota.txt")
    assert reports == [NOTE] and "--split paragraphs" in told
    assert listed(capsys, "nota.txt", "--split", "lines") == (
        NOTE.replace("\n\n", "\n").split("\n"),
        "",
    )
    reports, told = listed(capsys, "sala.csv")
    assert len(reports) == 3 and "--header 1" in told
    assert listed(capsys, "sala.csv", "--header", "1") == (reports[1:], "")


def test_a_report_that_is_too_long_is_named_and_not_listed(capsys):
    Path("a.csv").write_text(f"Informe\n{'a' * MAX_REPORT_CHARS}.\nTos seca\n")
    reports, told = listed(capsys, "a.csv")
    assert reports == ["Tos seca"] and "row 2: The report has" in told


@pytest.mark.parametrize("command", ["sweep", "recall", "compare"])
def test_a_huge_file_is_refused_by_its_size(command, capsys, monkeypatch):
    Path("huge").touch()
    os.truncate("huge", 2_500_000_000)  # sparse, so it takes no room
    monkeypatch.setattr(Path, "read_bytes", None)
    assert main([command, "huge", "--memory", "buffer"]) == 2
    assert "larger than the limit" in capsys.readouterr().err
