"""What can be learnt of a workflow's file without running it, for `cairn check`."""

import ast
import traceback
from collections.abc import Callable
from typing import Any


def review(path: str, source: str, load: Callable[[str, str], object]) -> dict[str, Any]:
    """The `problems` that stop it from loading, and the `phases` that it names. Each has a text, line and column."""
    try:
        load(path, source)
    except BaseException as error:
        return {"problems": [_problem(path, error)], "phases": []}
    lines = source.split("\n")
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    named = [keyword.value for call in calls for keyword in call.keywords if keyword.arg == "phase"]
    phases = [
        (node.value, node.lineno, len(lines[node.lineno - 1].encode()[: node.col_offset].decode()) + 1)
        for node in named
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    return {"problems": [], "phases": sorted(phases, key=lambda phase: phase[1:])}


def _problem(path: str, error: BaseException) -> tuple[str, int, int]:
    if isinstance(error, SyntaxError) and error.filename == path:
        return f"{type(error).__name__}: {error.msg}", error.lineno or 1, error.offset or 1
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    return (f"{type(error).__name__}: {error}", lines[-1] or 1, 1) if lines else (str(error), 1, 1)
