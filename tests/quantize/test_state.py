"""State that the app copies from an output to an input."""

import re

import judge
import numpy as np
import pytest
from quantizing import DEFAULT_KERNELS, constant, interpret, model_from, normal, run, save_inputs, sqnr_db

# A leaky sum. Each call's rounding stays in the state for a hundred calls.
LEAKY = f"""%frame = input f32[1,8]
%before = input f32[1,8]
%kept = mul %before, f32[](0.99)
%after = add %kept, %frame
%y = fully_connected %after, {constant(normal(4, 8))}, _
output %y, %after
"""


class Stream:
    def __init__(self, folder):
        self.model, self.output = model_from(LEAKY, folder), folder / "out.tflite"
        self.frames = 1 + normal(400, 8) / 4
        self.calibration = save_inputs(folder / "frames.npz", self.frames)

    def quantize(self, **params):
        return run("int8", self.model, self.output, **{"calibration": self.calibration, **params})

    def judged_decibels(self, kernels):
        inputs = [self.frames, np.zeros_like(self.frames)]
        expected, actual = (interpret(path, inputs, kernels, fed_back={1: 1}) for path in (self.model, self.output))
        return min(sqnr_db(wanted, got) for wanted, got in zip(expected, actual, strict=True))


@pytest.fixture
def stream(tmp_path):
    return Stream(tmp_path)


def test_what_looks_like_state_is_asked_about_with_an_answer_that_works(stream):
    error = stream.quantize(status=4).report["error"]
    assert not stream.output.exists()
    assert re.findall(r"--set state=(\S+)", error) == ["after=before", "none"]
    assert stream.quantize(state="after=before").report["verification"]["closed_loop"]


def test_none_measures_each_call_alone(stream, tmp_path):
    both = save_inputs(tmp_path / "both.npz", stream.frames, stream.frames)
    assert "closed_loop" not in stream.quantize(calibration=both, state="none").report["verification"]


def test_a_sum_of_two_inputs_is_not_taken_for_state(tmp_path):
    model = model_from("%a = input f32[1,8]\n%b = input f32[1,8]\n%y = add %a, %b\noutput %y\n", tmp_path)
    data = save_inputs(tmp_path / "data.npz", normal(20, 8), normal(20, 8, seed=1))
    assert "closed_loop" not in run("int8", model, tmp_path / "out.tflite", calibration=data).report["verification"]


@pytest.mark.parametrize(
    ("state", "message"), [("after", "OUTPUT=INPUT"), ("y=before", "cannot be copied"), ("aftr=before", "'after'")]
)
def test_a_wrong_pair_is_named(stream, state, message):
    assert message in stream.quantize(state=state, status=2).stderr


@pytest.mark.parametrize("params", [{"min_sqnr_db": -10}, {"min_sqnr_db": 30}, {"min_sqnr_db": -10, "io": "int8"}])
def test_the_figure_is_that_of_the_closed_loop(stream, params):
    figure = stream.quantize(state="after=before", **params).report["verification"]["sqnr_db"]
    for kernels in judge.judges(DEFAULT_KERNELS):
        assert figure == pytest.approx(stream.judged_decibels(kernels), abs=1)
    assert figure >= params["min_sqnr_db"]


@pytest.mark.parametrize("io", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("exclude", [None, "kept", "after"])
def test_state_has_one_scale_going_in_and_out(stream, io, exclude):
    stream.quantize(state="after=before", io=io, exclude=exclude, min_sqnr_db=-10)
    for kernels in judge.judges():
        runner = judge.interpreter(stream.output, kernels)
        going, coming = runner.get_output_details()[1], runner.get_input_details()[1]
        assert (going["name"], coming["name"]) == ("after", "before")
        assert going["quantization"] == coming["quantization"] != (0, 0)
