"""How the log stays short: each message stands once, and events refer to it by id.

A buffer's prompt is its last prompt and a little more, so a call names an earlier call whose first
messages it repeats, and lists only the rest.
"""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage
from pydantic import BeforeValidator, PlainSerializer, PlainValidator

from demo.models.call import Call
from demo.models.messages import (
    MessageKey,
    common_prefix_length,
    count_key,
    from_dict,
    key_of,
    to_dict,
)

RECENT_CALLS = 24
MOST_LOST = 20_000  # messages of one prompt
LOST = ChatMessage(content="[…]", role="lost")  # stands for a message that was in a damaged entry


class LoggedPrompt(NamedTuple):
    message_ids: list[str]
    message_tokens: list[int]
    tokenizer: str


class Packer:
    def __init__(self) -> None:
        self.messages: dict[str, BaseMessage] = {}  # by id
        self.token_counts: dict[str, dict[MessageKey, int]] = defaultdict(dict)  # by tokenizer
        self.new: dict[str, dict[str, Any]] = {}  # messages first met in the entry being packed
        self.has_gaps = False  # an entry was damaged, so others may refer to what is not there
        self._ids: dict[MessageKey, str] = {}
        self._prompts: dict[str, LoggedPrompt] = {}  # by the id of the call
        self._recent_calls: deque[str] = deque(maxlen=RECENT_CALLS)

    def take_messages(self, new_messages: dict[str, dict[str, Any]]) -> None:
        for message_id, fields in new_messages.items():
            if message_id not in self.messages:
                message = self.messages[message_id] = from_dict(fields)
                self._ids.setdefault(key_of(message), message_id)

    def take_counts(
        self, messages: Sequence[BaseMessage], tokens: Sequence[int], tokenizer: str
    ) -> None:
        for message, count in zip(messages, tokens, strict=True):
            self.token_counts[tokenizer].setdefault(count_key(message), count)

    def pack_message(self, message: BaseMessage) -> str:
        message_id = self._id_of(message)
        if message_id not in self.messages:
            self.new[message_id] = to_dict(message)
        return message_id

    def pack_call(self, call: Call) -> dict[str, Any]:
        packed = call.model_dump(mode="json", exclude={"messages"}, exclude_defaults=True)
        base, repeated_count = self._longest_prefix(call)
        if repeated_count:
            packed["starts_as"] = {"call": base, "messages": repeated_count}
        packed["messages"] = list(map(self.pack_message, call.messages[repeated_count:]))
        packed["message_tokens"] = call.message_tokens[repeated_count:]
        reply_id = self._id_of(AIMessage(call.reply))
        if reply_id in self.new or reply_id in self.messages:
            packed["reply"] = {"message": reply_id}
        return packed

    def unpack_message(self, message_id: str) -> BaseMessage:
        return self.messages.get(message_id, LOST) if self.has_gaps else self.messages[message_id]

    def unpack_call(self, packed: dict[str, Any]) -> dict[str, Any]:
        ids, tokens, tokenizer = packed["messages"], packed["message_tokens"], packed["tokenizer"]
        self.take_counts(list(map(self.unpack_message, ids)), tokens, tokenizer)
        if prefix := packed.get("starts_as"):
            base, count = self._prompt_of(prefix["call"]), prefix["messages"]
            ids, tokens = base.message_ids[:count] + ids, base.message_tokens[:count] + tokens
        self._prompts[packed["id"]] = LoggedPrompt(ids, tokens, tokenizer)
        self._recent_calls.append(packed["id"])

        reply = packed.get("reply", "")
        if isinstance(reply, dict):
            reply = self.unpack_message(reply["message"]).content
        messages = list(map(self.unpack_message, ids))
        return packed | {"messages": messages, "message_tokens": tokens, "reply": reply}

    def _id_of(self, message: BaseMessage) -> str:
        key = key_of(message)
        return self._ids.get(key) or hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]

    def _longest_prefix(self, call: Call) -> tuple[str, int]:
        """The recent call that shares most leading messages and counts with this one."""
        own = list(zip(map(self._id_of, call.messages), call.message_tokens, strict=True))
        best, best_count = "", 0
        for call_id in self._recent_calls:
            ids, tokens, tokenizer = self._prompts[call_id]
            count = common_prefix_length(own, list(zip(ids, tokens, strict=True)))
            if tokenizer == call.tokenizer and count > best_count:
                best, best_count = call_id, count
        return best, best_count

    def _prompt_of(self, call_id: str) -> LoggedPrompt:
        if self.has_gaps and call_id not in self._prompts:
            return LoggedPrompt([""] * MOST_LOST, [0] * MOST_LOST, "")
        return self._prompts[call_id]


# Pydantic hands these the Packer as its `context`.
PackedMessage = Annotated[
    BaseMessage,
    PlainValidator(lambda id_, info: info.context.unpack_message(id_) if info.context else id_),
    PlainSerializer(lambda value, info: info.context.pack_message(value)),
]
PackedCall = Annotated[
    Call,
    PlainSerializer(lambda value, info: info.context.pack_call(value)),
    BeforeValidator(lambda value, info: info.context.unpack_call(value) if info.context else value),
]
