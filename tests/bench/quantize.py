"""Time to int8 for a MobileNet, and accuracy in each mode, beside TensorFlow's stored figures."""

import numpy as np
import quantizing
from bench.measuring import Bench, Command, megabytes, tflpipe
from harness import SHARED, table
from quantizing import BASELINE_MODELS, BASELINE_MODES, judged_decibels, judged_top1

TENSORFLOW_SECONDS = 3.6


def to_int8(samples: int, jobs: int) -> Command:
    model = SHARED / "models/tinyml/tinymaix/mbnet128_0.25_f.tflite"
    return tflpipe("run", "int8", model, "--set", f"calibration={samples}.npz", "--jobs", jobs)


def speed(bench: Bench) -> None:
    for count in (100, 1000):
        pictures = np.random.default_rng(0).random((count, 128, 128, 3), np.float32)
        np.savez(bench.folder / f"{count}.npz", input_0=pictures)
    one, two = bench.least(to_int8(100, 1), to_int8(100, 2), rounds=7)
    many, many_on_two = bench.least(to_int8(1000, 1), to_int8(1000, 2), rounds=2)
    bench.time_beside("`int8` of a MobileNet, 100 samples", one.wall, "TensorFlow, stored", TENSORFLOW_SECONDS, 1 / 3)
    bench.time_beside("the same on two threads", two.wall, "one thread", one.wall, 1 / 1.8)
    bench.time_beside("1,000 samples on two threads", many_on_two.wall, "one thread", many.wall, 1 / 1.8)
    bench.ratio("peak memory with 1,000 samples", megabytes(many.peak), "100 samples", many.peak / one.peak)
    bench.growth("`int8` of a MobileNet", "100 samples", one, many)


def print_accuracy(bench: Bench) -> None:
    rows = [row for row in table("quantization/BASELINE.tsv") if row["tool"] == "tf-converter"]
    baseline = {(row["model"], row["mode"]): row for row in rows}
    print("dB, top-1 and bytes, with TensorFlow's in brackets (targets: at most 1 dB less, 4 for float16; size 1.02x)")
    for model in BASELINE_MODELS:
        for mode, (pipeline, params) in BASELINE_MODES.items():
            path = bench.folder / f"{model}.{mode}.tflite"
            quantizing.run(pipeline, SHARED / f"quantization/{model}.tflite", path, **params)
            peer, size = baseline[model, mode], path.stat().st_size
            print(
                f"  {model:17}{mode:14}{judged_decibels(model, path):5.1f} ({peer['sqnr_db'] or 'fails':>5})"
                f"  {judged_top1(path):.4f} ({peer['top1'] or 'fails':>6})  {size:6} ({size / int(peer['bytes']):.2f}x)"
            )


def run(bench: Bench) -> None:
    speed(bench)
    print_accuracy(bench)
