"""The facts grid: where each fact was on each turn, with a line for each setting of each pane."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from demo.analysis.context_window import context_window_of
from demo.analysis.facts.statements import highlighted, states, states_outdated
from demo.analysis.facts.whereabouts import Whereabouts, whereabouts_of
from demo.lab.conversations import conversation_at
from demo.lab.events import Answer, AskedAside, Fact
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.pane_turns import PaneTurns
from demo.lab.prompts import Prompt
from demo.lab.replay import replay
from demo.models.messages import texts_of
from demo.texts import Problem

TURNS_IN_THE_GRID = 40


@dataclass(frozen=True)
class GridLine:
    pane: int  # its place among `Experiment.every_pane`
    memory: str
    places: list[Whereabouts | None]  # None on a turn that this setting did not answer
    quizzed: Answer | None
    in_quiz: str  # where the fact was in the quiz's prompt
    reply: list[tuple[str, bool]]  # to the quiz, with the fact's words highlighted


@dataclass(frozen=True)
class FactGrid:
    fact: Fact
    turns: range
    lines: list[GridLine]
    quiz: AskedAside | None


def fact_grids(
    experiment: Experiment, after_turn: Callable[[], None] = lambda: None
) -> list[FactGrid]:
    turns = range(len(experiment.turns))[-TURNS_IN_THE_GRID:]
    quizzes = {aside.question: aside for aside in experiment.asides if aside.kind == "quiz"}
    panes = [
        (pane, _prompts(experiment, pane, turns, after_turn)) for pane in experiment.every_pane
    ]
    grids = []
    for fact in experiment.settings.facts:
        quiz, lines = quizzes.get(fact.question), []
        for number, (pane, prompts) in enumerate(panes):
            quizzed = {a.memory: a for a in (quiz.answers if quiz else []) if a.pane == pane.id}
            for memory in dict.fromkeys([*prompts, *quizzed]):
                own, answer = prompts.get(memory, {}), quizzed.get(memory)
                places = [_place(fact, own[turn]) if turn in own else None for turn in turns]
                reply = highlighted(answer.reply.text, [fact]) if answer and answer.reply else []
                lines.append(
                    GridLine(number, memory, places, answer, _in_quiz(fact, answer), reply)
                )
        grids.append(FactGrid(fact, turns, lines, quiz))
    return grids


def marks_by_pane(experiment: Experiment, grids: list[FactGrid]) -> dict[int, list[bool]]:
    """By a pane's place: whether each of its marked replies to the quiz is right."""
    marks: dict[int, list[bool]] = {}
    for quiz, line in ((grid.quiz, line) for grid in grids for line in grid.lines):
        if quiz and (marked := experiment.label_of(quiz.turns, quiz.question, line.quizzed)):
            marks.setdefault(line.pane, []).append(marked.label == "right")
    return dict(sorted(marks.items()))


def _in_quiz(fact: Fact, answer: Answer | None) -> str:
    """It is empty if there was no reply, or the server dropped some of the prompt."""
    if not (answer and answer.reply and answer.call) or answer.call.dropped:
        return ""
    texts = texts_of(answer.call.messages[:-1])
    if any(states(text, fact) for text in texts):
        return "present"
    return "outdated" if any(states_outdated(text, fact) for text in texts) else "lost"


def _place(fact: Fact, prompt: Prompt | None) -> Whereabouts:
    if prompt is None:
        return "unsent"
    return whereabouts_of(fact, prompt)


def _prompts(
    experiment: Experiment, pane: Pane, turns: range, after_turn: Callable[[], None]
) -> dict[str, dict[int, Prompt | None]]:
    """By setting and turn. Where the reply came with the chat, it is what the pane would send."""
    found: dict[str, dict[int, Prompt | None]] = defaultdict(dict)
    pane_turns = PaneTurns(experiment, pane)
    for number, answer in zip(pane_turns.numbers, pane_turns.answers, strict=True):
        if number in turns and not answer.imported and pane.own_answer(experiment.turns[number]):
            after_turn()
            call, then = answer.call, conversation_at(experiment, pane, number)
            found[answer.memory][number] = Prompt.sent(call, then, {}) if call else None
    if not any(answer.imported for answer in pane_turns.answers):
        return found
    try:
        strategy = pane.strategy
    except Problem:  # an imported thread may name a strategy that is not loaded here
        return found
    calls = replay(pane_turns.turns(strategy), strategy, context_window_of(experiment))
    for number, answer, replayed in zip(pane_turns.numbers, pane_turns.answers, calls, strict=True):
        after_turn()
        if number in turns and answer.imported:
            found[pane.memory][number] = None
            with suppress(Problem):  # a student's strategy may fail to score its messages
                if replayed.fits:
                    found[pane.memory][number] = replayed.prompt()
    return found
