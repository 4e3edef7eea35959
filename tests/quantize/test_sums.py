"""No kernel's sum overflows, and no multiplier vanishes."""

import judge
import numpy as np
import pytest
from eval.numpy_interpreter import constant_values
from quantizing import (
    DEFAULT_KERNELS,
    constant,
    interpret,
    judges_for,
    model_from,
    normal,
    operators,
    run,
    save_inputs,
    sqnr_db,
)
from tflite import wire


def worst_decibels(folder, text, pipeline, calibration, unseen, **params):
    model = model_from(text, folder)
    if calibration is not None:
        params["calibration"] = save_inputs(folder / "data.npz", calibration)
    path = run(pipeline, model, folder / "out.tflite", **params).path
    expected = interpret(model, [unseen], judge.NUMPY)[0]
    return min(sqnr_db(expected, interpret(path, [unseen], kernels)[0]) for kernels in judges_for(pipeline))


def ones(*shape):
    return f"f32{list(shape)}(1)".replace(" ", "")


def bright(*shape):
    return np.random.default_rng(0).uniform(0.9, 1, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("pipeline", "depth"), [("int16x8", 2048), ("int8", 100_000), ("dynamic-range", 4096), ("dynamic-range", 300_000)]
)
def test_a_long_row_of_large_products(tmp_path, pipeline, depth):
    text = f"%x = input f32[1,{depth}]\n%y = fully_connected %x, {ones(2, depth)}, _\noutput %y\n"
    calibration = bright(3, depth) if pipeline.startswith("int") else None
    assert worst_decibels(tmp_path, text, pipeline, calibration, bright(2, depth)) > 30

    # Kernels of 8 bits add in 32, and an input is up to 255 steps from its zero point.
    [graph] = wire.read_model(tmp_path / "out.tflite")[0]["subgraphs"]
    [dense] = [op for op in graph["operators"] if wire.kind_of(op) == "FULLY_CONNECTED"]
    data, weights = (graph["tensors"][index] for index in dense["inputs"][:2])
    if wire.type_of(weights) == "int8" and wire.type_of(data) != "int16":
        assert 255 * np.abs(constant_values(weights).astype(int)).sum(1).max() < 2**31


def test_the_mean_of_a_large_picture_in_sixteen_bits(tmp_path):
    text = "%x = input f32[1,400,400,1]\n%m = mean %x, [1,2]\n%y = mul %m, %m\noutput %y\n"
    samples = bright(3, 400, 400, 1)
    assert worst_decibels(tmp_path, text, "int16x8", samples, samples) > 30


def test_a_channel_with_dead_weights_keeps_its_bias(tmp_path):
    weights = normal(2, 1, 1, 8) * np.array([1, 0]).reshape(2, 1, 1, 1)
    text = f"%x = input f32[1,4,4,8]\n%y = conv_2d %x, {constant(weights)}, f32[2](0,0.25)\noutput %y\n"
    model, samples = model_from(text, tmp_path), normal(20, 4, 4, 8)
    data = save_inputs(tmp_path / "data.npz", samples)
    path = run("int16x8", model, tmp_path / "out.tflite", calibration=data).path
    for kernels in judge.judges(DEFAULT_KERNELS):
        assert interpret(path, [samples], kernels)[0][..., 1] == pytest.approx(0.25, abs=0.002)


@pytest.mark.parametrize(
    ("pipeline", "params", "scales"),
    [("int8", {}, 1), ("int16x8", {}, 1), ("int8", {"per_axis_dense": True}, 40), ("dynamic-range", {}, 40)],
)
def test_rows_get_their_own_scales_only_where_the_runtime_reads_them(tmp_path, pipeline, params, scales):
    model = model_from("%x = input f32[1,32]\n%y = fully_connected %x, f32[40,32], _\noutput %y\n", tmp_path)
    data = save_inputs(tmp_path / "data.npz", normal(20, 32))
    path = run(pipeline, model, tmp_path / "out.tflite", calibration=data, **params).path
    [weights] = [
        tensor for tensor in wire.read_model(path)[0]["subgraphs"][0]["tensors"] if tensor["shape"] == [40, 32]
    ]
    assert len(weights["quantization"]["scale"]) == scales


@pytest.mark.parametrize("pipeline", ["int8", "int16x8"])
@pytest.mark.parametrize("shape", ["1,32", "?,5,32"])
def test_uneven_rows_keep_their_scales_in_a_convolution(tmp_path, pipeline, shape):
    weights = normal(8, 32) * np.geomspace(1, 1e-3, 8)[:, None]
    text = f"%x = input f32[{shape}]\n%h = fully_connected %x, {constant(weights)}, _ {{keep_num_dims=true}}\n"
    model = model_from(text + "output %h\n", tmp_path)
    samples = normal(40, *[5, 32][-shape.count(",") :])
    path = run(pipeline, model, tmp_path / "out.tflite", calibration=save_inputs(tmp_path / "x.npz", samples)).path
    assert {kind for kind, _ in operators(path)} == {"QUANTIZE", "RESHAPE", "CONV_2D", "DEQUANTIZE"}
    for kernels in judges_for(pipeline):
        assert sqnr_db(samples @ weights.T, interpret(path, [samples], kernels)[0]) > 30
