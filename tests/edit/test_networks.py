"""Edits of real networks, judged by TensorFlow."""

import json

import numpy as np
import pytest
from harness import SHARED, model_id, run_report, table
from judge import (
    disagreement,
    in_child,
    interpreter,
    invoke,
    mismatches,
    parse,
    run_evaluator,
    run_tensorflow,
    sample_inputs,
)

pytestmark = [pytest.mark.corpus, pytest.mark.judge]

TINYML = SHARED / "models/tinyml"
TINY_NETWORKS = [
    SHARED / "models" / row["path"]
    for row in table("models/MANIFEST.tsv")
    if row["path"].startswith("tinyml/") and not row["runs"].startswith("no")
]
RESNETS = [TINYML / "mlperf_resnet8_fp32.tflite", TINYML / "mlperf_resnet8_int8.tflite"]


def edit(name, model, result, /, verification="passed", **options):
    settings = [f"--set={name}.{key}={json.dumps(value)}" for key, value in options.items()]
    assert run_report("--pass", name, model, "-o", result, *settings)["verification"]["status"] == verification
    return result


def stored_shapes_hold(path):
    """TFLite Micro believes the shapes in the file; TensorFlow works them out."""

    def worked_out():
        runner = interpreter(path)
        invoke(runner, sample_inputs(path))
        return {details["index"]: list(details["shape"]) for details in runner.get_tensor_details()}

    shapes, graph = in_child(worked_out), parse(path).subgraphs[0]
    return all(list(graph.tensors[i].shape) == shapes[i] for op in graph.operators for i in op.outputs)


@pytest.mark.parametrize("model", TINY_NETWORKS, ids=model_id)
def test_a_batch_equals_single_runs(model, tmp_path):
    batched = edit("set-input-shape", model, tmp_path / "batch.tflite", batch=4)
    inputs = sample_inputs(batched)

    def single_runs():
        runs = [invoke(interpreter(model), [x[row : row + 1] for x in inputs]) for row in range(4)]
        return [np.concatenate(rows) for rows in zip(*runs, strict=True)]

    assert mismatches(in_child(single_runs), run_tensorflow(batched, inputs), steps=0) == []
    assert stored_shapes_hold(batched)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ("models/tinyml/tinymaix/mbnet128_0.25_f.tflite", [1, 96, 96, 3]),
        ("models/tinyml/mlperf_vww_96_int8.tflite", [1, 128, 160, 3]),
        ("raw-exports/unet.tflite", [1, 96, 128, 3]),
        ("models/vision/palm_detection_lite_fp16.tflite", [1, 96, 128, 3]),
    ],
)
def test_a_resized_network_runs_and_agrees_with_the_evaluator(model, shape, tmp_path):
    resized = edit("set-input-shape", SHARED / model, tmp_path / "m.tflite", shapes={"0": shape})
    inputs = sample_inputs(resized)
    assert list(inputs[0].shape) == shape
    assert mismatches(run_tensorflow(resized, inputs), run_evaluator(resized, inputs), steps=0) == []
    assert stored_shapes_hold(resized)


def test_a_dynamic_batch_can_be_resized_by_the_runtime(tmp_path):
    dynamic = edit("set-input-shape", RESNETS[1], tmp_path / "m.tflite", batch=-1)
    [batch] = sample_inputs(dynamic, resize_to=3)
    singles = np.concatenate([run_tensorflow(RESNETS[1], [row[None]])[0] for row in batch])
    assert len(batch) == 3
    assert mismatches([singles], run_tensorflow(dynamic, [batch]), steps=0) == []


def live_after(graph, count):
    """The tensors that the first operators make and the others read."""
    made = {int(i) for op in graph.operators[:count] for i in op.outputs}
    return sorted(made & {int(i) for op in graph.operators[count:] for i in op.inputs})


@pytest.mark.parametrize("model", RESNETS, ids=model_id)
@pytest.mark.parametrize("count", [4, 6])
def test_a_network_cut_in_two_and_joined_is_the_original(model, count, tmp_path):
    graph = parse(model).subgraphs[0]
    cut = live_after(graph, count)
    head = edit("extract", model, tmp_path / "head.tflite", outputs=cut)
    tail = edit("extract", model, tmp_path / "tail.tflite", inputs=cut)
    joined = edit("merge", head, tmp_path / "joined.tflite", model=str(tail))
    assert [len(parse(path).subgraphs[0].operators) for path in [head, joined]] == [count, len(graph.operators)]
    inputs = sample_inputs(model)
    in_turn = run_tensorflow(tail, run_tensorflow(head, inputs))
    assert mismatches(run_tensorflow(model, inputs), in_turn, steps=0, tolerance=0) == []
    assert disagreement(model, joined, steps=0, tolerance=0) is None


@pytest.mark.parametrize("model", RESNETS, ids=model_id)
def test_exposed_tensors_equal_the_interpreters_own(model, tmp_path):
    inner = [int(op.outputs[0]) for op in parse(model).subgraphs[0].operators[:-1]]
    exposed = edit("expose", model, tmp_path / "m.tflite", tensors=inner)
    inputs = sample_inputs(model)

    def own_values():
        runner = interpreter(model, experimental_preserve_all_tensors=True)
        return invoke(runner, inputs) + [runner.get_tensor(index) for index in inner]

    assert mismatches(in_child(own_values), run_tensorflow(exposed, inputs), steps=0, tolerance=0) == []


def test_other_types_and_layouts_carry_the_same_values(tmp_path):
    [x] = sample_inputs(RESNETS[1])
    [y] = run_tensorflow(RESNETS[1], [x])
    unsigned = edit("set-io-type", RESNETS[1], tmp_path / "u.tflite", input="uint8", output="float32")
    planar = edit("set-io-layout", unsigned, tmp_path / "p.tflite", input="nchw")
    [result] = run_tensorflow(planar, [(x.view(np.uint8) ^ 128).transpose(0, 3, 1, 2).copy()])
    np.testing.assert_array_equal(result, (y + 128.0) / 256)


def test_folded_normalization_takes_pixels(tmp_path):
    mean, std = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]
    folded = edit("fold-normalization", RESNETS[0], tmp_path / "m.tflite", mean=mean, std=std)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 32, 32, 3)).astype(np.float32)
    expected = run_tensorflow(RESNETS[0], [((pixels - mean) / std).astype(np.float32)])
    assert mismatches(expected, run_tensorflow(folded, [pixels])) == []


def test_folded_normalization_keeps_an_int8_model_integer(tmp_path):
    model = TINYML / "mlperf_vww_96_int8.tflite"
    folded = edit("fold-normalization", model, tmp_path / "m.tflite", std=255)
    graph = parse(folded).subgraphs[0]
    steps = graph.tensors[graph.inputs[0]].quantization
    assert (steps.scale[0], steps.zeroPoint[0]) == (1, -128)
    assert 0 not in {tensor.type for tensor in graph.tensors}
    inputs = sample_inputs(model)
    assert mismatches(run_tensorflow(model, inputs), run_tensorflow(folded, inputs), steps=0) == []


def test_the_split_operators_run_in_turn_are_the_network(tmp_path):
    model = TINYML / "mlperf_kws_int8.tflite"
    edit("split-ops", model, tmp_path / "m.tflite")
    values = inputs = sample_inputs(model)
    for part in sorted((tmp_path / "m.ops").iterdir()):
        assert len(parse(part).subgraphs[0].operators) == 1
        values = run_tensorflow(part, values)
    assert mismatches(run_tensorflow(model, inputs), values, steps=0) == []
