"""Whole networks in each mode. A few real ones that differ most run by default; with TFLPIPE_SWEEP=1, all do."""

import os

import judge
import numpy as np
import pytest
from eval.numpy_interpreter import quant_of
from harness import JUDGE_MISSING, SHARED, corpus, model_id, networks
from quantizing import DEFAULT_KERNELS, interpret, kinds_in, model_from, operators, run, save_inputs, sqnr_db
from sample_networks import judges_of, model_of, real
from tflite import wire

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
    everything = [] if JUDGE_MISSING else networks() + corpus("raw-exports")
    return everything if SWEEP else [path for path in everything if path.stem in names.split()]


def is_measured(source, names):
    return isinstance(source, str) or source.stem in names.split()


def samples_for(path, count, judges):
    """Seeded inputs, with floats from 0 to 1 but for a few, and the outputs by each judge. Skips what cannot be run."""
    try:
        rows = judge.guarded(judges[-1], lambda: [judge.sample_inputs(path, seed) for seed in range(count)])
        columns = [np.stack(column) for column in zip(*rows, strict=True)]
        columns = [np.abs(column) / 4 if column.dtype.kind == "f" else column for column in columns]
        return columns, {kernels: interpret(path, columns, kernels) for kernels in judges}
    except judge.Refused as error:
        if not SWEEP:
            raise
        pytest.skip(f"TensorFlow does not run the original: {error}")


def is_quantized(path):
    return bool(kinds_in(path, "int8") | kinds_in(path, "uint8"))


def floor_db(bits):
    """The manual calls 8-bit results ruined under 15 dB, and any under 6. Each bit halves the error, which is 6 dB."""
    return max(15 + 6 * (bits - 8), 6)


# No output of these follows a choice, such as the order of boxes, that the least error could change.
CONTINUOUS = "dtln_1_fp32 recommendation_lstm tflm_mnist_lstm_fp32 vit"


@pytest.mark.parametrize("source", ["float", *chosen(CONTINUOUS)], ids=model_id)
def test_a_float_network_runs_in_each_mode(tmp_path, source):
    path = model_of(source, tmp_path)
    if is_quantized(path):
        pytest.skip("it is quantised already")
    inputs, by_judge = samples_for(path, 2, judges_of(source, DEFAULT_KERNELS))
    data = save_inputs(tmp_path / "data.npz", *inputs)
    for mode, (pipeline, params, bits) in MODES.items():
        extra = {"calibration": data, "layers": False, "state": "none"} if pipeline.startswith("int") else {}
        result = run(pipeline, path, tmp_path / f"{mode}.tflite", **params, **extra).path
        for kernels, expected in by_judge.items():
            outputs = interpret(result, inputs, kernels)
            pairs = [
                (a, b) for a, b in zip(expected, outputs, strict=True) if a.dtype.kind == "f" and a.shape == b.shape
            ]
            assert all(np.isfinite(b).all() for a, b in pairs if np.isfinite(a).all()), mode
            if is_measured(source, CONTINUOUS):
                assert [b.shape for b in outputs] == [a.shape for a in expected], mode
                assert min(sqnr_db(a, b) for a, b in pairs) > floor_db(bits), mode


# Noise drives most quantised networks past their ranges, where float does not follow. These stay within theirs.
UNSATURATED = "mlperf_ad01_int8 mlperf_kws_dynamic_range tflm_dtln_int8 tflm_mnist_lstm_int8 blazeface_front_fp16"
OWN_FORMS = ["int8", "int16x8", "dynamic-range", "weight-only", "float16"]


@pytest.mark.parametrize("source", OWN_FORMS + chosen(UNSATURATED), ids=model_id)
def test_float32_undoes_any_form(tmp_path, source):
    path = model_of(source, tmp_path)
    inputs, by_judge = samples_for(path, 2, judges_of(source, DEFAULT_KERNELS))
    restored = run("float32", path, tmp_path / "restored.tflite").path

    assert not any(
        quant_of(tensor) for graph in wire.read_model(restored)[0]["subgraphs"] for tensor in graph["tensors"]
    )
    assert not any(kind in ("QUANTIZE", "DEQUANTIZE") for kind, _ in operators(restored))
    for kernels, expected in by_judge.items():
        scales = [entry["quantization"] for entry in judge.interpreter(path, kernels).get_input_details()]
        reals = [
            (np.float32(x) - zero) * scale if scale else x for x, (scale, zero) in zip(inputs, scales, strict=True)
        ]
        actual = interpret(restored, reals, kernels)
        assert not is_measured(source, UNSATURATED) or sqnr_db(expected[0], actual[0]) > 25


def own_uint8_network(folder):
    """And pictures for it. The weights' zero point is far from their middle, as an old converter leaves it."""
    weights = ",".join(map(str, np.random.default_rng(0).integers(0, 256, 8 * 27)))
    text = f"""
        %x = input u8[1,8,8,3]<0.0078125,128>
        %c = conv_2d %x, u8[8,3,3,3]<0.004,100>({weights}), i32[8]<3.125e-5,0> : u8[1,8,8,8]<0.04,120>
        %p = average_pool_2d %c {{filter_height=2, filter_width=2, stride_h=2, stride_w=2}}
        %y = softmax %p
        output %y
    """
    return model_from(text, folder), np.random.default_rng(1).random((16, 8, 8, 3), np.float32)


def enlarged_pictures():
    with np.load(SHARED / "quantization/calibration.npz") as arrays:
        return arrays["input_0"][:16].repeat(5, axis=1).repeat(5, axis=2).repeat(3, axis=3)[:, 6:134, 6:134]


@pytest.mark.parametrize("source", ["own", *real("models/vision/mobilenet_v1_0.25_128_uint8_labels")], ids=model_id)
@pytest.mark.parametrize("io", ["int8", "uint8"])
def test_uint8_becomes_int8(tmp_path, source, io):
    path, pictures = own_uint8_network(tmp_path) if source == "own" else (source, enlarged_pictures())
    converted = run("uint8-to-int8", path, tmp_path / "int8.tflite", io=io).path
    assert kinds_in(converted, "uint8") == set()

    restored = run("float32", path, tmp_path / "restored.tflite").path
    for kernels in judges_of(source, DEFAULT_KERNELS):
        assert judge.interpreter(converted, kernels).get_input_details()[0]["dtype"] == np.dtype(io)
        exact, before, after = (
            interpret(model, [pictures * 2 - 1], kernels)[0] for model in (restored, path, converted)
        )
        assert sqnr_db(before, after) > floor_db(8)
        # Weights that become symmetric lose at most one bit, which is 6 dB.
        assert sqnr_db(exact, after) > sqnr_db(exact, before) - 6
