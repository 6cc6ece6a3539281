"""What became of each exchange in a prompt: sent, replaced by a summary, or left out."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from demo.analysis.facts.statements import states
from demo.analysis.outline import Line
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.prompts import Prompt
from memory_strategies.messages import in_words

# A row is known by its turn's number, from 1. These three come before the first turn.
PINNED, NOTES, REPORT = -2, -1, 0
MOST_UNFOLDED = 6
MOST_ROWS = 7  # as many as a projector shows in large type, under a lesson's card


class Mark(NamedTuple):
    fact: int  # its number
    sent: bool


class Cell(NamedTuple):
    fate: Literal["sent", "part", "noted", "out", "absent"]  # absent: its history lacks the turn
    marks: tuple[Mark, ...] = ()


Column = dict[int, Cell]


class ExchangeRow(NamedTuple):
    turns: list[int]  # several, if it is a folded run
    cells: list[Cell]  # one for each column

    @property
    def facts(self) -> list[int]:
        return sorted({mark.fact for cell in self.cells for mark in cell.marks})


def column_of(
    experiment: Experiment, pane: Pane, prompt: Prompt, lines: list[Line], has_state: bool
) -> Column:
    facts, turn_at = experiment.settings.facts, turns_by_place(experiment, pane)
    notes = [line.message.text for line in lines if has_state and line.kind == "note"]
    in_notes = [n for n, fact in enumerate(facts) if any(states(note, fact) for note in notes)]
    line_at = {line.place: line for line in lines}

    kinds, marks = defaultdict(set), defaultdict(list)
    for place, message in enumerate(prompt.conversation.messages):
        turn = turn_at.get(place, REPORT)
        if place == len(prompt.conversation.history):  # the question
            continue
        if line := line_at.get(place):
            kinds[turn].add(line.kind)
            for number in line.facts:
                is_there = line.sent and states(in_words(line.message), facts[number])
                marks[turn].append(Mark(number, is_there or number in in_notes))
        else:  # a note quotes it whole
            kinds[turn].add("history")
            marks[turn] += [
                Mark(n, True) for n, fact in enumerate(facts) if states(in_words(message), fact)
            ]

    column: Column = {}
    for turn, found in kinds.items():
        if found == {"out"}:
            column[turn] = Cell("noted" if notes else "out", tuple(marks[turn]))
        else:
            column[turn] = Cell("sent" if found == {"history"} else "part", tuple(marks[turn]))
    if notes and not any(cell.fate == "noted" for cell in column.values()):
        column[NOTES] = Cell("sent", tuple(Mark(number, True) for number in in_notes))
    if pinned := [n for n, fact in enumerate(facts) if states(prompt.conversation.system, fact)]:
        sent = any(source.kind == "system" for source in prompt.sources)
        column[PINNED] = Cell("sent" if sent else "out", tuple(Mark(n, sent) for n in pinned))
    return column


def turns_by_place(experiment: Experiment, pane: Pane) -> dict[int, int]:
    """A turn that got no reply is not in the pane's history, so places cannot just be counted."""
    turn_at: dict[int, int] = {}
    for number, turn in enumerate(experiment.turns, 1):
        if (answer := pane.answers.get(turn.turn)) and answer.reply:
            turn_at |= dict.fromkeys(
                range(answer.history_count, answer.history_count_after), number
            )
    return turn_at


def rows_of(columns: Sequence[Column], marked: Collection[int]) -> list[ExchangeRow]:
    """The columns side by side, with the marks of those facts. Long runs of equal rows fold."""
    turns = sorted({turn for column in columns for turn in column})
    rows = [
        ExchangeRow([turn], [_cell(column, turn, marked) for column in columns]) for turn in turns
    ]
    if len(rows) > MOST_UNFOLDED:
        rows = _folded(rows, shortest_run=3)
    if len(rows) > MOST_ROWS:
        rows = _folded(_with_first_marks_only(rows), shortest_run=2)
    return rows


def _folded(rows: list[ExchangeRow], shortest_run: int) -> list[ExchangeRow]:
    folded = []
    for (cells, are_turns), group in groupby(rows, lambda row: (row.cells, row.turns[0] > REPORT)):
        run = list(group)
        if are_turns and len(run) >= shortest_run:
            folded.append(ExchangeRow([turn for row in run for turn in row.turns], cells))
        else:
            folded += run
    return folded


def _with_first_marks_only(rows: list[ExchangeRow]) -> list[ExchangeRow]:
    """A fact keeps its mark where it was told. Where it was only repeated, the row may fold."""
    told: set[int] = set()
    plainer = []
    for row in rows:
        is_a_repeat = told.issuperset(row.facts)
        told.update(row.facts)
        cells = [Cell(cell.fate) for cell in row.cells] if is_a_repeat else row.cells
        plainer.append(ExchangeRow(row.turns, cells))
    return plainer


def _cell(column: Column, turn: int, marked: Collection[int]) -> Cell:
    fate, marks = column.get(turn, Cell("absent"))
    once = {mark.fact: mark for mark in sorted(marks)}  # of two, the one that was sent
    return Cell(fate, tuple(mark for mark in once.values() if mark.fact in marked))


def name_of(experiment: Experiment, turn: int) -> str:
    """What the user said in that row, which is the same for every pane."""
    if turn == REPORT and experiment.patient:
        return experiment.patient.messages[0].text
    return experiment.turns[turn - 1].question if turn > REPORT else ""
