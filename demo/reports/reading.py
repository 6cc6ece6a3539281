"""The reports in a file that someone saved. docs/files.md states the rules.

The steps are one file each: `decoding` (bytes to text); `tables`, `workbooks` or `plain_text` (to
rows); and `columns` (which row is the header, and which column holds the reports).
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from demo.reports.columns import (
    REPORT_NAME,
    TOP_ROWS,
    TableRow,
    find_header,
    likely_columns,
    match_column,
    name_columns,
    names,
    passed_over,
)
from demo.reports.decoding import decode, read_bytes, tidied
from demo.reports.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_REPORT_CHARS, MAX_ROWS
from demo.reports.plain_text import report_counts, text_rows
from demo.reports.tables import table_rows
from demo.reports.workbooks import sheets
from demo.texts import Notice, Problem, a_few, notice

ROWS_IN_A_SPREADSHEET = 2**20  # Excel may save every one of them, empty


@dataclass(frozen=True)
class Report:
    row: int  # as a spreadsheet numbers it
    text: str
    fields: dict[str, str]


class Reading(NamedTuple):
    """How to read a file. The lab works out whatever is None."""

    column: str | None = None
    header: int | None = None  # its row, or 0 for none
    split: str | None = None  # one of plain_text.SPLITS. With this, even a table is read as text


@dataclass(frozen=True)
class ReportFile:
    reports: list[Report]
    reading: Reading  # as it was read
    remarks: list[Notice]  # on the choices made in reading it, which the user may not expect
    # The other ways to read it.
    columns: list[str] = field(default_factory=list)
    tied: list[str] = field(default_factory=list)  # the column that was read is one of these
    top_rows: list[TableRow] = field(default_factory=list)  # any of them could be the header
    splits: dict[str, int] = field(default_factory=dict)  # how many reports each would give


def check_report(text: str) -> None:
    """Refuse a report that should not be sent to a model.

    >>> check_report("Tos seca desde el lunes.")
    """
    if not text.strip():
        raise Problem("file_report_empty")
    if len(text) > MAX_REPORT_CHARS:
        raise Problem("file_report_long", length=len(text), limit=MAX_REPORT_CHARS)


def read_reports(path: Path, chosen: Reading | None = None) -> ReportFile:
    """Read a CSV, TSV, xlsx or text file."""
    return reports_in(read_bytes(path, MAX_BYTES), path.name, chosen or Reading())


def reports_in(data: bytes, file_name: str, chosen: Reading) -> ReportFile:
    if data.startswith(b"PK\x03\x04"):  # the content decides, since extensions often lie
        return from_workbook(data, chosen)
    text = decode(data)
    is_csv = file_name.lower().endswith((".csv", ".tsv"))
    rows = table_rows(text, is_csv or chosen.column is not None or chosen.header is not None)
    if rows is None:
        return from_text(text, chosen.split)
    file = from_text(text, chosen.split) if chosen.split else from_table(filled(rows), chosen)
    # A note may look like a table by chance, so the page offers to read it as text.
    return file if is_csv else replace(file, splits={"table": 0} | report_counts(text))


def from_text(text: str, split: str | None) -> ReportFile:
    rows = filled(text_rows(text, split or "none"))
    check_size(rows)
    splits = report_counts(text)
    remarks = [notice("file_one_report")] if split is None and len(splits) > 1 else []
    reports = [Report(row.number, tidied(row.cells[0]), {}) for row in rows]
    return ReportFile(reports, Reading(split=split or "none"), remarks, splits=splits)


def from_workbook(data: bytes, chosen: Reading) -> ReportFile:
    if chosen.split:
        raise Problem("file_split_workbook")
    name, rows = report_sheet(book := sheets(data))
    file = from_table(rows, chosen, may_be_typed=False)
    if others := [other for other in book if other != name]:
        file.remarks.append(notice("file_sheet", sheet=name, others=a_few(others)))
    return file


def from_table(every_row: list[TableRow], chosen: Reading, may_be_typed: bool = True) -> ReportFile:
    header, rows = split_header(every_row, chosen.column, chosen.header)
    if header.cells and not rows:
        raise Problem("file_no_reports")
    check_size(rows)
    if may_be_typed:
        check_lengths(header, rows)
    width = max(len(row.cells) for row in [header, *rows])
    if len(rows) * width > MAX_CELLS:
        raise Problem("file_cells", limit=MAX_CELLS)

    table = {
        name: [row.cell(index) for row in rows]
        for index, name in enumerate(name_columns(header, width))
        if header.cell(index) or any(row.cell(index) for row in rows)
    }
    columns = list(table)
    was_chosen = chosen.header is not None or (
        names(header, chosen.column) and header is every_row[0]
    )
    remarks = [] if was_chosen else remarks_on_header(header, every_row)
    if chosen.column is None:
        likely = likely_columns(table)
        if named := passed_over(table, likely):
            remarks.append(notice("file_passed_over", column=likely[0], named=a_few(named)))
    else:
        likely = [match_column(chosen.column, columns)]
    texts = list(map(tidied, table.pop(likely[0])))
    reports = [
        Report(row.number, texts[index], {name: cells[index] for name, cells in table.items()})
        for index, row in enumerate(rows)
    ]
    reading, tied = Reading(likely[0], header.number), likely if len(likely) > 1 else []
    return ReportFile(reports, reading, remarks, columns, tied, every_row[:TOP_ROWS])


def remarks_on_header(header: TableRow, rows: list[TableRow]) -> list[Notice]:
    """Only a first row that names the reports is so plainly a header that nothing is said."""
    if not header.cells:
        if rows[0].has_sentence():
            return []
        return [notice("file_no_header", row=rows[0].number, cells=rows[0].shown())]
    if titles := [row.shown() for row in rows[: rows.index(header)]]:
        return [notice("file_titles", row=header.number, titles=a_few(titles))]
    if header.rank() != REPORT_NAME:
        return [notice("file_header", row=header.number, cells=header.shown())]
    return []


def filled(rows: Iterable[TableRow]) -> list[TableRow]:
    """Drop padding and empty rows, and stop as soon as there is too much."""
    kept, cells = [], 0
    for count, row in enumerate(rows, 1):
        if "".join(row.cells).strip():
            cells += len(row.cells)
            if any(row.cells[MAX_COLUMNS:]):
                raise Problem("file_columns", limit=MAX_COLUMNS)
            if cells > MAX_CELLS:
                raise Problem("file_cells", limit=MAX_CELLS)
            kept.append(TableRow(row.number, [cell.strip() for cell in row.cells[:MAX_COLUMNS]]))
        if len(kept) > MAX_ROWS + TOP_ROWS or count > ROWS_IN_A_SPREADSHEET:
            raise Problem("file_rows", limit=MAX_ROWS)
    return kept


def report_sheet(book: dict[str, Iterator[TableRow]]) -> tuple[str, list[TableRow]]:
    """The first table with a column named as reports, else the sheet with the most text."""
    best: tuple[str, list[TableRow]] = "", []
    for name, sheet in book.items():
        header, below = split_header(rows := filled(sheet))
        # A cover sheet may say "Informes" too, but in a cell of its own.
        if below and header.size() > 1 and header.rank() == REPORT_NAME:
            return name, rows
        best = max(best, (name, rows), key=lambda s: sum(len("".join(row.cells)) for row in s[1]))
    return best


def split_header(
    rows: list[TableRow], column: str | None = None, number: int | None = None
) -> tuple[TableRow, list[TableRow]]:
    """The header, with no cells if there is none, and the rows below it."""
    numbers = [row.number for row in rows[:TOP_ROWS]]
    if number is None:
        index = find_header(rows, column)
    elif number in numbers:
        index = numbers.index(number)
    elif number == 0:
        index = None
    else:
        raise Problem("file_header_row", row=number, rows=a_few(list(map(str, numbers))))
    if index is None:
        return TableRow(0, []), rows
    header = rows[index]
    # Files that were joined end to end repeat their header.
    return header, [row for row in rows[index + 1 :] if row.cells != header.cells]


def check_size(rows: list[TableRow]) -> None:
    if not rows:
        raise Problem("file_empty")
    if len(rows) > MAX_ROWS:
        raise Problem("file_rows", limit=MAX_ROWS)


def check_lengths(header: TableRow, rows: list[TableRow]) -> None:
    """A row longer than the others was typed with a bare comma, which would cut a report short."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    usual = len(header.cells) or min(widths, key=lambda width: (-widths[width], width), default=1)
    for row in rows:
        if any(row.cells[usual:]):
            raise Problem("file_ragged", row=row.number)
