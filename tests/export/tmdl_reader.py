"""Reads a .tmdl file and does the arithmetic of TinyMaix's stock runtime, faults included, in one buffer of the stated
size. It is written from the runtime's description and shares nothing with the exporter."""

import struct
from types import SimpleNamespace

import numpy as np

CONV, MEAN, DENSE, SOFTMAX, RESHAPE, DEPTHWISE, ADD = range(7)
RELU, RELU6 = 1, 3
ELEMENTS = {0: np.int8, 2: np.float32, 3: np.float16}
F = np.float32


class Tmdl:
    def __init__(self, data):
        self.fast_scale = False
        assert data[:4] == b"MAIX"
        self.data = data
        code, self.dequantizes, inputs, outputs, count, self.buffer_bytes = struct.unpack_from("<BBHHHI", data, 4)
        assert (inputs, outputs) == (1, 1)
        self.input_dims, self.output_dims = (struct.unpack_from("<3H", data, at) for at in (22, 30))
        self.element = np.dtype(ELEMENTS[code])
        self.is_int8 = code == 0
        self.layers, start = [], 64
        for _ in range(count):
            self.layers.append(self.read_layer(start))
            start += self.layers[-1].size
        assert start == len(data)

    def read_layer(self, start):
        def field(layout, at):
            return struct.unpack_from("<" + layout, self.data, start + at)

        def array(dtype, count, at):
            assert at % 8 == 0 and at + count * np.dtype(dtype).itemsize <= layer.size
            return np.frombuffer(self.data, dtype, count, start + at)

        encoding = "fi" if self.is_int8 else "ff"
        layer = SimpleNamespace()
        layer.kind, layer.is_output, layer.size, layer.input_at, layer.output_at = field("HHIII", 0)
        layer.input_dims, layer.output_dims = field("3H", 18), field("3H", 26)
        layer.input_encoding, layer.output_encoding = field(encoding, 32), field(encoding, 40)
        if layer.kind == ADD:
            (layer.addend_at,), layer.addend_encoding = field("I", 48), field(encoding, 52)
        if layer.kind in (CONV, DEPTHWISE):
            layer.kernel, layer.stride, layer.dilation = (field("2B", at)[::-1] for at in (48, 50, 52))
            (layer.activation,), layer.padding, (layer.multiplier,) = field("H", 54), field("4B", 56), field("I", 60)
        if layer.kind in (CONV, DEPTHWISE, DENSE):
            units, depth = layer.output_dims[2], 1 if layer.kind == DEPTHWISE else layer.input_dims[2]
            taps = 1 if layer.kind == DENSE else np.prod(layer.kernel)
            scales_at, weights_at, bias_at = field("3I", 48 if layer.kind == DENSE else 68)
            layer.scales = array(F, units, scales_at) if self.is_int8 else None
            layer.weights = array(self.element, units * depth * taps, weights_at).reshape(units, -1)
            layer.bias = array(np.int32 if self.is_int8 else self.element, units, bias_at)
        return layer

    def run(self, values):
        """The output as float32, for an input in the element type."""
        buffer = np.full(self.buffer_bytes, 0x7F, np.uint8)

        def at(offset, dims, dtype=self.element):
            assert offset % 8 == 0
            return np.frombuffer(buffer, dtype, np.prod(dims), offset).reshape(dims)

        at(0, self.input_dims)[:] = values.reshape(self.input_dims)
        assert self.layers[0].input_dims == self.input_dims and self.layers[0].input_at == 0
        for layer in self.layers:
            x, y = at(layer.input_at, layer.input_dims), at(layer.output_at, layer.output_dims)
            if layer.kind == RESHAPE:
                assert layer.input_at == layer.output_at
                continue
            operands = [x, at(layer.addend_at, layer.input_dims)] if layer.kind == ADD else [x]
            written = at(layer.output_at, layer.output_dims, F) if layer.kind == SOFTMAX else y
            in_step = layer.kind == ADD or (layer.kind == CONV and layer.weights.size == 1)
            for operand in operands:
                assert not np.shares_memory(operand, written) or (in_step and operand.ctypes.data == y.ctypes.data)
            result = self.compute(layer, *operands).reshape(y.shape)
            written[:] = 0
            # A C cast: the fraction is cut off, and what does not fit wraps around.
            y[:] = result.astype(np.int64).astype(np.int8) if self.is_int8 else result

        assert [bool(layer.is_output) for layer in self.layers[::-1]] == [True] + [False] * (len(self.layers) - 1)
        assert layer.output_dims == self.output_dims
        if self.dequantizes and self.element != F:
            at(-(-(layer.output_at + y.nbytes) // 8) * 8, y.shape, F)
        return self.real(y, layer.output_encoding).ravel()

    def real(self, stored, encoding):
        return (stored.astype(F) - F(encoding[1])) * F(encoding[0])

    def compute(self, layer, x, addend=None):
        scale, zero_point = map(F, layer.output_encoding)
        if layer.kind in (CONV, DEPTHWISE):
            return (self.scale_fast if self.fast_scale else self.scale)(layer, self.convolve(layer, x)) + zero_point
        if layer.kind == DENSE:
            result = (layer.weights.astype(float) @ x.ravel()[: x.shape[2]] + layer.bias).astype(F)
            result = result * F(layer.input_encoding[0]) * layer.scales[0] if self.is_int8 else result
        elif layer.kind == MEAN:
            mean = x.astype(float).mean(axis=(0, 1))
            result = self.real(np.trunc(mean) if self.is_int8 else mean, layer.input_encoding)
        elif layer.kind == SOFTMAX:
            logits = self.real(x.ravel()[: x.shape[2]], layer.input_encoding)
            powers = np.exp(logits - logits.max())
            result = (powers - F(1e-6)) / powers.sum()
        else:
            result = self.real(x, layer.input_encoding) + self.real(addend, layer.addend_encoding)
        return result / scale + zero_point

    def convolve(self, layer, x):
        assert layer.dilation == (1, 1)
        assert layer.kernel != (1, 1) or not (any(layer.padding) or layer.multiplier)
        padded = np.pad(x, [layer.padding[:2], layer.padding[2:], (0, 0)], constant_values=layer.input_encoding[1])
        windows = np.lib.stride_tricks.sliding_window_view(padded.astype(float), layer.kernel, (0, 1))
        windows = windows[:: layer.stride[0], :: layer.stride[1]]
        assert windows.shape[:2] == layer.output_dims[:2]
        if layer.multiplier:
            patches = windows.reshape(*windows.shape[:3], -1).repeat(layer.multiplier, axis=2)
            sums = (patches * layer.weights).sum(axis=3) + layer.bias
        else:
            sums = windows.reshape(*windows.shape[:2], -1) @ layer.weights.T.astype(float) + layer.bias
        if self.is_int8:
            assert np.abs(sums).max() < 2**31
        return sums

    def scale_fast(self, layer, sums):
        """TM_FASTSCALE, with eight fractional bits."""
        assert np.abs(sums).max() < 2**23
        sums = np.trunc(sums * 256 / np.trunc(1 / layer.scales.astype(float) / layer.input_encoding[0]))
        if layer.activation in (RELU, RELU6):
            sums = np.clip(sums, 0, 6 * 256 if layer.activation == RELU6 else None)
        return sums * int(256 / layer.output_encoding[0]) // 2**16

    def scale(self, layer, sums):
        sums = sums.astype(F) * (layer.scales * F(layer.input_encoding[0]) if self.is_int8 else 1)
        if layer.activation in (RELU, RELU6):
            sums = np.clip(sums, 0, 6 if layer.activation == RELU6 and self.is_int8 else None)
        return sums * (1 / F(layer.output_encoding[0]))
