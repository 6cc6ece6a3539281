"""Finding strategies by name. Any `Strategy` subclass that has been imported is found."""

from pydantic import ValidationError

from memory_strategies.strategy import Strategy


def strategies() -> dict[str, type[Strategy]]:
    found: dict[str, type[Strategy]] = {}
    classes = Strategy.__subclasses__()
    for kind in classes:
        classes += kind.__subclasses__()
        if "name" in vars(kind):
            found[kind.name] = kind
    return found


def from_spec(spec: str) -> Strategy:
    """The strategy that a spec names. A wrong spec raises ValueError, saying what is allowed.

    >>> from_spec("window:k=5")
    Window(k=5, step=1)
    """
    name, _, written = (part.strip() for part in spec.partition(":"))
    kind = strategies().get(name)
    if kind is None:
        raise ValueError(f"there is no memory {name!r}; choose from {', '.join(strategies())}")
    settings = {}
    for pair in filter(str.strip, written.split(",")):
        key, _, value = (part.strip() for part in pair.partition("="))
        if key not in kind.model_fields:
            known = ", ".join(kind.model_fields) or "no settings"
            raise ValueError(f"{name} has no setting {key!r}; it takes {known}")
        if key in settings:
            raise ValueError(f"{key} is given twice; keep one")
        settings[key] = value
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
