"""Builds Cairn and times it through its interfaces, on Linux. Prints a Markdown table."""

import argparse
import os
import subprocess
from multiprocessing import Process
from pathlib import Path

from workloads import WORKLOADS

ROOT = Path(__file__).resolve().parents[2]


def build() -> Path:
    command = ["cargo", "build", "--release", "--locked", "--bin", "cairn", "--example", "rust-map"]
    subprocess.run(command, cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/cairn"


def report(name: str, binary: Path) -> None:
    for title, figures in WORKLOADS[name](binary):
        print(f"| {title} | {figures['seconds']:.3g} | {figures['peak MiB']:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=WORKLOADS, help="a workload; by default, all")
    parser.add_argument("--binary", type=Path, help="time this binary, and the examples beside it, without building")
    arguments = parser.parse_args()
    binary = (arguments.binary or build()).resolve()
    print("| Work | Seconds | Peak MiB |\n|---|---|---|", flush=True)
    for name in arguments.only or WORKLOADS:
        # A command's peak memory starts at that of its parent, so no workload may leave its own to the next.
        process = Process(target=report, args=(name, binary))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"the workload {name} failed")


if __name__ == "__main__":
    main()
