"""Verification finds a rewrite that is wrong only on rare inputs, saves a case for it, and raises no false alarm."""

import json
import re

import numpy as np
import pytest
from harness import plugin_folder, run_report, run_tflpipe

PLUGINS = ("--plugin-path", plugin_folder("rare"), "--plugin-path", plugin_folder("wrong"))
ROW = "%x = input f32[2,8]; "
SQUARES = "%q = mul %x, %x; %t = sum %q, [-1] {keep_dims=true}; "
RELU6 = "{fused_activation_function=RELU6}"
WINDOW = "{padding=VALID, filter_width=3, filter_height=3}"
BORDER = "[[0,0],[1,1],[1,1],[0,0]]"


@pytest.fixture
def run(tmp_path):
    def run_on(text, name, *arguments, status=0):
        (tmp_path / "m.tfltext").write_text(text.replace("; ", "\n"))
        return run_report("--pass", name, "m.tfltext", *PLUGINS, *arguments, cwd=tmp_path, status=status)

    return run_on


@pytest.fixture
def respell(run):
    def run_on(text, formula, *arguments, status=0):
        lines = f"respell.lines={json.dumps(formula.split('; '))}"
        return run(text + "; output %y", "respell", "--set", lines, *arguments, status=status)

    return run_on


def saved_case(folder, report):
    """The graph and the inputs of the case, which the error must name and `tflpipe test` must fail on."""
    assert "m.failure.case" in report["error"]
    assert "out/m.failure.case" in report["products"]
    result = run_tflpipe("test", "out/m.failure.case", *PLUGINS, cwd=folder, status=4)
    assert "changed" in result.stdout
    graph, given = (folder / "out/m.failure.case").read_text().split("# agrees on\n")
    operators = [word for word in re.findall(r"^%.* = (\w+)", graph, re.M) if word not in ("input", "const")]
    return operators, [np.array(values.split(","), float) for values in re.findall(r"\((.*)\)", given)]


# The pass, the operators from %x to %y, and what is true of any input that shows the mistake.
MISTAKES = [
    ("relu-to-20", "%y = relu %x", lambda x: x.size == 1 and x[0] > 20),
    ("relu-to-50", "%y = relu %x", lambda x: x.size == 1 and x[0] > 50),
    ("drop-minimum", "%y = minimum %x, 50.0", lambda x: x.size == 1 and x[0] > 50),
    ("search-from-the-end", "%y = arg_max %x, -1", lambda x: np.unique(x).size < x.size),
    ("cancel-division", "%y = div %x, %x", lambda x: list(x) == [0]),
    ("spell-softmax", "%y = softmax %x", lambda x: abs(x).max() > 87),
    ("drop-epsilon", SQUARES + "%e = add %t, 0.000001; %r = rsqrt %e; %y = mul %x, %r", lambda x: abs(x).min() < 0.1),
]


@pytest.mark.parametrize(("name", "operators", "shows"), MISTAKES, ids=[each[0] for each in MISTAKES])
def test_a_rare_mistake_is_caught_alone_and_inside_a_network(run, tmp_path, name, operators, shows):
    layers = (
        "%in = input f32[1,24,24,3]; %c = conv_2d %in, f32[8,3,3,3], f32[8] {stride_h=2, stride_w=2}; "
        "%s = mul %c, 0.1; %p = average_pool_2d %s {filter_width=3, filter_height=3}; %x = add %p, f32[8]; "
    )
    head = (
        "; %f = cast %y : f32[1,12,12]; %z = neg %f" if "arg_max" in operators else "; %z = conv_2d %y, f32[4,3,3,8], _"
    )
    for text in (ROW + operators + "; output %y", layers + operators + head + "; output %z"):
        assert run(text, name, "--set", "verify.hunt=false")["verification"]["status"] == "passed"
        kept, inputs = saved_case(tmp_path, run(text, name, status=4))
        assert len(kept) <= 2 and "conv_2d" not in kept
        assert len(inputs) == 1 and inputs[0].size <= 16 and shows(inputs[0])


# The old graph, and a new formula for one of its tensors.
SLIPS = {
    "a fused clamp is dropped": (
        ROW + "%y = div %x, 255.0 {fused_activation_function=RELU_N1_TO_1}",
        "%y = div %x, 255.0",
    ),
    "RELU6 for RELU behind a layer": (
        ROW + "%y = fully_connected %x, f32[2,8](0.02), _ {fused_activation_function=RELU}",
        "%y = fully_connected %x, f32[2,8](0.02), _ " + RELU6,
    ),
    "a very high clamp is dropped": (ROW + "%y = minimum %x, 1000000000.0", "%y = mul %x, 1.0"),
    "< for <=": (ROW + "%y = less_equal %x, 0.37", "%y = less %x, 0.37"),
    "< for <= in one channel each": (
        "%x = input f32[1,3]; %y = less_equal %x, [0.3,0.7,0.9]",
        "%y = less %x, [0.3,0.7,0.9]",
    ),
    "< for <= between two tensors": (ROW + "%z = input f32[2,8]; %y = less_equal %x, %z", "%y = less %x, %z"),
    "a threshold has moved a little": (ROW + "%y = greater %x, 20.0", "%y = greater %x, 20.01"),
    "halves round up": (ROW + "%y = round %x", "%h = add %x, 0.5; %y = floor %h"),
    "CEIL is FLOOR plus 1": (ROW + "%y = ceil %x", "%f = floor %x; %y = add %f, 1.0"),
    "SIGN as a quotient": (ROW + "%y = sign %x", "%a = abs %x; %y = div %x, %a"),
    "LOGISTIC overflows": (ROW + "%y = logistic %x", "%e = exp %x; %d = add %e, 1.0; %y = div %e, %d"),
    "LOG of SOFTMAX underflows": (ROW + "%y = log_softmax %x", "%s = softmax %x; %y = log %s"),
    "another epsilon": (ROW + SQUARES + "%e = add %t, 0.00001; %y = rsqrt %e", "%e = add %t, 0.000001"),
    "a floor before LOG is lost": (
        ROW + SQUARES + "%m = maximum %t, 0.000001; %y = log %m",
        "%m = relu %t",
    ),
    "another floor of the norm": (
        ROW + SQUARES + "%r = sqrt %t; %m = maximum %r, 0.001; %y = div %x, %m",
        "%y = l2_normalization %x",
    ),
    "a variance that cancels": (
        ROW + "%m = mean %x, [1] {keep_dims=true}; %d = squared_difference %x, %m; %y = mean %d, [1] {keep_dims=true}",
        "%q = square %x; %a = mean %q, [1] {keep_dims=true}; %b = square %m; %y = sub %a, %b",
    ),
    "padding wins the maximum": (
        f"%x = input f32[1,6,6,2]; %p = padv2 %x, {BORDER}, -10000.0; %y = max_pool_2d %p {WINDOW}",
        "%y = max_pool_2d %x {filter_width=3, filter_height=3}",
    ),
    "an integer overflows": ("%x = input i32[4]; %y = floor_div %x, 2", "%m = mul %x, 256; %y = floor_div %m, 512"),
    "an integer is negative": ("%x = input i32[4]; %y = floor_div %x, 2", "%y = div %x, 2"),
    "one 8-bit value": (
        "%x = input i8[1]<0.5,0>; %y = equal %x, i8[]<0.5,0>(77)",
        "%y = not_equal %x, %x",
    ),
    "one pair of 8-bit values": (
        "%x = input i8[2]; %z = input i8[2]; %a = equal %x, i8[](77); %b = equal %z, i8[](-19); "
        "%y = logical_and %a, %b",
        "%c = less %x, %x; %d = less %z, %z; %y = logical_and %c, %d",
    ),
    "behind a DEQUANTIZE": (
        "%i = input i8[1,2]<0.5,0>; %x = dequantize %i; %y = greater %x, 31.5",
        "%y = greater_equal %x, 31.5",
    ),
    "in a branch": (
        ROW + "%c = input bool[]; %y = if %c, %x {then_subgraph_index=1, else_subgraph_index=1} : f32[2,8]; "
        "output %y; graph 1; %x = input f32[2,8]; %y = minimum %x, 50.0",
        "%y = mul %x, 1.0",
    ),
    "at a dynamic size": (
        "%x = input f32[1,?]; %y = arg_max %x, 1",
        "%m = minimum %x, 90.0; %y = arg_max %m, 1",
    ),
}


@pytest.mark.parametrize(("graph", "formula"), SLIPS.values(), ids=SLIPS)
def test_a_slip_that_noise_misses_is_caught(respell, tmp_path, graph, formula):
    respell(graph, formula, "--set", "verify.hunt=false")
    saved_case(tmp_path, respell(graph, formula, status=4))


BELOW_50 = {
    "TANH": "%x = tanh %i",
    "a fused clamp": "%x = fully_connected %i, f32[8,8], _ " + RELU6,
    "a scaled LOGISTIC": "%l = logistic %i; %x = mul %l, 50.0",
    "moves": "%r = relu6 %i; %t = transpose %r, [1,0]; %p = pad %t, [[1,1],[0,0]]; %x = concatenation %p, %p",
    "a sum of eight RELU6": "%r = relu6 %i; %x = sum %r, [1]",
    "small weights": "%t = tanh %i; %x = fully_connected %t, f32[4,8](6), f32[4](2)",
    "SOFTMAX": "%s = softmax %i; %t = sum %s, [1]; %x = mul %t, 49.0",
    "a quantised type": "%q = quantize %i : i8[2,8]<0.25,0>; %x = dequantize %q",
    "a difference from the maximum": "%t = reduce_max %i, [1] {keep_dims=true}; %x = sub %i, %t",
    "a product with its own negative": "%n = neg %i; %x = mul %i, %n",
}


@pytest.mark.parametrize("start", BELOW_50.values(), ids=BELOW_50)
def test_values_that_never_arrive_raise_no_alarm(run, start):
    text = f"%i = input f32[2,8]; {start}; %m = minimum %x, 50.0; %y = neg %m; output %y"
    hunt = run(text, "drop-minimum")["verification"]["hunt"]
    assert (hunt["regions"], hunt["differ_harmlessly"]) == (1, 1)


def test_values_that_only_just_arrive_are_found(run):
    text = "%i = input f32[2,8]; %t = tanh %i; %x = fully_connected %t, f32[4,8](6), f32[4](2.1); "
    run(text + "%m = minimum %x, 50.0; %y = neg %m; output %y", "drop-minimum", status=4)


RIGHT = {
    "never zero": (ROW + "%a = abs %x; %p = add %a, 1.0; %d = div %p, %p; %y = mul %d, %x", "%y = mul %x, 1.0"),
    "whole already": (ROW + "%f = floor %x; %s = add %f, 2.0; %y = ceil %s", "%y = round %s"),
    "normalised already": (
        ROW + "%s = softmax %x; %t = sum %s, [1] {keep_dims=true}; %y = div %s, %t",
        "%y = mul %s, 1.0",
    ),
    "one is never below the other": (ROW + "%r = relu %x; %m = maximum %r, %x; %y = add %m, %x", "%y = add %r, %x"),
    "equal layers": (
        ROW + "%w = const f32[8,8]; %a = fully_connected %x, %w, _; %b = fully_connected %x, %w, _; %y = add %a, %b",
        "%y = add %a, %a",
    ),
    "a dead channel": (
        ROW + "%d = fully_connected %x, f32[2,8](0,0,0,0,0,0,0,0,1,1,1,1,1,1,1,1), _; %y = mul %d, [3.0,2.0]",
        "%y = mul %d, 2.0",
    ),
    "terms that cancel": (ROW + "%a = add %x, 100.1; %y = add %a, -0.3", "%y = add %x, 99.8"),
    "a threshold behind a product": (ROW + "%m = mul %x, 0.1; %y = greater %m, 0.7", "%y = greater %x, 7.0"),
    "a rounded reciprocal before a jump": (
        ROW + "%d = div %x, 41.0; %y = floor %d",
        "%m = mul %x, 0.024390243; %y = floor %m",
    ),
    "an absolute error near zero": (
        ROW + "%y = tanh %x",
        "%d = mul %x, 2.0; %l = logistic %d; %m = mul %l, 2.0; %y = sub %m, 1.0",
    ),
    "an overflow is mended": (
        ROW + "%e = exp %x; %t = sum %e, [1] {keep_dims=true}; %y = div %e, %t",
        "%y = softmax %x",
    ),
    "an underflow is mended": (
        "%x = input f32[64,8]; %e = exp %x; %t = sum %e, [1] {keep_dims=true}; %s = div %e, %t; %y = sqrt %s",
        "%s = softmax %x",
    ),
    "the reader hides it": (ROW + "%m = minimum %x, 50.0; %y = relu6 %m", "%y = relu6 %x"),
}


@pytest.mark.parametrize(("graph", "formula"), RIGHT.values(), ids=RIGHT)
def test_a_right_rewrite_passes(respell, graph, formula):
    verification = respell(graph, formula)["verification"]
    assert (verification["status"], verification["hunt"]["tried"]) == ("passed", 1)


LEVELS = "[0.1,0.2,0.3,0.4,0.6,0.7,0.8,0.9]"
# The old operators, a spelling that is wrong on a tie, and one that is right.
TIES = {
    "a difference": ("%s = sub %x, 0.3; %y = greater %s, 0.0", "%y = greater_equal %x, 0.3", "%y = greater %x, 0.3"),
    "LOGISTIC": ("%s = logistic %x; %y = greater %s, 0.5", "%y = greater_equal %x, 0.0", "%y = greater %x, 0.0"),
    "halves": ("%s = add %x, 0.5; %y = floor %s", "%y = round %x", "%h = sub %x, -0.5; %y = floor %h"),
    "halves behind a scale": (
        "%s = mul %x, 4.0; %y = round %s",
        "%t = mul %x, 4.0; %h = add %t, 0.5; %y = floor %h",
        "%t = div %x, 0.25; %y = round %t",
    ),
    "a threshold for each channel": (
        f"%s = sub %x, {LEVELS}; %y = greater %s, 0.0",
        f"%y = greater_equal %x, {LEVELS}",
        f"%y = greater %x, {LEVELS}",
    ),
    "a search": (
        "%s = mul %x, 0.5; %y = arg_max %s, 1 {output_type=INT32}",
        "%r = reverse_v2 %x, [1]; %p = arg_max %r, 1 {output_type=INT32}; %y = sub 7, %p",
        "%y = arg_max %x, 1 {output_type=INT32}",
    ),
}


@pytest.mark.parametrize(("operators", "wrong", "right"), TIES.values(), ids=TIES)
@pytest.mark.parametrize("name", ["respell-exactly", "respell"])
def test_arithmetic_that_does_not_round_excuses_no_answer_to_a_tie(run, name, operators, wrong, right):
    for formula, status in (wrong, 4), (right, 0):
        lines = f"{name}.lines={json.dumps(formula.split('; '))}"
        run(ROW + operators + "; output %y", name, "--set", lines, status=status)


# SOFTMAX makes ties of its lowest values only.
@pytest.mark.parametrize(
    ("search", "function", "status"),
    [("arg_max", "tanh", 4), ("arg_min", "tanh", 4), ("arg_max", "logistic", 4), ("arg_max", "softmax", 0)],
)
def test_a_search_may_not_skip_a_function_that_saturates(run, search, function, status):
    text = f"{ROW}%s = mul %x, 0.2; %f = {function} %s; %y = {search} %f, 1; output %y"
    run(text, "respell-exactly", "--set", f'respell-exactly.lines=["%y = {search} %x, 1"]', status=status)


NORM = (
    "; %m = mean %s, [2] {keep_dims=true}; %d = sub %s, %m; %q = square %d; %v = mean %q, [2] {keep_dims=true}; "
    "%e = add %v, 0.000001; %r = sqrt %e; %y = div %d, %r; output %y"
)
TOKENS = "%i = input f32[1,5,8]; %w = const f32[8,8]; "
DENSE = "%w, _ {keep_num_dims=true}"
# The operators that lead to a layer norm, and whether a flat row can arrive there.
STREAMS = {
    "positions": ("%s = add %i, f32[1,5,8]", True),
    "a class token": (
        "%t = transpose %i, [0,2,1]; %c = concatenation f32[1,1,5], %t {axis=1}; %s = sub f32[1,9,5], %c",
        True,
    ),
    "a residual": (
        f"%k = input i32[1,5]; %g = gather f32[9,8], %k; %l = fully_connected %i, {DENSE}; %s = add %g, %l",
        True,
    ),
    "too weak to cancel": (f"%t = tanh %i; %s = add %t, f32[1,5,8]({','.join(['0,3'] * 20)})", False),
}


@pytest.mark.parametrize(("operators", "arrives"), STREAMS.values(), ids=STREAMS)
def test_one_term_of_a_sum_can_cancel_the_others(run, operators, arrives):
    text = TOKENS + operators + NORM
    run(text, "drop-epsilon", "--set", "verify.hunt=false")
    run(text, "drop-epsilon", status=4 if arrives else 0)


@pytest.mark.parametrize(("size", "stride"), [(8, 1), (8, 2), (9, 2)])
@pytest.mark.parametrize(("limit", "status"), [(50, 4), (90, 0)])
def test_a_layer_is_driven_to_the_end_of_its_range(respell, size, stride, limit, status):
    # The 144 weights of a filter have a mean size of 0.4, so it can give about 58, but gives about 6 on noise.
    options = f"{{stride_h={stride}, stride_w={stride}, fused_activation_function=RELU}}"
    layer = f"%w = const f32[4,3,3,16]; %y = conv_2d %t, %w, _ {options}"
    clamped = layer.replace("%y", "%c") + f"; %y = minimum %c, {limit}.0"
    respell(f"%x = input f32[1,{size},{size},16]; %t = tanh %x; {layer}", clamped, status=status)


def quantised_layer(source, activation, scale):
    options = f"{{fused_activation_function={activation}}}"
    shape = {"%x": "[1,4,4,32]", "%z": "[1,128,128,32]"}[source]
    return f"conv_2d {source}, i8[32,3,3,16]<0.01,0>(1), i32[32]<0.0005,0>(0) {options} : i8{shape}<{scale},-128>"


# A cheap region %c that is rewritten rightly, and a dear one %y of the same operators that is not.
ONE_OF_A_KIND = {
    "thresholds by channel": (
        "%x = input f32[1,2]; %z = input f32[1024,1024,2]; %c = minimum %x, [50.0,60.0]; %y = minimum %z, [50.0,60.0]",
        "%c = minimum %x, [50.0,60.0]; --; %y = minimum %z, [50.0,70.0]",
    ),
    "a clamp that only one scale makes idle": (
        "%x = input i8[1,4,4,16]<0.05,0>; %z = input i8[1,128,128,16]<0.05,0>; "
        f"%c = {quantised_layer('%x', 'RELU', 0.02)}; %y = {quantised_layer('%z', 'RELU', 0.04)}",
        f"%c = {quantised_layer('%x', 'RELU6', 0.02)}; --; %y = {quantised_layer('%z', 'RELU6', 0.04)}",
    ),
    "rows of one element": (
        "%x = input f32[4,1]; %z = input f32[500000,4]; %c = arg_max %x, 1; %y = arg_max %z, 1",
        "%l = minimum %x, 50.0; %c = arg_max %l, 1; --; %m = minimum %z, 50.0; %y = arg_max %m, 1",
    ),
}


@pytest.mark.parametrize(("graph", "formulas"), ONE_OF_A_KIND.values(), ids=ONE_OF_A_KIND)
def test_a_cheap_region_does_not_stand_for_one_with_other_edges(respell, graph, formulas):
    respell(graph + "; output %c", formulas, "--set", "verify.hunt=false")
    assert "'y' changed" in respell(graph + "; output %c", formulas, status=4)["error"]


@pytest.mark.parametrize("start", ["%s = mul %x, 0.0001", "%r = sqrt %n; %s = mul %r, 0.000000001"])
def test_the_rounding_of_ordinary_terms_is_no_fault_in_a_tiny_result(respell, start):
    graph = f"{ROW}%n = sin %x; {start}; %y = tanh %s"
    spelled = "%d = mul %s, 2.0; %l = logistic %d; %m = mul %l, 2.0; %y = sub %m, "
    assert respell(graph, spelled + "1.0")["verification"]["status"] == "passed"
    respell(graph, spelled + "1.00002", status=4)


def test_the_tail_of_gelu_is_rounding_even_before_a_power(run, tmp_path):
    (tmp_path / "plain.yaml").write_text("operators: {ADD: , MUL: , MINIMUM: , LOGISTIC: , POW: }")
    text = "%x = input f32[64,64]; %g = gelu %x; %y = pow %g, 3.0; output %y"
    hunt = run(text, "legalize", "--set", "legalize.target=plain.yaml")["verification"]["hunt"]
    assert hunt["tried"] == 1


def test_the_report_says_what_was_tried(run, respell):
    hunt = run(ROW + "%y = relu %x; output %y", "select-positive")["verification"]["hunt"]
    assert (hunt["regions"], hunt["tried"], hunt["not_tried"]) == (1, 1, 0)
    assert {"zeros", "ties", "large values", "tiny values"} < set(hunt["inputs"])
    bytes_added = "%x = input i8[3]<0.1,0>; %z = input i8[3]<0.2,5>; %y = add %x, %z"
    assert respell(bytes_added, "%y = add %z, %x : i8[3]<0.1,0>")["verification"]["hunt"]["on_all_values"] == 1


def test_a_case_holds_the_users_sample_if_only_that_shows_the_fault(respell, tmp_path):
    np.save(tmp_path / "x.npy", np.array([[1, 2], [7, 1234.5]], np.float32))
    bump = "%d = sub %x, 1000.0; %e = sub %d, 234.0; %s = square %e; %n = neg %s; %b = exp %n; %y = add %x, %b"
    report = respell("%x = input f32[1,2]; %y = mul %x, 1.0", bump, "--set", "verify.data=x.npy", status=4)
    assert list(saved_case(tmp_path, report)[1][0]) == [0, 1234.5]


def test_a_case_passes_once_the_pass_is_mended_and_goes_with_its_report(run, tmp_path):
    text = ROW + "%y = relu %x; output %y"
    run(text, "select-positive")
    run(text, "relu-to-20", status=4)
    case = tmp_path / "out/m.failure.case"
    assert (tmp_path / "out/m.tflite").exists()
    (tmp_path / "mended.case").write_text(case.read_text().replace("pass: relu-to-20", "pass: select-positive"))
    run_tflpipe("test", "mended.case", *PLUGINS, cwd=tmp_path)
    run(text, "select-positive")
    assert not case.exists()


def test_a_size_that_a_pass_has_fixed_is_not_varied(run):
    text = "%x = input f32[?,6]; %s = shape %x; %r = relu %x; %a = reshape %r, %s : f32[?,6]; %y = gelu %a; output %y"
    assert run(text, "legalize", "--set", "legalize.target=gpu")["verification"]["status"] == "passed"


def test_a_text_case_is_hunted_too(tmp_path):
    (tmp_path / "a.case").write_text("# pass: relu-to-50\n%x = input f32[4]\n%y = relu %x\noutput %y\n# changes\n")
    assert "large values" in run_tflpipe("test", "a.case", *PLUGINS, cwd=tmp_path, status=4).stdout
