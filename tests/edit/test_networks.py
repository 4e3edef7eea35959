"""Edits of whole networks, judged by NumPy and TensorFlow."""

import json

import numpy as np
import pytest
from harness import model_id, run_report, table
from judge import disagreement, guarded, interpreter, invoke, mismatches, run_evaluator, run_judge, sample_inputs
from sample_networks import judges_of, model_of, real
from tflite import wire

TINY_NETWORKS = [
    "models/" + row["path"].removesuffix(".tflite")
    for row in table("models/MANIFEST.tsv")
    if row["path"].startswith("tinyml/") and not row["runs"].startswith("no")
]
FLOAT_RESNETS = ["float", *real("models/tinyml/mlperf_resnet8_fp32")]
INT8_RESNETS = ["int8", *real("models/tinyml/mlperf_resnet8_int8")]
NEW_SHAPES = {
    "models/tinyml/tinymaix/mbnet128_0.25_f": [1, 96, 96, 3],
    "models/tinyml/mlperf_vww_96_int8": [1, 128, 160, 3],
    "raw-exports/unet": [1, 96, 128, 3],
    "models/vision/palm_detection_lite_fp16": [1, 96, 128, 3],
}


def each_of(*sources):
    return pytest.mark.parametrize("source", sources, ids=model_id)


@pytest.fixture
def model(source, tmp_path):
    return model_of(source, tmp_path)


def edit(name, model, result, /, verification="passed", **options):
    settings = [f"--set={name}.{key}={json.dumps(value)}" for key, value in options.items()]
    assert run_report("--pass", name, model, "-o", result, *settings)["verification"]["status"] == verification
    return result


def graph_of(path):
    return wire.read_model(path)[0]["subgraphs"][0]


def outputs_of_true_shapes(path, inputs, kernels):
    """Also checks the shapes in the file, which TFLite Micro believes and the judges work out."""

    def call():
        runner = interpreter(path, kernels)
        outputs = invoke(runner, inputs)
        return outputs, {details["index"]: list(details["shape"]) for details in runner.get_tensor_details()}

    (outputs, shapes), graph = guarded(kernels, call), graph_of(path)
    assert all((graph["tensors"][i]["shape"] or []) == shapes[i] for op in graph["operators"] for i in op["outputs"])
    return outputs


def single_runs(model, inputs, kernels):
    def call():
        rows = range(len(inputs[0]))
        runs = [invoke(interpreter(model, kernels), [x[row : row + 1] for x in inputs]) for row in rows]
        return [np.concatenate(outputs) for outputs in zip(*runs, strict=True)]

    return guarded(kernels, call)


@each_of("float", "int8", *real(*TINY_NETWORKS))
def test_a_batch_equals_single_runs(source, model, tmp_path):
    batched = edit("set-input-shape", model, tmp_path / "batch.tflite", batch=4)
    inputs = sample_inputs(batched)
    assert len(inputs[0]) == 4
    for kernels in judges_of(source):
        actual = outputs_of_true_shapes(batched, inputs, kernels)
        assert mismatches(single_runs(model, inputs, kernels), actual, steps=0) == []


@pytest.mark.parametrize(
    ("source", "shape"),
    [("float", [1, 21, 40, 3]), *((path, shape) for name, shape in NEW_SHAPES.items() for path in real(name))],
    ids=model_id,
)
def test_a_resized_network_runs_and_agrees_with_the_evaluator(source, model, shape, tmp_path):
    resized = edit("set-input-shape", model, tmp_path / "m.tflite", shapes={"0": shape})
    inputs = sample_inputs(resized)
    assert list(inputs[0].shape) == shape
    actual = run_evaluator(resized, inputs)
    for kernels in judges_of(source):
        assert mismatches(outputs_of_true_shapes(resized, inputs, kernels), actual, steps=0) == []


@each_of(*INT8_RESNETS)
def test_a_dynamic_batch_can_be_resized_by_the_runtime(source, model, tmp_path):
    dynamic = edit("set-input-shape", model, tmp_path / "m.tflite", batch=-1)
    inputs = sample_inputs(dynamic, resize_to=3)
    assert len(inputs[0]) == 3
    for kernels in judges_of(source):
        assert mismatches(single_runs(model, inputs, kernels), run_judge(dynamic, inputs, kernels), steps=0) == []


def live_after(operators, count):
    """The tensors that the first operators make and the others read."""
    made = {i for op in operators[:count] for i in op["outputs"]}
    return sorted(made & {i for op in operators[count:] for i in op["inputs"]})


@each_of(*FLOAT_RESNETS, *INT8_RESNETS)
@pytest.mark.parametrize("count", [4, 6])
def test_a_network_cut_in_two_and_joined_is_the_original(source, model, count, tmp_path):
    operators = graph_of(model)["operators"]
    cut = live_after(operators, count)
    head = edit("extract", model, tmp_path / "head.tflite", outputs=cut)
    tail = edit("extract", model, tmp_path / "tail.tflite", inputs=cut)
    joined = edit("merge", head, tmp_path / "joined.tflite", model=str(tail))
    assert [len(graph_of(path)["operators"]) for path in [head, joined]] == [count, len(operators)]
    inputs = sample_inputs(model)
    for kernels in judges_of(source):
        in_turn = run_judge(tail, run_judge(head, inputs, kernels), kernels)
        assert mismatches(run_judge(model, inputs, kernels), in_turn, steps=0, tolerance=0) == []
        assert disagreement(model, joined, kernels=kernels, steps=0, tolerance=0) is None


def values_inside(model, inputs, inner, kernels):
    def call():
        runner = interpreter(model, kernels, experimental_preserve_all_tensors=True)
        return invoke(runner, inputs) + [runner.get_tensor(index) for index in inner]

    return guarded(kernels, call)


@each_of(*FLOAT_RESNETS, *INT8_RESNETS)
def test_exposed_tensors_equal_the_interpreters_own(source, model, tmp_path):
    inner = [op["outputs"][0] for op in graph_of(model)["operators"][:-1]]
    exposed = edit("expose", model, tmp_path / "m.tflite", tensors=inner)
    inputs = sample_inputs(model)
    for kernels in judges_of(source):
        expected = values_inside(model, inputs, inner, kernels)
        assert mismatches(expected, run_judge(exposed, inputs, kernels), steps=0, tolerance=0) == []


@each_of(*INT8_RESNETS)
def test_other_types_and_layouts_carry_the_same_values(source, model, tmp_path):
    unsigned = edit("set-io-type", model, tmp_path / "u.tflite", input="uint8", output="float32")
    planar = edit("set-io-layout", unsigned, tmp_path / "p.tflite", input="nchw")
    [x] = sample_inputs(model)
    for kernels in judges_of(source):
        [y] = run_judge(model, [x], kernels)
        [result] = run_judge(planar, [(x.view(np.uint8) ^ 128).transpose(0, 3, 1, 2).copy()], kernels)
        np.testing.assert_array_equal(result, (y + 128.0) / 256)


@each_of(*FLOAT_RESNETS)
def test_folded_normalization_takes_pixels(source, model, tmp_path):
    mean, std = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]
    folded = edit("fold-normalization", model, tmp_path / "m.tflite", mean=mean, std=std)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 32, 32, 3)).astype(np.float32)
    for kernels in judges_of(source):
        expected = run_judge(model, [((pixels - mean) / std).astype(np.float32)], kernels)
        assert mismatches(expected, run_judge(folded, [pixels], kernels)) == []


@each_of("int8", *real("models/tinyml/mlperf_vww_96_int8"))
def test_folded_normalization_keeps_an_int8_model_integer(source, model, tmp_path):
    folded = edit("fold-normalization", model, tmp_path / "m.tflite", std=255)
    graph = graph_of(folded)
    steps = graph["tensors"][graph["inputs"][0]]["quantization"]
    assert (steps["scale"], steps["zero_point"]) == ([1], [-128])
    assert "float32" not in map(wire.type_of, graph["tensors"])
    inputs = sample_inputs(model)
    for kernels in judges_of(source):
        assert mismatches(*(run_judge(path, inputs, kernels) for path in (model, folded)), steps=0) == []


@each_of("int8 chain", *real("models/tinyml/mlperf_kws_int8"))
def test_the_split_operators_run_in_turn_are_the_network(source, model, tmp_path):
    edit("split-ops", model, tmp_path / "m.tflite")
    parts, inputs = sorted((tmp_path / "m.ops").iterdir()), sample_inputs(model)
    assert {len(graph_of(part)["operators"]) for part in parts} == {1}
    for kernels in judges_of(source):
        values = inputs
        for part in parts:
            values = run_judge(part, values, kernels)
        assert mismatches(run_judge(model, inputs, kernels), values, steps=0) == []
