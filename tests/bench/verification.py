"""What verifying `optimize` costs: CPU time in inferences of the same model, and memory against the number of steps."""

import ctypes
import statistics
from pathlib import Path

from bench.evaluator import evaluator_seconds
from bench.measuring import Bench, duration, megabytes, tflpipe
from harness import SHARED, corpus, model_id, networks, run_report

MOST_INFERENCES = 10
MOST_WITH_HUNT = 1.5
# Below this, what is left between two whole processes is noise.
SHORTEST_INFERENCE = 200e-6
PR_SET_THP_DISABLE = 41


def time_in_inferences(bench: Bench) -> None:
    ratios = {}
    for path in bench.sample(networks() + corpus("raw-exports")):
        steps = run_report("optimize", path, "--verify", "off", cwd=bench.folder)["steps"]
        if not any(step["changes"] for step in steps) or (inference := evaluator_seconds(path)) < SHORTEST_INFERENCE:
            continue
        commands = [tflpipe("run", "optimize", path, "--verify", how, "--jobs", 1) for how in ("builtin", "off")]
        verified, unverified = bench.least(*commands, rounds=5)
        cost = verified.cpu - unverified.cpu
        ratios[path] = cost / inference
        print(f"{model_id(path):58}{duration(cost):>10}{duration(inference):>10}{ratios[path]:7.1f}", flush=True)
    over = sum(ratio > MOST_INFERENCES for ratio in ratios.values())
    name = f"verifying `optimize`, median of {len(ratios)} networks"
    bench.ratio(name, "", "one inference", statistics.median(ratios.values()), MOST_INFERENCES)
    bench.ratio(f"the worst of them ({over} are over)", "", "one inference", max(ratios.values()), MOST_INFERENCES)


def cost_of_hunting(bench: Bench) -> None:
    ratios = {}
    for path in bench.sample(networks() + corpus("raw-exports")):
        commands = [tflpipe("run", "optimize", path, "--set", f"verify.hunt={on}", "-j", 1) for on in ("true", "false")]
        hunted, sampled = bench.least(*commands)
        ratios[path] = hunted.cpu / sampled.cpu
        print(f"{model_id(path):58}{duration(hunted.cpu):>10}{ratios[path]:7.2f}", flush=True)
    name = f"`optimize` with the hunt, median of {len(ratios)} networks"
    bench.ratio(name, "", "`verify.hunt=false`", statistics.median(ratios.values()), MOST_WITH_HUNT)
    bench.ratio("the worst of them", "", "`verify.hunt=false`", max(ratios.values()), MOST_WITH_HUNT)


def gain_by_huge_pages(bench: Bench) -> None:
    def seconds(path: Path, refused: bool) -> float:
        assert ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, int(refused), 0, 0, 0) == 0
        return bench.once(tflpipe("run", "optimize", path, "-j", 1)).cpu

    ratios = []
    for path in bench.sample(corpus("raw-exports")):
        small, huge = zip(*((seconds(path, True), seconds(path, False)) for _ in range(5)), strict=True)
        ratios.append(statistics.median(huge) / statistics.median(small))
    name = f"`optimize` of {len(ratios)} raw exports with the heap in huge pages"
    bench.ratio(name, "", "small pages", statistics.geometric_mean(ratios), 1)


def memory_by_steps(bench: Bench) -> None:
    for pairs in (5, 50):
        steps = "  - set-io-layout: {input: nchw}\n  - set-io-layout: {input: nhwc}\n" * pairs
        (bench.folder / f"{pairs}.yaml").write_text("steps:\n" + steps)
    model = SHARED / "models/vision/hand_recrop_fp32.tflite"
    few, many = bench.least(*(tflpipe("run", f"{pairs}.yaml", model, "--jobs", 1) for pairs in (5, 50)))
    bench.ratio("peak memory of 100 verified steps", megabytes(many.peak), "10 steps", many.peak / few.peak, 1.2)
    bench.growth("a verified pipeline", "10 steps", few, many)


def run(bench: Bench) -> None:
    time_in_inferences(bench)
    cost_of_hunting(bench)
    gain_by_huge_pages(bench)
    memory_by_steps(bench)
