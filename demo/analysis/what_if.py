"""What other memories would have sent, with one pane's replies held fixed. No model is called.

A pane may have been added late, or removed for a while. A "step" counts only the turns that it had.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from demo.analysis.caching import shared_start
from demo.analysis.facts import Held
from demo.analysis.questions import asked_on, told_by
from demo.analysis.rows import Cell, Outcome, Row
from demo.analysis.scales import Scales, Weighed
from demo.analysis.statements import states
from demo.lab.events import TurnAnswered
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import Profiles, store_of, within_sight
from demo.lab.prompts import Moment, build_prompt
from demo.lab.specs import notes_key
from demo.models.call import Call, KnownCounts
from demo.texts import Problem
from memory_strategies import Buffer, Conversation, Strategy, counter_for
from memory_strategies.strategy import Notes
from memory_strategies.tokens import TokenCounter


class TurnNotes(NamedTuple):
    """What a memory that needs the model had for one turn, and what it then spent."""

    notes: Notes
    calls: list[Call]
    pane: Pane  # whose profile it read


@dataclass
class Rehearsal:
    """One memory on its way through the chat."""

    strategy: Strategy
    cells: list[Cell] = field(default_factory=list)
    last_sent: list[Weighed] = field(default_factory=list)
    history: list[BaseMessage] | None = None  # its own, once a refused turn is missing from it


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
        self.limit = _longest_prompt(experiment, context)
        # Facts by their numbers: for each step, those that it asks for and those said by then.
        self.asked: list[set[int]] = [set() for _ in self.turns]
        self.told: list[set[int]] = [set() for _ in self.turns]
        self.asked_next: list[int] = []  # no turn asks for these, so each counts as if one did next
        self._find_questions()
        self.notes_by_step = cache(self._find_notes)
        self._scales: dict[tuple[str, int], Scales] = {}
        self._rows: dict[str, Row] = {}  # by spec
        self._version = experiment.version
        self._basis = live, self.facts, list(pane.history), self.answers, list(experiment.turns)

    @property
    def asked_count(self) -> int:
        return sum(map(len, self.asked)) + len(self.asked_next)

    @property
    def all_given(self) -> bool:
        return bool(self.answers) and all(answer.given for answer in self.answers)

    def turn(self, step: int) -> TurnAnswered:
        return self.experiment.turns[self.turns[step]]

    def is_up_to_date(self) -> bool:
        return self._version == self.experiment.version

    def is_like(self, other: "WhatIf") -> bool:
        return self._basis == other._basis

    def reuse_rows_of(self, earlier: "WhatIf") -> None:
        if self.is_like(earlier):
            rows = list(earlier._rows.items())
            self._rows |= {spec: row for spec, row in rows if row.holds_under(self.limit)}

    def rows(
        self, strategies: Sequence[Strategy], after_turn: Callable[[], None] = lambda: None
    ) -> list[Row]:
        # A memory's notes may have grown since, so its row is always worked out again.
        new = [s for s in strategies if s.spec not in self._rows or s.needs_model or s.uses_store]
        for row in self.fresh_rows(new, after_turn):
            self._rows[row.strategy.spec] = row
        return [self._rows[strategy.spec] for strategy in strategies]

    def fresh_rows(
        self, strategies: Sequence[Strategy], after_turn: Callable[[], None] = lambda: None
    ) -> list[Row]:
        """As `rows`, but none is kept."""
        rehearsals = [Rehearsal(strategy) for strategy in strategies]
        for step in range(len(self.turns) if strategies else 0):
            conversation = self.conversation(step)
            for rehearsal in rehearsals:
                self._take_turn(rehearsal, step, conversation)
            after_turn()
        next_up = [replace(self._whole, question=self.facts[n].question) for n in self.asked_next]
        return [self._row(rehearsal, next_up) for rehearsal in rehearsals]

    def conversation(self, step: int) -> Conversation:
        """As it was at a step of `turns`, with no memory's notes."""
        answer = self.answers[step]
        return replace(
            self._whole,
            history=self._history[: answer.history_count],
            question=self.turn(step).user.content,
            system=answer.system.content if answer.system else "",
            counter=self.scales(step),
        )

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
        """Counts as that turn's model did. If no model answered it, as a pane's preview does."""
        name, primer = self._counted_by(step)
        if self._live and self.answers[step].given:
            return self._live
        at_hand = [self._live, counter_for("gpt-4o"), counter_for("gpt-4")]
        own = next((c for c in at_hand if c and c.name == name), counter_for("any other"))
        logged = list(self.experiment.state.packer.messages.values())
        return KnownCounts.of(
            (message for message in logged if message.counter == name),
            replace(own, primer=primer or own.primer),
        )

    def scales(self, step: int) -> Scales:
        if (key := self._counted_by(step)) not in self._scales:
            self._scales[key] = Scales.of(self.counter(step), self.facts, self._history)
        return self._scales[key]

    def _counted_by(self, step: int) -> tuple[str, int]:
        answer = self.answers[step]
        if self._live and answer.given:
            return "", 0
        return (answer.reply or self.turn(step).user).counter, answer.primer

    @cached_property
    def _now(self) -> Conversation:
        moment = Moment.now(self.experiment, self.pane, "", Profiles())
        return moment.conversation(Buffer(), counter_for())

    @property
    def _history(self) -> Sequence[BaseMessage]:
        return self._now.history

    @cached_property
    def _whole(self) -> Conversation:
        """As it is after the last turn."""
        return replace(self._now, counter=self.scales(-1))

    def _take_turn(self, rehearsal: Rehearsal, step: int, conversation: Conversation) -> None:
        strategy, answer = rehearsal.strategy, self.answers[step]
        own_calls = self._notes(strategy, step).calls if strategy.needs_model else []
        prompt = self._prompt(rehearsal, step, conversation)
        tokens, estimated = self._count(prompt, step)
        if not self._can_send(tokens):
            rehearsal.cells.append(Cell(own_calls=own_calls))
            # As in a real pane, a refused message never joins the history. Notes, though, fit only
            # the history that they were written for.
            if rehearsal.history is None and not strategy.needs_model:
                rehearsal.history = list(conversation.history)
            return
        start, rehearsal.last_sent = shared_start(rehearsal.last_sent, prompt), prompt
        cell = Cell(tokens, answer.reply_tokens, start, own_calls, estimated, _facts_in(prompt))
        rehearsal.cells.append(cell)
        if rehearsal.history is not None and answer.reply:
            rehearsal.history += self._history[answer.history_count : answer.history_count + 2]

    def _row(self, rehearsal: Rehearsal, next_up: list[Conversation]) -> Row:
        outcomes = [
            Outcome.of(fact, self.turns[step], cell.facts)
            for step, cell in enumerate(rehearsal.cells)
            for fact in sorted(self.asked[step])
        ]
        sizes = [cell.prompt_tokens for cell in rehearsal.cells]
        for fact, conversation in zip(self.asked_next, next_up, strict=True):
            prompt = self._prompt(rehearsal, len(self.turns), conversation)
            sizes.append(self._count(prompt, -1)[0])
            held = _facts_in(prompt) if self._can_send(sizes[-1]) else Held()
            outcomes.append(Outcome.of(fact, None, held))
        return Row(rehearsal.strategy, rehearsal.cells, outcomes, max(sizes, default=0), self.limit)

    def _prompt(self, rehearsal: Rehearsal, step: int, talk: Conversation) -> list[Weighed]:
        """Empty if the memory fails, or its budget is too small."""
        if rehearsal.history is not None:
            talk = replace(talk, history=rehearsal.history)
        try:
            seen = self._as_seen_by(rehearsal.strategy, step, talk)
            built = build_prompt(rehearsal.strategy, seen)
        except Problem:
            return []
        return self.scales(min(step, len(self.turns) - 1)).weigh_all(built)

    def _count(self, prompt: list[Weighed], step: int) -> tuple[int, bool]:
        """Its tokens, and whether that is an estimate."""
        if not prompt:
            return 0, False
        sent = self.answers[step].call
        if sent and _is_the_same(prompt, sent):
            return sent.prompt_tokens, sent.estimated
        own_template = bool(sent and sent.rendered)  # it may add more than the messages' tokens
        tokens = sum([message.tokens for message in prompt]) + self.scales(step).primer
        return tokens, own_template or any(message.estimated for message in prompt)

    def _can_send(self, tokens: int) -> bool:
        return 0 < tokens <= (self.limit or tokens)

    def _as_seen_by(self, strategy: Strategy, step: int, talk: Conversation) -> Conversation:
        is_shipped = type(strategy).__module__.startswith("memory_strategies.")
        if is_shipped and not (strategy.needs_model or strategy.uses_store):
            return talk
        noted = self._notes(strategy, step) if strategy.needs_model else None
        profile = within_sight(self.experiment.state.profile, self.experiment.subject)
        if step < len(self.turns):
            profile = (noted.pane if noted else self.pane).answers[self.turn(step).turn].profile
        return replace(
            talk,
            history=list(talk.history),  # the others must not see what a student's does to it
            notes=noted.notes if noted else {},
            store=store_of(profile) if strategy.uses_store else None,
        )

    def _find_questions(self) -> None:
        turns = [self.experiment.turns[number] for number in self.turns]
        steps = {turn.turn: step for step, turn in enumerate(turns)}
        last_reply = self.pane.history[-1].content if self.pane.history else ""
        for number, fact in enumerate(self.facts):
            told = told_by(fact, self.pane, turns)
            asked = asked_on(fact, self.pane, told)
            for turn in told:
                self.told[steps[turn.turn]].add(number)
            for turn in asked:
                self.asked[steps[turn.turn]].add(number)
            if turns and not asked and (told or states(last_reply, fact)):
                self.asked_next.append(number)

    def twins(self, key: str) -> list[Pane]:
        """The panes whose replies were the same as this one's, those with most such notes first."""
        same = self.pane.history, self.pane.answers.keys()
        panes = [self.pane, *self.experiment.panes_by_id.values()]
        twins = [pane for pane in panes if (pane.history, pane.answers.keys()) == same]
        return sorted(dict.fromkeys(twins), key=lambda twin: -len(twin.updates_of(key)))

    def _notes(self, strategy: Strategy, step: int) -> TurnNotes:
        return self.notes_by_step(notes_key(strategy))[step]

    def _find_notes(self, key: str) -> list[TurnNotes]:
        """For each step, and for the turn to come. Only a twin's notes fit this pane's replies."""
        pane = self.twins(key)[0]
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
        return [*noted, TurnNotes(notes, [], pane)]


def _longest_prompt(experiment: Experiment, context_at_hand: int | None) -> int | None:
    """The lower of the simulated limit and the model's own, which needs one token for a reply."""
    calls = (answer.call for turn in reversed(experiment.turns) for answer in turn.answers)
    context = next((call.context for call in calls if call and call.context), context_at_hand)
    limits = [experiment.settings.context_limit, context - 1 if context else None]
    return min(filter(None, limits), default=None)


def _facts_in(prompt: list[Weighed]) -> Held:
    return Held.together([message.facts for message in prompt if message.facts])


def _is_the_same(prompt: list[Weighed], sent: Call) -> bool:
    if len(prompt) != len(sent.messages):
        return False
    return [message.content for message in prompt] == [m.content for m in sent.messages]
