"""Buffer: send the whole history, every time.

Keeps: everything. Loses: nothing, until the prompt outgrows the model's context and fails.
Costs: more on every turn, so the total grows with the square of the number of turns.
Matches: ConversationBufferMemory.
"""

from langchain_core.messages import BaseMessage

from memory_strategies.strategy import Conversation, Strategy


class Buffer(Strategy):
    name = "buffer"
    label = "Buffer"
    tagline = "Sends the whole history, every time."
    risk = "It sends everything, so it grows until it no longer fits the model's context window."
    colour = "#2b8fd6"

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        return list(conversation.history)
