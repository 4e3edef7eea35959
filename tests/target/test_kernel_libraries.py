"""What TFLite Micro's kernel libraries cannot run, as read in commit 90b983c and CMSIS-NN 4ab83cc, and its mends."""

import json
import re

import judge
import numpy as np
import pytest
from harness import run_report, run_tflpipe

INT8, INT16 = "<0.1,-3>", "<0.001,0>"
BY_ROW = "<[0.01,0.02,0.03,0.04],[0],0>"
NARROW_BIAS = "i32[4]<1e-5,0>(9000,1,-70000,4)"
KEEP, TWICE = "{keep_num_dims=true}", "{stride_h=2, stride_w=2}"


def lstm(dtype, shape, options="fused_activation_function=TANH"):
    """The input's type and the text of an LSTM with 5 cells."""
    batch = shape[1 if "time_major" in options else 0]
    data, state, cell, weights, bias = {
        "f32": ("", "", "f32[{},5]", "f32[5,{}]", "f32[5]"),
        "i8": ("<0.02,-5>", "<0.007,9>", "i16[{},5]<0.00048828125,0>", "i8[5,{}]<0.02,0>", "i32[5]<0.0004,0>(900)"),
        "i16": ("<1e-4,0>", "<4e-5,0>", "i16[{},5]<0.00048828125,0>", "i8[5,{}]<0.02,0>", "i64[5]<2e-6,0>(90000)"),
    }[dtype]
    lines = [f"%w{index} = const {weights.format(shape[2] if index < 4 else 5)}" for index in range(8)]
    lines += [f"%b = const {bias}", f"%h = variable {dtype}[{batch},5]{state}", f"%c = variable {cell.format(batch)}"]
    operands = "%x, " + ", ".join(f"%w{index}" for index in range(8)) + ", _, _, _, %b, %b, %b, %b, _, _, %h, %c"
    result = f"{dtype}[{shape[0]},{shape[1]},5]{state}"
    # LiteRT's int8 kernel reads the scale of the hidden values from the last of five intermediates.
    lines += [f"%i{index} = tensor {dtype}[0]{state}" for index in range(5)]
    inner = "intermediates(%i0, %i1, %i2, %i3, %i4)" if dtype == "i8" else ""
    lines.append(f"%y = unidirectional_sequence_lstm {operands}, _, _, _, _ {{{options}}} {inner} : {result}")
    return f"{dtype}{list(shape)}{data}", "\n".join(lines)


# The type of %x, the operator, and a pattern for the faulty form in the text of a model.
CMSIS_NN_FAULTS = {
    "int8 state": (*lstm("i8", (1, 1, 3)), "sequence_lstm"),
    "int8 sequence": (*lstm("i8", (2, 6, 3), "fused_activation_function=TANH, cell_clip=0.7"), "sequence_lstm"),
    "int16 state": (*lstm("i16", (4, 2, 3), "fused_activation_function=TANH, time_major=true"), "sequence_lstm"),
    "int16 rows": (f"i16[2,8]{INT16}", f"fully_connected %x, i8[4,8]{BY_ROW}, _", "fully_connected"),
    "int16 dense, int32 bias": (
        f"i16[2,8]{INT16}",
        f"fully_connected %x, i8[4,8]<0.01,0>, {NARROW_BIAS}",
        "fully_connected",
    ),
    "int16 groups": (f"i16[1,5,5,4]{INT16}", f"conv_2d %x, i8[4,3,3,2]{BY_ROW}, i64[4]<1e-5,0>", "conv_2d %x"),
    "int8 groups, no bias": (f"i8[1,5,5,4]{INT8}", f"conv_2d %x, i8[4,3,3,2]{BY_ROW}, _", "conv_2d.*, _"),
    "int4 depthwise": (
        f"i8[1,4,4,4]{INT8}",
        "depthwise_conv_2d %x, i4[1,1,5,4]<0.01,0>, i32[4]<0.001,0> {depth_multiplier=1}",
        "i4",
    ),
    "pad": (f"i8[2,3,2,3,2]{INT8}", "pad %x, [[1,0],[0,0],[1,2],[0,0],[0,1]]", r"pad .*\[(\d+,){4}"),
    "maximum": ("f32[2,3,2,3,2]", "maximum %x, f32[3,2]", r"maximum .*\[(\d+,){4}"),
    "minimum": ("f32[2,3,2,3,2]", "minimum %x, f32[2,1,2,1,2]", r"minimum .*\[(\d+,){4}"),
    "transpose": (f"i8[2,3,2,3,2]{INT8}", "transpose %x, [4,2,0,3,1]", r"transpose .*\[(\d+,){4}"),
    "matmul": ("f32[2,3,2,3,4]", "batch_matmul %x, f32[2,3,1,4,2]", r"batch_matmul .*\[(\d+,){4}"),
    "dense, rank 1": ("f32[8]", f"fully_connected %x, f32[4,8], _ {KEEP}", "keep_num_dims"),
    "dense, rank 5": ("f32[2,1,2,3,8]", f"fully_connected %x, f32[4,8], _ {KEEP}", "keep_num_dims"),
    "int8 dense, rank 3": (f"i8[1,3,8]{INT8}", f"fully_connected %x, i8[4,8]<0.01,0>, _ {KEEP}", "keep_num_dims"),
    "int16 scatter, no bias": (
        f"i16[1,3,3,2]{INT16}",
        f"transpose_conv [1,6,6,4], i8[4,2,2,2]{BY_ROW}, %x {TWICE} : i16[1,6,6,4]<0.01,0>",
        "transpose_conv.* %x {",
    ),
    "4x4 scatter": (
        f"i8[1,3,3,2]{INT8}",
        f"transpose_conv [1,6,6,4], i8[4,4,4,2]{BY_ROW}, %x {TWICE} : i8[1,6,6,4]{INT8}",
        r"transpose_conv.*\[1,6,6,4",
    ),
    "scatter with gaps": (
        f"i8[1,3,3,2]{INT8}",
        f"transpose_conv [1,5,5,4], i8[4,1,1,2]{BY_ROW}, %x {{stride_h=2, stride_w=2, padding=VALID}} "
        f": i8[1,5,5,4]{INT8}",
        r"i8\[4,1,1,2",
    ),
    "scatter with activation": (
        f"i8[1,3,3,2]{INT8}",
        f"transpose_conv [1,3,3,4], i8[4,1,1,2]{BY_ROW}, %x {{fused_activation_function=RELU}} : i8[1,3,3,4]{INT8}",
        "function=RELU",
    ),
}
ROW = "conv_2d %x, i8[4,1,5,4]<0.01,0>, i32[4]<0.001,0>"
HELIUM_FAULTS = {
    "row with a cell unread": (f"i8[1,1,8,4]{INT8}", f"{ROW} {{stride_w=2, padding=VALID}}", "stride_w=2"),
    "row padded by two": (f"i8[1,1,8,4]{INT8}", f"{ROW} {{stride_w=2}}", "stride_w=2"),
}
FAULTS_OF_ALL = {
    "lstm with relu": (*lstm("f32", (2, 5, 3), "fused_activation_function=RELU"), "sequence_lstm"),
    "zero point": (f"i8[2,8]{INT8}", "fully_connected %x, i8[4,8]<0.01,7>, _", "<0.01,7>"),
    "far zero point": (f"i8[2,2]{INT8}", "fully_connected %x, i8[2,2]<0.004,-128>(127,-128,3,100), _", "-128>"),
    "computed zero point": (f"i8[2,8]{INT8}", "fully_connected %x, %x, _ : i8[2,2]<4,0>", "fully_connected"),
    "int16 result": (
        f"i8[2,8]{INT8}",
        f"fully_connected %x, i8[4,8]<0.01,0>, _ : i16[2,4]{INT16}",
        "fully_connected %x",
    ),
    "int16 alpha": (f"i16[2,8]{INT16}", "prelu %x, i16[8]<1e-4,0>(3000,1,2,-9000,4,5,6,700)", "prelu .*i16"),
    "softmax": (f"i8[4,3]{INT8}", "softmax %x : i8[4,3]<0.003908,-128>", "softmax .*0.003908"),
    "depthwise, no bias": (
        "f32[1,4,4,2]",
        "depthwise_conv_2d %x, f32[1,3,3,2], _ {depth_multiplier=1}",
        "depthwise.*, _",
    ),
    "int16 depthwise, int32 bias": (
        f"i16[1,4,4,4]{INT16}",
        f"depthwise_conv_2d %x, i8[1,3,3,4]<0.01,0>, {NARROW_BIAS} {{depth_multiplier=1}}",
        r"i32\[4\]<",
    ),
}
FAULTS = CMSIS_NN_FAULTS | HELIUM_FAULTS | FAULTS_OF_ALL
CHANGES_ROUNDING = {"int16 alpha", "int16 depthwise, int32 bias"}


def written(folder, input_type, operator):
    body = operator if "\n" in operator else f"%y = {operator}"
    (folder / "source.tfltext").write_text(f"%x = input {input_type}\n{body}\noutput %y\n")
    return folder / "source.tfltext"


def micro(source, *settings):
    """The report, and the result as text."""
    options = [word for setting in settings for word in ("--set", setting)]
    report = run_report("micro", source, *options, "-o", source.with_name("model.tflite"))
    return report, run_tflpipe("inspect", source.with_name("model.tflite"), "--text").stdout


@pytest.mark.parametrize("name", FAULTS)
def test_micro_mends_it_by_default(tmp_path, name):
    input_type, operator, fault = FAULTS[name]
    source = written(tmp_path, input_type, operator)
    assert re.search(fault, run_tflpipe("inspect", source, "--text").stdout)
    report, text = micro(source)
    assert not re.search(fault, text)
    assert report["verification"]["status"] == ("measured" if name in CHANGES_ROUNDING else "passed")


@pytest.mark.parametrize("name", FAULTS)
def test_a_named_library_is_held_only_to_its_own_limits(tmp_path, name):
    source = written(tmp_path, *FAULTS[name][:2])
    for kernels, takes_it in [
        ("reference", name not in FAULTS_OF_ALL),
        ("cmsis-nn", name in HELIUM_FAULTS),
        ("cmsis-nn-helium", False),
    ]:
        options = ["--set", "check-target.target=tflite-micro", "--set", f"check-target.kernels={kernels}"]
        run_tflpipe(
            "run", "--pass", "check-target", *options, source, "-o", tmp_path / "out", status=0 if takes_it else 4
        )


def test_micro_passes_the_library_on(tmp_path):
    assert "sequence_lstm" in micro(written(tmp_path, *lstm("i8", (1, 4, 3))), "kernels=reference")[1]


def test_int16_rsqrt_is_kept(tmp_path):
    assert "dequantize" not in micro(written(tmp_path, f"i16[8]{INT16}", "rsqrt %x"))[1]


def test_a_fused_activation_that_the_kernels_ignore_narrows_nothing(tmp_path):
    input_type, operator, _ = FAULTS["scatter with activation"]
    source = written(tmp_path, input_type, operator.replace("RELU", "TANH"))
    assert not json.loads(run_tflpipe("inspect", source, "--json", "--target", "tflite-micro").stdout)["target"][
        "problems"
    ]


def test_what_cannot_be_mended_names_the_library(tmp_path):
    input_type, text = lstm("f32", (1, 2, 3))
    source = written(tmp_path, input_type, text.replace("%b = const", "%b = input"))
    [problem, *_] = json.loads(run_tflpipe("inspect", source, "--json", "--target", "tflite-micro").stdout)["target"][
        "problems"
    ]
    assert (problem["reason"], problem["remedy"]) == (
        "input 12 is not a constant, with cmsis-nn kernels",
        "kernels=reference",
    )


@pytest.mark.parametrize(
    ("name", "steps"),
    [("int8 state", 2), ("int8 sequence", 2), ("lstm with relu", 0), ("computed zero point", 1), ("zero point", 1)],
)
def test_the_judges_agree_over_several_calls(tmp_path, name, steps):
    source = written(tmp_path, *FAULTS[name][:2])
    micro(source)
    run_tflpipe("run", "copy", source, "-o", tmp_path / "before.tflite")
    assert judge.disagreements(tmp_path / "before.tflite", tmp_path / "model.tflite", steps=steps) == {}


def test_weights_far_from_their_zero_point_keep_their_sums(tmp_path):
    micro(written(tmp_path, "i8[1,2]<1,0>", "fully_connected %x, i8[2,2]<1,-128>(127,-128,2,100), _ : i8[1,2]<1,0>"))
    np.savez(tmp_path / "in.npz", input_0=np.int8([[1, -1]]))
    run_tflpipe("eval", tmp_path / "model.tflite", "--input", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["output_0"].tolist() == [[127, 130 - 228]]
