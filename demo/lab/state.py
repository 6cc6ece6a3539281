"""The state of an experiment: what reading its log from the start gives."""

from collections.abc import Iterable
from copy import copy

from langchain_core.messages import BaseMessage

from demo.lab import damage, upgrade
from demo.lab.events import (
    EVENT,
    Answer,
    AskedAside,
    Event,
    Labelled,
    LessonAttached,
    MemoryUpdated,
    PaneSetting,
    PatientLoaded,
    ProfileFact,
    Settings,
    SettingsAmended,
    SettingsChanged,
    TokensCounted,
    TurnAnswered,
)
from demo.lab.packing import Packer
from demo.lab.pane import Pane
from demo.lab.specs import kind_of
from demo.storage.journal import Entry, replay
from memory_strategies import Strategy
from memory_strategies.registry import strategies


class State:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.version = object()  # another one after each event
        self.events: list[Event] = []
        self.settings = Settings()
        self.patient: PatientLoaded | None = None
        self.lesson: LessonAttached | None = None
        self.lesson_id = ""  # of the lesson that it plays, or that it was copied from
        self.turns: list[TurnAnswered] = []
        self.has_tool_results = False
        self.asides: list[AskedAside] = []
        self.labels: dict[tuple[int, str, str], Labelled] = {}  # by turns, question and reply
        self.updates: list[MemoryUpdated] = []
        self.panes_by_id: dict[str, Pane] = {}  # including those that were removed
        self.removed: tuple[int, PaneSetting] | None = None  # the pane that Undo would put back
        self.profile: list[ProfileFact] = []  # as far as this log has seen it
        self.filed_under = ""  # the first patient about whom a profile learned a fact here
        self.packer = Packer()
        self._old_counts = upgrade.CountsInMessages()
        self._turn_ids: set[str] = set()
        self._after_damage = False  # an entry since the last turn was damaged
        self._take_settings(self.settings)
        self.damaged = replay(entries, self._read_or_skip)

    @property
    def panes(self) -> list[Pane]:
        return [self.panes_by_id[pane.id] for pane in self.settings.panes]

    def snapshot(self) -> "State":
        """A copy that later events do not change."""
        state = copy(self)
        state.events, state.turns = list(self.events), list(self.turns)
        state.asides, state.updates = list(self.asides), list(self.updates)
        state.panes_by_id = {id_: pane.snapshot() for id_, pane in self.panes_by_id.items()}
        return state

    def read(self, entry: Entry) -> None:
        entry = self._old_counts.moved_beside_the_messages(entry)
        self.packer.take_messages(entry.get("new_messages", {}))
        event = EVENT.validate_python(entry, context=self.packer)
        match event:
            case SettingsChanged():
                self._take_settings(event.settings)
            case SettingsAmended():
                self._take_amendment(event)
            case PatientLoaded():
                self._take_patient(event)
            case TurnAnswered():
                self._take_turn(event)
            case MemoryUpdated(afterwards=False):
                self._take_update(event)
            case MemoryUpdated(afterwards=True):
                self._take_update_made_afterwards(event)
            case AskedAside():
                self._take_aside(event)
            case Labelled():  # as a new dict, because a snapshot holds the old one
                self.labels = self.labels | {(event.turns, event.question, event.reply): event}
            case TokensCounted():
                self.packer.take_counts(event.messages, event.message_tokens, event.tokenizer)
            case LessonAttached():
                self.lesson = event
        self.events.append(event)
        self.version = object()

    def _read_or_skip(self, entry: Entry) -> None:
        try:
            self.read(entry)
        except Exception:
            self.packer.has_gaps = self._after_damage = True
            raise

    def _take_settings(self, settings: Settings) -> None:
        settings = upgrade.settings_with_batches(settings)
        for setting in settings.panes:
            if setting.id not in self.panes_by_id:
                source = self.panes_by_id.get(setting.copy_of or "") or Pane("", "")
                self.panes_by_id[setting.id] = source.copy_as(setting)
            pane = self.panes_by_id[setting.id]
            pane.memory = setting.memory
            pane.specs[kind_of(setting.memory)] = setting.memory
        self.settings = settings
        if settings.lesson:
            self.lesson_id = settings.lesson.lesson

    def _take_amendment(self, event: SettingsAmended) -> None:
        before = self.settings.panes
        self._take_settings(event.applied_to(self.settings))
        if "panes" in event.changes:
            gone = [(n, pane) for n, pane in enumerate(before) if pane not in self.settings.panes]
            self.removed = gone[0] if len(gone) == 1 else None

    def _take_patient(self, patient: PatientLoaded) -> None:
        self.packer.take_counts(patient.messages, patient.message_tokens, patient.tokenizer)
        self.patient = patient
        if not patient.pinned:
            for pane in self.panes:
                pane.hear(patient.messages, patient.at)

    def _take_turn(self, turn: TurnAnswered) -> None:
        is_retry = turn.turn in self._turn_ids
        if self._after_damage and turn.answers and not is_retry:
            pinned = bool(self.patient and self.patient.pinned)
            self._take_settings(damage.settings_shown_by(turn, self.settings, pinned))
        self._after_damage = False
        damage.give_lost_messages_a_role(turn)
        upgrade.mark_recorded_calls(turn)

        panes = [self.panes_by_id[answer.pane] for answer in turn.answers]
        for pane, answer in zip(panes, turn.answers, strict=True):
            self._take_counts(answer, turn.user)
            pane.lacks_a_turn = answer.history_count > len(pane.history)
            damage.fit_to_history(answer, pane)
            answer.memory = upgrade.spec_with_batch(answer.memory)
            upgrade.add_sources(answer, pane, turn.question)
            pane.take_answer(turn, answer)
            self.has_tool_results |= any(message.type == "tool" for message in answer.messages)
        if not is_retry:
            self._turn_ids.add(turn.turn)
            self.turns.append(turn)
        self.removed = None
        if (profile := _profile_sent(turn)) is not None:
            self.profile = profile

    def _take_counts(self, answer: Answer, question: BaseMessage) -> None:
        messages = [question, *answer.messages]
        tokens = [answer.question_tokens, *answer.message_tokens]
        self.packer.take_counts(messages, tokens, answer.tokenizer)
        if answer.system:
            self.packer.take_counts([answer.system], [answer.system_tokens], answer.tokenizer)

    def _take_update(self, update: MemoryUpdated) -> None:
        pane = self.panes_by_id[update.pane]
        update.key = upgrade.key_with_every_setting(update.key)
        upgrade.add_history_count(update, pane, self._after_damage)
        # A state that has read a lost turn would make the memory skip a later one, so it goes.
        counts_a_lost_turn = self.packer.has_gaps and update.history_count > len(pane.history)
        pane.take_update(update, keep_state=not update.error and not counts_a_lost_turn)
        self.updates.append(update)

        facts = {(fact.namespace, fact.key): fact for fact in [*self.profile, *update.learned]}
        self.profile = list(facts.values())
        for fact in update.learned:
            if fact.namespace[0] == "patient" and not self.filed_under:
                self.filed_under = fact.namespace[-1]

    def _take_update_made_afterwards(self, update: MemoryUpdated) -> None:
        """Its state serves every pane whose history begins with the messages that it read."""
        update.key = upgrade.key_with_every_setting(update.key)
        self.packer.take_counts(update.messages, update.message_tokens, update.tokenizer)
        reader, count = self.panes_by_id[update.pane], update.history_count
        for pane in self.panes_by_id.values():
            if len(reader.history) >= count and pane.has_history_of(reader, count):
                pane.afterwards.append(update)
        self.updates.append(update)

    def _take_aside(self, aside: AskedAside) -> None:
        for answer in aside.answers:
            self.packer.take_counts(answer.messages, answer.message_tokens, answer.tokenizer)
            answer.memory = upgrade.spec_with_batch(answer.memory)
            if pane := self.panes_by_id.get(answer.pane):
                damage.fit_to_history(answer, pane, self._turn_length(aside, pane))
                upgrade.add_sources(answer, pane, aside.question)
        self.asides.append(aside)

    def _turn_length(self, aside: AskedAside, pane: Pane) -> int:
        """The messages of an agent's turn that is asked again. They follow its history."""
        if aside.kind != "what_if" or aside.turns >= len(self.turns):
            return 0
        answer = pane.answers.get(self.turns[aside.turns].turn)
        return len(answer.messages) if answer and answer.tool_messages else 0


def _profile_sent(turn: TurnAnswered) -> list[ProfileFact] | None:
    """What a profile knew on this turn, or None if no pane had one."""
    for answer in turn.answers:
        kind = strategies().get(kind_of(answer.memory), Strategy)
        if answer.profile or (kind.uses_store and answer.calls):
            return answer.profile
    return None
