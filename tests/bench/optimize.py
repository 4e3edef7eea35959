"""The optimize pipeline: the latency that it gains, and its own time beside TinyNeuralNetwork's."""

import math
import time
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import judge
from bench.measuring import Bench
from harness import SHARED, networks, run_report, table

# A baseline row of each raw export.
EXPORTS = {SHARED / f"raw-exports/{row['model']}.tflite": row for row in table("raw-exports/BASELINE.tsv")}


def optimize(bench: Bench, path: Path) -> dict[str, Any]:
    report: dict[str, Any] = run_report("optimize", path, "-o", bench.folder / "optimized.tflite", "--verify", "off")
    return report


def latencies(paths: list[Path], seconds: float) -> list[float]:
    """The least time of one call of each model under XNNPACK on one thread, taken in turns."""
    runners = [judge.interpreter(path, "AUTO") for path in paths]
    inputs = judge.sample_inputs(paths[0])
    best = [math.inf] * len(paths)
    for runner in runners:
        judge.invoke(runner, inputs)
    end = time.process_time() + seconds
    while time.process_time() < end:
        for i, runner in enumerate(runners):
            for _ in range(3):
                for details, value in zip(runner.get_input_details(), inputs, strict=True):
                    runner.set_tensor(details["index"], value)
                start = time.perf_counter()
                runner.invoke()
                best[i] = min(best[i], time.perf_counter() - start)
    return best


def export_latency(bench: Bench) -> None:
    print(f"{'raw export':16}{'operators':>10}{'TinyNN':>8}{'raw us':>9}{'now us':>9}{'speed-up':>10}{'TinyNN':>8}")
    ours, theirs = [], []
    for path, row in bench.sample(list(EXPORTS.items())):
        report = optimize(bench, path)
        before, after = judge.in_child(latencies, [path, Path(report["output"])], 1.0)
        ours.append(before / after)
        theirs.append(float(row["raw_latency_us"]) / float(row["tinynn_latency_us"]))
        counts = f"{report['after']['ops']:10}{row['tinynn_ops']:>8}"
        print(f"{path.stem:16}{counts}{before * 1e6:9.0f}{after * 1e6:9.0f}{ours[-1]:10.2f}{theirs[-1]:8.2f}")
    print(f"TinyNeuralNetwork's stored speed-up: {geometric_mean(theirs):.2f}")
    name = f"XNNPACK's time on {len(ours)} raw exports after `optimize`"
    bench.ratio(name, "", "the raw export", 1 / geometric_mean(ours), 1 / 3)


def network_latency(bench: Bench) -> None:
    ratios = []
    for path in bench.sample(networks()):
        report = optimize(bench, path)
        if not report["steps"][0]["changes"]:
            continue
        try:
            before, after = judge.in_child(latencies, [path, Path(report["output"])], 0.5)
        except judge.Refused:
            print(f"{path.stem:44}  the interpreter does not run it")
            continue
        ratios.append(after / before)
        print(f"{path.stem:44}{ratios[-1]:6.2f}")
    name = f"the same on {len(ratios)} converted networks (worst {max(ratios):.2f})"
    bench.ratio(name, "", "the original", geometric_mean(ratios), 1)


def pass_time(bench: Bench) -> None:
    rounds = range(1 if bench.quick else 9)
    turns = [[optimize(bench, path)["steps"][0]["ms"] for path in EXPORTS] for _ in rounds]
    ours = sum(map(min, zip(*turns, strict=True))) / 1000
    theirs = sum(float(row["tinynn_optimize_ms"]) for row in EXPORTS.values()) / 1000
    bench.time_beside("`optimize`'s passes on the raw exports", ours, "TinyNeuralNetwork, stored", theirs, 1 / 50)


def run(bench: Bench) -> None:
    export_latency(bench)
    network_latency(bench)
    pass_time(bench)
