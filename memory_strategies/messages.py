"""LangChain has several ways to write one message. The strategies only ever see the usual one."""

import json
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    convert_to_messages,
    message_chunk_to_message,
)

USUAL = {"human", "ai", "system", "tool"}
ROLES = {"user", "human", "assistant", "ai", "system", "developer"}
ATTACHMENTS = {"image", "audio", "video", "file"}
REASONING = {"reasoning", "thinking", "redacted_thinking", "reasoning_content"}
# Where each provider says why a reply ended, and its names for the token limit.
ENDINGS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "incomplete_details")
AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens", "context_window_exceeded")

# A model reads "ñ" as it is. Written as an escape, it would take several tokens.
as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def as_usual(message: BaseMessage) -> BaseMessage:
    """A streamed reply becomes a whole one, and a `ChatMessage` takes the class of its role.

    >>> from langchain_core.messages import AIMessageChunk
    >>> as_usual(AIMessageChunk("Hi")).type, as_usual(ChatMessage("Hi", role="user")).type
    ('ai', 'human')
    """
    if message.type in USUAL:
        return message
    message = message_chunk_to_message(message)
    if not isinstance(message, ChatMessage) or message.role.lower() not in ROLES:
        return message
    fields = message.model_dump(include={"content", "name", "id", "additional_kwargs"})
    return convert_to_messages([{**fields, "role": message.role.lower()}])[0]


def was_cut(reply: BaseMessage) -> bool:
    """Whether it ran into a token limit.

    >>> was_cut(AIMessage("She is allergic to", response_metadata={"stop_reason": "max_tokens"}))
    True
    """
    ending = " ".join(str(reply.response_metadata.get(key)) for key in ENDINGS).lower()
    return any(name in ending for name in AT_THE_LIMIT)


def is_question(message: BaseMessage) -> bool:
    """Anthropic's API takes a tool's result as a user's message, but that begins no exchange."""
    return message.type == "human" and not _blocks_of_type(message, "tool_result")


def tool_calls(message: BaseMessage) -> list[Any]:
    """Those whose arguments could not be read are sent back to the model too."""
    if not isinstance(message, AIMessage):
        return []
    calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    for block in _blocks_of_type(message, "tool_use"):  # LangChain may list a call in both ways
        call = {"name": block.get("name"), "args": block.get("input"), "id": block.get("id")}
        if call["id"] not in [listed["id"] for listed in calls]:
            calls.append(call)
    return calls


def with_results_unwrapped(message: BaseMessage) -> BaseMessage:
    """In the place of each `tool_result` block, the texts and images that it holds."""
    if not _blocks_of_type(message, "tool_result"):
        return message
    content: list[Any] = []
    for block in message.content:
        match block:
            case {"type": "tool_result", "content": list(held)}:
                content += held
            case {"type": "tool_result", **result}:
                content.append(str(result.get("content") or ""))
            case _:
                content.append(block)
    return message.model_copy(update={"content": content})


def _blocks_of_type(message: BaseMessage, kind: str) -> list[dict[str, Any]]:
    if isinstance(message.content, str):
        return []
    return [b for b in message.content if isinstance(b, dict) and b.get("type") == kind]


def other_blocks(message: BaseMessage) -> list[Any]:
    """What a message holds that is neither text nor a tool call, such as an image."""
    if isinstance(message.content, str):
        return []
    blocks: list[Any] = [block.get("value", block) for block in message.content_blocks]
    return [b for b in blocks if b.get("type") not in ("text", "tool_call", "tool_use")]


def reasoning_blocks(message: BaseMessage) -> list[Any]:
    return [block for block in other_blocks(message) if block.get("type") in REASONING]


def in_words(message: BaseMessage) -> str:
    """All of a message as text. `message.text` leaves out its tool calls and its attachments.

    >>> in_words(AIMessage("", tool_calls=[{"name": "dose", "args": {"kg": 20}, "id": "1"}]))
    'dose({"kg": 20})'
    """
    if isinstance(message.content, str):
        return with_calls(message.content, message)
    message = with_results_unwrapped(message)
    attached = [f"[{b['type']}]" for b in other_blocks(message) if b.get("type") in ATTACHMENTS]
    return with_calls(" ".join(filter(None, [str(message.text), *attached])), message)


def with_calls(text: str, message: BaseMessage) -> str:
    """The text, and then each of the message's tool calls."""
    for call in tool_calls(message):
        text += f"{' ' if text else ''}{call_in_words(call)}"
    return text


def call_in_words(call: Any) -> str:
    return f"{call['name']}({as_json(call['args'])})"


def comparable(messages: Iterable[BaseMessage]) -> list[tuple[object, ...]]:
    """For comparing messages. One that is given as a text gets a new id on each call."""
    return [(message.type, message.content, in_words(message)) for message in messages]
