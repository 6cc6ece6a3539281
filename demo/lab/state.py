"""The state of an experiment: what reading its log from the start gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from demo.lab.events import (
    EVENT,
    Answer,
    AskedAside,
    Event,
    MemoryUpdated,
    PaneSetting,
    PatientLoaded,
    Settings,
    SettingsChanged,
    TurnAnswered,
)
from demo.lab.packing import Packer
from demo.lab.specs import parse_memory
from demo.models.call import Call, Message
from demo.storage.journal import Entry
from demo.texts import Notice
from memory_strategies import Strategy
from memory_strategies.strategy import Notes


@dataclass(eq=False)
class Pane:
    id: str
    memory: str
    history: list[Message] = field(default_factory=list)
    notes: dict[str, Notes] = field(default_factory=dict)  # replaced whole: `notes_at` shares it
    # These three are by turn id. `upkeep[None]` holds the calls made ahead of the next turn.
    answers: dict[str, Answer] = field(default_factory=dict)
    notes_at: dict[str, dict[str, Notes]] = field(default_factory=dict)
    upkeep: dict[str | None, list[Call]] = field(default_factory=dict)
    copied: frozenset[str] = frozenset()  # turns that another pane answered, and paid for
    upkeep_error: Notice | None = None
    specs: dict[str, str] = field(default_factory=dict)  # its last settings for each strategy

    @property
    def strategy(self) -> Strategy:
        return parse_memory(self.memory)

    def own_answer(self, turn: TurnAnswered) -> Answer | None:
        return None if turn.turn in self.copied else self.answers.get(turn.turn)


class State:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.settings = Settings()
        self.patient: PatientLoaded | None = None
        self.turns: list[TurnAnswered] = []
        self.asides: list[AskedAside] = []
        self.updates: list[MemoryUpdated] = []
        self.all_panes: dict[str, Pane] = {}  # by id, including those that were removed
        self.packer = Packer()
        self._turn_ids: set[str] = set()
        self._apply(SettingsChanged(settings=self.settings))
        for entry in entries:
            self.read(entry)

    @property
    def panes(self) -> list[Pane]:
        return [self.all_panes[pane.id] for pane in self.settings.panes]

    def read(self, entry: Entry) -> None:
        for message_id, message in entry.get("new_messages", {}).items():
            self.packer.messages.setdefault(message_id, Message.model_validate(message))
        self._apply(EVENT.validate_python(entry, context=self.packer))

    def _apply(self, event: Event) -> None:
        match event:
            case SettingsChanged():
                for setting in event.settings.panes:
                    pane = self._pane_for(setting)
                    pane.memory = pane.specs[setting.memory.partition(":")[0]] = setting.memory
                self.settings = event.settings
            case PatientLoaded():
                self.patient = event
                for pane in self.panes if not event.pinned else []:
                    pane.history += event.messages
            case TurnAnswered():
                for answer in event.answers:
                    _take_answer(self.all_panes[answer.pane], event, answer)
                if event.turn not in self._turn_ids:
                    self._turn_ids.add(event.turn)
                    self.turns.append(event)
            case MemoryUpdated():
                pane = self.all_panes[event.pane]
                pane.upkeep.setdefault(event.after_turn, []).extend(event.calls)
                pane.upkeep_error = event.error
                if not event.error:
                    pane.notes = pane.notes | {event.key: event.notes}
                self.updates.append(event)
            case AskedAside():
                self.asides.append(event)

    def _pane_for(self, setting: PaneSetting) -> Pane:
        if setting.id not in self.all_panes:
            source = self.all_panes.get(setting.copy_of or "") or Pane("", "")
            pane = Pane(
                setting.id,
                setting.memory,
                list(source.history),
                source.notes,
                dict(source.answers),
                dict(source.notes_at),
                copied=frozenset(source.answers),
            )
            self.all_panes = self.all_panes | {setting.id: pane}
        return self.all_panes[setting.id]


def _take_answer(pane: Pane, turn: TurnAnswered, answer: Answer) -> None:
    for call in answer.calls if turn.recorded else []:  # an older log marks the turn alone
        call.recorded = True
    if earlier := pane.own_answer(turn):  # a retry: the failed attempt's calls still count
        answer.calls[:0] = earlier.calls
    pane.copied -= {turn.turn}
    pane.answers[turn.turn] = answer
    pane.notes_at[turn.turn] = pane.notes
    pane.upkeep.setdefault(turn.turn, []).extend(pane.upkeep.pop(None, []))
    if answer.reply:
        pane.history += [turn.user, answer.reply]
