"""The profiles of XNNPACK: against its source (LiteRT f674577), and against the delegate of TensorFlow 2.19."""

import json

import judge
import pytest
from harness import JUDGE_MISSING, run_tflpipe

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


# What the delegate of TensorFlow 2.19.1 takes. Where that is installed, the test asks it again.
TAKEN = "abs ceil elu floor gelu hard_swish logistic neg relu round rsqrt softmax sqrt square tanh"
LEFT = "cos exp log log_softmax l2_normalization relu_0_to_1 sin"
OLDER_VERDICTS = [
    *(("f32[2,8]", f"%y = {name} %x", True) for name in TAKEN.split()),
    *(("f32[2,8]", f"%y = {name} %x", False) for name in LEFT.split()),
    *(("f32[1,2,2,4]", f"%y = {name} %x, [1,2]", True) for name in ["mean", "sum"]),
    *(("f32[1,2,2,4]", f"%y = {name} %x, [1,2]", False) for name in ["reduce_max", "reduce_min"]),
    ("f32[2,8]", "%y = gelu %x {approximate=true}", False),
    ("f32[2,8]", "%y = expand_dims %x, 0", False),
    ("f32[2,8]", "%y = batch_matmul %x, %x {adj_x=true}", True),
    ("f32[2,8]", "%y = batch_matmul %x, %x {adj_y=true}", True),
    ("f32[2,8]", "%y = fully_connected %x, %x, _", False),
    ("f32[2,8]", "%y = strided_slice %x, [0,1], [2,5], [1,1]", True),
    ("f32[2,5]", "%y, %a, %b, %c, %d = split 1, %x {num_splits=5}", False),
    (INT8, "%y = batch_matmul %x, i8[8,4]<0.01,0>", False),
    (INT8, "%y = relu %x", False),
    (INT8, "%y = maximum %x, %x", False),
    ("u8[8]<0.1,128>", "%y = quantize %x : i8[8]<0.1,0>", False),
]


def is_delegated(path):
    return any(entry["op_name"] == "DELEGATE" for entry in judge.interpreter(path, "AUTO")._get_ops_details())


@pytest.mark.parametrize(("input_type", "operator", "taken"), OLDER_VERDICTS)
def test_the_older_profile_is_tensorflows_own_verdict(tmp_path, input_type, operator, taken):
    source = written(tmp_path, input_type, operator)
    assert is_taken(source, "xnnpack-2.19") == taken
    if not JUDGE_MISSING:
        run_tflpipe("run", "copy", source, "-o", tmp_path / "m.tflite")
        assert judge.in_child(is_delegated, tmp_path / "m.tflite") == taken
