"""Print the table of docs/recall.md and draw its chart.

python -m benchmarks.recall LOCOMO_FILE [--chart docs/recall.svg]
"""

import argparse
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from demo.analysis.recall import recall
from memory_strategies import Buffer, Strategy, Trim, Window
from memory_strategies.retrieval import Retrieval
from memory_strategies.search.embeddings import embedding_model_in_use

BUDGETS = (500, 1000, 2000)
EXCHANGE = 66  # tokens in a usual LoCoMo exchange: a window has no budget, so its k stands for one
LINES = {"retrieval": ("#0072B2", "o-"), "trim": ("#D55E00", "s-"), "window": ("#009E73", "^--")}


def draw(rows: list[dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, (colour, style) in LINES.items():
        own = [row for row in rows if row["memory"].startswith(name)]
        tokens = [row["mean_prompt_tokens"] for row in own]
        found = [100 * row["evidence_recall"] for row in own]
        axes.plot(tokens, found, style, color=colour, label=name)
    axes.set(xlabel="Mean prompt tokens", ylabel="Evidence in the prompt (%)", xticks=BUDGETS)
    axes.set(title="Recall per token on LoCoMo", ylim=(0, 100))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(loc="center right", frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description="Recall per token, as a table and a chart.")
    parser.add_argument("file", type=Path, help="a LoCoMo JSON file")
    parser.add_argument("--chart", type=Path, help="where to save the chart, as SVG")
    arguments = parser.parse_args()

    strategies: list[Strategy] = [
        *(Window(k=round(budget / EXCHANGE)) for budget in BUDGETS),
        *(Trim(max_tokens=budget) for budget in BUDGETS),
        *(Retrieval(max_tokens=budget) for budget in BUDGETS),
        Buffer(),
    ]
    print("| Memory | Evidence recall | Mean prompt tokens |\n|---|--:|--:|")
    rows = []
    for row in recall(arguments.file, strategies):
        rows.append(row)
        print("| `{memory}` | {evidence_recall:.1%} | {mean_prompt_tokens:,.0f} |".format(**row))
    print(f"\n{rows[0]['questions']} questions. Embeddings: {embedding_model_in_use() or 'none'}.")
    if arguments.chart:
        draw(rows, arguments.chart)


if __name__ == "__main__":
    main()
