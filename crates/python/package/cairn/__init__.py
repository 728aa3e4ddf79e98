"""Workflows written as `async def run(wf, inputs)`.

This package holds no rule about hashing, skipping, retrying or gates. Each call crosses to the engine in the `cairn`
binary, which started this interpreter.
"""

from . import check
from ._errors import FileError, FileMissing, StepFailed, UsageError, fail
from ._steps import Decision, agent_step, human_gate, sandbox_node
from ._workflow import Results, Run, Workflow

__all__ = [
    "Decision",
    "FileError",
    "FileMissing",
    "Results",
    "Run",
    "StepFailed",
    "UsageError",
    "Workflow",
    "agent_step",
    "check",
    "fail",
    "human_gate",
    "sandbox_node",
]
