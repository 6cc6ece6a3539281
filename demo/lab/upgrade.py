"""What an earlier release stored, brought up to date as it is read.

No other file knows that the data was ever different. Stored names are spelled out here, so that a
step goes on working when the rest of the lab changes. tests/released has a store of each release.
"""

import re
from datetime import UTC, datetime
from typing import Any

from demo.lab.events import Answer, MemoryUpdated, Settings, TurnAnswered
from demo.lab.pane import Pane
from demo.lab.sources import in_runs, sources_by_words
from demo.models.token_cache import ESTIMATE
from demo.patient.samples import samples
from demo.reports.reading import Report
from demo.storage.journal import Entry

# The date of a profile fact that has none. Any dated message is newer, and so may correct it.
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC).timestamp()


class CountsInMessages:
    """A stored message used to hold its token count, and an answer had one message, its `reply`."""

    def __init__(self) -> None:
        self._counts: dict[str, tuple[int, str]] = {}  # by message id: tokens and tokenizer
        self._tokenizers: dict[str, str] = {}  # by call id

    def moved_beside_the_messages(self, entry: Entry) -> Entry:
        """The entry itself stays as it is stored."""
        entry, new_messages = dict(entry), {}
        for message_id, fields in entry.get("new_messages", {}).items():
            if "tokens" in fields:
                self._counts.setdefault(message_id, (fields["tokens"], fields["counter"]))
                fields = {"role": fields["role"], "content": fields["content"]}
            new_messages[message_id] = fields
        entry["new_messages"] = new_messages
        if "answers" in entry:
            entry["answers"] = [self._answer(one, entry.get("user")) for one in entry["answers"]]
        if "calls" in entry:
            entry["calls"] = list(map(self._call, entry["calls"]))
        if entry.get("event") == "patient" and "tokenizer" not in entry:
            entry |= self._counts_of(entry["messages"])
        return entry

    def _answer(self, answer: Entry, question_id: str | None) -> Entry:
        if "tokenizer" in answer:
            return answer
        reply_ids = [answer["reply"]] if answer.get("reply") else []
        all_ids = list(filter(None, [answer.get("system"), question_id, *reply_ids]))
        return answer | {
            "messages": reply_ids,
            "message_tokens": list(map(self._tokens, reply_ids)),
            "system_tokens": self._tokens(answer.get("system")),
            "question_tokens": self._tokens(question_id),
            "tokenizer": self._counts_of(all_ids)["tokenizer"],
            "calls": list(map(self._call, answer.get("calls", []))),
        }

    def _call(self, call: Entry) -> Entry:
        if "tokenizer" in call:
            return call
        counts = self._counts_of(call["messages"])
        if not call["messages"] and "starts_as" in call:
            counts["tokenizer"] = self._tokenizers.get(call["starts_as"]["call"], ESTIMATE)
        self._tokenizers[call["id"]] = counts["tokenizer"]
        return call | counts

    def _counts_of(self, message_ids: list[str]) -> dict[str, Any]:
        names = {self._counts[one][1] for one in message_ids if one in self._counts}
        tokenizer = names.pop() if len(names) == 1 else ESTIMATE
        return {"message_tokens": list(map(self._tokens, message_ids)), "tokenizer": tokenizer}

    def _tokens(self, message_id: str | None) -> int:
        """A message that was in a damaged entry has none."""
        return self._counts.get(message_id or "", (0, ESTIMATE))[0]


def call_with_counts(call: Entry) -> Entry:
    """The same step for a call of the pipeline, which is stored with its messages in it."""
    if "tokenizer" in call:
        return call
    return call | {
        "messages": [{"role": m["role"], "content": m["content"]} for m in call["messages"]],
        "message_tokens": [message["tokens"] for message in call["messages"]],
        "tokenizer": call["messages"][0]["counter"],
    }


def run_with_counts(entry: Entry) -> Entry:
    calls = [call if isinstance(call, str) else call_with_counts(call) for call in entry["calls"]]
    return entry | {"calls": calls}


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
        sources = sources_by_words(call.messages, history, answer.system_prompt, question)
        call.sources = in_runs(sources)


def add_history_count(update: MemoryUpdated, pane: Pane, after_damage: bool) -> None:
    """An update did not use to say how much it had read. It was all, with any lost exchange."""
    if "history_count" not in update.model_fields_set:
        lost_count = 2 if after_damage or pane.lacks_a_turn else 0
        update.history_count = len(pane.history) + lost_count


def spec_with_batch(spec: str) -> str:
    """A summary buffer did not use to name its batch if that was 2.

    >>> spec_with_batch("summary_buffer"), spec_with_batch("summary_buffer:k=3")
    ('summary_buffer:batch=2', 'summary_buffer:k=3,batch=2')
    """
    name, _, settings = spec.partition(":")
    if name != "summary_buffer" or "batch" in settings or "max_tokens" in settings:
        return spec
    return f"{spec},batch=2" if settings else f"{name}:batch=2"


def key_with_every_setting(key: str) -> str:
    """A summary's state used to be filed under fewer settings, since it had no others.

    >>> key_with_every_setting("summary:max_words=60")
    'summary:max_words=60:rewrite=False'
    """
    if re.fullmatch(r"summary:max_words=\d+", key):
        return f"{key}:rewrite=False"
    if re.fullmatch(r"summary_buffer:max_words=\d+:k=\d+:batch=\d+", key):
        return f"{key}:max_tokens=0"
    return key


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
