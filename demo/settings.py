"""Every setting from the environment, declared once. docs/models.md explains them.

A field called `timeout` is read from MEMORY_LAB_TIMEOUT, unless it names its own variable.
"""

from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, PositiveInt, ValidationError, model_validator

from demo.texts import Problem
from memory_strategies.search.settings import SearchSettings

THIS_COMPUTER = ("127.0.0.1", "localhost", "::1")


def default_store() -> str:
    """An SQLite file in this user's data folder."""
    return f"sqlite:///{user_data_path('memory-lab', appauthor=False) / 'memory-lab.sqlite'}"


class OperatorSettings(SearchSettings):
    key: str = Field(default="", validation_alias="OPENAI_API_KEY", repr=False)
    address: str = Field(default="", validation_alias="OPENAI_BASE_URL")
    model: str = ""
    context: PositiveInt | None = None
    timeout: PositiveInt = 60
    cache: Path = Field(default_factory=lambda: user_cache_path("memory-lab"))
    store: str = Field(default_factory=default_store, repr=False)
    visitor_tokens: PositiveInt | None = None
    daily_tokens: PositiveInt | None = None
    keep_hours: PositiveInt | None = None
    lessons: Path | None = None
    scaffold_only: bool = False
    tracing: bool = False
    space: str = Field(default="", validation_alias="SPACE_ID")  # Hugging Face sets it

    @model_validator(mode="before")
    @classmethod
    def blank_means_unset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if str(value).strip()}


def read_settings() -> OperatorSettings:
    try:
        return OperatorSettings()
    except ValidationError as error:  # only a number or a switch can be invalid
        first = error.errors()[0]
        name = f"MEMORY_LAB_{first['loc'][0]}".upper()
        wanted = "setting_switch" if first["type"].startswith("bool") else "setting_number"
        raise Problem(wanted, name=name, value=first["input"]) from None
