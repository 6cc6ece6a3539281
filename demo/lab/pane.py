"""A pane: one memory, with its own history, its state and the calls that it has made."""

from copy import copy
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from demo.lab.events import Answer, MemoryUpdated, PaneSetting, TurnAnswered
from demo.lab.specs import parse_memory
from demo.models.call import Call
from demo.models.messages import texts_of
from demo.texts import Notice
from memory_strategies import Strategy
from memory_strategies.strategy import MemoryState


@dataclass(eq=False)
class Pane:
    id: str
    memory: str  # a spec, such as "window:k=2"
    history: list[BaseMessage] = field(default_factory=list)
    said_at: list[float] = field(default_factory=list)  # when each exchange was said
    states: dict[str, MemoryState] = field(default_factory=dict)  # by `state_key`
    # These three are by turn id. `update_calls[None]` holds the calls made ahead of the next turn.
    answers: dict[str, Answer] = field(default_factory=dict)
    states_at: dict[str, dict[str, MemoryState]] = field(default_factory=dict)
    update_calls: dict[str | None, list[Call]] = field(default_factory=dict)
    updates: list[MemoryUpdated] = field(default_factory=list)  # made as the chat went on
    afterwards: list[MemoryUpdated] = field(default_factory=list)  # made later, for the scoreboard
    copied: frozenset[str] = frozenset()  # turns that another pane answered, and paid for
    update_error: Notice | None = None
    specs: dict[str, str] = field(default_factory=dict)  # its last settings for each strategy
    lacks_a_turn: bool = False  # its history is short of an exchange that was in a damaged entry

    @property
    def strategy(self) -> Strategy:
        return parse_memory(self.memory)

    @property
    def dated_messages(self) -> list[tuple[float, str]]:
        """What the user said, and when."""
        texts = [str(message.content) for message in self.history if message.type == "human"]
        return list(zip(self.said_at, texts, strict=False))

    def has_history_of(self, other: "Pane", count: int | None = None) -> bool:
        """Whether their histories are the same, or their first `count` messages are."""
        return texts_of(self.history[:count]) == texts_of(other.history[:count])

    def own_answer(self, turn: TurnAnswered) -> Answer | None:
        return None if turn.turn in self.copied else self.answers.get(turn.turn)

    def states_afterwards(self, history_count: int) -> dict[str, MemoryState]:
        """Each memory's state after so many messages, if it was written once the chat was over."""
        return {
            update.key: update.notes
            for update in self.afterwards
            if not update.error and update.history_count <= history_count
        }

    def updates_of(self, key: str) -> list[MemoryUpdated]:
        """One memory's updates in order: those written afterwards, and its own from there on."""
        afterwards = [update for update in self.afterwards if update.key == key]
        reached = afterwards[-1].history_count if afterwards else -1
        return afterwards + [u for u in self.updates if u.key == key and u.history_count > reached]

    def copy_as(self, setting: PaneSetting) -> "Pane":
        """A new pane that starts from this one's past, and has paid for none of it."""
        return Pane(
            setting.id,
            setting.memory,
            history=list(self.history),
            said_at=list(self.said_at),
            states=self.states,
            answers=dict(self.answers),
            states_at=dict(self.states_at),
            updates=list(self.updates),
            afterwards=list(self.afterwards),
            copied=frozenset(self.answers),
        )

    def snapshot(self) -> "Pane":
        pane = Pane(**{name: copy(value) for name, value in vars(self).items()})
        pane.update_calls = {turn: list(calls) for turn, calls in self.update_calls.items()}
        return pane

    def hear(self, exchange: list[BaseMessage], at: float | None) -> None:
        """An exchange with no date gets its number, which sorts in order before any real time."""
        for message in exchange:
            # LangChain gives a new message its own id, so one that is said twice has two.
            self.history.append(type(message)(**message.model_dump(exclude={"id"})))
        self.said_at.append(at or len(self.said_at))

    def take_answer(self, turn: TurnAnswered, answer: Answer) -> None:
        if failed := self.own_answer(turn):  # this is a retry, and the first attempt still counts
            answer = answer.model_copy(update={"calls": [*failed.calls, *answer.calls]})
        self.copied -= {turn.turn}
        self.answers[turn.turn] = answer
        self.states_at[turn.turn] = self.states
        self.update_calls.setdefault(turn.turn, []).extend(self.update_calls.pop(None, []))
        if answer.reply:
            self.hear([turn.user, *answer.messages], turn.at)

    def take_update(self, update: MemoryUpdated, keep_state: bool) -> None:
        self.updates.append(update)
        self.update_calls.setdefault(update.after_turn, []).extend(update.calls)
        self.update_error = update.error
        if keep_state:  # as a new dict, because `states_at` holds the old one
            self.states = self.states | {update.key: update.notes}
