"""Reading on after a damaged entry of the log. It may have held a turn, or the settings."""

from langchain_core.messages import AIMessage, HumanMessage

from demo.lab.events import Answer, PaneSetting, Settings, TurnAnswered
from demo.lab.packing import LOST
from demo.lab.pane import Pane


def settings_shown_by(turn: TurnAnswered, before: Settings, has_pinned_patient: bool) -> Settings:
    """A turn names its panes, and has the system prompt unless a patient or tools were added."""
    first = before.panes[0].id
    panes = [PaneSetting(id=a.pane, memory=a.memory, copy_of=first) for a in turn.answers]
    system = turn.answers[0].system
    if system is None or system is LOST or has_pinned_patient or before.tools:
        return before.changed(panes=panes)
    return before.changed(panes=panes, system=system.content)


def fit_to_history(answer: Answer, pane: Pane, beyond: int = 0) -> None:
    """An answer's places may be of a longer history than is left. They would point astray."""
    runs = [source for call in answer.calls for source in call.sources]
    reach = max((run.place + run.messages for run in runs if run.place is not None), default=0)
    if answer.history_count > len(pane.history) or reach > answer.history_count + beyond:
        answer.history_count = min(answer.history_count, len(pane.history))
        answer.scores = {}
        for call in answer.calls:
            call.sources = []


def give_lost_messages_a_role(turn: TurnAnswered) -> None:
    """A text that is said twice stands once in the log, so a whole turn may have lost one."""
    if turn.user is LOST:
        turn.user = HumanMessage(LOST.content)
    for answer in turn.answers:
        answer.messages = [AIMessage(m.content) if m is LOST else m for m in answer.messages]
