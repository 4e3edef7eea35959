"""Seeded networks in the text form, which swell in the middle so that tiling them pays."""

import math
import random
from dataclasses import dataclass


@dataclass
class Image:
    label: str
    rows: int
    columns: int
    channels: int


class RandomNetwork:
    def __init__(self, seed, dtype=None):
        self.random = random.Random(seed)
        self.dtype = dtype or self.random.choice(["f32", "i8", "i8"])
        self.lines = []
        self.outputs = []
        rows = self.random.choice([1, *range(40, 49)])
        self.input = Image("%x", rows, self.random.randint(40, 48) * (16 if rows == 1 else 1), 4)
        self.lines.append(f"%x = input {self.type_of(self.input)}")

    def text(self, *results):
        return "\n".join([*self.lines, "output " + ", ".join(image.label for image in results)]) + "\n"

    def type_of(self, image):
        scale = "<0.05,-3>" if self.dtype == "i8" else ""
        return f"{self.dtype}[1,{image.rows},{image.columns},{image.channels}]{scale}"

    def add(self, call, rows, columns, channels):
        result = Image(f"%t{len(self.lines)}", rows, columns, channels)
        self.lines.append(f"{result.label} = {call} : {self.type_of(result)}")
        return result

    def like(self, x, call):
        return self.add(call, x.rows, x.columns, x.channels)

    def window(self, x, kind, channels, *, size=None, stride=1, padding=None):
        padding = padding or self.random.choice(["SAME", "SAME", "VALID"])
        width = size or self.random.choice([2, 3, 3, 4, 5])
        height = 1 if x.rows == 1 else size or self.random.choice([1, 2, 3, 3, 5])
        is_pool = kind.endswith("pool_2d")
        dilation = 1 if is_pool or stride > 1 or size else self.random.choice([1, 1, 2])

        def cells(count, taps):
            return math.ceil((count - (0 if padding == "SAME" else (taps - 1) * dilation)) / stride)

        options = f"padding={padding}, stride_h={stride}, stride_w={stride}"
        if is_pool:
            call = f"{kind} {x.label} {{{options}, filter_height={height}, filter_width={width}}}"
        else:
            options += f", dilation_h_factor={dilation}, dilation_w_factor={dilation}"
            shape = [channels, height, width, x.channels]
            if kind == "depthwise_conv_2d":
                shape, options = [1, height, width, channels], options + ", depth_multiplier=1"
            call = f"{kind} {x.label}, {self.weights(shape, channels)} {{{options}}}"
        return self.add(call, cells(x.rows, height), cells(x.columns, width), channels)

    def weights(self, shape, channels):
        label = f"%w{len(self.lines)}"
        if self.dtype == "f32":
            self.lines.append(f"{label} = const f32{shape}")
            return f"{label}, f32[{channels}](0.25)"
        scale = 1 / (12 * math.sqrt(math.prod(shape) / channels))
        self.lines.append(f"{label} = const i8{shape}<{scale:.6f},0>")
        return f"{label}, i32[{channels}]<{0.05 * round(scale, 6):.9f},0>(100)"

    def pointwise(self, x, channels):
        return self.window(x, "conv_2d", channels, size=1)

    def pad(self, x):
        top, bottom, left, right = (self.random.randint(0, 2) for _ in range(4))
        top, bottom = (0, 0) if x.rows == 1 else (top, bottom)
        call = f"pad {x.label}, [[0,0],[{top},{bottom}],[{left},{right}],[0,0]]"
        return self.add(call, x.rows + top + bottom, x.columns + left + right, x.channels)

    def filter(self, x, stride=1):
        kind = self.random.choice(["depthwise_conv_2d", "depthwise_conv_2d", "max_pool_2d", "average_pool_2d"])
        if self.random.random() < 0.3:
            return self.window(self.pad(x), kind, x.channels, stride=stride, padding="VALID")
        return self.window(x, kind, x.channels, stride=stride)

    def residual(self, x):
        branch = self.window(x, "depthwise_conv_2d", x.channels, padding="SAME")
        return self.like(x, f"{self.random.choice(['add', 'sub', 'maximum'])} {x.label}, {branch.label}")

    def widen(self, x):
        call = f"concatenation {x.label}, {self.pointwise(x, 4).label} {{axis=3}}"
        return self.add(call, x.rows, x.columns, x.channels + 4)

    def activate(self, x):
        return self.like(x, self.random.choice(["relu %s", "hard_swish %s", "leaky_relu %s {alpha=0.1}"]) % x.label)

    def branch_off(self, x):
        self.outputs.append(self.pointwise(self.filter(x, stride=2), 2))
        return x

    def enlarge(self, x):
        small = self.window(x, "max_pool_2d", x.channels, stride=2, padding="SAME")
        rows, columns = 1 if x.rows == 1 else 2 * small.rows, 2 * small.columns
        options = f"{{half_pixel_centers={self.random.choice(['true', 'false'])}}}"
        return self.add(
            f"resize_nearest_neighbor {small.label}, [{rows},{columns}] {options}", rows, columns, x.channels
        )

    def swap_halves(self, x):
        """Slices and a concatenation that can all be views."""
        axis, count = (2, x.columns) if x.rows == 1 else (1, x.rows)
        cut = self.random.randint(1, count - 1)
        parts = []
        for begin, size in [(cut, count - cut), (0, cut)]:
            begins, sizes = [0, 0, 0, 0], [1, x.rows, x.columns, x.channels]
            begins[axis], sizes[axis] = begin, size
            parts.append(self.add(f"slice {x.label}, {begins}, {sizes}", *sizes[1:]))
        return self.like(x, f"concatenation {self.activate(parts[0]).label}, {parts[1].label} {{axis={axis}}}")


def random_network(seed, dtype=None):
    net = RandomNetwork(seed, dtype)
    x = net.swap_halves(net.input) if net.random.random() < 0.3 else net.input
    x = net.window(x, "conv_2d", 32)
    for _ in range(net.random.randint(1, 4)):
        x = net.random.choice([net.filter, net.residual, net.widen, net.activate, net.branch_off, net.enlarge])(x)
    x = net.pointwise(net.filter(x, stride=net.random.choice([2, 2, 3])), 4)
    return net.text(net.swap_halves(x), *net.outputs)


def deep_network(operators):
    """Blocks of three branches, whose order of execution matters."""
    net = RandomNetwork(0, "i8")
    x = net.input
    for _ in range(operators // 8):
        wide = [net.pointwise(x, net.random.randint(4, 12)) for _ in range(3)]
        a, b, c = (net.pointwise(branch, 4).label for branch in wide)
        x = net.like(x, f"add {net.like(x, f'add {a}, {b}').label}, {c}")
    return net.text(x)
