"""Measures `cairn serve` from outside: its start, many runs at once, paused runs and a large upload.

    python3 bench/server_load.py target/release/cairn [--burst 1000] [--paused 10000] [--upload-mib 1024]

It needs Linux, for /proc, and no model: a run's work is one capability call.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
TOKEN = "token-for-the-load-benchmark"
WORK = {"type": "capability", "call": "create_entity", "type_name": "issue", "args": {"title": "t"}}
GATE = {"type": "gate", "title": "Go on?"}


class Server:
    def __init__(self, binary: str, home: Path) -> None:
        for name, steps in (("work", [WORK]), ("pause", [WORK, GATE])):
            folder = home / "apps/load/profiles/default/workflows" / name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "workflow.json").write_text(json.dumps({"steps": steps}))
        settings = {
            "DATA": home / "data",
            "APPS": home / "apps",
            "LISTEN": "127.0.0.1:0",
            "EMBEDDER": "none",
            "TOKEN": TOKEN,
        }
        variables = {f"CAIRN_{name}": str(value) for name, value in settings.items()} | {"HOME": str(home)}
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            [binary, "serve", "--log-level", "warn"], env=variables, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout
        self.address = self.process.stdout.readline().strip().rpartition("//")[2]

    def call(
        self, method: str, path: str, body: str | Iterator[bytes] = "", media_type: str = "application/json"
    ) -> Any:
        with closing(HTTPConnection(self.address)) as connection:
            connection.request(method, path, body, {"Authorization": f"Bearer {TOKEN}", "Content-Type": media_type})
            response = connection.getresponse()
            text = response.read()
        assert response.status < 300, text
        return json.loads(text or "null")

    def item(self) -> str:
        return "/a/load/items/" + str(self.call("POST", "/a/load/items", "{}")["id"])

    def run(self, item: str, workflow: str) -> Any:
        return self.call("POST", f"{item}/run?workflow_id={workflow}&wait=10m")["status"]

    def memory(self, field: str = "VmRSS") -> str:
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.process.pid}/status").read_text().splitlines())
        return f"{int(status[field].split()[0]) / 1024:.1f} MiB"

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def start(server: Server, _: int) -> float:
    assert server.run(server.item(), "work") == "done"
    return time.perf_counter() - server.began


def burst(server: Server, count: int) -> str:
    with ThreadPoolExecutor(16) as clients:
        items = list(clients.map(lambda _: server.item(), range(count)))
    began = time.perf_counter()
    with ThreadPoolExecutor(count) as clients:
        statuses = Counter(clients.map(lambda item: server.run(item, "work"), items))
    return f"{dict(statuses)} in {time.perf_counter() - began:.1f} s, peak {server.memory('VmHWM')}"


def paused(server: Server, count: int) -> str:
    readings = []
    with ThreadPoolExecutor(16) as clients:
        for total, more in ((count // 10, count // 10), (count, count - count // 10)):
            assert set(clients.map(lambda _: server.run(server.item(), "pause"), range(more))) == {"awaiting_human"}
            readings.append(f"{server.memory()} with {total}")
    return ", ".join(readings)


def upload(server: Server, mebibytes: int) -> str:
    item = server.item()
    server.run(item, "work")
    before, chunk = server.memory("VmHWM"), os.urandom(1 << 20)
    head = b'--B\r\nContent-Disposition: form-data; name="file"; filename="large"\r\n\r\n'
    form = iter([head, *[chunk] * mebibytes, b"\r\n--B--\r\n"])
    server.call("POST", f"{item}/run?workflow_id=work", form, "multipart/form-data; boundary=B")
    return f"peak {before} before, {server.memory('VmHWM')} after"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    for flag, default in (("--burst", 1000), ("--paused", 10_000), ("--upload-mib", 1024)):
        parser.add_argument(flag, type=int, default=default, help="0 leaves it out")
    arguments = parser.parse_args()

    def on_fresh_server(measure: Callable[[Server, int], T], size: int) -> T:
        with tempfile.TemporaryDirectory() as home, closing(Server(arguments.binary, Path(home))) as server:
            return measure(server, size)

    seconds = statistics.median(on_fresh_server(start, 1) for _ in range(9))
    print(f"start to first result: {seconds * 1000:.0f} ms", flush=True)
    for measure, size in ((burst, arguments.burst), (upload, arguments.upload_mib), (paused, arguments.paused)):
        if size:
            print(f"{measure.__name__} {size}: {on_fresh_server(measure, size)}", flush=True)


if __name__ == "__main__":
    main()
