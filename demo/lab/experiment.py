"""An experiment: an append-only log, its present state, and the ways to add to it."""

from copy import copy
from typing import Any

from demo.lab.events import (
    Answer,
    AskedAside,
    Event,
    Labelled,
    MemoryUpdated,
    PaneSetting,
    PatientLoaded,
    Settings,
    SettingsAmended,
    SettingsChanged,
    TurnAnswered,
)
from demo.lab.pane import Pane
from demo.lab.specs import parse_memory
from demo.lab.state import State
from demo.models.call import Call, new_id
from demo.storage.journal import Journal


class Experiment:
    def __init__(self, journal: Journal | None = None) -> None:
        self.journal = journal or Journal()
        self.state = State(self.journal.entries)
        self._snapshot: Experiment | None = None

    @property
    def settings(self) -> Settings:
        return self.state.settings

    @property
    def patient(self) -> PatientLoaded | None:
        return self.state.patient

    @property
    def turns(self) -> list[TurnAnswered]:
        return self.state.turns

    @property
    def asides(self) -> list[AskedAside]:
        return self.state.asides

    @property
    def updates(self) -> list[MemoryUpdated]:
        return self.state.updates

    @property
    def panes(self) -> list[Pane]:
        return self.state.panes

    @property
    def panes_by_id(self) -> dict[str, Pane]:
        return self.state.panes_by_id

    @property
    def every_pane(self) -> list[Pane]:
        """The panes, and after them any that was removed once it had made a call."""
        rounds = [turn.answers for turn in self.turns] + [aside.answers for aside in self.asides]
        spent = {answer.pane for answers in rounds for answer in answers if answer.calls}
        spent |= {update.pane for update in self.updates if update.calls}
        removed = [p for p in self.panes_by_id.values() if p.id in spent and p not in self.panes]
        return [*self.panes, *removed]

    @property
    def failed_panes(self) -> list[Pane]:
        """The panes that have no reply to the last question."""
        last = self.turns[-1].turn if self.turns else ""
        return [pane for pane in self.panes if last in pane.answers and pane.answers[last].error]

    @property
    def calls(self) -> list[Call]:
        """Every model call: the answers, the asides and the memories' own."""
        answers = [
            pane.own_answer(turn) for turn in self.turns for pane in self.panes_by_id.values()
        ]
        answers += [answer for aside in self.asides for answer in aside.answers]
        return [call for made in [*answers, *self.updates] if made for call in made.calls]

    @property
    def system(self) -> str:
        pinned = self.patient.messages if self.patient and self.patient.pinned else []
        parts = [self.settings.system, self.settings.tools, *(m.text for m in pinned)]
        return "\n\n".join(filter(None, parts))

    @property
    def has_tools(self) -> bool:
        return self.state.has_tool_results or bool(self.settings.tools)

    @property
    def lacks_tool_definitions(self) -> bool:
        return self.state.has_tool_results and not self.settings.tools

    @property
    def subject(self) -> str:
        """Whose facts a profile files under "patient". With no report, they are this thread's."""
        if self.patient and self.settings.subject:
            return self.settings.subject
        # A copy of a thread has another name, and goes on with the patient that its log has.
        return self.state.filed_under or self.journal.name or "unnamed"

    @property
    def version(self) -> object:
        """Changes whenever the state does: by a new event, or by reading the log again."""
        return self.state.version

    def label_of(self, turns: int, question: str, answer: Answer | None) -> Labelled | None:
        if answer is None or answer.reply is None or answer.imported:
            return None
        found = self.state.labels.get((turns, question, answer.reply.text))
        return found if found and found.label else None

    def snapshot(self) -> "Experiment":
        """The experiment as it is now, for another Python thread to read while this one goes on."""
        if self._snapshot is None or self._snapshot.version is not self.version:
            snapshot = copy(self)
            snapshot.state, snapshot._snapshot = self.state.snapshot(), None
            snapshot.journal = copy(self.journal)
            snapshot.journal.entries = list(self.journal.entries)
            self._snapshot = snapshot
        return self._snapshot

    def add(self, event: Event) -> None:
        packer = self.state.packer
        packer.new = {}
        entry = event.model_dump(mode="json", context=packer, exclude_none=True)
        if packer.new:
            entry["new_messages"] = packer.new
        self.state.read(entry)  # the state comes from the log alone, so a reload gives the same
        self.journal.append(entry)

    def change(self, **settings: Any) -> None:
        old, new = self.settings, self.settings.changed(**settings)
        if new == old:
            return
        if self.journal.entries:
            self.journal.check_room()
            self.add(SettingsAmended.between(old, new))
        else:
            self.add(SettingsChanged(settings=new))

    def set_memories(self, specs: list[str]) -> None:
        """A pane for each spec, in order: one that has it already, or a spare one, or a copy."""
        specs = [parse_memory(spec).spec for spec in specs]
        spare, first = list(self.settings.panes), self.settings.panes[0]
        matching: dict[int, PaneSetting] = {}
        for place, spec in enumerate(specs):
            if same := [pane for pane in spare if pane.memory == spec]:
                matching[place] = same[0]
                spare.remove(same[0])
        panes = []
        for place, spec in enumerate(specs):
            if place in matching:
                panes.append(PaneSetting(id=matching[place].id, memory=spec))
            elif spare:
                panes.append(PaneSetting(id=spare.pop(0).id, memory=spec))
            else:
                panes.append(PaneSetting(id=new_id(), memory=spec, copy_of=first.id))
        self.change(panes=panes)

    async def sync(self) -> None:
        """Save to the store, and take in whatever another process wrote there."""
        if await self.journal.sync():
            self.state = State(self.journal.entries)
