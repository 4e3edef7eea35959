"""What the operators without weights compute, in NumPy. Operands come in the format's order, options by its names."""

import functools
import math

import numpy as np
from eval.definitions import ACTIVATIONS, activated


def fusing(function):
    return lambda left, right, **options: activated(function(left, right), None, options)


def reducing(function):
    return lambda x, axes, keep_dims=False: function(
        x, tuple({axis % x.ndim for axis in axes.flat}), keepdims=keep_dims
    )


def gelu(x, approximate=False):
    if approximate:
        return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    return x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5))


def strided_slice(x, begins, ends, strides, **masks):
    def index(place):
        marked = {name.removesuffix("_mask") for name, mask in masks.items() if mask >> place & 1}
        if marked & {"ellipsis", "new_axis"}:
            return ... if "ellipsis" in marked else None
        if "shrink_axis" in marked:
            return 0 if "begin" in marked else begins[place]
        begin, end = None if "begin" in marked else begins[place], None if "end" in marked else ends[place]
        return slice(begin, end, strides[place])

    return x[tuple(map(index, range(len(begins))))]


def plain_slice(x, begins, sizes):
    return x[tuple(slice(at, None if size < 0 else at + size) for at, size in zip(begins, sizes, strict=True))]


def split_v(x, sizes, axis, **_):
    sizes = np.where(sizes < 0, x.shape[axis] - sizes.sum() - 1, sizes)
    return np.split(x, sizes.cumsum()[:-1], axis)


def pad(x, pads, value=0):
    return np.pad(x, pads, constant_values=np.ravel(value)[0])


def depth_to_space(image, block_size):
    batch, rows, columns, _ = image.shape
    blocks = image.reshape(batch, rows, columns, block_size, block_size, -1).swapaxes(2, 3)
    return blocks.reshape(batch, rows * block_size, columns * block_size, -1)


def space_to_batch_nd(x, block, pads):
    padded = np.pad(x, [(0, 0), *pads, (0, 0)])
    phases = [[slice(at, None, size) for at, size in zip(phase, block, strict=True)] for phase in np.ndindex(*block)]
    return np.concatenate([padded[:, *phase] for phase in phases])


def select(condition, chosen, other):
    """A condition of rank 1 chooses whole rows."""
    return np.where(condition.reshape(condition.shape + (1,) * (chosen.ndim - condition.ndim)), chosen, other)


def unchanged(x, **_):
    """A conversion keeps the real value. Storing it in the result's type does the rest."""
    return x


ARRAY_OPERATORS = {
    **{name: ACTIVATIONS[name] for name in ("RELU", "RELU6", "RELU_N1_TO_1", "TANH")},
    **{name.upper(): getattr(np, name) for name in ("abs", "ceil", "cos", "exp", "floor", "log", "sin", "sqrt")},
    **{name.upper(): getattr(np, name) for name in ("square", "greater", "less", "not_equal", "maximum", "minimum")},
    **{name.upper(): getattr(np, name) for name in ("broadcast_to", "tile", "transpose")},
    **dict.fromkeys(("CAST", "DEQUANTIZE", "QUANTIZE"), unchanged),
    "NEG": np.negative,
    "POW": np.power,
    "RSQRT": lambda x: x**-0.5,
    "LOGISTIC": lambda x: (1 + np.tanh(x / 2)) / 2,
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "GELU": gelu,
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "LEAKY_RELU": lambda x, alpha: np.where(x < 0, alpha * x, x),
    "PRELU": lambda x, alpha: np.where(x < 0, alpha * x, x),
    "ADD": fusing(np.add),
    "SUB": fusing(np.subtract),
    "MUL": fusing(np.multiply),
    "DIV": fusing(np.divide),
    "ADD_N": lambda *terms: functools.reduce(np.add, terms),
    "SQUARED_DIFFERENCE": lambda left, right: (left - right) ** 2,
    "SELECT": select,
    "SELECT_V2": np.where,
    "MEAN": reducing(np.mean),
    "SUM": reducing(np.sum),
    "REDUCE_MAX": reducing(np.max),
    "REDUCE_MIN": reducing(np.min),
    "RESHAPE": lambda x, shape=None, new_shape=None: x.reshape(new_shape if shape is None else shape),
    "EXPAND_DIMS": lambda x, axis: np.expand_dims(x, axis.item()),
    "CONCATENATION": lambda *parts, axis=0, **options: activated(np.concatenate(parts, axis), None, options),
    "PACK": lambda *parts, axis=0, **_: np.stack(parts, axis),
    "UNPACK": lambda x, axis=0, **_: list(np.moveaxis(x, axis, 0)),
    "SPLIT": lambda axis, x, num_splits: np.split(x, num_splits, axis.item()),
    "SPLIT_V": split_v,
    "SLICE": plain_slice,
    "STRIDED_SLICE": strided_slice,
    "GATHER": lambda x, indices, axis=0, **_: x.take(indices, axis),
    "EMBEDDING_LOOKUP": lambda indices, table: table[indices],
    "PAD": pad,
    "PADV2": pad,
    "MIRROR_PAD": lambda x, pads, mode="REFLECT": np.pad(x, pads, mode.lower()),
    "DEPTH_TO_SPACE": depth_to_space,
    "SPACE_TO_BATCH_ND": space_to_batch_nd,
}
