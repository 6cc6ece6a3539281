"""From what a chain hands to a memory, to the parts of a prompt; and from those, back again."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from langchain_core.messages import BaseMessage, SystemMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue

from memory_strategies.messages import as_usual, is_question, tool_calls


@dataclass(frozen=True)
class PromptParts:
    system: list[BaseMessage]
    history: list[BaseMessage]
    turn: list[BaseMessage]  # the question and what has followed it; empty for a history alone

    @classmethod
    def of(cls, messages: list[BaseMessage], to_answer: bool = False) -> Self:
        """Messages that end with a finished reply are all history, unless they are `to_answer`."""
        asked = len(messages)
        if to_answer or not is_answered(messages):
            asked = max((n for n, m in enumerate(messages) if is_question(m)), default=asked)
        system = [message for message in messages[:asked] if message.type == "system"]
        history = [message for message in messages[:asked] if message.type != "system"]
        if len(system) > 1 and all(map(is_only_text, system)):  # many chat templates take only one
            system = [SystemMessage("\n\n".join(message.text for message in system))]
        return cls(system, history, messages[asked:])

    def to_send(self, prompt: list[BaseMessage]) -> list[BaseMessage]:
        """A strategy's prompt, with the system messages and the question as they were given.

        A strategy works with their text, which has no images, roles or marks for a cache.
        """
        asked = max((n for n, m in enumerate(prompt) if is_question(m)), default=len(prompt) - 1)
        # A strategy that writes its own prompt may end it at the question.
        memory, scratchpad = prompt[:asked], prompt[asked + 1 :] or self.turn[1:]
        opening = [memory.pop(0)] if memory and memory[0].type == "system" else []
        if self.system and opening:
            opening = [with_text(self.system[0], opening[0].text)]
        elif self.system and not self.system[0].text:
            opening = self.system[:1]
        return [*opening, *self.system[1:], *memory, *self.turn[:1], *scratchpad]


def as_messages(given: Any) -> list[BaseMessage]:
    """Whatever a chat model takes, one message, or a graph's state.

    >>> [(message.type, message.content) for message in as_messages("Hola")]
    [('human', 'Hola')]
    """
    if isinstance(given, Mapping):
        given = given.get("messages", [given])
    if isinstance(given, str | BaseMessage):
        given = [given]
    if not isinstance(given, Iterable | PromptValue):
        raise TypeError(f"A memory takes a text or a list of messages, and was given {given!r}.")
    return [as_usual(message) for message in convert_to_messages(given)]


def are_variables(given: Any) -> bool:
    """Whether it is a template's input, and neither a graph's state nor one message."""
    if not isinstance(given, Mapping):
        return False
    return "messages" not in given and not given.keys() >= {"role", "content"}


def history_key(variables: Mapping[str, Any]) -> str:
    """The variable named `history` or `chat_history`, or else the only list."""
    lists = [key for key, value in variables.items() if isinstance(value, list | tuple)]
    found = [key for key in lists if key in ("history", "chat_history")] or lists
    if len(found) != 1:
        raise ValueError(
            f"The memory cannot tell which of {list(variables)} is the history. Give it a list of "
            'messages named "history", or put it after the template: prompt | memory | llm.'
        )
    return found[0]


def question_in(variables: Mapping[str, Any], history: list[BaseMessage]) -> str | None:
    """The variable named `input` or `question`, or else the only text, if a question is due."""
    texts = {key: value for key, value in variables.items() if isinstance(value, str)}
    if len(texts) == 1 and is_answered(history):
        return next(iter(texts.values()))
    return texts.get("input", texts.get("question"))


def is_answered(messages: list[BaseMessage]) -> bool:
    last = next((m for m in reversed(messages) if m.type != "system"), None)
    return last is None or (last.type == "ai" and not tool_calls(last))


def is_only_text(message: BaseMessage) -> bool:
    return isinstance(message.content, str) and not (message.additional_kwargs or message.name)


def with_text(system: BaseMessage, text: str) -> BaseMessage:
    """A memory's note becomes a block of its own, so that the blocks before it stay cached."""
    if text == system.text:
        return system
    if isinstance(system.content, list) and text.startswith(system.text):
        note = {"type": "text", "text": text.removeprefix(system.text)}
        return system.model_copy(update={"content": [*system.content, note]})
    return system.model_copy(update={"content": text})
