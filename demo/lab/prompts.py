"""From a pane to a prompt. The chat, the quiz and every preview come through here."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from langchain_core.messages import BaseMessage

from demo.lab.events import Answer
from demo.lab.sources import trace
from demo.lab.specs import is_shipped
from demo.models.call import Call, Source, one_by_one
from demo.models.token_cache import count_each
from demo.texts import Problem
from memory_strategies import Conversation, Strategy
from memory_strategies.tokens import TokenCounter
from memory_strategies.trim import BudgetTooSmall

SCORES_KEPT = 200  # only the best, or a long chat's log would grow too fast


@dataclass(frozen=True, eq=False)
class Prompt:
    """What a pane sent or would send: the messages, their tokens, and where each came from."""

    conversation: Conversation
    messages: list[BaseMessage]
    message_tokens: list[int]
    tokens: int
    estimated: bool
    sources: list[Source]
    scores: dict[int, float]  # by place in the history, from a strategy that ranks

    @classmethod
    def build(cls, strategy: Strategy, conversation: Conversation) -> "Prompt":
        messages = build_prompt(strategy, conversation)
        each, tokens, estimated = count_prompt(messages, conversation.counter)
        estimated |= any(message.type == "tool" for message in messages)
        sources, scores = trace(messages, conversation), best_scores(strategy, conversation)
        return cls(conversation, messages, each, tokens, estimated, sources, scores)

    @classmethod
    def sent(cls, call: Call, conversation: Conversation, scores: dict[int, float]) -> "Prompt":
        counts = call.message_tokens, call.prompt_tokens, call.estimated
        return cls(conversation, call.messages, *counts, one_by_one(call.sources), scores)


def count_prompt(messages: list[BaseMessage], counter: TokenCounter) -> tuple[list[int], int, bool]:
    """Each message's tokens, the whole prompt's, and whether those are estimates."""
    tokens, tokenizer = count_each(messages, counter)
    is_estimate = tokenizer == counter.name and not counter.exact
    return tokens, sum(tokens) + counter.primer, is_estimate


def best_scores(strategy: Strategy, conversation: Conversation) -> dict[int, float]:
    with _blamed_on(strategy):
        scores = strategy.scores(conversation)
    ranked = sorted(scores.items(), key=lambda pair: -pair[1])
    return {place: round(score, 2) for place, score in ranked[:SCORES_KEPT]}


def needs_update(strategy: Strategy, conversation: Conversation) -> bool:
    """What a memory would send is not known while it has a call of its own still to make."""
    with suppress(Exception):  # a student's job may fail; it says so when it is run
        # The lab updates a memory between turns, and never between the calls of one.
        return strategy.next_job(conversation.with_scratchpad(())) is not None
    return False


def build_prompt(strategy: Strategy, conversation: Conversation) -> list[BaseMessage]:
    with _blamed_on(strategy):
        prompt = strategy.prompt(conversation)
        if is_shipped(strategy):
            return prompt
        prompt = list(map(_with_text_only, prompt))
        ends_at_the_question = prompt[-1].type == "human"  # as a student's own `prompt` may
        return [*prompt, *conversation.scratchpad] if ends_at_the_question else prompt


def _with_text_only(message: object) -> BaseMessage:
    """A student's strategy may return anything, and the lab sends and shows text."""
    if not isinstance(message, BaseMessage):
        raise TypeError("select() must return a list of messages")
    if isinstance(message.content, str):
        return message
    return message.model_copy(update={"content": str(message.text)})


@contextmanager
def _blamed_on(strategy: Strategy) -> Iterator[None]:
    try:
        yield
    except BudgetTooSmall as error:
        raise Problem("memory_budget", needed=error.needed, budget=error.budget) from None
    except Exception as error:  # a student's own strategy may fail; the other panes go on
        raise Problem("memory_failed", memory=strategy.name, reason=repr(error)) from error


def token_split(answer: Answer) -> tuple[int, int, int]:
    """The prompt's tokens as system, memory and question. The last includes the reply's primer."""
    if answer.call is None:
        return 0, 0, 0
    tokens = answer.call.message_tokens
    has_system = answer.call.messages[0].type == "system"
    system = min(tokens[0], answer.system_tokens) if has_system else 0
    memory = sum(tokens[:-1]) - system
    return system, memory, answer.call.prompt_tokens - system - memory
