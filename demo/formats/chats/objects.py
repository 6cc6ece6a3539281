"""Chats that are a list or a tree of objects. Programs differ in little but their names."""

import re
from typing import Any

from demo.formats.chats.draft import Draft, Said, role_called
from demo.formats.chats.parts import (
    CALL_KINDS,
    RESULT_KINDS,
    TEXT,
    as_text,
    first,
    is_of_a_tool,
    is_thought,
    kind_of,
    parsed,
    parts_of,
)
from demo.formats.chats.transcripts import from_transcript

# Of a chat. Its messages may be under one of these names, or under several in turn.
HISTORY = ("history", "chat_history")  # LangChain's memories, which may hold a transcript
MESSAGES = (
    *HISTORY, "messages",
    "traj",  # an agent's run, in benchmarks such as tau-bench
    "values", "channel_values",  # LangGraph
    "input", "contents",  # requests to Responses and to Gemini
    "conversations", "conversation",  # ShareGPT, LMSYS
    "mapping", "chat_messages", "responses",  # ChatGPT, Claude, Grok
    "chunkedPrompt", "chunks", "chat", "messagesTree",  # AI Studio (two), Open WebUI, LibreChat
)  # fmt: skip
TITLE = ("title", "name", "conversation.title", "id", "conversation_id")
SYSTEM = (
    "system", "instructions", "systemPrompt", "params.system", "options.promptPrefix",
    "systemInstruction", "system_instruction", "config.system_instruction",
)  # fmt: skip
TOOLS = ("tools", "functions", "config.tools")
BRANCH_END = (
    "current_node", "currentId", "current_leaf_message_uuid", "conversation.leaf_response_id",
)  # fmt: skip
# Of what a chain returns.
QUESTION = ("input", "question", "human_input", "query")
ANSWER = ("response", "output", "answer", "text")
# Of a message.
WRAPPER = ("message", "data", "kwargs", "response")  # ChatGPT, LangChain (two), Grok
SPEAKER = ("role", "author.role", "from", "sender")
ID = ("id", "uuid", "messageId", "response_id", "_id")
CALLS = (
    "tool_calls", "function_call", "invalid_tool_calls",
    "additional_kwargs.tool_calls", "additional_kwargs.function_call",
)  # fmt: skip
PARENT = ("parent", "parentId", "parentMessageId", "parent_message_uuid", "parent_response_id")

THINKING = re.compile(r'\A\s*+<details type="reasoning".*?</details>', re.DOTALL)  # Open WebUI's
Message = dict[str, Any]


def as_chat(item: dict[str, Any]) -> Draft | list[Draft] | dict[str, Any]:
    """The chat or chats that an object holds, or else the object itself.

    The parser calls this on each object, innermost first, so that a large export is never in memory
    whole. So a field of `item` may be a `Draft` already.
    """
    if "role" in item or item.keys().isdisjoint(MESSAGES) or kind_of(item) in CALL_KINDS:
        return item
    found = [chats for name in MESSAGES if name in item and (chats := _facts_found_in(item, name))]
    if not found:
        return item
    chats = next((chats for chats in found if any(chat.messages for chat in chats)), found[0])
    if len(chats) > 1:
        return chats
    draft, title = chats[0], first(item, TITLE)
    draft.title = draft.title or (str(title).strip() if isinstance(title, str | int) else "")
    _add_system(item, draft)
    match parsed(first(item, TOOLS)):
        case [dict(), *_] as definitions:  # and not a list of their names
            draft.tools = f"Tools: {as_text(definitions)}"
    if exchange := exchange_in(item):
        # A buffer returns its own list of messages, to which it has added this exchange by now.
        is_in_it = isinstance(first(item, HISTORY), list) and draft.messages[-2:] == exchange
        draft.messages += [] if is_in_it else exchange
        draft.is_one_call = True
    return draft


def with_chats(value: Any) -> Any:
    """Applies `as_chat` to a value that is parsed already, but to nothing inside a message."""
    if isinstance(value, list):
        return list(map(with_chats, value))
    if not isinstance(value, dict) or _speaker(_unwrapped(value)):
        return value
    return as_chat({key: one if key in TOOLS else with_chats(one) for key, one in value.items()})


def chats_in(value: Any, branch_end: Any = None) -> list[Draft]:
    """A list is of messages, or else of chats, with an empty one for any item that is none."""
    if isinstance(value, Draft):
        return [value]
    if isinstance(value, dict):  # such as a program's histories, by their session ids
        return [inner for inner in value.values() if isinstance(inner, Draft)]
    if not isinstance(value, list):
        return []
    if draft := _from_messages(value, branch_end):
        return [draft]
    inner = [chats_in(item) for item in value]
    return [draft for chats in inner for draft in chats or [Draft()]] if any(inner) else []


def exchange_in(result: Any) -> list[Said]:
    """Of a chain's result. If the question has a name of its own, it is the only other text."""
    if not isinstance(answer := first(result, ANSWER), str):
        return []
    others = [text for name, text in result.items() if name not in (*HISTORY, *ANSWER)]
    question = first(result, QUESTION) or (others[0] if len(others) == 1 else None)
    return [Said("user", question), Said("assistant", answer)] if isinstance(question, str) else []


def _add_system(item: dict[str, Any], draft: Draft) -> None:
    """Only Chatbot UI, which has folders, means the system prompt by "prompt"."""
    given = Draft()
    given.add("system", first(item, (*SYSTEM, "prompt") if "folderId" in item else SYSTEM))
    draft.messages[:0] = [
        said for said in given.messages if said.text and said not in draft.messages
    ]


def _facts_found_in(item: dict[str, Any], name: str) -> list[Draft]:
    match item[name]:
        case str(text) if name in HISTORY:
            draft = from_transcript(text)
            if text and not any(said.role == "assistant" for said in draft.messages):
                draft.messages = []  # it is a summary, or its assistant has a name of its own
                draft.counts["chat_skipped_unknown"] += 1
            return [draft] if draft.messages or draft.strangers or exchange_in(item) else []
        case dict(by_id) if by_id:
            nodes = [node | {"key": key} for key, node in by_id.items() if isinstance(node, dict)]
            return chats_in(nodes or None, first(item, BRANCH_END))
        case other:
            return chats_in(other, first(item, BRANCH_END))


def _from_messages(items: list[Any], branch_end: Any) -> Draft | None:
    """None if the list holds other things than messages."""
    items, draft = _with_pairs_split(items), Draft()
    if items and not any(isinstance(item, dict) for item in items):
        return None  # the next check would say so too, but slowly on a long list of numbers
    messages = [_unwrapped(item) for item in _with_children(items)]
    if items and not any(map(_speaker, messages)):
        return None
    for message in _branch_in_use(messages, branch_end, draft):
        _add(message, draft)
    return draft


def _with_pairs_split(items: list[Any]) -> list[Any]:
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
            return _unwrapped(versions[chosen]) if 0 <= chosen < len(versions) else {}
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
    named = first(message, SPEAKER)
    for name in (named, message.get("type")):
        if isinstance(name, str) and role_called(name):
            return name
    return named if isinstance(named, str) and message.keys() & TEXT else ""


def _branch_in_use(messages: list[Message], end: Any, draft: Draft) -> list[Message]:
    """An edit or a retry starts a branch. The one on screen is followed back from its end.

    question ── first reply
             └─ second reply ── next question ── `end`
    """
    ids = [str(first(message, ("key", *ID)) or place) for place, message in enumerate(messages)]
    links = [str(first(message, PARENT) or "") for message in messages]
    if set(links).isdisjoint(ids):
        return messages
    parents = dict(zip(ids, links, strict=True))
    unvisited, answered = dict(zip(ids, messages, strict=True)), set(links)
    last_leaf = next((key for key in reversed(ids) if key not in answered), ids[-1])
    end_is_given = str(end) in unvisited
    key, branch = str(end) if end_is_given else last_leaf, []
    while key in unvisited:  # so a loop of parents ends as a gap does
        branch.append(unvisited.pop(key))
        key = parents[key]
    others = sum(bool(_speaker(message)) for message in unvisited.values())
    draft.counts["chat_guessed_branch"] = int(others > 0 and not end_is_given)
    draft.counts["chat_broken_branch"] = int(key not in ("", links[0]))  # roots may name a dummy
    draft.counts["chat_skipped_branches"] = others
    return branch[::-1]


def _add(message: Message, draft: Draft) -> None:
    match message:
        case {"message": None} | {"author": {"role": "system"}, "content": {"parts": [""]}}:
            pass  # ChatGPT opens every chat with these empty nodes, which are not worth a remark
        case {"author": {"role": "system"}}:
            draft.counts["chat_skipped_hidden"] += 1
        case {"author": {"role": "tool"}, "content": dict(output)}:  # hidden or not, it was sent
            result = first(output, (*TEXT, "result"))
            parts = result if isinstance(result, list) else [result]
            blocks = [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]
            draft.add_result(message | {"content": blocks if result else ""})
        case {"metadata": {"is_visually_hidden_from_conversation": True}}:
            draft.counts["chat_skipped_hidden"] += 1
        case {"recipient": str(recipient)} if recipient != "all":
            written = parts_of(first(message.get("content"), TEXT))
            draft.add_call({"name": recipient, "input": "\n".join(map(as_text, written))})
        case {"from": "function_call", "value": value}:  # ShareGPT
            draft.add("assistant", None, parsed(value))
        case _ if kind_of(message) in (*CALL_KINDS, *RESULT_KINDS):  # an item of Responses
            draft.add_tool_part(message)
        case _ if is_thought(message) or message.get("type") == "reasoning":
            draft.counts["chat_skipped_parts"] += 1
        case _ if _is_one_result(message):
            draft.add_result(message)
        case _ if name := _speaker(message):
            content = first(message, TEXT)
            if isinstance(content, str) and role_called(name) == "assistant":
                content, thoughts = THINKING.subn("", content)
                draft.counts["chat_skipped_parts"] += thoughts
            is_chunk = str(message.get("type")).endswith("Chunk")
            draft.add(name, content, first(message, CALLS), is_chunk)
            draft.counts["chat_skipped_parts"] += _how_many(message, ("attachments", "files"))
        case _:
            draft.counts["chat_skipped_unknown"] += 1


def _is_one_result(message: Message) -> bool:
    """Gemini's message from a tool lists its results as parts."""
    is_a_tools = role_called(_speaker(message)) == "tool"
    return is_a_tools and not any(map(is_of_a_tool, parts_of(first(message, TEXT))))


def _how_many(message: Message, names: tuple[str, ...]) -> int:
    found = first(message, names)
    return len(found) if isinstance(found, list) else int(bool(found))
