"""Everything the lab says to a person, in English and Spanish: one TOML file an area."""

import string
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

LANGUAGES = ("en", "es")
LONGEST_QUOTE = 300  # characters of what the user gave, in a refusal


@cache
def catalogue() -> dict[str, dict[str, str]]:
    texts: dict[str, dict[str, str]] = {}
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        texts |= tomllib.loads(path.read_text(encoding="utf-8"))
    return texts


class WithPlurals(string.Formatter):
    """
    >>> [WithPlurals().format("{count:fact|facts}", count=count) for count in (1, 2)]
    ['1 fact', '2 facts']
    """

    def format_field(self, value: Any, format_spec: str) -> str:
        one, is_counted, many = format_spec.partition("|")
        if not is_counted:
            return format(value, format_spec)
        return f"{value} {one if value == 1 else many}"


def say(key: str, language: str = "en", /, **values: object) -> str:
    """The text called `key`, with its blanks filled in."""
    text = catalogue()[key][language]
    return WithPlurals().format(text, **values) if "|" in text else text.format(**values)


def a_few(names: Sequence[str]) -> str:
    """
    >>> a_few("ab"), a_few("abcdefghijk")
    ('a, b', 'a, b, c, d, e, f, g, h, … (+3)')
    """
    more = [f"… (+{len(names) - 8})"] if names[8:] else []
    return ", ".join([*(_shortened(name, 30) for name in names[:8]), *more])


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def written_number(value: float, language: str, decimals: int = 0) -> str:
    text = f"{value:,.{decimals}f}"
    return text.replace(",", "\u202f").replace(".", ",") if language == "es" else text


def written_dollars(value: float, language: str) -> str:
    return f"US$\u00a0{written_number(value, language, 2)}"


def translate(english: str, language: str) -> str:
    """For words that a strategy declares. A student's own have no translation, and stay so."""
    return _by_wording().get(english, {}).get(language, english)


@cache
def _by_wording() -> dict[str, dict[str, str]]:
    written = Path(__file__).with_name("strategies.toml").read_text(encoding="utf-8")
    return {text["en"]: text for text in tomllib.loads(written).values()}


class Notice(BaseModel, frozen=True):
    """A text kept as data, so that it can be stored now and shown later in either language."""

    key: str
    values: dict[str, Any] = {}

    def text(self, language: str = "en") -> str:
        try:
            values = dict(self.values)
            if "reason" in values:  # a strategy may have given it
                values["reason"] = translate(values["reason"], language)
            return say(self.key, language, **values)
        except (KeyError, TypeError, ValueError):  # it came in a file written by another release
            return " ".join([self.key, *map(str, self.values.values())])


def notice(key: str, /, **values: object) -> Notice:
    return Notice(key=key, values=values)


class Problem(Exception):
    """Something that the user can put right. Its text names the cause and the way out."""

    def __init__(self, key: str, /, **values: object) -> None:
        values |= {k: _shortened(v, LONGEST_QUOTE) for k, v in values.items() if isinstance(v, str)}
        self.notice = notice(key, **values)
        super().__init__(say(key, **values))
