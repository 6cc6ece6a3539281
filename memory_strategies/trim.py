"""Trim: send as many messages as fit in a budget, with LangChain's `trim_messages`.

Keeps: the last (or first) messages that fit. Loses: the rest; one long message can push all out.
Costs: never more than `max_tokens`, which covers the whole prompt.
Matches: trim_messages, the successor of ConversationTokenBufferMemory.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import dropwhile
from typing import Any, Literal

from langchain_core.messages import BaseMessage, trim_messages
from pydantic import Field

from memory_strategies.messages import is_question, reasoning_blocks, tool_calls
from memory_strategies.search.words import UNSPACED
from memory_strategies.strategy import Conversation, Slider, Strategy

USUAL_BUDGETS = {"tokens": 450, "messages": 8}
# A word with its spaces, or three letters of a script that has none.
WORD = re.compile(rf"\s*(?:[^\s{UNSPACED}]+|\S{{1,3}})\s*")


class BudgetTooSmall(ValueError):
    def __init__(self, needed: int, budget: int) -> None:
        self.needed, self.budget = needed, budget
        super().__init__(f"The prompt needs {needed} with no history; max_tokens is {budget}.")


class Trim(Strategy):
    name = "trim"
    label = "Trim"
    tagline = "Sends what fits in a token budget (trim_messages)."
    risk = "It forgets whatever does not fit its budget, however much it matters."
    colour = "#cc79a7"

    max_tokens: int = Field(default=450, ge=1, description="Budget for the whole prompt")
    strategy: Literal["last", "first"] = Field(default="last", description="Which end to keep")
    include_system: bool = Field(default=True, description="Always keep the system prompt")
    allow_partial: bool = Field(default=False, description="Keep part of a message")
    count_by: Literal["tokens", "messages"] = Field(
        default="tokens", description="What the budget counts"
    )

    def prompt(self, conversation: Conversation) -> list[BaseMessage]:
        system, question = list(conversation.system_messages), conversation.question_message
        by_tokens = self.count_by == "tokens"

        def size(messages: list[BaseMessage]) -> int:
            return conversation.counter.messages(messages) if by_tokens else len(messages)

        # Left alone, trim_messages drops a question that does not fit and keeps a system prompt
        # that does not, without a word. So both are set aside, and the history gets what is left.
        kept, trimmable = (system, []) if self.include_system else ([], system)
        primer = conversation.counter.primer if by_tokens else 0
        needed = size([*kept, *conversation.current_turn]) + primer
        if needed > self.max_tokens:
            raise BudgetTooSmall(needed, self.max_tokens)

        # A chat model expects the user to speak first, and to be answered before speaking again.
        room, messages = self.max_tokens - needed, [*trimmable, *conversation.history]
        edge: dict[str, Any] = {"end_on": ("system", "ai")}
        if self.strategy == "last":
            edge, messages = {"start_on": ("system", "human")}, within_reach(messages, room, size)
        for budget in range(room, -1, -1):
            memory = trim_messages(
                messages,
                max_tokens=budget,
                token_counter=size,
                strategy=self.strategy,
                allow_partial=self.allow_partial,
                text_splitter=WORD.findall,  # the default cuts at line breaks only
                **edge,
            )
            # It counts a cut message's words backwards, and so can go a little over.
            if not self.allow_partial or size(memory) <= room:
                break
        # A provider refuses a tool call without its result, a result without its call, and
        # reasoning without all its reply.
        if self.strategy == "last":
            memory = list(dropwhile(lambda m: m.type != "system" and not is_question(m), memory))
        last = messages[len(memory) - 1] if memory and self.strategy == "first" else None
        lost_its_reply = last and reasoning_blocks(last) and last.content != memory[-1].content
        if memory and (tool_calls(memory[-1]) or lost_its_reply):
            memory = memory[: max(i for i, m in enumerate(memory) if is_question(m))]
        return [*kept, *memory, question, *conversation.scratchpad]

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        before_the_question = self.prompt(conversation)[: -1 - len(conversation.scratchpad)]
        return [message for message in before_the_question if message.type != "system"]

    def slider_range(self, conversation: Conversation) -> Slider:
        if self.count_by == "messages":
            return Slider("max_tokens", 1, len(conversation.history) + 3)
        return Slider("max_tokens", 1, conversation.tokens // 50 * 50 + 50)

    def budget_unit(self) -> str:
        return self.count_by

    def converted_from(self, before: Strategy, conversation: Conversation) -> Strategy:
        """The budget that sends the same. If that is everything so far, it leaves room to grow."""
        budget = USUAL_BUDGETS[self.count_by]
        with suppress(BudgetTooSmall):
            sent = before.prompt(conversation)
            size = conversation.counter.prompt(sent) if self.count_by == "tokens" else len(sent)
            is_all = conversation.counter.prompt(sent) == conversation.tokens
            budget = max(size, budget) if is_all else size
        return self.model_copy(update={"max_tokens": budget})


def within_reach(
    messages: list[BaseMessage], room: int, size: Callable[[list[BaseMessage]], int]
) -> list[BaseMessage]:
    """The latest, back to the first that does not fit. trim_messages would count them all."""
    start = len(messages)
    while start > 0 and room >= 0:
        start -= 1
        room -= size([messages[start]])
    return messages[start:]
