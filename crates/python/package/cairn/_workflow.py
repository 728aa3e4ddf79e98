"""The `wf` that a workflow is given."""

import asyncio
import base64
import datetime
import inspect
import json
from collections.abc import Awaitable, Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from ._capabilities import Capabilities
from ._describe import describe, stand_in
from ._errors import UsageError
from ._link import Link, encode
from .check import Path

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Run:
    """What is fixed for a run, however often it is resumed."""

    id: str
    date: datetime.date
    week: str
    """Such as `2026-W07`."""
    trigger: Any


class Results(list[Value | None]):
    """What each element of a map returned, in order: `None` for one that failed or that a reviewer left out."""

    def __init__(self, values: Iterable[Value | None], mapped: dict[str, Any]) -> None:
        super().__init__(values)
        self._elements: list[dict[str, Any]] = mapped["elements"]
        self.failures: list[dict[str, str]] = mapped["failures"]
        """The `phase`, `step`, `key` and `error` of each element that failed."""

    def rows(self) -> list[dict[str, Any]]:
        """The elements as a gate shows them."""
        if len(self) != len(self._elements):
            raise UsageError("a map's results were added to or removed from; show `list(results)` instead")
        return [element | {"value": value} for element, value in zip(self._elements, self, strict=True)]


class _Written:
    """A write is complete when it returns, and may be awaited all the same."""

    def __await__(self) -> Generator[Any, None, None]:
        yield from ()


class Workflow(Capabilities):
    """A workflow's handle on its run. Paths are relative to the workspace."""

    def __init__(self, config: Any) -> None:
        self.config = config
        """The manifest's `config`."""

    def __repr__(self) -> str:
        # This is how a function that refers to `wf` comes to depend on the config.
        return f"Workflow(config={self.config!r})"

    @property
    def run(self) -> Run:
        """The run. Steps called after this is read keep the files that they made in earlier runs."""
        facts = Link.current().request_now("run", None)
        return Run(facts["id"], datetime.date.fromisoformat(facts["date"]), facts["week"], facts["trigger"])

    def read(self, path: Path) -> str:
        """A file's text, without the changes of steps that come later in the workflow."""
        text: str = Link.current().request_now("read", path)
        return text

    def read_bytes(self, path: Path) -> bytes:
        """A file's bytes."""
        return base64.b64decode(Link.current().request_now("read_bytes", path))

    def read_json(self, path: Path) -> Any:
        """A JSON file's value."""
        return Link.current().request_now("read_json", path)

    def write(self, path: Path, content: str | bytes) -> Awaitable[None]:
        """Writes a file as a step does: once, undoably, and keeping a person's later edits."""
        if not isinstance(content, str | bytes | bytearray):
            raise UsageError(f"`write` takes text or bytes, not a {type(content).__name__}; use `write_json`")
        data = content.encode() if isinstance(content, str) else content
        Link.current().request_now("write", [path, base64.b64encode(data).decode()])
        return _Written()

    def write_json(self, path: Path, value: object) -> Awaitable[None]:
        """Writes a value as a JSON file."""
        plain = json.loads(encode({"value": value}))["value"]
        return self.write(path, json.dumps(plain, ensure_ascii=False, indent=2) + "\n")

    def glob(self, files: Path | Sequence[Path] | Mapping[str, Any]) -> list[str]:
        """The paths that match a glob, a list of globs or `{"files": [...], "except": [...]}`, sorted."""
        paths: list[str] = Link.current().request_now("glob", files)
        return paths

    @property
    def files(self) -> list[str]:
        """Every file in the workspace, but for dot-files and the input file."""
        paths: list[str] = Link.current().request_now("files", None)
        return paths

    @overload
    async def map(
        self,
        function: Callable[[Item], Awaitable[Value]],
        items: Iterable[Item],
        *,
        key: Callable[[Item], object] | None = None,
        name: str | None = None,
        phase: str | None = None,
        concurrency: int | None = None,
    ) -> Results[Value]: ...

    @overload
    async def map(
        self,
        function: Callable[[Item], Value],
        items: Iterable[Item],
        *,
        key: Callable[[Item], object] | None = None,
        name: str | None = None,
        phase: str | None = None,
        concurrency: int | None = None,
    ) -> Results[Value]: ...

    async def map(
        self,
        function: Callable[[Item], Any],
        items: Iterable[Item],
        *,
        key: Callable[[Item], object] | None = None,
        name: str | None = None,
        phase: str | None = None,
        concurrency: int | None = None,
    ) -> Results[Any]:
        """Calls `function` for each item, many at once. One that raises `StepFailed` is collected, and the rest go on.

        A path or other text is its own key in the journal. Anything else goes by `key`, or else by position.
        """
        if not callable(function) or isinstance(items, str):
            raise UsageError("`map` takes a function and then a list, such as `wf.map(classify, wf.glob('uploads/*'))`")
        link, listed = Link.current(), list(items)
        values: list[Any] = [None] * len(listed)

        async def element(index: int) -> None:
            value = function(listed[index])
            values[index] = await value if inspect.isawaitable(value) else value

        keys = None if key is None else [str(key(item)) for item in listed]
        each = {"name": name or _name_of(function) or "", "phase": phase, "keys": keys, "concurrency": concurrency}
        stand_ins = [stand_in(item) if key is None else None for item in listed]
        with link.offering(element) as [number]:
            mapped = await link.request("map", [each, stand_ins, number])
        return Results(values, mapped)

    async def step(
        self,
        function: Callable[..., Any],
        *arguments: object,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
        reads: str | Sequence[str] = (),
        cache: bool | None = None,
        timeout: float | str | None = None,
    ) -> Any:
        """A journaled call, whose value must be JSON. A function that is not `async` runs in a thread.

        It is made again only if the arguments, the function, what it refers to or a file that it read has changed.
        """
        if not callable(function):
            raise UsageError("`step` takes a function and then its arguments, such as `wf.step(total, path)`")

        async def call(_: None) -> Any:
            if inspect.iscoroutinefunction(function):
                return await function(*arguments)
            value = await asyncio.to_thread(function, *arguments)
            return await value if inspect.isawaitable(value) else value

        link, common = Link.current(), settings(name or _name_of(function), phase, key, cache, timeout, reads)
        with link.offering(call) as [number]:
            return await link.request("function", [[number, describe(function)], describe(arguments), common])

    async def call(
        self,
        capability: str,
        arguments: Mapping[str, Any],
        *,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Calls a capability by name. What it gives is in the result's `fields`."""
        action = {"call": capability, "arguments": arguments}
        result: dict[str, Any] = await Link.current().request("capability", [action, settings(name, phase, key)])
        return result


def settings(
    name: str | None,
    phase: str | None,
    key: object,
    cache: bool | None = None,
    timeout: float | str | None = None,
    reads: str | Sequence[str] = (),
) -> dict[str, Any]:
    """What any kind of step can be told."""
    identity = {"name": name, "phase": phase, "key": None if key is None else str(key)}
    return identity | {"cache": cache, "timeout": timeout, "reads": [reads] if isinstance(reads, str) else reads}


def _name_of(function: object) -> str | None:
    name: str = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isidentifier() else None
