"""The tables of reports that the page can show. Each has an id, and each of its rows a key."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache, cached_property

from demo.patient.samples import samples
from demo.reports.reading import Reading, Report, ReportFile, check_report, reports_in

SAMPLES, PASTED, RESULTS = "samples", "pasted", "results"
DIGEST_LENGTH = 16


@dataclass(frozen=True)
class ReportRow:
    table: str  # the id of the one that it came in
    file: str
    report: Report

    @cached_property
    def key(self) -> str:
        return _digest(f"{self.table} {self.report.row} {self.report.text}".encode())


@dataclass(frozen=True, eq=False)
class Table:
    id: str
    rows: list[ReportRow]
    read: ReportFile | None = None  # these two are of an upload, and last while it is in memory
    data: bytes = b""

    @property
    def file(self) -> str:
        return "" if self.id == RESULTS else self.rows[0].file

    def index(self, key: str) -> int | None:
        return next((n for n, row in enumerate(self.rows) if row.key == key), None)


@cache
def sample_table() -> Table:
    return Table(SAMPLES, [ReportRow(SAMPLES, "", report) for report in samples().reports])


def pasted_row(text: str) -> ReportRow:
    check_report(text)
    return ReportRow(PASTED, "", Report(1, text.strip(), {}))


def uploaded_table(name: str, data: bytes, chosen: Reading) -> Table:
    """Its id is the file's digest, and then how the file was read."""
    read = reports_in(data, name, chosen)
    id_ = f"{_digest(data)}/{json.dumps(read.reading)}"
    return Table(id_, [ReportRow(id_, name[:200], report) for report in read.reports], read, data)


def file_digest(table_id: str) -> str:
    return table_id[:DIGEST_LENGTH]


def last_reading(data: bytes, table_ids: list[str]) -> Reading:
    """How this file was read if it is among those tables, so that its reports are the same."""
    start = f"{_digest(data)}/"
    for table_id in table_ids:
        if table_id.startswith(start):
            return Reading(*json.loads(table_id.removeprefix(start)))
    return Reading()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]
