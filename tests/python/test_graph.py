"""`tflpipe.load`: reading, running, editing and saving, against NumPy."""

import copy
import gc
from pathlib import Path

import numpy as np
import pytest
import tflpipe
from harness import ROOT, run_tflpipe

from python.models import DENSE, FIRST, PACKAGE_FOLDER, SAMPLES, dense, run_script

X = SAMPLES[:1]


@pytest.fixture
def model():
    return tflpipe.load(bytes(tflpipe.parse(DENSE)))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def test_the_graph_and_its_weights(model):
    first, second = model.graph.ops
    x, weights, bias = first.inputs
    assert (first.kind, first.options["fused_activation_function"], bias) == ("FULLY_CONNECTED", "RELU", None)
    assert (x.name, x.dtype, x.shape, x.producer, x.readers) == ("x", "float32", (1, 8), None, (first,))
    assert second.inputs[0].producer == first and model.graph.outputs == second.outputs
    assert weights == model.graph.tensor("first") and weights.is_constant
    np.testing.assert_array_equal(weights.value, FIRST)
    assert_close(model.run(X)[0], dense(X))
    assert_close(model.run(x=X.tolist())[0], dense(X))
    assert_close(model.predict(SAMPLES), dense(SAMPLES))


def test_predict_takes_inputs_as_keras_does_and_fills_a_fixed_batch():
    model = tflpipe.parse("%a = input f32[8,8]\n%b = input f32[8,8]\n%y = sub %a, %b\noutput %y")
    a, b = SAMPLES, SAMPLES[::-1]
    for inputs in ([a, b], [[a, b]], [{"b": b, "a": a}]):
        np.testing.assert_array_equal(model.predict(*inputs), a - b)


def test_an_unedited_model_is_saved_as_the_program_copies_it():
    source = ROOT / "examples/models/raw_export.tflite"
    run_tflpipe("run", "copy", source, "-o", "copy.tflite")
    tflpipe.load(source).save("new folder/é.tflite")
    assert Path("new folder/é.tflite").read_bytes() == Path("copy.tflite").read_bytes()


def test_weights_change_only_by_assignment_and_only_in_their_model(model):
    other = copy.deepcopy(model)
    weights = model.graph.tensor("first")
    held = weights.value
    with pytest.raises(ValueError, match="read-only"):
        weights.value[0] = 0
    doubled = 2 * FIRST.astype(np.float64)
    weights.value = doubled
    doubled[:] = 0
    assert weights == model.graph.ops[0].inputs[1]
    assert_close(tflpipe.load(bytes(model)).predict(SAMPLES), dense(SAMPLES, 2 * FIRST))
    assert_close(other.predict(SAMPLES), dense(SAMPLES))
    del model, other, weights
    gc.collect()
    np.testing.assert_array_equal(held, FIRST)


def test_quantised_values():
    model = tflpipe.parse(
        "%x = input i8[1,3]<0.5,-2>\n%k = const i8[3]<0.5,1>(1,3,5)\n%y = add %x, %k : i8[1,3]<0.5,0>\noutput %y"
    )
    k = model.graph.tensor("k")
    assert (k.value.tolist(), k.real_value.tolist()) == ([1, 3, 5], [0, 1, 2])
    assert (k.quantization.scales, k.quantization.zero_points) == (0.5, 1)
    assert model.run(np.int8([[0, 0, 0]]))[0].tolist() == [[2, 4, 6]]
    k.real_value = [3, -1000, 0.6]
    assert k.value.tolist() == [7, -128, 2]
    assert model.predict([[1.0, 1.0, 1.0]]).tolist() == [[4, -63.5, 1.5]]
    assert model.predict([[1, 1, 1]]).tolist() == [[4, -63.5, 1.5]]
    with pytest.raises(tflpipe.UsageError, match="takes real values"):
        model.predict(np.uint8([[1, 1, 1]]))
    for wrong in ([1, 2, 300], [0.5, 1, 2], [1, 2]):
        with pytest.raises(tflpipe.UsageError):
            k.value = wrong


def test_operators_are_added_replaced_and_cut(model):
    graph = model.graph
    (x,) = graph.inputs
    x.replace_uses_with(graph.add_op("MUL", [graph.add_op("SUB", [x, 1.0]).output, 0.5]).output)
    assert_close(model.run(X)[0], dense((X - 1) / 2))
    last = graph.ops[-1]
    negated = graph.add_op("NEG", [graph.add_op("FULLY_CONNECTED", last.inputs).output])
    last.replace_with(negated.output)
    assert graph.outputs[0].name == "y"
    assert_close(model.run(X)[0], -dense((X - 1) / 2))
    graph.outputs = [graph.tensor("hidden")]
    saved = tflpipe.load(bytes(model))
    assert [op.kind for op in saved.graph.ops] == ["SUB", "MUL", "FULLY_CONNECTED"]
    assert_close(saved.run(X)[0], np.maximum((X - 1) / 2 @ FIRST.T, 0))


def test_results_get_the_types_that_their_operators_give(model):
    (y,) = model.graph.outputs
    model.graph.outputs = [model.graph.add_op(*op).output for op in (("GREATER", [y, 0.0]), ("ARG_MAX", [y, 1]))]
    positive, top = model.predict(SAMPLES)
    np.testing.assert_array_equal(positive, dense(SAMPLES) > 0)
    np.testing.assert_array_equal(top, dense(SAMPLES).argmax(1))


def test_shapes_follow_edits():
    pool = "%p = max_pool_2d %x {padding=VALID, filter_width=2, filter_height=2, stride_w=2, stride_h=2}"
    model = tflpipe.parse(f"%x = input f32[1,8,8,1]\n{pool}\n%y = relu %p\noutput %y")
    model.graph.ops[0].set_options(stride_w=1)
    assert model.graph.outputs[0].shape == (1, 4, 7, 1)
    model.graph.inputs[0].shape = (None, 4, 4, 1)
    assert tflpipe.load(bytes(model)).graph.outputs[0].shape == (None, 2, 3, 1)


def test_state_carries_over_until_a_reset():
    model = tflpipe.parse(
        "%x = input f32[1,1]\n%h = variable f32[1,1]\n%y = rnn %x, f32[1,1](1), f32[1,1](1), f32[1](0), %h\noutput %y"
    )
    assert [model.run([[1]])[0].item() for _ in range(3)] == [1, 2, 3]
    assert model.predict([[1], [1]]).tolist() == [[1], [2]]
    model.reset()
    assert model.run([[1]])[0].item() == 1


def test_misuse_is_refused_and_changes_nothing(model):
    graph, stranger = model.graph, tflpipe.parse(DENSE).graph
    first, second = graph.ops
    gone = graph.add_op("NEG", [first.output])
    gone.remove()
    file = bytes(model)
    for action, kind, message in [
        (lambda: gone.kind, tflpipe.Error, "stale handle"),
        (lambda: first.set_input(0, stranger.inputs[0]), tflpipe.Error, "another graph or model"),
        (lambda: first.set_input(2**31 - 1, None), tflpipe.Error, "has no input"),
        (lambda: first.remove(), tflpipe.Error, "still in use"),
        (lambda: first.replace_with(graph.inputs[0]), tflpipe.Error, r"f32\[1,16\].*f32\[1,8\]"),
        (lambda: first.replace_with(second), TypeError, r"\.output"),
        (lambda: first.set_options(keep_num_dim=False), tflpipe.Error, "did you mean 'keep_num_dims'"),
        (lambda: first.set_options(fused_activation_function="RELU7"), tflpipe.Error, "RELU7"),
        (lambda: graph.add_op("ADD", [first.output, second.output]), tflpipe.Error, "cannot add ADD"),
        (lambda: setattr(first.inputs[1], "value", FIRST.T), tflpipe.UsageError, r"\[16,8\].*\[8,16\]"),
        (lambda: setattr(first.inputs[1], "values", FIRST), AttributeError, "values"),
        (lambda: model.run(X[0]), tflpipe.UsageError, r"takes the shape \[1,8\]"),
        (lambda: model.run(X.astype(np.uint8)), tflpipe.UsageError, "holds float32, but was given uint8"),
        (lambda: model.run(X, X), tflpipe.UsageError, "one array for each"),
        (lambda: model.run([[None] * 8]), tflpipe.UsageError, "numbers or strings"),
    ]:
        with pytest.raises(kind, match=message):
            action()
        assert bytes(model) == file

    first.set_input(1, np.ones((3, 3)))
    with pytest.raises(tflpipe.ModelError, match="after the edits"):
        model.save("broken.tflite")
    assert not Path("broken.tflite").exists()


def test_no_seeded_misuse_crashes_the_interpreter():
    printed = run_script("from python.misuse import main; main(range(20))", path=f"{PACKAGE_FOLDER}:{ROOT / 'tests'}")
    done, refused = map(int, printed.split())
    assert done > 1000 and refused > 1000
