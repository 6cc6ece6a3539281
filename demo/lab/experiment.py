"""An experiment: an append-only log, and the state that reading it from the start gives."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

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
from demo.models.call import Call, Message, new_id
from demo.storage.journal import Entry, Journal
from demo.texts import Notice, Problem
from memory_strategies import Strategy, from_spec
from memory_strategies.strategy import Notes


@dataclass(eq=False)
class Pane:
    id: str
    memory: str
    history: list[Message] = field(default_factory=list)
    notes: dict[str, Notes] = field(default_factory=dict)  # replaced, never changed in place
    # These three are by turn id. `upkeep[None]` holds calls that await the next turn.
    answers: dict[str, Answer] = field(default_factory=dict)
    notes_at: dict[str, dict[str, Notes]] = field(default_factory=dict)
    upkeep: dict[str | None, list[Call]] = field(default_factory=dict)
    copied: frozenset[str] = frozenset()  # turns that another pane answered, and paid for
    upkeep_error: Notice | None = None

    @property
    def strategy(self) -> Strategy:
        return parse_memory(self.memory)

    def own_answer(self, turn: TurnAnswered) -> Answer | None:
        return None if turn.turn in self.copied else self.answers.get(turn.turn)


class Experiment:
    def __init__(self, journal: Journal | None = None) -> None:
        self.journal = journal or Journal()
        self.settings = Settings()
        self.patient: PatientLoaded | None = None
        self.turns: list[TurnAnswered] = []
        self.asides: list[AskedAside] = []
        self.updates: list[MemoryUpdated] = []
        self.all_panes: dict[str, Pane] = {}  # the removed ones too
        self.packer = Packer()
        self._turn_ids: set[str] = set()
        self._apply(SettingsChanged(settings=self.settings))
        for entry in self.journal.entries:
            self._read(entry)

    @property
    def panes(self) -> list[Pane]:
        return [self.all_panes[pane.id] for pane in self.settings.panes]

    @property
    def system(self) -> str:
        pinned = self.patient.messages if self.patient and self.patient.pinned else []
        return "\n\n".join(filter(None, [self.settings.system, *(m.content for m in pinned)]))

    @property
    def version(self) -> object:
        """Changes whenever the state does: by a new event, or by reading the log again."""
        return self.packer, len(self.journal.entries)

    def add(self, event: Event) -> None:
        self.packer.new = {}
        entry = event.model_dump(mode="json", context=self.packer, exclude_none=True)
        if self.packer.new:
            entry["new_messages"] = self.packer.new
        self.add_entry(entry)

    def add_entry(self, entry: Entry) -> None:
        self._read(entry)  # state only ever comes from the log, so a reload cannot differ from it
        self.journal.append(entry)

    def change(self, **settings: Any) -> None:
        changed = Settings.model_validate(dict(self.settings) | settings)
        if changed != self.settings:
            self.add(SettingsChanged(settings=changed))

    def set_memories(self, specs: list[str]) -> None:
        """A pane for each spec, in order: one that has it already, or a spare one, or a copy."""
        specs = [parse_memory(spec).spec for spec in specs]
        spare = list(self.settings.panes)
        kept: dict[int, str] = {}
        for must_match in (True, False):
            for place, spec in enumerate(specs):
                pane = next((p for p in spare if p.memory == spec or not must_match), None)
                if pane and place not in kept:
                    spare.remove(pane)
                    kept[place] = pane.id
        first = self.settings.panes[0].id
        panes = [
            PaneSetting(id=kept[place], memory=spec)
            if place in kept
            else PaneSetting(id=new_id(), memory=spec, copy_of=first)
            for place, spec in enumerate(specs)
        ]
        self.change(panes=panes)

    async def sync(self) -> None:
        """Save to the store, and take in whatever another process wrote there."""
        if await self.journal.sync():
            vars(self).update(vars(Experiment(self.journal)))

    def _read(self, entry: Entry) -> None:
        for message_id, message in entry.get("new_messages", {}).items():
            self.packer.messages.setdefault(message_id, Message.model_validate(message))
        self._apply(EVENT.validate_python(entry, context=self.packer))

    def _apply(self, event: Event) -> None:
        match event:
            case SettingsChanged():
                for setting in event.settings.panes:
                    self._pane_for(setting).memory = setting.memory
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
    if earlier := pane.own_answer(turn):  # a retry: the failed attempt's calls still count
        answer.calls[:0] = earlier.calls
    pane.copied -= {turn.turn}
    pane.answers[turn.turn] = answer
    pane.notes_at[turn.turn] = pane.notes
    pane.upkeep.setdefault(turn.turn, []).extend(pane.upkeep.pop(None, []))
    if answer.reply:
        pane.history += [turn.user, answer.reply]


def parse_memory(spec: str) -> Strategy:
    try:
        return from_spec(spec)
    except ValueError as error:
        raise Problem("memory_spec", spec=spec, reason=str(error)) from None


@cache
def declared_settings(kind: type[Strategy]) -> dict[str, dict[str, Any]]:
    """Each setting's JSON schema: its type, bounds, choices and description."""
    return kind.model_json_schema()["properties"]


def notes_key(strategy: Strategy) -> str:
    """Notes written under other settings are no use: a shorter summary starts from scratch."""
    shaping = [f"{name}={getattr(strategy, name)}" for name in strategy.not_previewable]
    return ":".join([strategy.name, *shaping])
