"""The shipped rewrites, on seeded chains of the formulas that they match, hold under the hunt.

TFLPIPE_RANDOM_GRAPHS=5000 runs that many graphs, from the seed TFLPIPE_FIRST_SEED on.
"""

import json
import os
import random
import re

import pytest
from harness import run_tflpipe

FIRST = int(os.environ.get("TFLPIPE_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("TFLPIPE_RANDOM_GRAPHS", "100")))
SHAPE = "[1,4,4,8]"
LAST = "[3] {keep_dims=true}"
BORDER = "[[0,0],[1,1],[1,1],[0,0]]"

# Each leads from %x to %y, and keeps the shape. %z is any earlier tensor. A word in <> is drawn from CHOICES.
FORMULAS = [
    "%y = <function> %x",
    "%y = <function> %x",
    "%y = <arithmetic> %x, <constant> <fused>",
    "%y = <arithmetic> %x, <constant> <fused>",
    "%y = <commuting> <constant>, %x <fused>",
    "%y = sub <number>, %x <fused>",
    "%y = <commuting> %x, %z <fused>",
    "%y = <limit> %x, <number>",
    "%a = maximum %x, <number>; %y = minimum %a, <number>",
    "%a = mul %x, <number> <fused>; %y = maximum %x, %a",
    "%a = relu %x; %b = minimum %x, 0.0; %c = mul %b, <constant>; %y = add %a, %c <fused>",
    "%a = add %x, 3.0 <fused>; %b = relu6 %a; %c = mul %x, %b; %y = div %c, 6.0 <fused>",
    "%a = pow %x, 3.0; %b = mul %a, 0.044715; %c = add %x, %b; %d = mul %c, 0.7978845608; %e = tanh %d; "
    "%f = add %e, 1.0; %g = mul %x, %f; %y = mul %g, 0.5",
    "%a = neg %x; %b = exp %a; %c = add %b, 1.0; %y = div <dividend>, %c <fused>",
    "%a = <comparison> %x, <number>; %b = exp %x; %c = sub %b, 1.0; %y = select_v2 %a, %x, %c",
    "%a = <comparison> %x, <number>; %b = logical_not %a; %y = select_v2 %b, %x, %z",
    f"%a = exp %x; %b = sum %a, {LAST}; %y = div %a, %b <fused>",
    f"%a = reduce_max %x, {LAST}; %b = sub %x, %a <fused>; %y = <normalization> %b",
    "%a = softmax %x; %y = log %a",
    f"%a = square %x; %b = sum %a, {LAST}; %c = sqrt %b; %d = maximum %c, <epsilon>; %y = div %x, %d",
    f"%a = mean %x, {LAST}; %b = sub %x, %a; %c = square %b; %d = mean %c, {LAST}; %e = add %d, <epsilon>; "
    "%f = sqrt %e; %y = div %b, %f <fused>",
    "%a = abs %x; %b = add %a, <epsilon>; %y = pow %b, <exponent>",
    "%a = logistic %z; %b = sub 1.0, %a; %c = mul %b, %x; %d = tanh %z; %e = mul %a, %d; %y = add %c, %e <fused>",
    "%y = conv_2d %x, f32[8,1,1,8], f32[8] <fused>",
    "%y = depthwise_conv_2d %x, f32[1,3,3,8], f32[8] {depth_multiplier=1}",
    "%y = batch_matmul %x, f32[8,8]",
    f"%a = padv2 %x, {BORDER}, <fill>; %y = <pool> %a {{padding=VALID, filter_width=3, filter_height=3}}",
    f"%a = pad %x, {BORDER}; %y = conv_2d %a, f32[8,3,3,8], f32[8] {{padding=VALID}}",
    "%a = transpose %x, [0,3,1,2]; %b = <function> %a; %c = mul %b, f32[8,1,1]; %y = transpose %c, [0,2,3,1]",
    "%a, %b = split 3, %x {num_splits=2}; %c = mul %a, <number> <fused>; %d = mul %b, <number> <fused>; "
    "%y = concatenation %c, %d {axis=3}",
    "%a = quantize %x : <bytes>; %b = quantize %a : <bytes>; %y = dequantize %b",
    "%a = quantize %x : <bytes>; %b = <commuting> %a, %a <fused> : <bytes>; %c = <clamp> %b; %y = dequantize %c",
]
NUMBERS = [
    "0.0",
    "0.0",
    "0.0",
    "1.0",
    "1.0",
    "-1.0",
    "6.0",
    "0.5",
    "0.2",
    "-0.3",
    "2.0",
    "3.0",
    "20.0",
    "255.0",
    "0.001",
]
CHOICES = {
    "function": [
        "relu",
        "relu",
        "relu6",
        "relu_n1_to_1",
        "relu_0_to_1",
        "abs",
        "neg",
        "square",
        "tanh",
        "logistic",
        "elu",
        "gelu",
        "hard_swish",
        "softmax",
        "log_softmax",
        "l2_normalization",
        "floor",
        "ceil",
    ],
    "arithmetic": ["add", "sub", "mul", "mul", "div"],
    "commuting": ["add", "mul"],
    "limit": ["maximum", "minimum"],
    "clamp": ["relu", "relu6", "relu_n1_to_1"],
    "comparison": ["greater", "greater_equal"],
    "normalization": ["softmax", "log_softmax"],
    "pool": ["max_pool_2d", "max_pool_2d", "average_pool_2d"],
    "number": NUMBERS,
    "constant": [*NUMBERS[3:], *["f32[8]"] * 8],
    "dividend": ["1.0", "%x", "%z"],
    "epsilon": ["0.000001", "0.00001", "0.001"],
    "exponent": ["2.0", "0.5", "-0.5", "1.0", "3.0", "-2.0"],
    "fill": ["0.0", "0.0", "-1.0", "-100.0"],
    "fused": ["", "", "", "", *(f"{{fused_activation_function={name}}}" for name in ("RELU", "RELU6", "RELU_N1_TO_1"))],
    "bytes": [f"i8{SHAPE}<{scale},{zero}>" for scale in (0.05, 0.1) for zero in (0, -128, 3)],
}
# What is left when every function must be spelled out.
BARE_TARGET = "operators:\n" + "".join(
    f"  {name}:\n"
    for name in [
        "ADD",
        "AVERAGE_POOL_2D",
        "BATCH_MATMUL",
        "CONCATENATION",
        "CONV_2D",
        "DEPTHWISE_CONV_2D",
        "DEQUANTIZE",
        "DIV",
        "EXP",
        "FLOOR",
        "GREATER",
        "GREATER_EQUAL",
        "LOG",
        "LOGICAL_NOT",
        "MAXIMUM",
        "MAX_POOL_2D",
        "MINIMUM",
        "MUL",
        "PAD",
        "PADV2",
        "QUANTIZE",
        "REDUCE_MAX",
        "RESHAPE",
        "SELECT_V2",
        "SLICE",
        "SQRT",
        "SUM",
        "TRANSPOSE",
    ]
)


def random_graph(seed):
    draw = random.Random(seed)
    lines = [f"%y0 = input f32{SHAPE}"]
    count = draw.randint(2, 6)
    for step in range(1, count + 1):
        names = {"x": f"y{step - 1}", "z": f"y{draw.randrange(step)}"}
        text = re.sub(r"<([a-z]+)>", lambda word: draw.choice(CHOICES[word[1]]), draw.choice(FORMULAS))
        lines += re.sub(r"%(\w)", lambda label, n=names, s=step: "%" + n.get(label[1], f"{label[1]}{s}"), text).split(
            "; "
        )
    return "\n".join([*lines, f"output %y{count}\n"])


@pytest.mark.parametrize(
    "arguments",
    [
        ("--pass", "optimize"),
        ("--pass", "legalize", "--set", "legalize.target=tflite-micro"),
        ("--pass", "legalize", "--set", "legalize.target=bare.yaml"),
    ],
    ids=["optimize", "tflite-micro", "bare"],
)
def test_shipped_rewrites_hold(tmp_path, arguments):
    (tmp_path / "bare.yaml").write_text(BARE_TARGET)
    for seed in SEEDS:
        (tmp_path / f"{seed}.tfltext").write_text(random_graph(seed))
    files = [f"{seed}.tfltext" for seed in SEEDS]
    options = ("--set", "verify.require=partial", "--json", "--jobs", 1)
    result = run_tflpipe("run", *arguments, *files, *options, cwd=tmp_path, status=None)
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert {report["input"]: report["error"] for report in reports if report["error"]} == {}
    assert sum(report["verification"].get("hunt", {}).get("tried", 0) for report in reports) > len(SEEDS) / 4
