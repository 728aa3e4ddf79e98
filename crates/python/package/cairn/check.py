"""Tests of a step's work. Pass one as a step's `check`, or await it to test the workspace as it is now."""

import os
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ._link import Link

__all__ = ["Check", "choice_in", "collection_has", "exec", "file_nonempty", "llm_judge"]

Path = str | os.PathLike[str]
Command = str | Sequence[Path]


@dataclass(frozen=True)
class Check:
    """A built-in test. Awaiting it raises `StepFailed` unless it passes."""

    definition: dict[str, Any]

    def __await__(self) -> Generator[Any, None, None]:
        yield from Link.current().request("check", self.definition).__await__()


def file_nonempty(path: Path) -> Check:
    """The file is not empty. An agent step must have written it in this attempt."""
    return Check({"file_nonempty": {"path": path}})


def choice_in(path: Path, key: str, allowed: Iterable[object]) -> Check:
    """The JSON file holds an object, or a list of objects, whose `key` has an allowed value."""
    choices = allowed if isinstance(allowed, str | set | frozenset) else list(allowed)
    return Check({"choice_in": {"path": path, "key": key, "allowed": choices}})


def collection_has(collection: str, path: Path) -> Check:
    """The collection holds the document filed from `path`, ready to be searched."""
    return Check({"collection_has": {"collection": collection, "path": path}})


def exec(run: Command) -> Check:
    """The command exits with 0, in the sandbox."""
    return Check({"exec": {"run": run}})


def llm_judge(criteria: str) -> Check:
    """A second model turn finds that the work meets the criteria."""
    return Check({"llm_judge": {"criteria": criteria}})
