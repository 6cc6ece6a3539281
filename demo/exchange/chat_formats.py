"""Where OpenAI, LangChain, ShareGPT, ChatGPT's export and a transcript keep their messages."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from demo.texts import Problem

NAMES = {
    "user": "user, human, you, you said, usuario, usuaria, humano, humana, tú, dijiste, has dicho",
    "assistant": "assistant, ai, asistente, ia, bot, chatbot, gpt, chatgpt, claude, gemini, "
    "chatgpt said, chatgpt dijo",
    "system": "system, sistema",
    "tool": "tool",
}
LABELS = {name: role for role, names in NAMES.items() for name in names.split(", ")}
# The names added here are roles in JSON only, since a line of a reply may well begin "Model:".
ROLES = LABELS | {"developer": "system", "model": "assistant", "bard": "assistant"}
ROLES |= dict.fromkeys(["function", "function_call", "function_call_output", "observation"], "tool")
TOOL_PARTS = ("tool_use", "tool_result", "tool_call", "function_call")

LABEL = re.compile(
    rf"""^(?:[#>]|[^\S\n])*+ (?:\[[\d ,./:APMTZ-]++\][ ]*+)?  # an indent, a heading or a time
    (?P<bold>[*_]{{0,3}}) (?P<name>{"|".join(map(re.escape, LABELS))}) [^\S\n]?
    (?:(?P=bold): | :(?P=bold)?)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# A reply may hold these, so they count only in a text that has no other label.
LISTED_OR_HEADING = re.compile(
    rf"""^(?:[-*•]|\d++[.)]|(?P<heading>\#++)) [ ]++ [*_]*+
    (?P<name>{"|".join(map(re.escape, LABELS))}) [*_]*+ (?(heading)$|:[*_]*+)""",
    LABEL.flags,
)
CODE = r"(?<!\S)```\w*+\n(?:[^`]++|`(?!``))*+```$"
# Code is matched only to step over it: the `user: admin` of a settings file is no label.
CODE_OR_LABEL = re.compile(f"{CODE} | {LABEL.pattern}", LABEL.flags)


class Said(NamedTuple):
    role: str  # user, assistant or system
    text: str
    is_chunk: bool = False


@dataclass
class Draft:
    """A chat's messages before they are paired. `counts` has the keys of the remarks to make."""

    title: str = ""
    messages: list[Said] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, content: Any, calls: int = 0, is_chunk: bool = False) -> None:
        role = ROLES.get(name.strip().lower())
        if role is None or role == "tool":
            self.counts["chat_skipped_tools" if role else "chat_skipped_unknown"] += 1
            return
        texts, tools = [], 0
        for part in content if isinstance(content, list) else [content]:
            match part:
                case str(text) | {"text": str(text)} | {"refusal": str(text)}:
                    texts.append(text)
                case {"type": kind} if kind in TOOL_PARTS:
                    tools += 1
                case _ if part is not None:
                    self.counts["chat_skipped_parts"] += 1
        self.counts["chat_skipped_tools"] += max(tools, calls)  # LangChain may list a call as both
        if role == "system" and self.messages and self.messages[-1].role != "system":
            self.counts["chat_moved_system"] += 1
        # Some programs send a tool's result as the user's message, but the user said nothing.
        if texts or not tools:
            self.messages.append(Said(role, "\n".join(texts), is_chunk))


def from_transcript(text: str) -> Draft:
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")  # as editors and pages leave it
    text = "\n".join(line.rstrip() for line in text.split("\n"))
    labels = [found for found in CODE_OR_LABEL.finditer(text) if found["name"]]
    labels = labels or list(LISTED_OR_HEADING.finditer(text))
    if not labels:
        raise Problem("chat_no_labels")
    draft, before = Draft(), text[: labels[0].start()].splitlines()
    draft.counts["chat_skipped_lines"] = sum(bool(line.strip()) for line in before)
    ends = [label.start() for label in labels[1:]] + [len(text)]
    for label, end in zip(labels, ends, strict=True):
        draft.add(label["name"], text[label.end() : end])
    return draft


def from_json_values(values: list[Any]) -> list[Draft]:
    """The items of a list and the lines of JSON Lines are alike: each is a chat, or a message."""
    items = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    drafts = [_chat(item) for item in items]
    if any(drafts):
        return [draft or Draft() for draft in drafts]
    if only := _from_list(items):
        return [only]
    raise Problem("chat_unknown_json")


def as_draft(item: dict[str, Any]) -> Draft | dict[str, Any]:
    """For each JSON object as it is parsed, so that a large export is never in memory whole."""
    return _chat(item) or item


def _chat(item: Any) -> Draft | None:
    match item:
        case Draft():
            return item
        case {"mapping": dict(nodes)}:
            draft: Draft | None = _from_tree(nodes, item.get("current_node"))
        case {"messages": list(messages)} | {"conversations": list(messages)}:
            draft = _from_list(messages, item.get("system"))
        case [_, *_]:
            return _from_list(item)
        case _:
            return None
    if draft:
        given = (item.get(key) for key in ("title", "id"))
        names = (str(name).strip() for name in given if isinstance(name, str | int))
        draft.title = next(filter(None, names), "")
    return draft


def _from_list(messages: list[Any], system: Any = None) -> Draft | None:
    """None if the list holds other things than messages."""
    draft, strangers = Draft(), 0
    draft.add("system", system)
    for message in messages:
        match message:
            case {"type": str(kind), "data": {"content": content} as data}:  # LangChain
                name = str(data.get("role") or kind.removesuffix("MessageChunk"))
                draft.add(name, content, _tool_calls(data), is_chunk=kind.endswith("Chunk"))
            case {"from": str(name), "value": content}:  # ShareGPT
                draft.add(name, content)
            case {"role": str(name)} if "content" in message or _tool_calls(message):  # OpenAI
                content = message.get("refusal") or message.get("content")
                draft.add(name, content, _tool_calls(message))
            case {"type": "function_call" | "function_call_output"}:
                draft.counts["chat_skipped_tools"] += 1
            case _:
                strangers += 1
    draft.counts["chat_skipped_unknown"] += strangers
    return None if messages and strangers == len(messages) else draft


def _tool_calls(message: dict[str, Any]) -> int:
    calls = message.get("tool_calls")
    return len(calls) if isinstance(calls, list) else int(bool(message.get("function_call")))


def _from_tree(mapping: dict[str, Any], current: Any) -> Draft:
    """ChatGPT keeps each edit and retry as a branch. The one on screen ends at `current`."""
    draft, branch = Draft(), []
    nodes = {key: node for key, node in mapping.items() if isinstance(node, dict)}
    if not isinstance(current, str) or current not in nodes:
        parents = {node["parent"] for node in nodes.values() if isinstance(node.get("parent"), str)}
        current = next((key for key in reversed(nodes) if key not in parents), None)
        draft.counts["chat_guessed_branch"] = 1
    # Each node is taken out as it is visited, so a loop of parents ends as a missing one does.
    while isinstance(current, str) and (node := nodes.pop(current, None)) is not None:
        branch.append(node.get("message"))
        current = node.get("parent")
    draft.counts["chat_broken_branch"] = int(current is not None)
    draft.counts["chat_skipped_branches"] = sum(bool(n.get("message")) for n in nodes.values())
    for message in filter(None, reversed(branch)):
        _add_node(draft, message)
    return draft


def _add_node(draft: Draft, message: Any) -> None:
    match message:
        case {"author": {"role": "system"}, "content": {"parts": [""]}}:
            pass  # every chat opens with this empty node, which is not worth a remark
        case {"author": {"role": "system"}}:
            draft.counts["chat_skipped_hidden"] += 1
        case {"metadata": {"is_visually_hidden_from_conversation": True}}:
            draft.counts["chat_skipped_hidden"] += 1
        case {"recipient": str(recipient)} if recipient != "all":
            draft.counts["chat_skipped_tools"] += 1
        case {"author": {"role": str(name)}, "content": {"parts": list(parts)}}:
            draft.add(name, parts)
        case {"author": {"role": "tool"}}:
            draft.counts["chat_skipped_tools"] += 1
        case {"content": {"content_type": _}}:  # code, or the model's reasoning
            draft.counts["chat_skipped_parts"] += 1
        case _:
            draft.counts["chat_skipped_unknown"] += 1
