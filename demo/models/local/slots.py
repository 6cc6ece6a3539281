"""The engine's caches. Each slot holds the tokens of one prompt, already read.

A prompt need only be read from where it parts from its slot's. Nothing after that point is reused,
so a message that a memory dropped cannot touch its answer.
"""

from collections import deque
from typing import NamedTuple

from demo.models.messages import common_prefix_length

SLOTS = 5  # enough for four panes and a summariser; each takes 300 MB on the default model
COPY_COST = 8  # copying one slot to another takes about as long as reading so many tokens

Tokens = list[int]


class Choice(NamedTuple):
    slot: int  # where to read the prompt
    known: int  # how many of its tokens need no reading
    source: int  # the slot that has them now


class Slots:
    def __init__(self, count: int = SLOTS) -> None:
        self._held: dict[int, Tokens] = {slot: [] for slot in range(count)}  # least recent first
        # The prompts whose caches are worth keeping: the likely next ones, and the latest ones.
        self.expected: list[Tokens] = []
        self.asked: deque[Tokens] = deque(maxlen=count)

    def choose(self, prompt: Tokens) -> Choice:
        """The slot that saves most reading, less what other prompts would then read again.

        >>> slots = Slots(2)
        >>> slots.hold(0, chat := list(range(50))); slots.expected = [chat]
        >>> slots.choose([*chat, 7])
        Choice(slot=0, known=50, source=0)
        >>> slots.choose([*chat[:20], 7])  # a chat that parts from it must not take its slot
        Choice(slot=1, known=20, source=0)
        """
        saving = {slot: common_prefix_length(held, prompt) for slot, held in self._held.items()}
        fullest = max(saving, key=lambda slot: saving[slot])
        by_copying = saving[fullest] - COPY_COST
        worth = {slot: max(saved, by_copying) for slot, saved in saving.items()}
        for other in [*self.expected, *self.asked]:
            known = sorted(
                (common_prefix_length(held, other), slot) for slot, held in self._held.items()
            )
            (second, _), (most, slot) = known[-2:]
            worth[slot] -= max(most - max(second, common_prefix_length(prompt, other)), 0)
        best = max(worth, key=lambda slot: worth[slot])
        source = fullest if by_copying > saving[best] else best
        return Choice(best, saving[source], source)

    def unread(self, prompt: Tokens) -> int:
        return len(prompt) - max(common_prefix_length(held, prompt) for held in self._held.values())

    def hold(self, slot: int, tokens: Tokens) -> None:
        others = {other: held for other, held in self._held.items() if other != slot}
        self._held = others | {slot: tokens}  # a new dict, since the page reads it for its progress
