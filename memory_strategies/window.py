"""Window: send the last k exchanges.

Keeps: the recent past, word for word. Loses: all that is older, however much it matters.
Costs: about the same on every turn, but one long message makes the whole window long.
Matches: ConversationBufferWindowMemory.

Providers charge less for a prompt prefix that they have cached. A full window has a new prefix on
every turn, so it never gets that price. With a `step`, the prefix stays the same for so many turns.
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
    risk = "It forgets all that is older than its window, however much it matters."
    colour = "#e69f00"

    k: int = Field(default=2, ge=0, description="Exchanges to keep")
    step: int = Field(default=1, ge=1, description="Exchanges dropped at a time")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        exchanges = conversation.exchanges
        return flatten(exchanges[self.start(len(exchanges)) :])

    def start(self, exchange_count: int) -> int:
        """How many exchanges are left behind.

        >>> [Window(k=2, step=3).start(exchange_count) for exchange_count in range(9)]
        [0, 0, 0, 0, 0, 3, 3, 3, 6]
        """
        older = max(exchange_count - self.k, 0)
        return older - older % self.step

    def slider_range(self, conversation: Conversation) -> Slider:
        return Slider("k", 0, max(len(conversation.exchanges), 5))
