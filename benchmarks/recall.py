"""How much of a question's evidence each memory sends: the figures of docs/recall.md.

    python -m benchmarks.recall [FILE]

FILE is in LoCoMo's form, and its first three chats, on which retrieval was tuned, are left out.
The other two were scored a few times during tuning, to check that nothing was lost. Each question
is asked after the whole chat, with no system prompt, and tokens are counted with o200k_base.

With no FILE it scores the sample conversations, which were not used in tuning.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from demo.analysis.recall import recall
from demo.analysis.scoreboard.scorer import Scorer
from demo.lessons.sample_conversations import all_samples
from demo.texts import LANGUAGES
from memory_strategies import Buffer, Strategy, Trim, Window, counter_for
from memory_strategies.retrieval import Retrieval
from memory_strategies.search.embeddings import embedding_model_in_use

TUNED_ON = 3
BUDGETS = (500, 1000, 2000)
EXCHANGE = 66  # tokens in a usual LoCoMo exchange: a window has no budget, so its k stands for one


def sample_conversations() -> None:
    """Facts that were in the prompt when they were asked for, at 250, 500 and 1,000 tokens."""
    for language in LANGUAGES:
        chats = [c.as_experiment(language, counter_for()) for c in all_samples().values()]
        what_ifs = [Scorer(chat, chat.panes[0]) for chat in chats]
        asked = sum(len(facts) for scorer in what_ifs for facts in scorer.asked)
        for kind in (Trim(), Retrieval(by_meaning=False), Retrieval()):
            tried = [kind.model_copy(update={"max_tokens": n}) for n in (250, 500, 1000)]
            by_budget = zip(*(scorer.rows(tried) for scorer in what_ifs), strict=True)
            present = [sum(row.present for row in rows) for rows in by_budget]
            print(f"{language}, {kind.spec}: {present} of {asked}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Recall per token, as a table.")
    parser.add_argument("file", type=Path, nargs="?", help="a LoCoMo JSON file")
    arguments = parser.parse_args()
    if arguments.file is None:
        sample_conversations()
        return

    strategies: list[Strategy] = [
        *(Window(k=round(budget / EXCHANGE)) for budget in BUDGETS),
        *(Trim(max_tokens=budget) for budget in BUDGETS),
        *(Retrieval(max_tokens=budget) for budget in BUDGETS),
        *(Retrieval(max_tokens=budget, by_meaning=False) for budget in BUDGETS),
        Buffer(),
    ]
    print("| Memory | Evidence recall | Mean prompt tokens |\n|---|--:|--:|")
    with TemporaryDirectory() as folder:
        held_out = Path(folder, "held_out.json")
        held_out.write_text(json.dumps(json.loads(arguments.file.read_bytes())[TUNED_ON:]))
        rows = list(recall(held_out, strategies))
    for row in rows:
        print("| `{memory}` | {evidence_recall:.1%} | {mean_prompt_tokens:,.0f} |".format(**row))
    print(f"\n{rows[0]['questions']} questions. Embeddings: {embedding_model_in_use() or 'none'}.")


if __name__ == "__main__":
    main()
