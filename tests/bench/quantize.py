"""Time to int8 for a MobileNet, and accuracy in each mode, beside TensorFlow's stored figures."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import JUDGE_MISSING, SHARED, run_tflpipe, table
from quantizing import BASELINE_MODELS, BASELINE_MODES, judged_decibels, judged_top1, run, save_inputs

TENSORFLOW_SECONDS = 3.6
RUNS = 5


def seconds_to_int8(folder: Path, jobs: int) -> float:
    model = SHARED / "models/tinyml/tinymaix/mbnet128_0.25_f.tflite"
    arguments = ["run", "int8", model, "-o", folder / "int8.tflite", "--set", f"calibration={folder / 'data.npz'}"]
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        run_tflpipe(*arguments, "--jobs", jobs)
        times.append(time.perf_counter() - start)
    return min(times)


def print_speed(folder: Path) -> None:
    save_inputs(folder / "data.npz", np.random.default_rng(0).random((100, 128, 128, 3), np.float32))
    one, two = seconds_to_int8(folder, 1), seconds_to_int8(folder, 2)
    print(f"int8 of mbnet128_0.25_f with 100 samples, whole process, best of {RUNS} ({os.cpu_count()} cores)")
    print(
        f"  one thread   {one:.2f} s  {TENSORFLOW_SECONDS / one:.1f}x TensorFlow's {TENSORFLOW_SECONDS} s (target 3x)"
    )
    print(f"  two threads  {two:.2f} s  {one / two:.2f}x one thread (target: close to 2x)")


def print_accuracy(folder: Path) -> None:
    rows = [row for row in table("quantization/BASELINE.tsv") if row["tool"] == "tf-converter"]
    baseline = {(row["model"], row["mode"]): row for row in rows}
    print("dB, top-1 and bytes, with TensorFlow's in brackets (targets: at most 1 dB less, 4 for float16; size 1.02x)")
    for model in BASELINE_MODELS:
        for mode, (pipeline, params) in BASELINE_MODES.items():
            path = run(
                pipeline, SHARED / f"quantization/{model}.tflite", folder / f"{model}.{mode}.tflite", **params
            ).path
            peer, size = baseline[model, mode], path.stat().st_size
            print(
                f"  {model:17}{mode:14}{judged_decibels(model, path):5.1f} ({peer['sqnr_db'] or 'fails':>5})"
                f"  {judged_top1(path):.4f} ({peer['top1'] or 'fails':>6})  {size:6} ({size / int(peer['bytes']):.2f}x)"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_speed(Path(scratch))
        if not JUDGE_MISSING:
            print_accuracy(Path(scratch))
