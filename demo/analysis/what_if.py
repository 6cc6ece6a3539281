"""What other memories would have sent, with one pane's replies held fixed. No model is called.

A pane may have been added late, or removed for a while. A "step" counts only the turns that it had.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from demo.analysis.facts import Held, held_in, scored_on, told_by
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import store_of
from demo.lab.prompts import Moment, build_prompt
from demo.lab.specs import notes_key
from demo.models.call import Call, KnownCounts, Message
from demo.texts import Problem
from memory_strategies import Buffer, Conversation, Strategy, counter_for
from memory_strategies.strategy import Notes
from memory_strategies.tokens import TokenCounter, role_of

Steps = tuple[int, ...]


class Cell(NamedTuple):
    """One memory on one turn. A prompt that could not be sent has no tokens and no facts."""

    prompt_tokens: int = 0
    total: int = 0  # with the reply and the memory's own calls
    estimated: bool = False
    facts: Held = Held()


@dataclass(frozen=True, eq=False)
class Row:
    """One memory on every turn."""

    strategy: Strategy
    cells: list[Cell]
    present: int  # facts, on the turns that asked for them
    outdated: int

    @cached_property
    def total(self) -> int:
        return sum(cell.total for cell in self.cells)

    @cached_property
    def refused(self) -> Steps:
        return tuple(step for step, cell in enumerate(self.cells) if not cell.prompt_tokens)

    @property
    def unsent(self) -> int:
        return len(self.refused)

    @property
    def estimated(self) -> bool:
        return any(cell.estimated for cell in self.cells)


class TurnNotes(NamedTuple):
    """What a memory that needs the model had for one turn, and what it then spent."""

    notes: Notes
    calls: list[Call]
    pane: Pane  # whose profile it read


class WhatIf:
    """Token counts come from the log, so a recording is scored without its model.

    `live` and `context` are the present model's counter and size, for what the log does not say.
    """

    def __init__(
        self,
        experiment: Experiment,
        pane: Pane,
        live: TokenCounter | None = None,
        context: int | None = None,
    ) -> None:
        self.experiment, self.pane, self._live = experiment, pane, live
        self.turns = [n for n, turn in enumerate(experiment.turns) if turn.turn in pane.answers]
        self.answers = [pane.answers[experiment.turns[n].turn] for n in self.turns]
        self.facts = experiment.settings.facts
        self.asked, self.told = self._asked_and_told()
        self.limit = _longest_prompt(experiment, context)
        self._counters: dict[tuple[str, int], TokenCounter] = {}
        self._weighed: dict[int, dict[tuple[str, str], tuple[Message, Held | None]]] = {}
        self.notes_by_step = cache(self._find_notes)
        self._cells: dict[str, dict[tuple[int, Steps], Cell]] = {}  # by setting
        self._basis = live, self.facts, list(pane.history), self.answers, list(experiment.turns)

    def reuse_cells_of(self, earlier: "WhatIf") -> None:
        """Take the cells that it has worked out, if counter, facts and chat are the same."""
        if earlier._basis == self._basis:
            self._cells = {spec: dict(cells) for spec, cells in list(earlier._cells.items())}

    def rows(
        self, strategies: Sequence[Strategy], after_turn: Callable[[], None] = lambda: None
    ) -> list[Row]:
        table: list[list[Cell]] = [[] for _ in strategies]
        scorers = [self.scorer(strategy) for strategy in strategies]
        refused: list[Steps] = [() for _ in strategies]
        for step in range(len(self.turns)):
            conversation = self.conversation(step)
            for n, scorer in enumerate(scorers):
                table[n].append(cell := scorer(step, conversation, refused[n]))
                refused[n] += () if cell.prompt_tokens else (step,)
            after_turn()
        rows = []
        for cells, strategy in zip(table, strategies, strict=True):
            asked = [(cell.facts, facts) for cell, facts in zip(cells, self.asked, strict=True)]
            present = sum(len(held.present & facts) for held, facts in asked)
            outdated = sum(len(held.outdated & facts) for held, facts in asked)
            rows.append(Row(strategy, cells, present, outdated))
        return rows

    def conversation(self, step: int) -> Conversation:
        """As it was at a step of `turns`, with no memory's notes."""
        moment = Moment.at(self.experiment, self.pane, self.turns[step])
        return moment.conversation(Buffer(), self.counter(step))

    def scorer(self, strategy: Strategy) -> Callable[[int, Conversation, Steps], Cell]:
        """From a step, its conversation and the earlier steps that were refused, to a cell."""
        may_change = strategy.needs_model or strategy.uses_store
        known = {} if may_change else self._cells.setdefault(strategy.spec, {})
        notes = self.notes_by_step(notes_key(strategy)) if strategy.needs_model else []

        def cell(step: int, conversation: Conversation, refused: Steps) -> Cell:
            if (step, refused) not in known:
                seen = self._as_seen_by(strategy, step, conversation)
                if refused and not notes:  # notes fit only the history that they were written for
                    seen = self._without(refused, seen)
                known[step, refused] = self.prompt_cell(step, strategy, seen)
            tokens, _, estimated, facts = known[step, refused]
            own_calls = notes[step].calls if notes else []
            own_tokens = sum(call.tokens for call in own_calls)
            own_estimated = any(call.estimated for call in own_calls)
            if not tokens or (self.limit and tokens > self.limit):
                return Cell(0, own_tokens, own_estimated)
            total = tokens + self.answers[step].reply_tokens + own_tokens
            return Cell(tokens, total, estimated or own_estimated, facts)

        return cell

    def prompt_cell(self, step: int, strategy: Strategy, conversation: Conversation) -> Cell:
        """The prompt alone, whatever the limit."""
        try:
            built = build_prompt(strategy, conversation)
        except Problem:
            return Cell()
        counter, sent = conversation.counter, self.answers[step].call
        texts = [m.content if isinstance(m.content, str) else m.text for m in built]
        tokens, estimated, held = counter.primer, bool(sent and sent.rendered), []
        weighed = self._weighed.setdefault(id(counter), {})
        for said in zip(map(role_of, built), texts, strict=True):
            if said not in weighed:
                weighed[said] = Message.counted(*said, counter), held_in(said[1], self.facts)
            counted, facts = weighed[said]
            tokens += counted.tokens
            estimated = estimated or counted.counter == "estimate"
            if facts:
                held.append(facts)
        if sent and _is_the_same(texts, sent):  # its count has the chat template's tokens too
            tokens, estimated = sent.prompt_tokens, sent.estimated
        return Cell(tokens, tokens, estimated, Held.together(held))

    def has_notes(self, strategy: Strategy) -> bool:
        """Whether, on every turn, it had all the notes that it would have asked for."""
        try:
            return not strategy.needs_model or not any(
                strategy.next_job(self._as_seen_by(strategy, step, self.conversation(step)))
                for step in range(len(self.turns))
            )
        except Exception:  # a student's job may fail; it says so when it is run
            return False

    def counter(self, step: int) -> TokenCounter:
        """Counts as that turn's model did, or estimates a text that it never counted."""
        answer = self.answers[step]
        name = (answer.reply or self.experiment.turns[self.turns[step]].user).counter
        if (name, answer.primer) not in self._counters:
            at_hand = [self._live, counter_for("gpt-4o"), counter_for("gpt-4")]
            own = next((c for c in at_hand if c and c.name == name), counter_for("any other"))
            logged = list(self.experiment.state.packer.messages.values())
            self._counters[name, answer.primer] = KnownCounts.of(
                (message for message in logged if message.counter == name),
                replace(own, primer=answer.primer or own.primer),
            )
        return self._counters[name, answer.primer]

    def _asked_and_told(self) -> tuple[list[set[int]], list[set[int]]]:
        """For each step, the numbers of the facts that it asks for, and of those said by then."""
        turns = [self.experiment.turns[number] for number in self.turns]
        asked: dict[str, set[int]] = {turn.turn: set() for turn in turns}
        told: dict[str, set[int]] = {turn.turn: set() for turn in turns}
        for number, fact in enumerate(self.facts):
            since_told = told_by(fact, self.pane, turns)
            for turn in since_told:
                told[turn.turn].add(number)
            for turn in scored_on(fact, since_told):
                asked[turn.turn].add(number)
        return list(asked.values()), list(told.values())

    def _without(self, refused: Steps, talk: Conversation) -> Conversation:
        """As in a real pane, a message that was refused never joins the history."""
        gone = {self.answers[step].history_count for step in refused if self.answers[step].reply}
        kept = (m for n, m in enumerate(talk.history) if n not in gone and n - 1 not in gone)
        return replace(talk, history=list(kept))

    def _as_seen_by(self, strategy: Strategy, step: int, talk: Conversation) -> Conversation:
        noted = self.notes_by_step(notes_key(strategy))[step] if strategy.needs_model else None
        turn = self.experiment.turns[self.turns[step]].turn
        profile = (noted.pane if noted else self.pane).answers[turn].profile
        return replace(
            talk,
            history=list(talk.history),  # the others must not see what a student's does to it
            notes=noted.notes if noted else {},
            store=store_of(profile) if strategy.uses_store else None,
        )

    def _find_notes(self, key: str) -> list[TurnNotes]:
        """Another pane's notes count only if its replies were the same as this one's."""
        same = self.pane.history, self.pane.answers.keys()
        panes = self.experiment.panes_by_id.values()
        twins = [pane for pane in panes if (pane.history, pane.answers.keys()) == same]
        pane = max([self.pane, *twins], key=lambda twin: len(twin.updates_of(key)))
        updates, noted = pane.updates_of(key), []
        notes: Notes = {}
        starts = [answer.history_count for answer in self.answers]
        for start, end in zip(starts, [*starts[1:], len(pane.history)], strict=False):
            calls, before = [], notes
            while updates and updates[0].history_count <= end:
                update = updates.pop(0)
                calls += update.calls
                notes = notes if update.error else update.notes
                before = notes if update.history_count <= start else before
            noted.append(TurnNotes(before, calls, pane))
        return noted


def _longest_prompt(experiment: Experiment, context_at_hand: int | None) -> int | None:
    """The lower of the simulated limit and the model's own, which needs one token for a reply."""
    logged = (call.context for call in reversed(experiment.calls) if call.context)
    context = next(logged, context_at_hand)
    limits = [experiment.settings.context_limit, context - 1 if context else None]
    return min(filter(None, limits), default=None)


def _is_the_same(texts: list[str], sent: Call) -> bool:
    return len(texts) == len(sent.messages) and texts == [m.content for m in sent.messages]
