"""The part of a teacher's thread that a lesson file may hold, since students are given it."""

from demo.lab.events import (
    AskedAside,
    Event,
    Labelled,
    MemoryUpdated,
    PatientLoaded,
    ProfileFact,
    Settings,
    SettingsAmended,
    SettingsChanged,
    TurnAnswered,
)
from demo.lab.experiment import Experiment
from demo.lab.profiles import within_sight
from demo.lab.specs import kind_of
from demo.texts import Problem
from memory_strategies.search.words import plain_words


def as_handed_out(experiment: Experiment) -> Experiment:
    """A pane is removed at the point where its profile was first sent another thread's facts.

    Taking out only the facts would not do: the prompt shown would not be the one that was sent,
    and the pane's replies may repeat them in other words.
    """
    if experiment.state.damaged:
        raise Problem("lesson_damaged")
    own_facts, handed_out, settings = OwnFacts(experiment), Experiment(), Settings()
    private: set[str] = set()

    for event in _events_shown(experiment):
        match event:
            case SettingsChanged() | SettingsAmended():
                settings = event.applied_to(settings)
                added = [pane for pane in settings.panes if pane.id not in handed_out.panes_by_id]
                private |= {pane.id for pane in added if pane.copy_of in private}
            case TurnAnswered():
                private |= {a.pane for a in event.answers if not own_facts.include(a.profile)}
            case MemoryUpdated() if not own_facts.include(event.profile):
                private.add(event.pane)

        panes = [pane for pane in settings.panes if pane.id not in private]
        if not panes:
            raise Problem("lesson_only_private")
        handed_out.change(**dict(settings) | {"panes": panes})

        match event:
            case TurnAnswered() | AskedAside():
                answers = [a for a in event.answers if a.pane not in private]
                if answers := [a for a in answers if own_facts.include(a.profile)]:
                    handed_out.add(event.model_copy(update={"answers": answers}))
            case MemoryUpdated() if event.pane not in private:
                handed_out.add(event)
            case Labelled(by="model") | PatientLoaded():  # the teacher's own marks stay behind
                handed_out.add(event)
    return handed_out


class OwnFacts:
    """The facts that come from this thread: it has their words, or its profile learned them."""

    def __init__(self, experiment: Experiment) -> None:
        said = [turn.user for turn in experiment.turns]
        said += experiment.patient.messages if experiment.patient else []
        self._texts = [_spelt_out(message.text) for message in said]
        self._subject = experiment.subject
        self._learned: set[ProfileFact] = set()
        for update in experiment.updates:
            if self.include(update.profile):
                self._learned.update(update.learned)

    def include(self, facts: list[ProfileFact]) -> bool:
        sent = within_sight(facts, self._subject)
        return all(fact in self._learned or self._was_said(fact) for fact in sent)

    def _was_said(self, fact: ProfileFact) -> bool:
        """So a teacher may have rehearsed the same conversation in another thread."""
        values = map(_spelt_out, fact.value.split(", "))
        return all(any(value in text for text in self._texts) for value in values)


def _spelt_out(text: str) -> str:
    return f" {' '.join(plain_words(text))} "


def _events_shown(experiment: Experiment) -> list[Event]:
    """Without the updates of a memory that never answered, or a quiz on a fact that is gone."""
    answers = [answer for turn in experiment.turns for answer in turn.answers]
    used = {(answer.pane, kind_of(answer.memory)) for answer in answers}
    questions = {fact.question for fact in experiment.settings.facts}
    shown = []
    for event in experiment.state.events:
        match event:
            case MemoryUpdated(afterwards=False):
                is_shown = (event.pane, kind_of(event.key)) in used
            case AskedAside(kind="quiz"):
                is_shown = event.question in questions
            case _:
                is_shown = True
        if is_shown:
            shown.append(event)
    return shown
