"""Step 4 alone: whether a summary's facts end up under the right heading, on the configured model.

    python -m benchmarks.indicators

The summaries in indicators.csv are model-written and model-labelled. A label is a word that some
item under that heading must hold; a finding may be a symptom or a condition. No finding may hold
the word under `denied`. Choose a prompt's wording on the tuning rows alone.
"""

import asyncio
import csv
from collections import Counter, defaultdict
from pathlib import Path

from demo.models.choice import model_from_settings
from demo.models.model import Model
from demo.patient.matching import durations_in_figures
from demo.patient.run import STEPS, Run
from demo.reports.reading import Report

with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as file:
    CASES = list(csv.DictReader(file))


async def judge(model: Model, summary: str, denied: str, **labels: str) -> Counter[str]:
    other_steps = {step: summary for step in STEPS if step != "indicators"}
    await (run := Run(Report(1, summary, {}), results=other_steps)).complete(model)
    if run.error:
        raise SystemExit(run.error.text())
    found, tally = run.results["indicators"], Counter(written=run.calls[-1].reply_tokens)
    found["findings"] = found["symptoms"] + found["conditions"]
    found["duration"] = durations_in_figures(found["duration"] or "")
    if denied:
        listed = denied in str(found["findings"]).lower()
        tally.update(denied=1, listed=listed)
        if listed:
            print(f"{summary}\n  denied: {found['findings']}", flush=True)
    for heading, label in labels.items():
        items = found[heading]
        words = label.split(";") if label else []
        missed = [word for word in words if word not in str(items).lower()]
        invented = bool(items and not words)
        tally.update(facts=len(words), kept=len(words) - len(missed), invented=invented)
        if missed or invented:
            print(f"{summary}\n  {heading}: {items}", flush=True)
    return tally


async def main() -> None:
    model, tallies = model_from_settings(), defaultdict[str, Counter[str]](Counter)
    for case in CASES:
        use = case.pop("use")
        tallies[use].update(await judge(model, **case))
    for use, tally in tallies.items():
        print(use)
        print(f"  facts kept: {tally['kept']} of {tally['facts']}")
        print(f"  headings filled that should be empty: {tally['invented']}")
        print(f"  denied symptoms listed: {tally['listed']} of {tally['denied']}")
        print(f"  tokens written: {tally['written']}")


if __name__ == "__main__":
    asyncio.run(main())
