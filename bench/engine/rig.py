"""A scratch folder, a model server and the binary under test."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

TOKEN = "benchmark-token-0123456789abcdef"
Figures = dict[str, float]


class Rig(ExitStack):
    """Everything that it starts ends with it."""

    def __init__(self, binary: Path, delay: float = 0, chunks: int = 1) -> None:
        super().__init__()
        self.binary = binary
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="cairn-bench-")))
        self.workspace = self.home / "workspace"
        self.workspace.mkdir()
        script = Path(__file__).with_name("model.py")
        model = self.spawn([sys.executable, str(script), str(delay), str(chunks)], dict(os.environ))
        assert model.stdout
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "CAIRN_DATA": str(self.home / "data"),
            "CAIRN_MODEL": "openai:mock",
            "CAIRN_MODEL_URL": f"http://127.0.0.1:{int(model.stdout.readline())}/v1",
            "CAIRN_EMBEDDER": "none",
            "CAIRN_CONCURRENCY": "256",
        }

    def spawn(self, command: list[str], environment: dict[str, str]) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(
            command, cwd=self.workspace, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def write(self, path: str, content: object) -> None:
        target = self.workspace / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(content if isinstance(content, str) else json.dumps(content))

    def run(self, workflow: str = "w.json") -> Figures:
        """Times one `cairn run`, which must finish with no failed element."""
        return self.command("run", workflow)

    def command(self, *arguments: str) -> Figures:
        """Times one command, which must succeed."""
        os.sync()
        start = time.perf_counter()
        process = self.spawn([str(self.binary), *arguments, "--json"], self.environment)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        assert status == 0, output[:2000]
        return {"seconds": seconds, "peak MiB": usage.ru_maxrss / 1024}

    def run_unchanged(self, workflow: str = "w.json") -> Figures:
        """The median of five further runs."""
        return sorted((self.run(workflow) for _ in range(5)), key=lambda figures: figures["seconds"])[2]


class Server:
    """`cairn serve`, with one profile."""

    def __init__(self, rig: Rig) -> None:
        profile = rig.home / "apps/bench/profiles/default"
        profile.mkdir(parents=True)
        (profile / "_profile.json").write_text("{}")
        (rig.home / "apps/bench/app.json").write_text('{"title": "Bench"}')
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        own = {"CAIRN_LISTEN": f"127.0.0.1:{self.port}", "CAIRN_TOKEN": TOKEN, "CAIRN_APPS": str(rig.home / "apps")}
        self.process = rig.spawn([str(rig.binary), "serve"], rig.environment | own)
        self.connection = HTTPConnection("127.0.0.1", self.port, blocksize=1 << 20)
        rig.callback(self.connection.close)
        while self.connection.sock is None:
            assert self.process.poll() is None, "the server exited"
            try:
                self.connection.connect()
            except ConnectionRefusedError:
                time.sleep(0.001)

    def call(self, method: str, path: str, body: dict[str, Any] | Iterable[bytes] | None = None) -> Any:
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        self.connection.request(method, path, json.dumps(body).encode() if isinstance(body, dict) else body, headers)
        response = self.connection.getresponse()
        text = response.read()
        assert response.status < 300, text
        return json.loads(text) if text else None

    def item(self, definition: dict[str, Any]) -> str:
        item = "/a/bench/items/" + self.call("POST", "/a/bench/items", {"title": "b", "profile": "default"})["id"]
        self.call("PUT", f"{item}/files/.workflows/w.json", definition)
        return str(item)

    def start(self, item: str) -> str:
        return f"{item}/runs/{self.call('POST', f'{item}/run?workflow_id=w')['id']}"

    def finish(self, run: str, status: str = "done") -> None:
        record = self.call("GET", f"{run}?wait=60s")
        assert (record["status"], record["failures"]) == (status, []), record

    def memory(self) -> float:
        """The peak so far, in MiB."""
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        assert found
        return int(found[1]) / 1024

    @contextmanager
    def timed(self) -> Iterator[Figures]:
        figures: Figures = {}
        start = time.perf_counter()
        yield figures
        figures.update({"seconds": time.perf_counter() - start, "peak MiB": self.memory()})
