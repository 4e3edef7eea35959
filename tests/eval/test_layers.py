"""Convolutions, dense layers, pools, resizing and normalisations over seeded sizes and options.

A test puts many unconnected operators in one model. Their stored shapes are empty, so both sides must infer them.
NumPy judges how near an integer is to the exact result, and TensorFlow that it is the very one that its kernels give.
"""

import random

import judge
import numpy as np
from eval.numpy_net import NumpyNet, judged
from judge import Type

OPERATORS_PER_MODEL = 24
ACTIVATIONS = ["NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"]
CHANNELS = [1, 2, 3, 7, 8, 9, 16, 21, 40]

# The types of activations, weights and bias.
FORMS = {
    "float": ("float32", "float32", "float32"),
    "int8": ("int8", "int8", "int32"),
    "uint8": ("uint8", "uint8", "int32"),
    "16x8": ("int16", "int8", "int64"),
    "16x8-narrow-bias": ("int16", "int8", "int32"),
    "int4": ("int8", "int4", "int32"),
    "dynamic-range": ("float32", "int8", "float32"),
}
# How far rounding may take a sum from its exact value, in steps. In 8 bits it is rounded before a shift and after it:
# 1/4 + 1/2. In 16 bits it is rounded once, but by a factor that is itself up to one part in 32,768 off: 1/2 + 1.
ROUNDING = {"float32": 0, "int8": 0.75, "uint8": 0.75, "int16": 1.5}


class Layers:
    """A model under construction, in one of the FORMS."""

    def __init__(self, net, form):
        self.net, self.random, self.rng = net, random.Random(1), np.random.default_rng(1)
        self.dtype, self.weight_dtype, self.bias_dtype = FORMS[form]
        self.is_dynamic_range, self.described = form == "dynamic-range", []

    def pick(self, *choices):
        return self.random.choice(choices)

    def sizes(self, count, low, high):
        return [self.random.randint(low, high) for _ in range(count)]

    def quantization(self, magnitude):
        """For values within about `magnitude`."""
        if self.dtype == "float32":
            return None
        limits = np.iinfo(self.dtype)
        zero_point = 0 if self.dtype == "int16" else self.random.randint(limits.min, limits.max)
        return magnitude * self.random.uniform(1, 3) / (limits.max - limits.min), zero_point

    def input(self, shape):
        return self.net.input(self.dtype, shape, self.quantization(2))

    def weights_and_bias(self, data, shape, axis, per_axis=None, needs_bias=False):
        channels = shape[axis]
        if self.weight_dtype == "float32":
            weights, scales = self.net.constant(self.rng.standard_normal(shape), "float32"), None
        else:
            top = 7 if self.weight_dtype == "int4" else 127
            if per_axis is None:
                per_axis = self.dtype != "uint8" and self.pick(True, False)
            scales = self.rng.uniform(0.5, 1.5, channels if per_axis else 1).astype(np.float32) / top
            zero_point = self.random.randint(100, 150) if self.dtype == "uint8" else 0
            values = self.rng.integers(-top, top + 1, shape) + (128 if self.dtype == "uint8" else 0)
            weights = self.net.constant(values, self.weight_dtype, (scales, zero_point, axis))
        if not needs_bias and self.pick(True, False, False):
            return weights, None
        bias = self.rng.standard_normal(channels)
        if self.bias_dtype == "float32":
            return weights, self.net.constant(bias, "float32")
        scales = scales * np.float32(self.net.types[data].quant[0])
        return weights, self.net.constant(bias / scales, self.bias_dtype, (scales, 0, 0))

    def window(self, axes, dilates=True):
        options = {"padding": self.pick("SAME", "VALID"), "fused_activation_function": self.pick(*ACTIVATIONS)}
        options |= {f"stride_{axis}": self.pick(1, 1, 2, 3) for axis in axes}
        return options | {f"dilation_{axis}_factor": self.pick(1, 1, 2, 3) for axis in axes if dilates}

    def image(self, options, kernel, axes, channels):
        """With SAME padding it may be smaller than the window."""
        extents = [(size - 1) * options.get(f"dilation_{a}_factor", 1) for size, a in zip(kernel, axes, strict=True)]
        sizes = [self.random.randint(1, 10) + extent * (options["padding"] == "VALID") for extent in extents]
        return self.input([self.pick(1, 2), *sizes, channels])

    def bias_option(self):
        return {"quantized_bias_type": self.bias_dtype} if self.dtype == "int16" else {}

    def add(self, kind, inputs, quant, dtype=None, **options):
        self.net.output(self.net.op(kind, inputs, Type(dtype or self.dtype, [], quant), **options))
        self.described.append(([self.net.types[i].shape for i in inputs if i is not None], options))

    def check(self, folder, kernels=None, steps=0, from_exact=None):
        """Integers may be `steps` from TensorFlow's, and `from_exact` from NumPy's real values."""
        path, inputs = self.net.save(folder / "layers.tflite"), self.net.sample_inputs()
        actual = judge.run_evaluator(path, inputs)
        if isinstance(self.net, NumpyNet) and self.is_dynamic_range:
            outputs = zip(self.net.call(inputs), actual, self.net.noise_of_rounded_inputs(), strict=True)
            problems = [a.shape != b.shape or (abs(a - b) > noise + 1e-5).any() for a, b, noise in outputs]
        elif isinstance(self.net, NumpyNet):
            problems = self.net.problems(self.net.call(inputs), actual, from_exact or ROUNDING[self.dtype], 1e-5)
        else:
            expected = judge.run_tensorflow(path, inputs, kernels)
            problems = [judge.mismatch(a, b, steps, 1e-5) for a, b in zip(expected, actual, strict=True)]
        assert [pair for pair in zip(problems, self.described, strict=True) if pair[0]] == []
        assert sum(len(np.unique(values)) > 2 for values in actual) > len(actual) / 2


@judged("float", "int8", "uint8", "16x8", "16x8-narrow-bias", "int4", "dynamic-range")
def test_conv_2d(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for _ in range(OPERATORS_PER_MODEL):
        options, kernel = layers.window("hw"), layers.pick([1, 1], [3, 3], layers.sizes(2, 1, 4))
        groups, depth = layers.pick(1, 1, 2, 3), layers.pick(*CHANNELS)
        image = layers.image(options, kernel, "hw", groups * depth)
        shape = [groups * layers.pick(*CHANNELS), *kernel, depth]
        # TensorFlow has dynamic-range kernels for groups, and for depthwise layers, only with a scale a channel.
        per_axis = True if form == "dynamic-range" and groups > 1 else None
        weights, bias = layers.weights_and_bias(image, shape, 0, per_axis, needs_bias=True)
        quant = layers.quantization(4 * np.prod(shape[1:]) ** 0.5)
        layers.add("CONV_2D", [image, weights, bias], quant, **options, **layers.bias_option())
    layers.check(tmp_path)


@judged("float", "int8", "uint8", "16x8", "int4", "dynamic-range")
def test_depthwise_conv_2d(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for _ in range(OPERATORS_PER_MODEL):
        options, kernel = layers.window("hw"), layers.pick([3, 3], layers.sizes(2, 1, 5))
        multiplier, depth = layers.pick(1, 1, 2, 3), layers.pick(*CHANNELS)
        image = layers.image(options, kernel, "hw", depth)
        per_axis = True if form == "dynamic-range" else None
        weights, bias = layers.weights_and_bias(image, [1, *kernel, depth * multiplier], 3, per_axis, needs_bias=True)
        quant = layers.quantization(10)
        layers.add("DEPTHWISE_CONV_2D", [image, weights, bias], quant, depth_multiplier=multiplier, **options)
    layers.check(tmp_path)


def add_transposed(layers, kind, axes, dilates):
    options, kernel = layers.window(axes, dilates), layers.sizes(len(axes), 1, 4)
    batch, depth, filters = layers.pick(1, 2), layers.pick(*CHANNELS), layers.pick(*CHANNELS)
    sizes, output_sizes = layers.sizes(len(axes), 1, 5), []
    for size, taps, axis in zip(sizes, kernel, axes, strict=True):
        stride, extent = options[f"stride_{axis}"], (taps - 1) * options.get(f"dilation_{axis}_factor", 1) + 1
        smallest = (size - 1) * stride + (extent if options["padding"] == "VALID" else 1)
        output_sizes.append(smallest + layers.random.randrange(stride))
    data = layers.input([batch, *sizes, depth])
    shape, axis = ([filters, *kernel, depth], 0) if len(axes) == 2 else ([*kernel, filters, depth], 3)
    weights, bias = layers.weights_and_bias(data, shape, axis)
    inputs = [layers.net.constant([batch, *output_sizes, filters]), weights, data] + [bias] * (bias is not None)
    layers.add(kind, inputs, layers.quantization(6 * depth**0.5), **options, **layers.bias_option())


@judged("float", "int8", "uint8", "16x8", "16x8-narrow-bias", "dynamic-range")
def test_transpose_conv(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for _ in range(OPERATORS_PER_MODEL):
        add_transposed(layers, "TRANSPOSE_CONV", "hw", dilates=False)
    layers.check(tmp_path)


@judged("float")
def test_3d_convolutions(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for _ in range(OPERATORS_PER_MODEL // 2):
        add_transposed(layers, "CONV_3D_TRANSPOSE", "dhw", dilates=True)
        options, kernel, depth = layers.window("dhw"), layers.sizes(3, 1, 3), layers.pick(1, 3, 8)
        volume = layers.image(options, kernel, "dhw", depth)
        weights, bias = layers.weights_and_bias(volume, [*kernel, depth, layers.pick(*CHANNELS)], 4)
        layers.add("CONV_3D", [volume, weights, bias], None, **options)
    layers.check(tmp_path)


@judged("float", "int8", "uint8", "16x8", "16x8-narrow-bias", "int4", "dynamic-range")
def test_fully_connected(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for _ in range(OPERATORS_PER_MODEL):
        depth = layers.pick(*CHANNELS, 301)
        data = layers.input([*layers.sizes(layers.pick(0, 1, 2), 1, 9), depth])
        weights, bias = layers.weights_and_bias(data, [layers.pick(*CHANNELS), depth], 0)
        options = {"keep_num_dims": layers.pick(True, False), "asymmetric_quantize_inputs": layers.pick(True, False)}
        options |= {"fused_activation_function": layers.pick(*ACTIVATIONS), **layers.bias_option()}
        layers.add("FULLY_CONNECTED", [data, weights, bias], layers.quantization(4 * depth**0.5), **options)
    layers.check(tmp_path)


@judged("float", "int8", "16x8", "dynamic-range")
def test_batch_matmul(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for _ in range(OPERATORS_PER_MODEL):
        options = {name: layers.pick(True, False) for name in ("adj_x", "adj_y", "asymmetric_quantize_inputs")}
        rows, depth, columns = (layers.pick(*CHANNELS) for _ in range(3))
        left_batch, right_batch = layers.pick(([], []), ([2], [2]), ([3, 1], [2]), ([2], []), ([1], [2, 3, 2]))
        # TensorFlow's asymmetric kernel is wrong for all but the first matrices of a batch of weights.
        options["asymmetric_quantize_inputs"] &= not right_batch
        left = layers.input(left_batch + ([depth, rows] if options["adj_x"] else [rows, depth]))
        shape = right_batch + ([columns, depth] if options["adj_y"] else [depth, columns])
        is_weights = form == "dynamic-range"
        right = layers.weights_and_bias(left, shape, 0, per_axis=False)[0] if is_weights else layers.input(shape)
        layers.add("BATCH_MATMUL", [left, right], layers.quantization(8 * depth**0.5), **options)
    layers.check(tmp_path)


@judged("float", "int8", "uint8", "16x8")
def test_pools(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for kind in ["AVERAGE_POOL_2D", "MAX_POOL_2D"] + ["L2_POOL_2D"] * (form == "float"):
        for _ in range(OPERATORS_PER_MODEL):
            options, kernel = layers.window("hw", dilates=False), layers.sizes(2, 1, 5)
            image = layers.image(options, kernel, "hw", layers.pick(*CHANNELS))
            options |= {"filter_height": kernel[0], "filter_width": kernel[1]}
            layers.add(kind, [image], layers.net.types[image].quant, **options)
    layers.check(tmp_path, from_exact=0.5)


# The signed kernels keep the ratio of the sizes in 10 bits. So on each of two axes, the twentieth place is up to
# 21.5/2048 of a cell off, and its two cells may be the type's whole range apart.
MISPLACED = {"int8": 2 * 21.5 / 2048 * 2**8, "16x8": 2 * 21.5 / 2048 * 2**16}


@judged("float", "int8", "uint8", "16x8")
def test_resizing(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for kind in ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]:
        for _ in range(OPERATORS_PER_MODEL):
            image = layers.input([layers.pick(1, 2), *layers.sizes(2, 1, 9), layers.pick(*CHANNELS)])
            option = layers.pick("align_corners", "half_pixel_centers")
            inputs = [image, layers.net.constant(layers.sizes(2, 1, 20))]
            layers.add(kind, inputs, layers.net.types[image].quant, **{option: layers.pick(True, True, False)})
    # The uint8 kernel blends in float, and a build of TensorFlow that fuses its products breaks some ties otherwise.
    layers.check(tmp_path, steps=1 if form == "uint8" else 0, from_exact=0.5 + MISPLACED.get(form, 0))


SOFTMAX_OUTPUTS = {"float": None, "int8": (1 / 256, -128), "uint8": (1 / 256, 0), "16x8": (1 / 32768, 0)}


@judged("float", "int8", "uint8", "16x8")
def test_softmax(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for _ in range(OPERATORS_PER_MODEL):
        shape = [*layers.sizes(layers.pick(0, 1, 3), 1, 6), layers.pick(*CHANNELS)]
        logits = layers.net.input(layers.dtype, shape, layers.quantization(layers.pick(2, 10, 50)))
        layers.add("SOFTMAX", [logits], SOFTMAX_OUTPUTS[form], beta=layers.pick(1.0, 0.3, 2.5))
    # TFLite Micro fills its int16 tables in float and TensorFlow in double, so a few entries are one apart.
    # The table of e^x ends at x = -10, which is 1.5 steps for each of 40 classes. Interpolation adds a few.
    layers.check(tmp_path, **({"steps": 2, "from_exact": 64} if form == "16x8" else {}))


@judged("float", "int8", "uint8")
def test_log_softmax_and_l2_normalization(new_net, form, tmp_path):
    layers, top = Layers(new_net(), form), {"float": None, "int8": 127, "uint8": 255}[form]
    for _ in range(OPERATORS_PER_MODEL):
        shape = [*layers.sizes(layers.pick(1, 3), 1, 6), layers.pick(*CHANNELS)]
        values = layers.net.input(layers.dtype, shape, layers.quantization(layers.pick(2, 10, 50)))
        layers.add("LOG_SOFTMAX", [values], top and (1 / 16, top))
        layers.add("L2_NORMALIZATION", [values], top and (1 / 128, top - 127), fused_activation_function="NONE")
    layers.check(tmp_path)


@judged("float")
def test_local_response_normalization(new_net, form, tmp_path):
    layers = Layers(new_net(), form)
    for radius in range(6):
        image = layers.input([2, 3, 2, layers.pick(*CHANNELS)])
        options = {"radius": radius, "bias": 1.5, "alpha": 0.4, "beta": layers.pick(0.5, 0.75, 1.0)}
        layers.add("LOCAL_RESPONSE_NORMALIZATION", [image], None, **options)
    layers.check(tmp_path, "BUILTIN_WITHOUT_DEFAULT_DELEGATES")


def test_empty_batch(tmp_path):
    net = NumpyNet()
    image = net.input("float32", [0, 4, 4, 3])
    weights, bias = net.constant(np.ones([5, 3, 3, 3]), "float32"), net.constant([0] * 5, "float32")
    net.output(net.op("CONV_2D", [image, weights, bias], Type(), padding="VALID", stride_h=1, stride_w=1))
    net.output(net.op("FULLY_CONNECTED", [image, net.constant(np.ones([5, 3]), "float32"), bias], Type()))
    net.output(net.op("SOFTMAX", [image], Type(), beta=1.0))
    results = judge.run_evaluator(net.save(tmp_path / "empty.tflite"), net.sample_inputs())
    assert [values.shape for values in results] == [(0, 2, 2, 5), (0, 5), (0, 4, 4, 3)]
