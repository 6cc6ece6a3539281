"""Python from templates. A user's text enters only through `literal`, so it stays text."""

import json
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from demo.formats.templating import wording
from demo.models.choice import DEFAULT_HOSTED
from demo.models.thinking import ROOM_TO_THINK
from memory_strategies.search.language import NAMES

PIECE = re.compile(r"[^\n]{0,76}(?:\n+|$)|[^\n]{1,76} |[^\n]{1,76}")  # of a text, to fit a line
ONE_LINE = 80


def literal(value: Any, indent: int = 0) -> str:
    r"""The value as Python source, in lines that are short enough to read.

    >>> print(literal([("user", 'Say "hi"\n'), None]))
    [("user", 'Say "hi"\n'), None]
    """
    if isinstance(value, str):
        pieces = [piece for piece in PIECE.findall(value) if piece] or [""]
        items, brackets, comma = list(map(_quoted, pieces)), "()", ""
        if len(whole := _quoted(value)) <= ONE_LINE:
            return whole
    elif isinstance(value, dict):
        items = [f"{literal(key)}: {literal(inner, indent + 4)}" for key, inner in value.items()]
        brackets, comma = "{}", ","
    elif isinstance(value, list | tuple):
        items = [literal(inner, indent + 4) for inner in value]
        brackets, comma = "[]" if isinstance(value, list) else "()", ","
    else:
        return repr(value)
    if comma and len(flat := ", ".join(items)) <= ONE_LINE and "\n" not in flat:
        return brackets[0] + flat + brackets[1]
    lines = "".join(f"{' ' * (indent + 4)}{item}{comma}\n" for item in items)
    return f"{brackets[0]}\n{lines}{' ' * indent}{brackets[1]}"


def argument(text: str, indent: int = 0) -> str:
    """The text in the brackets of a call."""
    written = literal(text, indent)
    return written if written.startswith("(") else f"({written})"


def _quoted(text: str) -> str:
    return repr(text) if '"' in text else json.dumps(text, ensure_ascii=False)


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
templates.filters |= {"literal": literal, "argument": argument}


def write(template: str, language: str, /, **values: Any) -> str:
    shared = {"t": wording(language)["t"], "hosted": DEFAULT_HOSTED, "language_names": NAMES}
    return templates.get_template(template).render(shared, room_to_think=ROOM_TO_THINK, **values)
