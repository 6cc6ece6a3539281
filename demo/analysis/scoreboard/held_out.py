"""How a memory does on a held-out conversation: one that its setting was not chosen on.

The best setting for a chat is known only when the chat is over. So here each memory's setting is
chosen on the other chats, as one must do at work, and is then judged on this one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from demo.analysis.cost.prices import Prices
from demo.analysis.scoreboard.board import CHATS, Scoreboard
from demo.analysis.scoreboard.contenders import Family
from demo.analysis.scoreboard.rows import Row
from memory_strategies import Strategy


class HeldOutResult(NamedTuple):
    chosen: Strategy  # on the other chats
    row: Row  # on this one
    fits: bool


@dataclass(frozen=True)
class HeldOutMemory:
    """One memory, with a trial on each of the lab's chats."""

    family: Family
    trials: dict[str, HeldOutResult]
    own: HeldOutResult | None  # on the chat at hand, if it is not one of them
    dollars: float  # the mean of the trials

    @property
    def present(self) -> int:
        return sum(trial.row.present for trial in self.trials.values() if trial.fits)

    @property
    def unfit(self) -> int:
        return sum(not trial.fits for trial in self.trials.values())


class HeldOut:
    """`chats` are the lab's, by name, scored under `board`'s context window. It sets the prices."""

    def __init__(self, board: Scoreboard, chats: Mapping[str, Scoreboard]) -> None:
        self.board, self.chats, self.context_window = board, chats, board.scorer.context_window
        self.origin = board.scorer.experiment.settings.consultation
        self.is_a_lab_chat = any(board.scorer.is_like(chat.scorer) for chat in chats.values())
        self.asked = sum(chat.asked for chat in chats.values())
        lines = [self._line(family) for family in next(iter(chats.values())).families]
        self.lines = sorted(filter(None, lines), key=self._rank_of)

    def elsewhere(self, strategy: Strategy) -> tuple[int, int] | None:
        """The facts that a setting had on the other chats, and those that were asked for."""
        others = self._without(self.origin)
        if not (rows := _rows_for(strategy, others)):
            return None
        return sum(row.present for row in rows), sum(chat.asked for chat in others)

    @property
    def safest(self) -> Strategy | None:
        """For a chat that is still to come: the best line's memory, set as suits all of these."""
        chats = list(self.chats.values())
        return self._choose(self.lines[0].family, chats) if self.lines else None

    def _rank_of(self, line: HeldOutMemory) -> tuple[float, ...]:
        rows = [trial.row for trial in line.trials.values()]
        return _rank(rows, list(self.chats.values()), self.board.prices)

    def _line(self, family: Family) -> HeldOutMemory | None:
        trials = {}
        for name, chat in self.chats.items():
            chosen = self._choose(family, self._without(name))
            if chosen is None or (row := chat.row_for(chosen)) is None:
                return None
            trials[name] = HeldOutResult(chosen, row, chat.fits(row))
        own = None
        chosen = self._choose(family, self._without(self.origin))
        if chosen and not self.is_a_lab_chat and (row := self.board.row_for(chosen)):
            own = HeldOutResult(chosen, row, self.board.fits(row))
        usd = sum(trial.row.bill(self.board.prices).usd for trial in trials.values())
        return HeldOutMemory(family, trials, own, CHATS * usd / len(trials))

    def _without(self, name: str) -> list[Scoreboard]:
        return [chat for other, chat in self.chats.items() if other != name]

    def _choose(self, family: Family, chats: list[Scoreboard]) -> Strategy | None:
        kin = [other for chat in chats for other in chat.families if other.has(family.strategy)]
        settings = [family.at(value) for value in sorted({v for f in kin for v in f.values})]
        ranked = [
            (_rank(rows, chats, self.board.prices), number)
            for number, setting in enumerate(settings)
            if (rows := _rows_for(setting, chats))
        ]
        return settings[min(ranked)[1]] if ranked else None


def _rows_for(strategy: Strategy, chats: Sequence[Scoreboard]) -> list[Row]:
    """None at all, unless every chat has one."""
    rows = [row for chat in chats if (row := chat.row_for(strategy))]
    return rows if len(rows) == len(chats) else []


def _rank(rows: list[Row], chats: list[Scoreboard], prices: Prices) -> tuple[float, ...]:
    """As a scoreboard ranks a row, with all the chats added up."""
    _, *totals = map(sum, zip(*(row.rank(prices) for row in rows), strict=True))
    return sum(not chat.fits(row) for chat, row in zip(chats, rows, strict=True)), *totals
