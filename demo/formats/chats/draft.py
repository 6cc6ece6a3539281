"""A chat's messages as they are found, before they are paired."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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

# Where a message, or a part of one, keeps its text, and the kinds of part that are text.
TEXT = ("refusal", "content", "text", "parts", "steps", "message", "value", "output")
TEXT_KINDS = (
    "", "text", "input_text", "output_text", "refusal",
    "multimodal_text", "audio_transcription",  # ChatGPT
    "message",  # Open WebUI
    "contentBlock",  # LM Studio
)  # fmt: skip


class Said(NamedTuple):
    role: str  # user, assistant or system
    text: str
    is_chunk: bool = False


@dataclass
class Draft:
    """`counts` has the keys of the remarks to make, and `strangers` the names with no role."""

    title: str = ""
    messages: list[Said] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    strangers: list[str] = field(default_factory=list)
    is_one_call: bool = False  # a chain's result: some history, and then one new exchange

    def add(self, name: str, content: Any, calls: int = 0, is_chunk: bool = False) -> None:
        role = role_called(name)
        if role is None or role == "tool":
            self.counts["chat_skipped_tools" if role else "chat_skipped_unknown"] += 1
            self.strangers += [] if role else [name]
            return
        parts = _parts(content)
        texts = [part for part in parts if isinstance(part, str)]
        tools = sum(map(_is_of_a_tool, parts))
        self.counts["chat_skipped_parts"] += len(parts) - len(texts) - tools
        self.counts["chat_skipped_tools"] += max(tools, calls)  # LangChain may list a call as both
        if role == "system" and self.messages and self.messages[-1].role != "system":
            self.counts["chat_moved_system"] += 1
        # Some programs send a tool's result as the user's message, but the user said nothing.
        if texts or not tools:
            self.messages.append(Said(role, "\n".join(texts), is_chunk))


def role_called(name: str) -> str | None:
    """
    >>> [role_called(name) for name in ("Usuaria", "AIMessageChunk", "Irene")]
    ['user', 'assistant', None]
    """
    return ROLES.get(name.strip().lower().removesuffix("chunk").removesuffix("message"))


def first(item: Any, names: tuple[str, ...]) -> Any:
    """What the first of these names holds, passing over empty ones. A dot steps inside.

    >>> first({"role": "", "author": {"role": "user"}}, ("role", "author.role"))
    'user'
    """
    for name in names:
        found = item
        for step in name.split("."):
            found = found.get(step) if isinstance(found, dict) else None
        if found:
            return found
    return None


def is_thought(part: Any) -> bool:
    """Gemini flags a part that is thinking. A `thought` that is a text stands beside a reply."""
    is_flagged = first(part, ("thought", "isThought")) is True
    return is_flagged or first(part, ("style.type",)) == "thinking"


def _parts(content: Any) -> list[Any]:
    """The texts, however they are wrapped, and whatever else there is."""
    if isinstance(content, list):
        return [part for item in content for part in _parts(item)]
    is_text = _kind(content) in TEXT_KINDS and not is_thought(content)
    if isinstance(content, dict) and is_text and content.keys() & TEXT:
        return _parts(first(content, TEXT))
    return [] if content is None else [content]


def _kind(part: Any) -> str:
    return str(first(part, ("type", "content_type")) or "")


def _is_of_a_tool(part: Any) -> bool:
    gemini = ("functionCall", "functionResponse", "function_call", "function_response")
    return "tool" in _kind(part) or "function" in _kind(part) or bool(first(part, gemini))
