"""Putting a patient into memory: as the first exchange, or pinned in the system prompt."""

import hashlib
import time

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from demo.lab.events import PatientLoaded
from demo.lab.experiment import Experiment
from demo.models.token_cache import count_each
from demo.texts import LANGUAGES, say
from memory_strategies.tokens import TokenCounter


def is_loaded(experiment: Experiment, results: dict, pinned: bool) -> bool:
    patient = experiment.patient
    there = patient and (experiment.settings.subject, patient.pinned, patient.language)
    return there == (_subject(results["report"]), pinned, results["language"])


def _subject(report: str) -> str:
    return hashlib.sha256(report.encode()).hexdigest()[:12]


def load_patient(
    experiment: Experiment, results: dict, pinned: bool, counter: TokenCounter, chat: str = ""
) -> None:
    """`results` are the pipeline's, and `chat` is the chat's language if not the report's.

    Each thing is loaded once. The summary and the indicators only say the report again, and so
    does the translation, unless the chat is in English.
    """
    report, found = results["report"], results.get("indicators", {})
    language = results.get("language")
    wording = chat or (language if language in LANGUAGES else "en")
    # A small model that is asked for the plan copies a message that opens with it, in English.
    findings = [
        f"{say(f'memory_{step}', wording)} {results[step]}"
        for step in ("recommendation", "plan")
        if results.get(step)
    ]
    told = report
    if chat == "en" and results.get("translation", report) != report:
        told = f"{results['translation']}\n{say('memory_original', chat)} {report}"
    messages: list[BaseMessage] = [HumanMessage(f"{say('memory_report', wording)} {told}")]
    if findings:
        messages.append(AIMessage("\n".join(findings)))
    message_tokens, tokenizer = count_each(messages, counter)
    label = " ".join(report.split()[:4]).rstrip(",.;")[:40]
    experiment.change(subject=_subject(report))
    experiment.add(
        PatientLoaded(
            label=label,
            language=language,
            original=report if told != report else "",
            pinned=pinned,
            messages=messages,
            message_tokens=message_tokens,
            tokenizer=tokenizer,
            at=time.time(),
            indicators=found,
        )
    )
