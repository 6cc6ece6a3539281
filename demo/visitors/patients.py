"""A visitor's reports, and how far each has got through the pipeline."""

from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from demo.models.call import Call
from demo.models.model import Model
from demo.models.recordings import Recordings
from demo.patient.run import Run
from demo.patient.samples import samples
from demo.reports.reading import Report, ReportFile, check_report, read_reports
from demo.storage.journal import Journal
from demo.texts import Notice, Problem


class Patients:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.file, self.source, self.chosen = samples(), "samples", 0
        self.progress: tuple[int, int] | None = None  # while running: rows done, and of how many
        self.upload: tuple[str, bytes] | None = None  # kept, so that another column can be chosen
        self._runs: dict[str, Run] = {}  # by the report's text
        for entry in journal.entries:
            calls = [Call.model_validate(call) for call in entry["calls"]]
            run = Run(Report(**entry["row"]), entry["language"], entry["results"], calls)
            run.error = Notice.model_validate(entry["error"]) if entry["error"] else None
            run.failed_step = entry["failed_step"]
            self._runs[run.report.text] = run

    @property
    def report(self) -> Report:
        return self.file.reports[self.chosen]

    @property
    def has_results(self) -> bool:
        return any(run.results for run in list(self._runs.values()))

    def run_of(self, report: Report) -> Run:
        return self._runs.get(report.text) or Run(report)

    def runs(self) -> list[Run]:
        """The rows of this table that were tried."""
        tried = (report for report in self.file.reports if report.text in self._runs)
        return [replace(self._runs[report.text], report=report) for report in tried]

    def show_samples(self) -> None:
        self._show(samples(), "samples")

    def show_results(self) -> None:
        """Every report that was run, from whichever file, also before a restart."""
        if reports := [run.report for run in self._runs.values() if run.results]:
            self._show(ReportFile([], "", [], reports), "results")

    def paste(self, text: str) -> None:
        check_report(text)
        self._show(ReportFile([], "", [], [Report(1, text.strip(), {})]), "pasted")

    def open(self, name: str, data: bytes, column: str | None = None) -> None:
        suffix = "".join(filter(str.isalnum, name.rpartition(".")[2]))[:5]
        with TemporaryDirectory() as folder:
            path = Path(folder, f"upload.{suffix}")
            path.write_bytes(data)
            self._show(read_reports(path, column), "file")
        self.upload = name, data

    def set_language(self, code: str | None) -> None:
        if self.progress:
            raise Problem("visitor_busy")
        self._runs.setdefault(self.report.text, Run(self.report)).set_language(code)

    async def run_live(self, model: Model, visitor: str) -> None:
        """The chosen report afresh. If the model fails, the recording can be played again."""
        language = self.run_of(self.report).chosen_language
        self._runs[self.report.text] = Run(self.report, language)
        await self.run([self.report], model, visitor, Recordings())

    async def run(
        self, reports: list[Report], model: Model, visitor: str, recordings: Recordings
    ) -> None:
        """A row that fails does not end the rest, and each is saved as it ends."""
        file = self.file
        try:
            for done, report in enumerate(reports):
                self.progress = done, len(reports)
                run = self._runs.setdefault(report.text, Run(report))
                if run.finished:
                    continue
                if len(reports) > 1 and self.file is file and self.chosen == done - 1:
                    self.chosen = done  # the view follows, unless the user has looked elsewhere
                try:
                    await run.complete(model, visitor, recordings)
                finally:
                    self._keep(run)
                await self.journal.sync()
        finally:
            self.progress = None

    def _keep(self, run: Run) -> None:
        self.journal.append(
            {
                "row": asdict(run.report),
                "language": run.chosen_language,
                "results": run.results,
                "calls": [call.model_dump(mode="json") for call in run.calls],
                "error": run.error.model_dump() if run.error else None,
                "failed_step": run.failed_step,
            }
        )

    def _show(self, file: ReportFile, source: str) -> None:
        self.chosen = 0
        self.file, self.source = file, source
