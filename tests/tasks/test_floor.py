"""A task in the quantising pipelines: its floor, and what the terminal says."""

import re

import numpy as np
import pytest
from harness import run_tflpipe
from quantizing import Job, constant, dense, normal

NEAR = 0.02
TASK = ["landmarks", "values=2", f"within={NEAR}"]
# One row of the first layer is far louder than the others, and nothing reads it: that layer alone is harmful.
LOUD = np.where(np.arange(32) == 0, 6, 1).astype(np.float32)
NETWORK = f"""
%x = input f32[1,16]
%uneven = fully_connected %x, {constant(normal(32, 16, seed=1) * LOUD[:, None] / 4)}, _
%bent = tanh %uneven
%middle = fully_connected %bent, {dense(32, 32, 2)}, _
%marks = fully_connected %middle, {dense(8, 32, 3)}, _
output %marks
"""


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path, NETWORK, normal(600, 16), calibrated=300)


def in_place(job):
    original, result = job.results()
    return np.mean(np.linalg.norm((original - result).reshape(-1, 2), axis=1) <= NEAR)


@pytest.mark.parametrize("pipeline", ["int8", "micro"])
def test_a_floor_on_the_task_widens_layers(job, pipeline):
    job.quantize(pipeline, task=TASK, mixed=False)
    assert in_place(job) < 0.8
    result = job.quantize(pipeline, task=TASK, min_score="90%")
    assert in_place(job) >= 0.9
    assert result.details["result"]["task"]["score"] >= 0.9
    assert result.report["verification"]["status"] == "passed"


def test_a_named_task_is_kept_with_no_floor(job):
    job.quantize()
    assert in_place(job) < 0.8
    job.quantize(task=TASK)
    assert in_place(job) >= 0.9


def test_a_floor_out_of_reach_fails_with_the_score(job):
    result = job.quantize(task=[*TASK[:2], "within=0"], min_score=0.9, io="int8", status=4)
    assert "out of reach" in result.stderr
    assert "landmarks in place 0.0%" in result.stderr


@pytest.mark.parametrize("pipeline", ["int16x8", "dynamic-range", "weight-only", "float16"])
def test_every_quantising_pipeline_takes_a_task(job, pipeline):
    verification = job.quantize(pipeline, task=TASK, min_score=0.5).report["verification"]
    assert verification["status"] == "passed"
    assert verification["task"]["score"] >= 0.5


def test_a_floor_against_labels_is_met_on_the_calibration_file(job):
    samples = normal(300, 16)
    job.quantize("float16")
    np.savez(job.unseen, input_0=samples)
    np.savez(job.calibration, input_0=samples, labels=job.results()[0].argmax(1))
    task = job.quantize(task=["classes", "labels"], min_score=0.9).details["result"]["task"]
    assert (task["metric"], task["score"] >= 0.9) == ("top-1 accuracy", True)


def test_the_terminal_shows_the_score_and_the_harmful_layers(job):
    settings = [f"--set=calibration={job.calibration}", f"--set=task=[{', '.join(TASK)}]", "--set=mixed=false"]
    text = run_tflpipe("run", "int8", job.model, "-o", job.output, *settings).stdout
    assert re.search(r"verification: measured, landmarks in place \d+\.\d% .* on 60 samples", text)
    assert re.search(r"most harmful layers.*\n +\d+\.\d dB  \w+ '(uneven|bent)', now int8", text)


def test_layers_that_rewrites_made_go_by_the_users_names(tmp_path):
    text = """
%x = input f32[1,4,6,6]
%w = const f32[4,1,1,4]
%in = transpose %x, [0,2,3,1]
%conv = conv_2d %in, %w, _ {padding=VALID}
%back = transpose %conv, [0,3,1,2]
%gate = logistic %back
%gated = mul %back, %gate
%again = transpose %gated, [0,2,3,1]
%y = conv_2d %again, %w, _ {padding=VALID}
output %y
"""
    layers = Job(tmp_path, text, normal(70, 4, 6, 6)).quantize().details["layers"]
    assert any("#" in layer.get("result", "") for layer in layers)
    assert {layer["name"] for layer in layers} <= set(re.findall(r"%(\w+)", text))


def test_decibels_do_not_condemn_a_model_that_does_its_task(tmp_path):
    # The third number of each mark, which the task does not use, is lost beside the other two.
    text = "%x = input f32[1,10,3]\n%marks = mul %x, 1.5\noutput %marks"
    job = Job(tmp_path, text, normal(70, 10, 3) * np.float32([100, 100, 0.1]))
    assert "ruined" in job.quantize(mixed=False, status=4).stderr
    assert job.quantize(mixed=False, task=["landmarks", "within=10"]).report["verification"]["task"]["score"] >= 0.9
