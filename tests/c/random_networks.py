"""Seeded networks of convolutions, dense layers and pools with odd sizes, in the text form."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass
class Value:
    label: str
    shape: list
    scale: float = 1
    zero_point: int = 0


def listed(values):
    return ",".join(map(str, values))


class Network:
    """`kind` is int8, int4 (weights, on int8 data), int16 (data, with int8 weights) or float32."""

    def __init__(self, seed, kind):
        self.random, self.kind, self.lines = np.random.default_rng(seed), kind, []
        self.dtype = {"int16": "i16", "float32": "f32"}.get(kind, "i8")

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def type_of(self, value):
        scales = "" if self.dtype == "f32" else f"<{value.scale:.6g},{value.zero_point}>"
        return f"{self.dtype}[{listed(value.shape)}]{scales}"

    def define(self, text, shape, scale=1, zero_point=0):
        value = Value(f"%t{len(self.lines)}", list(shape), float(f"{scale:.6g}"), zero_point)
        self.lines.append(f"{value.label} = {text} {self.type_of(value)}")
        return value

    def any_zero_point(self):
        return self.pick(-128, 0, int(self.random.integers(-100, 100))) if self.dtype == "i8" else 0

    def input(self, shape):
        return self.define("input", shape, 0.05 if self.dtype == "i8" else 0.0002, self.any_zero_point())

    def weighted(self, operator, x, weight_shape, axis, shape, options):
        outputs, count = weight_shape[axis], math.prod(weight_shape)
        depth = count // outputs
        options = [*options, f"fused_activation_function={self.pick('NONE', 'RELU', 'RELU6')}"]
        if self.dtype == "f32":
            weights = listed(np.round(self.random.normal(0, depth**-0.5, count), 3))
            operands = f"f32[{listed(weight_shape)}]({weights}), " + self.pick("_", f"f32[{outputs}]")
            return self.define(f"{operator} {x.label}, {operands} {{{listed(options)}}} :", shape)

        limit = 8 if self.kind == "int4" else 128
        weights = self.random.integers(-limit + self.pick(0, 1, 1), limit, count)
        scales = self.random.uniform(0.3, 1.5, self.pick(1, outputs, outputs)) / limit / depth**0.5
        # Some channels are all but dead, and some layers raise their sums rather than shrink them.
        scales[0] *= self.pick(1, 1, 1, 1e-5, 1e-7, 1e-9) if len(scales) > 1 else 1
        if self.random.random() < 0.1:
            weights, scales = np.sign(weights) * (self.random.random(count) < 2 / depth), scales * limit * depth**0.5
        quantization = f"<[{listed(f'{s:.6g}' for s in scales)}],[0],{axis}>"
        bias_scales = f"<[{listed(f'{s * x.scale:.6g}' for s in scales)}],[0],0>"
        bias = f"{'i64' if self.kind == 'int16' else 'i32'}[{outputs}]{bias_scales}"
        biases = self.random.integers(-20 * limit, 20 * limit, outputs)
        if scales[0] < 1e-6:
            biases[0] = min(self.pick(0.5, 3, 40) / scales[0], 2**44 if self.kind == "int16" else 2**30)
        bias += f"({listed(biases * self.pick(1, -1))})"
        filters = f"{'i4' if self.kind == 'int4' else 'i8'}[{listed(weight_shape)}]{quantization}({listed(weights)})"
        text = f"{operator} {x.label}, {filters}, {self.pick(bias, bias, '_')} {{{listed(options)}}} :"
        return self.define(text, shape, x.scale * self.random.uniform(0.5, 1.2), self.any_zero_point())

    def window(self, x, can_dilate=True, keeps_size=False):
        """The two sizes, the output's height and width, and the options."""
        padding = "SAME" if keeps_size else self.pick("SAME", "VALID")
        sizes, places, options = [], [], [f"padding={padding}"]
        for cells, letter in zip(x.shape[1:3], "hw", strict=True):
            size, stride = self.pick(1, 1, 2, 3, 3, 3, 5), 1 if keeps_size else self.pick(1, 1, 1, 2, 3)
            dilation = self.pick(1, 1, 1, 2, 3) if can_dilate else 1
            if padding == "VALID":
                size = min(size, (cells - 1) // dilation + 1)
            span = cells if padding == "SAME" else cells - (size - 1) * dilation
            sizes.append(size)
            places.append(-(-span // stride))
            options += [f"stride_{letter}={stride}", *([f"dilation_{letter}_factor={dilation}"] if can_dilate else [])]
        return sizes, places, options

    def conv(self, x, outputs=None, keeps_size=False):
        sizes, places, options = self.window(x, keeps_size=keeps_size)
        groups = self.pick(1, 1, 1, 2) if x.shape[3] % 2 == 0 and not outputs else 1
        outputs = outputs or groups * self.pick(1, 2, 3, 4, 5, 7, 8, 16, 18)
        weights = [outputs, *sizes, x.shape[3] // groups]
        return self.weighted("conv_2d", x, weights, 0, [x.shape[0], *places, outputs], options)

    def pointwise(self, x):
        outputs = self.pick(1, 3, 6, 8, 16, 21, 35)
        return self.weighted("conv_2d", x, [outputs, 1, 1, x.shape[3]], 0, [*x.shape[:3], outputs], ["padding=VALID"])

    def depthwise(self, x, multiplier=None):
        sizes, places, options = self.window(x)
        multiplier = multiplier or (self.pick(1, 1, 1, 2, 3) if x.shape[3] < 10 else 1)
        outputs, options = x.shape[3] * multiplier, [*options, f"depth_multiplier={multiplier}"]
        return self.weighted("depthwise_conv_2d", x, [1, *sizes, outputs], 3, [x.shape[0], *places, outputs], options)

    def pool(self, x):
        sizes, places, options = self.window(x, can_dilate=False)
        if self.random.random() < 0.15:
            sizes, places, options = x.shape[1:3], [1, 1], ["padding=VALID"]
        options += [f"filter_height={sizes[0]}", f"filter_width={sizes[1]}"]
        options.append(f"fused_activation_function={self.pick('NONE', 'NONE', 'RELU6')}")
        text = f"{self.pick('max_pool_2d', 'average_pool_2d')} {x.label} {{{listed(options)}}} :"
        return self.define(text, [x.shape[0], *places, x.shape[3]], x.scale, x.zero_point)

    def padded(self, x):
        top, bottom, left, right = (int(each) for each in self.random.integers(0, 4, 4))
        shape = [x.shape[0], x.shape[1] + top + bottom, x.shape[2] + left + right, x.shape[3]]
        text = f"pad {x.label}, [[0,0],[{top},{bottom}],[{left},{right}],[0,0]] :"
        return self.pick(self.conv, self.depthwise)(self.define(text, shape, x.scale, x.zero_point))

    def residual(self, x):
        y = self.conv(self.conv(x, self.pick(3, 8), keeps_size=True), x.shape[3], keeps_size=True)
        return self.define(f"add {x.label}, {y.label} :", x.shape, x.scale + y.scale, self.any_zero_point())

    def dense(self, x):
        depth, outputs = self.pick(x.shape[3], math.prod(x.shape[1:])), self.pick(1, 2, 5, 8, 11)
        return self.weighted("fully_connected", x, [outputs, depth], 0, [math.prod(x.shape) // depth, outputs], [])

    def text(self, outputs):
        return "\n".join([*self.lines, "output " + listed(value.label for value in outputs), ""])


def random_network(seed, kind, layers=8):
    """Layers that mostly follow each other. Some branch off earlier ones, and each loose end is an output."""
    net = Network(seed, kind)
    height, width = net.pick((1, 29), (23, 1), (9, 7), (14, 12), (21, 17), (21, 17))
    values = [net.input([net.pick(1, 1, 1, 1, 2), height, width, net.pick(1, 2, 3, 4, 7, 8, 16, 19)])]
    ends = []
    for _ in range(layers - 1):
        is_spent = math.prod(values[-1].shape[1:3]) < 3 and net.random.random() < 0.7
        x = net.pick(*values) if is_spent or net.random.random() < 0.15 else values[-1]
        kinds = net.conv, net.conv, net.pointwise, net.depthwise, net.depthwise, net.pool, net.padded, net.residual
        values.append(net.pick(*kinds)(x))
        ends = [*(end for end in ends if end is not x), values[-1]]
    return net.text([*ends[:-1], net.dense(ends[-1])])
