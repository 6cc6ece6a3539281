"""The parts of a message, in other programs' files: texts, tool calls, results and the rest."""

import json
import unicodedata
from contextlib import suppress
from typing import Any

# Where a message, or a part of one, keeps its text, and the kinds of part that are text.
TEXT = ("refusal", "content", "text", "parts", "steps", "message", "value", "output")
TEXT_KINDS = (
    "", "text", "input_text", "output_text", "refusal",
    "multimodal_text", "audio_transcription",  # ChatGPT
    "message",  # Open WebUI
    "contentBlock",  # LM Studio
)  # fmt: skip

# The kinds of part that are a tool's call or its result, and where each keeps its fields.
CALL_KINDS = ("tool_use", "tool_call", "function_call", "custom_tool_call", "toolCallRequest")
RESULT_KINDS = ("tool_result", "function_call_output", "custom_tool_call_output", "toolCallResult")
CALL = ("function", "functionCall", "function_call", "tool_call")
RESULT = ("functionResponse", "function_response")
CALL_ID = ("call_id", "tool_call_id", "tool_use_id", "toolCallRequestId", "id")
ARGUMENTS = ("arguments", "args", "input", "parameters")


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


def parts_of(content: Any) -> list[Any]:
    """The texts, however they are wrapped, and whatever else there is."""
    if isinstance(content, list):
        return [part for item in content for part in parts_of(item)]
    is_text = kind_of(content) in TEXT_KINDS and not is_thought(content)
    if isinstance(content, dict) and is_text and content.keys() & TEXT:
        return parts_of(first(content, TEXT))
    return [] if content is None else [content]


def kind_of(part: Any) -> str:
    return str(first(part, ("type", "content_type")) or "")


def is_of_a_tool(part: Any) -> bool:
    """Gemini's parts have no kind."""
    return kind_of(part) in (*CALL_KINDS, *RESULT_KINDS) or bool(first(part, (*CALL, *RESULT)))


def is_a_block(part: Any) -> bool:
    """Whether it is content, as a message has it, and not a row of a tool's data."""
    is_text = kind_of(part) in ("text", "input_text") and "text" in part
    return is_text or "image" in kind_of(part) or bool(first(part, ("source.data", "file_data")))


def with_inner_fields(part: Any, names: tuple[str, ...]) -> dict[str, Any]:
    inner = first(part, names)
    return (part if isinstance(part, dict) else {}) | (inner if isinstance(inner, dict) else {})


class ToolDataTakenForAChat(Exception):
    """A tool's arguments or result may look like a chat, and so have been parsed as a `Draft`."""


def as_text(value: Any) -> str:
    try:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except TypeError:
        raise ToolDataTakenForAChat from None
    return unicodedata.normalize("NFC", text)  # as every other text of a file is


def parsed(value: Any) -> Any:
    """What a text of JSON holds. Anything else comes back as it is."""
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value
