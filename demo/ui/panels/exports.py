"""Take it home: the assignment's notebook, a lesson, and the experiment as a file and back."""

import asyncio
from collections.abc import Callable

from demo.formats.code.assignment import FILE_NAMES, MEMORIES, Reports, assignment
from demo.formats.document import MOST_WRITTEN_OUT, is_too_long_to_write_out, log_as_json, to_json
from demo.formats.handouts import to_html
from demo.formats.importing import MAX_BYTES, document_in, from_document
from demo.formats.spreadsheets import figure_records, scoreboard_records, to_csv
from demo.lab.experiment import Experiment
from demo.lab.limits import check_imported
from demo.lab.specs import kind_of
from demo.lessons import files
from demo.texts import notice
from demo.ui.bridge.files import download, file_name, uploaded
from demo.ui.bridge.page import Page
from demo.ui.opening import open_teachers
from demo.ui.panels import own_lesson, reports, scoreboard
from demo.ui.panels.threads import thread_names
from demo.ui.render import render
from demo.ui.slow_work import while_open
from demo.ui.tab import Tab, TabSnapshot


def add(page: Page) -> None:
    page.html(draw, "export")
    page.actions(export, export_notebook)
    page.actions(own_lesson.set_vote, own_lesson.add_vote, own_lesson.save_lesson)
    page.actions(import_experiment, on_thread=False)


def draw(tab: Tab) -> str:
    if tab.tool != "export":
        return ""
    table, index = reports.on_screen(tab)
    kinds = [kind_of(pane.memory) for pane in tab.experiment.panes]
    memories = dict.fromkeys([*(kind for kind in kinds if kind in MEMORIES), *MEMORIES])
    values = {"table": table, "row": table.rows[index], "memories": memories}
    return render("export.html", tab, limit=MAX_BYTES, **values, **own_lesson.form_values(tab))


async def export(tab: Tab, form: str) -> None:
    snapshot = TabSnapshot(tab)  # the file is written in a worker
    experiment, language = snapshot.experiment, tab.language
    writers: dict[str, Callable[[], str]] = {
        "json": lambda: _as_json(tab, experiment),
        "csv": lambda: to_csv(figure_records(experiment, tab.chat.counter), language),
        "scoreboard_csv": lambda: _scoreboard_as_csv(snapshot),
        "html": lambda: _as_html(snapshot),
    }
    name = file_name(dict(thread_names(tab))[tab.thread])
    await download(tab.screen, f"{name}.{form.replace('_', '.')}", writers[form])


def _scoreboard_as_csv(tab: Tab) -> str:
    board = scoreboard.board_for(tab, while_open(tab))
    return to_csv(scoreboard_records(board) if board else [], tab.language)


def _as_html(tab: Tab) -> str:
    return to_html(tab.experiment, tab.language, scoreboard.board_for(tab, while_open(tab)))


def _as_json(tab: Tab, experiment: Experiment) -> str:
    if not is_too_long_to_write_out(experiment):
        return to_json(experiment)
    tab.warnings.append(notice("export_log_only", limit=MOST_WRITTEN_OUT // 1_000_000))
    return log_as_json(experiment)


async def export_notebook(tab: Tab, table: str, row: str, memory: str, form: str) -> None:
    found, chosen = await reports.turn_to(tab, table, row)
    experiment, language, patient = tab.experiment, tab.language, chosen.report.text
    texts = [one.report.text for one in found.rows]
    specs = [tab.memory_of(pane, len(experiment.turns)) for pane in experiment.panes]

    def write() -> str:
        # With no file of the student's it looks for the course's, so the patient goes first.
        source = Reports([text for text in dict.fromkeys([patient, *texts]) if text.strip()])
        if found.read:
            source = Reports.of_file(found.file, found.data, found.read.reading.column, texts)
        settings = experiment.settings
        kind = memory if memory in MEMORIES else MEMORIES[0]
        return assignment(source, language, form == "scaffold", kind, settings, patient, specs)

    await download(tab.screen, FILE_NAMES[language], write)


async def import_experiment(tab: Tab, name: str, content: str | None, start: int = 0) -> None:
    data = uploaded(tab, content, start, MAX_BYTES)
    document = await asyncio.to_thread(document_in, data)
    if "lesson" in document:
        open_teachers(tab, await asyncio.to_thread(files.from_file, data))
        return
    check_imported(imported := await asyncio.to_thread(from_document, document))
    tab.open(tab.visitor.import_thread(imported))
    tab.go_to("compare")
