"""Whole networks for a test to work on: small ones that it builds, and real ones too where those can be judged.

A source is the name of one of our own or the path of a real one:

    @pytest.mark.parametrize("source", ["int8", *real("models/tinyml/mlperf_resnet8_int8")], ids=model_id)
    def test_something(source, tmp_path):
        model = model_of(source, tmp_path)
        for kernels in judges_of(source): ...
"""

from pathlib import Path

import judge
import numpy as np
from harness import JUDGE_MISSING, SHARED
from quantizing import constant, dense, model_from, normal, run, save_inputs

RELU = "fused_activation_function=RELU"
HALVE = "stride_h=2, stride_w=2"


def convolution(source, filters, side, depth, seed, *options):
    weights = normal(filters, side, side, depth, seed=seed) * (2 / side**2 / depth) ** 0.5
    return f"conv_2d {source}, {constant(weights)}, {constant(normal(filters, seed=seed) / 8)} {{{', '.join(options)}}}"


HEAD = f"""
%pooled = mean %features, [1,2] {{keep_dims=true}}
%flat = reshape %pooled, [1,16]
%logits = fully_connected %flat, {dense(10, 16, 7)}, f32[10]
%y = softmax %logits
output %y
"""
STEM = f"%x = input f32[1,32,32,3]\n%a = {convolution('%x', 8, 3, 3, 1, RELU, HALVE)}\n"
CHAIN = f"{STEM}%features = {convolution('%a', 16, 3, 8, 2, RELU)}{HEAD}"
RESNET = f"""{STEM}%b = {convolution("%a", 8, 3, 8, 2, RELU)}
%c = {convolution("%b", 8, 3, 8, 3)}
%d = add %a, %c {{{RELU}}}
%e = {convolution("%d", 16, 3, 8, 4, RELU, HALVE)}
%f = {convolution("%e", 16, 3, 16, 5)}
%g = {convolution("%d", 16, 1, 8, 6, HALVE)}
%features = add %f, %g {{{RELU}}}{HEAD}"""

# The graph, and how it is quantised.
OWN = {
    "float": (RESNET, None),
    "int8": (RESNET, {"io": "int8", "strict": True}),
    "int8 chain": (CHAIN, {"io": "int8", "strict": True}),
    "int16x8": (RESNET, {"mode": "int16x8"}),
    **{mode: (RESNET, {"mode": mode, "min_elements": 16}) for mode in ("dynamic-range", "weight-only", "float16")},
}


def real(*names):
    """Models of the corpus; none where it is absent, or TensorFlow, which alone runs them all."""
    return [SHARED / f"{name}.tflite" for name in names if SHARED.is_dir() and not JUDGE_MISSING]


def model_of(source, folder):
    """Our own take a picture of 32x32 values from 0 to 1, and give ten probabilities."""
    if isinstance(source, Path):
        return source
    text, options = OWN[source]
    model = model_from(text, folder)
    if not options:
        return model
    pictures = np.random.default_rng(0).random((8, 32, 32, 3), np.float32)
    pictures[:, 0, 0, :2] = 0, 1
    data = save_inputs(folder / "pictures.npz", pictures)
    plain = {"fit_ranges": False, "learn_rounding": False, "layers": False}
    return run("pass", model, folder / "own.tflite", calibration=data, **plain, **options).path


def judges_of(source, kernels=None):
    return [kernels] if isinstance(source, Path) else judge.judges(kernels)
