"""From an xlsx workbook to rows of text, each cell as its author would recognise it."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from demo.reports.columns import TOP_ROWS, TableRow
from demo.reports.limits import MAX_CELLS, MAX_ROWS, MAX_UNPACKED
from demo.texts import Problem

END_OF_FILLED_ROW = re.compile(rb"</(?:v(?<=[^>]</v)|is)></c></row>")
ESCAPED_CONTROL = re.compile(r"_x00([01][0-9A-F])_")


def sheets(data: bytes) -> dict[str, Iterator[TableRow]]:
    """By name, the rows of each visible sheet."""
    import openpyxl

    with reporting_damage():
        check_size(zipfile.ZipFile(io.BytesIO(data)))
        book = openpyxl.load_workbook(
            io.BytesIO(data), read_only=True, data_only=True, keep_links=False
        )
    return {one.title: sheet_rows(one) for one in book.worksheets if one.sheet_state == "visible"}


@contextmanager
def reporting_damage() -> Iterator[None]:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which we do not need
    try:
        yield
    except Problem:
        raise
    except Exception:  # a damaged workbook can make zipfile or openpyxl raise nearly anything
        raise Problem("file_workbook") from None


def check_size(archive: zipfile.ZipFile) -> None:
    """Refuse in a moment what openpyxl would take a minute to count."""
    if "xl/workbook.xml" not in archive.namelist():
        raise Problem("file_document")
    # zipfile never unpacks more than the size that is declared here.
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
        raise Problem("file_unpacked", limit=MAX_UNPACKED // 2**20)
    for part in archive.infolist():
        if part.filename.endswith(".xml"):
            with archive.open(part) as file:
                xml = file.read(part.file_size)
            if len(END_OF_FILLED_ROW.findall(xml)) > MAX_ROWS + TOP_ROWS:
                raise Problem("file_rows", limit=MAX_ROWS)
            if xml.count(b"<c ") > MAX_CELLS or xml.count(b"<") > 6 * MAX_CELLS:
                raise Problem("file_cells", limit=MAX_CELLS)


def sheet_rows(sheet: Any) -> Iterator[TableRow]:
    size = 0
    with reporting_damage():
        sheet.reset_dimensions()  # some programs declare too few rows, and the rest would be lost
        for number, cells in enumerate(sheet.iter_rows(), 1):
            texts = ["" if cell.value is None else cell_text(cell) for cell in cells]
            # A small file can repeat one stored text in every cell, or leave vast gaps.
            size += sum(map(len, texts)) + 8 * len(texts)
            if size > MAX_UNPACKED:
                raise Problem("file_unpacked", limit=MAX_UNPACKED // 2**20)
            yield TableRow(number, texts)


def cell_text(cell: Any) -> str:
    match cell.value:
        case str(text):
            text = ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), text)
            return text.replace("\r\n", "\n").replace("\r", "\n")
        case bool(truth):
            return str(truth).upper()
        case int(number) | float(number):
            return number_text(number, cell.number_format or "")
        case datetime.datetime() as moment:
            return str(moment).removesuffix(" 00:00:00")
    return str(cell.value)


def number_text(number: float, style: str) -> str:
    """
    >>> number_text(7, "000"), number_text(0.96, "0%"), number_text(38.0, "General")
    ('007', '96%', '38')
    """
    if style.endswith("%"):
        return f"{number * 100:.13g}%"
    text = str(number) if isinstance(number, int) else f"{number:.15g}"
    return text.zfill(len(style)) if set(style) == {"0"} else text
