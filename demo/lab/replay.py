"""What a strategy would send on each call of a conversation. No model is called.

The slider's preview, the scoreboard, the projection, the class, `sweep` and the exports all read
`replay`, so they cannot disagree. `pane_turns.py` gives it a pane's conversation.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from demo.lab.events import Answer
from demo.lab.prompts import Prompt, best_scores, build_prompt, count_prompt, needs_update
from demo.lab.sources import trace
from demo.models.call import Call
from demo.models.messages import texts_of
from demo.texts import Notice, Problem
from memory_strategies import Conversation, Strategy


class Turn(NamedTuple):
    """A question, and all that a strategy may look at to answer it. Its reply is held fixed."""

    conversation: Conversation  # with the tokenizer, the strategy's state and the last scratchpad
    answer: Answer | None = None  # None if the question is yet to be asked
    memory_calls: Sequence[Call] = ()  # those that the strategy made for itself on this turn
    has_tools: bool = False  # no provider says how it writes them out, so counts are estimates


@dataclass(eq=False)
class ReplayedCall:
    strategy: Strategy
    turn: Turn
    conversation: Conversation  # the turn's, less any exchange that this strategy could not send
    previous: list[BaseMessage]  # the last prompt that was sent, whose prefix may be cached
    messages: list[BaseMessage] = field(default_factory=list)
    message_tokens: list[int] = field(default_factory=list)
    tokens: int = 0
    estimated: bool = False
    fits: bool = False
    record: Call | None = None  # if this very strategy really made this call
    problem: Notice | None = None  # why there is no prompt
    earlier: Sequence["ReplayedCall"] = ()  # an agent's calls before this one, on the same turn

    @property
    def reply_tokens(self) -> int:
        answer, place = self.turn.answer, len(self.conversation.scratchpad)
        if answer and place < len(self.turn.conversation.scratchpad):
            return answer.reply_tokens_at(place)
        return answer.reply_tokens if answer else 0

    def prompt(self) -> Prompt:
        """With the source of each message, which takes too long to trace for a whole scoreboard."""
        if self.problem:
            raise Problem(self.problem.key, **self.problem.values)
        whole = self.turn.conversation.with_scratchpad(self.conversation.scratchpad)
        if self.record and self.turn.answer:
            return Prompt.sent(self.record, whole, self.turn.answer.scores)
        # A strategy scores the history that it was given, which may lack a refused exchange.
        places = {message.id: place for place, message in enumerate(whole.history)}
        given = {n: places.get(message.id) for n, message in enumerate(self.conversation.history)}
        scores = {}
        for n, score in best_scores(self.strategy, self.conversation).items():
            if (place := given.get(n)) is not None:
                scores[place] = score
        counts = self.message_tokens, self.tokens, self.estimated
        return Prompt(whole, self.messages, *counts, trace(self.messages, whole), scores)


def replay(
    turns: Iterable[Turn], strategy: Strategy, context_window: int | None = None
) -> Iterator[ReplayedCall]:
    """Each turn's last call. `context_window` is the most tokens that a prompt may have.

    An agent calls the model again after every step with its tools, unless a call is refused.

    >>> from memory_strategies import Buffer
    >>> turns = [Turn(Conversation([], question)) for question in ("Hi", "Hi " * 20)]
    >>> [(call.tokens, call.fits) for call in replay(turns, Buffer(), context_window=10)]
    [(8, True), (28, False)]
    """
    previous: list[BaseMessage] = []
    # After a refusal: the history up to it, and the place at which the turn's own history resumes.
    said: Sequence[BaseMessage] = []
    resumes_at = 0
    for turn in turns:
        conversation = turn.conversation
        if resumes_at:
            conversation = conversation.with_history([*said, *conversation.history[resumes_at:]])
        calls: list[ReplayedCall] = []
        for so_far in _at_each_call(conversation):
            prefix = calls[-1].messages if calls else previous
            call = ReplayedCall(strategy, turn, so_far, prefix)
            try:
                _fill_in(call)
                call.fits = context_window is None or call.tokens <= context_window
            except Problem as problem:
                call.problem = problem.notice
            calls.append(call)
            if not call.fits:
                break
        call.earlier = calls[:-1]
        yield call

        if call.fits and turn.answer:
            previous = call.messages
        elif turn.answer and turn.answer.reply and not strategy.needs_model:
            # As in a real pane, a refused question and its reply never join the history. A summary
            # fits only the history that it was written for, so a memory with state keeps it all.
            said, resumes_at = conversation.history, turn.answer.history_count_after


def _at_each_call(conversation: Conversation) -> Iterator[Conversation]:
    """Each of the assistant's messages in a scratchpad is the reply to all that is before it."""
    for place, message in enumerate(conversation.scratchpad):
        if message.type == "ai":
            yield conversation.with_scratchpad(conversation.scratchpad[:place])
    yield conversation


def _fill_in(call: ReplayedCall) -> None:
    """What really happened if this strategy answered the turn, and else what it would send."""
    strategy, answer, conversation = call.strategy, call.turn.answer, call.conversation
    sent = answer.call if answer else None
    was_this_strategy = answer is not None and answer.memory == strategy.spec
    has_its_history = conversation is call.turn.conversation  # no exchange has been taken out
    if sent and was_this_strategy and has_its_history:
        call.record, call.messages, call.message_tokens = sent, sent.messages, sent.message_tokens
        call.tokens, call.estimated = sent.prompt_tokens, sent.estimated
        return
    if strategy.needs_model:
        # No update has been made for a question that is yet to be asked.
        known = conversation if answer else replace(conversation, question="")
        if needs_update(strategy, known):
            raise Problem("preview_needs_notes")
    call.messages = build_prompt(strategy, conversation)
    counts = count_prompt(call.messages, conversation.counter)
    call.message_tokens, call.tokens, is_estimate = counts
    call.estimated = is_estimate or call.turn.has_tools
    if sent and has_same_texts(call.messages, sent.messages):
        call.tokens, call.estimated = sent.prompt_tokens, sent.estimated
    elif sent and sent.rendered:  # the model's own template may add to the messages' tokens
        call.estimated = True


def has_same_texts(one: list[BaseMessage], other: list[BaseMessage]) -> bool:
    return len(one) == len(other) and texts_of(one) == texts_of(other)
