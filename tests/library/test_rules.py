"""The memory that a student puts together."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from langchain_core.messages import AIMessage, HumanMessage

from memory_strategies import Conversation, Rules, from_spec

SAID = ["I am Ana", "Hello", "I am allergic to LÁTEX", "Noted", "Any tip?", "Walk 30 minutes"]
SAID += ["Nice day", "It is"]
TALK = Conversation(
    [(AIMessage if n % 2 else HumanMessage)(text) for n, text in enumerate(SAID)],
    "What am I allergic to?",
)


def sent(rules):
    text = "\n".join(message.text for message in rules.select(TALK))
    return [place for place, said in enumerate(SAID) if said in text]


@pytest.mark.parametrize(
    ("rules", "places"),
    [
        ({}, []),
        ({"k": 1}, [6, 7]),
        ({"first": 1}, [0, 1]),
        ({"k": 9, "user_only": True}, [0, 2, 4, 6]),
        ({"figures": True}, [5]),
        ({"figures": True, "user_only": True}, []),
        ({"words": "latex, ANA"}, [0, 2]),
        ({"words": "lat .* (a|b)+"}, []),
        ({"matches": 1}, [2]),
    ],
)
def test_each_rule_picks_its_messages(rules, places):
    assert sent(Rules(**{"k": 0} | rules)) == places


def test_the_earlier_rule_has_the_room():
    budget = TALK.counter.prompt(Rules(k=1).prompt(TALK))
    assert sent(Rules(max_tokens=budget, k=1, first=1)) == [6, 7]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(some.integers(20, 90), some.integers(0, 4), some.text(max_size=30), some.booleans())
def test_any_rules_keep_the_budget_take_turns_and_survive_their_spec(budget, k, words, user_only):
    rules = Rules(max_tokens=budget, k=k, first=1, matches=2, words=words, user_only=user_only)
    prompt = rules.prompt(TALK)
    assert TALK.counter.prompt(prompt) <= budget and from_spec(rules.spec) == rules
    assert [message.type for message in prompt] == ["human", "ai"] * (len(prompt) // 2) + ["human"]
