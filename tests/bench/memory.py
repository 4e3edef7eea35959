"""How small the arena gets, and how long planning and fitting take. Run from a tree that has the corpus beside it."""

import tempfile
from pathlib import Path

from harness import SHARED, run_report, table
from memory.networks import deep_network

# The targets for the whole arena, as a share of the stock one: without and with overlap.
TARGETS = {
    "models/vision/mobilenet_v2_nchw_int8.tflite": (0.25, 0.22),
    "models/tinyml/tinymaix/mbnet128_0.25_q.tflite": (0.68, 0.54),
    "models/tinyml/mlperf_vww_96_int8.tflite": (0.75, 0.61),
    "models/tinyml/tflm_person_detect_int8.tflite": (0.81, 0.67),
}
PLAN_SECONDS = 1
FIT_SECONDS = 10


def step(report, name):
    return next(step for step in report["steps"] if step["pass"] == name)


def bench_planning(folder):
    (folder / "deep.tfltext").write_text(deep_network(1000))
    report = run_report("--pass", "plan-memory", folder / "deep.tfltext", "-o", folder)
    seconds = step(report, "plan-memory")["ms"] / 1000
    share = report["after"]["arena_bytes"] / report["before"]["arena_bytes"]
    print(f"plan {report['before']['ops']} operators: {seconds:.2f} s (target {PLAN_SECONDS} s), head {share:.0%}")


def bench_fitting(folder):
    stock = {row["model"]: int(row["smallest_arena_bytes"]) for row in table("reference/arena-baseline.tsv")}
    for model, targets in TARGETS.items():
        for overlap, target in zip(("false", "true"), targets, strict=True):
            report = run_report(
                "micro", SHARED / model, "--set", "ram=min", "--set", f"overlap={overlap}", "-o", folder
            )
            fit = step(report, "fit-memory")
            arena = fit["details"]
            print(
                f"{Path(model).stem:26} overlap={overlap:5} {arena['head_bytes']:6} + {arena['tail_bytes']:6} bytes: "
                f"{arena['total_bytes'] / stock[model]:.1%} of stock (target {target:.0%}), "
                f"MACs {report['after']['macs'] / report['before']['macs'] - 1:+.1%}, "
                f"{fit['ms'] / 1000:.2f} s (target {FIT_SECONDS} s)"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        bench_planning(Path(name))
        if SHARED.is_dir():
            bench_fitting(Path(name))
