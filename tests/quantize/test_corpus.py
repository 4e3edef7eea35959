"""Real networks in each mode. A few that differ most run by default; with TFLPIPE_SWEEP=1, all do."""

import os

import judge
import numpy as np
import pytest
from harness import SHARED, corpus, model_id, networks
from quantizing import interpret, kinds_in, operators, run, save_inputs, sqnr_db

pytestmark = [pytest.mark.corpus, pytest.mark.judge]

SWEEP = "TFLPIPE_SWEEP" in os.environ
# A pipeline, its parameters, and the significant bits of its narrowest type.
MODES = {
    "int8": ("int8", {}, 8),
    "int16x8": ("int16x8", {}, 8),
    "dynamic-range": ("dynamic-range", {}, 8),
    "weight-only": ("weight-only", {}, 8),
    "int4": ("weight-only", {"weights": "int4"}, 4),
    "float16": ("float16", {}, 11),
}


def chosen(names):
    everything = networks() + corpus("raw-exports")
    return everything if SWEEP else [path for path in everything if path.stem in names.split()]


def samples_for(path, count):
    """Seeded inputs, with floats mostly from 0 to 1, and their outputs. Skips a model that TensorFlow cannot run."""
    try:
        rows = judge.in_child(lambda: [judge.sample_inputs(path, seed) for seed in range(count)])
        columns = [np.stack(column) for column in zip(*rows, strict=True)]
        columns = [np.abs(column) / 4 if column.dtype.kind == "f" else column for column in columns]
        return columns, interpret(path, columns)
    except judge.Refused as error:
        pytest.skip(f"TensorFlow does not run the original: {error}")


def is_quantized(path):
    return bool(kinds_in(path, "int8") | kinds_in(path, "uint8"))


def floor_db(bits):
    """The manual calls 8-bit results ruined under 15 dB, and any under 6. Each bit halves the error, which is 6 dB."""
    return max(15 + 6 * (bits - 8), 6)


# No output of these follows a choice, such as the order of boxes, that the least error could change.
CONTINUOUS = "dtln_1_fp32 recommendation_lstm tflm_mnist_lstm_fp32 vit"


@pytest.mark.parametrize("path", chosen(CONTINUOUS), ids=model_id)
def test_a_float_network_runs_in_each_mode(tmp_path, path):
    if is_quantized(path):
        pytest.skip("it is quantised already")
    inputs, expected = samples_for(path, 2)
    data = save_inputs(tmp_path / "data.npz", *inputs)
    for mode, (pipeline, params, bits) in MODES.items():
        extra = {"calibration": data, "layers": False, "state": "none"} if pipeline.startswith("int") else {}
        outputs = interpret(run(pipeline, path, tmp_path / f"{mode}.tflite", **params, **extra).path, inputs)
        pairs = [(a, b) for a, b in zip(expected, outputs, strict=True) if a.dtype.kind == "f" and a.shape == b.shape]
        assert all(np.isfinite(b).all() for a, b in pairs if np.isfinite(a).all()), mode
        if path.stem in CONTINUOUS.split():
            assert [b.shape for b in outputs] == [a.shape for a in expected], mode
            assert min(sqnr_db(a, b) for a, b in pairs) > floor_db(bits), mode


# Noise drives most quantised networks past their ranges, where float does not follow. These stay within theirs.
UNSATURATED = "mlperf_ad01_int8 mlperf_kws_dynamic_range tflm_dtln_int8 tflm_mnist_lstm_int8 blazeface_front_fp16"


@pytest.mark.parametrize("path", chosen(UNSATURATED), ids=model_id)
def test_float32_undoes_any_form(tmp_path, path):
    inputs, expected = samples_for(path, 2)
    scales = [entry["quantization"] for entry in judge.interpreter(path).get_input_details()]
    reals = [
        (x.astype(np.float32) - zero) * scale if scale else x for x, (scale, zero) in zip(inputs, scales, strict=True)
    ]
    restored = run("float32", path, tmp_path / "float.tflite").path

    for graph in judge.parse(restored).subgraphs:
        assert not any(tensor.quantization and tensor.quantization.scale is not None for tensor in graph.tensors)
    assert not any(kind in ("QUANTIZE", "DEQUANTIZE") for kind, _ in operators(restored))
    actual = interpret(restored, reals)
    assert path.stem not in UNSATURATED.split() or sqnr_db(expected[0], actual[0]) > 25


@pytest.mark.parametrize("io", ["int8", "uint8"])
def test_uint8_becomes_int8(tmp_path, io):
    path = SHARED / "models/vision/mobilenet_v1_0.25_128_uint8_labels.tflite"
    converted = run("uint8-to-int8", path, tmp_path / "int8.tflite", io=io).path
    assert kinds_in(converted, "uint8") == set()
    assert judge.interpreter(converted).get_input_details()[0]["dtype"] == np.dtype(io)

    with np.load(SHARED / "quantization/calibration.npz") as arrays:
        pictures = arrays["input_0"][:16].repeat(5, axis=1).repeat(5, axis=2).repeat(3, axis=3)[:, 6:134, 6:134]
    real = run("float32", path, tmp_path / "float.tflite").path
    exact, before, after = (interpret(model, [pictures * 2 - 1])[0] for model in (real, path, converted))
    assert sqnr_db(before, after) > floor_db(8)
    # Weights that become symmetric lose at most one bit, which is 6 dB.
    assert sqnr_db(exact, after) > sqnr_db(exact, before) - 6
