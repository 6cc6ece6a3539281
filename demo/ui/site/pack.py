"""Screens packed into one script. A page that is opened from disk can load nothing else."""

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Pack:
    """Screens differ little, so each line of HTML and each panel is stored once, by number."""

    lines: dict[str, int] = field(default_factory=dict)
    panels: dict[str, int] = field(default_factory=dict)
    screens: dict[str, dict[str, int]] = field(default_factory=dict)

    def add(self, key: str, panels: dict[str, str]) -> None:
        self.screens[key] = {
            name: self.panels.setdefault(html, len(self.panels))
            for name, html in panels.items()
            if html
        }

    def as_script(self, name: str, **about: Any) -> str:
        panels = [
            [self.lines.setdefault(line, len(self.lines)) for line in html.split("\n")]
            for html in self.panels
        ]
        packed = {"lines": list(self.lines), "panels": panels, "screens": self.screens, **about}
        written = json.dumps(packed, ensure_ascii=False, separators=(",", ":"))
        return f"memoryLabPacks[{json.dumps(name)}] = {written};\n"
