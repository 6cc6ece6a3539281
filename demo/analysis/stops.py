"""Where along a slider its prompt changes."""

import math
from contextlib import suppress

from demo.lab.prompts import build_prompt
from demo.models.messages import texts_of
from demo.texts import Problem
from memory_strategies import Conversation, Strategy
from memory_strategies.strategy import Slider

MOST_TRIED = 1000


def distinct_values(strategy: Strategy, slider: Slider, conversation: Conversation) -> list[int]:
    """The least value for each prompt that the slider can make.

    >>> from langchain_core.messages import AIMessage, HumanMessage
    >>> from memory_strategies import Window
    >>> talk = Conversation([HumanMessage("Hi"), AIMessage("Hello")], "Bye")
    >>> distinct_values(Window(), Slider("k", 0, 5), talk)
    [0, 1]
    """
    values, found = range(slider.least, slider.most + 1), dict[tuple[str, ...], int]()
    for value in [*values[:: math.ceil(len(values) / MOST_TRIED)], slider.most]:
        with suppress(Problem):  # a budget too small for the question alone
            prompt = build_prompt(strategy.model_copy(update={slider.setting: value}), conversation)
            found.setdefault(tuple(texts_of(prompt)), value)
    return list(found.values())
