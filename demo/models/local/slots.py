"""The engine's caches. Each slot holds the tokens of one prompt, already read.

A prompt need only be read from where it parts from its slot's. Nothing after that point is reused,
so a message that a memory dropped cannot touch its answer.
"""

from collections import deque

from demo.models.call import same_start

SLOTS = 5  # enough for four panes and a summariser; each takes 300 MB on the default model

Tokens = list[int]


class Slots:
    def __init__(self, count: int = SLOTS) -> None:
        self._held: dict[int, Tokens] = {slot: [] for slot in range(count)}  # least recent first
        # The prompts whose caches are worth keeping: the likely next ones, and the latest ones.
        self.expected: list[Tokens] = []
        self.asked: deque[Tokens] = deque(maxlen=count)

    def choose(self, prompt: Tokens) -> tuple[int, int]:
        """The slot in which to read a prompt, and how many of its tokens that slot has.

        It is the slot that saves most reading, less what other prompts would then read again.

        >>> slots = Slots(2)
        >>> slots.hold(0, [1, 2, 3, 4]); slots.expected = [[1, 2, 3, 4, 5]]
        >>> slots.choose([1, 2, 3, 4, 5, 6]), slots.choose([1, 9])
        ((0, 4), (1, 0))
        """
        saving = {slot: same_start(held, prompt) for slot, held in self._held.items()}
        worth = dict(saving)
        for other in [*self.expected, *self.asked]:
            known = sorted((same_start(held, other), slot) for slot, held in self._held.items())
            (second, _), (most, slot) = known[-2:]
            worth[slot] -= max(most - max(second, same_start(prompt, other)), 0)
        best = max(worth, key=lambda slot: worth[slot])
        return best, saving[best]

    def unread(self, prompt: Tokens) -> int:
        return len(prompt) - max(same_start(held, prompt) for held in self._held.values())

    def hold(self, slot: int, tokens: Tokens) -> None:
        del self._held[slot]
        self._held[slot] = tokens
