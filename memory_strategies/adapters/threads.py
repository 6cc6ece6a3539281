"""What an adapter remembers of a thread between calls: its notes, and what they were made from."""

from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from memory_strategies.messages import said
from memory_strategies.strategy import Notes


@dataclass
class Thread:
    history: list[BaseMessage] = field(default_factory=list)
    turn: list[BaseMessage] = field(default_factory=list)
    notes: Notes = field(default_factory=dict)

    def repeated_whole(self, history: list[BaseMessage]) -> "Thread":
        """With no id, any caller may be next. The notes fit only a history that has all of ours."""
        fits = said(history[: len(self.history)]) == said(self.history)
        return Thread(history, notes=self.notes if fits else {})

    def continued(self, history: list[BaseMessage], turn: list[BaseMessage]) -> "Thread":
        """This thread one call later, or a new one if its history was cleared or edited.

        A store may return only its last messages. Notes count from the start of the talk, so the
        messages that the store left out are put back.
        """
        if not self.history:
            return Thread(history, turn, self.notes)
        known = [*self.history, *self.turn]
        before, now = said(known), said(history)
        for start in range(len(known)):
            # The turn is compared only if nothing else is left: it may have failed, and be gone.
            shared = max(len(self.history) - start, 1)
            if before[start : start + shared] == now[:shared]:
                return Thread([*known[:start], *history], turn, self.notes)
        return Thread(history, turn)
