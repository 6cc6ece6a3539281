"""Retrieval: send the latest exchange, and the older ones most relevant to the question.

Keeps: old facts, word for word, when the question points at them. Loses: whatever it does not
point at, such as an allergy when asked for a dose, and the thread between the exchanges it picks.
Costs: never more than `max_tokens` of history, and one local embedding a message.
Matches: VectorStoreRetrieverMemory, with keywords and a budget added.
"""

from dataclasses import replace

from langchain_core.messages import BaseMessage
from pydantic import Field

from memory_strategies.search import embeddings
from memory_strategies.strategy import Conversation, Slider, Strategy, flatten


class Retrieval(Strategy):
    name = "retrieval"
    label = "Retrieval"
    tagline = "Sends the last exchange and those most like the question."
    colour = "#ee7733"

    max_tokens: int = Field(default=1000, ge=0, description="Budget in tokens")
    whole_prompt: bool = Field(default=False, description="The budget covers the whole prompt")
    by_meaning: bool = Field(default=True, description="Rank by meaning as well as by keywords")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        exchanges = conversation.exchanges
        sizes = {
            place: conversation.counter.messages(exchange)
            for place, exchange in enumerate(exchanges)
            if exchange[0].type == "human"  # a chat model expects the user to speak first
        }
        wanted = sorted(sizes, reverse=True)  # newest first, which also settles equal scores
        room = self.max_tokens
        if self.whole_prompt:  # as trim counts it
            room -= replace(conversation, history=[]).tokens
        if sum(sizes.values()) > room > 0:
            scores = self._exchange_scores(conversation)
            wanted[1:] = sorted(wanted[1:], key=lambda place: -scores[place])

        kept = []
        for place in wanted:
            if sizes[place] <= room:  # if not, a shorter one further down may still fit
                kept.append(place)
                room -= sizes[place]
        return flatten([exchanges[place] for place in sorted(kept)])

    def scores(self, conversation: Conversation) -> dict[int, float]:
        """For each place in the history, the relevance of its exchange. Higher is better."""
        scored = zip(conversation.exchanges, self._exchange_scores(conversation), strict=True)
        return dict(enumerate(score for exchange, score in scored for _ in exchange))

    def slider_range(self, conversation: Conversation) -> Slider:
        return Slider("max_tokens", 0, conversation.tokens // 50 * 50 + 50)

    def caveat(self) -> str:
        if not self.by_meaning:
            return ""
        if embeddings.keywords_only():
            return "No embedding model could be had, so it ranks by keywords alone."
        if embeddings.is_multilingual() is False:
            return "The multilingual embeddings could not be had, so it uses English ones."
        if embeddings.embedding_model_in_use() is None:
            return "Its embedding model loads at first use, after a 480 MB download the first time."
        return ""

    def _exchange_scores(self, conversation: Conversation) -> list[float]:
        # Imported here, so that only those who use it load NumPy.
        from memory_strategies.search.relevance import relevance

        texts = [[str(message.text) for message in exchange] for exchange in conversation.exchanges]
        return relevance(conversation.question, texts, conversation.thread_id, self.by_meaning)
