"""The exceptions that a workflow meets, and their form on the wire."""

import os
import traceback
from typing import Any, NoReturn


class StepFailed(Exception):
    """One piece of work failed. `wf.map` collects it and goes on; uncaught anywhere else, it ends the run."""

    failure: dict[str, str] | None = None
    """The `phase`, `step`, `key` and `error` of the step, if it was a step that failed."""


class FileError(StepFailed, OSError):
    """A file in the workspace could not be used."""


class FileMissing(FileError, FileNotFoundError):
    """A file in the workspace does not exist."""


class UsageError(Exception):
    """A call is wrong as it is written."""


class Unknown(BaseException):
    """This is a preview, and a step would have to execute. It is no `Exception`, so that handlers let it pass."""


def fail(reason: str) -> NoReturn:
    """Fails the attempt that is being checked, the function, the element or else the run."""
    raise StepFailed(reason)


_KINDS: dict[str, type[BaseException]] = {
    "failed": StepFailed,
    "file": FileError,
    "missing": FileMissing,
    "mistake": UsageError,
    "unknown": Unknown,
}


def from_wire(fault: dict[str, Any]) -> BaseException:
    """The exception for a fault that the engine reported."""
    error = _KINDS[fault["kind"]](fault["message"])
    if isinstance(error, StepFailed):
        error.failure = fault["failure"]
    return error


def to_wire(error: BaseException, *, ends_the_run: bool) -> dict[str, Any]:
    """The fault to report for an exception that left the author's code."""
    if isinstance(error, Unknown):
        return {"kind": "unknown", "message": ""}
    if isinstance(error, StepFailed) and not (ends_the_run and isinstance(error, FileError)):
        return {"kind": "failed", "message": _valid(str(error)), "failure": error.failure}
    return {"kind": "mistake", "message": _valid(report(error))}


def report(error: BaseException) -> str:
    """One line that says what happened and where, and then the traceback without this package's frames."""
    whole = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = whole
    while link:
        link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith("<cairn")]
        link = link.__cause__ or link.__context__
    place = "".join(f"{os.path.basename(frame.filename)}:{frame.lineno}: " for frame in whole.stack[-1:])
    headline = f"{place}{type(error).__name__}: {error}".splitlines()[0]
    return f"{headline}\n{''.join(whole.format())}".rstrip()


def _valid(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
