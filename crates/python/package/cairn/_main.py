"""The life of the interpreter: load the author's file, then run it or say what is wrong with it."""

import asyncio
import faulthandler
import functools
import inspect
import linecache
import os
import signal
import socket
import stat
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import _describe
from ._errors import UsageError
from ._link import Link, encode
from ._workflow import Workflow


def main(descriptor: int, orders: dict[str, Any]) -> None:
    """Carries out the orders that the engine started the interpreter with."""
    # The engine sends this signal to an interpreter that hangs, to learn where.
    faulthandler.register(signal.SIGUSR1, chain=True)
    faulthandler.enable()
    sys.argv[:] = [orders["path"]]
    sys.path.extend(orders["import_from"])
    _describe.authors_folders += [orders["path"], *(os.path.join(folder, "") for folder in orders["import_from"])]
    connection = socket.socket(fileno=descriptor)
    connection.setblocking(True)
    if orders["workspace"] is None:
        from ._review import review

        connection.sendall(encode(review(orders["path"], orders["source"], load)))
    else:
        os.chdir(orders["workspace"])
        asyncio.run(_serve(connection, orders))


async def _serve(connection: socket.socket, orders: dict[str, Any]) -> None:
    async def run(inputs: object) -> object:
        _watch_files(os.getcwd())
        return await load(orders["path"], orders["source"])(Workflow(orders["config"]), inputs)

    await Link(connection, run).serve()


def load(path: str, source: str) -> Any:
    """Executes the text that the engine hashed, which the file may no longer hold, and gives its `run`."""
    module = sys.modules["__workflow__"] = ModuleType("__workflow__")
    module.__file__ = path
    linecache.cache[path] = (len(source), None, [line + "\n" for line in source.split("\n")], path)
    exec(compile(source, path, "exec"), module.__dict__)
    run = getattr(module, "run", None)
    if not inspect.iscoroutinefunction(run):
        raise UsageError(f"{os.path.basename(path)} must define `async def run(wf, inputs)`")
    try:
        inspect.signature(run).bind(None, None)
    except TypeError:
        raise UsageError("`run` must take two arguments: `async def run(wf, inputs)`") from None
    return run


def _watch_files(workspace: str) -> None:
    """Tells the engine of the workspace files that the code uses without `wf`, by `open`, `pathlib` or a library."""
    inside = os.path.join(workspace, "")
    libraries = tuple(prefix for prefix in (sys.prefix, sys.base_prefix) if prefix.startswith(inside))
    changed_paths = {"os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.truncate": 1, "os.rename": 2}

    def note(operation: str, path: Any) -> None:
        if Link.is_open() and not isinstance(path, int):
            absolute = os.path.abspath(os.fsdecode(path or "."))
            if os.path.join(absolute, "").startswith(inside) and not absolute.startswith(libraries):
                Link.current().request_now(operation, absolute)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if not flags & (os.O_TRUNC | os.O_WRONLY):
                note("note_read", path)
            if flags & (os.O_WRONLY | os.O_RDWR):
                note("note_change", path)
        elif event in ("os.listdir", "os.scandir"):
            note("note_read", arguments[0])
        elif event in changed_paths:
            for path in arguments[: changed_paths[event]]:
                note("note_change", path)

    sys.addaudithook(audit)
    _watch_probes(functools.partial(note, "note_read"))


def _watch_probes(note: Callable[[Any], None]) -> None:
    """Asking whether a file exists, or for its size, raises no audit event, though the answer is an input too."""

    def probe(original: Callable[..., os.stat_result], path: Any, **options: Any) -> os.stat_result:
        is_folder = False
        try:
            found = original(path, **options)
            is_folder = stat.S_ISDIR(found.st_mode)
            return found
        finally:
            # A folder is looked at on the way to any file, which is no reason to depend on all that it holds.
            if not is_folder and options.get("dir_fd") is None:
                note(path)

    for name in ("stat", "lstat"):
        original = getattr(os, name)
        # Not a function, which the `pathlib` of Python 3.10 would turn into a method.
        watched = functools.partial(probe, original)
        for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if original in abilities:
                abilities.add(watched)
        setattr(os, name, watched)
