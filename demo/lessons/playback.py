"""Playing a log that was made earlier into another thread, with every call marked as recorded."""

from demo.lab.chat import Chat
from demo.lab.events import (
    AskedAside,
    Event,
    Labelled,
    MemoryUpdated,
    PaneSetting,
    SettingsAmended,
    SettingsChanged,
    TurnAnswered,
)
from demo.lab.experiment import Experiment
from demo.lab.specs import parse_memory, state_key

THE_STUDENTS = (
    "name", "lesson", "facts", "profile", "example", "branch_of", "priced_as", "list_prices"
)  # fmt: skip


def by_turn(events: list[Event]) -> list[list[Event]]:
    """What comes before the first turn, and then each turn with what followed from it."""
    steps: list[list[Event]] = [[]]
    turn_ids: set[str] = set()
    waiting: list[Event] = []  # a change of settings is made for the next turn, so comes with that
    for event in events:
        if isinstance(event, TurnAnswered) and event.turn not in turn_ids:
            turn_ids.add(event.turn)
            steps.append([*waiting, event])
            waiting = []
        elif step := _step_that_it_is_about(event, steps):
            step.append(event)
        elif waiting or (turn_ids and isinstance(event, SettingsChanged | SettingsAmended)):
            waiting.append(event)
        else:
            steps[-1].append(event)
    steps[-1] += waiting
    return steps


def _step_that_it_is_about(event: Event, steps: list[list[Event]]) -> list[Event] | None:
    """Updates and answers may be made when a chat is over. A lesson shows each on its turn."""
    if isinstance(event, Labelled):
        return next(iter(steps[event.turns + 1 :]), None)
    if not isinstance(event, MemoryUpdated | AskedAside):
        return None
    for number, step in enumerate(steps[1:]):
        answers = next(one.answers for one in step if isinstance(one, TurnAnswered))
        if isinstance(event, AskedAside):
            if (event.kind, event.turns) == ("what_if", number) and answers and answers[0].imported:
                return step
        elif event.afterwards:
            heard = [a.history_count_after for a in answers if a.pane == event.pane and a.reply]
            if heard and event.history_count <= heard[0]:
                return step
    return None


def panes_on(taught: Experiment, number: int) -> dict[str, str]:
    """The memory of each pane that answered a turn, from 0, by the pane's id.

    The last turn goes without a pane that the teacher removed when the chat was over. No memory
    answered an imported turn, so there a pane has the one that the teacher left it with.
    """
    answers = taught.turns[number].answers
    if number == len(taught.turns) - 1:
        at_the_end = [pane.id for pane in taught.panes]
        answers = [answer for answer in answers if answer.pane in at_the_end] or answers
    return {a.pane: taught.panes_by_id[a.pane].memory if a.imported else a.memory for a in answers}


def show_panes(experiment: Experiment, memories: dict[str, str]) -> None:
    there = {pane.id: pane for pane in experiment.settings.with_memories(memories).panes}
    panes = [there.get(id_) or PaneSetting(id=id_, memory=spec) for id_, spec in memories.items()]
    experiment.change(panes=panes)


def add_to(chat: Chat, events: list[Event]) -> None:
    """The settings that shape no prompt stay the student's own."""
    experiment = chat.experiment
    for event in events:
        now = experiment.settings
        kept = {name: getattr(now, name) for name in THE_STUDENTS}
        match event:
            case SettingsChanged() | SettingsAmended():
                experiment.change(**dict(event.applied_to(now)) | kept)
            case _:
                experiment.add(as_recorded(event))
    profile = experiment.settings.profile
    known = chat.profiles.facts(profile)
    chat.profiles.learn(profile, [fact for fact in experiment.state.profile if fact not in known])


def add_to_every_pane(experiment: Experiment, events: list[Event], memories: list[str]) -> None:
    """A sample conversation's turn, with the updates and answers that these memories recorded."""
    keys, first = {state_key(parse_memory(memory)) for memory in memories}, experiment.panes[0]
    for event in events:
        match event:
            case TurnAnswered(answers=[answer, *_]):
                panes = [{"pane": pane.id, "memory": pane.memory} for pane in experiment.panes]
                answers = [answer.model_copy(update=pane) for pane in panes]
                experiment.add(event.model_copy(update={"answers": answers}))
            case MemoryUpdated() if event.key in keys:
                experiment.add(event.model_copy(update={"pane": first.id}))
            case AskedAside(answers=[answer]) if answer.memory in memories:
                answers = [answer.model_copy(update={"pane": first.id})]
                experiment.add(event.model_copy(update={"answers": answers}))
            case Labelled():
                experiment.add(event)


def as_recorded(event: Event) -> Event:
    calls = event.calls if isinstance(event, MemoryUpdated) else []
    if isinstance(event, TurnAnswered | AskedAside):
        calls = [call for answer in event.answers for call in answer.calls]
    for call in calls:
        call.recorded = True
    if isinstance(event, TurnAnswered):
        event.recorded = bool(calls)
    return event
