"""Each operator, quantised in each mode, must stay close to its float form in NumPy and in TensorFlow."""

import judge
import numpy as np
import pytest
from quantizing import (
    DEFAULT_KERNELS,
    constant,
    interpret,
    kinds_in,
    model_from,
    normal,
    operators,
    rounding_db,
    run,
    save_inputs,
    sqnr_db,
)

# With AUTO, XNNPACK takes what it can, and it misreads some forms that the other kernels accept.
JUDGES = judge.judges(DEFAULT_KERNELS, "AUTO")
PICTURE = "%x = input f32[1,6,6,8]\n"
# Adds a layer at each end, so that the operator meets computed tensors and scales that are not its own.
FRAME = PICTURE + "%a = mul %x, 0.7\n%b = add %x, 0.4\n{}\n%z = mul %y, 1.3\noutput %z\n"
POSITIVE = "%s = abs %a\n%p = add %s, 0.5\n"

INTEGER = {
    "conv": "%w = const f32[4,3,3,8]\n%c = const f32[4]\n%y = conv_2d %a, %w, %c {fused_activation_function=RELU6}",
    "dilated_conv": "%w = const f32[4,2,2,8]\n%c = const f32[4]\n%y = conv_2d %a, %w, %c {dilation_w_factor=2}",
    "grouped_conv": "%w = const f32[4,3,3,4]\n%c = const f32[4]\n%y = conv_2d %a, %w, %c",
    "one_filter": "%w = const f32[1,3,3,8]\n%c = const f32[1]\n%y = conv_2d %a, %w, %c",
    "depthwise": "%w = const f32[1,3,3,16]\n%c = const f32[16]\n%y = depthwise_conv_2d %a, %w, %c {depth_multiplier=2}",
    "transpose_conv": "%w = const f32[4,3,3,8]\n%c = const f32[4]\n"
    "%y = transpose_conv [1,12,12,4], %w, %a, %c {stride_w=2, stride_h=2}",
    "dense": "%w = const f32[5,288]\n%c = const f32[5]\n%y = fully_connected %a, %w, %c",
    "dense_no_bias": "%w = const f32[5,8]\n%y = fully_connected %a, %w, _ {keep_num_dims=true}",
    "shared_weights_and_bias": "%w = const f32[8,1,1,8]\n%c = const f32[8]\n%h = conv_2d %a, %w, %c\n"
    "%k = mul %h, 20.0\n%y = conv_2d %k, %w, %c",
    "matmul": "%y = batch_matmul %a, %b {adj_y=true}",
    "matmul_constant": "%w = const f32[8,5]\n%y = batch_matmul %a, %w",
    "add": "%y = add %a, %b {fused_activation_function=RELU}",
    "sub": "%k = const f32[8]\n%y = sub %k, %a",
    "mul": "%y = mul %a, %b",
    "neg": "%y = neg %a",
    "square": "%y = square %a",
    "pow": "%y = pow %a, 2.0",
    "cube": "%y = pow %a, 3.0",
    "add_n": "%y = add_n %a, %b, %x",
    "div_constant": "%y = div %a, 3.0",
    "div_sqrt": POSITIVE + "%r = sqrt %p\n%y = div %b, %r",
    "squared_difference": "%m = mean %b, [3] {keep_dims=true}\n%y = squared_difference %a, %m",
    "maximum": "%y = maximum %a, %b",
    "minimum_constant": "%y = minimum %a, 0.5",
    "prelu": "%k = const f32[1,1,8]\n%y = prelu %a, %k",
    "leaky_relu": "%y = leaky_relu %a {alpha=0.2}",
    "log": POSITIVE + "%y = log %p",
    "softmax": "%y = softmax %a",
    "softmax_of_zeros": "%n = mul %a, 0.0\n%y = softmax %n",
    "average_pool": "%y = average_pool_2d %a {filter_width=2, filter_height=2}",
    "max_pool_infinite_pad": "%n = sub %a, 1.0\n%p = padv2 %n, [[0,0],[1,1],[1,1],[0,0]], f32[](-inf)\n"
    "%y = max_pool_2d %p {filter_width=2, filter_height=2, padding=VALID}",
    "masked_softmax": "%m = const f32[8](0,0,0,-1e9,-1e9,0,-inf,0)\n%s = add %a, %m\n%y = softmax %s",
    "pad": "%y = pad %b, [[0,0],[1,1],[1,1],[0,0]]",
    "mirror_pad": "%y = mirror_pad %b, [[0,0],[1,1],[1,1],[0,0]]",
    "concatenation_with_fixed_scale": "%s = logistic %a\n%t = tanh %a\n%y = concatenation %s, %b, %t {axis=3}",
    "pack": "%y = pack %a, %b {values_count=2}",
    "split": "%l, %r = split 3, %a {num_splits=2}\n%y = mul %l, %r",
    "slice": "%y = strided_slice %a, [0,0,0,0], [1,6,6,8], [1,2,2,1]",
    "transpose": "%y = transpose %a, [0,3,1,2]",
    "gather": "%y = gather %a, [5,0,2] {axis=1}",
    "resize_bilinear": "%y = resize_bilinear %a, [9,9] {half_pixel_centers=true}",
    "resize_nearest": "%y = resize_nearest_neighbor %a, [12,12]",
    **{name: f"%y = {name} %a, [1,2]" for name in ["mean", "sum", "reduce_max", "reduce_min"]},
    **{name: f"%y = {name} %b" for name in ["relu", "relu6", "logistic", "tanh", "hard_swish", "abs", "exp"]},
}
INT8_ONLY = {
    "select": "%g = greater %a, -100.0\n%y = select_v2 %g, %a, %b",
    "depth_to_space": "%y = depth_to_space %a {block_size=2}",
    "tile": "%y = tile %a, [1,2,1,1]",
    **{name: f"%y = {name} %b" for name in ["gelu", "elu", "l2_normalization", "log_softmax", "relu_n1_to_1"]},
}
FLOAT_ONLY = {
    "sin": "%y = sin %a",
    "inverse_square": POSITIVE + "%y = pow %p, -2.0",
    "division": POSITIVE + "%y = div %b, %p",
    "computed_weights": "%w = reshape %b, [36,8]\n%y = fully_connected %a, %w, _",
}
ALL = INTEGER | INT8_ONLY | FLOAT_ONLY


def lstm():
    weights = "".join(
        f"%i{gate} = const f32[16,8]\n%r{gate} = const f32[16,16]\n%b{gate} = const f32[16]\n" for gate in range(4)
    )
    return (
        f"%x = input f32[1,5,8]\n{weights}%h = variable f32[1,16]\n%c = variable f32[1,16]\n"
        "%y = unidirectional_sequence_lstm %x, %i0, %i1, %i2, %i3, %r0, %r1, %r2, %r3, _, _, _, "
        "%b0, %b1, %b2, %b3, _, _, %h, %c, _, _, _, _ {fused_activation_function=TANH}\noutput %y\n"
    )


STREAMING = """
%x = input f32[1,1,1,8]
call_once {init_subgraph_index=1}
%v = var_handle {shared_name="past"} : resource[]
%past = read_variable %v : f32[1,2,1,8]
%window = concatenation %past, %x {axis=1}
%recent = slice %window, [0,1,0,0], [1,2,1,8]
assign_variable %v, %recent
%w = const f32[4,3,1,8]
%b = const f32[4]
%y = conv_2d %window, %w, %b {padding=VALID}
output %y

graph 1 "init"
%v = var_handle {shared_name="past"} : resource[]
%zeros = const f32[1,2,1,8](0)
assign_variable %v, %zeros
"""

LOOP = """
%x = input f32[1,8]
%n, %y = while 0, %x {cond_subgraph_index=1, body_subgraph_index=2}
output %y

graph 1 "cond"
%i = input i32[]
%v = input f32[1,8]
%go = less %i, 3
output %go

graph 2 "body"
%i = input i32[]
%v = input f32[1,8]
%w = const f32[8,8]
%h = fully_connected %v, %w, _
%t = tanh %h
%next = add %i, 1
output %next, %t
"""


def quantized_and_sqnr(text, folder, inputs, **options):
    model = model_from(text, folder)
    data = save_inputs(folder / "data.npz", *inputs)
    result = run("pass", model, folder / "quantized.tflite", calibration=data, layers=False, **options)
    seen = [rows[:4] for rows in inputs]
    expected = interpret(model, seen, judge.NUMPY)[0]
    return result, min(sqnr_db(expected, interpret(result.path, seen, kernels)[0]) for kernels in JUDGES)


WEIGHTED = [name for name, text in INTEGER.items() if "%w = const" in text]
# With its frame, a case has about ten tensors that are rounded.
INT8_DB = rounding_db(8, 10)
# A recurrence amplifies errors by a gain that depends on its weights. This is an allowance for that, not a bound.
RECURRENT_DB = INT8_DB - 8.5


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("mode", ["int8", "int16x8"])
def test_integer_modes(tmp_path, name, mode):
    result, decibels = quantized_and_sqnr(FRAME.format(ALL[name]), tmp_path, [normal(8, 6, 6, 8)], mode=mode)
    # Beside 16-bit values, what counts are weights of 8 bits, or else the 10 by which a resizing places its cells.
    assert decibels >= (INT8_DB if mode == "int8" else rounding_db(8 if name in WEIGHTED else 10, 2))
    stays_float = name in FLOAT_ONLY or (name in INT8_ONLY and mode == "int16x8" and name != "select")
    left = kinds_in(result.path, "float32")
    assert bool(left) == stays_float
    assert left <= {entry["type"] for entry in result.details["left_in_float"]}


# At most two layers have weights, in rows that are short enough to peak at three times their RMS.
WEIGHT_MODES = {
    "dynamic-range": ({"mode": "dynamic-range"}, rounding_db(8, 4, peak=3)),
    "int8": ({"mode": "weight-only"}, rounding_db(8, 2, peak=3)),
    "int4": ({"mode": "weight-only", "weights": "int4"}, rounding_db(4, 2, peak=3)),
    # A half float is within one part in 2^11.
    "float16": ({"mode": "float16"}, 20 * np.log10(2**11 / 2)),
}


@pytest.mark.parametrize("name", WEIGHTED)
@pytest.mark.parametrize("mode", WEIGHT_MODES)
def test_weight_modes(tmp_path, name, mode):
    options, least_db = WEIGHT_MODES[mode]
    _, decibels = quantized_and_sqnr(
        FRAME.format(ALL[name]), tmp_path, [normal(4, 6, 6, 8)], min_elements=16, **options
    )
    assert least_db <= decibels < 100


@pytest.mark.parametrize("mode", ["int8", "int16x8", "dynamic-range", "weight-only"])
@pytest.mark.parametrize("lookup", ["gather %table, %ids", "embedding_lookup %ids, %table"])
def test_a_table_keeps_rows_that_calibration_never_looked_up(tmp_path, mode, lookup):
    table = normal(64, 32) * np.linspace(0.2, 1, 64)[:, None]
    model = model_from(f"%ids = input i32[4]\n%table = const {constant(table)}\n%y = {lookup}\noutput %y\n", tmp_path)
    data = save_inputs(tmp_path / "data.npz", np.zeros((3, 4), np.int32))
    result = run("pass", model, tmp_path / "quantized.tflite", mode=mode, calibration=data)
    unseen = [np.arange(48, 64).reshape(4, 4)]
    for kernels in judge.judges(DEFAULT_KERNELS):
        assert sqnr_db(table[48:], interpret(result.path, unseen, kernels)[0]) > rounding_db(8, 2)


@pytest.mark.parametrize("mode", ["int8", "dynamic-range", "weight-only"])
def test_lstm(tmp_path, mode):
    result, decibels = quantized_and_sqnr(lstm(), tmp_path, [normal(8, 5, 8)], mode=mode, min_elements=100)
    assert RECURRENT_DB <= decibels < 100
    assert (("UNIDIRECTIONAL_SEQUENCE_LSTM", "int8") in operators(result.path)) == (mode == "int8")


@pytest.mark.parametrize("mode", ["int8", "int16x8"])
def test_a_streaming_model_keeps_its_state_in_integers(tmp_path, mode):
    result, decibels = quantized_and_sqnr(STREAMING, tmp_path, [normal(8, 1, 1, 8)], mode=mode, strict=True)
    assert decibels >= INT8_DB
    assert kinds_in(result.path, "float32") == set()


def test_a_loop_body_is_quantised(tmp_path):
    result, decibels = quantized_and_sqnr(LOOP, tmp_path, [normal(8, 8)])
    assert decibels >= RECURRENT_DB
    assert kinds_in(result.path, "int8") == {"FULLY_CONNECTED", "TANH"}


def test_a_bias_too_large_for_its_scale_widens_the_weights(tmp_path):
    text = "%x = input f32[1,2]\n%y = fully_connected %x, f32[2,2](1,-1,1e-9,1e-9), [0.5,3.0]\noutput %y\n"
    assert quantized_and_sqnr(text, tmp_path, [normal(8, 2)])[1] >= rounding_db(8, 3)


@pytest.mark.parametrize(
    ("mode", "io"), [("int8", "int8"), ("int8", "uint8"), ("int16x8", "int16"), ("int16x8", "uint8")]
)
def test_integer_inputs_and_outputs_keep_their_names(tmp_path, mode, io):
    text = "%x = input f32[1,8]\n%u = input f32[1,8]\n%y = add %x, %u\n%z = sin %u\noutput %y, %z\n"
    text += 'signature "call" inputs(left=%x, right=%u) outputs(sum=%y, sine=%z)\n'
    result, decibels = quantized_and_sqnr(text, tmp_path, [normal(8, 8), normal(8, 8, seed=1)], mode=mode, io=io)
    for kernels in judge.judges():
        inputs, outputs, signatures = judge.interface(judge.interpreter(result.path, kernels))
        assert [entry[:2] for entry in inputs + outputs] == [(name, np.dtype(io)) for name in "xuyz"]
        assert signatures == {"call": {"inputs": ["left", "right"], "outputs": ["sine", "sum"]}}
    assert decibels >= INT8_DB
