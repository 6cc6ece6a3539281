"""How faithfully the pipeline carries reports through, on whichever model is configured.

memory-lab pipeline FILE --json > results.jsonl
python -m benchmarks.pipeline results.jsonl [more.jsonl ...]

long_notes.csv has five model-written notes to try as FILE.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from demo.patient.checks import check
from demo.patient.matching import numbers
from demo.patient.support import lost_numbers
from memory_strategies.search.language import detect_language


def main(paths: list[str]) -> None:
    texts = [Path(path).read_text(encoding="utf-8") for path in paths]
    runs = [json.loads(line) for text in texts for line in text.splitlines()]
    total = sum(len(numbers(run["report"])) for run in runs)
    lost = [n for run in runs for n in lost_numbers(run["report"], run["translation"] or "")]
    right = [r for r in runs if detect_language(r["recommendation"] or "") == r["language"]]
    flags = Counter(flag.key for run in runs if not run["error"] for flag in check(run))
    calls = [call for run in runs for call in run["calls"]]
    print(f"numbers kept: {total - len(lost)} of {total}; lost: {', '.join(lost) or 'none'}")
    print(f"valid indicators: {sum(bool(run['indicators']) for run in runs)} of {len(runs)}")
    print(f"right language: {len(right)} of {len(runs)}")
    print(f"replies cut at their limit: {sum(call['cut'] for call in calls)} of {len(calls)}")
    print(f"checks that fired: {dict(flags)}")


if __name__ == "__main__":
    main(sys.argv[1:])
