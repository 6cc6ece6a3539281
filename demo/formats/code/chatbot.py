"""A pane as a program of its own. The tests check that both send the same prompts."""

import inspect
from functools import cache

from demo.formats.code.writing import templates, write
from demo.lab.experiment import Experiment
from demo.lab.specs import is_shipped
from memory_strategies import Strategy, counter_for, trim
from memory_strategies.summaries import merging, notes, prompt, rewriting
from memory_strategies.tokens import role_of


def chatbot(experiment: Experiment, strategy: Strategy, model: str, comments: str) -> str:
    """In plain LangChain if the strategy has a template, and else with `memory_strategies`."""
    kind, patient = type(strategy), experiment.patient
    shipped = is_shipped(strategy)
    plain = f"chatbots/{strategy.name}.py.jinja"
    told = patient.messages if patient and not patient.pinned else []
    # An agent's program has a tool of its own, and not those of the chat that was imported.
    system = experiment.system
    if strategy.needs_tools and experiment.settings.tools:
        system = system.replace(experiment.settings.tools, "").strip()
    return write(
        plain if shipped and plain in templates.list_templates() else "with_the_library.py.jinja",
        comments,
        memory=strategy,
        settings=experiment.settings,
        system=system,
        patient=[(role_of(message), message.content) for message in told],
        own_source="" if shipped else source_file(kind),
        primer=counter_for(model).primer,
        word=trim.WORD.pattern,
        notes=notes,
        merging=merging,
        rewriting=rewriting,
        prompt=prompt,
        wording=_wording,
    )


def _wording(keys: list[str]) -> dict[str, dict[str, str]]:
    return {code: {key: words[key] for key in keys} for code, words in prompt.WORDING.items()}


@cache
def source_file(kind: type[Strategy]) -> str:
    try:
        return inspect.getsource(inspect.getmodule(kind) or kind)
    except (OSError, TypeError):  # its file has gone since the lab started
        return ""
