"""Rules: a memory that you put together yourself, from a few rules and a budget.

Keeps: the messages that any rule picks, while they fit. Loses: what no rule foresaw.
Costs: never more than `max_tokens`, which covers the whole prompt.
Matches: the filter that many teams write by hand, and fit to the chats that they happened to read.
"""

import re
import unicodedata
from functools import lru_cache

from langchain_core.messages import BaseMessage
from pydantic import Field, field_validator
from pydantic_core import PydanticCustomError

from memory_strategies.messages import in_words
from memory_strategies.retrieval import room_within, sized_sides, within_budget
from memory_strategies.search.words import plain_words
from memory_strategies.strategy import Conversation, Slider, Strategy

MOST_WORDS = 30


class Rules(Strategy):
    """When the budget is short, the rules count in the order of these fields.

    >>> from langchain_core.messages import AIMessage, HumanMessage
    >>> said = ["I take 4 mg", "Fine", "Nice day", "It is", "I am Ana", "Hi"]
    >>> history = [(AIMessage if n % 2 else HumanMessage)(text) for n, text in enumerate(said)]
    >>> [message.content for message in Rules(k=0, words="ana, fine").select(Conversation(history))]
    ['[…]', 'Fine', 'I am Ana\\n\\n[…]', 'OK.']
    """

    name = "rules"
    label = "Rules"
    tagline = "Sends what your own rules pick, within a budget."
    risk = "It forgets whatever its rules did not foresee."
    colour = "#84cc16"

    max_tokens: int = Field(default=1000, ge=1, description="Budget for the whole prompt")
    k: int = Field(default=2, ge=0, description="The last exchanges")
    first: int = Field(default=0, ge=0, description="The first exchanges")
    matches: int = Field(default=0, ge=0, description="The messages most like the question")
    words: str = Field(default="", max_length=300, description="Messages with any of these words")
    figures: bool = Field(default=False, description="Messages with a figure")
    user_only: bool = Field(default=False, description="Leave out the assistant's replies")

    @field_validator("words")
    @classmethod
    def only_words(cls, written: str) -> str:
        words = re.findall(r"\w+", unicodedata.normalize("NFC", written))
        if len(words) > MOST_WORDS:
            limit = {"most": MOST_WORDS}
            raise PydanticCustomError("too_many_words", "give at most {most} words", limit)
        return " ".join(words)

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        sides, _ = sized_sides(conversation)  # two for each exchange: the question, and its reply
        texts = ["\n".join(map(in_words, side)) for side in sides]
        places = list(range(0, len(sides), 2 if self.user_only else 1))
        newest_first, wanted = places[::-1], [*map(spelt_out, self.words.split())]
        picked = [
            *(place for place in newest_first if place >= len(sides) - 2 * self.k),
            *(place for place in places if place < 2 * self.first),
            *self._best_matches(conversation.question, texts, newest_first),
            *(place for place in newest_first if any(w in spelt_out(texts[place]) for w in wanted)),
            *(place for place in newest_first if self.figures and re.search(r"\d", texts[place])),
        ]
        return within_budget(conversation, picked, room_within(self.max_tokens, conversation))

    def _best_matches(self, question: str, texts: list[str], places: list[int]) -> list[int]:
        if not (self.matches and places):
            return []
        from memory_strategies.search.relevance import bm25  # only now, since it loads NumPy

        scores = bm25(question, tuple(texts))
        matching = [place for place in places if scores[place] > 0]
        return sorted(matching, key=lambda place: -scores[place])[: self.matches]

    def slider_range(self, conversation: Conversation) -> Slider:
        return Slider("max_tokens", 1, conversation.tokens // 50 * 50 + 50)

    @classmethod
    def contenders(cls) -> list[Strategy]:
        """The rules are yours to choose, so the scoreboard tries only those of a pane."""
        return []


@lru_cache(maxsize=8192)
def spelt_out(text: str) -> str:
    """With a space around each word, so that only a whole one is found in it."""
    return f" {' '.join(plain_words(text))} "
