"""A pane's conversation, as the turns that `replay` reads.

A pane may have been removed for a while. A "step" counts only the turns that it had.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from demo.lab.conversations import conversation_now, scratchpad_in
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import store_of, within_sight
from demo.lab.prompts import needs_update
from demo.lab.replay import ReplayedCall, Turn, replay
from demo.lab.specs import is_shipped, state_key
from demo.models.call import Call
from demo.models.token_cache import TokenCache
from memory_strategies import Conversation, Strategy, counter_for
from memory_strategies.strategy import MemoryState
from memory_strategies.tokens import TokenCounter


class TurnState(NamedTuple):
    """What a memory that needs the model had for one turn, and the calls that it then made."""

    notes: MemoryState
    calls: list[Call]


class PaneTurns:
    """Each turn keeps the tokenizer that counted it in the log, whatever the model is now.

    `live` is the present model's. If it is that same tokenizer, it counts what the log does not.
    """

    def __init__(
        self, experiment: Experiment, pane: Pane, live: TokenCounter | None = None
    ) -> None:
        self.experiment, self.pane, self._live = experiment, pane, live
        self.numbers = [n for n, turn in enumerate(experiment.turns) if turn.turn in pane.answers]
        self.answers = [pane.answers[experiment.turns[n].turn] for n in self.numbers]
        self.states_by_step = cache(self._find_states)
        self._counter_named = cache(self._make_counter)
        # Strategies that are replayed in step share one, and the slow work that they do on it.
        self.conversation = lru_cache(maxsize=1)(self._make_conversation)

    def turns(self, strategy: Strategy) -> Iterator[Turn]:
        return (self.turn(strategy, step) for step in range(len(self.answers)))

    def next_turn(self, strategy: Strategy, question: str) -> Turn:
        conversation = replace(self._now, question=question, counter=self.counter(-1))
        seen = self._as_seen_by(strategy, len(self.answers), conversation)
        return Turn(seen, has_tools=self.experiment.has_tools)

    def call_on(self, number: int, strategy: Strategy, context_window: int | None) -> ReplayedCall:
        """On one of the experiment's turns, from 0."""
        step = self.numbers.index(number)
        # Earlier turns matter only if one is refused. Replaying them all would slow a slider.
        first = 0 if self._may_refuse(strategy, step, context_window) else max(step - 1, 0)
        turns = (self.turn(strategy, earlier) for earlier in range(first, step + 1))
        *_, call = replay(turns, strategy, context_window)
        return call

    def has_state(self, strategy: Strategy) -> bool:
        """Whether, on every turn, its state was as up to date as it would have asked for."""
        if not strategy.needs_model or self.was_run_by(strategy):
            return True
        return not any(needs_update(strategy, turn.conversation) for turn in self.turns(strategy))

    def was_run_by(self, strategy: Strategy) -> bool:
        """Whether that setting really answered every turn."""
        return all(
            answer.memory == strategy.spec and not answer.imported for answer in self.answers
        )

    def twins(self, key: str) -> list[Pane]:
        """The panes whose replies were the same as this one's, those with most updates first."""
        panes = [self.pane, *self.experiment.panes_by_id.values()]
        same_turns = [pane for pane in panes if pane.answers.keys() == self.pane.answers.keys()]
        twins = [pane for pane in same_turns if pane.has_history_of(self.pane)]
        return sorted(dict.fromkeys(twins), key=lambda twin: -len(twin.updates_of(key)))

    def counter(self, step: int) -> TokenCounter:
        return self._counter_named(self.answers[step].tokenizer, self.answers[step].primer)

    def _may_refuse(self, strategy: Strategy, step: int, context_window: int | None) -> bool:
        """Not if the chat fits the window twice over, and its longest question fits the budget."""
        if context_window and context_window < 2 * self.conversation(step).tokens:
            return True

        def asked_tokens(earlier: int) -> int:
            answer = self.answers[earlier]
            return answer.system_tokens + answer.question_tokens + sum(answer.message_tokens[:-1])

        [longest] = replay([self.turn(strategy, max(range(step + 1), key=asked_tokens))], strategy)
        return not longest.fits

    def turn(self, strategy: Strategy, step: int) -> Turn:
        conversation = self._as_seen_by(strategy, step, self.conversation(step))
        calls = self.states_by_step(state_key(strategy))[step].calls if strategy.needs_model else []
        return Turn(conversation, self.answers[step], calls, self.experiment.has_tools)

    def _make_counter(self, name: str, primer: int) -> TokenCounter:
        at_hand = [self._live, counter_for("gpt-4o"), counter_for("gpt-4")]
        named = (counter for counter in at_hand if counter and counter.name == name)
        counter = next(named, counter_for("any other"))
        fallback = replace(counter, primer=primer or counter.primer)
        known = self.experiment.state.packer.token_counts.get(name, {})
        return TokenCache.of(name, known, fallback, self._now.history)

    @cached_property
    def _now(self) -> Conversation:
        return conversation_now(self.experiment, self.pane)

    @cached_property
    def _copied_history(self) -> list[BaseMessage]:
        return [message.model_copy() for message in self._now.history]

    def _make_conversation(self, step: int) -> Conversation:
        """As it was at that step, with no memory's state."""
        answer = self.answers[step]
        return replace(
            self._now,
            history=self._now.history[: answer.history_count],
            scratchpad=scratchpad_in(self._now.history, answer),
            question=self.experiment.turns[self.numbers[step]].question,
            system=answer.system_prompt,
            counter=self.counter(step),
        )

    def _as_seen_by(self, strategy: Strategy, step: int, shared: Conversation) -> Conversation:
        own = shared
        if not is_shipped(strategy):  # a student's may edit its messages, and no other must see it
            scratchpad = [message.model_copy() for message in shared.scratchpad]
            history = self._copied_history[: len(shared.history)]
            own = replace(own, history=history, scratchpad=scratchpad)
        if strategy.needs_model:
            own = replace(own, notes=self.states_by_step(state_key(strategy))[step].notes)
        if strategy.uses_store:
            profile = within_sight(self.experiment.state.profile, self.experiment.subject)
            if step < len(self.answers):
                turn = self.experiment.turns[self.numbers[step]]
                profile = self.twins(state_key(strategy))[0].answers[turn.turn].profile
            own = replace(own, store=store_of(profile))
        return own

    def _find_states(self, key: str) -> list[TurnState]:
        """For each step, and for the turn to come. Only a twin's state fits this pane's replies."""
        pane = self.twins(key)[0]
        updates, noted = pane.updates_of(key), []
        notes: MemoryState = {}
        starts = [answer.history_count for answer in self.answers]
        for start, end in zip(starts, [*starts[1:], len(pane.history)], strict=False):
            calls, before = [], notes
            while updates and updates[0].history_count <= end:
                update = updates.pop(0)
                calls += update.calls
                notes = notes if update.error else update.notes
                before = notes if update.history_count <= start else before
            noted.append(TurnState(before, calls))
        return [*noted, TurnState(notes, [])]
