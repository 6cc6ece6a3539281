"""What a visitor has chosen for their new threads.

A new thread never copies the one before it. That one may have come from a file, with a system
prompt about another patient.
"""

from typing import Any

from demo.lab.events import PaneSetting, Settings
from demo.storage.journal import Entry, Journal, replay
from demo.texts import LANGUAGES, say

IN_SETTINGS = ("system", "temperature", "reply_limit", "context_limit")  # the page's section
NAMES = (*IN_SETTINGS, "panes")


def is_default_system(text: str) -> bool:
    return text in [say("system_prompt", language) for language in LANGUAGES]


def default_settings(language: str) -> Settings:
    return Settings(system=say("system_prompt", language))


class Preferences:
    """Each entry of its log holds some settings. A later entry overrides an earlier one."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    @property
    def chosen(self) -> dict[str, Any]:
        found: dict[str, Any] = {}

        def take(entry: Entry) -> None:
            settings = Settings.model_validate(entry)
            found.update({name: getattr(settings, name) for name in NAMES if name in entry})

        replay(self.journal.entries, take)
        if is_default_system(found.get("system", "")):  # so it follows the page's language
            del found["system"]
        return found

    def for_new_thread(self, language: str) -> Settings:
        return default_settings(language).changed(**self.chosen)

    def choose(self, name: str, settings: Settings) -> None:
        """Keep this one of a thread's settings."""
        if name == "system":  # an earlier one may be private, and nothing would show it again
            self.journal.erase({entry["id"] for entry in self.journal.entries if name in entry})
        settings = settings.changed(panes=fresh_panes(settings))
        self.journal.append(settings.model_dump(mode="json", include={name}))

    def reset(self) -> None:
        self.journal.erase({entry["id"] for entry in self.journal.entries})


def fresh_panes(settings: Settings) -> list[PaneSetting]:
    """The same memories, with no history to start from."""
    return [PaneSetting(id=str(n), memory=pane.memory) for n, pane in enumerate(settings.panes)]
