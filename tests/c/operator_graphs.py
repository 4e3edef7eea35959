"""Seeded graphs in the text form, which between them have each operator and type that is not a plain layer."""

import math

import numpy as np

SPANS = {"i8": (-128, 127), "u8": (0, 255), "i16": (-32768, 32767)}
RELUS = ["relu", "relu6", "relu_0_to_1", "relu_n1_to_1", "leaky_relu"]
UNARY = [*RELUS, "abs", "elu", "exp", "gelu", "log", "logistic", "tanh"]
REAL_UNARY = ["ceil", "cos", "floor", "hard_swish", "neg", "round", "sign", "sin", "square"]
RELATIONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
ACTIVATIONS = ["NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"]


def listed(values):
    return "[" + ",".join(map(str, values)) + "]"


class Graph:
    def __init__(self, seed):
        self.random, self.lines, self.outputs = np.random.default_rng(seed), [], []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def type(self, kind, shape, reach=4):
        """With a scale at which it spans about `reach` either way."""
        if kind not in SPANS:
            return kind + listed(shape)
        low, high = SPANS[kind]
        zero = 0 if kind == "i16" else self.pick(low, low + 128, *self.random.integers(low + 60, high - 60, 3))
        return f"{kind}{listed(shape)}<{reach * self.random.uniform(1, 3) / (high - low):.6g},{zero}>"

    def noise(self, kind, shape, reach=4):
        """A constant that fills its type."""
        if kind not in SPANS:
            return self.type(kind, shape)
        values = self.random.integers(*SPANS[kind], math.prod(shape))
        return f"{self.type(kind, shape, reach)}({listed(values)[1:-1]})"

    def weights(self, kind, shape, reach=1):
        if kind == "f32":
            return self.type(kind, shape)
        values = self.random.integers(-127, 128, math.prod(shape))
        return f"i8{listed(shape)}<{reach * self.random.uniform(0.5, 1) / 127:.6g},0>({listed(values)[1:-1]})"

    def define(self, text, result=None, count=1):
        labels = ", ".join(f"%t{len(self.lines)}_{index}" for index in range(count))
        self.lines.append(f"{labels} = {text}" + (f" : {result}" if result else ""))
        return labels

    def input(self, kind, shape, reach=4):
        return self.define(f"input {self.type(kind, shape, reach)}")

    def output(self, text, result=None, count=1):
        self.outputs.append(self.define(text, result, count))
        return self.outputs[-1]

    def text(self):
        return "\n".join([*self.lines, "output " + ", ".join(self.outputs), ""])


def add_arithmetic(g, kind):
    shape = [1, 3, 5, g.pick(7, 8)]
    x, y = g.input(kind, shape), g.input(kind, shape)
    others = [g.input(kind, [shape[-1]]), g.input(kind, [3, 5, 1]), g.input(kind, [3, 1, shape[-1]]), g.input(kind, [])]
    for name in "add", "sub", "mul", "squared_difference", "prelu":
        for other in y, g.pick(*others):
            fused = f" {{fused_activation_function={g.pick(*ACTIVATIONS)}}}" if len(name) == 3 else ""
            operands = g.pick(f"{x}, {other}", f"{x if name == 'prelu' else other}, {x}")
            g.output(f"{name} {operands}{fused}", g.type(kind, shape, 8))
    g.output(f"add {x}, {x}", g.type(kind, shape, 8))
    g.output(f"mul {others[1]}, {others[0]}", g.type(kind, shape[1:], 8))
    alike = g.output(f"reverse_v2 {x}, [2]")
    g.output(f"maximum {x}, {alike}")
    g.output(f"minimum {x}, {alike}")
    divisor = "f32[5,1]" if kind == "f32" else f"{kind}[5,1]<0.03,{4 * (kind != 'i16')}>(1,3,17,90,127)"
    g.output(f"div {x}, {divisor}", g.type(kind, shape, 8))
    for relation in RELATIONS if kind == "i8" else [g.pick(*RELATIONS)]:
        truths = g.output(f"{relation} {x}, {alike if kind == 'i16' else g.pick(y, *others)}")
    g.output(f"select_v2 {truths}, {x}, {alike}")


def add_functions(g, kind):
    shape = [2, g.pick(19, 20)]
    x = g.input(kind, shape)
    names = {"f32": UNARY + REAL_UNARY, "i16": UNARY}.get(kind, [g.pick(*UNARY), "hard_swish"])
    positive = g.output(f"abs {x}", f"{kind}{listed(shape)}" + ("" if kind == "f32" else "<0.02,0>"))
    for name in [*names, "rsqrt", *([] if kind == "i16" else ["sqrt"])]:
        options = {"leaky_relu": f" {{alpha={g.pick(0.2, -0.3)}}}", "gelu": g.pick("", " {approximate=true}")}
        result = None if name in ("logistic", "tanh", "relu6") else g.type(kind, shape)
        g.output(f"{name} {positive if name in ('log', 'rsqrt', 'sqrt') else x}{options.get(name, '')}", result)
    for other in "i8", "u8", "i16", "f32":
        if other != "f32" or kind != "f32":
            g.output(f"{'dequantize' if other == 'f32' else 'quantize'} {x}", g.type(other, shape, g.pick(1, 4, 9)))
    if kind != "f32":
        g.output(f"quantize {g.output(f'quantize {x}', f'i32{listed(shape)}<1e-5,7>')}", g.type(kind, shape))

    vectors = g.input(kind, [1, 3, g.pick(2, 9, 40)], g.pick(1, 4, 40))
    g.output(f"softmax {vectors} {{beta={g.pick(1.0, 0.7)}}}")
    if kind != "i16":
        g.output(f"log_softmax {vectors}")
        g.output(f"l2_normalization {vectors}")
    if kind == "i8":
        g.output(f"softmax {x}", f"i16{listed(shape)}<1.52587890625e-05,-32768>")


def add_reductions(g, kind):
    shape = [g.pick(1, 1, 2), 3, 4, 5]
    x = g.input(kind, shape)
    for name, axes in [("mean", [1, 2]), ("mean", [3]), ("sum", [0, 1, 2]), ("sum", [1, 3])]:
        kept = [size for axis, size in enumerate(shape) if axis not in axes]
        g.output(f"{name} {x}, {axes}", g.type(kind, kept, 2 if name == "mean" else 20))
    g.output(f"reduce_max {x}, {g.pick([1, 2], [-1], [0, 2])} {{keep_dims=true}}")
    g.output(f"reduce_min {x}, {g.pick([1], [0, 1, 2, 3])}")
    g.output(f"arg_min {x}, {g.pick(0, 1, 2)} {{output_type=INT64}}")
    places = g.output(f"arg_max {x}, 3 {{output_type=INT32}}")
    g.output(f"gather {g.noise(kind, [5, g.pick(1, 3, 40)])}, {places}")
    g.output(f"gather {x}, {places} {{axis=3, batch_dims=2}}")


def add_movement(g, kind):
    x = g.input(kind, [1, 4, 6, 12])
    narrow = g.output(f"slice {x}, [0,0,0,2], [1,4,6,3]")
    g.output(f"strided_slice {x}, [0,3,1,0], [1,0,6,12], [1,-1,2,{g.pick(1, 5)}]")
    g.output(f"concatenation {x}, {narrow}, {x} {{axis=3}}")
    g.output(f"concatenation {x}, {x} {{axis={g.pick(0, 1, 2)}}}")
    g.output(f"pack {narrow}, {narrow} {{axis={g.pick(0, 2, 4)}, values_count=2}}")
    g.output(f"unpack {narrow} {{axis=3, num=3}}", count=3)
    g.output(f"split {g.pick(1, 2, 3)}, {x} {{num_splits=2}}", count=2)
    g.output(f"split_v {x}, [5,0,7], 3 {{num_splits=3}}", count=3)
    g.output(f"transpose {x}, {listed(g.random.permutation(4))}")
    g.output(f"transpose {x}, [0,3,1,2]")
    g.output(f"pad {narrow}, [[0,0],[1,2],[0,1],[0,0]]")
    g.output(f"pad {x}, [[0,0],[0,0],[0,0],[1,4]]")
    corner = g.output(f"slice {x}, [0,1,1,1], [1,1,1,1]")
    g.output(f"padv2 {narrow}, [[0,0],[0,1],[2,0],[1,1]], {corner}")
    g.output(f"fill [3,9], {g.define(f'reshape {corner}, i32[0]')}")
    g.output(f"mirror_pad {narrow}, [[0,0],[2,1],[1,3],[0,1]] {{mode={g.pick('REFLECT', 'SYMMETRIC')}}}")
    g.output(f"tile {narrow}, [1,2,1,3]")
    g.output(f"broadcast_to {corner}, [2,3,1,10]")
    g.output(f"depth_to_space {x} {{block_size=2}}")
    g.output(f"space_to_depth {narrow} {{block_size=2}}")
    start = g.define(f"arg_max {g.define(f'reshape {x}, [4,72]')}, 1 {{output_type=INT32}}")
    patch = g.define(f"slice {x}, [0,0,0,0], [1,2,3,{g.pick(1, 5, 12)}]")
    g.output(f"dynamic_update_slice {x}, {patch}, {g.define(f'floor_mod {start}, [2,-3,5,12]')}")
    pairs = g.define(f"floor_mod {g.define(f'reshape {start}, [2,2]')}, [4,8]")
    g.output(f"gather_nd {g.define(f'reshape {x}, [4,8,9]')}, {pairs}")
    g.output(f"gather {x}, [[3,0],[1,1]] {{axis={g.pick(1, 2, 3)}}}")
    for name in "resize_nearest_neighbor", "resize_bilinear", "resize_bilinear":
        options = g.pick("", " {align_corners=true}", " {half_pixel_centers=true}")
        g.output(f"{name} {narrow}, {listed(g.random.integers(1, 12, 2))}{options}")


def bias(g, kind, size, scale):
    return f"f32[{size}]" if kind == "f32" else f"{'i32' if kind == 'i8' else 'i64'}[{size}]<{scale:.9g},0>"


def add_products(g, kind):
    for adj_x, adj_y in (False, False), g.pick((False, True), (True, True), (True, False)):
        depth = g.pick(5, 16, 35)
        a = g.input(kind, [2, 1, *([depth, 3] if adj_x else [3, depth])], 1)
        b = g.input(kind, [3, *([4, depth] if adj_y else [depth, 4])], 1)
        options = f"{{adj_x={str(adj_x).lower()}, adj_y={str(adj_y).lower()}}}"
        g.output(f"batch_matmul {a}, {b} {options}", g.type(kind, [2, 3, 3, 4]))
    is_turned = g.pick(False, True)
    known = g.weights(kind, [1, 6, 9] if is_turned else [9, 6])
    options = f"{{adj_y={str(is_turned).lower()}}}"
    g.output(f"batch_matmul {g.input(kind, [2, 3, 9], 1)}, {known} {options}", g.type(kind, [2, 3, 6]))
    scales = ("", "") if kind == "f32" else (f"<{2 / SPANS[kind][1]:.9g},{5 * (kind == 'i8')}>", "<0.0078125,0>")
    x = g.define(f"input {kind}[3,9]{scales[0]}")
    computed = g.define(f"input {'f32' if kind == 'f32' else 'i8'}[4,9]{scales[1]}")
    product_scale = 1 if kind == "f32" else 2 / SPANS[kind][1] / 128
    g.output(f"fully_connected {x}, {computed}, {bias(g, kind, 4, product_scale)}", g.type(kind, [3, 4]))

    for padding in "SAME", "VALID":
        sizes, taps, strides = (g.random.integers(1, most, 2) for most in (5, 5, 4))
        batch = g.pick(1, 1, 2)
        image = g.define(f"input {kind}[{batch},{sizes[0]},{sizes[1]},3]{scales[0]}")
        made = sizes * strides + (np.maximum(taps - strides, 0) if padding == "VALID" else 0)
        shape = [batch, *made, 5]
        weights = f"f32[5,{taps[0]},{taps[1]},3]" if kind == "f32" else f"i8[5,{taps[0]},{taps[1]},3]{scales[1]}"
        options = f"{{padding={padding}, stride_h={strides[0]}, stride_w={strides[1]}}}"
        operands = f"{listed(shape)}, {weights}, {image}, {g.pick('_', bias(g, kind, 5, product_scale))}"
        g.output(f"transpose_conv {operands} {options}", g.type(kind, shape, 1))


def add_lstm(g, kind):
    time_major, batch, cells = g.pick(False, True), g.pick(1, 2), g.pick(5, 18)
    shape = [3, batch] if time_major else [batch, 3]
    x = g.input(kind, [*shape, 7], 2)
    scales = {"f32": "", "i8": "<0.0078,-3>", "i16": "<3.1e-5,0>"}[kind]
    state = g.define(f"variable {kind}[{batch},{cells}]{scales}")
    cell_type = f"f32[{batch},{cells}]" if kind == "f32" else f"i16[{batch},{cells}]<{2.0 ** g.pick(-11, -12, -14)},0>"
    matrices = [g.weights(kind, [cells, depth]) for depth in [7] * 4 + [cells] * 4]
    operands = [
        x,
        *matrices,
        *"___",
        *[bias(g, kind, cells, 1e-4)] * 4,
        *"__",
        state,
        g.define(f"variable {cell_type}"),
    ]
    options = f"fused_activation_function=TANH, cell_clip={g.pick(0.0, 0.8)}, time_major={str(time_major).lower()}"
    result = f"{kind}{listed([*shape, cells])}{scales}"
    g.output(f"unidirectional_sequence_lstm {', '.join(operands)}, _, _, _, _ {{{options}}}", result)


def add_svdf(g, kind, state_kind):
    batch, rank, memory = g.pick(1, 2), g.pick(1, 2), g.pick(3, 8, 11)
    x = g.input(kind, [batch, 9], 2)
    state = g.define(f"variable {g.type(state_kind, [batch, 6 * memory], 6)}")
    time = g.noise("i16", [6, memory], 0.5) if state_kind == "i16" else g.weights(kind, [6, memory])
    operands = f"{x}, {g.weights(kind, [6, 9])}, {time}, {bias(g, kind, 6 // rank, 1e-4)}, {state}"
    g.output(f"svdf {operands} {{rank={rank}, fused_activation_function=RELU}}", g.type(kind, [batch, 6 // rank]))


def add_others(g):
    x, y = g.input("f32", [2, 3, 10]), g.input("f32", [10])
    for name in "atan2", "floor_div", "floor_mod":
        g.output(f"{name} {x}, {y}")
    g.output(f"pow {g.define(f'abs {x}')}, {y}")
    g.output(f"reduce_prod {x}, [1]")
    for size in [1, 16], [4, 8], [2, 2], [1, 1]:
        spectrum = g.output(f"rfft2d {x}, {size}", f"c64[2,{size[0]},{size[1] // 2 + 1}]")
        g.output(f"{g.pick('real', 'imag', 'complex_abs')} {g.define(f'transpose {spectrum}, [2,0,1]')}")

    large = g.define(f"mul {x}, 300.0")
    for kind in "i8", "u8", "i16", "i64", "bool":
        g.output(f"cast {g.output(f'cast {large}', f'{kind}[2,3,10]')}", g.pick("f32[2,3,10]", "i8[2,3,10]"))
    whole = g.output(f"cast {large}", "i32[2,3,10]")
    for name in "add", "sub", "mul", "div", "floor_div", "floor_mod", "squared_difference", "maximum", "less":
        g.output(f"{name} {whole}, [[7],[-1],[-2147483647]]")
    for name in "abs", "neg", "sign":
        g.output(f"{name} {whole}")
    for name in "sum", "mean", "reduce_prod":
        g.output(f"{name} {whole}, [2]")

    above, below = g.output(f"greater {x}, {y}"), g.output(f"less {x}, 0.5")
    g.output(f"logical_or {g.define(f'logical_not {above}')}, {g.output(f'logical_and {above}, {below}')}")
    g.output(f"reduce_all {below}, [0]")
    g.output(f"select {g.output(f'reduce_any {above}, [1,2]')}, {x}, {large}")
    halves = g.define("densify f16[10]")
    g.output(f"add {x}, {g.define(f'dequantize {halves}', 'f32[10]')}")


def elementwise(g):
    for kind in "i8", g.pick("u8", "i8"), "i16":
        add_arithmetic(g, kind)


def functions(g):
    for kind in "i8", "u8", "i16":
        add_functions(g, kind)


def movement(g):
    for kind in "i8", g.pick("i16", "f32"):
        add_movement(g, kind)
    for kind in "i8", g.pick("u8", "i16"):
        add_reductions(g, kind)


def layers(g):
    for kind in "i8", "i16":
        add_products(g, kind)
        add_lstm(g, kind)
        add_svdf(g, "i8", kind)


def floats(g):
    for add in add_arithmetic, add_functions, add_reductions, add_products, add_lstm:
        add(g, "f32")
    add_svdf(g, "f32", "f32")
    add_others(g)


def chain(g):
    """One input and one output, so that the nodes go row by row, in rings and in place."""
    shape = [1, 12, 5, 6]
    x = g.input("i8", [1, 6, 5, 6])
    x = g.define(f"resize_{g.pick('nearest_neighbor', 'bilinear')} {x}, [12,5]")
    for _ in range(6):
        wide = g.define(f"concatenation {x}, {g.define(f'pad {x}, [[0,0],[0,0],[0,0],[2,1]]')} {{axis=3}}")
        part = g.define(f"slice {wide}, [0,0,0,{g.pick(0, 3, 9)}], {shape}")
        real = g.define(f"dequantize {part}", g.type("f32", shape))
        other = g.pick(
            lambda x=x: g.define(f"mean {x}, [3] {{keep_dims=true}}", g.type("i8", [*shape[:3], 1])),
            lambda x=x: g.define(f"mul {x}, {g.define(f'logistic {x}')}", g.type("i8", shape)),
            lambda x=x: g.define(f"softmax {x}"),
            lambda real=real: g.define(f"quantize {g.define(f'tanh {real}')}", g.type("i8", shape, 1)),
        )()
        x = g.define(f"{g.pick('add', 'sub')} {other}, {part}", g.type("i8", shape))
        x = g.define(f"mul {x}, {g.noise('i8', g.pick([6], [12, 1, 1], [5, 6], []), 1)}", g.type("i8", shape))
    g.output(f"mean {x}, [1,2]", g.type("i8", [1, 6], 1))


def graph_of(family, seed):
    g = Graph(seed)
    family(g)
    return g.text()
