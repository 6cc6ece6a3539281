"""The challenge: how many facts a memory keeps within a budget, scored as the scoreboard does."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from demo.analysis.cost.prices import Prices
from demo.analysis.scoreboard.board import CHATS
from demo.analysis.scoreboard.contenders import COUNTS
from demo.analysis.scoreboard.scorer import Scorer
from demo.classroom.state import Challenge
from demo.lab.specs import parse_memory
from demo.lessons.recorded import recorded_sample
from demo.lessons.sample_conversations import all_samples
from demo.texts import LANGUAGES, translate
from memory_strategies import Buffer, NoMemory, Trim, Window
from memory_strategies.tokens import TokenCounter

BUDGETS = (300, 400, 500, 700, 1000, 1500)


class Loss(NamedTuple):
    fact: str
    turn: int | None  # from 1
    question: str
    outdated: bool  # the prompt had it only as it was before a correction


class Score(NamedTuple):
    kept: int
    losses: list[Loss]
    too_long: int  # turns whose prompt was over the budget, and so not sent
    dollars: float  # for 1,000 such chats, with the provider's cache
    estimated: bool

    @property
    def asked(self) -> int:
        return self.kept + len(self.losses)

    @property
    def order(self) -> tuple[int, int, float]:
        """To send no fact, or no prompt at all, is cheap, which must not count in its favour."""
        return (-self.kept, self.too_long, round(self.dollars, 2)) if self.kept else (0, 0, 0)


class Standing(NamedTuple):
    rank: int
    student: str  # empty for one of the lab's own memories
    memory: str
    score: Score


@dataclass(frozen=True)
class Trial:
    """A chat and a budget to score memories on."""

    chat: str
    language: str
    budget: int
    counter: TokenCounter
    prices: Prices
    counted_as_recorded: bool = True

    @classmethod
    def of(cls, challenge: Challenge, counter: TokenCounter, chat: str = "") -> "Trial":
        set_as = challenge.set_as
        scored_by = counter, set_as.prices, set_as.counted_as_recorded
        return cls(chat or set_as.chat, set_as.language, set_as.budget, *scored_by)


@lru_cache(maxsize=4096)
def score_of(memory: str, trial: Trial) -> Score:
    scorer = _what_if(trial)
    [row] = scorer.fresh_rows([parse_memory(memory)])
    experiment, losses = scorer.experiment, []
    for number, turn, found in row.outcomes:
        if found != "present":
            fact = scorer.facts[number]
            question = fact.question if turn is None else experiment.turns[turn].question
            asked_on = None if turn is None else turn + 1
            losses.append(Loss(fact.name, asked_on, question, found == "outdated"))
    dollars = CHATS * row.bill(trial.prices).usd
    return Score(row.present, losses, row.unsent - _never_sent(trial), dollars, row.estimated)


@lru_cache(maxsize=24)
def _never_sent(trial: Trial) -> int:
    """The turns whose message alone is over the budget, which is no memory's fault."""
    return _what_if(trial).fresh_rows([NoMemory()])[0].unsent


@lru_cache(maxsize=24)
def _what_if(trial: Trial) -> Scorer:
    experiment = recorded = recorded_sample(trial.chat, trial.language)
    if not trial.counted_as_recorded:  # its prompts are counted again, and its replies are not
        experiment = all_samples()[trial.chat].as_experiment(trial.language, trial.counter)
        for turn, original in zip(experiment.turns, recorded.turns, strict=True):
            for answer in turn.answers:
                answer.given_tokens = original.answers[0].given_tokens
    return Scorer(experiment, live=trial.counter, context_window=trial.budget)


def to_beat(trial: Trial) -> list[str]:
    """Buffer, trim at the budget, and the round window that does best without passing it."""
    windows = [Window(k=k).spec for k in COUNTS if k <= len(_what_if(trial).turns)]
    scores = {spec: score_of(spec, trial) for spec in windows}
    window = min(windows, key=lambda spec: (scores[spec].too_long, scores[spec].order))
    return [Buffer().spec, window, Trim(max_tokens=trial.budget).spec]


def rivals_names() -> list[str]:
    """What the leaderboard calls those three, in any language."""
    return [translate(one.label, code) for one in (Buffer, Window, Trim) for code in LANGUAGES]


def tells_them_apart(challenge: Challenge, counter: TokenCounter, chat: str) -> bool:
    """Not if its messages are so long for the budget that none of the lab's memories has a fact."""
    memories, trial = to_beat(Trial.of(challenge, counter)), Trial.of(challenge, counter, chat)
    return any(score_of(memory, trial).kept for memory in memories)


def standings(challenge: Challenge, counter: TokenCounter, chat: str = "") -> list[Standing]:
    """Best first, and equals share a rank. On another `chat`, every memory keeps its settings."""
    entries = [
        *challenge.entries.items(),
        *(("", m) for m in to_beat(Trial.of(challenge, counter))),
    ]
    trial = Trial.of(challenge, counter, chat)
    scored = [(student, memory, score_of(memory, trial)) for student, memory in entries]
    scored.sort(key=lambda entry: entry[2].order)
    orders = [score.order for _, _, score in scored]
    return [Standing(orders.index(entry[2].order) + 1, *entry) for entry in scored]
