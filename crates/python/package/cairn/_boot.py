"""What the interpreter is started with. The engine sends the rest of the package, so nothing needs to be installed."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("Python 3.10 or later is needed, and this is " + sys.version.split()[0] + "; set CAIRN_INTERPRETER")

import importlib
import json
import os
from importlib.machinery import ModuleSpec
from types import ModuleType


class Importer:
    """Serves the package ahead of any installed copy, which might belong to another version of the engine."""

    def __init__(self, sources: "dict[str, str]") -> None:
        self.sources = sources

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        return ModuleSpec(name, self, is_package="." not in name) if name in self.sources else None  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.sources[module.__name__], f"<{module.__name__}>", "exec"), module.__dict__)


def boot(length: int) -> None:
    """Takes the socket off standard input, where the author's code could read from it, and reads the orders."""
    descriptor = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    received = bytearray()
    while len(received) < length:
        received += os.read(descriptor, length - len(received)) or sys.exit("the engine has gone")
    orders = json.loads(received)
    sys.meta_path.insert(0, Importer(orders["package"]))
    importlib.import_module("cairn._main").main(descriptor, orders)


if __name__ == "__main__":
    boot(int(sys.argv.pop()))
