"""Recall per token: how much of the evidence for a question does a memory put in the prompt?

The questions and their evidence come from a LoCoMo file. No chat model answers them.
"""

import json
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from pydantic import BaseModel, TypeAdapter, ValidationError, field_validator

from demo.reports.decoding import read_bytes
from demo.texts import Problem
from memory_strategies import Conversation, Strategy, counter_for
from memory_strategies.search.vectors import forget
from memory_strategies.trim import BudgetTooSmall

MAX_BYTES = 100_000_000
CATEGORIES = (1, 2, 3, 4)  # category 5 asks about things never said, so it has no evidence


class Turn(BaseModel):
    speaker: str
    dia_id: str
    text: str


class LabelledQuestion(BaseModel):
    question: str
    evidence: set[str] | None = None
    category: int


class Sample(BaseModel):
    conversation: dict[str, list[Turn]]
    qa: list[LabelledQuestion]

    @field_validator("conversation", mode="before")
    @classmethod
    def sessions_in_order(cls, entries: Any) -> Any:
        if not isinstance(entries, dict):
            return entries
        sessions = [key for key in entries if re.fullmatch(r"session_\d+", key)]
        sessions.sort(key=lambda key: int(key.removeprefix("session_")))
        return {key: entries[key] for key in sessions}

    def history(self) -> list[BaseMessage]:
        """Whoever speaks first plays the user, and the other the assistant."""
        turns = [turn for session in self.conversation.values() for turn in session]
        return [
            (HumanMessage if turn.speaker == turns[0].speaker else AIMessage)(
                f"{turn.speaker}: {turn.text}", id=turn.dia_id
            )
            for turn in turns
        ]

    def questions(self) -> list[tuple[str, set[str]]]:
        """Those that can be scored, each with the ids of its evidence."""
        ids = {message.id for message in self.history()}
        return [
            (asked.question, asked.evidence)
            for asked in self.qa
            if asked.category in CATEGORIES and asked.evidence and asked.evidence <= ids
        ]


def recall(path: Path, strategies: list[Strategy]) -> Iterator[dict[str, Any]]:
    """A row of results for each strategy, as soon as it has been scored."""
    for strategy in strategies:
        if strategy.needs_model:
            raise Problem("recall_needs_model", memory=strategy.name)
    samples = _read(path)
    run = f"recall/{uuid.uuid4().hex}/"
    try:
        for strategy in strategies:
            results = [
                result
                for number, sample in enumerate(samples)
                for result in _score(strategy, sample, thread_id=f"{run}{number}")
            ]
            yield {
                "memory": strategy.spec,
                "questions": len(results),
                "evidence_recall": fmean(share for share, _ in results),
                "mean_prompt_tokens": fmean(tokens for _, tokens in results),
            }
    finally:
        forget(run)


def _score(strategy: Strategy, sample: Sample, thread_id: str) -> Iterator[tuple[float, int]]:
    """For each question, the share of its evidence that is in the prompt, and the prompt's size."""
    history, counter = sample.history(), counter_for("gpt-4o")
    said = {str(message.id): message.text for message in history}
    for question, evidence in sample.questions():
        conversation = Conversation(history, question, counter=counter, thread_id=thread_id)
        try:
            prompt = strategy.prompt(conversation)
        except BudgetTooSmall as error:
            raise Problem("recall_budget", memory=strategy.spec, needed=error.needed) from None
        # A message that was cut keeps its id, so its text is checked. A student's strategy may
        # build messages of its own: those count for any turn that they quote whole.
        found = sum(
            any(said[turn] in m.text for m in prompt if m.id == turn or m.id not in said)
            for turn in evidence
        )
        yield found / len(evidence), counter.prompt(prompt)


def _read(path: Path) -> list[Sample]:
    data = read_bytes(path, MAX_BYTES)
    try:
        samples = TypeAdapter(list[Sample]).validate_python(json.loads(data))
    except ValidationError as error:
        first = error.errors()[0]
        reason = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
        raise Problem("recall_not_locomo", path=str(path), reason=reason) from None
    except (ValueError, RecursionError):
        raise Problem("recall_not_locomo", path=str(path), reason="Invalid JSON") from None
    if not any(sample.questions() for sample in samples):
        raise Problem("recall_no_questions", path=str(path))
    return samples
