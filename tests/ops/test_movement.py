"""Kernels that move, reduce or search elements, against TensorFlow."""

from itertools import product

import numpy as np
import pytest
from judge import Type
from ops.one_operator import QUANTIZED, Case, Given, check_cases, data, integers

pytestmark = pytest.mark.judge

FLOAT = Type("float32")
INT = Type("int32")
# One type of each element size.
SIZES = ["float32", "int8", "int16", "int64"]


def floats(*shape):
    return data("float32", *shape)


def reshapes():
    for target in [[4, -1], [-1], [2, 1, 3, 4]]:
        yield Case("RESHAPE", [floats(2, 3, 4), target], FLOAT)
    yield Case("RESHAPE", [floats(2, 3, 4)], FLOAT, new_shape=[6, -1])
    yield Case("RESHAPE", [floats(2, 3), Given(np.array([3, -1], np.int32))], FLOAT)
    yield Case("RESHAPE", [floats(2, 0, 4), [-1, 0, 2]], FLOAT)
    for axes in [[], [0], [-2, 0]]:
        yield Case("SQUEEZE", [floats(1, 3, 1, 2)], FLOAT, squeeze_dims=axes)
    for axis in [0, 2, -1, -3]:
        yield Case("EXPAND_DIMS", [floats(2, 3), axis], FLOAT)
    for dtype, order in product(SIZES, [[0, 3, 1, 2], [0, 2, 3, 1], [3, 2, 1, 0], [1, 0, -2, -1]]):
        yield Case("TRANSPOSE", [data(dtype, 2, 3, 11, 9), order], data(dtype))
    yield Case("TRANSPOSE", [floats(2, 3, 1, 4, 2, 3), [4, 0, 2, 5, 1, 3]], FLOAT)
    yield Case("TRANSPOSE", [floats(2, 0, 3), [2, 0, 1]], FLOAT)
    for axes in [[0], [-1], [1, 2]]:
        yield Case("REVERSE_V2", [floats(2, 3, 4), axes], FLOAT)
    yield Case("REVERSE_SEQUENCE", [floats(5, 3, 2), [5, 0, 3]], FLOAT, seq_dim=0, batch_dim=1)
    for dtype in ["float32", "int8"]:
        yield Case("BROADCAST_TO", [data(dtype, 3, 1), [2, 3, 4]], data(dtype))
        yield Case("TILE", [data(dtype, 2, 1, 3), [2, 3, 2]], data(dtype))
        yield Case("SPACE_TO_DEPTH", [data(dtype, 2, 6, 9, 2)], data(dtype), block_size=3)
        yield Case("DEPTH_TO_SPACE", [data(dtype, 2, 3, 2, 12)], data(dtype), block_size=2)


def joins():
    for dtype, axis in product(SIZES, [0, 1, -1]):
        parts = [data(dtype, *np.insert([2, 3], axis % 3, size)) for size in [2, 0, 5]]
        yield Case("CONCATENATION", parts, data(dtype), axis=axis)
        yield Case("PACK", [data(dtype, 2, 3)] * 3, data(dtype), axis=axis, values_count=3)
    yield Case(
        "CONCATENATION", [data("uint8", 9, 9), data("uint8", 9, 7, scale=0.08, zero_point=9)], data("uint8"), axis=1
    )
    for dtype, axis in product(SIZES[:3], [0, -2, 2]):
        whole = data(dtype, 4, 4, 4)
        yield Case("UNPACK", [whole], [data(dtype)] * 4, axis=axis, num=4)
        yield Case("SPLIT", [axis, whole], [data(dtype)] * 2, num_splits=2)
        yield Case("SPLIT_V", [whole, [1, -1, 0, 2], axis], [data(dtype)] * 4, num_splits=4)


def random_strided_slice(rng):
    """Indices as Python would write them, in range where they drop an axis."""
    kinds = list(rng.choice(["range", "range", "range", "shrink_axis_mask"], rng.integers(1, 4)))
    for extra in ["ellipsis_mask", "new_axis_mask"]:
        if rng.random() < 0.3:
            kinds.insert(rng.integers(len(kinds) + 1), extra)
    masks = dict.fromkeys(["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0)
    bounds = []
    for place, kind in enumerate(kinds):
        if kind == "range":
            stride = rng.choice([1, 1, 2, 3, -1, -2])
            bounds.append([*[rng.choice([-9, -5, 0, 1]), rng.choice([-1, 3, 4, 9])][:: np.sign(stride)], stride])
            for mask in ["begin_mask", "end_mask"]:
                masks[mask] |= int(rng.random() < 0.3) << place
        else:
            bounds.append([rng.integers(-4, 4), 0, 1])
            masks[kind] |= 1 << place
    return Case("STRIDED_SLICE", [floats(5, 6, 4, 7), *np.array(bounds, np.int32).T.copy()], FLOAT, **masks)


def slices():
    rng = np.random.default_rng(1)
    for _ in range(50):
        yield random_strided_slice(rng)
    yield Case("STRIDED_SLICE", [floats(5, 6), [3, 1], [1, 4], [1, 1]], FLOAT)
    yield Case("STRIDED_SLICE", [floats(5, 6), [1, 2], [2, 3], [1, 1]], FLOAT, offset=True)
    for dtype in SIZES:
        yield Case("SLICE", [data(dtype, 4, 5, 6), [1, 0, 2], [2, -1, 3]], data(dtype))
        yield Case("STRIDED_SLICE", [data(dtype, 5, 9), [4, 1], [0, 9], [-1, 3]], data(dtype))
    yield Case("SLICE", [floats(4, 5), Given(np.array([3, 1])), np.array([1, 2])], FLOAT)
    for begin in [[1, 2], [-3, 9]]:
        yield Case("DYNAMIC_UPDATE_SLICE", [floats(4, 5), floats(2, 3), begin], FLOAT)


def pads():
    margins = [[0, 1], [2, 0], [1, 3], [0, 0]]
    for dtype in ["float32", *QUANTIZED, "int64"]:
        yield Case("PAD", [data(dtype, 2, 3, 5, 4), margins], data(dtype))
        yield Case("PADV2", [data(dtype, 3, 2), [[1, 0], [2, 2]], data(dtype, 1)], data(dtype))
    yield Case("PAD", [floats(2, 1, 3, 2, 2), np.array([[1, 1]] * 5)], FLOAT)
    for dtype, mode in product(["float32", "int8"], ["REFLECT", "SYMMETRIC"]):
        yield Case("MIRROR_PAD", [data(dtype, 2, 3, 5, 4), margins], data(dtype), mode=mode)
    for dtype in ["float32", "int8"]:
        yield Case("SPACE_TO_BATCH_ND", [data(dtype, 2, 5, 4, 3), [2, 3], [[1, 0], [0, 2]]], data(dtype))
        yield Case("BATCH_TO_SPACE_ND", [data(dtype, 12, 3, 2, 3), [2, 3], [[1, 0], [0, 2]]], data(dtype))
    yield Case("SPACE_TO_BATCH_ND", [floats(2, 5, 3), [4], [[2, 1]]], FLOAT)
    yield Case("BATCH_TO_SPACE_ND", [floats(8, 2, 3), [4], [[2, 1]]], FLOAT)
    yield Case("DILATE", [floats(3, 4), [2, 3], 7.0], FLOAT)
    yield Case("MATRIX_DIAG", [floats(2, 3)], FLOAT)
    yield Case("MATRIX_SET_DIAG", [floats(2, 3, 5), floats(2, 3)], FLOAT)


def gathers():
    for dtype, axis in product(SIZES, [0, 1, -1]):
        yield Case("GATHER", [data(dtype, 4, 5, 6), integers("int32", 2, 3, low=0, high=4)], data(dtype), axis=axis)
    yield Case("GATHER", [floats(4, 5), np.int64(3)], FLOAT, axis=1)
    for axis, batch_dims in [(1, 1), (2, 1), (2, -1), (2, 2)]:
        indices = integers("int32", 2, 5, low=0, high=4)
        yield Case("GATHER", [floats(2, 5, 6, 3), indices], FLOAT, axis=axis, batch_dims=batch_dims)
    yield Case("GATHER", [np.array([b"a", b"", b"long"]), integers("int32", 5, low=0, high=3)], Type("string"), axis=0)
    for depth in [1, 2, 3]:
        indices = integers("int32", 2, 7, depth, low=0, high=3)
        yield Case("GATHER_ND", [floats(3, 4, 5), indices], FLOAT)
        yield Case("SCATTER_ND", [indices, floats(2, 7, *[3, 4, 5][depth:]), [3, 4, 5]], FLOAT)
    rows = integers("int32", 6, low=0, high=3)
    yield Case("EMBEDDING_LOOKUP", [rows, floats(3, 2, 4)], FLOAT)
    for scales in [(0.1, 0), ([0.1, 0.2, 0.3], 0, 0)]:
        yield Case("EMBEDDING_LOOKUP", [rows, Type("int8", (3, 8), scales)], FLOAT)


def scatters():
    yield Case("SCATTER_ND", [[[1], [1], [0]], integers("int32", 3), [4]], INT)
    yield Case("SPARSE_TO_DENSE", [[[0, 1], [2, 0]], [3, 2], floats(2), 9.0], FLOAT, validate_indices=False)
    yield Case("SPARSE_TO_DENSE", [[1, 3], [5], floats(2), 9.0], FLOAT, validate_indices=False)
    for axis in [-1, 0, 1]:
        yield Case("ONE_HOT", [integers("int32", 3, 4, low=-1, high=6), 5, 2.0, -1.0], FLOAT, axis=axis)
    yield Case("SEGMENT_SUM", [floats(5, 3), [0, 0, 1, 2, 2]], FLOAT)
    for fold, dtype in product(["SUM", "PROD", "MAX", "MIN"], ["float32", "int32"]):
        yield Case(f"UNSORTED_SEGMENT_{fold}", [integers(dtype, 5, 3), [2, 0, -1, 2, 0], 4], Type(dtype))


def reductions():
    choices = [([1, 2], True), ([-1], False), ([0, 2, 0], False), ([0, 1, 2, 3], True), (np.zeros(0, np.int32), False)]
    for kind, (axes, keep) in product(["SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"], choices):
        yield Case(kind, [floats(2, 3, 4, 5), axes], FLOAT, keep_dims=keep)
    for kind in ["SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"]:
        yield Case(kind, [integers("int32", 4, 3), 1], INT, keep_dims=False)
    for kind in ["SUM", "REDUCE_PROD", "REDUCE_MAX"]:
        yield Case(kind, [floats(3, 0), 1], FLOAT, keep_dims=False)
    for kind in ["REDUCE_ANY", "REDUCE_ALL"]:
        yield Case(kind, [Type("bool", (9, 2)), 1], Type("bool"), keep_dims=False)
    for dtype, (axes, keep) in product(QUANTIZED, choices[:3]):
        x = data(dtype, 2, 7, 3, 25)
        yield Case("MEAN", [x, axes], data(dtype, scale=0.02, zero_point=8), keep_dims=keep)
        # TensorFlow 2.19 has no int16 SUM that rescales, and its reference one for int8 is faulty.
        # The optimised one rounds in another way than TFLite Micro.
        if dtype != "int16":
            total = data(dtype, scale=0.3, zero_point=8)
            yield Case("SUM", [x, axes], total, steps=1, kernels="BUILTIN_WITHOUT_DEFAULT_DELEGATES", keep_dims=keep)
        yield Case("REDUCE_MAX", [x, axes], data(dtype), keep_dims=keep)
    for dtype in ["int8", "int16"]:
        yield Case("REDUCE_PROD", [data(dtype, 30, 3, scale=0.01), 1], data(dtype, scale=0.02), keep_dims=False)
    for axis, exclusive, reverse in product([0, -2], [False, True], [False, True]):
        yield Case("CUMSUM", [floats(3, 4, 2), axis], FLOAT, exclusive=exclusive, reverse=reverse)
    yield Case("CUMSUM", [integers("int64", 3, 4), 1], Type("int64"), exclusive=False)


def searches():
    for kind, dtype, axis in product(["ARG_MAX", "ARG_MIN"], ["float32", "int8"], [0, 1, -1]):
        ties = integers(dtype, 4, 5, 6, low=-3, high=3)
        yield Case(kind, [ties, axis], Type("int64" if axis else "int32"), output_type="int64" if axis else "int32")
    for dtype, k in product(["float32", "uint8", "int64"], [1, 4, 9]):
        yield Case("TOPK_V2", [integers(dtype, 2, 3, 9, low=0, high=5), k], [Type(dtype), INT])
    for dtype in ["bool", "float32"]:
        yield Case("WHERE", [integers(dtype, 3, 4, 2, low=0, high=2)], Type("int64"))
    yield Case("UNIQUE", [integers("float32", 30, low=-4, high=4)], [FLOAT, INT], idx_out_type="int32")
    for most, overlap in [(50, 0.3), (5, 0.6)]:
        operands = [floats(40, 4), floats(40), most, overlap, -0.5]
        yield Case("NON_MAX_SUPPRESSION_V4", operands, [INT, INT])
        for sigma in [0.0, 0.4]:
            yield Case("NON_MAX_SUPPRESSION_V5", [*operands[:4], 0.1, sigma], [INT, FLOAT, INT])


def generators():
    for dtype in ["int32", "int64"]:
        yield Case("SHAPE", [floats(2, 0, 4)], Type(dtype), out_type=dtype)
        yield Case("BROADCAST_ARGS", [Given(np.array([3, 1], dtype)), np.array([2, 1, 4], dtype)], Type(dtype))
    yield Case("RANK", [floats(2, 3)], INT)
    for dtype in [*SIZES, "bool"]:
        yield Case("FILL", [[2, 3], data(dtype)], data(dtype))
    for start, limit, delta in [(0, 10, 3), (5, -4, -2), (2, 3, 7)]:
        yield Case("RANGE", [Given(np.array(start, np.int32)), limit, delta], INT)
    yield Case("RANGE", [Given(np.array(0.5, np.float32)), 3.0, 0.1], FLOAT)


@pytest.mark.parametrize("cases", [reshapes, joins, slices, pads, gathers, scatters, reductions, searches, generators])
def test_kernels_agree_with_tensorflow(cases, tmp_path):
    check_cases(cases(), tmp_path)
