"""A scoreboard's rows: each strategy is replayed on a pane's replies, and its facts are counted."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, compress, repeat

from langchain_core.messages import BaseMessage

from demo.analysis.context_window import context_window_of
from demo.analysis.cost.caching import Prefix, shared_prefix
from demo.analysis.facts.questions import asks_for, told_by
from demo.analysis.facts.statements import states
from demo.analysis.facts.whereabouts import FactsFound, facts_found_in
from demo.analysis.scoreboard.rows import Cell, Outcome, Row
from demo.lab.events import Labelled
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.pane_turns import PaneTurns
from demo.lab.replay import ReplayedCall, replay
from demo.lab.specs import kind_of
from demo.models.messages import texts_of
from memory_strategies import Strategy
from memory_strategies.tokens import TokenCounter


class Scorer:
    """With a `pane`, every row has that pane's replies. With none, `replies_for` chooses.

    `live` is the present model's tokenizer, and `context_window` replaces the thread's.
    """

    def __init__(
        self,
        experiment: Experiment,
        pane: Pane | None = None,
        live: TokenCounter | None = None,
        context_window: int | None = None,
    ) -> None:
        self.experiment = experiment
        self.pane = pane or max(experiment.panes, key=lambda pane: len(pane.history))
        self.context_window = context_window or context_window_of(experiment)
        self.facts = experiment.settings.facts
        self._turns_of = cache(lambda pane: PaneTurns(experiment, pane, live))
        self.replies = self._turns_of(self.pane)
        self.turns, self.answers = self.replies.numbers, self.replies.answers
        others = [] if pane else experiment.panes
        same_turns = [one for one in others if one.answers.keys() == self.pane.answers.keys()]
        self._panes = list(dict.fromkeys([self.pane, *same_turns]))
        # Facts by their numbers: for each step, those that it asks for and those said by then.
        self.asked: list[set[int]] = [set() for _ in self.turns]
        self.told: list[set[int]] = [set() for _ in self.turns]
        self.asked_next: list[int] = []  # no turn asks for these, so each counts as if one did next
        self._find_questions()
        self._facts_found_in = lru_cache(maxsize=16_384)(partial(facts_found_in, facts=self.facts))
        self._rows: dict[str, Row] = {}  # by spec
        self.version = experiment.version
        self._labels = labels = _labels_by_prompt(experiment)
        self._basis = live, self.facts, self._replies_on_offer(), list(experiment.turns), labels

    @property
    def asked_count(self) -> int:
        return sum(map(len, self.asked)) + len(self.asked_next)

    @property
    def question_count(self) -> int:
        """The prompts that ask for a fact. One of them may ask for several."""
        return sum(map(bool, self.asked)) + len(self.asked_next)

    @property
    def all_imported(self) -> bool:
        return bool(self.answers) and all(answer.imported for answer in self.answers)

    @property
    def mixes_replies(self) -> bool:
        """Whether the rows stand on the replies of several panes, which differ."""
        return not all(pane.has_history_of(self.pane) for pane in self._panes)

    def askable(self, step: int) -> set[int]:
        """The facts that had been told by then, less any that the turn's own message tells."""
        question = self.experiment.turns[self.turns[step]].question
        return {fact for fact in self.told[step] if not states(question, self.facts[fact])}

    def replies_for(self, strategy: Strategy) -> PaneTurns:
        """Of the pane that really ran it, or else of one that answered most and said most facts.

        Of those, a pane of its own kind comes first, so that the row agrees with its slider.
        """

        def fitness(pane: Pane) -> tuple[int, ...]:
            turns = self._turns_of(pane)
            has_state = not strategy.needs_model or turns.has_state(strategy)
            fact_count = len(self._facts_in(pane.history).present)
            is_its_kind = kind_of(pane.memory) == strategy.name
            return turns.was_run_by(strategy), has_state, len(pane.history), fact_count, is_its_kind

        if self.all_imported or len(self._panes) == 1:
            return self.replies
        return self._turns_of(max(self._panes, key=fitness))

    def has_state(self, strategy: Strategy) -> bool:
        return not strategy.needs_model or self.replies_for(strategy).has_state(strategy)

    def is_like(self, other: "Scorer") -> bool:
        return self._basis == other._basis

    def reuse_rows_of(self, earlier: "Scorer") -> None:
        if self.is_like(earlier):
            rows = list(earlier._rows.items())
            self._rows |= {spec: row for spec, row in rows if row.holds_under(self.context_window)}

    def rows(
        self, strategies: Sequence[Strategy], after_turn: Callable[[], None] = lambda: None
    ) -> list[Row]:
        # A memory's state may have grown since, so its row is always worked out again.
        new = [s for s in strategies if s.spec not in self._rows or s.needs_model or s.uses_store]
        for row in self.fresh_rows(new, after_turn):
            self._rows[row.strategy.spec] = row
        return [self._rows[strategy.spec] for strategy in strategies]

    def fresh_rows(
        self, strategies: Sequence[Strategy], after_turn: Callable[[], None] = lambda: None
    ) -> list[Row]:
        """As `rows`, but none is kept. They are replayed in step, and so share each turn's work."""
        cells: list[list[Cell]] = [[] for _ in strategies]
        sizes: list[list[int]] = [[] for _ in strategies]
        numbers = chain(self.turns, repeat(len(self.experiment.turns)))
        for calls in zip(*map(self._replayed, strategies), strict=True):
            number = next(numbers)
            for place, call in enumerate(calls):
                cells[place].append(self._cell(call, number))
                sizes[place] += [one.tokens for one in (*call.earlier, call)]
            after_turn()
        return [self._row(*one) for one in zip(strategies, cells, sizes, strict=True)]

    def questions(self) -> Iterator[Callable[[Strategy], bool]]:
        """For each time that a fact is asked for, a quick test of whether a setting sends it."""

        def is_sent(fact: int, step: int | None, strategy: Strategy) -> bool:
            replies = self.replies_for(strategy)
            if step is None:
                turn = replies.next_turn(strategy, self.facts[fact].question)
            else:
                turn = replies.turn(strategy, step)
            [call] = replay([turn], strategy)
            return fact in self._facts_in(call.messages).present

        for step, facts in enumerate(self.asked):
            yield from (partial(is_sent, fact, step) for fact in facts)
        yield from (partial(is_sent, fact, None) for fact in self.asked_next)

    def _replayed(self, strategy: Strategy) -> Iterator[ReplayedCall]:
        """Every turn, and then a question for each fact that no turn asks for."""
        replies = self.replies_for(strategy)
        unasked = (replies.next_turn(strategy, self.facts[n].question) for n in self.asked_next)
        return replay(chain(replies.turns(strategy), unasked), strategy, self.context_window)

    def _cell(self, call: ReplayedCall, number: int) -> Cell:
        own_calls = call.turn.memory_calls
        earlier = [Cell(one.tokens, one.reply_tokens, _prefix_of(one)) for one in call.earlier]
        if not call.fits:
            return Cell(own_calls=own_calls, earlier=earlier)
        labels = self._labels.get(number)
        return Cell(
            call.tokens,
            call.reply_tokens,
            _prefix_of(call),
            own_calls,
            call.estimated,
            self._facts_in(call.messages),
            labels.get(tuple(texts_of(call.messages))) if labels else None,
            earlier,
        )

    def _facts_in(self, messages: list[BaseMessage]) -> FactsFound:
        texts = texts_of(messages) if self.facts else []
        return FactsFound.together(list(set(filter(None, map(self._facts_found_in, texts)))))

    def _row(self, strategy: Strategy, cells: list[Cell], sizes: list[int]) -> Row:
        cells, asked_next = cells[: len(self.turns)], cells[len(self.turns) :]
        outcomes = [
            Outcome.of(fact, number, cell.facts)
            for number, asked, cell in zip(self.turns, self.asked, cells, strict=True)
            for fact in sorted(asked)
        ]
        for fact, cell in zip(self.asked_next, asked_next, strict=True):
            outcomes.append(Outcome.of(fact, None, cell.facts))
        asking = [*compress(cells, self.asked), *asked_next]
        labels = [cell.label for cell in asking if cell.prompt_tokens]
        return Row(strategy, cells, outcomes, max(sizes, default=0), self.context_window, labels)

    def _replies_on_offer(self) -> list[object]:
        panes = [self.pane] if self.all_imported else self._panes
        return [(list(pane.history), self._turns_of(pane).answers) for pane in panes]

    def _find_questions(self) -> None:
        turns = [self.experiment.turns[number] for number in self.turns]
        steps = {turn.turn: step for step, turn in enumerate(turns)}
        last_replies = texts_of(self.answers[-1].messages) if self.answers else []
        for number, fact in enumerate(self.facts):
            told = told_by(fact, self.pane, turns)
            asked = [turn for turn in told if asks_for(turn.question, fact)]
            for turn in told:
                self.told[steps[turn.turn]].add(number)
            for turn in asked:
                self.asked[steps[turn.turn]].add(number)
            if turns and not asked and (told or any(states(t, fact) for t in last_replies)):
                self.asked_next.append(number)


def _prefix_of(call: ReplayedCall) -> Prefix:
    return shared_prefix(call.previous, call.messages, call.message_tokens)


def _labels_by_prompt(experiment: Experiment) -> dict[int, dict[tuple[str, ...], Labelled]]:
    """By turn, from 0, and then by the texts of the prompt that got the labelled reply."""
    labels: dict[int, dict[tuple[str, ...], Labelled]] = {}
    for aside in experiment.asides:
        for answer in aside.answers:
            if answer.call and (label := experiment.label_of(aside.turns, aside.question, answer)):
                labels.setdefault(aside.turns, {})[tuple(texts_of(answer.call.messages))] = label
    return labels
