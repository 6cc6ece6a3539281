"""The tables of reports that the page can show. Each has an id, and each of its rows a key."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from demo.patient.samples import samples
from demo.reports.reading import Report, ReportFile, check_report, read_reports

SAMPLES, PASTED, RESULTS = "samples", "pasted", "results"


@dataclass(frozen=True)
class Row:
    table: str  # the id of the one that it came in
    file: str
    report: Report

    @cached_property
    def key(self) -> str:
        return _digest(f"{self.table} {self.report.row} {self.report.text}".encode())


@dataclass(frozen=True, eq=False)
class Table:
    id: str
    rows: list[Row]
    read: ReportFile | None = None  # these two are of an upload, and last while it is in memory
    data: bytes = b""

    @property
    def file(self) -> str:
        return "" if self.id == RESULTS else self.rows[0].file

    def index(self, key: str) -> int | None:
        return next((n for n, row in enumerate(self.rows) if row.key == key), None)


@cache
def sample_table() -> Table:
    return Table(SAMPLES, [Row(SAMPLES, "", report) for report in samples().reports])


def pasted_row(text: str) -> Row:
    check_report(text)
    return Row(PASTED, "", Report(1, text.strip(), {}))


def uploaded_table(name: str, data: bytes, column: str | None, earlier: list[str]) -> Table:
    """If this file is among the `earlier` tables, the first such says which column to read."""
    start = f"{_digest(data)} "
    chosen = (id_.removeprefix(start) for id_ in earlier if id_.startswith(start))
    suffix = "".join(filter(str.isalnum, name.rpartition(".")[2]))[:5]
    with TemporaryDirectory() as folder:
        path = Path(folder, f"upload.{suffix}")
        path.write_bytes(data)
        read = read_reports(path, column or next(chosen, None))
    id_ = start + read.column
    return Table(id_, [Row(id_, name[:200], report) for report in read.reports], read, data)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
