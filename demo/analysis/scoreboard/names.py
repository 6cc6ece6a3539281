"""A setting in plain words."""

from contextlib import suppress

from demo.texts import translate
from memory_strategies import Strategy


def plain_name(strategy: Strategy, language: str) -> str:
    """
    >>> from memory_strategies import SummaryBuffer, Window
    >>> plain_name(Window(k=20), "en"), plain_name(SummaryBuffer(), "en")
    ('Window (k=20)', 'Summary buffer')
    """
    label = translate(strategy.label, language) or strategy.name
    return f"{label} ({settings})" if (settings := telling_settings(strategy)) else label


def telling_settings(strategy: Strategy) -> str:
    """Those of its spec that the scoreboard varies, or that are not as it usually tries them."""
    usual: dict[str, object] = {}
    with suppress(Exception):  # a student's may have a setting with no default
        usual = dict(type(strategy).contenders()[0])
    told = []
    for place, pair in enumerate(filter(None, strategy.spec.partition(":")[2].split(","))):
        name = pair.partition("=")[0]
        is_varied = place == 0 and name not in strategy.not_previewable
        if is_varied or getattr(strategy, name, None) != usual.get(name):
            told.append(pair)
    return ", ".join(told)
