import csv
import io
import json
import re
from xml.etree import ElementTree

import nbformat
import pytest
from nbclient import NotebookClient

from demo.analysis.charts import BOTTOM, TOP
from demo.analysis.scoreboard.board import score
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.document import log_as_json, to_json
from demo.formats.handouts import to_html
from demo.formats.importing import from_json
from demo.formats.spreadsheets import figure_records, to_csv
from demo.notebook import chart, table
from tests.browser import ROOT
from tests.screens import chatting

HOSTILE = ["=1+1", " @SUM(A1)", "Niño;=2,=3", "<script>alert(1)</script> ''' \\n {{ 7*7 }}"]


@pytest.mark.parametrize(("language", "separator"), [("en", ","), ("es", ";")])
def test_the_csv_opens_in_excel_with_no_formula(chat, say, language, separator):
    say(*HOSTILE)
    text = to_csv(figure_records(chat.experiment), language)
    assert text.startswith("\ufeff")
    table = list(csv.DictReader(io.StringIO(text[1:]), delimiter=separator))
    assert [row["user"] for row in table[::4]] == ["'=1+1", "' @SUM(A1)", *HOSTILE[2:]]
    assert table[0]["usd"].startswith("0," if language == "es" else "0.")


def test_the_report_is_self_contained_and_keeps_text_as_text(chat, say):
    say(*HOSTILE)
    report = to_html(chat.experiment, "es", score(Scorer(chat.experiment)))
    assert report.count("<svg") == 3 and "datos enviados y coste" in report
    assert "<script" not in report and "&lt;script&gt;" in report and "{{ 7*7 }}" in report
    assert "You keep the summary" in report
    assert not re.search(r"""(src|href)=["'](?!#)""", report)


def test_the_functions_for_jupyter_redraw_and_rerun(server, chat, say, monkeypatch):
    say(*HOSTILE)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    cells = [
        f"from demo import notebook as lab; experiment = lab.load({to_json(chat.experiment)!r})",
        "display(lab.table(experiment), lab.chart(experiment, cumulative=True, language='es'))",
        "print(lab.prompts(experiment, turn=4), lab.sweep(experiment, 'window:k=0..5'))",
        "lab.chart(await lab.rerun(experiment))",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    requests = len(server.requests)
    NotebookClient(notebook, timeout=180).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/svg+xml" in output.get("data", {}) for output in outputs) == 2
    assert any(HOSTILE[3] in output.get("text", "") for output in outputs)
    assert len(server.requests) == 2 * requests


def test_the_report_and_the_log_grow_with_the_turns_and_no_faster(chat, say):
    chat.experiment.set_memories(["buffer"])
    sizes = []
    for _ in range(3):
        say(*(f"{len(sizes)} {n} {'word ' * 100}" for n in range(15)))
        report = to_html(chat.experiment, "en")
        sizes.append([len(report), len(log_as_json(chat.experiment))])
    for one, two, three in zip(*sizes, strict=True):
        assert three - two < 1.15 * (two - one)
    assert "more messages" in report and f"0 7 {'word ' * 100}" in report


def test_prompts_too_long_to_write_out_go_as_the_log_and_come_back_whole(window, monkeypatch):
    experiment = chatting(tab := window(), "One", "Two")
    tab.act("export", form="json")
    whole = tab.downloaded
    assert len(json.loads(whole)["turns"]) == 2 and not tab.warning
    monkeypatch.setattr("demo.formats.document.MOST_WRITTEN_OUT", 100)
    tab.act("export", form="json")
    assert list(json.loads(tab.downloaded)) == ["format", "log"] and "imports whole" in tab.warning
    assert to_json(from_json(tab.downloaded)) == to_json(experiment) == whole


def test_a_chart_is_valid_svg_with_a_point_for_each_turn_at_its_height(chat, say):
    chat.experiment.set_memories(["buffer", "none"])
    say("One", "Two", "Three")
    svg = ElementTree.fromstring(chart(chat.experiment, cumulative=True))
    totals = [row["total_tokens"] for row in table(chat.experiment).to_dict("records")]
    for place, line in enumerate(svg.iterfind("{*}polyline")):
        heights = [BOTTOM - float(point.split(",")[1]) for point in line.get("points").split()]
        expected = [total / max(totals) * (BOTTOM - TOP) for total in totals[place::2]]
        assert heights == pytest.approx(expected, abs=0.1)
    assert place == 1 and "B · none" in "".join(svg.itertext())
