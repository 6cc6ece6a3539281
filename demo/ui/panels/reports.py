"""The table of reports: samples, uploads, pasted text, and all that has been run."""

import asyncio
import json
from contextlib import suppress

import gradio as gr

from demo.formats.spreadsheets import run_records, to_csv
from demo.reports.plain_text import SPLITS
from demo.reports.reading import Reading
from demo.texts import Problem
from demo.ui.bridge.files import download, uploaded
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.tab import Tab
from demo.visitors.tables import (
    PASTED,
    RESULTS,
    SAMPLES,
    ReportRow,
    Table,
    file_digest,
    last_reading,
    pasted_row,
    sample_table,
    uploaded_table,
)

ROWS_A_PAGE = 8
FILES_OFFERED = 3  # the rows of an older one are under "Already run"
# Half of what the command line reads: here, other visitors share the process.
MAX_BYTES = 10_000_000


def add(page: Page) -> None:
    page.html(draw, "reports")
    pasted = page.label(gr.Textbox(lines=2, max_lines=6), label="paste_label")
    use = page.label(gr.Button(size="md"), value="paste_use")
    page.on([use.click], paste_report, pasted, on_thread=False)
    page.actions(show_reports, upload_reports, choose_report, on_thread=False)
    page.actions(choose_column, choose_header, choose_split, on_thread=False)
    page.actions(turn_table_page, download_results, on_thread=False)


def on_screen(tab: Tab) -> tuple[Table, int]:
    """The table that this tab shows, and which of its rows."""
    patients, table = tab.visitor.patients, sample_table()
    table_id, key = tab.report or patients.last
    if patients not in tab.visitor.work:  # during "Run all" it follows the row being run
        tab.report = table_id, key
    with suppress(Problem):
        table = patients.table(table_id)
    return table, table.index(key) or 0


async def turn_to(tab: Tab, table_id: str, key: str | None = None) -> tuple[Table, ReportRow]:
    """What an action names, which the tab then shows."""
    await tab.visitor.catch_up()
    tab.ensure_thread()
    table = tab.visitor.patients.table(table_id)
    index = 0 if key is None else table.index(key)
    if index is None:
        raise Problem("reports_gone")
    if key or not tab.report or tab.report[0] != table.id:
        _show(tab, table, index)
    return table, table.rows[index]


def draw(tab: Tab) -> str:
    patients, (table, index) = tab.visitor.patients, on_screen(tab)
    last = (len(table.rows) - 1) // ROWS_A_PAGE
    current = index // ROWS_A_PAGE if tab.table_page is None else min(tab.table_page, last)
    pasted = [(PASTED, tab.t("pasted"))] if patients.has_pasted else []
    results = [(RESULTS, tab.t("earlier_results"))] if patients.has_results else []
    return render(
        "reports.html",
        tab,
        patients=patients,
        tables=[(SAMPLES, tab.t("samples")), *_files_offered(tab, table), *pasted, *results],
        table=table,
        rows=table.rows[current * ROWS_A_PAGE :][:ROWS_A_PAGE],
        chosen=table.rows[index],
        current=current,
        last=last,
        limit=MAX_BYTES,
    )


def _files_offered(tab: Tab, shown: Table) -> list[tuple[str, str]]:
    """A table's id and a name for each file. Two files that have one name are numbered."""
    latest = list(tab.visitor.patients.files.items())[:FILES_OFFERED]
    files = {file_digest(table_id): (table_id, name) for table_id, name in latest}
    if shown.file:
        files[file_digest(shown.id)] = shown.id, shown.file
    offered, names = [], [name for _, name in files.values()]
    for place, (table_id, name) in enumerate(files.values()):
        older_count = names[place + 1 :].count(name)
        offered.append((table_id, f"({older_count + 1}) {name}" if older_count else name))
    return offered


async def show_reports(tab: Tab, table: str) -> None:
    await turn_to(tab, table)


async def choose_report(tab: Tab, table: str, row: str) -> None:
    await turn_to(tab, table, row)


async def turn_table_page(tab: Tab, table: str, row: str, value: str) -> None:
    await turn_to(tab, table, row)
    tab.table_page = max(int(value or 1) - 1, 0)


async def paste_report(tab: Tab, text: str) -> None:
    row = pasted_row(text)
    await tab.visitor.catch_up()
    tab.visitor.check_room()
    tab.visitor.patients.keep(row)
    table = tab.visitor.patients.table(PASTED)
    _show(tab, table, table.index(row.key) or 0)


async def upload_reports(tab: Tab, name: str, content: str | None, start: int = 0) -> None:
    data = uploaded(tab, content, start, MAX_BYTES)
    await tab.visitor.catch_up()
    await _open(tab, name, data, last_reading(data, list(tab.visitor.patients.files)))


async def choose_column(tab: Tab, table: str, header: str, value: str) -> None:
    await _read_again(tab, table, Reading(column=value, header=int(header)))


async def choose_header(tab: Tab, table: str, value: str) -> None:
    await _read_again(tab, table, Reading(header=int(value)))


async def choose_split(tab: Tab, table: str, value: str) -> None:
    await _read_again(tab, table, Reading(split=value if value in SPLITS else None))


async def download_results(tab: Tab, table: str, form: str) -> None:
    found, _ = await turn_to(tab, table)
    rows, runs = tab.visitor.patients.tried(found), tab.visitor.patients.runs(found)
    if not runs:
        raise Problem("reports_gone")

    def write() -> str:
        files = [row.file for row in rows]
        if form == "csv":
            records = run_records(runs, tab.language, files if table == RESULTS else None)
            return to_csv(records, tab.language)
        exported = [run.exported() | {"file": file} for run, file in zip(runs, files, strict=True)]
        return json.dumps(exported, ensure_ascii=False, indent=1)

    await download(tab.screen, f"results.{form}", write)


async def _read_again(tab: Tab, table_id: str, chosen: Reading) -> None:
    found, _ = await turn_to(tab, table_id)
    if not found.data:
        raise Problem("reports_gone")
    await _open(tab, found.file, found.data, chosen)


async def _open(tab: Tab, name: str, data: bytes, chosen: Reading) -> None:
    table = await asyncio.to_thread(uploaded_table, name, data, chosen)
    tab.visitor.patients.hold(table)
    _show(tab, table)


def _show(tab: Tab, table: Table, index: int = 0) -> None:
    tab.report = tab.visitor.patients.last = table.id, table.rows[index].key
    tab.table_page = None
