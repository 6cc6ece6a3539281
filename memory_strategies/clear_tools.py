"""Clear tools: send everything, with a placeholder in the place of each old tool result.

Keeps: all that the user and the assistant said, every tool call, and the last `keep` results.
Loses: what only an older result held. It clears within the current turn too.
Costs: fewer tokens than a buffer, but not always less money. Each result that it clears changes the
prompt's prefix, so the provider's cache covers nothing after it.
Matches: ClearToolUsesEdit, which ContextEditingMiddleware applies in an agent.
"""

from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import Field

from memory_strategies.messages import is_question
from memory_strategies.strategy import Conversation, Slider, Strategy


class ClearTools(Strategy):
    """
    >>> from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    >>> call = AIMessage("", tool_calls=[{"name": "inr", "args": {}, "id": "1"}])
    >>> history = [HumanMessage("INR?"), call, ToolMessage("2.4", tool_call_id="1")]
    >>> [message.content for message in ClearTools(keep=0).select(Conversation(history))]
    ['INR?', '', '[cleared]']
    """

    name = "clear_tools"
    label = "Clear tools"
    tagline = "Sends everything but the old tool results (ClearToolUsesEdit)."
    risk = "It forgets whatever only an old tool result held."
    colour = "#d55e00"
    needs_tools = True

    keep: int = Field(default=3, ge=0, description="Tool results to keep")
    trigger: int = Field(default=0, ge=0, description="Clear only in a prompt over so many tokens")

    def prompt(self, conversation: Conversation) -> list[BaseMessage]:
        from langchain.agents.middleware import ClearToolUsesEdit  # it is slow to import

        messages: list[Any] = [*conversation.system_messages, *conversation.messages]
        edit = ClearToolUsesEdit(trigger=self.trigger, keep=self.keep)
        # It puts cleared copies in this list, so the history's own messages stay as they are.
        edit.apply(messages, count_tokens=conversation.counter.prompt)
        return messages

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        start = len(conversation.system_messages)
        return self.prompt(conversation)[start : start + len(conversation.history)]

    def left_out(self, conversation: Conversation) -> str:
        if any(m.type == "human" and not is_question(m) for m in conversation.messages):
            return "ClearToolUsesEdit clears only a ToolMessage, so tool_result blocks stay whole."
        return ""

    def slider_range(self, conversation: Conversation) -> Slider:
        result_count = sum(message.type == "tool" for message in conversation.messages)
        return Slider("keep", 0, max(result_count, 5))
