"""Chats that are a list or a tree of objects. Programs differ in little but their names."""

import re
from typing import Any

from demo.exchange.chats.draft import TEXT, Draft, Said, first, is_thought, role_called
from demo.exchange.chats.transcripts import from_transcript

# Of a chat. Its messages may be under one of these names, or under several in turn.
HISTORY = ("history", "chat_history")  # LangChain's memories, which may hold a transcript
MESSAGES = (
    *HISTORY, "messages", "mapping", "chat_messages", "messagesTree", "conversations", "responses",
    "conversation", "contents", "input", "chunks", "chunkedPrompt", "chat", "values",
    "channel_values",
)  # fmt: skip
TITLE = ("title", "name", "conversation.title", "id", "conversation_id")
SYSTEM = (
    "system", "params.system", "systemPrompt", "systemInstruction", "system_instruction",
    "instructions",
)  # fmt: skip
BRANCH_END = (
    "current_node", "currentId", "current_leaf_message_uuid", "conversation.leaf_response_id",
)  # fmt: skip
# Of what a chain returns.
QUESTION = ("input", "question", "human_input", "query")
ANSWER = ("response", "output", "answer", "text")
# Of a message.
WRAPPER = ("message", "data", "kwargs", "response")
ROLE = ("role", "author.role", "from", "sender")
ID = ("id", "uuid", "messageId", "response_id", "_id")
PARENT = ("parent", "parentId", "parentMessageId", "parent_message_uuid", "parent_response_id")

THINKING = re.compile(r'\A\s*+<(think|details(?= type="reasoning"))\b.*?</\1>', re.DOTALL)
Message = dict[str, Any]


def as_chat(item: dict[str, Any]) -> Draft | list[Draft] | dict[str, Any]:
    """For each object as it is parsed, so that a large export is never in memory whole."""
    if "role" in item or item.keys().isdisjoint(MESSAGES):
        return item
    found = [chats for name in MESSAGES if name in item and (chats := _held_in(item, name))]
    if not found:
        return item
    chats = next((chats for chats in found if chats[1:] or chats[0].messages), found[0])
    if chats[1:]:
        return chats
    [draft], system = chats, Draft()
    title = first(item, TITLE)
    draft.title = draft.title or (str(title).strip() if isinstance(title, str | int) else "")
    # Only Chatbot UI, which has folders, means the system prompt by "prompt".
    system.add("system", first(item, (*SYSTEM, "prompt") if "folderId" in item else SYSTEM))
    if system.messages and system.messages[0].text and system.messages[0] not in draft.messages[:1]:
        draft.messages[:0] = system.messages
    if exchange := exchange_in(item):
        draft.messages += exchange
    return draft


def chats_in(value: Any, branch_end: Any = None) -> list[Draft]:
    """A list is of messages, or else of chats, with an empty one for any item that is none."""
    if isinstance(value, Draft):
        return [value]
    if not isinstance(value, list):
        return []
    if draft := _from_messages(value, branch_end):
        return [draft]
    inner = [chats_in(item) for item in value]
    return [draft for chats in inner for draft in chats or [Draft()]] if any(inner) else []


def exchange_in(result: Any) -> list[Said]:
    question, answer = first(result, QUESTION), first(result, ANSWER)
    if isinstance(question, str) and isinstance(answer, str):
        return [Said("user", question), Said("assistant", answer)]
    return []


def _held_in(item: dict[str, Any], name: str) -> list[Draft]:
    match item[name]:
        case str(text) if name in HISTORY:
            draft = from_transcript(text)
            return [draft] if draft.messages or exchange_in(item) else []
        case dict(by_id) if by_id:
            nodes = [node | {"key": key} for key, node in by_id.items() if isinstance(node, dict)]
            return chats_in(nodes or None, first(item, BRANCH_END))
        case other:
            return chats_in(other, first(item, BRANCH_END))


def _from_messages(items: list[Any], branch_end: Any) -> Draft | None:
    """None if the list holds other things than messages."""
    items, draft = _unpaired(items), Draft()
    if items and not any(isinstance(item, dict) for item in items):
        return None
    messages = [_unwrapped(item) for item in _with_children(items)]
    if items and not any(map(_speaker, messages)):
        return None
    for message in _branch_in_use(messages, branch_end, draft):
        _add(message, draft)
    return draft


def _unpaired(items: list[Any]) -> list[Any]:
    """A pair is LangChain's (role, text), or Gradio's (question, reply)."""
    pairs = [item for item in items if isinstance(item, list) and len(item) == 2]
    if len(pairs) < len(items) or not any(isinstance(one, str) for pair in pairs for one in pair):
        return items
    if all(isinstance(name, str) and role_called(name) for name, _ in pairs):
        return [{"role": name, "content": text} for name, text in pairs]
    sides = (side for pair in pairs for side in zip(("user", "assistant"), pair, strict=True))
    return [{"role": role, "content": text} for role, text in sides if text is not None]


def _with_children(items: list[Any]) -> list[Any]:
    """LibreChat can put each message inside the one before."""
    found, waiting = [], items[::-1]
    while waiting:
        found.append(item := waiting.pop())
        if isinstance(children := first(item, ("children",)), list):
            waiting += [child for child in children[::-1] if isinstance(child, dict)]
    return found


def _unwrapped(item: Any) -> Message:
    match item:
        case {"versions": list(versions), "currentlySelected": int(chosen)}:  # LM Studio
            return _unwrapped(dict(enumerate(versions)).get(chosen))
        case {"isCreatedByUser": bool(by_user)}:  # LibreChat, whose sender is a model's name
            return {**item, "role": "user" if by_user else "assistant"}
        case {"lc": _, "id": [*_, kind], "kwargs": dict(fields)}:  # LangChain's dumpd
            return fields | {"type": kind}
        case dict():
            inner = first(item, WRAPPER)
            return item | inner if isinstance(inner, dict) else item
    return {}


def _speaker(message: Message) -> str:
    """A `type` is a role only if it is a known one."""
    for name in (first(message, ROLE), message.get("type")):
        if isinstance(name, str) and role_called(name):
            return name
    name = first(message, ROLE)
    return name if isinstance(name, str) and message.keys() & TEXT else ""


def _branch_in_use(messages: list[Message], end: Any, draft: Draft) -> list[Message]:
    """An edit or a retry starts a branch. The one on screen is followed back from its end."""
    ids = [str(first(message, ("key", *ID)) or place) for place, message in enumerate(messages)]
    named = [str(first(message, PARENT) or "") for message in messages]
    if set(named).isdisjoint(ids):
        return messages
    # A message that has no field for its parent follows the one before.
    parents = {
        key: parent if message.keys() & PARENT else before
        for key, parent, before, message in zip(ids, named, ["", *ids], messages, strict=False)
    }
    left, branch, inner = dict(zip(ids, messages, strict=True)), [], set(parents.values())
    is_told = str(end) in left
    key = str(end) if is_told else next((key for key in ids[::-1] if key not in inner), ids[-1])
    while key in left:  # each is taken out as it is visited, so a loop ends as a gap does
        branch.append(left.pop(key))
        key = parents[key]
    others = sum(bool(_speaker(message)) for message in left.values())
    draft.counts["chat_guessed_branch"] = int(others > 0 and not is_told)
    draft.counts["chat_broken_branch"] = int(key not in ("", named[0]))
    draft.counts["chat_skipped_branches"] = others
    return branch[::-1]


def _add(message: Message, draft: Draft) -> None:
    match message:
        case {"message": None} | {"author": {"role": "system"}, "content": {"parts": [""]}}:
            pass  # ChatGPT opens every chat with these empty nodes, which are not worth a remark
        case {"author": {"role": "system"}}:
            draft.counts["chat_skipped_hidden"] += 1
        case {"metadata": {"is_visually_hidden_from_conversation": True}}:
            draft.counts["chat_skipped_hidden"] += 1
        case {"recipient": str(recipient)} if recipient != "all":
            draft.counts["chat_skipped_tools"] += 1
        case _ if is_thought(message) or message.get("type") == "reasoning":
            draft.counts["chat_skipped_parts"] += 1
        case _ if name := _speaker(message):
            content = first(message, TEXT)
            if isinstance(content, str) and role_called(name) == "assistant":
                content, thoughts = THINKING.subn("", content)
                draft.counts["chat_skipped_parts"] += thoughts
            calls = _how_many(message, ("tool_calls", "function_call"))
            draft.add(name, content, calls, is_chunk=str(message.get("type")).endswith("Chunk"))
            draft.counts["chat_skipped_parts"] += _how_many(message, ("attachments", "files"))
        case _:
            draft.counts["chat_skipped_unknown"] += 1


def _how_many(message: Message, names: tuple[str, ...]) -> int:
    found = first(message, names)
    return len(found) if isinstance(found, list) else int(bool(found))
