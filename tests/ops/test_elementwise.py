"""Elementwise kernels against TensorFlow."""

from itertools import product

import numpy as np
import pytest
from judge import Type
from ops.one_operator import QUANTIZED, Case, Given, check_cases, data, integers, quant

pytestmark = pytest.mark.judge

SHAPE_PAIRS = [
    ((2, 3, 4, 45), (2, 3, 4, 45)),
    ((2, 3, 4, 5), (5,)),
    ((), (3, 7)),
    ((2, 1, 4, 1), (3, 1, 5)),
    ((2, 3, 1, 2, 3), (1, 3, 4, 1, 1)),
    ((2, 0, 3), (1, 3)),
]
ACTIVATIONS = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]
FLOAT = Type("float32")
BOOL = Type("bool")


def wide_floats(low=-9, high=9):
    return Given(np.linspace(low, high, 721, dtype=np.float32).reshape(7, 103))


def every_value(dtype, scale, zero_point=0, least=None):
    limits = np.iinfo(dtype)
    values = np.arange(limits.min if least is None else least, limits.max + 1)
    return Given(values.astype(dtype), quant(dtype, scale, zero_point))


def float_arithmetic():
    for kind, (a, b) in product(["ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM"], SHAPE_PAIRS):
        yield Case(kind, [data("float32", *a), data("float32", *b)], FLOAT)
    for kind, (a, b) in product(["SQUARED_DIFFERENCE", "PRELU", "FLOOR_DIV", "FLOOR_MOD"], SHAPE_PAIRS[:2]):
        yield Case(kind, [data("float32", *a), data("float32", *b)], FLOAT)
    for kind, activation in product(["ADD", "SUB", "MUL", "DIV"], ACTIVATIONS[1:]):
        yield Case(kind, [wide_floats(), data("float32", 103)], FLOAT, fused_activation_function=activation)
    yield Case("POW", [wide_floats(0.1, 3), data("float32", 7, 1)], FLOAT)
    yield Case("ATAN2", [data("float32", 4, 5)] * 2, FLOAT)
    yield Case("ADD_N", [data("float32", 4, 5)] * 3, FLOAT)


def integer_arithmetic():
    divisors = Given(np.array([-7, -2, -1, 1, 3], np.int32))
    for kind in ["ADD", "SUB", "MUL", "DIV", "FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]:
        yield Case(kind, [integers("int32", 20, 5), divisors], Type("int32"))
    for kind in ["ADD", "SUB", "MUL", "FLOOR_MOD", "MAXIMUM"]:
        yield Case(kind, [integers("int64", 9, 1, low=-(2**40), high=2**40), np.array([-7, 99])], Type("int64"))
    for kind, activation in product(["ADD", "MUL"], ACTIVATIONS[1:]):
        yield Case(kind, [integers("int32", 20, 5), divisors], Type("int32"), fused_activation_function=activation)
    yield Case("POW", [integers("int32", 8, 1, low=-5, high=5), [1, 2, 5]], Type("int32"))
    yield Case("ADD_N", [integers("int32", 4, 5)] * 3, Type("int32"))
    for kind, dtype in product(["BITWISE_XOR", "RIGHT_SHIFT"], ["int8", "uint16", "int32"]):
        yield Case(kind, [integers(dtype, 9, 1, high=120), integers(dtype, 6, low=0, high=7)], Type(dtype))
    for kind, dtype in [("ABS", "int32"), ("ABS", "int16"), ("NEG", "int32"), ("NEG", "int64"), ("SIGN", "int32")]:
        yield Case(kind, [integers(dtype, 50)], Type(dtype))


def quantized_arithmetic():
    for dtype, (index, (a, b)) in product(QUANTIZED, enumerate(SHAPE_PAIRS[:4])):
        operands = [data(dtype, *a, scale=0.031), data(dtype, *b, scale=0.017, zero_point=40)]
        options = {"fused_activation_function": ACTIVATIONS[index]}
        result = data(dtype, scale=0.043, zero_point=-20)
        yield Case("ADD", operands, result, pot_scale_int16=False, **options)
        yield Case("SUB", operands, result, int(dtype == "int16"), pot_scale_int16=False, **options)
        yield Case("MUL", operands, result, int(dtype == "int16"), **options)
        for kind in ["MAXIMUM", "MINIMUM"]:
            yield Case(kind, [data(dtype, *a), data(dtype, *b)], data(dtype))
        if dtype == "int8":
            yield Case("SQUARED_DIFFERENCE", operands, data(dtype, scale=0.11, zero_point=-128))
        if dtype != "int16" and index < 2:
            yield Case("PRELU", operands, result)
    divisors = Given(np.array([[1], [90], [127], [129], [140], [255]], np.uint8), (0.02, 128))
    yield Case("DIV", [every_value("uint8", 0.05, 7), divisors], data("uint8", scale=0.01))


def float_functions():
    plain = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN"
    for kind in [*plain.split(), "SQUARE", "TANH", "ZEROS_LIKE"]:
        yield Case(kind, [wide_floats()], FLOAT)
    for kind in ["LOG", "SQRT", "RSQRT"]:
        yield Case(kind, [wide_floats(-1, 17)], FLOAT)
    for kind in ["LOGISTIC", "TANH", "RELU6"]:
        yield Case(kind, [Given(np.array([-1e30, -200, -90, 0, 90, 200, 1e30], np.float32))], FLOAT)
        yield Case(kind, [data("float32", 2, 0)], FLOAT)
    for approximate in [False, True]:
        yield Case("GELU", [wide_floats()], FLOAT, approximate=approximate)
    for alpha in [0.2, -1.5]:
        yield Case("LEAKY_RELU", [wide_floats()], FLOAT, alpha=alpha)
    yield Case("BUCKETIZE", [wide_floats()], Type("int32"), boundaries=[-3.0, 0.0, 4.5])
    yield Case("FAKE_QUANT", [wide_floats()], FLOAT, min=-2.3, max=5.1, num_bits=6)


def quantized_functions():
    def cases(kind, dtypes, result=(0.031, -9), scales=(0.013, 0.07), steps=0, **options):
        for dtype, scale in product(dtypes, scales):
            output = Type(dtype, (), quant(dtype, *result))
            yield Case(kind, [every_value(dtype, scale, 11)], output, steps, **options)

    for kind in ["RELU", "RELU6"]:
        yield from cases(kind, QUANTIZED)
    for kind in ["RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH"]:
        yield from cases(kind, ["int8", "uint8"])
    yield from cases("HARD_SWISH", ["int8"], (0.4, -100), scales=[0.004, 0.9])
    yield from cases("LEAKY_RELU", QUANTIZED, alpha=0.3)
    yield from cases("ELU", ["int8"])
    yield from cases("GELU", ["int8", "uint8"], approximate=False)
    yield from cases("GELU", ["int8"], approximate=True)
    for kind in ["ABS", "EXP", "LOG"]:
        yield from cases(kind, ["int8", "int16"])
    # In int8, TFLite Micro computes these two in fixed point, and LiteRT in floats.
    for dtype, steps in [("int8", 1), ("uint8", 0)]:
        yield from cases("LOGISTIC", [dtype], (1 / 256, -128), steps=steps)
        yield from cases("TANH", [dtype], (1 / 128, 0), steps=steps)
    for kind in ["LOGISTIC", "TANH"]:
        yield from cases(kind, ["int16"], (1 / 128, 0), scales=[0.013, 0.2, 1 / 16, 1 / 8])
    yield Case("RSQRT", [every_value("int8", 0.02, -128)], data("int8", scale=0.03, zero_point=-128))
    yield Case("RSQRT", [every_value("int16", 0.02, least=0)], data("int16", scale=0.1))


def comparisons():
    kinds = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    special = np.array([np.nan, -np.inf, -0.0, 0, 1], np.float32)
    for kind in kinds:
        yield Case(kind, [Given(special[:, None]), special], BOOL)
        for dtype in ["int32", "int64"]:
            yield Case(kind, [integers(dtype, 9, 1, low=-3, high=3), integers(dtype, 7, low=-3, high=3)], BOOL)
        for dtype in ["int8", "uint8"]:
            yield Case(kind, [data(dtype, 60, 1, scale=0.002), data(dtype, 50, scale=0.003, zero_point=9)], BOOL)
    for kind in ["LOGICAL_AND", "LOGICAL_OR", "EQUAL"]:
        yield Case(kind, [Type("bool", (6, 1)), Type("bool", (7,))], BOOL)
    yield Case("LOGICAL_NOT", [Type("bool", (9,))], BOOL)
    for dtype in ["float32", "int8", "int64"]:
        for condition in [(5, 3), (5,), ()]:
            yield Case("SELECT", [Type("bool", condition), data(dtype, 5, 3), data(dtype, 5, 3)], data(dtype))
        yield Case("SELECT_V2", [Type("bool", (4, 1, 3)), data(dtype, 5, 1), data(dtype)], data(dtype))


def conversions():
    halves = Given(np.arange(-700, 700, dtype=np.float32) / 8)
    for dtype in QUANTIZED:
        yield Case("QUANTIZE", [wide_floats()], data(dtype))
        yield Case("QUANTIZE", [halves], data(dtype, scale=0.25))
        yield Case("DEQUANTIZE", [every_value(dtype, 0.37, 5)], FLOAT)
    for source, target in [*product(["int8", "uint8"], repeat=2), ("int16", "int8"), ("int16", "int16")]:
        yield Case("QUANTIZE", [every_value(source, 0.05, 4)], data(target, scale=0.037))
    yield Case("QUANTIZE", [every_value("int16", 0.05)], Type("int32", (), (1e-5, 0)))
    yield Case("QUANTIZE", [Given(integers("int32", 99, high=10**6).values, (1e-5, 0))], data("int16"))
    per_axis = ([0.1, 0.02, 0.3], [0, 5, -9], 1)
    yield Case("QUANTIZE", [data("float32", 4, 3, 5)], Type("int8", (4, 3, 5), per_axis))
    yield Case("DEQUANTIZE", [Type("int8", (4, 3, 5), per_axis)], FLOAT)
    yield Case("DEQUANTIZE", [Type("float16", (40,))], FLOAT)

    dtypes = ["float32", "int32", "int64", "uint8", "int8", "bool"]
    for source, target in [
        *product(dtypes, dtypes),
        ("float32", "float16"),
        ("float64", "int32"),
        ("int32", "float64"),
    ]:
        yield Case("CAST", [Given(np.linspace(0, 99, 41).astype(source))], Type(target))
    yield Case("CAST", [wide_floats()], Type("int32"))
    for target in ["uint8", "int16", "int32"]:
        yield Case("CAST", [Given(np.array([256.5, -1.5, 300, 4e4, -4e4, 3e9, -3e9], np.float32))], Type(target))
    yield Case("CAST", [integers("int32", 50, low=-999, high=999)], Type("int8"))
    yield Case("CAST", [wide_floats()], Type("complex64"))
    for source, target, shape in [("float32", "int32", (3,)), ("int32", "uint8", (3,)), ("int16", "int32", (3, 2))]:
        yield Case("BITCAST", [Type(source, shape)], Type(target))


def spectra():
    for shape, size in [((3, 1, 400), [1, 512]), ((2, 5, 9), [4, 16]), ((8, 8), [8, 4])]:
        yield Case("RFFT2D", [data("float32", *shape), size], Type("complex64"))
    z = Given(np.array([3 + 4j, -1j, 0, -2.5 + 0.1j], np.complex64))
    for kind in ["REAL", "IMAG", "COMPLEX_ABS", "CAST"]:
        yield Case(kind, [z], FLOAT)


@pytest.mark.parametrize(
    "cases",
    [
        float_arithmetic,
        integer_arithmetic,
        quantized_arithmetic,
        float_functions,
        quantized_functions,
        comparisons,
        conversions,
        spectra,
    ],
)
def test_kernels_agree_with_tensorflow(cases, tmp_path):
    check_cases(cases(), tmp_path)
