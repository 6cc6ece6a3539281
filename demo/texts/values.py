"""Why Pydantic refused a value, in words that exist in both languages."""

from pydantic import ValidationError

from demo.texts import Problem, catalogue


def refused_value(error: ValidationError) -> Problem:
    """values.toml has a text for each of Pydantic's error types that a setting can meet."""
    first = error.errors()[0]
    key = f"value_{first['type']}"
    limits = {name: str(value) for name, value in first.get("ctx", {}).items()}
    if "expected" in limits:
        limits["expected"] = limits["expected"].replace(" or ", ", ")
    name = ".".join(map(str, first["loc"])) or error.title
    return Problem(key if key in catalogue() else "value_other", **limits | {"name": name})
