"""The chart of what each pane's setting has cost by each turn, beside a buffer."""

from demo.analysis.charts import LineChart, Series, Style
from demo.analysis.colours import colours_of
from demo.analysis.scoreboard.board import Scoreboard
from demo.analysis.scoreboard.names import plain_name
from demo.texts import say


def cost_chart(board: Scoreboard, language: str) -> LineChart:
    own = [board.row_for(pane.memory) for pane in board.scorer.experiment.panes]
    rows = list(dict.fromkeys(filter(None, [board.buffer, *own, board.recommended])))
    lines, styles = [], Style.each_of(colours_of([row.strategy.spec for row in rows]))
    for row, style in zip(rows, styles, strict=True):
        label = plain_name(row.strategy, language)
        if row.strategy.needs_model:
            step = board.crossover(row)
            key = "no_crossover" if step is None else "crossover"
            label += f": {say(key, language, turn=board.scorer.turns[step or 0] + 1)}"
        turns = (number + 1 for number in board.scorer.turns)
        lines.append(Series(label, style, list(zip(turns, board.running_total(row), strict=False))))
    return LineChart(say("plot_totals", language), lines, unit="US$")
