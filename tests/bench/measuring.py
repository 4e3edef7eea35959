"""What every benchmark shares: timing a process, and the rows of the two tables."""

import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from harness import PROGRAM, run_tflpipe

Command = Sequence[object]
T = TypeVar("T")

# Beyond ten, since a job that outgrows the caches takes longer for each step.
MOST_TIME_GROWTH = 12
MOST_MEMORY_GROWTH = 10.5


@dataclass(frozen=True)
class Usage:
    """Seconds on the clock and of CPU, and the most bytes in memory at once."""

    wall: float
    cpu: float
    peak: float


def tflpipe(*arguments: object) -> Command:
    return [PROGRAM, *arguments]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def ratio_text(ratio: float) -> str:
    return f"1/{1 / ratio:.3g}" if 0 < ratio < 0.6 else f"{ratio:.3g}"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


@dataclass
class Bench:
    """One benchmark's scratch folder, settings and results."""

    folder: Path
    quick: bool
    micro_runner: Path | None
    figures: list[str] = field(default_factory=list)
    growths: list[str] = field(default_factory=list)

    def model(self, name: str, text: str) -> Path:
        """The .tflite file of a graph in the text form."""
        (self.folder / f"{name}.tfltext").write_text(text)
        run_tflpipe("run", "copy", f"{name}.tfltext", "-o", f"{name}.tflite", cwd=self.folder)
        return self.folder / f"{name}.tflite"

    def sample(self, items: Sequence[T]) -> Sequence[T]:
        """All of them, or only a few in a quick run."""
        return items[:: max(len(items) // 3, 1)] if self.quick else items

    def once(self, command: Command) -> Usage:
        # A child of this process would report this one's memory as its own peak, so GNU time stands between.
        words = ["time", "-f", "%M", "-o", "peak.txt", *map(str, command)]
        with open(self.folder / "errors.txt", "w+") as errors:
            start = time.perf_counter()
            child = subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, used = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
            errors.seek(0)
            assert status == 0, f"{words} failed:\n{errors.read()}"
        return Usage(wall, used.ru_utime + used.ru_stime, 1024 * int((self.folder / "peak.txt").read_text()))

    def least(self, *commands: Command, rounds: int = 3) -> list[Usage]:
        """The least that each command uses. They take turns, so that a slow spell of the machine hits all alike."""
        turns = [[self.once(command) for command in commands] for _ in range(1 if self.quick else rounds)]
        return [
            Usage(min(run.wall for run in runs), min(run.cpu for run in runs), min(run.peak for run in runs))
            for runs in zip(*turns, strict=True)
        ]

    def ratio(self, name: str, ours: str, peer: str, ratio: float, most: float | None = None) -> None:
        target = ["", ""] if most is None else [ratio_text(most), verdict(ratio <= most)]
        self._add(self.figures, name, ours, peer, ratio_text(ratio), *target)

    def time_beside(self, name: str, seconds: float, peer: str, peer_seconds: float, most: float | None = None) -> None:
        self.ratio(name, duration(seconds), f"{duration(peer_seconds)} ({peer})", seconds / peer_seconds, most)

    def amount(self, name: str, value: float, most: float, unit: str = "") -> None:
        self._add(self.figures, name, f"{value:.3g}{unit}", "", "", f"{most:g}{unit}", verdict(value <= most))

    def skipped(self, name: str, reason: str) -> None:
        self._add(self.figures, name, "", "", "", "", f"skipped: {reason}")

    def growth(self, job: str, size: str, usual: Usage, tenfold: Usage) -> None:
        slower, larger = tenfold.cpu / usual.cpu, tenfold.peak / usual.peak
        is_met = slower <= MOST_TIME_GROWTH and larger <= MOST_MEMORY_GROWTH
        cells = duration(usual.cpu), megabytes(usual.peak), f"{slower:.1f}x", f"{larger:.1f}x", verdict(is_met)
        self._add(self.growths, job, size, *cells)

    @staticmethod
    def _add(table: list[str], *cells: str) -> None:
        table.append(f"| {' | '.join(cells)} |".replace("  ", " "))
        print(table[-1], flush=True)
