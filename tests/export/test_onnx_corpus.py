"""Real networks as ONNX, against TensorFlow."""

import numpy as np
import pytest
from export.onnx_runner import read_onnx, run_onnx, run_stream, tensorflow_stream
from harness import corpus, model_id, networks, run_report
from judge import mismatches, parse, run_evaluator, run_tensorflow, sample, sample_inputs

pytestmark = [pytest.mark.corpus, pytest.mark.judge]

# Converted, but no closer to TensorFlow than this share of the largest value, as it turns one float rounding into a
# step of its 8-bit grids.
APPROXIMATE = {"mobilenet_v2_035_96_embedder_dynamic_range": 0.04}
KEEP_STATE = {"lyra_soundstream_encoder", "vad_streaming", "wakeword_okay_nabu_v2_streaming", "recommendation_lstm"}
KEEP_STATE |= {"tflm_dtln_int8", "tflm_keyword_scrambled_svdf", "tflm_mnist_lstm_fp32", "tflm_mnist_lstm_int8"}
KEEP_STATE |= {"lstm_int8_intermediates", "lstm_variable_tensors", "resource_variable_call_once", "lstm_gru"}
STREAMING = [path for path in networks() + corpus("models/features", "raw-exports") if path.stem in KEEP_STATE]
# TensorFlow runs the first only through XNNPACK. Its reference kernels take seconds on the others.
JUDGE_KERNELS = {"selfie_segmentation_fp16": "AUTO"} | dict.fromkeys(
    ["style_transfer_int8", "deeplabv3_mnv2_dm05_uint8", "yolox_nano_with_nms_fp16", "movenet_lightning_int8"],
    "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
)


def mean_error(expected, actual):
    assert (expected.shape, expected.dtype) == (actual.shape, actual.dtype)
    return np.abs(expected.astype(float) - actual).mean()


def assert_drifts_like_xnnpack(expected, actual, from_xnnpack):
    """Two kernels that round differently drift apart by chance, so XNNPACK's drift is only a guide to its size."""
    for reference, ours, xnnpacks in zip(expected, actual, from_xnnpack, strict=True):
        assert mean_error(reference, ours) <= 1.5 * mean_error(reference, xnnpacks) + 1e-3 * np.abs(reference).max()


@pytest.mark.parametrize(
    "path", [path for path in networks() + corpus("raw-exports") if path not in STREAMING], ids=model_id
)
def test_a_network_agrees_with_tensorflow(path, tmp_path):
    run_report("onnx", path, "-o", tmp_path / "out", "--verify", "off")
    converted, source = read_onnx(tmp_path, path.stem), parse(path).subgraphs[0]
    for infos, indices in ((converted.graph.input, source.inputs), (converted.graph.output, source.outputs)):
        assert [info.name for info in infos] == [source.tensors[index].name.decode() for index in indices]
    if path.stem == "tflm_person_detect_int8":
        # TensorFlow will not load it, for the axis of its biases' scales, so the evaluator is the judge.
        inputs = [sample("int8", (1, 96, 96, 1), np.random.default_rng(0))]
        assert mismatches(run_evaluator(path, inputs, tmp_path), run_onnx(converted, inputs), steps=4) == []
        return

    inputs = sample_inputs(path)
    expected, actual = run_tensorflow(path, inputs, JUDGE_KERNELS.get(path.stem)), run_onnx(converted, inputs)
    if path.stem in APPROXIMATE:
        floats = [[output.astype(float) for output in outputs] for outputs in (expected, actual)]
        assert mismatches(*floats, tolerance=APPROXIMATE[path.stem]) == []
    elif not any(node.op_type == "QuantizeLinear" for node in converted.graph.node):
        assert mismatches(expected, actual, tolerance=1e-3) == []
    else:
        assert_drifts_like_xnnpack(expected, actual, run_tensorflow(path, inputs, "AUTO"))


@pytest.mark.parametrize("path", STREAMING, ids=model_id)
def test_a_stream_of_calls_agrees_with_tensorflow(path, tmp_path):
    run_report("onnx", path, "-o", tmp_path / "out", "--verify", "off")
    calls = [sample_inputs(path, seed) for seed in range(60)]
    streams = (
        tensorflow_stream(path, calls),
        run_stream(tmp_path, calls, path.stem),
        tensorflow_stream(path, calls, "AUTO"),
    )
    assert_drifts_like_xnnpack(*([np.stack(output) for output in zip(*stream, strict=True)] for stream in streams))


@pytest.mark.parametrize(("io_layout", "transposes"), [("nhwc", 1), ("nchw", 0)])
@pytest.mark.parametrize(
    "path",
    [
        path
        for path in networks() + corpus("raw-exports")
        if path.stem in ("cifar10_q", "resnet18", "mlperf_vww_96_int8")
    ],
    ids=model_id,
)
def test_a_classifier_has_at_most_a_transpose_at_its_input(path, io_layout, transposes, tmp_path):
    run_report("onnx", path, "-o", tmp_path / "out", "--verify", "off", "--set", f"io_layout={io_layout}")
    assert [node.op_type for node in read_onnx(tmp_path, path.stem).graph.node].count("Transpose") == transposes
