"""Each workload gives named rows of figures."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import Any

from rig import TOKEN, Figures, Rig, Server

Rows = Iterator[tuple[str, Figures]]
Step = dict[str, Any]
WORKLOADS: dict[str, Callable[[Path], Rows]] = {}

PYTHON_MAP = """
from cairn import agent_step

async def run(wf, inputs):
    async def label(number):
        await agent_step(wf, phase="label", prompt=f"Label item {number}", tools=[], outputs={"label": "str"})

    await wf.map(label, range(2000), concurrency=64)
"""


def workload(measure: Callable[[Path], Rows]) -> Callable[[Path], Rows]:
    WORKLOADS[measure.__name__] = measure
    return measure


def label(subject: object, **more: object) -> Step:
    return {"type": "agent", "prompt": f"Label item {subject}", "tools": [], "outputs": {"label": "str"}} | more


def each(over: object, step: Step, width: int = 64) -> Step:
    return {"steps": [{"type": "map", "name": "all", "over": over, "concurrency": width, "do": [step]}]}


def fresh_and_unchanged(rig: Rig, title: str, workflow: str = "w.json") -> Rows:
    yield title, rig.run(workflow)
    yield f"{title}, unchanged", rig.run_unchanged(workflow)


@workload
def chain(binary: Path) -> Rows:
    with Rig(binary) as rig:
        rig.write("w.json", {"steps": [label(number, name=f"s{number}") for number in range(500)]})
        yield from fresh_and_unchanged(rig, "chain of 500")


@workload
def maps(binary: Path) -> Rows:
    for size in (2_000, 100_000):
        with Rig(binary) as rig:
            rig.write("w.json", each({"range": size}, label("{item}")))
            yield from fresh_and_unchanged(rig, f"map of {size:,}")


@workload
def files(binary: Path) -> Rows:
    with Rig(binary) as rig:
        for number in range(10_000):
            rig.write(f"in/{number}.md", f"Document {number}")
        rig.write("w.json", each("in/*", label("{item}", attach=["{item}"])))
        yield from fresh_and_unchanged(rig, "10,000 steps that read a file")
        rig.write("in/5.md", "Edited")
        yield "10,000 steps that read a file, one edited, planned", rig.command("plan", "w.json")
        yield "10,000 steps that read a file, one edited", rig.run()
        rig.write("w.json", each("in/*", label("{item}", out="out/{item}.json")))
        yield from fresh_and_unchanged(rig, "10,000 steps that write a file")


@workload
def filing(binary: Path) -> Rows:
    random = Random(7)
    words = ["".join(random.choices(ascii_lowercase, k=random.randint(3, 9))) for _ in range(5_000)]
    with Rig(binary) as rig:
        paths = [f"in/{number}.md" for number in range(10_000)]
        for path in paths:
            rig.write(path, " ".join(random.choices(words, k=57)))
        for collection in ("by-run", "by-hand"):
            rig.command("kb", "create", collection)
        step = {"type": "capability", "call": "ingest_to_collection", "collection": "by-run", "path": "{item}"}
        rig.write("w.json", each("in/*", step, width=16))
        yield from fresh_and_unchanged(rig, "10,000 small documents filed by a run")
        yield "10,000 small documents filed by `cairn kb add`", rig.command("kb", "add", "by-hand", *paths)


@workload
def commands(binary: Path) -> Rows:
    with Rig(binary) as rig:
        rig.write("w.json", each({"range": 1_000}, {"type": "sandbox", "run": "true"}, width=2))
        yield "1,000 traced commands, two at once", rig.run()


@workload
def python(binary: Path) -> Rows:
    with Rig(binary) as rig:
        rig.write("flow.py", PYTHON_MAP)
        yield from fresh_and_unchanged(rig, "map of 2,000 from Python", "flow.py")


@workload
def rust(binary: Path) -> Rows:
    with Rig(binary.parent / "examples/rust-map") as rig:
        yield from fresh_and_unchanged(rig, "map of 2,000 from Rust", "map")


@workload
def review(binary: Path) -> Rows:
    effect = {"type": "capability", "call": "create_entity", "type_name": "row", "args": {"row": "{key}"}}
    message = {"type": "capability", "call": "send_notification", "args": {"title": "{key}"}}
    definition = each({"range": 10_000}, label("{item}"))
    definition["steps"] += [
        {"type": "gate", "title": "Go?", "summary_from": "{steps.all.outputs}"},
        {"type": "map", "over": "{steps.all.outputs}", "do": [effect, message]},
    ]
    with Rig(binary) as rig:
        server = Server(rig)
        with server.timed() as figures:
            run = server.start(server.item(definition))
            server.finish(run, "awaiting_human")
        yield "HTTP: map of 10,000, up to its review", figures
        with server.timed() as figures:
            server.call("POST", f"{run}/decisions", {"choice": "approve"})
            server.finish(run)
        yield "HTTP: its approval, then an entity and a notification for each", figures


@workload
def large_inputs(binary: Path) -> Rows:
    with Rig(binary) as rig:
        for number in range(10):
            with (rig.workspace / f"{number}.bin").open("wb") as sparse:
                sparse.truncate(1 << 30)
        rig.write("w.json", each("*.bin", label("{item}", reads=["{item}"])))
        yield from fresh_and_unchanged(rig, "10 GiB of inputs")


@workload
def large_workspace(binary: Path) -> Rows:
    with Rig(binary) as rig:
        for number in range(200_000):
            rig.write(f"tree/{number % 500}/{number}.{'txt' if number % 2_000 else 'md'}", "")
        rig.write("w.json", each("**/*.md", label("{item}")))
        yield from fresh_and_unchanged(rig, "`**/*.md` among 200,000 files")


@workload
def long_replies(binary: Path) -> Rows:
    with Rig(binary, chunks=20_000) as rig:
        rig.write("w.json", each({"range": 20}, label("{item}")))
        yield "20 replies of 20,000 streamed pieces", rig.run()


@workload
def upload(binary: Path) -> Rows:
    with Rig(binary) as rig:
        server = Server(rig)
        item = server.item({"steps": [label(0)]})
        with server.timed() as figures:
            server.call("PUT", f"{item}/files/large.bin", (bytes(1 << 20) for _ in range(1 << 10)))
        yield "HTTP: upload of 1 GiB", figures


@workload
def many_runs(binary: Path) -> Rows:
    with Rig(binary) as rig:
        server = Server(rig)
        item = server.item({"steps": [label(0)]})
        with server.timed() as figures:
            for _ in range(10_000):
                server.finish(server.start(item))
        yield "HTTP: 10,000 runs of one item, in turn", figures
        with server.timed() as figures:
            server.call("GET", f"{item}/runs")
        yield "HTTP: a page of those runs", figures


@workload
def many_items(binary: Path) -> Rows:
    with Rig(binary, delay=0.2) as rig:
        server = Server(rig)
        items = [server.item({"steps": [label(0)]}) for _ in range(1_000)]
        with server.timed() as figures:
            for run in [server.start(item) for item in items]:
                server.finish(run)
        yield "HTTP: 1,000 items triggered together, 200 ms a call", figures


@workload
def paused(binary: Path) -> Rows:
    with Rig(binary) as rig:
        server = Server(rig)
        for more, total in ((1_000, 1_000), (9_000, 10_000)):
            with server.timed() as figures:
                for _ in range(more):
                    server.finish(
                        server.start(server.item({"steps": [{"type": "gate", "title": "Go?"}]})), "awaiting_human"
                    )
            yield f"HTTP: items made and left at a gate, up to {total:,}", figures


@workload
def streams(binary: Path) -> Rows:
    with Rig(binary, delay=0.2) as rig, ExitStack() as clients:
        server = Server(rig)
        with server.timed() as figures:
            run = server.start(server.item(each({"range": 200}, label("{item}"), width=20)))
            request = f"GET {run}/stream HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode()
            address = ("127.0.0.1", server.port)
            sockets = [clients.enter_context(socket.create_connection(address)) for _ in range(500)]
            for client in sockets:
                client.sendall(request)
            for client in sockets:
                with client.makefile("rb") as stream:
                    assert b"run_ended" in stream.read()
        yield "HTTP: 500 clients stream a run that takes 2 s", figures


@workload
def startup(binary: Path) -> Rows:
    with Rig(binary) as rig:
        start = time.perf_counter()
        server = Server(rig)
        server.finish(server.start(server.item({"steps": [label(0)]})))
        yield "HTTP: start to first result", {"seconds": time.perf_counter() - start, "peak MiB": server.memory()}
