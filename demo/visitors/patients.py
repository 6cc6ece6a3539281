"""A visitor's reports, and how far each has got through the pipeline."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel

from demo.lab import upgrade
from demo.models.call import Call
from demo.models.failures import is_lasting
from demo.models.model import Model
from demo.models.recordings import Recordings
from demo.patient.run import STEPS, Run
from demo.reports.reading import Report
from demo.storage.journal import Entry, Journal, replay
from demo.texts import Notice, Problem
from demo.visitors.tables import (
    PASTED,
    RESULTS,
    SAMPLES,
    ReportRow,
    Table,
    file_digest,
    sample_table,
)

UPLOADS_HELD = 3  # in memory; of an older one, only the rows that were run remain


class Kept(BaseModel):
    """An entry of the log: a row, and its run as it then stood."""

    table: str
    file: str = ""
    row: Report
    language: str | None
    results: dict[str, Any]
    calls: list[Call | str]  # an id stands for a call that an earlier entry holds
    error: Notice | None
    failed_step: str | None
    afresh: bool = False


class Twins(BaseModel):
    """An entry of the log: rows of a file that show the results of another row with their text."""

    table: str
    file: str
    twins: list[Report]


class Patients:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.last = SAMPLES, ""  # the table and row that a new tab opens on
        self.progress: tuple[int, int] | None = None  # while running: rows done, and of how many
        self.damaged: list[int] = []
        self._held: dict[str, Table] = {}
        self._rows: dict[str, ReportRow] = {}  # those in the log, by key
        self._runs: dict[str, Run] = {}  # by the report's text, so that no text is paid for twice
        self._results: dict[str, dict[str | None, dict]] = {}  # by text, and then by language
        self._calls: dict[str, Call] = {}
        self._indexed: set[str] = set()
        self.read_the_log()

    def read_the_log(self) -> None:
        self.damaged = replay(self.journal.entries, self._read_entry)

    @property
    def files(self) -> dict[str, str]:
        """The uploads' names by their tables' ids, the latest first, and each file only once."""
        rows = [*list(self._rows.values()), *(table.rows[0] for table in self._held.values())]
        latest: dict[str, ReportRow] = {}
        for row in reversed(rows):
            if row.file:
                latest.setdefault(file_digest(row.table), row)
        return {row.table: row.file for row in latest.values()}

    @property
    def has_results(self) -> bool:
        return any(run.results for run in list(self._runs.values()))

    @property
    def has_pasted(self) -> bool:
        return any(row.table == PASTED for row in list(self._rows.values()))

    def hold(self, table: Table) -> None:
        others = [pair for pair in self._held.items() if pair[0] != table.id]
        self._held = dict([*others, (table.id, table)][-UPLOADS_HELD:])
        self._keep_the_twins()

    def table(self, id_: str) -> Table:
        if id_ == SAMPLES or id_ in self._held:
            return self._held.get(id_) or sample_table()
        kept = list(self._rows.values())
        if id_ == RESULTS:
            rows = [row for row in kept if self.run_of(row).results]
        else:
            rows = sorted((r for r in kept if r.table == id_), key=lambda row: row.report.row)
        if not rows:
            raise Problem("reports_gone")
        return Table(id_, rows)

    def run_of(self, row: ReportRow) -> Run:
        return self._runs.get(row.report.text) or Run(row.report)

    def tried(self, table: Table) -> list[ReportRow]:
        return [row for row in table.rows if row.report.text in self._runs]

    def runs(self, table: Table) -> list[Run]:
        return [replace(self.run_of(row), report=row.report) for row in self.tried(table)]

    def finished_in(self, row: ReportRow) -> list[str | None]:
        """The choices of language with which this report has been through every step."""
        found = self._results.get(row.report.text, {})
        return [language for language, results in found.items() if len(results) == len(STEPS)]

    def set_language(self, row: ReportRow, code: str | None) -> None:
        """The results of each choice are kept, and come back with it."""
        if self.progress:
            raise Problem("visitor_busy")
        run = self._runs.setdefault(row.report.text, Run(row.report))
        run.set_language(code)
        earlier = self._results.get(row.report.text, {}).get(code, {})
        run.results = max(earlier, run.results, key=len)
        self.keep(row)

    async def run_live(self, table: str, row: ReportRow, model: Model, visitor: str) -> None:
        """Afresh. If the model fails, the recording can be played again."""
        self._runs[row.report.text] = Run(row.report, self.run_of(row).chosen_language)
        self.keep(row, afresh=True)
        await self.run(table, [row], model, visitor, Recordings())

    async def run(
        self, table: str, rows: list[ReportRow], model: Model, visitor: str, recordings: Recordings
    ) -> None:
        """Each step is saved as it ends. A row that fails ends the rest only if they would too."""
        try:
            for done, row in enumerate(rows):
                if self.journal.deleted:
                    return
                self.journal.check_room()
                self.progress, self.last = (done, len(rows)), (table, row.key)
                run = self._runs.setdefault(row.report.text, Run(row.report))
                if run.finished and row.key in self._rows:
                    continue
                try:
                    await run.complete(
                        model, visitor, recordings, partial(self._keep_the_step, row)
                    )
                finally:
                    self.keep(row)
                await self.journal.sync()
                if run.error and is_lasting(run.error) and (left := len(rows) - done - 1):
                    raise Problem("reports_halted", row=row.report.row, left=left)
        finally:
            self.progress = None
            self._keep_the_twins()

    def keep(self, row: ReportRow, afresh: bool = False) -> None:
        run = self.run_of(row)
        calls = [call for call in run.calls if call.purpose not in run.running]
        kept = Kept(
            table=row.table,
            file=row.file,
            row=row.report,
            language=run.chosen_language,
            results=run.results,
            calls=[call.id if call.id in self._calls else call for call in calls],
            error=run.error,
            failed_step=run.failed_step,
            afresh=afresh,
        )
        self.journal.append(kept.model_dump(mode="json"))
        self._index(self.journal.entries[-1], row, kept)

    def _keep_the_twins(self) -> None:
        """A file is not stored, so a row that is not in the log would be gone after a restart."""
        for table in self._held.values():
            rows = [row for row in self.tried(table) if self.run_of(row).results]
            if new := [row.report for row in rows if row.key not in self._rows]:
                with suppress(Problem):  # with no room left, the file can still be looked at
                    self.journal.check_room()
                    twins = Twins(table=table.id, file=table.file, twins=new)
                    self.journal.append(twins.model_dump())
                    self._read_twins(self.journal.entries[-1])

    def _read_twins(self, entry: Entry) -> None:
        kept = Twins.model_validate(entry)
        self._indexed.add(entry["id"])
        for row in (ReportRow(kept.table, kept.file, report) for report in kept.twins):
            self._rows.setdefault(row.key, row)

    async def _keep_the_step(self, row: ReportRow) -> None:
        if self.run_of(row).finished:  # `run` is about to keep it
            return
        self.keep(row)
        if not self.journal.away:  # or every step would wait for the store
            await self.journal.sync()

    def _read_entry(self, entry: Entry) -> None:
        if entry["id"] in self._indexed:
            return
        if "twins" in entry:
            self._read_twins(entry)
            return
        kept = Kept.model_validate(upgrade.run_with_counts(upgrade.row_with_table(entry)))
        row = ReportRow(kept.table, kept.file, kept.row)
        self._index(entry, row, kept)
        self.last, own = (kept.table, row.key), self.run_of(row)
        # Another process may have run the same text, and not have got as far.
        behind = kept.language == own.chosen_language and len(kept.results) < len(own.results)
        if kept.afresh or not behind:
            calls = [self._calls.get(c) if isinstance(c, str) else c for c in kept.calls]
            run = Run(kept.row, kept.language, kept.results, list(filter(None, calls)))
            run.error, run.failed_step = kept.error, kept.failed_step
            self._runs[kept.row.text] = run

    def _index(self, entry: Entry, row: ReportRow, kept: Kept) -> None:
        self._indexed.add(entry["id"])
        self._rows.setdefault(row.key, row)
        self._calls |= {call.id: call for call in kept.calls if isinstance(call, Call)}
        found = {} if kept.afresh else self._results.get(kept.row.text, {})
        furthest = max(kept.results, found.get(kept.language, {}), key=len)
        self._results[kept.row.text] = found | {kept.language: furthest}
