"""The log as it may leave the lab. A file is handed to others, so it holds only what it shows.

The stored log also has what the user typed and then replaced, and it may have other patients'
profile facts. Those are taken out here. No call's record is touched.
"""

from copy import deepcopy
from typing import Any

from demo.lab.events import ProfileFact, Settings
from demo.lab.experiment import Experiment
from demo.lab.profiles import within_sight
from demo.storage.journal import DAMAGED, Entry, Journal


def shared_log(experiment: Experiment, shown: Settings) -> list[Entry]:
    """`shown` has the name, the facts and the last system prompt that may be seen."""
    log = deepcopy(_readable(experiment))
    may_be_seen, system = {shown.system, *systems_sent(log)}, ""
    subject, facts = experiment.subject, shown.model_dump(mode="json")["facts"]
    for entry in log:
        settings = _settings_in(entry)
        if "system" in settings:
            system = settings["system"] if settings["system"] in may_be_seen else system
            settings["system"] = system
        if settings.get("name"):
            settings["name"] = shown.name
        if settings.get("facts") and Settings(facts=settings["facts"]).facts != shown.facts:
            settings["facts"] = facts
        for answer in entry.get("answers", []):
            if answer.get("profile"):
                known = within_sight([ProfileFact(**fact) for fact in answer["profile"]], subject)
                answer["profile"] = [fact.model_dump(mode="json") for fact in known]
        if entry["event"] == "lesson":  # it holds the teacher's log, as their file had it
            journal = Journal()
            journal.entries = entry.get("log", [])
            entry["log"] = lesson_log(Experiment(journal))
    return log


def lesson_log(taught: Experiment) -> list[Entry]:
    """A lesson has a title of its own, and ends with the system prompt of its last question."""
    sent = systems_sent(_readable(taught))
    return shared_log(taught, taught.settings.changed(name="", system=sent[-1] if sent else ""))


def _readable(experiment: Experiment) -> list[Entry]:
    """Its log, with a mark in the place of each entry that could not be read."""
    damaged, entries = experiment.state.damaged, list(experiment.journal.entries)
    return [DAMAGED if number in damaged else entry for number, entry in enumerate(entries, 1)]


def systems_sent(log: list[Entry]) -> list[str]:
    """The system prompt that was set at each question."""
    system, sent = "", []
    for entry in log:
        system = _settings_in(entry).get("system", system)
        if entry["event"] in ("turn", "aside"):
            sent.append(system)
    return sent


def _settings_in(entry: Entry) -> dict[str, Any]:
    key = {"settings": "settings", "amended": "changes"}.get(entry["event"])
    return entry.get(key, {}) if key else {}
