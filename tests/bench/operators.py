"""How each command and pipeline grows with the number of operators."""

import numpy as np
from bench.graphs import CHAIN_INPUT, RAW_LAYER, SHARED_TENSORS, chain, dense_layers
from bench.measuring import Bench, tflpipe
from harness import run_tflpipe
from memory.networks import deep_network

GRAPHS = {
    "raw": lambda operators: chain(RAW_LAYER, operators),
    "shared": lambda operators: chain(SHARED_TENSORS, operators),
    "branched": deep_network,
    "dense": lambda operators: dense_layers(operators, 32),
}
# {} stands for the number of operators.
JOBS = {
    "`copy`": "run copy raw{}.tflite",
    "`inspect`": "inspect raw{}.tflite",
    "`inspect --json`": "inspect raw{}.tflite --json",
    "`diff`": "diff raw{0}.tflite optimized{0}.tflite",
    "`eval`, 20 samples": "eval raw{}.tflite --input samples.npz -o results.npz",
    "`optimize`": "run optimize raw{}.tflite",
    "`optimize`, shared tensors": "run optimize shared{}.tflite",
    "`optimize --html`": "run optimize raw{}.tflite --html",
    "`set-input-shape`": "run --pass set-input-shape --set set-input-shape.batch=2 raw{}.tflite",
    "`int8`, 20 samples": "run int8 raw{}.tflite --set calibration=samples.npz --jobs 1",
    "`dynamic-range`": "run dynamic-range dense{}.tflite --jobs 1",
    "`check-target`": "run --pass check-target --set check-target.target=tflite-micro raw{}.tflite",
    "`plan-memory`": "run --pass plan-memory branched{}.tflite --jobs 1",
    "`micro`": "run micro raw{}.tflite",
    "`onnx`": "run onnx raw{}.tflite",
    "`mace-micro`": "run mace-micro raw{}.tflite",
    "`tinymaix`": "run tinymaix dense{}.tflite",
}


def grow(bench: Bench, job: str, usual: int, rounds: int) -> None:
    commands = [tflpipe(*JOBS[job].format(operators).split()) for operators in (usual, 10 * usual)]
    bench.growth(job, f"{usual:,} operators", *bench.least(*commands, rounds=rounds))


def run(bench: Bench) -> None:
    np.savez(bench.folder / "samples.npz", input_0=np.random.default_rng(0).random((20, *CHAIN_INPUT), np.float32))
    for operators in (1_000, 10_000):
        for name, text in GRAPHS.items():
            bench.model(f"{name}{operators}", text(operators))
        run_tflpipe("run", "optimize", f"raw{operators}.tflite", "-o", f"optimized{operators}.tflite", cwd=bench.folder)
    for job in JOBS:
        grow(bench, job, 1_000, rounds=3)
    if bench.quick:
        return
    for name, job in [("raw", "`optimize`"), ("shared", "`optimize`, shared tensors")]:
        bench.model(f"{name}100000", GRAPHS[name](100_000))
        grow(bench, job, 10_000, rounds=3)
