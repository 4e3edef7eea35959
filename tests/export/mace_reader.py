"""Reads a .mace file and runs it as MACE Micro would, through the Graph's references and in one arena of the stated
size. It is written from the runtime's description and shares nothing with the exporter."""

import functools
import struct
from types import SimpleNamespace

import numpy as np

CONSTANT, INPUT = 0xFFFF, 0xFFFE

# A field is a struct code, "s" for a string, or a list that holds the type of an array's elements.
SHAPE = {"dims": ["i"]}
ARGUMENT = {"name": "s", "f": "f", "i": "i", "s": "s", "floats": ["f"], "ints": ["i"]}
OPERATOR = {"inputs": ["s"], "outputs": ["s"], "name": "s", "type": "s", "device": "i", "arguments": [ARGUMENT]}
OPERATOR |= {"shapes": [SHAPE], "types": ["i"], "quantization": ["i"], "offsets": ["i"]}
CONST = {"dims": ["i"], "type": "i", "floats": ["f"], "ints": ["i"], "name": "s", "offset": "i", "count": "i"}
CONST |= {"scale": "f", "zero_point": "i", "min": "f", "max": "f", "quantized": "i", "node": "i"}
INFO = {
    "name": "s",
    "node": "i",
    "dims": ["i"],
    "max_bytes": "i",
    "type": "i",
    "format": "i",
    "scale": "f",
    "zero": "i",
}
NET_DEF = {"operators": [OPERATOR], "arguments": [ARGUMENT], "constants": [CONST], "type": "i"}
NET_DEF |= {"inputs": [INFO], "outputs": [INFO]}
GRAPH = {"contexts": [{"kernel": "I", "inputs": ["I"], "shapes": [SHAPE]}], "input_readers": ["I"], "outputs": ["I"]}


def size_of(kind):
    if isinstance(kind, dict):
        return sum(map(size_of, kind.values()))
    return 8 if kind == "s" or isinstance(kind, list) else 4


def read(data, kind, at, record=None):
    record = at if record is None else record
    if isinstance(kind, dict):
        starts = np.cumsum([0, *map(size_of, kind.values())])
        return SimpleNamespace(**{name: read(data, kind[name], at + int(starts[i]), at) for i, name in enumerate(kind)})
    if size_of(kind) == 4:
        return struct.unpack_from("<" + kind, data, at)[0]
    count, offset = struct.unpack_from("<II", data, at)
    start = record + offset
    assert start % 4 == 0 and (count or start == at + 4)
    if kind == "s":
        assert count % 4 == 0 and (count == 0 or data[start + count - 1] == 0)
        return data[start : start + count].rstrip(b"\0").decode()
    return [read(data, kind[0], start + i * size_of(kind[0])) for i in range(count)]


def windows_of(x, kernel, arguments, fill):
    """[rows, columns, channels, kernel rows, kernel columns] of each image."""
    strides, dilations = arguments["strides"].ints, arguments["dilations"].ints
    extents = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    totals = [max((x.shape[i + 1] - 1) // strides[i] * strides[i] + extents[i] - x.shape[i + 1], 0) for i in (0, 1)]
    pads = [(total // 2, total - total // 2) if arguments["padding"].i == 1 else (0, 0) for total in totals]
    padded = np.pad(x, [(0, 0), *pads, (0, 0)], constant_values=fill)
    windows = np.lib.stride_tricks.sliding_window_view(padded, extents, (1, 2))
    return windows[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]


def activate(arguments, x, slopes=None):
    name = arguments["activation"].s if "activation" in arguments else "NOOP"
    return {
        "NOOP": lambda: x,
        "RELU": lambda: np.maximum(x, 0),
        "RELUX": lambda: np.clip(x, 0, arguments["max_limit"].f),
        "LEAKYRELU": lambda: np.where(x < 0, x * arguments["activation_coefficient"].f, x),
        "PRELU": lambda: np.where(x < 0, x * slopes.ravel(), x),
        "SIGMOID": lambda: 1 / (1 + np.exp(-x)),
        "TANH": lambda: np.tanh(x),
    }[name]()


def convolve(depthwise, arguments, x, weights, bias=0):
    assert x.shape[0] == 1
    windows = windows_of(x, weights.shape[1:3], arguments, 0)
    sums = np.einsum("nhwcyx,oyxc->nhwco" if depthwise else "nhwcyx,oyxc->nhwo", windows, weights, optimize=True)
    return activate(arguments, sums.reshape(*sums.shape[:3], -1) + bias)


def pool(arguments, x):
    combine = {1: np.nanmean, 2: np.nanmax}[arguments["pooling_type"].i]
    return combine(windows_of(x, arguments["kernels"].ints, arguments, np.nan), axis=(4, 5))


def eltwise(arguments, a, b):
    # Otherwise the kernel swaps them, and is wrong from the second call on.
    assert (a.ndim, a.size) >= (b.ndim, b.size)
    functions = {0: np.add, 1: np.subtract, 2: np.multiply, 3: np.divide, 4: np.minimum, 5: np.maximum}
    function = (functions | {8: lambda a, b: (a - b) ** 2, 9: np.power})[arguments["type"].i]
    return function(a, b) if arguments["scalar_input_index"].i == 1 else function(b, a)


def matmul(arguments, x, weights, bias=0):
    assert arguments["transpose_b"].i == 1 and x.shape == (1, weights.shape[1])
    return x @ weights.T + bias


def reduce(arguments, x):
    function = [np.mean, np.min, np.max, np.prod, np.sum][arguments["reduce_type"].i]
    return function(x, axis=tuple(arguments["axis"].ints), keepdims=bool(arguments["keepdims"].i))


def softmax(_, x):
    assert x.ndim >= 2
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def strided_slice(_, x, begins, ends, strides):
    assert x.ndim == len(begins) <= 4
    return x[tuple(map(slice, begins, ends, strides))]


KERNELS = {
    "Activation": activate,
    "Concat": lambda arguments, *parts: np.concatenate(parts, arguments["axis"].i),
    "Conv2D": functools.partial(convolve, False),
    "DepthwiseConv2d": functools.partial(convolve, True),
    "Eltwise": eltwise,
    "MatMul": matmul,
    "Pooling": pool,
    "Reduce": reduce,
    "Reshape": lambda _, x, shape: x.reshape(shape),
    "Softmax": softmax,
    "StridedSlice": strided_slice,
}


class MaceFile:
    def __init__(self, data):
        self.data = data
        net_at, self.graph_at, self.weights_at, size, self.arena_bytes, self.scratch_bytes = struct.unpack_from(
            "<6q", data
        )
        assert (net_at, size) == (48, len(data))
        self.net, self.graph = read(data, NET_DEF, net_at), read(data, GRAPH, self.graph_at)

    def readers_told_of(self, input_index):
        """The runtime reads the list's whole length, starting at the input's number."""
        count, offset = struct.unpack_from("<II", self.data, self.graph_at + 8)
        return struct.unpack_from(f"<{count}I", self.data, self.graph_at + offset + 4 * input_index)

    def run(self, inputs):
        arena = np.full(self.arena_bytes // 4, np.nan, np.float32)

        def value(reference, reader):
            source, slot = divmod(reference, 1 << 16)
            if source == INPUT:
                assert reader in self.readers_told_of(slot)
                return inputs[slot].reshape(self.net.inputs[slot].dims)
            if source == CONSTANT:
                constant = self.net.constants[slot]
                dtype = {1: np.float32, 4: np.int32}[constant.type]
                return np.frombuffer(self.data, dtype, constant.count, self.weights_at + constant.offset).reshape(
                    constant.dims
                )
            assert source <= reader
            dims, offset = self.net.operators[source].shapes[slot].dims, self.net.operators[source].offsets[slot]
            return np.frombuffer(arena, np.float32, np.prod(dims), offset).reshape(dims)

        for position, (op, context) in enumerate(zip(self.net.operators, self.graph.contexts, strict=True)):
            assert context.kernel == position and context.shapes == op.shapes and len(context.inputs) == len(op.inputs)
            arguments = {argument.name: argument for argument in op.arguments}
            assert arguments["T"].i == 1 and position << 16 not in context.inputs
            operands, output = (
                [value(reference, position) for reference in context.inputs],
                value(position << 16, position),
            )
            for operand in operands:
                in_step = op.type in ("Activation", "Eltwise", "Reshape") and operand.size == output.size
                assert not np.shares_memory(operand, output) or (in_step and operand.ctypes.data == output.ctypes.data)
            result = KERNELS[op.type](arguments, *operands)
            assert result.shape == output.shape
            output[:] = result

        assert all(reference >> 16 < INPUT for reference in self.graph.outputs)
        return [value(reference, INPUT).copy() for reference in self.graph.outputs]
