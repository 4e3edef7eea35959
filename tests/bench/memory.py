"""How small the arena gets, how long planning and fitting take, and with a runner what TFLite Micro makes of that."""

import math
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.measuring import Bench
from harness import SHARED, run_report, table
from memory.networks import deep_network

# The targets for the whole arena, as a share of the stock one: without and with overlap.
TARGETS = {
    "models/vision/mobilenet_v2_nchw_int8.tflite": (0.25, 0.22),
    "models/tinyml/tinymaix/mbnet128_0.25_q.tflite": (0.68, 0.54),
    "models/tinyml/mlperf_vww_96_int8.tflite": (0.75, 0.61),
    "models/tinyml/tflm_person_detect_int8.tflite": (0.81, 0.67),
}
MACS_TO_TIME = 1e8


@dataclass
class Fit:
    original: Path
    fitted: Path
    arena_bytes: int
    macs: int
    seconds: float
    share_of_target: float


def step(report: dict[str, Any], name: str) -> dict[str, Any]:
    return next(step for step in report["steps"] if step["pass"] == name)


def fit(bench: Bench, model: str, overlap: str, target: float) -> Fit:
    [stock] = [
        int(row["smallest_arena_bytes"]) for row in table("reference/arena-baseline.tsv") if row["model"] == model
    ]
    fitted = bench.folder / overlap / Path(model).name
    settings = ["--set", "ram=min", "--set", "kernels=reference", "--set", f"overlap={overlap}"]
    report = run_report("micro", SHARED / model, *settings, "-o", fitted)
    seconds, arena = step(report, "fit-memory")["ms"] / 1000, step(report, "fit-memory")["details"]
    share, macs = arena["total_bytes"] / stock, report["before"]["macs"]
    print(
        f"{fitted.stem:26} overlap={overlap:5} {arena['head_bytes']:6} + {arena['tail_bytes']:6} bytes: "
        f"{share:.1%} of stock (target {target:.0%}), MACs {report['after']['macs'] / macs - 1:+.1%}, {seconds:.2f} s"
    )
    return Fit(SHARED / model, fitted, arena["total_bytes"], macs, seconds, share / target)


def on_the_runtime(bench: Bench, runner: Path, fits: list[Fit]) -> None:
    refusals, slowdowns = 0, []
    for each in fits:
        within_arena = [runner, each.fitted, "--arena", str(each.arena_bytes), "--calls", "1"]
        refusals += subprocess.run(within_arena, capture_output=True, check=False).returncode != 0
        calls = math.ceil(MACS_TO_TIME / each.macs)
        before, after = bench.least(
            *([runner, model, "--arena", 8 << 20, "--calls", calls] for model in (each.original, each.fitted)), rounds=2
        )
        slowdowns.append(after.cpu / before.cpu)
    bench.amount("fitted models that TFLite Micro refuses in the predicted arena", refusals, 0)
    bench.ratio("their inference on it, worst case", "", "the original", max(slowdowns))


def run(bench: Bench) -> None:
    report = run_report("--pass", "plan-memory", bench.model("deep", deep_network(1000)), cwd=bench.folder)
    bench.amount("`plan-memory` of 1,000 operators", step(report, "plan-memory")["ms"] / 1000, 1, " s")
    fits = [
        fit(bench, model, overlap, target)
        for model, targets in list(TARGETS.items())[-1 if bench.quick else 0 :]
        for overlap, target in zip(("false", "true"), targets, strict=True)
    ]
    bench.amount(f"`fit-memory`, slowest of {len(fits)} searches", max(each.seconds for each in fits), 10, " s")
    bench.ratio(
        "the arenas that they reach, worst case", "", "its target", max(each.share_of_target for each in fits), 1
    )
    if bench.micro_runner:
        on_the_runtime(bench, bench.micro_runner.resolve(), fits)
    else:
        bench.skipped("fitted models on TFLite Micro", "no `--micro-runner`")
