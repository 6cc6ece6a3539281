"""Replies that carry a model's reasoning, which a provider wants back untouched."""

import base64
import copy
import random

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from memory_strategies import Conversation, Trim, as_runnable, counter_for, from_spec

count = counter_for()
CIPHER = base64.b64encode(random.Random(0).randbytes(12_000)).decode()
THOUGHT, SAID = "She named a fruit, so I should note it.", "Noted: you cannot eat kiwi at all."
SUMMARY = [{"type": "summary_text", "text": THOUGHT}]
BLOCKS = [
    ("anthropic", {"type": "thinking", "thinking": THOUGHT, "signature": CIPHER}),
    ("anthropic", {"type": "redacted_thinking", "data": CIPHER}),
    ("openai", {"type": "reasoning", "id": "r", "summary": SUMMARY, "encrypted_content": CIPHER}),
    ("openai", {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": CIPHER}),
    ("", {"type": "reasoning", "reasoning": THOUGHT, "extras": {"signature": CIPHER}}),
    (
        "bedrock_converse",
        {"type": "reasoning_content", "reasoning_content": {"text": THOUGHT, "signature": CIPHER}},
    ),
]


@pytest.fixture(params=[*BLOCKS, *(("", block) for provider, block in BLOCKS if provider)])
def reply(request):
    provider, block = request.param
    content = [block, {"type": "text", "text": SAID}]
    return AIMessage(copy.deepcopy(content), response_metadata={"model_provider": provider})


def test_only_what_can_be_read_is_counted(reply):
    thought = count.text(THOUGHT) if THOUGHT in str(reply.content) else 0
    assert count.message(reply) == count.message(AIMessage(SAID)) + thought
    assert not count.is_exact([reply])


def test_reasoning_that_the_provider_reported_is_counted_once(reply):
    usage = {"input_tokens": 9, "output_tokens": 310, "total_tokens": 319}
    reply.usage_metadata = usage | {"output_token_details": {"reasoning": 300}}
    assert count.message(reply) == count.message(AIMessage(SAID)) + 300
    assert count.message(reply.model_copy(update={"content": SAID})) < 20  # none is sent back


@pytest.mark.parametrize("spec", ["trim:max_tokens=100", "retrieval:max_tokens=100", "window"])
def test_the_history_is_kept_with_its_blocks(reply, spec):
    before = copy.deepcopy(reply.content)
    sent = as_runnable(from_spec(spec)).invoke(["Kiwi makes me ill.", reply, "And melon?"])
    assert [message.content for message in sent] == ["Kiwi makes me ill.", before, "And melon?"]


@pytest.mark.parametrize("end", ["first", "last"])
def test_a_reply_with_reasoning_is_never_sent_in_part(reply, end):
    talk = Conversation([HumanMessage("Kiwi makes me ill."), reply], question="And melon?")
    for budget in range(10, 60):
        sent = Trim(max_tokens=budget, strategy=end, allow_partial=True).prompt(talk)
        assert [m.content for m in sent if m.type == "ai"] in ([], [reply.content])
    assert reply in sent
