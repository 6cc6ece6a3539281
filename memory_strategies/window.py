"""Window: send the last k exchanges.

Keeps: the recent past, word for word. Loses: all that is older, however much it matters.
Costs: about the same on every turn, but one long message makes the whole window long.
Matches: ConversationBufferWindowMemory.
"""

from langchain_core.messages import BaseMessage
from pydantic import Field

from memory_strategies.strategy import Conversation, Slider, Strategy, flatten


class Window(Strategy):
    """
    >>> from langchain_core.messages import AIMessage, HumanMessage
    >>> history = [HumanMessage("I'm Ana"), AIMessage("Hi"), HumanMessage("2+5?"), AIMessage("7")]
    >>> [message.content for message in Window(k=1).prompt(Conversation(history, "Who am I?"))]
    ['2+5?', '7', 'Who am I?']
    """

    name = "window"
    label = "Window"
    tagline = "Sends the last k exchanges."
    colour = "#e69f00"

    k: int = Field(default=2, ge=0, description="Exchanges to keep")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        if self.k == 0:  # [-0:] would be the whole list
            return []
        return flatten(conversation.exchanges[-self.k :])

    def slider_range(self, conversation: Conversation) -> Slider:
        return Slider("k", 0, max(len(conversation.exchanges), 5))
