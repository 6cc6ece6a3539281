"""A chat's messages as they are found, before they are paired."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from demo.formats.chats.parts import (
    ARGUMENTS,
    CALL,
    CALL_ID,
    RESULT,
    RESULT_KINDS,
    as_text,
    first,
    is_a_block,
    is_of_a_tool,
    kind_of,
    parsed,
    parts_of,
    with_inner_fields,
)

NAMES = {
    "user": "user, human, you, you said, humanmessage, usuario, usuaria, humano, humana, tú, yo, "
    "dijiste, has dicho",
    "assistant": "assistant, ai, ai assistant, aimessage, asistente, ia, bot, chatbot, gpt, "
    "chatgpt, claude, gemini, chatgpt said, chatgpt dijo",
    "system": "system, systemmessage, sistema",
    "tool": "tool, toolmessage",
}
LABELS = {name: role for role, names in NAMES.items() for name in names.split(", ")}
# The names added here are no labels in a transcript, since a line of a reply may begin "Model:".
ROLES = LABELS | {"developer": "system", "model": "assistant", "bard": "assistant"}
ROLES |= dict.fromkeys(["function", "function_call", "function_call_output", "observation"], "tool")


class Tool(NamedTuple):
    name: str
    call_id: str  # it may be empty, as may the name
    arguments: dict[str, Any] | None = None  # None beside a result


class Said(NamedTuple):
    """A text, a tool call, which is the assistant's and has no text, or a tool's result."""

    role: str  # user, assistant, system or tool
    text: str
    is_chunk: bool = False
    tool: Tool | None = None


@dataclass
class Draft:
    """`counts` has the keys of the remarks to make, and `strangers` the names with no role."""

    title: str = ""
    messages: list[Said] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    strangers: list[str] = field(default_factory=list)
    is_one_call: bool = False  # a chain's result: some history, and then one new exchange
    tools: str = ""  # their definitions, as a text to follow the system prompt

    def add(self, name: str, content: Any, calls: Any = None, is_chunk: bool = False) -> None:
        """`calls` are those that the message lists beside its content."""
        role = role_called(name)
        if role is None:
            self.counts["chat_skipped_unknown"] += 1
            self.strangers.append(name)
            return
        if role == "system" and self.messages and self.messages[-1].role != "system":
            self.counts["chat_moved_system"] += 1
        # LangChain may have a call both in its list and in the content.
        parts = [part for part in parts_of(content) if not (calls and is_of_a_tool(part))]
        if not (parts or calls):
            self.messages.append(Said(role, "", is_chunk))
        for are_of_tools, run in groupby(parts, is_of_a_tool):
            if are_of_tools:
                for part in run:
                    self.add_tool_part(part)
            else:
                self.messages.append(Said(role, self._texts_in(list(run)), is_chunk))
        for call in calls if isinstance(calls, list) else filter(None, [calls]):
            self.add_call(call)

    def add_tool_part(self, part: dict[str, Any]) -> None:
        if kind_of(part) in RESULT_KINDS or first(part, RESULT):
            self.add_result(with_inner_fields(part, RESULT))
        else:
            self.add_call(part)

    def add_call(self, call: Any) -> None:
        fields = with_inner_fields(call, CALL)
        arguments = parsed(as_text(first(fields, ARGUMENTS) or {})) or {}
        if not isinstance(arguments, dict):  # a server takes only an object
            arguments = {"input": arguments}
        self.messages.append(Said("assistant", "", tool=_tool_in(fields, arguments)))
        if "output" in fields:  # LibreChat keeps the result with its call
            self.add_result(fields)

    def add_result(self, fields: dict[str, Any]) -> None:
        names = ("content", "output", "response", "value", "text")
        result = next((fields[name] for name in names if fields.get(name) is not None), "")
        if isinstance(result, list) and any(map(is_a_block, result)):
            result = self._texts_in(parts_of(result))
        self.messages.append(Said("tool", as_text(result), tool=_tool_in(fields)))

    def _texts_in(self, parts: list[Any]) -> str:
        for part in parts:
            if not isinstance(part, str):
                is_built_in = "tool" in kind_of(part)  # such as a provider's web search
                self.counts["chat_skipped_tools" if is_built_in else "chat_skipped_parts"] += 1
        return "\n".join(part for part in parts if isinstance(part, str))


def role_called(name: str) -> str | None:
    """
    >>> [role_called(name) for name in ("Usuaria", "AIMessageChunk", "Irene")]
    ['user', 'assistant', None]
    """
    return ROLES.get(name.strip().lower().removesuffix("chunk").removesuffix("message"))


def _tool_in(fields: dict[str, Any], arguments: dict[str, Any] | None = None) -> Tool:
    name = first(fields, ("name", "author.name"))
    return Tool(as_text(name or ""), as_text(first(fields, CALL_ID) or ""), arguments)
