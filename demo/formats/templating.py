"""Jinja, as the page and the HTML report both use it. It escapes all text."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from demo.analysis.colours import letter
from demo.texts import say, translate, written_dollars, written_number
from memory_strategies.messages import in_words
from memory_strategies.tokens import role_of

SHARED = Path(__file__).with_name("templates")


def templates_in(*folders: Path) -> Environment:
    return Environment(
        loader=FileSystemLoader([*folders, SHARED]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def wording(language: str) -> dict[str, Any]:
    """What every template may use."""
    return {
        "language": language,
        "t": lambda key, /, **values: say(key, language, **values),
        "translate": lambda english: translate(english, language),
        "number": lambda value, decimals=0: written_number(value, language, decimals),
        "dollars": lambda value: written_dollars(value, language),
        "letter": letter,
        "role_of": role_of,
        "in_words": in_words,
    }
