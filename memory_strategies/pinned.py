"""Pinned: the first exchange goes into the system prompt, and a window follows the rest.

Keeps: the patient, who is presented first, and the recent past. Loses: all that lies between, even
a correction of what was pinned. Costs: a window, and the first exchange on every turn.
Matches: a system prompt that holds the patient, with ConversationBufferWindowMemory.
"""

from langchain_core.messages import BaseMessage, SystemMessage

from memory_strategies.messages import in_words
from memory_strategies.strategy import Conversation, flatten
from memory_strategies.window import Window


class Pinned(Window):
    name = "pinned"
    label = "Pinned + window"
    tagline = "Pins the first exchange (the patient), and sends the last k."
    risk = "It forgets all between the first exchange and its window, even a correction."
    colour = "#a78bfa"

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        first, *rest = conversation.exchanges or [[]]
        recent = flatten(rest[self.start(len(rest)) :])
        return [*(SystemMessage(in_words(message)) for message in first), *recent]
