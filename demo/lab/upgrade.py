"""What an earlier release stored, brought up to date as it is read.

No other file knows that the data was ever different. Stored names are spelled out here, so that a
step goes on working when the rest of the lab changes. tests/released has a store of each release.
"""

from datetime import UTC, datetime

from demo.lab.events import Answer, MemoryUpdated, Settings, TurnAnswered
from demo.lab.pane import Pane
from demo.lab.sources import in_runs, sources_by_words
from demo.patient.samples import samples
from demo.reports.reading import Report
from demo.storage.journal import Entry

# The date of a profile fact that has none. Any dated message is newer, and so may correct it.
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC).timestamp()


def mark_recorded_calls(turn: TurnAnswered) -> None:
    """Only the turn used to say that it was played from a recording."""
    if turn.recorded:
        for answer in turn.answers:
            for call in answer.calls:
                call.recorded = True


def add_sources(answer: Answer, pane: Pane, question: str) -> None:
    """A call did not use to say where its messages came from. Nor does another program's."""
    call = answer.call
    if call and not call.sources:
        history = pane.history[: answer.history_count]
        system = answer.system.content if answer.system else ""
        call.sources = in_runs(sources_by_words(call.messages, history, system, question))


def add_history_count(update: MemoryUpdated, pane: Pane, after_damage: bool) -> None:
    """Notes did not use to say how much they had read. It was all, with any lost exchange."""
    if "history_count" not in update.model_fields_set:
        lost_count = 2 if after_damage or pane.lacks_a_turn else 0
        update.history_count = len(pane.history) + lost_count


def spec_with_batch(spec: str) -> str:
    """A summary buffer did not use to name its batch if that was 2.

    >>> spec_with_batch("summary_buffer"), spec_with_batch("summary_buffer:k=3")
    ('summary_buffer:batch=2', 'summary_buffer:k=3,batch=2')
    """
    name, _, settings = spec.partition(":")
    if name != "summary_buffer" or "batch" in settings:
        return spec
    return f"{spec},batch=2" if settings else f"{name}:batch=2"


def settings_with_batches(settings: Settings) -> Settings:
    return settings.with_memories({p.id: spec_with_batch(p.memory) for p in settings.panes})


def dated_fact(entry: Entry) -> Entry:
    """A profile's facts used to have no date."""
    return {"said": LONG_AGO} | entry


def deletions_of_blanked_facts(facts: list[Entry]) -> list[Entry]:
    """A fact used to be deleted by noting it again with no value, which left its key behind."""

    def slot(fact: Entry) -> list[object]:
        return [fact["profile"], fact["namespace"], fact["key"]]

    deletions = []
    for blank in facts:
        if not blank["value"]:
            earlier = [f for f in facts if slot(f) == slot(blank) and f["said"] <= blank["said"]]
            whose = {key: blank[key] for key in ("profile", "namespace", "said")}
            deletions.append(whose | {"erases": [fact["id"] for fact in earlier]})
    return deletions


def row_with_table(entry: Entry) -> Entry:
    """A patient's row used to name no table, and later each pasted report had one of its own."""
    table = entry.get("table")
    if not table:
        table = "samples" if Report(**entry["row"]) in samples().reports else "results"
    elif not entry.get("file") and table not in ("samples", "results"):
        table = "pasted"
    return entry | {"table": table}
