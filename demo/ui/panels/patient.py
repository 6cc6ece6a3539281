"""The Patient section: run a report through the chain, and take the patient to the chat."""

import gradio as gr

from demo.formats.code.steps import INPUTS, program
from demo.lab.patient_memory import is_loaded
from demo.lessons import example
from demo.patient.run import STEPS
from demo.reports.limits import MAX_REPORT_CHARS
from demo.reports.reading import check_report
from demo.texts import Notice, Problem
from demo.ui.bridge.page import Page
from demo.ui.opening import open_an_empty_thread
from demo.ui.panels import reports
from demo.ui.panels.reports import turn_to
from demo.ui.render import render
from demo.ui.tab import Tab
from demo.visitors.tables import SAMPLES, ReportRow, sample_table
from memory_strategies.search.language import NAMES


def add(page: Page) -> None:
    page.html(lambda tab: render("welcome.html", tab), "welcome")
    with gr.Row(elem_id="patient-columns"):
        with gr.Column(scale=2, min_width=320):
            reports.add(page)
        with gr.Column(scale=3, min_width=320):
            page.html(draw, "chain")
    page.actions(run_sample, run_report, run_all, run_report_live, stop_reports, on_thread=False)
    page.actions(set_report_language, show_source, take_to_chat, on_thread=False)


def draw(tab: Tab) -> str:
    patients, (table, index) = tab.visitor.patients, reports.on_screen(tab)
    run = patients.run_of(row := table.rows[index])
    names = {code: tab.t(f"language_{code}") for code in NAMES}
    flags = tab.reused("flags", (run.results, len(run.calls)), run.flags)
    return render(
        "chain.html",
        tab,
        patients=patients,
        table=table,
        row=row,
        run=run,
        flags=[_with_names(flag, names) for flag in flags],
        languages=names,
        steps=STEPS,
        longest=MAX_REPORT_CHARS,
        program=tab.source_of and program(tab.source_of, tab.language),
    )


def _with_names(flag: Notice, languages: dict[str, str]) -> Notice:
    codes = {key: code for key, code in flag.values.items() if key in ("wanted", "found")}
    named = {key: languages.get(code, code) for key, code in codes.items()}
    return Notice(key=flag.key, values=flag.values | named)


async def run_sample(tab: Tab) -> None:
    await run_report(tab, SAMPLES, sample_table().rows[0].key)


async def run_report(tab: Tab, table: str, row: str) -> None:
    _, found = await turn_to(tab, table, row)
    check_report(found.report.text)  # or else it would be stored, however long
    _run(tab, table, [found])


async def run_all(tab: Tab, table: str, rows: str) -> None:
    """`rows` is how many the button promised. After a restart, fewer may be left."""
    found, _ = await turn_to(tab, table)
    if len(found.rows) < int(rows):
        raise Problem("reports_gone")
    _run(tab, table, found.rows[: int(rows)])
    tab.report = None


def _run(tab: Tab, table: str, rows: list[ReportRow]) -> None:
    visitor, patients = tab.visitor, tab.visitor.patients
    playable = visitor.recordings.playable_with(visitor.model)
    visitor.start(patients, patients.run(table, rows, visitor.model, visitor.id, playable))
    tab.screen.signal("show", "chain")


async def run_report_live(tab: Tab, table: str, row: str) -> None:
    _, found = await turn_to(tab, table, row)
    visitor, patients = tab.visitor, tab.visitor.patients
    if visitor.model.status.stage == "failed":
        await visitor.model.ready()  # which says why not
    visitor.start(patients, patients.run_live(table, found, visitor.model, visitor.id))


async def stop_reports(tab: Tab) -> None:
    await tab.visitor.stop(tab.visitor.patients)


async def set_report_language(tab: Tab, table: str, row: str, value: str) -> None:
    _, found = await turn_to(tab, table, row)
    tab.visitor.check_room()
    tab.visitor.patients.set_language(found, value if value in NAMES else None)


def show_source(tab: Tab, step: str) -> None:
    tab.source_of = step if step in INPUTS and step != tab.source_of else ""


async def take_to_chat(tab: Tab, table: str, row: str, pinned: str = "") -> None:
    _, found = await turn_to(tab, table, row)
    await tab.visitor.catch_up(tab.thread)  # it is used if it is empty, so that must be up to date
    tab.ensure_thread()
    run = tab.visitor.patients.run_of(found)
    if not run.finished:
        raise Problem("patient_not_finished")
    if tab.experiment.turns or not is_loaded(tab.experiment, run.results, bool(pinned)):
        tab.visitor.check_room()
        open_an_empty_thread(tab)  # so that two patients never share a history
        example.take_in(tab.chat, run.results, bool(pinned), tab.language)
    tab.go_to("compare")
