"""What Python prints, as lists and dicts. It is parsed, and nothing in it is ever run."""

import ast
from collections.abc import Callable
from typing import Any

from demo.texts import Problem

LONGEST = 1_000_000  # characters. Python's parser can take several hundred bytes for each
Hook = Callable[[dict[str, Any]], Any]


def printed_values(text: str, hook: Hook = dict) -> list[Any]:
    """One for each line that was printed. Every dict goes through `hook`, as in `json.loads`.

    >>> printed_values("[('a', 1), AIMessage('Hi', id=None)]")
    [[['a', 1], {'type': 'AIMessage', 'content': 'Hi', 'id': None}]]
    """
    if len(text) > LONGEST:
        raise Problem("chat_long_print", limit=LONGEST)
    opening = len(text) - len(text.lstrip())
    try:
        lines = ast.parse("\n" * text.count("\n", 0, opening) + text[opening:]).body
    except MemoryError:  # how the parser says that it is nested too deeply
        raise RecursionError from None
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            raise RecursionError from None
        raise Problem("chat_broken_print", line=getattr(error, "lineno", None) or 1) from None
    return [_value(line, hook) for line in lines]


def _value(node: ast.stmt | ast.expr, hook: Hook) -> Any:
    match node:
        case ast.Expr(value=inner) | ast.Assign(value=inner):
            return _value(inner, hook)
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.Constant(value=bytes()) | ast.UnaryOp() | ast.Attribute() | ast.Set():
            return {}  # such as a time zone, among a message's other fields
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item, hook) for item in items]
        case ast.Dict(keys=keys, values=values):
            names = [str(key.value) if isinstance(key, ast.Constant) else "" for key in keys]
            return hook(dict(zip(names, (_value(one, hook) for one in values), strict=True)))
        case ast.Call(func=ast.Name(id=kind) | ast.Attribute(attr=kind)):
            fields = {"content": _value(node.args[0], hook)} if node.args else {}
            fields |= {str(one.arg): _value(one.value, hook) for one in node.keywords}
            return hook({"type": kind} | fields)
    raise Problem("chat_broken_print", line=node.lineno)  # a variable, or the ... of a cut list
