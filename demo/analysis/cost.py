"""What each setting of each pane has spent, at a model's prices, and where it is heading."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import cycle, islice
from statistics import mean

from demo.analysis.figures import by_turn
from demo.analysis.what_if import WhatIf
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import Profiles
from demo.lab.prompts import Moment
from demo.lab.specs import notes_key, parse_memory
from demo.models.call import Call
from demo.models.choice import DEFAULT_HOSTED
from demo.texts import Problem
from memory_strategies import Summary, SummaryBuffer, counter_for
from memory_strategies.strategy import Notes
from memory_strategies.summary_text import paragraphs

PRICED_MODELS = [
    DEFAULT_HOSTED,
    "gpt-6-luna",
    "gpt-6.2-sol",
    "claude-haiku-5-5",
    "claude-sonnet-5-5",
    "gemini-3.8-flash",
]
PROJECTED_TURNS = 100
RECENT_TURNS = 4  # those that stand for the turns to come


@dataclass
class Spending:
    pane: int | None  # its place among `Experiment.every_pane`; None for the scoreboard's notes
    memory: str
    turns: int = 0
    calls: list[Call] = field(default_factory=list)  # the answers, and the memory's own
    asides: list[Call] = field(default_factory=list)  # quizzes and what-ifs


def spending(experiment: Experiment) -> list[Spending]:
    """Every call, under the setting that made it. A pane's present setting always has a line."""
    lines: dict[tuple[int | None, str], Spending] = {}

    def line(pane: int | None, memory: str) -> Spending:
        return lines.setdefault((pane, memory), Spending(pane, memory))

    for place, pane in enumerate(experiment.every_pane):
        answers = [answer for turn in experiment.turns if (answer := pane.own_answer(turn))]
        for answer in (answer for answer in answers if not answer.given):
            line(place, answer.memory).turns += 1
            line(place, answer.memory).calls += answer.calls
        if pane in experiment.panes:
            line(place, pane.memory)
        writers = _by_notes_key([pane.memory, *(answer.memory for answer in answers)])
        for update in experiment.updates:
            if update.pane == pane.id and not update.afterwards:
                line(place, writers.get(update.key) or _spec(update.key)).calls += update.calls
        for answer in (a for aside in experiment.asides for a in aside.answers):
            if answer.pane == pane.id:
                line(place, answer.memory).asides += answer.calls
    for update in (update for update in experiment.updates if update.afterwards):
        line(None, _spec(update.key)).calls += update.calls
    return list(lines.values())


def _by_notes_key(memories: list[str]) -> dict[str, str]:
    found = {}
    for memory in dict.fromkeys(memories):
        with suppress(Problem):
            found[notes_key(parse_memory(memory))] = memory
    return found


def _spec(key: str) -> str:
    """
    >>> _spec("summary_buffer:max_words=60:k=3:batch=2")
    'summary_buffer:k=3,batch=2'
    """
    name, *settings = key.split(":")
    try:
        return parse_memory(f"{name}:{','.join(settings)}").spec
    except Problem:
        return key


@lru_cache(maxsize=8192)
def price(model: str, prompt: int, reply: int) -> float | None:
    """US dollars at the list prices that genai-prices ships, with no discount for caching."""
    from genai_prices import Usage, calc_price

    try:
        usage = Usage(input_tokens=prompt, output_tokens=reply)
        return float(calc_price(usage, model.removeprefix("openai/")).total_price)
    except LookupError:
        return None


def cost(calls: list[Call], model: str) -> float:
    return sum(price(model, call.charged_prompt, call.reply_tokens) or 0 for call in calls)


def own_priced_model(experiment: Experiment) -> str:
    """The model that answered if it has a price, and else a common one."""
    answers = experiment.turns[-1].answers if experiment.turns else []
    names = [answer.call.model for answer in answers if answer.call]
    return next((name for name in names if price(name, 1, 1)), PRICED_MODELS[0])


def model_to_price(experiment: Experiment) -> str:
    chosen = experiment.settings.priced_as
    return chosen if chosen and price(chosen, 1, 1) else own_priced_model(experiment)


def _note_count(notes: Notes) -> int:
    return len(paragraphs(notes.get("summary", "")))


def _notes_to_come(
    experiment: Experiment, pane: Pane, to_go: int, after_turn: Callable[[], None]
) -> int:
    """The tokens that a summary's further notes add to the prompts, if each is of average size."""
    strategy, counter = pane.strategy, counter_for()
    if type(strategy) not in (Summary, SummaryBuffer):  # a student's job may not end
        return 0
    calls = [call for update in pane.updates_of(notes_key(strategy)) for call in update.calls]
    sizes = [counter.text(call.reply) for call in calls if call.reply]
    if not sizes:
        return 0
    talk = Moment.now(experiment, pane, "", Profiles()).conversation(strategy, counter)
    repeated = [said for n, said in enumerate(talk.exchanges) if n != talk.report_exchange]
    recent = [pane.notes_at[turn.turn] for turn in experiment.turns[-RECENT_TURNS:]]
    held = mean(_note_count(notes.get(notes_key(strategy), {})) for notes in recent)
    added = 0.0
    for exchange in islice(cycle(repeated), to_go):
        added += _note_count(talk.notes) - held
        talk = replace(talk, history=[*talk.history, *exchange])
        while job := strategy.next_job(talk):
            talk = replace(talk, notes=job.finish("A note."))
        after_turn()
    return round(added * mean(sizes))


def projection(
    experiment: Experiment, pane: Pane, model: str, after_turn: Callable[[], None] = lambda: None
) -> tuple[int, float] | None:
    """Tokens and dollars for 100 turns at its setting: these, repeated, with no limit hit."""
    try:
        strategy = pane.strategy
    except Problem:
        return None
    to_go = max(PROJECTED_TURNS - len(experiment.turns), 0)
    if strategy.needs_model:  # later turns cost about the same, but for the notes that they add
        rows = [row for row in by_turn(experiment, pane) if row.memory == pane.memory]
        recent = [row for row in rows if row.reply][-RECENT_TURNS:]
        given = any(answer.given for answer in pane.answers.values())  # it caught up all at once
        if given or not recent or len(rows) < len(experiment.turns):
            return None
        spent = [call for row in rows for call in row.calls]
        tokens = sum(call.tokens for call in spent) + round(to_go * mean(r.tokens for r in recent))
        dollars = cost(spent, model) + to_go * mean(cost(r.calls, model) for r in recent)
        added = _notes_to_come(experiment, pane, to_go, after_turn)
        return tokens + added, dollars + added * (price(model, 1000, 0) or 0) / 1000

    what_if = WhatIf(experiment, pane)
    steps = [step for step, answer in enumerate(what_if.answers) if answer.reply]
    if not steps:
        return None
    turns = []
    for step in steps:
        turns.append((step, what_if.conversation(step)))
        after_turn()
    history = list(pane.history)
    for step in (steps[n % len(steps)] for n in range(to_go)):
        asked, reply = experiment.turns[what_if.turns[step]].user, what_if.answers[step].reply
        future = [message.langchain for message in history]
        turns.append((step, replace(turns[-1][1], history=future, question=asked.content)))
        history += filter(None, [asked, reply])
    calls = []
    for step, talk in turns:
        prompt = what_if.prompt_cell(step, strategy, talk).prompt_tokens
        calls.append((prompt, what_if.answers[step].reply_tokens))
        after_turn()
    return sum(map(sum, calls)), sum(price(model, *call) or 0 for call in calls)
