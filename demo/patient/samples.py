"""The eight invented reports that come with the lab."""

from functools import cache
from pathlib import Path

from demo.reports.reading import ReportFile, read_reports


@cache
def samples() -> ReportFile:
    return read_reports(Path(__file__).with_suffix(".csv"))
