"""From text to rows, if its separators are a table's.

csv.Sniffer is no help here: it takes the commas of "tos, fiebre y 38,5 °C" for columns.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

from demo.reports.columns import REPORT_NAME, TEXT_NAME, TOP_ROWS, TableRow, is_code
from demo.texts import Problem

SEPARATORS = "\t;,|"  # a tie goes to the first, which is the least likely in ordinary text
ROWS_SAMPLED = 200
ONE_COLUMN = "\0"  # a separator that no text holds
ONLY_SEPARATORS = re.compile(r'[\s,;|"]*+')
SEPARATOR_LINE = re.compile(r'\s*"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
CODE_FENCE = re.compile(r"\s*+```\w*\n(.*\n)```\s*+", re.DOTALL)  # as copied from a chatbot
QUOTED_LINE = re.compile(r'^"(?:[^"]|"")*+"$', re.MULTILINE)

# One over-long cell should spoil its own row, not the file.
csv.field_size_limit(2**31 - 1)


def table_rows(text: str, is_csv: bool) -> Iterator[TableRow] | None:
    r"""None for plain text.

    >>> [row.cells for row in table_rows("7;Tos, fiebre\n8;Dolor, mareo", is_csv=False)]
    [['7', 'Tos, fiebre'], ['8', 'Dolor, mareo']]
    >>> table_rows("Tos, fiebre\nDolor, mareo", is_csv=False) is None
    True
    """
    if ONLY_SEPARATORS.fullmatch(text):
        return iter([])
    if fenced := CODE_FENCE.fullmatch(text):
        text = fenced[1]
    if declared := SEPARATOR_LINE.match(text):  # Excel hides this line, so it has no number
        return csv_rows(text[declared.end() :], declared[1])
    sample = text[:300_000]
    scores = {separator: evidence(sample, separator, is_csv) for separator in SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best]:
        return csv_rows(text, best)
    if is_csv or is_quoted_column(sample):
        return csv_rows(text, ONE_COLUMN)
    return None


def evidence(sample: str, separator: str, is_csv: bool) -> int:
    """How many rows this separator splits as in a table, or 0 if they are too few."""
    parsed = csv.reader(io.StringIO(sample), delimiter=separator)
    rows = list(islice((cells for cells in parsed if "".join(cells).strip()), ROWS_SAMPLED))
    widths = Counter(len(cells) for cells in rows if is_tabular(cells))
    alike = max(widths.values(), default=0)
    top = [TableRow(0, [cell.strip(' "') for cell in cells[:100]]) for cells in rows[:TOP_ROWS]]
    for index, row in enumerate(top):
        is_header = row.rank() >= (REPORT_NAME if index else TEXT_NAME) and not row.has_sentence()
        if is_header and len(row.cells) > 1:
            if is_table_below(rows, index):
                return alike + ROWS_SAMPLED  # no separator inside the cells can outweigh this
            if is_csv:
                return alike + 1
    is_enough = alike >= len(rows) / 2 and (alike > 1 or (is_csv and len(rows) == 1))
    return alike if is_enough else 0


def is_table_below(rows: list[list[str]], header: int) -> bool:
    """In a note, "Informe médico, 3 de marzo" is a heading with no table below it."""
    below = rows[header + 1 :]
    alike = [cells for cells in below if len(cells) == len(rows[header]) and is_tabular(cells)]
    return len(alike) > len(below) / 2


def is_tabular(cells: list[str]) -> bool:
    """Whether a line was split somewhere that prose would not be.

    >>> is_tabular(["Ana", "Tos"]), is_tabular(["Tos", " fiebre de 38", "5 °C"])
    (True, False)
    """
    for left, right in pairwise(cells):
        is_decimal = " " in left and left[-1:].isdigit() and right[:1].isdigit()
        is_label_or_indent = left.endswith(":") or not left
        if not (right.startswith(" ") or is_decimal or is_label_or_indent):
            return True
    return len(cells) > 1 and is_code(cells[0])


def is_quoted_column(sample: str) -> bool:
    """Whether a spreadsheet wrote this text: it quotes cells that hold line breaks or commas."""
    rest, quoted = QUOTED_LINE.subn("cell", sample)
    return quoted >= len(re.findall(r"\S.*", rest)) / 2 > 0


def csv_rows(text: str, separator: str) -> Iterator[TableRow]:
    if separator in '" ':
        raise Problem("file_separator")
    lines = io.StringIO(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    while (start := lines.tell()) < len(text):
        number += 1
        try:
            cells = next(reader)
        except csv.Error:
            cells = loosely_quoted(text[start : lines.tell()].rstrip("\n"), separator, number)
        yield TableRow(number, cells)


def loosely_quoted(record: str, separator: str, number: int) -> list[str]:
    """Text after a closing quote is harmless. A quote left open would swallow the next rows."""
    if record.count('"') % 2 or re.search(r'\n[^"]*+"(?!"|\s*+($|[,;|\t"]))', record):
        raise Problem("file_quote", row=number)
    if separator == ONE_COLUMN and not record.rstrip().endswith('"'):
        return [record]
    return next(csv.reader(io.StringIO(record), delimiter=separator, skipinitialspace=True))
