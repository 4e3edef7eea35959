"""One inference on one thread, beside TensorFlow's interpreter with XNNPACK, on the vision and tinyml networks.

Usage: evaluator.py [PART_OF_A_MODEL'S_NAME]. Each figure is the shortest CPU time of a batch of calls.
"""

import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

import judge
from harness import BUILD, corpus, model_id

SECONDS = 0.15
SHORTEST_BATCH = 0.002
TARGETS = {"float": 2.0, "integer": 3.0}


def arithmetic(path: Path) -> str:
    """Whether the model's convolutions and dense layers take integer activations."""
    model, schema = judge.parse(path), judge.schema()
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    heavy = (schema.BuiltinOperator.CONV_2D, schema.BuiltinOperator.FULLY_CONNECTED)
    graph = model.subgraphs[0]
    types = [graph.tensors[op.inputs[0]].type for op in graph.operators if codes[op.opcodeIndex] in heavy]
    return "float" if statistics.mode(types) == schema.TensorType.FLOAT32 else "integer"


def xnnpack_microseconds(path: Path) -> float:
    runner = judge.interpreter(path, "BUILTIN")
    judge.invoke(runner, judge.sample_inputs(path))
    calls, best, end = 1, math.inf, time.process_time() + SECONDS
    while time.process_time() < end or best == math.inf:
        start = time.process_time()
        for _ in range(calls):
            runner.invoke()
        elapsed = time.process_time() - start
        if elapsed < SHORTEST_BATCH:
            calls *= 2
        else:
            best = min(best, elapsed / calls)
    return best * 1e6


def evaluator_microseconds(path: Path) -> float:
    return float(subprocess.check_output([BUILD / "tests" / "bin" / "time_evaluator", path, str(SECONDS)]))


def main(pattern: str = "") -> None:
    ratios: dict[str, list[float]] = {kind: [] for kind in TARGETS}
    print(f"{'model':58} {'':8} {'tflpipe us':>11} {'XNNPACK us':>11} {'ratio':>6}")
    for path in corpus("models/tinyml", "models/vision"):
        if pattern not in model_id(path):
            continue
        try:
            theirs = judge.in_child(xnnpack_microseconds, path)
        except judge.Refused:
            print(f"{model_id(path):58} TensorFlow does not run it")
            continue
        kind, ours = arithmetic(path), evaluator_microseconds(path)
        ratios[kind].append(ours / theirs)
        print(f"{model_id(path):58} {kind:8} {ours:11.1f} {theirs:11.1f} {ours / theirs:6.2f}", flush=True)
    for kind, values in ratios.items():
        if values:
            mean = statistics.geometric_mean(values)
            print(f"{kind}: {mean:.2f}x XNNPACK's time, geometric mean of {len(values)} (target {TARGETS[kind]}x)")


if __name__ == "__main__":
    main(*sys.argv[1:])
