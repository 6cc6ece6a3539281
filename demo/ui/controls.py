"""A strategy's controls, derived from the settings that it declares."""

from dataclasses import dataclass
from typing import Any

from demo.lab.events import DEFAULT_MEMORIES
from demo.lab.specs import parse_memory
from demo.texts import translate
from demo.ui.shown import Shown, answers_to, conversation_on, strategy_of
from demo.ui.tab import Tab
from memory_strategies import Conversation, Strategy
from memory_strategies.registry import strategies
from memory_strategies.strategy import Slider, declared_settings


@dataclass(frozen=True)
class Setting:
    name: str
    description: str
    value: Any
    choices: list[tuple[str, str]]
    attributes: dict[str, Any]  # the HTML attributes of its <input>


def settings_of(strategy: Strategy) -> list[Setting]:
    found = []
    for name, schema in declared_settings(type(strategy)).items():
        value, kind = getattr(strategy, name), schema.get("type")
        attributes: dict[str, Any] = {"type": "text", "value": value}
        attributes["maxlength"] = schema.get("maxLength")
        if kind == "boolean":
            attributes = {"type": "checkbox", "checked": "" if value else None}
        elif kind in ("integer", "number"):
            attributes |= {
                "type": "number",
                "required": "",
                "step": 1 if kind == "integer" else "any",
            }
            attributes |= {"min": schema.get("minimum"), "max": schema.get("maximum")}
        choices = [(choice, choice) for choice in schema.get("enum", [])]
        found.append(Setting(name, schema.get("description", name), value, choices, attributes))
    return found


def slider_in(tab: Tab, shown: Shown, number: int) -> Slider | None:
    """However short the chat, it reaches its value and the one that was sent, or the default."""
    strategy, answers = shown.strategy, answers_to(tab, shown.pane, number)
    if strategy is None:
        return None
    try:
        slider = strategy.slider_range(conversation_on(tab, shown.pane, number, strategy))
        if slider is None:
            return None
        before = strategy_of(answers[0].memory) if answers else None
        start = before if before and type(before) is type(strategy) else type(strategy)()
        alike = [one for one in (strategy, start) if one.budget_unit() == strategy.budget_unit()]
        reached = [getattr(one, slider.setting) for one in alike]
        return slider._replace(most=max(slider.most, *reached))
    except Exception:  # a student's strategy may fail; its preview then says how
        return None


def with_setting(strategy: Strategy, setting: str, value: str) -> Strategy:
    """Not by way of a spec, since a value that was typed may have commas in it."""
    return type(strategy).model_validate(dict(strategy) | {setting: value.strip()})


def changed(spec: str, setting: str, value: str, conversation: Conversation) -> str:
    before = parse_memory(spec)
    after = parse_memory(with_setting(before, setting, value).spec)  # it is stored as its spec
    if after.budget_unit() != before.budget_unit():
        after = after.converted_from(before, conversation)
    return after.spec


def difference(spec: str, other: str) -> str:
    """How to name a setting beside another.

    >>> difference("window:k=2", "window:k=4"), difference("buffer", "window:k=4")
    ('k=2', 'buffer')
    """
    if spec == other:
        return ""
    name, _, written = spec.partition(":")
    other_name, _, theirs = other.partition(":")
    own = ", ".join(pair for pair in written.split(",") if pair not in theirs.split(","))
    return own if own and name == other_name else spec


def strategy_names(tab: Tab) -> list[tuple[str, str]]:
    """Each strategy's name and label, those of a new thread's panes first."""
    kinds, usual = strategies(), [parse_memory(spec).name for spec in DEFAULT_MEMORIES]
    return [
        (name, translate(kinds[name].label or name, tab.language))
        for name in dict.fromkeys([*usual, *kinds])
    ]
