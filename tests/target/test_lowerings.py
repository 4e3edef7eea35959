"""Each lowering, forced by a profile that takes one thing away, and judged by value."""

import json
import re

import judge
import numpy as np
import pytest
from harness import run_report, run_tflpipe
from quantizing import model_from
from tflite import wire
from tflite.extras import SPARSITY

PER_CHANNEL = "<[0.01,0.02,0.03,0.04],[0],0>"
BIAS = "i32[4]<[0.001,0.002,0.003,0.004],[0],0>"
INT8 = "<0.1,-3>"
INT8_CONV = f"conv_2d %x, i8[4,3,3,2]{PER_CHANNEL}, {BIAS}"

# The lowering, what the profile takes away, the type of %x, and the operator that gives %y.
CASES = [
    ("lower-version", "RELU: {max_version: 1}", "f32[1,8]", "relu %x version 2"),
    ("widen-weights", "FULLY_CONNECTED: {types: [int8]}", f"i8[1,8]{INT8}", "fully_connected %x, i4[4,8]<0.02,0>, _"),
    (
        "add-zero-bias",
        "FULLY_CONNECTED: {required_inputs: [2]}",
        f"i8[1,8]{INT8}",
        f"fully_connected %x, i8[4,8]{PER_CHANNEL}",
    ),
    ("groups-as-depthwise", "CONV_2D: {without: [groups]}", "f32[1,5,5,2]", "conv_2d %x, f32[6,3,3,1], f32[6]"),
    ("split-groups", "CONV_2D: {without: [groups]}", "f32[1,5,5,6]", "conv_2d %x, f32[6,3,3,2], f32[6] {stride_w=2}"),
    ("split-groups", "CONV_2D: {without: [groups]}", f"i8[1,5,5,4]{INT8}", f"{INT8_CONV} : i8[1,5,5,4]<0.4,0>"),
    (
        "expand-dilation",
        "CONV_2D: {options: {dilation_w_factor: 1}}",
        f"i8[1,9,9,2]{INT8}",
        f"{INT8_CONV} {{dilation_w_factor=3, dilation_h_factor=2}} : i8[1,9,9,4]<0.4,0>",
    ),
    (
        "expand-dilation",
        "DEPTHWISE_CONV_2D: {max_version: 1}",
        "f32[1,8,8,2]",
        "depthwise_conv_2d %x, f32[1,2,3,2], f32[2] {dilation_h_factor=3, depth_multiplier=1}",
    ),
    (
        "unfuse-activation",
        "ADD: {options: {fused_activation_function: NONE}}",
        "f32[1,8]",
        "add %x, f32[8] {fused_activation_function=RELU6}",
    ),
    ("matmul-as-dense", "BATCH_MATMUL: false", "f32[2,3,4]", "batch_matmul %x, f32[1,4,5]"),
    ("dense-as-convolution", "FULLY_CONNECTED: false", "f32[?,8]", "fully_connected %x, f32[4,8], f32[4]"),
    ("dense-as-convolution", "FULLY_CONNECTED: false", "f32[3,8]", "fully_connected %x, f32[4,8], _"),
    (
        "dense-as-convolution",
        "FULLY_CONNECTED: false",
        f"i8[3,8]{INT8}",
        f"fully_connected %x, i8[4,8]{PER_CHANNEL}, _ : i8[3,4]<0.3,0>",
    ),
    (
        "dense-as-convolution",
        "BATCH_MATMUL: false, FULLY_CONNECTED: false, CONV_2D: {required_inputs: [2]}",
        "f32[2,3,4]",
        "batch_matmul %x, f32[5,4] {adj_y=true}",
    ),
    (
        "dense-as-convolution",
        "FULLY_CONNECTED: false",
        f"i8[3,8]{INT8}",
        f"fully_connected %x, i8[4,8]{PER_CHANNEL}, {BIAS} : i8[3,4]<0.3,0>",
    ),
    (
        "flatten-dense",
        "FULLY_CONNECTED: {max_version: 4}",
        "f32[2,3,4]",
        "fully_connected %x, f32[5,4], f32[5] {keep_num_dims=true}",
    ),
    ("mean-as-pool", "MEAN: false", "f32[1,4,5,3]", "mean %x, [-2,1]"),
    (
        "lower-average-pool",
        "AVERAGE_POOL_2D: false",
        "f32[1,4,6,3]",
        "average_pool_2d %x {filter_height=2, filter_width=3, padding=VALID}",
    ),
    ("clamp-with-relu", "RELU_N1_TO_1: false, MAXIMUM: false, MINIMUM: false", "f32[1,64]", "relu_n1_to_1 %x"),
    ("logistic-to-softmax", "LOGISTIC: false, EXP: false", "f32[1,1]", "logistic %x"),
    ("pad-to-concatenation", "PAD: false", "f32[2,3]", "pad %x, [[0,1],[2,0]]"),
    ("resize-to-concatenation", "RESIZE_NEAREST_NEIGHBOR: false", "f32[1,2,3,4]", "resize_nearest_neighbor %x, [4,9]"),
    (
        "pool-as-mean",
        "AVERAGE_POOL_2D: false",
        "f32[1,4,5,3]",
        "average_pool_2d %x {filter_height=4, filter_width=5, padding=VALID}",
    ),
    (
        "narrow-concatenation",
        "CONCATENATION: {max_inputs: 2}",
        "f32[1,2]",
        "concatenation %x, f32[1,1], %x, f32[1,3], f32[1,2], %x, f32[1,4] {axis=1}",
    ),
    ("as-reshape", "EXPAND_DIMS: false", "f32[2,3]", "expand_dims %x, 1"),
    (
        "as-slice",
        "STRIDED_SLICE: false",
        "f32[4,5]",
        "strided_slice %x, [1,-3], [2,0], [1,1] {shrink_axis_mask=1, end_mask=2}",
    ),
    (
        "as-plain-strided-slice",
        "STRIDED_SLICE: {options: {ellipsis_mask: 0}}",
        "f32[2,3,5]",
        "strided_slice %x, [0,0], [0,0], [1,-2] {ellipsis_mask=1, begin_mask=2, end_mask=2}",
    ),
    ("split-as-slices", "UNPACK: false", "f32[3,2,4]", "unpack %x {num=2, axis=-2}"),
    ("split-as-slices", "SPLIT_V: false", "f32[3,5]", "split_v %x, [2,-1], -1 {num_splits=2}"),
    ("gather-as-slices", "GATHER: false", "f32[2,6,3]", "gather %x, [[4,5],[0,2]] {axis=1}"),
    ("lookup-as-gather", "EMBEDDING_LOOKUP: false", "f32[5,3]", "embedding_lookup [4,0,2], %x"),
    ("pack-as-concatenation", "PACK: false", "f32[2,3]", "pack %x, f32[2,3] {values_count=2, axis=-1}"),
    ("repeat-as-concatenation", "TILE: false", "f32[2,3]", "tile %x, [3,2]"),
    ("repeat-as-concatenation", "BROADCAST_TO: false", "f32[3,1]", "broadcast_to %x, [2,3,4]"),
    ("select-as-broadcasting", "SELECT: false", "f32[3,3]", "select bool[3](1,0,0), %x, f32[3,3]"),
    ("merge-transposed-axes", "TRANSPOSE: {max_rank: 4}", "f32[2,3,1,4,2,3]", "transpose %x, [2,4,5,1,3,0]"),
    ("transpose-in-steps", "TRANSPOSE: {max_rank: 3}", "f32[2,3,4,2,3,2]", "transpose %x, [1,5,3,0,4,2]"),
    ("merge-elementwise-axes", "MUL: {max_rank: 4}", "f32[2,3,4,2,3]", "mul %x, f32[4,1,1]"),
    (
        "slice-axis-by-axis",
        "STRIDED_SLICE: {max_rank: 4}",
        "f32[2,3,4,2,5]",
        "strided_slice %x, [0,1,3,0,0], [2,3,0,2,5], [1,1,-2,1,2]",
    ),
    (
        "merge-concatenated-axes",
        "CONCATENATION: {max_rank: 4}",
        "f32[2,3,4,2,3]",
        "concatenation %x, f32[2,3,1,2,3] {axis=2}",
    ),
    ("merge-reduced-axes", "REDUCE_MAX: {max_rank: 4}", "f32[2,3,4,2,3]", "reduce_max %x, [2,3]"),
    ("spell-gelu", "GELU: false", "f32[1,512]", "gelu %x"),
    ("spell-gelu", "GELU: false", "f32[1,512]", "gelu %x {approximate=true}"),
    ("spell-hard-swish", "HARD_SWISH: false", "f32[1,64]", "hard_swish %x"),
    ("spell-clamp", "RELU_N1_TO_1: false", "f32[1,64]", "relu_n1_to_1 %x"),
    ("spell-clamp", "RELU6: false", "f32[1,64]", "relu6 %x"),
    ("spell-leaky-relu", "LEAKY_RELU: false", "f32[1,64]", "leaky_relu %x {alpha=0.1}"),
    ("spell-leaky-relu", "LEAKY_RELU: false", "f32[1,64]", "leaky_relu %x {alpha=2}"),
    ("spell-leaky-relu", "PRELU: false", "f32[1,8,8]", "prelu %x, f32[8]"),
    ("spell-elu", "ELU: false", "f32[1,64]", "elu %x"),
    ("spell-arithmetic", "ABS: false", "f32[1,8]", "abs %x"),
    ("spell-arithmetic", "CEIL: false, NEG: false", "f32[1,8]", "ceil %x"),
    (
        "spell-arithmetic",
        "SQUARED_DIFFERENCE: false, SQUARE: false, SUB: false",
        "f32[1,8]",
        "squared_difference %x, f32[8]",
    ),
    ("spell-arithmetic", "RSQRT: false", "f32[1,32]", "rsqrt %x"),
    ("spell-division", "DIV: false", "f32[1,2]", "div %x, [3.0,-0.7]"),
    ("spell-power", "POW: false", "f32[1,8]", "pow %x, 3.0"),
    ("spell-logistic", "LOGISTIC: false", "f32[1,64]", "logistic %x"),
    ("spell-tanh", "TANH: false", "f32[1,64]", "tanh %x"),
    ("spell-softmax", "SOFTMAX: false", "f32[2,8]", "softmax %x {beta=0.5}"),
    ("spell-softmax", "LOG_SOFTMAX: false", "f32[2,8]", "log_softmax %x"),
    ("spell-l2-normalization", "L2_NORMALIZATION: false", "f32[2,8]", "l2_normalization %x"),
    ("spell-add-n", "ADD_N: false", "f32[2,8]", "add_n %x, f32[2,8], %x"),
    ("exchange-sum-and-mean", "SUM: false", "f32[2,8]", "sum %x, [1]"),
    ("requantize-through-float", "QUANTIZE: {types: [float32]}", f"i8[1,64]{INT8}", "quantize %x : i8[1,64]<0.07,9>"),
    (
        "quantize-through-int8",
        "QUANTIZE: {types: [float32>int8, int8]}",
        "f32[1,64]",
        "quantize %x : u8[1,64]<0.01,99>",
    ),
    ("gather-flags-as-floats", "GATHER: {types: [float32]}", "i32[6]", "gather bool[2,3](1,0,1,0,0,1), %x {axis=1}"),
    ("select-as-arithmetic", "SELECT_V2: false", "i32[2,3]", "select_v2 bool[3](1,0,1), %x, i32[2,1](7,-9)"),
    (
        "requantize-inputs",
        "CONCATENATION: {without: [requantizing]}",
        "u8[1,64]<0.1,128>",
        "concatenation %x, %x {axis=1} : u8[1,128]<0.13,100>",
    ),
    ("requantize-inputs", "RELU6: {without: [requantizing]}", f"i8[1,512]{INT8}", "relu6 %x : i8[1,512]<0.031,-9>"),
    ("narrow-constant-indices", "PAD: {without: [int64_indices]}", "f32[2,3]", "pad %x, i64[2,2](1,0,2,3)"),
    ("narrow-constant-indices", "GATHER: {without: [int64_indices]}", "f32[4,3]", "gather %x, i64[2](3,1)"),
    ("count-axes-from-front", "TRANSPOSE: {without: [negative_axes]}", "f32[2,3,4]", "transpose %x, [-1,0,-2]"),
    (
        "as-plain-strided-slice",
        "STRIDED_SLICE: {without: [short_bounds]}",
        "f32[5,3,4]",
        "strided_slice %x, [1], [5], [2]",
    ),
    (
        "pad-before-batching",
        "SPACE_TO_BATCH_ND: {without: [quantized_padding]}",
        f"i8[2,5,4,3]{INT8}",
        "space_to_batch_nd %x, [2,3], [[1,0],[0,2]]",
    ),
    (
        "pad-before-batching",
        "SPACE_TO_BATCH_ND: {without: [quantized_padding]}",
        f"i8[1,5,3]{INT8}",
        "space_to_batch_nd %x, [4], [[2,1]]",
    ),
    (
        "state-depth-multiplier",
        "DEPTHWISE_CONV_2D: {without: [implied_multiplier]}",
        "f32[1,4,4,2]",
        "depthwise_conv_2d %x, f32[1,3,3,6], f32[6] {depth_multiplier=0}",
    ),
    ("look-up-table", "LOGISTIC: false", f"i8[1,512]{INT8}", "logistic %x"),
    ("compute-in-float", "MAXIMUM: {types: [float32]}", f"i8[1,64]{INT8}", f"maximum %x, i8[64]{INT8}"),
    (
        "row-as-column",
        "CONV_2D: {without: [uneven_row]}",
        f"i8[2,1,8,4]{INT8}",
        f"conv_2d %x, i8[4,1,5,4]{PER_CHANNEL}, {BIAS} {{stride_w=2}} : i8[2,1,4,4]<0.4,0>",
    ),
    ("merge-batch-axes", "BATCH_MATMUL: {max_rank: 4}", "f32[2,3,2,3,4]", "batch_matmul %x, f32[2,3,1,4,2]"),
    ("pad-axis-by-axis", "PAD: {max_rank: 4}", f"i8[2,3,2,3,2]{INT8}", "pad %x, [[1,0],[0,0],[1,2],[0,0],[0,1]]"),
    ("broadcast-operands", "MAXIMUM: {max_rank: 4}", "f32[2,3,2,3,2]", "maximum %x, f32[2,1,2,1,2]"),
    *(
        (
            "crop-after-scattering",
            "TRANSPOSE_CONV: {without: [uneven_scatter]}",
            f"i8[1,3,3,2]{INT8}",
            f"transpose_conv [1,{size},{size},4], i8[4,{taps},{taps},2]{PER_CHANNEL}, %x, {BIAS} "
            f"{{stride_h={stride}, stride_w={stride}, padding={padding}}} : i8[1,{size},{size},4]<0.4,0>",
        )
        for size, taps, stride, padding in [(6, 4, 2, "SAME"), (5, 3, 2, "SAME"), (8, 2, 3, "VALID")]
    ),
]
# These need more than one operator, or a file that the text form cannot give; other tests have them.
TESTED_ELSEWHERE = {
    "settle-shapes",
    "narrow-indices",
    "fold-constants",
    "densify-weights",
    "dequantize-weights",
    "inline-composite",
    "builtin-transposed-convolution",
    # TensorFlow runs few of the forms that these start from: see test_kernel_libraries.py.
    "spell-lstm",
    "dense-as-matmul",
    "center-weights",
    "widen-input",
    "widen-bias",
    "exact-output-scale",
}


def legalize(folder, case):
    _, limits, input_type, operator = case
    results = "%y, %z" if operator.startswith(("unpack", "split")) else "%y"
    (folder / "m.tfltext").write_text(f"%x = input {input_type}\n{results} = {operator}\noutput {results}\n")
    (folder / "npu.yaml").write_text(f"extends: litert\noperators: {{{limits}}}\n")
    steps = [{"legalize": {"target": "npu.yaml"}}, {"check-target": {"target": "npu.yaml"}}]
    (folder / "p.yaml").write_text(json.dumps({"steps": steps}))
    return run_report(folder / "p.yaml", folder / "m.tfltext", "-o", folder / "after.tflite")


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_the_target_takes_the_result_and_the_values_hold(tmp_path, case):
    report = legalize(tmp_path, case)
    assert case[0] in report["steps"][0]["rewrites"]
    assert report["verification"]["status"] == ("measured" if case[0] == "compute-in-float" else "passed")
    run_tflpipe("run", "copy", tmp_path / "m.tfltext", "-o", tmp_path / "before.tflite")
    assert judge.disagreements(tmp_path / "before.tflite", tmp_path / "after.tflite") == {}


def test_sparse_weights_are_made_dense(tmp_path):
    text = "%x = input f32[1,3]\n%w = const f32[2,3](0)\n%y = fully_connected %x, %w, _\noutput %y\n"
    model = wire.unpack(model_from(text, tmp_path).read_bytes())
    weights = model["subgraphs"][0]["tensors"][1]
    weights["sparsity"] = SPARSITY
    model["buffers"][weights["buffer"]] = {"data": np.float32([5, 6, 7]).tobytes()}
    (tmp_path / "sparse.tflite").write_bytes(wire.pack(model))

    options = ["--pass", "legalize", "--set", "legalize.target=tflite-micro", "-o", tmp_path / "dense.tflite"]
    assert run_report(tmp_path / "sparse.tflite", *options)["steps"][0]["rewrites"] == {"densify-weights": 1}
    assert "f32[2,3](0,5,0,6,0,7)\n" in run_tflpipe("inspect", tmp_path / "dense.tflite", "--text").stdout


def test_a_transposed_left_matrix_is_turned_first(tmp_path):
    # TensorFlow 2.19 gives garbage for adj_x beside a constant matrix, so NumPy judges this one.
    legalize(tmp_path, ("", "BATCH_MATMUL: false", "f32[2,2,3]", "batch_matmul %x, [[1.0,2],[3,4]] {adj_x=true}"))
    x = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    np.savez(tmp_path / "in.npz", input_0=x)
    run_tflpipe("eval", tmp_path / "after.tflite", "--input", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    assert np.array_equal(np.load(tmp_path / "out.npz")["output_0"], x.transpose(0, 2, 1) @ [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("limits", "input_type", "operator", "value", "expected"),
    [
        (
            "FULLY_CONNECTED: {types: [float32]}",
            "f32[1,2]",
            "fully_connected %x, {}, _",
            np.float32([[1, 2]]),
            [[2, 0]],
        ),
        ("EMBEDDING_LOOKUP: false", "i32[1]", "embedding_lookup %x, {} : f32[1,2]", np.int32([1]), [[-1, 0.5]]),
    ],
)
@pytest.mark.parametrize("weights", ["u8[2,2]<0.5,0>(2,1,254,1)", "i4[2,2]<0.5,3>(2,1,-2,1)"])
def test_weights_for_floats_are_signed_and_symmetric(tmp_path, weights, limits, input_type, operator, value, expected):
    legalize(tmp_path, ("", limits, input_type, operator.format(weights)))
    np.savez(tmp_path / "in.npz", input_0=value)
    run_tflpipe("eval", tmp_path / "after.tflite", "--input", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    assert np.array_equal(np.load(tmp_path / "out.npz")["output_0"], expected)


def test_every_lowering_has_a_case():
    listing = run_tflpipe("passes", "legalize").stdout.partition("ewrites")[2]
    listed = set(re.findall(r"^\s+([a-z0-9]+(?:-[a-z0-9]+)+)\s", listing, re.MULTILINE))
    assert listed == {case[0] for case in CASES} | TESTED_ELSEWHERE
