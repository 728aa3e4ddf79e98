"""A function as text that changes when its behaviour may, and not when it is moved or its comments are edited."""

import dataclasses
import functools
import os
import sys
import zlib
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType

authors_folders: list[str] = []
"""Code from files whose paths begin with one of these is followed. A library's is only named."""


def describe(function: object) -> str:
    """Its code, and the functions and values that it refers to, as they are now."""
    return "\n".join(_parts(function, {}))


def stand_in(item: object) -> object:
    """What the engine is told of a map's item: text as it is, and of anything else enough to know it again."""
    if isinstance(item, str | os.PathLike):
        return item
    description = _shown(item, depth=4).encode(errors="replace")
    return [description[:200].decode(errors="ignore"), len(description), zlib.crc32(description)]


def _shown(value: object, depth: int) -> str:
    """Its `repr`, or what it holds if that shows an address, which is another in each pass."""
    try:
        shown = repr(value)
    except Exception:
        shown = object.__repr__(value)
    if " at 0x" not in shown or isinstance(value, str):
        return shown
    if isinstance(value, dict | list | tuple):
        members = _members(value)
    else:
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
        members = [getattr(value, name, None) for name in names]
    return " ".join(_shown(member, depth - 1) for member in members) if depth else ""


def _parts(value: object, seen: dict[int, object]) -> Iterator[str]:
    if value is None or isinstance(value, str | bytes | int | float):
        yield repr(value)
        return
    if id(value) in seen:
        yield "again"
        return
    # Only the path to here is kept: whether two equal values are one object says nothing of behaviour.
    is_shared = isinstance(value, FunctionType | type | ModuleType)
    seen[id(value)] = value
    yield "(" + type(value).__qualname__
    if isinstance(value, set | frozenset):
        yield from sorted(" ".join(_parts(member, dict(seen))) for member in value)
    else:
        for member in _members(value):
            yield from _parts(member, seen)
    yield ")"
    if not is_shared:
        del seen[id(value)]


def _members(value: object) -> list[object]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, CodeType):
        signature = (value.co_argcount, value.co_kwonlyargcount, value.co_varnames)
        return [value.co_code, getattr(value, "co_exceptiontable", None), value.co_names, value.co_consts, signature]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, FunctionType) and _is_authors(value.__code__.co_filename):
        used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        return [value.__code__, value.__defaults__, value.__kwdefaults__, _captured(value), used]
    if isinstance(value, type | ModuleType):
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        if not _is_authors(getattr(module, "__file__", None) or ""):
            return [value.__name__]
        members = [item for item in vars(value).items() if not item[0].startswith("__") or callable(item[1])]
        return [value.__name__, getattr(value, "__bases__", None), members]
    if callable(value) and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if isinstance(value, FunctionType):
        return [value.__module__, value.__qualname__]
    return _state(value)


def _state(value: object) -> list[object]:
    """What is known of any other object: its fields if its class is the author's, or else a meaningful `repr`."""
    kind = type(value)
    if dataclasses.is_dataclass(value):
        return [kind, [getattr(value, field.name) for field in dataclasses.fields(value)]]
    if _is_authors(getattr(sys.modules.get(kind.__module__), "__file__", None) or ""):
        return [kind, getattr(value, "__dict__", None)]
    shown = repr(value)
    return [] if shown.startswith("<") else [shown]


def _captured(function: FunctionType) -> list[object]:
    values = []
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:
            values.append(None)
    return values


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_authors(path: str) -> bool:
    return path.startswith(tuple(authors_folders))
