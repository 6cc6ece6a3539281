"""LangChain's messages in the form in which a chat API takes them, which the log keeps too.

The content of every message in the lab is one text, never a list of blocks.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, cast

from langchain_core.messages import (
    BaseMessage,
    ChatMessage,
    ToolMessage,
    convert_to_messages,
    convert_to_openai_messages,
)
from pydantic import PlainSerializer, PlainValidator

from memory_strategies.messages import in_words, tool_calls
from memory_strategies.tokens import role_of

API_ROLES = ("system", "developer", "user", "assistant", "tool")
MessageKey = tuple[str, ...]


def to_dict(message: BaseMessage) -> dict[str, Any]:
    """
    >>> to_dict(ToolMessage("INR 2.4", tool_call_id="1"))
    {'role': 'tool', 'tool_call_id': '1', 'content': 'INR 2.4'}
    """
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.content}
    if tool_calls(message):  # as ChatOpenAI sends it
        return convert_to_openai_messages([message])[0] | {"content": message.content or None}
    if message.name:
        return convert_to_openai_messages([message])[0]
    # The result is the same for a plain message, in a small part of the time.
    return {"role": role_of(message), "content": message.content}


def from_dict(fields: dict[str, Any]) -> BaseMessage:
    """A role that no API has stays as it is, since another program's file may hold one."""
    role, content = fields["role"], fields["content"] or ""
    if not (isinstance(role, str) and isinstance(content, str)):
        raise ValueError("a message's role and content must be texts")
    if role not in API_ROLES or (role == "tool" and "tool_call_id" not in fields):
        return ChatMessage(content=content, role=role)
    return convert_to_messages([fields | {"content": content}])[0]


def _as_messages(given: Iterable[BaseMessage | dict[str, Any]]) -> list[BaseMessage]:
    return [from_dict(one) if isinstance(one, dict) else one for one in given]


# A pydantic field of messages, which are stored as `to_dict` writes them.
MessageList = Annotated[
    list[BaseMessage],
    PlainValidator(_as_messages),
    PlainSerializer(lambda messages: list(map(to_dict, messages))),
]


def key_of(message: BaseMessage) -> MessageKey:
    """It is equal for two messages that are sent alike, whatever their ids."""
    return tuple(map(str, to_dict(message).values()))


def count_key(message: BaseMessage) -> MessageKey:
    """It is equal for two messages that have the same tokens. A tool call's id has none."""
    if message.type == "tool" or tool_calls(message):
        return role_of(message), in_words(message)
    return key_of(message)


def texts_of(messages: Iterable[BaseMessage]) -> list[str]:
    """With their tool calls. `in_words` alone is too slow for a scoreboard's million messages."""
    any_kind = cast(Iterable[Any], messages)
    return [in_words(m) if m.type == "ai" and m.tool_calls else m.content for m in any_kind]


def as_pairs(messages: Sequence[BaseMessage]) -> list[tuple[str, str]]:
    """Each one's role and text. A tool call is text too."""
    return list(zip(map(role_of, messages), texts_of(messages), strict=True))


def common_prefix_length(one: Sequence[object], other: Sequence[object]) -> int:
    """
    >>> common_prefix_length("memory", "member")
    3
    """
    for place, (own, theirs) in enumerate(zip(one, other, strict=False)):
        if own != theirs:
            return place
    return min(len(one), len(other))
