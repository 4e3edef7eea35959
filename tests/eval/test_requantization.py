"""How integer layers round and saturate, to the bit, against arithmetic on fractions."""

import math
from fractions import Fraction

import judge
import numpy as np
import pytest
from eval.numpy_net import NumpyNet
from judge import Type

HALF = Fraction(1, 2)
EVERY_INT8 = np.arange(-128, 128, dtype=np.int8)


def half_away_from_zero(value):
    return math.floor(abs(value) + HALF) * (1 if value > 0 else -1)


def rescaled(total, factor):
    """gemmlowp's scheme, which both runtimes use. The factor is a fraction of 31 bits times a power of two. The
    product with the fraction rounds half up, and the shift to the right then rounds half away from zero."""
    fraction, exponent = math.frexp(factor)
    product = total * 2 ** max(exponent, 0) * Fraction(half_away_from_zero(Fraction(fraction) * 2**31), 2**31)
    return half_away_from_zero(Fraction(math.floor(product + HALF), 2 ** max(-exponent, 0)))


def evaluated(net, folder, values):
    return judge.run_evaluator(net.save(folder / "m"), [values])[0].ravel().tolist()


# Powers of two make ties, a factor over 1 shifts to the left, and the others make the two roundings differ from one.
@pytest.mark.parametrize("factor", [0.5, 0.125, 0.3, 0.0123, 1.7])
@pytest.mark.parametrize("kind", ["FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D"])
def test_a_sum_is_rounded_twice_and_saturated(kind, factor, tmp_path):
    # Eleven channels fill a vector of eight and leave a rest.
    weights, biases, net = range(-5, 6), range(-40, 70, 10), NumpyNet()
    shape = {"FULLY_CONNECTED": [11, 1], "CONV_2D": [11, 1, 1, 1], "DEPTHWISE_CONV_2D": [1, 1, 1, 11]}[kind]
    operands = [
        net.input("int8", [1, 16, 16, 1], (0.5, 3)),
        net.constant(np.reshape(weights, shape), "int8", (factor, 0)),
        net.constant(biases, "int32", (factor / 2, 0)),
    ]
    options = {"depth_multiplier": 11} if kind == "DEPTHWISE_CONV_2D" else {}
    net.output(net.op(kind, operands, Type("int8", [], (0.5, -7)), **options))
    sums = [(x - 3) * weight + bias for x in EVERY_INT8.tolist() for weight, bias in zip(weights, biases, strict=True)]
    expected = np.clip([rescaled(total, float(np.float32(factor))) - 7 for total in sums], -128, 127)
    assert evaluated(net, tmp_path, EVERY_INT8.reshape(1, 16, 16, 1)) == expected.tolist()


def test_a_sum_of_int16_values_may_pass_32_bits(tmp_path):
    depth, net = 2048, NumpyNet()
    operands = [net.input("int16", [2, depth], (1, 0)), net.constant(np.full([1, depth], 127), "int8", (1, 0))]
    operands.append(net.constant([2**33], "int64", (1, 0)))
    net.output(net.op("FULLY_CONNECTED", operands, Type("int16", [], (2**20, 0))))
    rows = [32767, -32768]
    expected = [math.floor(Fraction(x * 127 * depth + 2**33, 2**20) + HALF) for x in rows]
    assert evaluated(net, tmp_path, np.int16(rows).repeat(depth).reshape(2, depth)) == expected


def test_an_integer_average_rounds_half_away_from_zero(tmp_path):
    net, quant = NumpyNet(), (0.1, 20)
    options = {"filter_height": 1, "filter_width": 2, "padding": "VALID"}
    net.output(
        net.op("AVERAGE_POOL_2D", [net.input("int8", [1, 1, 256, 1], quant)], Type("int8", [], quant), **options)
    )
    expected = [half_away_from_zero(x + HALF) for x in range(-128, 127)]
    assert evaluated(net, tmp_path, EVERY_INT8.reshape(1, 1, 256, 1)) == expected


def test_a_dynamic_range_layer_rounds_each_row_to_8_bits(tmp_path):
    """A row's largest magnitude becomes 127, so these rows have steps of 1 and of 1/4."""
    net = NumpyNet()
    operands = [net.input("float32", [2, 3]), net.constant(2 * np.eye(3), "int8", (0.5, 0)), None]
    net.output(net.op("FULLY_CONNECTED", operands, Type()))
    rows = np.float32([[127, 0.4, -2.6], [0.4, -31.75, 0.1]])
    assert evaluated(net, tmp_path, rows) == pytest.approx([127, 0, -3, 0.5, -31.75, 0])
