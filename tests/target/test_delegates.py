"""The profiles of XNNPACK: against its source (LiteRT f674577), and against the delegate of TensorFlow 2.19."""

import json

import pytest
from harness import run_tflpipe

INT8 = "i8[2,8]<0.1,0>"


def written(folder, input_type, operator):
    (folder / "m.tfltext").write_text(f"%x = input {input_type}\n{operator}\noutput %y\n")
    return folder / "m.tfltext"


def is_taken(model, target):
    return not json.loads(run_tflpipe("inspect", model, "--json", "--target", target).stdout)["target"]["problems"]


@pytest.mark.parametrize(
    ("input_type", "operator", "taken"),
    [
        (INT8, "%y = fully_connected %x, i8[4,8]<0.01,0>, _", True),
        (INT8, "%y = fully_connected %x, %x, _", False),
        (INT8, "%y = fully_connected %x, i8[4,8]<0.01,3>, _", False),
        (INT8, "%y = fully_connected %x, i4[4,8]<0.01,0>, _", True),
        ("i8[2,7]<0.1,0>", "%y = fully_connected %x, i4[4,7]<0.01,0>, _", False),
        (INT8, "%y = batch_matmul %x, i8[8,4]<0.01,0>", True),
        (INT8, "%y = batch_matmul %x, i8[8,4]<0.01,3>", False),
        ("f32[2,8]", "%y = batch_matmul %x, %x {adj_x=true}", True),
        ("f32[2,5]", "%y, %a, %b, %c, %d = split 1, %x {num_splits=5}", False),
    ],
)
def test_the_profile_follows_the_source(tmp_path, input_type, operator, taken):
    assert is_taken(written(tmp_path, input_type, operator), "xnnpack") == taken


FUNCTIONS = """abs ceil cos elu exp floor gelu hard_swish log log_softmax logistic l2_normalization neg relu relu_0_to_1
round rsqrt sin softmax sqrt square tanh"""
OPERATORS = [
    *(("f32[2,8]", f"%y = {name} %x") for name in FUNCTIONS.split()),
    *(("f32[1,2,2,4]", f"%y = {name} %x, [1,2]") for name in ["mean", "sum", "reduce_max", "reduce_min"]),
    ("f32[2,8]", "%y = gelu %x {approximate=true}"),
    ("f32[2,8]", "%y = expand_dims %x, 0"),
    ("f32[2,8]", "%y = batch_matmul %x, %x {adj_x=true}"),
    ("f32[2,8]", "%y = batch_matmul %x, %x {adj_y=true}"),
    ("f32[2,8]", "%y = fully_connected %x, %x, _"),
    ("f32[2,8]", "%y = strided_slice %x, [0,1], [2,5], [1,1]"),
    ("f32[2,5]", "%y, %a, %b, %c, %d = split 1, %x {num_splits=5}"),
    (INT8, "%y = batch_matmul %x, i8[8,4]<0.01,0>"),
    (INT8, "%y = relu %x"),
    (INT8, "%y = maximum %x, %x"),
    ("u8[8]<0.1,128>", "%y = quantize %x : i8[8]<0.1,0>"),
]


@pytest.mark.judge
@pytest.mark.parametrize(("input_type", "operator"), OPERATORS)
def test_the_older_profile_is_tensorflows_own_verdict(tmp_path, input_type, operator):
    import judge

    def is_delegated():
        operators = judge.interpreter(tmp_path / "m.tflite", "AUTO")._get_ops_details()
        return any(entry["op_name"] == "DELEGATE" for entry in operators)

    source = written(tmp_path, input_type, operator)
    run_tflpipe("run", "copy", source, "-o", tmp_path / "m.tflite")
    assert is_taken(source, "xnnpack-2.19") == judge.in_child(is_delegated)
