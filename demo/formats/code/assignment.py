"""The course's assignment as a notebook that needs nothing of the lab's."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from demo.formats.code.writing import write
from demo.lab.events import Settings
from demo.lab.specs import kind_of, parse_memory
from demo.models.local.templates import TEMPLATES
from demo.patient import prompts
from demo.reports.decoding import encoding_of
from demo.reports.tables import SEPARATORS
from demo.settings import read_settings
from demo.texts import Problem, say
from memory_strategies import Strategy, from_spec
from memory_strategies.summaries.notes import EXCHANGES_PER_NOTE
from memory_strategies.summaries.prompt import WORDING

MEMORIES = ("buffer", "window", "summary", "trim")
FILE_NAMES = {"en": "Surname_Name.ipynb", "es": "Apellido_Nombre.ipynb"}
CELL = re.compile(r"^# %%(.*)\n", re.MULTILINE)  # after the mark, the keys of its Markdown


@dataclass(frozen=True)
class Reports:
    """What the notebook gives to `read_csv`, and the texts to use if that file is absent."""

    texts: list[str]
    file: str = "healthcare_report.csv"  # the course's
    column: str = "Report"
    separator: str = ","
    encoding: str = "utf-8"

    @classmethod
    def of_file(cls, name: str, data: bytes, column: str | None, texts: list[str]) -> "Reports":
        """The notebook names the file only if pandas finds in it what the lab found."""
        import pandas as pd

        if not (texts := [text for text in texts if text.strip()]):
            raise Problem("file_no_reports")
        built_in = cls(texts, f"{PurePath(name).stem}_reports.csv")
        if column is None:  # it is plain text
            return built_in
        for separator in sorted(SEPARATORS):
            with suppress(Problem, ValueError, KeyError):
                options = {"sep": separator, "encoding": encoding_of(data), "dtype": str}
                cells = pd.read_csv(io.BytesIO(data), na_filter=False, **options)[column]
                if [cell.split() for cell in cells if cell.strip()] == [t.split() for t in texts]:
                    return cls(texts, PurePath(name).name, column, separator, encoding_of(data))
        return built_in

    def as_csv(self) -> str:
        written = io.StringIO()
        rows = csv.writer(written, delimiter=self.separator, lineterminator="\n")
        rows.writerows([text] for text in [self.column, *self.texts])
        return written.getvalue()


def assignment(
    reports: Reports,
    language: str,
    scaffold: bool = False,
    memory: str = "buffer",
    settings: Settings | None = None,
    patient: str = "",
    specs: Sequence[str] = (),
) -> str:
    """`settings` are the chatbot's, and `specs` its memories'. `patient` is a report."""
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    if read_settings().scaffold_only and not scaffold:
        raise Problem("notebook_scaffold_only")
    script = write(
        "assignment.py.jinja",
        language,
        scaffold=scaffold,
        gap=lambda answer: f"...  # ✏️ {say('notebook_gap', language)}" if scaffold else answer,
        reports=reports,
        patient=reports.texts.index(patient) if patient in reports.texts else 0,
        chosen=memory,
        memories=_memories(specs),
        settings=settings or Settings(system=say("system_prompt", language)),
        prompts=_prompts(),
        wording=WORDING[language],
        exchanges_per_note=EXCHANGES_PER_NOTE,
        most_items=prompts.MOST_ITEMS,
        chat_template=TEMPLATES["chatml-no-thinking"],
    )
    cells, (_, *pieces) = [], CELL.split(script)
    for keys, code in zip(pieces[::2], pieces[1::2], strict=True):
        if keys.strip():
            texts = [say(f"notebook_{key}", language) for key in keys.split()]
            cells.append(new_markdown_cell("\n\n".join(texts)))
        if code.strip():
            cells.append(new_code_cell(code.strip()))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return str(nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})))


def _memories(specs: Sequence[str]) -> dict[str, Strategy]:
    """Each of the four as the first spec of its kind has it, or else with its usual settings."""
    found = {name: from_spec(name) for name in MEMORIES}
    for spec in reversed(specs):
        if (name := kind_of(spec)) in found and "count_by" not in spec:
            found[name] = parse_memory(spec)
    return found


def _prompts() -> dict[str, Any]:
    """The pipeline's own wording, with each blank named after the step that fills it."""

    def text(prompt: Any) -> str:
        return str(prompt.messages[-1].prompt.template)

    examples = prompts.EXTRACT.format_messages(summary="")[:-1]
    return {
        "translate": text(prompts.TRANSLATE).replace("{text}", "{report}"),
        "summarise": text(prompts.SUMMARISE).replace("{text}", "{translation}"),
        "examples": [(type(message).__name__, message.content) for message in examples],
        "extract": text(prompts.EXTRACT),
        "plan": text(prompts.PLAN),
        "caution": prompts.CAUTION,
        "recommend": text(prompts.RECOMMEND).replace("{language_name}", "{language}"),
    }
