"""What verifying `optimize` costs: CPU time in inferences of the same model, and memory against the number of steps."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench.evaluator import evaluator_microseconds
from harness import PROGRAM, SHARED, corpus, model_id, networks, run_report

ROUNDS = 5
# Below this, what is left between two whole processes is noise.
SHORTEST_INFERENCE_US = 200


def usage(folder, *arguments):
    child = subprocess.Popen(
        [PROGRAM, "run", *arguments, "--jobs", "1"], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return used


def cpu_microseconds(folder, path, verify):
    runs = [usage(folder, "optimize", path, "--verify", verify) for _ in range(ROUNDS)]
    return 1e6 * min(used.ru_utime + used.ru_stime for used in runs)


def time_in_inferences(folder):
    ratios = {}
    for path in networks() + corpus("raw-exports"):
        changed = any(step["changes"] for step in run_report("optimize", path, "--verify", "off", cwd=folder)["steps"])
        if not changed or (inference := evaluator_microseconds(path)) < SHORTEST_INFERENCE_US:
            continue
        cost = cpu_microseconds(folder, path, "builtin") - cpu_microseconds(folder, path, "off")
        ratios[model_id(path)] = cost / inference
        print(
            f"{model_id(path):58} {cost / 1000:8.1f} ms {inference / 1000:8.2f} ms {cost / inference:6.1f}", flush=True
        )
    over = sum(ratio > 10 for ratio in ratios.values())
    median, most = statistics.median(ratios.values()), max(ratios.values())
    print(f"inferences: median {median:.1f}, most {most:.1f}; {over} of {len(ratios)} are over the target of 10")


def memory_by_steps(folder):
    def peak(pairs):
        steps = "  - set-io-layout: {input: nchw}\n  - set-io-layout: {input: nhwc}\n" * pairs
        (folder / "steps.yaml").write_text("steps:\n" + steps)
        return usage(folder, "steps.yaml", SHARED / "models/vision/hand_recrop_fp32.tflite").ru_maxrss

    print(f"peak memory with 100 steps that change the model: {peak(50) / peak(1):.2f}x that with 2 (target: about 1)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_in_inferences(Path(scratch))
        memory_by_steps(Path(scratch))
