"""Quantising a model in a test, and judging the result."""

import functools
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import judge
import numpy as np
from harness import SHARED, run_tflpipe
from tflite import wire

DEFAULT_KERNELS = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
BASELINE_FOLDER = SHARED / "quantization"
BASELINE_MODELS = ["cnn", "depthwise_uneven", "transformer"]
BASELINE_MODES = {
    "int8": ("int8", {"calibration": BASELINE_FOLDER / "calibration.npz"}),
    "int8_outliers": ("int8", {"calibration": BASELINE_FOLDER / "calibration_outliers.npz"}),
    "int16x8": ("int16x8", {"calibration": BASELINE_FOLDER / "calibration.npz"}),
    "dynamic": ("dynamic-range", {}),
    "float16": ("float16", {}),
}


@dataclass
class Result:
    path: Path
    report: dict
    stderr: str

    @property
    def details(self):
        return next(step for step in self.report["steps"] if step["pass"] == "quantize")["details"]


def run(pipeline, model, output, status=0, **params):
    """Runs a shipped pipeline, or with the name "pass" the pass `quantize` alone."""
    head, prefix = (["--pass", "quantize"], "quantize.") if pipeline == "pass" else ([pipeline], "")
    settings = [f"--set={prefix}{key}={json.dumps(value, default=str)}" for key, value in params.items()]
    process = run_tflpipe("run", *head, model, "-o", output, "--json", *settings, status=status)
    return Result(Path(output), json.loads(process.stdout or "{}"), process.stderr)


def model_from(text, folder):
    """The .tflite file of a graph in the text form."""
    (folder / "float.tfltext").write_text(text)
    run_tflpipe("run", "copy", folder / "float.tfltext", "-o", folder / "float.tflite")
    return folder / "float.tflite"


def constant(array):
    """An array in the text form."""
    return f"f32{list(array.shape)}({','.join(map(str, array.ravel()))})"


def save_inputs(path, *arrays, **named):
    np.savez(path, **{f"input_{index}": array for index, array in enumerate(arrays)}, **named)
    return path


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def sqnr_db(expected, actual):
    expected, actual = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
    return 10 * np.log10(np.sum(expected**2) / max(np.sum((expected - actual) ** 2), 1e-30))


def rounding_db(bits, roundings, peak=4):
    """The signal-to-noise ratio that is left after so many independent roundings, each of values whose range reaches
    `peak` times their RMS on both sides. A rounding's error is uniform, so its RMS is a step over the root of 12."""
    step = 2 * peak / (2**bits - 2)
    return -10 * np.log10(roundings * step**2 / 12)


def evaluate(model, data):
    """The first output of `tflpipe eval` on a file of samples."""
    output = Path(data).with_name("outputs.npz")
    run_tflpipe("eval", model, "--input", data, "-o", output)
    with np.load(output) as arrays:
        return arrays["output_0"]


def dense(rows, columns, seed, gain=1):
    """Weights in the text form that keep the size of normal inputs."""
    return constant(gain * normal(rows, columns, seed=seed) / np.sqrt(columns))


class Job:
    """A model in the text form, with samples to calibrate on and others to judge on."""

    def __init__(self, folder, text, samples, calibrated=60):
        self.model, self.output = model_from(text, folder), folder / "out" / "m.tflite"
        self.calibration = save_inputs(folder / "calibration.npz", samples[:calibrated])
        self.unseen = save_inputs(folder / "unseen.npz", samples[calibrated:])

    def quantize(self, pipeline="int8", **params):
        return run(pipeline, self.model, self.output, **{"calibration": self.calibration, **params})

    def results(self):
        return evaluate(self.model, self.unseen), evaluate(self.output, self.unseen)

    def decibels(self, pipeline="int8", **params):
        self.quantize(pipeline, **params)
        return sqnr_db(*self.results())

    def interface(self):
        """The type of each input and output of the result."""
        summary = json.loads(run_tflpipe("inspect", self.output, "--json").stdout)
        return {port["name"]: port["dtype"] for port in summary["inputs"] + summary["outputs"]}


def kernels_for(pipeline):
    """TensorFlow 2.19's reference kernels lack the versions that float operators with per-axis weights have."""
    return [DEFAULT_KERNELS, "AUTO"] + ([] if pipeline in ("dynamic-range", "weight-only") else ["BUILTIN_REF"])


def judges_for(pipeline):
    return judge.judges(*kernels_for(pipeline))


def interpret(model, inputs, kernels=DEFAULT_KERNELS, fed_back=None):
    """Each output of an interpreter for each row of `inputs`, with real values for quantised tensors.
    `fed_back` maps an output to the input that takes its bytes in the next call."""

    def encoded(entry, value):
        scale, zero_point = entry["quantization"]
        if not scale or value.dtype == entry["dtype"]:
            return value.reshape(entry["shape"]).astype(entry["dtype"])
        limits = np.iinfo(entry["dtype"])
        return encoded(
            entry, np.clip(np.round(value / scale) + zero_point, limits.min, limits.max).astype(limits.dtype)
        )

    def decoded(entry, value):
        scale, zero_point = entry["quantization"]
        return (value.astype(np.float64) - zero_point) * scale if scale and value.dtype.kind != "f" else value

    def call_all():
        runner = judge.interpreter(model, kernels)
        given, taken = runner.get_input_details(), runner.get_output_details()
        rows = []
        for sample in zip(*inputs, strict=True):
            values = [encoded(entry, value) for entry, value in zip(given, sample, strict=True)]
            for output, place in fed_back.items() if fed_back and rows else []:
                values[place] = runner.get_tensor(taken[output]["index"])
            for entry, value in zip(given, values, strict=True):
                runner.set_tensor(entry["index"], value)
            runner.invoke()
            rows.append([decoded(entry, runner.get_tensor(entry["index"])) for entry in taken])
        return [np.concatenate([np.atleast_1d(value) for value in column]) for column in zip(*rows, strict=True)]

    return judge.guarded(kernels, call_all)


def operators(model):
    """How often each pair of operator and first result's type occurs."""
    return Counter(
        (wire.kind_of(op), wire.type_of(graph["tensors"][op["outputs"][0]]) if op["outputs"] else None)
        for graph in wire.read_model(model)[0]["subgraphs"]
        for op in graph["operators"] or []
    )


def kinds_in(model, dtype):
    """The operators with a result of that type, apart from conversions."""
    return {kind for kind, result in operators(model) if result == dtype} - {"QUANTIZE", "DEQUANTIZE"}


@functools.cache
def pictures_and_labels():
    with np.load(BASELINE_FOLDER / "test.npz") as arrays:
        return arrays["input_0"], arrays["labels"]


@functools.cache
def logits(path):
    return interpret(path, [pictures_and_labels()[0]])[0]


def judged_decibels(model, path):
    return sqnr_db(logits(BASELINE_FOLDER / f"{model}.tflite"), logits(path))


def judged_top1(path):
    return np.mean(logits(path).argmax(axis=1) == pictures_and_labels()[1])
