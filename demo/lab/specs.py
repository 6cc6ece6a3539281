"""From a pane's spec, such as "window:k=2", to its strategy and the key of its state."""

from pydantic import ValidationError

from demo.texts import Problem
from demo.texts.values import refused_value
from memory_strategies import Strategy, from_spec
from memory_strategies.registry import strategies


def parse_memory(spec: str) -> Strategy:
    try:
        return from_spec(spec)
    except ValueError as error:
        if isinstance(error.__cause__, ValidationError):
            raise refused_value(error.__cause__) from None
        if kind := strategies().get(kind_of(spec).strip()):
            known = ", ".join(kind.model_fields)
            raise Problem(
                "memory_settings" if known else "memory_no_settings", spec=spec, known=known
            ) from None
        raise Problem("memory_unknown", spec=spec, known=", ".join(strategies())) from None


def kind_of(spec: str) -> str:
    """
    >>> kind_of("window:k=2")
    'window'
    """
    return spec.partition(":")[0]


def state_key(strategy: Strategy) -> str:
    """A memory's state is filed under the settings that shaped it, such as its length."""
    shaping = [f"{name}={getattr(strategy, name)}" for name in strategy.not_previewable]
    return ":".join([strategy.name, *shaping])


def is_shipped(strategy: Strategy) -> bool:
    """Whether it is one of the library's, and not a student's own."""
    return type(strategy).__module__.startswith("memory_strategies.")
