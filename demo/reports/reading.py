"""The reports in a file that someone saved. docs/files.md states the rules.

The steps are one file each: `decoding` (bytes to text), `tables` or `workbooks` (to rows), and
`columns` (which row is the header, and which column holds the reports).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from demo.reports.columns import (
    REPORT_NAME,
    TOP_ROWS,
    Row,
    find_header,
    likely_columns,
    match_column,
    name_columns,
    passed_over,
)
from demo.reports.decoding import decode
from demo.reports.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_REPORT_CHARS, MAX_ROWS
from demo.reports.tables import text_rows
from demo.reports.workbooks import sheets
from demo.texts import Notice, Problem, a_few, notice

ROWS_IN_A_SPREADSHEET = 2**20  # Excel may save every one of them, empty


@dataclass(frozen=True)
class Report:
    row: int  # as a spreadsheet numbers it
    text: str
    fields: dict[str, str]


@dataclass(frozen=True)
class ReportFile:
    columns: list[str]
    column: str
    tied: list[str]  # when not empty, `column` is only a guess among these
    reports: list[Report]
    remarks: list[Notice]  # on the choices made in reading it, which the user may not expect


def check_report(text: str) -> None:
    """Refuse a report that should not be sent to a model.

    >>> check_report("Tos seca desde el lunes.")
    """
    if not text.strip():
        raise Problem("file_report_empty")
    if len(text) > MAX_REPORT_CHARS:
        raise Problem("file_report_long", length=len(text), limit=MAX_REPORT_CHARS)


def read_reports(path: Path, column: str | None = None) -> ReportFile:
    """Read a CSV, TSV, xlsx or text file. Without `column`, find the one that holds the reports."""
    data, remarks = read_bytes(path), []
    if data.startswith(b"PK\x03\x04"):  # the content decides, since extensions often lie
        name, table_rows = report_sheet(book := sheets(data))
        header, rows = split_header(table_rows, column)
        if others := [other for other in book if other != name]:
            remarks.append(notice("file_sheet", sheet=name, others=a_few(others)))
    else:
        is_csv = path.suffix.lower() in (".csv", ".tsv")
        header, rows = split_header(filled(text_rows(decode(data), is_csv)), column)
        check_lengths(header, rows)
    if not rows:
        raise Problem("file_no_reports" if header.cells else "file_empty")
    width = max(len(row.cells) for row in [header, *rows])
    if len(rows) > MAX_ROWS:
        raise Problem("file_rows", limit=MAX_ROWS)
    if len(rows) * width > MAX_CELLS:
        raise Problem("file_cells", limit=MAX_CELLS)

    table = {
        name: [row.cell(index) for row in rows]
        for index, name in enumerate(name_columns(header, width))
        if header.cell(index) or any(row.cell(index) for row in rows)
    }
    columns = list(table)
    likely = likely_columns(table) if column is None else [match_column(column, columns)]
    if column is None and (named := passed_over(table, likely)):
        remarks.append(notice("file_passed_over", column=likely[0], named=a_few(named)))
    texts = table.pop(likely[0])
    reports = [
        Report(row.number, texts[index], {name: cells[index] for name, cells in table.items()})
        for index, row in enumerate(rows)
    ]
    return ReportFile(columns, likely[0], likely if len(likely) > 1 else [], reports, remarks)


def read_bytes(path: Path) -> bytes:
    try:
        size = path.stat().st_size or MAX_BYTES  # a pipe reports a size of 0
        with path.open("rb") as file:
            data = file.read(min(size, MAX_BYTES) + 1)
    except OSError as error:
        raise Problem("file_unreadable", name=str(path), reason=error.strerror) from None
    if len(data) > MAX_BYTES:
        raise Problem("file_bytes", limit=MAX_BYTES // 2**20)
    return data


def filled(rows: Iterable[Row]) -> list[Row]:
    """Drop padding and empty rows, and stop as soon as there is too much."""
    kept, cells = [], 0
    for count, row in enumerate(rows, 1):
        if "".join(row.cells).strip():
            cells += len(row.cells)
            if any(row.cells[MAX_COLUMNS:]):
                raise Problem("file_columns", limit=MAX_COLUMNS)
            if cells > MAX_CELLS:
                raise Problem("file_cells", limit=MAX_CELLS)
            kept.append(Row(row.number, [cell.strip() for cell in row.cells[:MAX_COLUMNS]]))
        if len(kept) > MAX_ROWS + TOP_ROWS or count > ROWS_IN_A_SPREADSHEET:
            raise Problem("file_rows", limit=MAX_ROWS)
    return kept


def report_sheet(book: dict[str, Iterator[Row]]) -> tuple[str, list[Row]]:
    """The first table with a column named as reports, else the sheet with the most text."""
    best: tuple[str, list[Row]] = "", []
    for name, sheet in book.items():
        header, below = split_header(rows := filled(sheet))
        # A cover sheet may say "Informes" too, but in a cell of its own.
        if below and header.size() > 1 and header.rank() == REPORT_NAME:
            return name, rows
        best = max(best, (name, rows), key=lambda s: sum(len("".join(row.cells)) for row in s[1]))
    return best


def split_header(rows: list[Row], column: str | None = None) -> tuple[Row, list[Row]]:
    """The header, with no cells if there is none, and the rows below it."""
    index = find_header(rows, column)
    if index is None:
        return Row(0, []), rows
    header = rows[index]
    # Files that were joined end to end repeat their header.
    return header, [row for row in rows[index + 1 :] if row.cells != header.cells]


def check_lengths(header: Row, rows: list[Row]) -> None:
    """A row longer than its header was typed with a bare comma, which would cut a report short."""
    for row in rows:
        if header.cells and any(row.cells[len(header.cells) :]):
            raise Problem("file_ragged", row=row.number)
