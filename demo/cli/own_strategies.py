"""Loading a student's strategy from a file named on the command line, never from the page."""

import importlib.util
import sys
import traceback
from pathlib import Path

from demo.texts import Problem
from memory_strategies.registry import strategies


def load_strategy_file(path: Path) -> list[str]:
    """Run the file, and return the names of the strategies that it defines."""
    name = f"own_strategy_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise Problem("strategy_no_file", path=str(path))
    taken = {key for key, kind in strategies().items() if kind.__module__ != name}
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        own = {key: kind for key, kind in strategies().items() if kind.__module__ == name}
        for kind in own.values():
            kind()  # every setting needs a default
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == spec.origin]
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        raise Problem(
            "strategy_broken", path=f"{path}{''.join(lines[-1:])}", reason=reason
        ) from None
    if not own:
        raise Problem("strategy_none", path=str(path))
    if clash := taken & own.keys():
        raise Problem("strategy_taken", name=clash.pop())
    return list(own)
