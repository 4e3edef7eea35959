"""What verification's noise does not reach, judged by NumPy and TensorFlow on data that does."""

import judge
import numpy as np
import pytest
from harness import run_report
from quantizing import DEFAULT_KERNELS, model_from
from tflite import wire

NORM = """
    %m = mean %d, [1] {keep_dims=true}
    %s = squared_difference %d, %m
    %v = mean %s, [1] {keep_dims=true}
    %e = add %v, 1e-12
    %r = rsqrt %e
    %c = sub %d, %m
    %n = mul %c, %r
    %y = fully_connected %n, f32[8,64], f32[8]
    output %y
"""
SENSORS = """
    %x = input f32[1,4]
    %a = sub %x, [101325.0,47.6062,-122.3321,1700000000.0]
    %b = mul %a, [0.1,1000.0,1000.0,0.0001]
    %y = fully_connected %b, f32[8,4], f32[8]
    output %y
"""
ROWS = """
    %i = input i32[256]
    %f = cast %i : f32[256]
    %d = div %f, 41.0
    %y = cast %d : i32[256]
    output %y
"""
POOLED = """
    %x = input i8[1,7,7,256]<0.05,-3>
    %t = transpose %x, [0,3,1,2]
    %m = mean %t, [2,3] {keep_dims=true} : i8[1,256,1,1]<0.011,5>
    %y = transpose %m, [0,2,3,1]
    output %y
"""
CASES = {
    "a flat row": ("%d = input f32[1,64]" + NORM, np.full((1, 64), -8, np.float32)),
    "a flat row from a layer": (
        "%x = input f32[1,4]\n%d = fully_connected %x, f32[64,4], f32[64](-8)" + NORM,
        np.zeros((1, 4), np.float32),
    ),
    "readings far from zero": (SENSORS, np.array([[101330, 47.6070, -122.3330, 1700003000]], np.float32)),
    "whole multiples": (ROWS, np.arange(256, dtype=np.int32)),
    "an int8 mean": (POOLED, np.random.default_rng(0).integers(-128, 128, (1, 7, 7, 256), np.int8)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_results_stay(name, tmp_path):
    text, data = CASES[name]
    before, after = model_from(text, tmp_path), tmp_path / "after.tflite"
    run_report("optimize", before, "-o", after)
    for kernels in judge.judges(DEFAULT_KERNELS):
        results = [judge.run_judge(path, [data], kernels) for path in (before, after)]
        assert judge.mismatches(*results, steps=0, tolerance=1e-5) == []


def test_tensors_with_a_custom_quantisation_are_left_as_they_are(tmp_path):
    text = """
        %x = input i8[2,2]
        %a = const i8[2,2](1,2,3,4)
        %b = const i8[2,2](1,2,3,4)
        %t = transpose %a, [1,0]
        %p = maximum %x, %t
        %q = maximum %p, %b
        %r = reshape %q, [2,2]
        %y = maximum %r, %x
        output %y
    """
    model = wire.unpack(model_from(text, tmp_path).read_bytes())
    for tensor in model["subgraphs"][0]["tensors"]:
        if tensor["name"] in (b"a", b"b", b"r"):
            tensor["quantization"] = {"details": {"table": "CustomQuantization", "custom": tensor["name"]}}
    (tmp_path / "custom.tflite").write_bytes(wire.pack(model))

    report = run_report("optimize", tmp_path / "custom.tflite", "-o", tmp_path / "after.tflite")
    assert report["steps"][0]["changes"] == 0
