"""Does reading grow linearly? Ten times the rows should take ten times the CPU and the memory.

Run it with `python -m benchmarks.files`.
"""

import csv
import tempfile
import time
import tracemalloc
from pathlib import Path

import openpyxl

from demo.reports.reading import read_reports

SMALL, LARGE = 5_000, 50_000
REPORT = "Paciente {} con tos seca, fiebre de 38,5 °C y dolor torácico. Toma enalapril 10 mg. "


def write(path: Path, count: int) -> None:
    rows = [["id", "Informe", "alergias"]]
    rows += [[f"{n:06}", REPORT.format(n) * 3, "penicilina"] for n in range(count)]
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)


def cpu_seconds(path: Path) -> float:
    start = time.process_time()
    read_reports(path)
    return time.process_time() - start


def peak_megabytes(path: Path) -> float:
    """A run of its own, since tracing slows it."""
    tracemalloc.start()
    read_reports(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def measure(path: Path, count: int) -> tuple[float, float]:
    write(path, count)
    return min(cpu_seconds(path) for _ in range(3)), peak_megabytes(path)


def main() -> None:
    print(f"| Format | Measure | {SMALL:,} rows | {LARGE:,} rows | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("csv", "xlsx"):
            figures = [measure(Path(folder, f"reports.{kind}"), count) for count in (SMALL, LARGE)]
            for name, small, large in zip(("CPU, s", "Peak memory, MB"), *figures, strict=True):
                print(f"| {kind} | {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |")


if __name__ == "__main__":
    main()
