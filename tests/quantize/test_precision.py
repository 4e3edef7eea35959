"""Mixed precision, learned rounding and size budgets. Expected values come from NumPy and the float model."""

import numpy as np
import pytest
from judge import NUMPY
from quantizing import Job, constant, dense, interpret, judges_for, normal, sqnr_db


def correlated(count, *shape):
    """Inputs that lie near a space of few dimensions, as real ones do."""
    mixed = normal(count, *shape[:-1], 4) @ normal(4, shape[-1], seed=1)
    return mixed + normal(count, *shape, seed=2) / 20


LAYERS = {
    "dense": (f"%x = input f32[1,64]\n%y = fully_connected %x, {dense(32, 64, 3)}, _\noutput %y\n", (64,)),
    "convolution": (
        f"%x = input f32[1,7,6,16]\n%y = conv_2d %x, {constant(normal(8, 3, 3, 16))}, f32[8](0) {{stride_h=2}}\n"
        "output %y\n",
        (7, 6, 16),
    ),
}


@pytest.mark.parametrize(
    ("pipeline", "params"),
    [("int16x8", {}), ("weight-only", {}), ("weight-only", {"weights": "int4"})],
    ids=["16x8", "8 bits", "4 bits"],
)
@pytest.mark.parametrize("layer", LAYERS)
def test_learned_rounding_beats_the_nearest_step_on_unseen_inputs(tmp_path, layer, pipeline, params):
    text, shape = LAYERS[layer]
    job = Job(tmp_path, text, correlated(500, *shape), calibrated=400)
    nearest = job.decibels(pipeline, learn_rounding=False, min_sqnr_db=0, **params)
    assert job.decibels(pipeline, min_sqnr_db=0, **params) > nearest + 4


def test_learned_rounding_of_depthwise_weights(tmp_path):
    text = f"%x = input f32[1,8,8,128]\n%y = depthwise_conv_2d %x, {constant(normal(1, 3, 3, 128))}, f32[128](0)"
    smooth = normal(100, 1, 1, 128) + normal(100, 8, 8, 128, seed=1) / 20
    job = Job(tmp_path, text + " {padding=VALID}\noutput %y\n", smooth)
    assert job.decibels("weight-only") > job.decibels("weight-only", learn_rounding=False) + 4


def test_uneven_channels_are_evened_through_a_swish_in_int8_alone(tmp_path):
    sizes = np.geomspace(1, 100, 32)
    text = f"%x = input f32[1,16]\n%h = fully_connected %x, {constant(normal(32, 16) * sizes[:, None] / 4)}, _\n"
    text += "%g = logistic %h\n%s = mul %h, %g\n"
    text += f"%y = fully_connected %s, {constant(normal(8, 32, seed=1) / sizes)}, _\noutput %y\n"
    job = Job(tmp_path, text, normal(400, 16), calibrated=300)
    assert job.decibels(strict=True) > job.decibels(strict=True, equalize=False, min_sqnr_db=0) + 8


def chain(depth, fragile):
    """Dense layers. After one of them a large offset comes and goes, which leaves int8 a few steps for the signal."""
    text, last = "%x = input f32[1,32]\n", "x"
    for index in range(depth):
        rotation = np.linalg.qr(normal(32, 32, seed=index))[0]
        text += f"%d{index} = fully_connected %{last}, {constant(rotation)}, _\n"
        last = f"d{index}"
        if index == fragile:
            text += f"%up = add %{last}, f32[](100)\n%same = abs %up\n%down = sub %same, f32[](100)\n"
            last = "down"
    return text + f"output %{last}\n"


@pytest.mark.parametrize("depth", [4, 100])
def test_by_default_only_the_fragile_layers_are_widened(tmp_path, depth):
    job = Job(tmp_path, chain(depth, depth // 2), normal(300, 32), calibrated=200)
    details = job.quantize("pass").details
    assert sqnr_db(*job.results()) > 18
    assert "up" in {entry["name"] for entry in details["left_in_float"]}
    assert details["precisions"]["float32"] <= 3 + depth // 2


def test_an_output_with_a_large_offset_keeps_what_varies(tmp_path):
    text = chain(2, 0).replace("output %d1", "%y = add %d1, f32[](5)\noutput %y").replace("(100)", "(150)")
    job = Job(tmp_path, text, normal(300, 32), calibrated=200)

    def decibels_of_the_variation(pipeline, **params):
        job.quantize(pipeline, **params)
        expected, actual = job.results()
        return sqnr_db(expected - expected.mean(0), actual - expected.mean(0))

    assert decibels_of_the_variation("pass", mixed=False) < 17 < 20 < decibels_of_the_variation("pass")


def test_each_output_can_have_its_own_type(tmp_path):
    text = f"%x = input f32[1,32]\n%a = fully_connected %x, {dense(8, 32, 1)}, _\n%b = tanh %a\noutput %a, %b\n"
    job = Job(tmp_path, text, normal(100, 32))
    job.quantize(io="int8", io_of={"b": "float32", "x": "int16"})
    assert job.interface() == {"x": "int16", "a": "int8", "b": "float32"}


def wide_layers(folder):
    """The last layer's output is large and hardly counts, so its weights are the cheapest to coarsen."""
    text = f"%x = input f32[1,128]\n%a = fully_connected %x, {dense(128, 128, 1)}, _\n%t = tanh %x\n"
    text += f"%b = fully_connected %t, {dense(128, 128, 2, 0.01)}, _\n%y = add %a, %b\noutput %y\n"
    return Job(folder, text, normal(200, 128), calibrated=150)


@pytest.mark.parametrize("pipeline", ["int8", "weight-only", "dynamic-range"])
def test_a_size_budget_coarsens_the_layer_that_matters_least(tmp_path, pipeline):
    job = wide_layers(tmp_path)
    plain = job.decibels(pipeline)
    budget = job.output.stat().st_size - 2000
    assert job.decibels(pipeline, size=budget) > plain - 2
    assert job.output.stat().st_size <= budget
    assert "out of reach" in job.quantize(pipeline, size="12KiB", status=4).report["error"]


def test_bytes_to_spare_go_to_the_layer_that_matters_most(tmp_path):
    job = wide_layers(tmp_path)
    plain = job.decibels("weight-only")
    assert job.decibels("weight-only", size="54KiB") > plain + 20
    assert job.output.stat().st_size <= 54 * 1024


def test_each_judge_confirms_the_figure_of_four_bit_weights(tmp_path):
    job = wide_layers(tmp_path)
    figure = job.quantize(size="26KiB").report["verification"]["sqnr_db"]
    inputs = [normal(20, 128, seed=5)]
    for kernels in judges_for("int8"):
        judged = sqnr_db(interpret(job.model, inputs, NUMPY)[0], interpret(job.output, inputs, kernels)[0])
        assert judged == pytest.approx(figure, abs=2)


def test_anchors_with_no_object_do_not_condemn_a_detector(tmp_path):
    # Boxes are chaos where the score is low, and smooth where it is high.
    text = "%x = input f32[1,256,1]\n%l = mul %x, f32[](8)\n%s = logistic %l\n%n = relu %x\n"
    text += "%low = minimum %x, f32[](-1)\n%far = mul %low, f32[](500)\n%chaos = sin %far\n"
    text += "%boxes = add %n, %chaos\noutput %boxes, %s\n"
    job = Job(tmp_path, text, normal(100, 256, 1) - 2)
    parts = job.quantize(mixed=False).report["verification"]["parts"]
    ratios = {"objects" in part["name"]: part["sqnr_db"] for part in parts if "boxes" in part["name"]}
    assert ratios[False] < 3
    assert ratios[True] > 6


def test_a_large_layer_in_float_keeps_the_file_under_half_its_size(tmp_path):
    # The offset on the large layer's result leaves int8 a few steps for the signal.
    text = f"%x = input f32[1,128]\n%up = fully_connected %x, {dense(128, 128, 1)}, f32[128](150)\n"
    text += "%same = abs %up\n%h = sub %same, f32[](150)\n"
    job = Job(tmp_path, text + "%y = tanh %h\noutput %y\n", normal(200, 128), calibrated=150)
    assert job.quantize("pass").details["precisions"]["float32"] >= 3
    assert sqnr_db(*job.results()) > 19
    assert job.output.stat().st_size < 0.5 * job.model.stat().st_size
