"""An assistant's tool calls and their results, as messages that any server accepts.

A server refuses a call without its result, a result without its call, and an id that is used twice.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from itertools import count, groupby
from operator import attrgetter

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from demo.formats.chats.draft import Said, Tool
from demo.storage.journal import as_valid_unicode

NO_RESULT = "[no result in the file]"
NOT_ALLOWED = re.compile(r"[^\w-]", re.ASCII)  # in a tool's name, or in a call's id
LONGEST_ID, LONGEST_TOOL_NAME = 40, 64


class Scratchpads:
    """For the turns of one chat. `joined` makes one text of consecutive messages."""

    def __init__(self, counts: Counter[str], joined: Callable[[list[Said]], str]) -> None:
        self._counts, self._joined = counts, joined
        self._ids = {""}
        self._new_ids = (f"call_{number}" for number in count(1))

    def of(self, answering: list[Said]) -> tuple[list[BaseMessage], str]:
        """The scratchpad of all that followed a question, and the reply that ends it, if any."""
        scratchpad: list[BaseMessage] = []
        assistants: list[Said] = []
        for role, run in groupby(self._usable(answering), lambda said: said.role):
            messages = list(run)
            if role == "tool":
                scratchpad += self._step(assistants, messages)
            assistants = messages if role == "assistant" else []
        reply_start = max((n + 1 for n, said in enumerate(assistants) if said.tool), default=0)
        if reply_start:  # these calls have no results
            scratchpad += self._step(assistants[:reply_start], [])
        return scratchpad, self._joined(assistants[reply_start:])

    def _usable(self, answering: list[Said]) -> list[Said]:
        """Before any call, a result counts only if it says something that the assistant answers."""
        written = [said for said in answering if said.text or said.tool]
        replies = [place for place, said in enumerate(written) if said.role == "assistant"]
        usable, has_called = [], False
        for place, said in enumerate(written):
            has_called |= said.role == "assistant" and said.tool is not None
            is_answered = bool(replies) and place < replies[-1]
            if said.role == "assistant" or has_called or (said.text and is_answered):
                usable.append(said)
            else:
                self._counts["chat_skipped_tools"] += 1
        return usable

    def _step(self, assistants: list[Said], results: list[Said]) -> list[BaseMessage]:
        """One message of the assistant's, and then a result for each of its calls."""
        calls = [said.tool for said in assistants if said.tool]
        if not calls:
            calls = [said.tool for said in results if said.tool]
            self._counts["chat_missing_calls"] += len(calls)
        texts = _results_by_call(calls, results)
        self._counts["chat_missing_results"] += len(calls) - len(texts)
        self._counts["chat_joined"] += len(results) - len(texts)

        valid = list(map(self._valid, calls))
        messages: list[BaseMessage] = [AIMessage(self._joined(assistants), tool_calls=valid)]
        for place, call in enumerate(valid):
            text = as_valid_unicode("\n\n".join(texts.get(place, [NO_RESULT])))
            messages.append(ToolMessage(text, tool_call_id=call["id"]))
        return messages

    def _valid(self, call: Tool) -> ToolCall:
        call_id = NOT_ALLOWED.sub("_", call.call_id)[:LONGEST_ID]
        while call_id in self._ids:
            call_id = next(self._new_ids)
        self._ids.add(call_id)
        name = NOT_ALLOWED.sub("_", call.name)[:LONGEST_TOOL_NAME] or "tool"
        return ToolCall(name=name, args=as_valid_unicode(call.arguments or {}), id=call_id)


def _results_by_call(calls: list[Tool], results: list[Said]) -> dict[int, list[str]]:
    """A result goes to the call with its id, or else its name, or else to the next one."""
    texts: dict[int, list[str]] = {}
    for key in (attrgetter("call_id"), attrgetter("name"), lambda tool: "any"):
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for place, call in enumerate(calls):
            if key(call) and place not in texts:
                waiting[key(call)].append(place)
        unclaimed = []
        for result in results:
            if places := waiting[key(result.tool)]:
                texts[places.popleft()] = [result.text]
            else:
                unclaimed.append(result)
        results = unclaimed
    if results:  # ChatGPT may give one call several
        texts[len(calls) - 1] += [result.text for result in results]
    return texts
