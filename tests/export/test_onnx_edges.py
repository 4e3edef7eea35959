"""Where ONNX's operators and LiteRT's part ways: in types, rounding, ties and empty tensors."""

import re

import numpy as np
import pytest
from export.onnx_runner import judged, read_onnx, runner, tensorflow_stream
from export.text_models import export, write_model
from harness import JUDGE_MISSING
from judge import mismatches


@pytest.fixture
def agrees(tmp_path):
    """Has the export checked on the inputs of some calls. The judges must then agree on them to the last bit."""

    def check(text, *calls, checked=True):
        model = write_model(tmp_path, text)
        (tmp_path / "data").mkdir()
        for number, inputs in enumerate(calls):
            np.savez(tmp_path / f"data/{number:03}.npz", **{f"input_{i}": [value] for i, value in enumerate(inputs)})
        # Samples must be finite, and have elements.
        is_data = all(value.size and np.isfinite(value).all() for inputs in calls for value in inputs)
        data = {"verify.data": tmp_path / "data", "verify.samples": len(calls)} if is_data else {}
        export("export-onnx", model, tmp_path, checked=checked, **data)
        if JUDGE_MISSING:
            return
        run = runner(read_onnx(tmp_path))
        for inputs, expected in zip(calls, tensorflow_stream(model, calls), strict=True):
            assert mismatches(expected, run(inputs), steps=0, tolerance=0) == [], inputs

    return check


def whole_range(type, shape, rng):
    """int64 values pass 2^31, and fill their low 32 bits."""
    if type == "bool":
        return np.asarray(rng.integers(0, 2, shape), bool)
    if type == "f32":
        return np.asarray(rng.standard_normal(shape), np.float32)
    limits = np.iinfo(type.replace("i", "int").replace("u", "uint"))
    return np.asarray(rng.integers(max(limits.min, -(2**33)), min(limits.max, 2**33), shape), limits.dtype)


IMAGE, PAIR, EMPTY = "%x = input T[4,4,4,4];", "%x = input T[99]; %z = input T[99];", "%x = input T[2,0,3];"
QUANTISED = "i8<0.05,-3>"
BY_TYPE = {
    "one_hot": ("%a = input T[]; %b = input T[]; %y = one_hot [0,2,-1], 3, %a, %b {axis=-1} : T[3,3]", "bool i8 u8"),
    "space_to_depth": (IMAGE + "%y = space_to_depth %x {block_size=2}", "i32 i64 u8"),
    "depth_to_space": (IMAGE + "%y = depth_to_space %x {block_size=2}", "i32 i64 i8"),
    "space_to_batch": (IMAGE + "%y = space_to_batch_nd %x, [2,2], [[1,1],[0,2]]", f"i32 i64 {QUANTISED}"),
    "batch_to_space": (IMAGE + "%y = batch_to_space_nd %x, [2,2], [[0,1],[0,0]]", f"i32 i64 {QUANTISED}"),
    "maximum": (PAIR + "%y = maximum %x, %z", "i16 i64"),
    "minimum": (PAIR + "%y = minimum %x, %z", "i16 i64"),
    "add_relu": (PAIR + "%y = add %x, %z {fused_activation_function=RELU}", "i64"),
    "sub_relu6": (PAIR + "%y = sub %x, %z {fused_activation_function=RELU6}", "i64"),
    "floor_div": (PAIR + "%y = floor_div %x, %z", "i32 i16<0.001,0>"),
    "floor_mod": (PAIR + "%y = floor_mod %x, %z", "i16<0.001,5>"),
    "select": (PAIR + "%c = input bool[99]; %y = select %c, %x, %z", "bool i8 i16 u32"),
    "pad": (IMAGE + "%y = pad %x, [[0,0],[1,1],[0,2],[1,0]]", "i16"),
    "top_k": (PAIR + "%v, %y = topk_v2 %x, 50", "i8 u8 i16"),
    "where": (PAIR + "%y = where %x : i64[?,1]", "i8 u32"),
    "scatter": (IMAGE + "%y = scatter_nd [[1],[4],[0],[2]], %x, [5,4,4,4]", f"bool {QUANTISED}"),
    "average_pool": (IMAGE + "%y = average_pool_2d %x {filter_height=2, filter_width=2}", "i8 u8 i16"),
    "bilinear": (IMAGE + "%y = resize_bilinear %x, [8,8]", "u8"),
    "idle_scale": (PAIR + "%y = maximum %x, %z", "i32<0.5,0>"),
    "raw_product": (IMAGE + "%y = batch_matmul %x, %x {adj_y=true} : i32[4,4,4,4]", "i8 i8<0.1,0> i8<0.1,9>"),
    "mean": (IMAGE + "%y = mean %x, [1,-1]", "i32 i64"),
    "largest": (IMAGE + "%y = reduce_max %x, [1,-1]", "i16 i64"),
    "mean_of_none": (EMPTY + "%y = mean %x, [1]", f"f32 i32 {QUANTISED}"),
    "largest_of_none": (EMPTY + "%y = reduce_max %x, [1]", f"f32 i32 i64 {QUANTISED}"),
    "least_of_none": (EMPTY + "%y = reduce_min %x, [0,1] {keep_dims=true}", "f32 u8 i64"),
    "softmax_of_none": (EMPTY + "%y = softmax %x", QUANTISED),
    "all_of_none": (EMPTY + "%y = reduce_all %x, [1]", "bool"),
}


@pytest.mark.parametrize(("name", "type"), [(name, type) for name in BY_TYPE for type in BY_TYPE[name][1].split()])
def test_each_type_runs_and_agrees(name, type, agrees):
    dtype, scale = re.fullmatch(r"(\w+)(.*)", type).groups()
    text, rng = re.sub(r"\bT(\[.*?\])", rf"{dtype}\1{scale}", BY_TYPE[name][0]), np.random.default_rng(0)
    declared = re.findall(r"input (\w+)\[(.*?)\]", text)
    inputs = [whole_range(t, [int(n) for n in sizes.split(",") if n], rng) for t, sizes in declared]
    # The evaluator has no kernel for these.
    is_known = name != "raw_product" and not (name.startswith("floor_") and scale)
    agrees(text + "; output %y", inputs, checked=is_known)


@pytest.mark.parametrize("type", ["u8", "i16", "i32"])
def test_a_cast_saturates(type, agrees):
    values = np.float32([256.5, -1.5, 300, 0.9, 4e4, -4e4, 7e4, 2**31, -3e9, 5e9, 1e19, -1e19, np.inf, np.nan])
    agrees(f"%x = input f32[14]; %y = cast %x : {type}[14]; output %y", [values])


@pytest.mark.parametrize("scale", ["0.0001,3", "0.013,-9"])
def test_bytes_are_compared_in_256ths(scale, agrees):
    text = f"%x = input i8[256,1]<0.0001,3>; %z = input i8[256]<{scale}>; %y = less %x, %z; %e = equal %z, %x;"
    steps = np.arange(-128, 128, dtype=np.int8)
    agrees(text + "output %y, %e", [steps[:, None], steps])


def test_a_float_range_has_litert_s_length_and_values(agrees):
    calls = [(0, 1, 0.02), (1, 0, -0.1), (-2, 7, 0.3), (0, 0.6, 0.2)]
    text = "%a = input f32[]; %b = input f32[]; %d = input f32[]; %y = range %a, %b, %d : f32[?]; output %y"
    agrees(text, *[[np.array(number, np.float32) for number in call] for call in calls])


def test_a_floor_division_is_not_rounded_up_first(agrees):
    agrees("%x = input f32[3]; %y = floor_div %x, 0.1; output %y", [np.float32([1, -1, 0.5])])


@pytest.mark.parametrize("options", ["", "{half_pixel_centers=true}", "{align_corners=true}"])
@pytest.mark.parametrize("sizes", ["[224,22]", "[1,41]"])
def test_a_nearest_resize_of_any_size_picks_the_same_cells(sizes, options, agrees):
    shapes = [(1, 480, 26, 1), (1, 640, 1, 1), *[(1, 3 * n, n, 1) for n in range(2, 60)]]
    images = [[np.arange(np.prod(shape), dtype=np.float32).reshape(shape)] for shape in shapes]
    agrees(f"%x = input f32[1,?2,?2,1]; %y = resize_nearest_neighbor %x, {sizes} {options}; output %y", *images)


@pytest.mark.parametrize("size", ["1", "?"])
@pytest.mark.parametrize(("begin", "end", "mask"), [(-2, 0, 1), (-3, -9, 0), (0, 2**31 - 1, 0)])
def test_a_backward_slice_can_be_empty(size, begin, end, mask, agrees):
    calls = [[np.arange(length, dtype=np.float32)] for length in ((1, 2, 4) if size == "?" else (1,))]
    agrees(
        f"%x = input f32[{size}]; %y = strided_slice %x, [{begin}], [{end}], [-1] {{end_mask={mask}}}; output %y",
        *calls,
    )


def test_a_backward_slice_takes_any_bounds_at_run_time(agrees):
    text = "%x = input f32[3]; %b = input i32[1]; %e = input i32[1]; %y = strided_slice %x, %b, %e, [-2] : f32[?];"
    # TensorFlow cannot return an empty result of dynamic size.
    text += "%z = pad %y, [[0,1]] : f32[?]; output %z"
    bounds = [np.int32([bound]) for bound in range(-5, 5)]
    agrees(text, *[[np.float32([1, 2, 3]), begin, end] for begin in bounds for end in bounds])


SUPPRESSION = """
%boxes = input f32[?,4]; %scores = input f32[?]; %most = input i32[]; %overlap = input f32[]
%i, %s, %n = non_max_suppression_v5 %boxes, %scores, %most, %overlap, 0.1, 0.0 : i32[?], f32[?], i32[]
output %i, %s, %n
"""


def suppression_of(boxes, scores, most, overlap):
    return [np.float32(boxes), np.float32(scores), np.array(most, np.int32), np.array(overlap, np.float32)]


def test_suppression_breaks_ties_and_takes_thresholds_as_litert_does(agrees):
    disjoint = [[2 * i, 0, 2 * i + 1, 1] for i in range(4)]
    calls = [suppression_of(disjoint, [0.5] * 4, 2, 0.5), suppression_of(disjoint, [0.2, 0.9, 0.3, 0.4], 4, 0)]
    # On a coarse grid, scores tie, overlaps meet the threshold, and some boxes are empty or upside down.
    rng = np.random.default_rng(0)
    for count in range(1, 120):
        corners = rng.integers(0, 6, (count, 2))
        boxes = np.hstack([corners, corners + rng.choice([-2, 1, 2, 3, 0], (count, 2), p=[0.2, 0.3, 0.3, 0.19, 0.01])])
        scores = rng.integers(0, rng.choice([3, 20, 9999]), count) / 2
        calls.append(suppression_of(boxes, scores, rng.integers(1, 30), rng.choice([0, 0.25, 0.5, 1])))
    agrees(SUPPRESSION, *calls)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("%x = input i8[4]; %y = mul %x, %x", "MUL 'y': tensor 'y' needs a scale"),
        ("%x = input i8[4]; %y = exp %x", "EXP 'y': it has no kernel for int8"),
        ("%x = input f32[2,2]; %y = batch_matmul %x, %x : i32[2,2]", "BATCH_MATMUL 'y'"),
    ],
)
def test_types_with_no_meaning_are_refused_by_name(text, words, tflpipe, tmp_path):
    (tmp_path / "m.tfltext").write_text(f"{text}; output %y".replace(";", "\n"))
    assert words in tflpipe("run", "--pass", "export-onnx", "m.tfltext", status=3).stderr


READERS = """
%x = input f32[1,4,4,16]; %z = input f32[1,3,256]; %i = input i32[2]; %k = const f32[16,1,1,16]; %w = const WEIGHTS
%c = conv_2d %x, %k, f32[16](1); %f = reshape %c, [1,256]; %g = reshape %z, [3,256]
%a = fully_connected %f, %w, _ : f32[1,256]; %b = fully_connected %g, %w, _ : f32[3,256]
%d = fully_connected %b, %w, _ : f32[3,256]; %e = fully_connected %z, %w, _ {keep_num_dims=true} : f32[1,3,256]
%t = embedding_lookup %i, %w : f32[2,256]; output %a, %d, %e, %t
"""


@pytest.mark.parametrize(("weights", "size"), [("f32[256,256]", 4 * 256**2), ("i8[256,256]<0.01,0>", 256**2)])
def test_a_weight_is_written_once_for_all_its_readers(weights, size, tmp_path):
    model = write_model(tmp_path, READERS.replace("WEIGHTS", weights))
    export("onnx", model, tmp_path)
    assert (tmp_path / "out/m.onnx").stat().st_size < 1.2 * size
    assert judged(model, tmp_path, tolerance=1e-3) == []
