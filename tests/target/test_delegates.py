"""The profiles of XNNPACK: against its source (LiteRT f674577), and against the delegate of TensorFlow 2.19."""

import json

import judge
import pytest
from harness import JUDGE_MISSING, run_report, run_tflpipe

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


HALVES = "%w = dequantize f16[4,3,3,4]\n%d = dequantize f16[1,3,3,4]\n%b = dequantize f16[4]\n"
DEPTHWISE = "depthwise_conv_2d %x, {}, {} {{depth_multiplier=1, padding=VALID}}"


def xnnpack_disagreements(before, after, **limits):
    """Only the second runs on XNNPACK, which may get the first wrong."""
    if JUDGE_MISSING:
        return list(judge.disagreements(before, after, **limits).values())
    inputs = judge.sample_inputs(before)
    return judge.mismatches(judge.run_tensorflow(before, inputs), judge.run_tensorflow(after, inputs, "AUTO"), **limits)


@pytest.mark.parametrize(
    "layer",
    [
        "conv_2d %x, %w, f32[4]",
        "conv_2d %x, f32[4,3,3,4], %b",
        DEPTHWISE.format("%d", "f32[4]"),
        DEPTHWISE.format("f32[1,3,3,4]", "%b"),
        "fully_connected %x, f32[4,4], %b",
    ],
)
def test_a_mix_of_float16_and_float32_is_found_and_mended(tmp_path, layer):
    source = written(tmp_path, "f32[1,5,5,4]", f"{HALVES}%y = {layer}")
    assert not is_taken(source, "xnnpack-2.19")
    run_tflpipe("run", "copy", source, "-o", tmp_path / "before.tflite")
    run_tflpipe("run", "--pass", "legalize", source, "--set", "legalize.target=xnnpack", "-o", tmp_path / "m.tflite")
    assert xnnpack_disagreements(tmp_path / "before.tflite", tmp_path / "m.tflite") == []


@pytest.mark.parametrize("layer", ["conv_2d %x, %w, {} {{padding=VALID}}", DEPTHWISE.replace("{}", "%d", 1)])
@pytest.mark.parametrize(
    ("lines", "folds"),
    [
        ("%z = dequantize f16[4](0); %c = LAYER(%z); %y = add %c, %b", True),
        ("%c = LAYER(%b); %y = add %c, 0.1", False),
        ("%s = add %x, f32[4]; %y = LAYER(%b)", False),
    ],
)
def test_optimize_keeps_the_bias_of_float16_weights_in_float16(tmp_path, layer, lines, folds):
    layer = layer.replace("%x", "%s") if "%s" in lines else layer
    text = lines.replace("LAYER(%z)", layer.format("%z")).replace("LAYER(%b)", layer.format("%b"))
    source = written(tmp_path, "f32[1,5,5,4]", HALVES + text.replace("; ", "\n"))
    run_tflpipe("run", "copy", source, "-o", tmp_path / "before.tflite")
    rewrites = run_report("optimize", source, "-o", tmp_path / "m.tflite")["steps"][0]["rewrites"]
    assert any(name.startswith("fold-into") for name in rewrites) == folds
    assert is_taken(tmp_path / "m.tflite", "xnnpack")
    assert xnnpack_disagreements(tmp_path / "before.tflite", tmp_path / "m.tflite") == []


@pytest.mark.parametrize(
    "sharer",
    ["transpose_conv [1,5,5,4], f32[4,3,3,4], %c, %b", "transpose_conv [1,5,5,4], %w, %c, f32[4]"],
    ids=["bias", "weights"],
)
def test_float16_gives_a_convolution_its_own_dequantize(tmp_path, sharer):
    text = f"%w = const f32[4,3,3,4]\n%b = const f32[4]\n%c = conv_2d %x, %w, %b\n%y = {sharer}"
    source = written(tmp_path, "f32[1,5,5,4]", text)
    run_tflpipe("run", "copy", source, "-o", tmp_path / "before.tflite")
    run_tflpipe("run", "float16", source, "-o", tmp_path / "m.tflite")
    assert "f16[4,3,3,4]" in run_tflpipe("inspect", tmp_path / "m.tflite", "--text").stdout
    assert is_taken(tmp_path / "m.tflite", "xnnpack")
    assert xnnpack_disagreements(tmp_path / "before.tflite", tmp_path / "m.tflite", tolerance=5e-3) == []


def test_a_float16_bias_that_another_operator_shares_counts_as_float32(tmp_path):
    source = written(tmp_path, "f32[1,5,5,4]", f"{HALVES}%c = conv_2d %x, %w, %b\n%y = add %c, %b")
    assert not is_taken(source, "xnnpack")
