"""How each command and pipeline grows with the bytes of float weights, with verification on."""

import numpy as np
from bench.graphs import dense_layers
from bench.measuring import Bench, megabytes, tflpipe

ROWS = 8
# {} stands for the model.
JOBS = {
    "`copy`": "run copy {}",
    "`inspect`": "inspect {}",
    "`diff`": "diff {0} {0}",
    "`optimize`": "run optimize {} --jobs 1",
    "`dynamic-range`": "run dynamic-range {} --jobs 1",
    "`float16`": "run float16 {} --jobs 1",
    "`int8`, 20 samples": "run int8 {} --set calibration=samples.npz --jobs 1",
    "`onnx`": "run onnx {} --jobs 1",
}


def run(bench: Bench) -> None:
    width = 512 if bench.quick else 2048
    np.savez(bench.folder / "samples.npz", input_0=np.random.default_rng(0).random((20, ROWS, width), np.float32))
    models = [bench.model(f"dense{count}", dense_layers(count, width, ROWS, scaled=True)) for count in (3, 30)]
    for job, words in JOBS.items():
        usages = bench.least(*(tflpipe(*words.format(model.name).split()) for model in models), rounds=2)
        bench.growth(job, f"{megabytes(models[0].stat().st_size)} of weights", *usages)
