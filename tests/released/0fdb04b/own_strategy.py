"""A student's strategy, as the release's manual says to write one."""

from langchain_core.messages import HumanMessage
from pydantic import Field

from memory_strategies import Conversation, Job, Strategy


class Topic(Strategy):
    name = "topic"
    label = "Topic"
    needs_model = True
    not_previewable = ("words",)

    words: int = Field(default=3, ge=1, description="Words in the topic")
    k: int = Field(default=1, ge=0, description="Exchanges to keep")

    def select(self, conversation: Conversation) -> list:
        note = [HumanMessage(f"Topic: {conversation.notes['topic']}")] if conversation.notes else []
        recent = conversation.exchanges[-self.k :] if self.k else []
        return note + [message for exchange in recent for message in exchange]

    def next_job(self, conversation: Conversation) -> Job | None:
        if conversation.notes or not conversation.history:
            return None
        asked = HumanMessage(f"The topic in {self.words} words: {conversation.history[0].text}")
        return Job("topic", [asked], 20, lambda reply: {"topic": reply})
