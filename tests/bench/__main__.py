"""Runs benchmarks, and ends with their figures as the tables of docs/benchmarks.md."""

import argparse
import importlib
import tempfile
import time
from pathlib import Path

from bench.measuring import Bench

NAMES = [
    "copying",
    "evaluator",
    "verification",
    "optimize",
    "quantize",
    "memory",
    "cortex_m",
    "daemon",
    "explorer",
    "sdk",
    "operators",
    "weights",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; by default all")
    parser.add_argument("--quick", action="store_true", help="fewer and smaller runs, to try the scripts themselves")
    parser.add_argument("--micro-runner", type=Path, metavar="PATH", help="a program that runs TFLite Micro")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(NAMES)}")

    tables: list[Bench] = []
    for name in arguments.names or NAMES:
        print(f"\n== {name}", flush=True)
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            tables.append(Bench(Path(folder), arguments.quick, arguments.micro_runner))
            importlib.import_module(f"bench.{name}").run(tables[-1])
        print(f"({time.monotonic() - start:.0f} s)")

    if figures := [row for bench in tables for row in bench.figures]:
        print("\n| figure | tflpipe | peer | ratio | at most | |\n|---|--:|--:|--:|--:|---|", *figures, sep="\n")
    if growths := [row for bench in tables for row in bench.growths]:
        print("\n| job | usual size | time | memory | tenfold: time | memory | |\n|---|---|--:|--:|--:|--:|---|")
        print(*growths, sep="\n")


if __name__ == "__main__":
    main()
