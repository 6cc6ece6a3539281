"""Each step of the pipeline as a program: the lab's own source, with all that the step uses."""

import ast
import inspect
from functools import cache
from typing import NamedTuple

from demo.formats.code.writing import write
from demo.patient import chain, prompts
from memory_strategies.search import language

REPORT = "Tos seca y fiebre desde el lunes. Alergia a la aspirina."
SUMMARY = "Dry cough and fever since Monday. Allergic to aspirin."
# What each is tried on: the results that it needs of the steps before it.
INPUTS = {
    "report": {"row": {"text": REPORT}},
    "translation": {"report": REPORT},
    "summary": {"translation": SUMMARY},
    "indicators": {"summary": SUMMARY},
    "plan": {"indicators": {"symptoms": ["dry cough", "fever"], "allergies": ["aspirin"]}},
    "language": {"report": REPORT},
    "recommendation": {"summary": SUMMARY, "plan": "1. Rest. 2. Drink water.", "language": "es"},
    "build_chain": {"row": {"text": REPORT}},
}


class Definition(NamedTuple):
    source: str  # with the comments above it
    uses: set[str]
    module: str = ""  # if it is an import, where from


@cache
def program(name: str, comments: str) -> str:
    """`name` is a step's, or build_chain."""
    known, needed, waiting = _definitions(), set(), {name}
    while waiting:
        needed |= waiting
        waiting = {used for one in waiting for used in known[one].uses if used in known} - needed
    found = [definition for key, definition in known.items() if key in needed]
    imports = {"langchain_openai": ["ChatOpenAI"], "openai": ["BadRequestError"]}
    for one in found:
        imports.setdefault(one.module, []).append(one.source)
    definitions = imports.pop("")
    return write(
        "step.py.jinja",
        comments,
        name=name,
        imports=imports,
        definitions=definitions,
        inputs=INPUTS[name],
    )


@cache
def _definitions() -> dict[str, Definition]:
    """By name, in an order in which they can be defined."""
    found: dict[str, Definition] = {}
    for module in (prompts, chain, language):
        lines = inspect.getsource(module).splitlines()
        _docstring, *statements = ast.parse("\n".join(lines)).body
        above = 0
        for statement in statements:
            source = "\n".join(lines[above : statement.end_lineno]).strip()
            uses = _free_names(statement)
            above = statement.end_lineno or 0
            match statement:
                case ast.ImportFrom(module=str(origin), names=names):
                    if not origin.startswith(("demo", "memory_strategies")):
                        found |= {one.name: Definition(one.name, set(), origin) for one in names}
                case ast.Assign(targets=[ast.Name(id=key)]):
                    found[key] = Definition(source, uses)
                case ast.FunctionDef(name=key) | ast.ClassDef(name=key):
                    found[key] = Definition(source, uses)
    return found


def _free_names(statement: ast.stmt) -> set[str]:
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return {name.id for name in names} - {n.id for n in names if isinstance(n.ctx, ast.Store)}
