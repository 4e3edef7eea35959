"""The tinymaix pipeline: the original converter's files in compatible mode, and right ones by default."""

import hashlib
import re
import subprocess

import numpy as np
import pytest
from export.text_models import cases, export, random_inputs, warnings_of, write_model
from export.tmdl_reader import CONV, MEAN, Tmdl
from harness import SHARED, table
from judge import in_child, interpreter, invoke, run_evaluator

GOLDENS = table("tinymaix/GOLDENS.tsv")
EXAMPLES = SHARED / "models/tinyml/tinymaix"

CONVOLUTION = "%x = input f32[1,16,8,1]; %y = conv_2d %x, f32[2,{},1](1), _ {{fused_activation_function={}}}; output %y"
RESIDUAL = """
%x = input i8[1,8,8,4]<0.05,7>; %w = const i8[4,3,3,4]<[0.002,0.002,0.002,0.002],[0],0>
%a = conv_2d %x, %w, _ : i8[1,8,8,4]<0.02,-9>; %b = conv_2d %a, %w, _ : i8[1,8,8,4]<0.01,2>
%y = add %a, %b : i8[1,8,8,4]<0.03,0>; output %y
"""


def golden_id(row):
    return row["file"] if isinstance(row, dict) else None


def read_tmdl(folder, stem="m"):
    return Tmdl((folder / "out" / f"{stem}.tmdl").read_bytes())


def golden_params(row):
    return {"type": row["mdl_type"], "dequantize_output": row["out_deq"] == "1", "big_endian": row["big_endian"] == "1"}


@pytest.mark.corpus
@pytest.mark.parametrize("row", GOLDENS, ids=golden_id)
def test_compatible_mode_gives_the_original_converters_bytes(row, tmp_path):
    model = EXAMPLES / row["source_model"]
    export("tinymaix", model, tmp_path, compatible=True, **golden_params(row))
    assert hashlib.sha256((tmp_path / "out" / f"{model.stem}.tmdl").read_bytes()).hexdigest() == row["sha256"]


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (RESIDUAL, ["scales of its operands are swapped", "MDL_BUF_LEN is"]),
        (CONVOLUTION.format("3,3", "RELU6"), ["RELU6 runs as RELU"]),
        (CONVOLUTION.format("15,3", "RELU"), ["TM_MAX_KSIZE raised from 25 to 45"]),
        (CONVOLUTION.format("3,3", "RELU"), []),
    ],
)
def test_compatible_mode_warns_of_the_faults_that_it_keeps(text, faults, tmp_path):
    warnings = warnings_of(export("tinymaix", write_model(tmp_path, text), tmp_path, compatible=True))
    assert all(fault in warnings for fault in faults) and bool(warnings) == bool(faults)


@pytest.mark.corpus
@pytest.mark.parametrize("golden", ["mnist_dw_f.fp32", "mnist_resnet_q.int8", "mnist_valid_q.int8"])
def test_the_reader_computes_what_the_real_runtime_recorded(golden):
    tmdl = Tmdl((SHARED / "tinymaix" / f"{golden}.tmdl").read_bytes())
    values = np.fromfile(SHARED / "tinymaix/io" / f"{golden}.in.bin", tmdl.element)
    np.testing.assert_allclose(
        tmdl.run(values), np.fromfile(SHARED / "tinymaix/io" / f"{golden}.out.bin", np.float32), atol=1e-6
    )


@pytest.mark.corpus
@pytest.mark.parametrize(
    "row", [row for row in GOLDENS if row["file"].endswith(("int8.tmdl", "fp32.tmdl"))], ids=golden_id
)
def test_the_buffer_is_no_larger_than_the_originals(row, tmp_path):
    model = EXAMPLES / row["source_model"]
    export("tinymaix", model, tmp_path, verify="off")
    assert read_tmdl(tmp_path, model.stem).buffer_bytes <= int(row["buf_size"])


def pictures(dims, count):
    """As int8: the digits for a 28x28 model, else the photographs, scaled and cut to fit."""
    if dims == (28, 28, 1):
        pixels = np.fromfile(SHARED / "tinymaix/images/mnist_100x28x28x1.u8", np.uint8).reshape(100, *dims)
    else:
        pixels = np.fromfile(SHARED / "tinymaix/images/img128_20x128x128x3.u8", np.uint8).reshape(20, 128, 128, 3)
        pixels = pixels[:, np.arange(dims[0]) * 128 // dims[0]][:, :, np.arange(dims[1]) * 128 // dims[1]]
    return (pixels[:count].astype(int) - 128).astype(np.int8)


def features(dims, count, zero_point):
    """Stand-ins for audio features: noise around the value 0, clear of the ends of the range."""
    noise = np.random.default_rng(0).normal(0, 12, (count, *dims))
    return np.clip(np.clip(zero_point, -90, 90) + noise, -128, 127).astype(np.int8)


def real_outputs(model, samples):
    runner = interpreter(model)
    shape, (scale, zero_point) = runner.get_input_details()[0]["shape"], runner.get_output_details()[0]["quantization"]
    outputs = [invoke(runner, [sample.reshape(shape)])[0].ravel() for sample in samples]
    return (np.array(outputs, np.float32) - zero_point) * (scale or 1)


@pytest.mark.corpus
@pytest.mark.judge
@pytest.mark.parametrize(
    ("name", "count", "least"),
    [
        ("tinymaix/mnist_resnet_q", 100, 98),
        ("tinymaix/mnist_rect_q", 100, 98),
        ("mlperf_resnet8_int8", 20, 18),
        ("mlperf_vww_96_int8", 20, 19),
        ("mlperf_kws_int8", 20, 18),
        ("mlperf_streaming_wakeword_int8", 20, 19),
    ],
)
def test_int8_classifiers_agree_with_tensorflow(name, count, least, tmp_path):
    model = SHARED / "models/tinyml" / f"{name}.tflite"
    export("tinymaix", model, tmp_path)
    tmdl = read_tmdl(tmp_path, model.stem)
    is_picture = tmdl.input_dims[0] == tmdl.input_dims[1]
    samples = (
        pictures(tmdl.input_dims, count)
        if is_picture
        else features(tmdl.input_dims, count, tmdl.layers[0].input_encoding[1])
    )
    expected = in_child(real_outputs, model, samples)
    assert (
        sum(tmdl.run(sample).argmax() == scores.argmax() for sample, scores in zip(samples, expected, strict=True))
        >= least
    )


@pytest.mark.corpus
@pytest.mark.judge
def test_the_autoencoder_agrees_with_tensorflow(tmp_path):
    model = SHARED / "models/tinyml/mlperf_ad01_int8.tflite"
    export("tinymaix", model, tmp_path)
    tmdl = read_tmdl(tmp_path, model.stem)
    samples = features(tmdl.input_dims, 20, 0)
    errors = np.array([tmdl.run(sample) for sample in samples]) - in_child(real_outputs, model, samples)
    assert np.abs(errors).mean() < 2 * tmdl.layers[-1].output_encoding[0]


@pytest.mark.corpus
@pytest.mark.judge
def test_a_float_mobilenet_keeps_its_relu6(tmp_path):
    model = EXAMPLES / "mbnet128_0.25_f.tflite"
    export("tinymaix", model, tmp_path)
    tmdl = read_tmdl(tmp_path, model.stem)
    samples = pictures(tmdl.input_dims, 2).astype(np.float32) / 128
    np.testing.assert_allclose(
        [tmdl.run(sample) for sample in samples], in_child(real_outputs, model, samples), atol=1e-4
    )


IMAGE = "%x = input f32[1,8,6,4];"
FLOAT_MODELS = cases("tinymaix_float")
INT8_MODELS = cases("tinymaix_int8")


def run_both(text, tmp_path, **params):
    model, inputs = write_model(tmp_path, text), random_inputs(text)
    export("tinymaix", model, tmp_path, **params)
    return read_tmdl(tmp_path).run(inputs[0]), run_evaluator(model, inputs)[0].ravel()


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_float_layers_compute_what_the_model_does(name, tmp_path):
    actual, expected = run_both(FLOAT_MODELS[name], tmp_path)
    np.testing.assert_allclose(actual, expected, atol=1e-5 * max(np.abs(expected).max(), 1))


def test_half_floats_compute_what_the_model_does(tmp_path):
    actual, expected = run_both(FLOAT_MODELS["nested_skips"], tmp_path, type="fp16")
    np.testing.assert_allclose(actual, expected, atol=3e-3 * np.abs(expected).max())


@pytest.mark.parametrize("name", INT8_MODELS)
def test_int8_layers_round_and_saturate_like_the_model(name, tmp_path):
    actual, expected = run_both(INT8_MODELS[name], tmp_path)
    steps = int(re.search(r"# steps: (\d+)", INT8_MODELS[name])[1])
    scale, zero_point = read_tmdl(tmp_path).layers[-1].output_encoding
    assert np.abs(np.round(actual / scale + zero_point) - expected).max() <= steps


@pytest.mark.parametrize("fast_scale", [False, True])
def test_each_way_of_scaling_has_its_own_unbiased_file(fast_scale, tmp_path):
    text = "%x = input i8[1,9,9,8]<0.02,0>; %w = const i8[2,3,3,8]<[0.01,1e-7],[0,0],0>;"
    text += "%y = conv_2d %x, %w, i32[2]<[2e-4,2e-9],[0,0],0>(9000,700000000) : i8[1,9,9,2]<0.05,-128>; output %y"
    model, inputs = write_model(tmp_path, text), random_inputs(text)
    export("tinymaix", model, tmp_path, fast_scale=fast_scale)
    tmdl = read_tmdl(tmp_path)
    tmdl.fast_scale = fast_scale
    scale, zero_point = tmdl.layers[-1].output_encoding
    errors = np.round(tmdl.run(inputs[0]) / scale + zero_point) - run_evaluator(model, inputs)[0].ravel()
    assert np.abs(errors).max() <= 1 and np.abs(errors.mean()) < 0.1

    for setting in (0, 1):
        command = ["cc", "-fsyntax-only", f"-DTM_FASTSCALE=({setting})", tmp_path / "out/m.h"]
        assert (subprocess.run(command, capture_output=True).returncode == 0) == (setting == fast_scale)


@pytest.mark.parametrize("rows", ["2", "1,5", "1,3,2"])
def test_a_dense_layer_of_several_rows_is_one_layer(rows, tmp_path):
    text = f"%x = input f32[{rows},8]; %y = fully_connected %x, f32[4,8], _ {{keep_num_dims=true}}; output %y"
    np.testing.assert_allclose(*run_both(text, tmp_path), atol=1e-5)
    assert [layer.kind for layer in read_tmdl(tmp_path).layers] == [CONV]


def test_a_float_interface_around_int8_layers_is_left_to_the_runtime(tmp_path):
    text = "%x = input f32[1,4,4,2]; %q = quantize %x : i8[1,4,4,2]<0.5,3>; %m = mean %q, [1,2] : i8[1,2]<0.25,-1>;"
    export("tinymaix", write_model(tmp_path, text + "%y = dequantize %m : f32[1,2]; output %y"), tmp_path)
    tmdl = read_tmdl(tmp_path)
    assert [layer.kind for layer in tmdl.layers if layer.kind in (MEAN, CONV)] == [MEAN, CONV]
    assert (tmdl.layers[0].input_encoding, tmdl.layers[-1].output_encoding) == ((0.5, 3), (0.25, -1))


@pytest.mark.parametrize(
    ("text", "params", "words"),
    [
        (IMAGE + "%y = tanh %x; output %y", {}, ["TANH", "'y'"]),
        (IMAGE + "%y = softmax %x; output %y", {}, ["SOFTMAX", "single row"]),
        (IMAGE + "%y = max_pool_2d %x {filter_height=3, filter_width=3}; output %y", {}, ["MAX_POOL_2D", "unpadded"]),
        (IMAGE + "%y = relu %x; %z = neg %x; output %y, %z", {}, ["one output"]),
        ("%x = input f32[1,70001]; %y = softmax %x; output %y", {}, ["SOFTMAX", "65535"]),
        ("%x = input f32[1,?8,?8,2]; %y = relu %x; output %y", {}, ["shapes"]),
        (IMAGE + "%y = conv_2d %x, f32[1,1,1,4](200), _; output %y", {"type": "fp8_143"}, ["CONV_2D", "too large"]),
        (
            "%x = input i16[1,4]<0.001,0>; %q = quantize %x : i8[1,4]<0.1,0>; %y = softmax %q; output %y",
            {},
            ["QUANTIZE", "tm_preprocess"],
        ),
        (FLOAT_MODELS["relu6"], {"type": "int8"}, ["int8 model"]),
        (INT8_MODELS["relu"], {"type": "fp32"}, ["dequantize=true"]),
        (FLOAT_MODELS["global_pool"], {"compatible": True}, ["AVERAGE_POOL_2D", "own converter"]),
    ],
)
def test_what_the_runtime_cannot_run_is_refused(text, params, words, tmp_path):
    error = export("tinymaix", write_model(tmp_path, text), tmp_path, status=3, **params)["error"]
    assert all(word in error for word in words), error
    assert not (tmp_path / "out/m.tmdl").exists()


def test_the_header_holds_the_file_and_checks_the_runtimes_limits(tmp_path):
    text = "%x = input f32[1,9,9,2]; %w = const f32[1,7,7,2]; %y = conv_2d %x, %w, _; output %y"
    name = "9 é *"
    assert "TM_MAX_KSIZE" in warnings_of(export("tinymaix", write_model(tmp_path, text, name), tmp_path))
    header, tmdl = tmp_path / "out" / f"{name}.h", read_tmdl(tmp_path, name)
    assert bytes.fromhex("".join(re.findall(r"0x(\w\w),", header.read_text()))) == tmdl.data
    assert f"MDL_BUF_LEN ({tmdl.buffer_bytes})" in header.read_text()

    def compiles(*flags):
        return (
            subprocess.run(["cc", "-fsyntax-only", "-Wall", "-Werror", *flags, header], capture_output=True).returncode
            == 0
        )

    assert compiles("-DTM_MAX_KSIZE=(7*7)")
    assert not compiles("-DTM_MAX_KSIZE=(5*5)") and not compiles()
    assert not compiles("-DTM_MAX_KSIZE=49", "-DTM_MAX_KCSIZE=97")


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("type", ["fp32", "fp16", "fp8_143", "fp8_152"])
def test_each_type_and_byte_order_is_read_back(type, big_endian, tmp_path):
    text = IMAGE + "%w = const f32[4,2,2,4]; %c = conv_2d %x, %w, _ {fused_activation_function=RELU6,"
    text += "dilation_h_factor=2}; %m = mean %c, [1,2]; %y = softmax %m; output %y"
    report = export("tinymaix", write_model(tmp_path, text), tmp_path, type=type, big_endian=big_endian)
    # Only the builds of one byte clamp at 6 themselves.
    assert report["steps"][-1]["details"]["layers"] == (3 if "fp8" in type else 5)


@pytest.mark.parametrize(("input_type", "is_advised"), [("i16[1,4]<0.1,0>", True), ("i32[1,4]", False)])
def test_dequantizing_is_advised_only_for_a_quantised_input(input_type, is_advised, tmp_path):
    model = write_model(tmp_path, f"%x = input {input_type}; %y = reshape %x, [4,1]; output %y")
    error = str(export("export-tinymaix", model, tmp_path, status=3)["error"])
    assert "computes in int8 or floats" in error
    assert ("dequantize=true" in error) == is_advised
