"""Plain text is one report, since nothing in it says where another patient begins.

The user may choose to split it.
"""

import re
from collections.abc import Iterator
from itertools import islice

from demo.reports.columns import TableRow
from demo.reports.limits import MAX_ROWS

SPLITS = {
    "none": re.compile(r"\S.*", re.DOTALL),
    "paragraphs": re.compile(r"\S.*(?:\n[^\S\n]*+\S.*)*+"),
    "lines": re.compile(r"\S.*"),
}


def text_rows(text: str, split: str) -> Iterator[TableRow]:
    r"""Each report, numbered by the line on which it begins.

    >>> list(text_rows("Tos.\nFiebre.\n\nMareo.", "paragraphs"))
    [TableRow(number=1, cells=['Tos.\nFiebre.']), TableRow(number=4, cells=['Mareo.'])]
    """
    number, position = 1, 0
    for report in SPLITS[split].finditer(text):
        number += text.count("\n", position, report.start())
        position = report.start()
        yield TableRow(number, [report[0]])


def report_counts(text: str) -> dict[str, int]:
    r"""How many reports each split gives. One that changes nothing or gives too many is left out.

    >>> report_counts("Tos.\nFiebre.")
    {'none': 1, 'lines': 2}
    """
    counts: dict[str, int] = {}
    for split, pattern in SPLITS.items():
        count = len(list(islice(pattern.finditer(text), MAX_ROWS + 1)))
        if count <= MAX_ROWS and count not in counts.values():
            counts[split] = count
    return counts
