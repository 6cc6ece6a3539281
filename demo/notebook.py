"""An exported experiment in Jupyter. Users' notebooks call these functions, so they stay."""

from pathlib import Path
from typing import Any

import pandas as pd

from demo.analysis.charts import token_chart
from demo.analysis.scoreboard.scorer import Scorer
from demo.analysis.scoreboard.sweep import expand, sweep_lines
from demo.environment import load_env_file, only_asked_for_tracing
from demo.formats.importing import from_json, read_file
from demo.formats.spreadsheets import figure_records
from demo.formats.templating import templates_in, wording
from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.models.choice import model_from_settings
from demo.models.local.templates import as_one_text

__all__ = ["chart", "load", "prompts", "rerun", "sweep", "table"]


class Picture(str):
    """SVG text, which a notebook draws."""

    def _repr_svg_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<chart>"


def load(source: str | Path) -> Experiment:
    """An exported experiment, from its JSON text or from the path of its file."""
    is_text = isinstance(source, str) and source.lstrip().startswith("{")
    return from_json(str(source) if is_text else read_file(Path(source)))


def table(experiment: Experiment) -> pd.DataFrame:
    """A row for each pane on each turn. `total_tokens` is that pane's running total."""
    figures = pd.DataFrame(figure_records(experiment))
    return figures.rename(columns={"running_total_tokens": "total_tokens"})


def chart(experiment: Experiment, cumulative: bool = False, language: str = "en") -> Picture:
    """Tokens per turn, or their running total."""
    macros: Any = templates_in().get_template("charts.html").make_module(wording(language))
    style = "background: white; color: black; width: 620px; max-width: 100%"
    return Picture(macros.line_chart(token_chart(experiment, cumulative, language), style))


def prompts(experiment: Experiment, turn: int) -> str:
    """What each pane sent on a turn, counting from 1."""
    if not 1 <= turn <= len(experiment.turns):
        raise ValueError(f"Choose a turn from 1 to {len(experiment.turns)}.")
    answers = [pane.answers.get(experiment.turns[turn - 1].turn) for pane in experiment.panes]
    return "\n\n".join(
        f"=== {answer.memory}: {answer.call.prompt_tokens} tokens ===\n{as_one_text(answer.call)}"
        for answer in answers
        if answer and answer.call
    )


def sweep(experiment: Experiment, memory: str, prices: str = "") -> pd.DataFrame:
    """What each setting in a spec such as "window:k=0..5" would have sent. It calls no model."""
    return pd.DataFrame(sweep_lines(Scorer(experiment), expand(memory), prices))


async def rerun(experiment: Experiment, memories: list[str] | None = None) -> Experiment:
    """The same patient and messages again, live, with the same memories or with others."""
    load_env_file()
    again = Experiment()
    again.change(**dict(experiment.settings) | {"lesson": None})
    again.set_memories(memories or [pane.memory for pane in experiment.panes])
    if experiment.patient:
        again.add(experiment.patient)
    chat = Chat(again, model_from_settings())
    await chat.model.ready()
    with only_asked_for_tracing():
        for turn in experiment.turns:
            await chat.send(turn.question)
        await chat.settle()
    return again
