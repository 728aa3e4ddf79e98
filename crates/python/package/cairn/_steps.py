"""Model turns, commands and gates."""

import inspect
import os
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ._describe import describe
from ._errors import StepFailed, UsageError
from ._link import Function, Link
from ._workflow import Results, Workflow, settings
from .check import Check, Command, Path

Verdict = bool | str | None
CheckFunction = Callable[[dict[str, Any]], Verdict | Awaitable[Verdict]] | Callable[[], Verdict | Awaitable[Verdict]]
Checks = Check | CheckFunction | Sequence[Check | CheckFunction]
Outputs = Mapping[str, str | type | Mapping[str, Any]]


async def agent_step(
    wf: Workflow,
    *,
    prompt: str,
    phase: str | None = None,
    name: str | None = None,
    key: object = None,
    tools: Sequence[str] | None = None,
    attach: Path | Sequence[Path] = (),
    fit: bool | int = False,
    model: str | None = None,
    out: Path | None = None,
    kind: Literal["markdown", "text", "code", "json", "yaml", "csv"] | None = None,
    requires: Mapping[str, Any] | None = None,
    outputs: Outputs | None = None,
    check: Checks | None = None,
    reads: str | Sequence[str] = (),
    retries: int | None = None,
    cache: bool | None = None,
    timeout: float | str | None = None,
) -> dict[str, Any]:
    """One model turn, which needs a `check`, `outputs` or `out`.

    The result has `fields` for `outputs`, `out` and `bytes` for `out`, and else the reply as `text`.
    """
    turn: dict[str, Any] = {"prompt": prompt, "tools": tools, "attach": _several(attach), "fit": fit, "model": model}
    turn |= {"out": out, "kind": kind, "requires": requires or {}}
    common = settings(name, phase, key, cache, timeout, reads) | {"retries": retries}
    return await _run(wf, "agent", turn, common, outputs, check)


async def sandbox_node(
    wf: Workflow,
    *,
    run: Command,
    phase: str | None = None,
    name: str | None = None,
    key: object = None,
    network: bool = False,
    outputs: Outputs | None = None,
    check: Checks | None = None,
    reads: str | Sequence[str] = (),
    retries: int | None = None,
    cache: bool | None = None,
    timeout: float | str | None = None,
) -> dict[str, Any]:
    """One command in the sandbox: a script for `sh`, or a list of a program and its arguments, which no shell sees.

    The result has `exit_code` and `stdout`, and `fields` for `outputs`.
    """
    common = settings(name, phase, key, cache, timeout, reads) | {"retries": retries}
    return await _run(wf, "command", {"run": run, "network": network}, common, outputs, check)


@dataclass(frozen=True)
class Decision:
    """What a person decided."""

    choice: str
    input: str
    """The note that came with the choice."""
    feedback: str
    """The note of the last `revise`."""
    rows: dict[str, Any]
    """If the summary was a map's results: by key, those that were not left out, with the person's corrections."""


def human_gate(
    wf: Workflow,
    phase: str | None = None,
    title: str = "",
    summary: object = None,
    allow: Sequence[str] | None = None,
    *,
    name: str | None = None,
    fields: Outputs | None = None,
) -> Coroutine[Any, Any, Decision]:
    """Gives a person's decision, or pauses the run to ask for one. `allow` is `approve` and `reject` by default.

    With what `wf.map` returned as the `summary`, the person may leave elements out, or correct their `fields`.
    """
    _require(wf)
    review = {"name": name, "phase": phase, "title": title, "allow": allow, "fields": _declared(fields)}
    shown = {"rows": summary.rows()} if isinstance(summary, Results) else {"summary": summary}
    # Asked before any await, so that forgetting one cannot carry a run past the gate.
    answer = Link.current().request_now("gate", review | shown)

    async def decision() -> Decision:
        return Decision(answer["choice"], answer["input"], answer["feedback"], dict(answer["rows"]))

    return decision()


async def _run(
    wf: Workflow, kind: str, action: object, common: dict[str, Any], outputs: Outputs | None, check: Checks | None
) -> dict[str, Any]:
    _require(wf)
    link, checks = Link.current(), [] if check is None else _several(check)
    functions = [test for test in checks if not isinstance(test, Check)]
    common |= {"outputs": _declared(outputs), "checks": [test.definition for test in checks if isinstance(test, Check)]}
    with link.offering(*map(_verifier, functions)) as numbers:
        verifiers = list(zip(numbers, map(describe, functions), strict=True))
        result: dict[str, Any] = await link.request(kind, [action, common, verifiers])
    return result


def _verifier(test: object) -> Function:
    if not callable(test):
        raise UsageError(f"a check is a function or comes from `cairn.check`, but this is {test!r}")
    takes_result = bool(inspect.signature(test).parameters)
    name = getattr(test, "__name__", "function")

    async def verify(result: dict[str, Any]) -> None:
        try:
            verdict = test(result) if takes_result else test()
            verdict = await verdict if inspect.isawaitable(verdict) else verdict
        except AssertionError as error:
            verdict = str(error) or False
        if not (verdict is None or isinstance(verdict, bool | str)):
            raise UsageError(f"the check `{name}` returned {verdict!r}; return True, False, None or the feedback")
        if verdict is not None and verdict is not True:
            raise StepFailed(verdict or f"the check `{name}` did not pass")

    return verify


def _declared(outputs: Outputs | None) -> dict[str, Any] | None:
    """The types themselves may stand for their names."""
    if outputs is None:
        return None
    names: dict[type, str] = {dict: "obj"}
    return {
        field: names.get(kind, kind.__name__) if isinstance(kind, type) else kind for field, kind in outputs.items()
    }


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str | os.PathLike) else [given]


def _require(wf: object) -> None:
    if not isinstance(wf, Workflow):
        raise UsageError(f"the first argument must be the `wf` that `run` was given, not {wf!r}")
