"""The state of an experiment: what reading its log from the start gives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from demo.lab.events import (
    EVENT,
    Answer,
    AskedAside,
    Event,
    LessonGiven,
    MemoryUpdated,
    PaneSetting,
    PatientLoaded,
    ProfileFact,
    Settings,
    SettingsAmended,
    SettingsChanged,
    TurnAnswered,
)
from demo.lab.packing import LOST, Packer
from demo.lab.specs import parse_memory
from demo.models.call import Call, Message
from demo.storage.journal import Entry, replay
from demo.texts import Notice
from memory_strategies import Strategy
from memory_strategies.registry import strategies
from memory_strategies.strategy import Notes


@dataclass(eq=False)
class Pane:
    id: str
    memory: str
    history: list[Message] = field(default_factory=list)
    said_at: list[float] = field(default_factory=list)  # by exchange; if unknown, its number
    notes: dict[str, Notes] = field(default_factory=dict)  # replaced whole: `notes_at` shares it
    # These three are by turn id. `upkeep[None]` holds the calls made ahead of the next turn.
    answers: dict[str, Answer] = field(default_factory=dict)
    notes_at: dict[str, dict[str, Notes]] = field(default_factory=dict)
    upkeep: dict[str | None, list[Call]] = field(default_factory=dict)
    updates: list[MemoryUpdated] = field(default_factory=list)  # all that were made as it went on
    afterwards: list[MemoryUpdated] = field(default_factory=list)  # and later, on its past
    copied: frozenset[str] = frozenset()  # turns that another pane answered, and paid for
    upkeep_error: Notice | None = None
    specs: dict[str, str] = field(default_factory=dict)  # its last settings for each strategy
    shifted: bool = False  # its last answer counted on a turn that was lost with a damaged entry

    @property
    def strategy(self) -> Strategy:
        return parse_memory(self.memory)

    def hear(self, exchange: list[Message], at: float | None) -> None:
        self.history += exchange
        self.said_at.append(at or len(self.said_at))

    @property
    def dated_messages(self) -> list[tuple[float, str]]:
        """The user's."""
        texts = [message.content for message in self.history if message.role == "user"]
        return list(zip(self.said_at, texts, strict=False))

    def notes_afterwards(self, messages: int) -> dict[str, Notes]:
        """Those that were written later on, for the time when its history was so long."""
        made = (u for u in self.afterwards if not u.error and (u.history or 0) <= messages)
        return {update.key: update.notes for update in made}

    def updates_of(self, key: str) -> list[MemoryUpdated]:
        """One run of notes: those written afterwards as far as they go, and then its own."""
        later = [update for update in self.afterwards if update.key == key]
        reach = (later[-1].history or 0) if later else -1
        return later + [u for u in self.updates if u.key == key and (u.history or 0) > reach]

    def own_answer(self, turn: TurnAnswered) -> Answer | None:
        return None if turn.turn in self.copied else self.answers.get(turn.turn)


class State:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.settings = Settings()
        self.patient: PatientLoaded | None = None
        self.lesson: LessonGiven | None = None
        self.turns: list[TurnAnswered] = []
        self.asides: list[AskedAside] = []
        self.updates: list[MemoryUpdated] = []
        self.all_panes: dict[str, Pane] = {}  # by id, including those that were removed
        self.removed: tuple[int, PaneSetting] | None = None  # and its place, until the next turn
        self.profile: list[ProfileFact] = []  # as far as this log has seen it
        self.filed_under = ""  # the first patient about whom a profile learned a fact here
        self.packer = Packer()
        self._turn_ids: set[str] = set()
        self._in_doubt = False  # an entry since the last turn was damaged
        self._set(self.settings)
        self.damaged = replay(entries, self._read_or_skip)

    @property
    def panes(self) -> list[Pane]:
        return [self.all_panes[pane.id] for pane in self.settings.panes]

    def read(self, entry: Entry) -> None:
        self._apply(event_in(entry, self.packer))

    def _read_or_skip(self, entry: Entry) -> None:
        try:
            self.read(entry)
        except Exception:
            self.packer.has_gaps = self._in_doubt = True
            raise

    def _apply(self, event: Event) -> None:
        match event:
            case SettingsChanged():
                self._set(event.settings)
            case SettingsAmended():
                before = self.settings.panes
                self._set(self.settings.changed(**event.changes).with_memories(event.memories))
                if "panes" in event.changes:
                    gone = [(n, p) for n, p in enumerate(before) if p not in self.settings.panes]
                    self.removed = gone[0] if len(gone) == 1 else None
            case PatientLoaded():
                self.patient = event
                for pane in self.panes if not event.pinned else []:
                    pane.hear(event.messages, event.at)
            case TurnAnswered():
                if self._in_doubt:
                    self._recover_settings(event)
                panes = [self.all_panes[answer.pane] for answer in event.answers]
                for pane, answer in zip(panes, event.answers, strict=True):
                    _take_answer(pane, event, answer)
                if event.turn not in self._turn_ids:
                    self._turn_ids.add(event.turn)
                    self.turns.append(event)
                self.removed = None
                self.profile = next(_profiles_sent(event), self.profile)
            case MemoryUpdated(afterwards=True):
                read = self.all_panes[event.pane].history[: event.history]
                for pane in self.all_panes.values():
                    if pane.history[: len(read)] == read and len(read) == event.history:
                        pane.afterwards.append(event)
                self.updates.append(event)
            case MemoryUpdated():
                pane = self.all_panes[event.pane]
                pane.upkeep.setdefault(event.after_turn, []).extend(event.calls)
                pane.upkeep_error = event.error
                if not event.error and not self._counts_a_lost_turn(event, pane):
                    pane.notes = pane.notes | {event.key: event.notes}
                event.history = len(pane.history) if event.history is None else event.history
                pane.updates.append(event)
                self.updates.append(event)
                facts = {(f.namespace, f.key): f for f in [*self.profile, *event.learned]}
                self.profile = list(facts.values())
                patients = (f.namespace[-1] for f in event.learned if f.namespace[0] == "patient")
                self.filed_under = self.filed_under or next(patients, "")
            case AskedAside():
                self.asides.append(event)
            case LessonGiven():
                self.lesson = event

    def _set(self, settings: Settings) -> None:
        for setting in settings.panes:
            pane = self._pane_for(setting)
            pane.memory = pane.specs[setting.memory.partition(":")[0]] = setting.memory
        self.settings = settings

    def _recover_settings(self, turn: TurnAnswered) -> None:
        """The damaged entry may have held the settings. The turn after it shows what they were."""
        self._in_doubt = False
        if turn.turn in self._turn_ids or not turn.answers:  # a retry has only some of the panes
            return
        first, sent = self.settings.panes[0].id, turn.answers[0].system
        panes = [PaneSetting(id=a.pane, memory=a.memory, copy_of=first) for a in turn.answers]
        own = sent and sent is not LOST and not (self.patient and self.patient.pinned)
        system = sent.content if sent and own else self.settings.system
        self._set(self.settings.changed(panes=panes, system=system))

    def _counts_a_lost_turn(self, update: MemoryUpdated, pane: Pane) -> bool:
        """Such notes would take a later exchange for read, so the memory writes them again."""
        if update.history is None:
            return pane.shifted or self._in_doubt
        return self.packer.has_gaps and update.history > len(pane.history)

    def _pane_for(self, setting: PaneSetting) -> Pane:
        if setting.id not in self.all_panes:
            source = self.all_panes.get(setting.copy_of or "") or Pane("", "")
            pane = Pane(
                setting.id,
                setting.memory,
                list(source.history),
                list(source.said_at),
                source.notes,
                dict(source.answers),
                dict(source.notes_at),
                updates=list(source.updates),
                afterwards=list(source.afterwards),
                copied=frozenset(source.answers),
            )
            self.all_panes = self.all_panes | {setting.id: pane}
        return self.all_panes[setting.id]


def event_in(entry: Entry, packer: Packer) -> Event:
    """The packer must have been through the entries before it."""
    for message_id, message in entry.get("new_messages", {}).items():
        packer.messages.setdefault(message_id, Message.model_validate(message))
    return EVENT.validate_python(entry, context=packer)


def _profiles_sent(turn: TurnAnswered) -> Iterator[list[ProfileFact]]:
    for answer in turn.answers:
        kind = strategies().get(answer.memory.partition(":")[0], Strategy)
        if answer.profile or (kind.uses_store and answer.calls):
            yield answer.profile


def _take_answer(pane: Pane, turn: TurnAnswered, answer: Answer) -> None:
    for call in answer.calls if turn.recorded else []:  # an older log marks the turn alone
        call.recorded = True
    pane.shifted = answer.history > len(pane.history)
    reach = [s.place + s.messages for c in answer.calls for s in c.sources if s.place is not None]
    if pane.shifted or max(reach, default=0) > answer.history:
        # Its places are of a longer history, so they are found by words instead
        answer.history, answer.scores = min(answer.history, len(pane.history)), {}
        for call in answer.calls:
            call.sources = []
    if earlier := pane.own_answer(turn):  # a retry: the failed attempt's calls still count
        answer.calls[:0] = earlier.calls
    pane.copied -= {turn.turn}
    pane.answers[turn.turn] = answer
    pane.notes_at[turn.turn] = pane.notes
    pane.upkeep.setdefault(turn.turn, []).extend(pane.upkeep.pop(None, []))
    if answer.reply:
        exchange = {"user": turn.user, "assistant": answer.reply}
        pane.hear([_found(*pair) for pair in exchange.items()], turn.at)


def _found(role: str, message: Message) -> Message:
    """A text that is said twice stands once in the log, perhaps in the entry that was damaged."""
    if message is not LOST:
        return message
    return Message.model_validate(LOST.model_dump() | {"role": role})
