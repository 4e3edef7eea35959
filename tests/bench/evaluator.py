"""One inference on one thread, beside TensorFlow's interpreter with XNNPACK, on the vision and tinyml networks.

Each figure is the shortest CPU time of a batch of calls.
"""

import math
import statistics
import subprocess
import time
from pathlib import Path

import judge
from bench.measuring import Bench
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


def xnnpack_seconds(path: Path) -> float:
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
    return best


def evaluator_seconds(path: Path) -> float:
    return float(subprocess.check_output([BUILD / "tests" / "bin" / "time_evaluator", path, str(SECONDS)])) / 1e6


def run(bench: Bench) -> None:
    ratios: dict[str, list[float]] = {kind: [] for kind in TARGETS}
    print(f"{'model':58} {'':8} {'tflpipe us':>11} {'XNNPACK us':>11} {'ratio':>6}")
    for path in bench.sample(corpus("models/tinyml", "models/vision")):
        try:
            theirs = judge.in_child(xnnpack_seconds, path)
        except judge.Refused:
            print(f"{model_id(path):58} TensorFlow does not run it")
            continue
        kind, ours = arithmetic(path), evaluator_seconds(path)
        ratios[kind].append(ours / theirs)
        print(f"{model_id(path):58} {kind:8} {ours * 1e6:11.1f} {theirs * 1e6:11.1f} {ours / theirs:6.2f}", flush=True)
    for kind, values in ratios.items():
        if values:
            name = f"one {kind} inference, {len(values)} networks"
            bench.ratio(name, "", "XNNPACK", statistics.geometric_mean(values), TARGETS[kind])
