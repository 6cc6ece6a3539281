"""No memory: the baseline. It is what a chat model is like on its own.

Keeps: nothing. Loses: everything. Costs: the system prompt and the question.
"""

from langchain_core.messages import BaseMessage

from memory_strategies.strategy import Conversation, Strategy


class NoMemory(Strategy):
    name = "none"
    label = "No memory"
    tagline = "Sends the question alone."
    risk = "It remembers nothing that was said before the question."
    colour = "#bbbbbb"

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        return []
