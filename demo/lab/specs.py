"""From a pane's spec, such as "window:k=2", to its strategy and the key of its notes."""

from demo.texts import Problem
from memory_strategies import Strategy, from_spec


def parse_memory(spec: str) -> Strategy:
    try:
        return from_spec(spec)
    except ValueError as error:
        raise Problem("memory_spec", spec=spec, reason=str(error)) from None


def kind_of(spec: str) -> str:
    """
    >>> kind_of("window:k=2")
    'window'
    """
    return spec.partition(":")[0]


def notes_key(strategy: Strategy) -> str:
    """Notes are filed under the settings that shaped them, so a new length starts afresh."""
    shaping = [f"{name}={getattr(strategy, name)}" for name in strategy.not_previewable]
    return ":".join([strategy.name, *shaping])
