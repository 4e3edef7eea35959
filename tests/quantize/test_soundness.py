"""No ruined model is published, and no figure flatters. Expected values come from NumPy."""

import numpy as np
import pytest
from harness import plugin_folder, run_report
from quantizing import Job, constant, dense, model_from, normal, run, save_inputs, sqnr_db

HEADS = f"""%x = input f32[1,16,8]
%b = fully_connected %x, {constant(normal(4, 8, seed=1) / 3)}, _ {{keep_num_dims=true}}
%s = fully_connected %x, {constant(normal(3, 8, seed=2) / 3)}, _ {{keep_num_dims=true}}
"""
DETECTORS = {
    "joined": HEADS
    + "%l = logistic %b\n%boxes = mul %l, f32[](640)\n%scores = logistic %s\n"
    + "%j = concatenation %boxes, %scores {axis=2}\n%y = reshape %j, [16,7]\noutput %y\n",
    "scaled": HEADS
    + "%j = concatenation %b, %s {axis=2}\n%l = logistic %j\n%y = mul %l, f32[7](640,640,640,640,1,1,1)\noutput %y\n",
}


@pytest.fixture(params=DETECTORS)
def detector(request, tmp_path):
    return Job(tmp_path, DETECTORS[request.param], normal(100, 16, 8))


def test_scores_beside_boxes_survive_and_are_judged_apart(detector):
    verification = detector.quantize().report["verification"]
    expected, actual = detector.results()
    boxes, scores = (sqnr_db(expected[..., part], actual[..., part]) for part in (slice(4), slice(4, 7)))
    assert scores > 30
    assert verification["sqnr_db"] == pytest.approx(min(boxes, scores), abs=2)
    assert "top1_agreement" not in verification


@pytest.mark.parametrize(("params", "advice"), [({"io": "int8"}, "io=float32"), ({"strict": True}, "without strict")])
def test_a_ruin_that_cannot_be_mended_is_refused(detector, params, advice):
    result = detector.quantize(status=4, **params)
    assert not detector.output.exists()
    assert "the part of the output" in result.report["error"] and "0.0 dB" in result.report["error"]
    assert advice in result.stderr


@pytest.mark.parametrize("floor", ["min_sqnr_db", "verify.min_sqnr_db"])
def test_a_lower_floor_publishes_it_with_the_true_figure(detector, floor):
    assert detector.quantize(io="int8", **{floor: -1}).report["verification"]["sqnr_db"] == pytest.approx(0, abs=0.1)


def test_a_floor_met_on_calibration_data_does_not_excuse_other_data(detector, tmp_path):
    loud = save_inputs(tmp_path / "loud.npz", 3 * normal(20, 16, 8) * np.repeat([100, 1], 4))
    assert "ruined" in detector.quantize(min_sqnr_db=20, status=4, **{"verify.data": loud}).report["error"]


def test_scores_that_never_come_near_a_threshold_condemn_nothing(tmp_path):
    text = HEADS + "%low = add %s, f32[](-12)\n%scores = logistic %low\noutput %b, %scores\n"
    result = Job(tmp_path, text, normal(100, 16, 8)).quantize(strict=True)
    assert result.report["verification"]["sqnr_db"] > 30


def test_a_layer_that_eight_bits_ruin_stays_in_float_and_the_rest_does_not(tmp_path):
    text = "%x = input f32[1,16]\n%a = add %x, f32[](1e-6)\n%l = log %a\n"
    text += f"%h = fully_connected %l, {dense(32, 16, 1)}, _\n%r = tanh %h\n"
    text += f"%y = fully_connected %r, {dense(8, 32, 2)}, _\noutput %y\n"
    job = Job(tmp_path, text, 10 ** np.random.default_rng(0).uniform(-4, 3, (100, 16)).astype(np.float32))
    result = job.quantize()
    assert sqnr_db(*job.results()) > 15
    assert {entry["type"] for entry in result.details["left_in_float"]} == {"ADD", "LOG"}


def classifier(gain):
    text = f"%x = input f32[1,32]\n%l = fully_connected %x, {dense(40, 32, 1, gain)}, _\n"
    return text + "%y = softmax %l\noutput %y\n"


def test_a_classifier_is_judged_by_its_answers(tmp_path):
    job = Job(tmp_path, classifier(3), normal(160, 32))

    def scale_logits(factor, status):
        settings = ["--set", f"scale-weights.factor={factor}", "--set", f"verify.data={job.unseen}"]
        sample = ["--plugin-path", plugin_folder("sample"), "--pass", "scale-weights"]
        return run_report(*sample, job.model, *settings, cwd=tmp_path, status=status)

    # Scaled logits keep their order, though softmax makes other numbers of them.
    verification = scale_logits(1.4, 0)["verification"]
    assert verification["sqnr_db"] < 15
    assert (verification["top1_agreement"], verification["samples"]) == (1, 100)
    assert "ruined" in scale_logits(-1, 4)["error"]


def test_top_one_agreement_comes_with_its_sample_count(tflpipe, tmp_path):
    job = Job(tmp_path, classifier(3), normal(100, 32))
    printed = tflpipe("run", "int8", job.model, "--set", f"calibration={job.calibration}").stdout
    assert "% with the same top class on 12 samples" in printed


def test_nearly_level_choices_are_not_taken_for_ruin(tmp_path):
    text = f"%x = input f32[1,32]\n%l = fully_connected %x, {dense(500, 32, 1)}, _\n%flat = reshape %l, [500]\n"
    text += f"%top, %at = topk_v2 %flat, i32[](100)\n%y = gather {constant(normal(500, 4))}, %at\noutput %y\n"
    job = Job(tmp_path, text, normal(100, 32))
    result = job.quantize()
    assert sqnr_db(*job.results()) < 10
    assert result.report["verification"]["sqnr_db"] > 30
    assert "would ruin" not in result.stderr


def test_noise_alone_fails_no_model(tmp_path):
    # The sine of a large product is chaos in any precision.
    text = f"%x = input f32[1,64]\n%h = fully_connected %x, {dense(64, 64, 1, 1e4)}, _\n%y = sin %h\noutput %y\n"
    result = run("dynamic-range", model_from(text, tmp_path), tmp_path / "out.tflite")
    assert result.report["verification"]["sqnr_db"] < 3
    assert "random inputs" in result.stderr


def test_without_data_weights_that_four_bits_ruin_stay_wide(tmp_path):
    uneven = normal(64, 64, seed=1) * np.repeat([1, 0.01], 32)
    text = f"%x = input f32[1,64]\n%s = mul %x, {constant(np.repeat([0.001, 1], 32))}\n%t = sin %s\n"
    text += f"%h = fully_connected %t, {constant(uneven)}, _\n%r = sin %h\n"
    job = Job(tmp_path, text + f"%y = fully_connected %r, {dense(64, 64, 2)}, _\noutput %y\n", normal(100, 64))
    job.quantize("weight-only", weights="int4", calibration=None)
    assert sqnr_db(*job.results()) > 15
    assert job.output.stat().st_size < 0.65 * job.model.stat().st_size


def test_parts_that_are_joined_and_taken_apart_again_keep_their_own_ranges(tmp_path):
    text = DETECTORS["joined"].replace("output %y", "%where = slice %y, [0,0], [16,4]\n%what = slice %y, [0,4], [16,3]")
    job = Job(tmp_path, text + "%squared = mul %what, %what\noutput %squared, %where\n", normal(100, 16, 8))
    assert job.decibels("pass", mixed=False) > 30
