"""Retrieval: send the latest exchange, and the older messages most relevant to the question.

Keeps: old facts, word for word, when the question points at them. Loses: whatever it does not
point at, such as an allergy when asked for a dose, and the thread between the messages it picks.
Costs: never more than `max_tokens` of history, and one local embedding a message.
Matches: VectorStoreRetrieverMemory, with keywords and a budget added.
"""

import math
from dataclasses import replace
from itertools import groupby

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from pydantic import Field

from memory_strategies.messages import in_words, is_question
from memory_strategies.search import embeddings
from memory_strategies.strategy import Conversation, Slider, Strategy, flatten
from memory_strategies.trim import BudgetTooSmall

SHORT = 80  # tokens. A longer message takes the room of several, so it must be a better match
PENALTY = 1.4  # what its score loses each time that its length doubles
GAP = "[…]"  # stands for the side of an exchange that was left out

Side = list[BaseMessage]  # the user's message, or the reply with its tool calls


class Retrieval(Strategy):
    name = "retrieval"
    label = "Retrieval"
    tagline = "Sends the last exchange and the messages most like the question."
    risk = "It can miss a fact that is asked for in other words."
    colour = "#ee7733"

    max_tokens: int = Field(default=1000, ge=0, description="Budget in tokens")
    whole_prompt: bool = Field(default=False, description="The budget covers the whole prompt")
    by_meaning: bool = Field(default=True, description="Rank by meaning as well as by keywords")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        sides, sizes = sized_sides(conversation)
        room = room_within(self.max_tokens, conversation) if self.whole_prompt else self.max_tokens
        if sum(sizes) <= room or room <= 0:
            return flatten(sides) if room > 0 else []

        # The last question and its reply come first, unless they are long.
        last_two = len(sides) - 2, len(sides) - 1
        latest = [place for place in last_two if sizes[place] <= max(SHORT, room / 4)]
        _, best_first = self._ranking(conversation)
        return within_budget(conversation, latest + best_first, room)

    def scores(self, conversation: Conversation) -> dict[int, float]:
        """For each place in the history, how much its message is worth sending."""
        sides, _ = sized_sides(conversation)
        side_scores, _ = self._ranking(conversation)
        scores = [score for side, score in zip(sides, side_scores, strict=True) for _ in side]
        return dict(enumerate(scores, len(conversation.history) - len(scores)))

    def slider_range(self, conversation: Conversation) -> Slider:
        return Slider("max_tokens", 0, conversation.tokens // 50 * 50 + 50)

    @classmethod
    def contenders(cls) -> list[Strategy]:
        """Meaning needs a download, so only a pane brings it in. The budget is as trim's."""
        return [cls(whole_prompt=True, by_meaning=False)]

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

    def _ranking(self, talk: Conversation) -> tuple[list[float], list[int]]:
        """Each side's score, and their places by score. Of equals, the newer exchange is first."""
        key = "ranking", self.by_meaning
        if key not in talk.worked_out:
            scores = self._side_scores(talk)
            best_first = sorted(range(len(scores)), key=lambda p: (-scores[p], -(p // 2)))
            talk.worked_out[key] = scores, best_first
        return talk.worked_out[key]

    def _side_scores(self, talk: Conversation) -> list[float]:
        """A short exchange is searched as one text, since "Since Monday" says little alone."""
        # Imported here, so that only those who use it load NumPy.
        from memory_strategies.search.relevance import relevance

        sides, sizes = sized_sides(talk)
        pieces: list[list[str]] = []
        for place, side in enumerate(sides):
            if place % 2 == 0 or (side and sizes[place - 1] + sizes[place] > 2 * SHORT):
                pieces.append([])
            pieces[-1] += ["\n".join(map(in_words, side))] if side else []
        found = iter(relevance(talk.question, pieces, talk.thread_id, self.by_meaning))
        return [
            next(found) - PENALTY * math.log2(max(size / SHORT, 1)) if side else -math.inf
            for side, size in zip(sides, sizes, strict=True)
        ]


def room_within(max_tokens: int, talk: Conversation) -> int:
    """The tokens that a budget for the whole prompt leaves to the history, as trim counts them."""
    needed = replace(talk, history=[]).tokens
    # Only a bare question is sent past the budget, alone. An adapter or an agent must be told.
    if needed > max_tokens and (talk.always_sent or talk.scratchpad):
        raise BudgetTooSmall(needed, max_tokens)
    return max_tokens - needed


def sized_sides(talk: Conversation) -> tuple[list[Side], list[int]]:
    """Two for each exchange, and their tokens. A greeting is left out: the user must be first."""
    if "sides" not in talk.worked_out:
        exchanges = [exchange for exchange in talk.exchanges if is_question(exchange[0])]
        sides = [side for exchange in exchanges for side in (exchange[:1], exchange[1:])]
        talk.worked_out["sides"] = sides, [talk.counter.messages(side) for side in sides]
    return talk.worked_out["sides"]


def within_budget(talk: Conversation, wanted: list[int], room: int) -> list[BaseMessage]:
    """As many of those sides as fit, taken in that order."""
    (sides, sizes), chosen, left = sized_sides(talk), [], room
    for place in dict.fromkeys(wanted):
        if 0 < sizes[place] <= left:  # if not, a shorter one further down may still fit
            chosen.append(place)
            left -= sizes[place]
    while talk.counter.messages(chat := as_chat(sides, set(chosen))) > max(room, 0):
        chosen.pop()  # its marks take room too
    return chat


def as_chat(sides: list[Side], chosen: set[int]) -> list[BaseMessage]:
    """The chosen sides in order, with the user and the assistant still taking turns.

    Messages in a row that have lost their replies are joined. A mark in each reply's place would be
    simpler, but a small model learns from it to answer with the mark.

    >>> said = [[HumanMessage("A")], [AIMessage("a")], [HumanMessage("B")], [AIMessage("b")]]
    >>> [message.content for message in as_chat(said, {0, 2})]
    ['A\\n\\n[…]\\n\\nB\\n\\n[…]', 'OK.']
    >>> [message.content for message in as_chat(said, {1, 2, 3})]
    ['[…]', 'a', 'B', 'b']
    """

    def reply_is_left_out(question: int) -> bool:
        return bool(sides[question + 1]) and question + 1 not in chosen

    chat: list[BaseMessage] = []
    questions = sorted({place - place % 2 for place in chosen})  # a question's place is even
    for unanswered, run in groupby(questions, reply_is_left_out):
        if unanswered:
            joined = "\n\n".join(f"{in_words(sides[place][0])}\n\n{GAP}" for place in run)
            chat += [HumanMessage(joined), AIMessage("OK.")]
        else:
            for place in run:
                chat += sides[place] if place in chosen else [HumanMessage(GAP)]
                chat += sides[place + 1]
    return chat
