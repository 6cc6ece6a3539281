"""An assistant's tool calls and their results, as messages that any server accepts.

A server refuses a call without its result, a result without its call, and an id that is used twice.
"""

import re
from collections import Counter
from collections.abc import Callable
from itertools import count, groupby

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
        written = [said for said in answering if said.text or said.tool]
        for role, run in groupby(written, lambda said: said.role):
            messages = list(run)
            if role == "tool":
                scratchpad += self._step(assistants, messages)
            assistants = messages if role == "assistant" else []
        if any(said.tool for said in assistants):
            return [*scratchpad, *self._step(assistants, [])], ""
        return scratchpad, self._joined(assistants)

    def _step(self, assistants: list[Said], results: list[Said]) -> list[BaseMessage]:
        """One message of the assistant's, and then a result for each of its calls."""
        calls = [said.tool for said in assistants if said.tool]
        by_id = {said.tool.call_id: n for n, said in enumerate(results) if said.tool}
        by_id.pop("", None)
        places = [by_id.pop(call.call_id, None) for call in calls]
        # Where ids do not tell, results come in the order of their calls.
        others = iter(sorted(set(range(len(results))).difference(places)))
        places = [next(others, None) if place is None else place for place in places]
        texts = [NO_RESULT if place is None else results[place].text for place in places]
        for place in others:
            calls.append(results[place].tool or Tool("", ""))
            texts.append(results[place].text)
            self._counts["chat_missing_calls"] += 1
        self._counts["chat_missing_results"] += places.count(None)

        valid = list(map(self._valid, calls))
        messages: list[BaseMessage] = [AIMessage(self._joined(assistants), tool_calls=valid)]
        for call, text in zip(valid, texts, strict=True):
            messages.append(ToolMessage(as_valid_unicode(text), tool_call_id=call["id"]))
        return messages

    def _valid(self, call: Tool) -> ToolCall:
        call_id = NOT_ALLOWED.sub("_", call.call_id)[:LONGEST_ID]
        while call_id in self._ids:
            call_id = next(self._new_ids)
        self._ids.add(call_id)
        name = NOT_ALLOWED.sub("_", call.name)[:LONGEST_TOOL_NAME] or "tool"
        return ToolCall(name=name, args=as_valid_unicode(call.arguments or {}), id=call_id)
