"""Pixels and other raw values are scaled as the user or the model says, or the run asks."""

import re
import shlex

import numpy as np
import pytest
from data.feeding import IMAGENET, assert_fed, echo, folder_of, model, pixels, refusal
from harness import SHARED, run_tflpipe
from quantizing import evaluate, run, save_inputs

PIXELS = pixels(5, 6, 3)
FLOAT = "f32[1,5,6,3]"


@pytest.fixture(params=["folder", "array"])
def picture(request, tmp_path):
    return folder_of(tmp_path, PIXELS) if request.param == "folder" else save_inputs(tmp_path / "a.npz", PIXELS)


def test_metadata_scales_pixels_unless_the_user_does(tmp_path, picture):
    assert_fed(tmp_path, FLOAT, picture, (PIXELS - IMAGENET[0]) / IMAGENET[1], normalization=IMAGENET)
    flags = ["--mean", "-1,2,3", "--std", "[2, 4, 8]"]
    assert_fed(tmp_path, FLOAT, picture, (PIXELS - [-1, 2, 3]) / [2, 4, 8], *flags, normalization=IMAGENET)


def test_pixels_have_a_mean_of_0_or_a_std_of_255_if_only_the_other_is_given(tmp_path, picture):
    assert_fed(tmp_path, FLOAT, picture, (PIXELS - 100.0) / 255, "--mean", 100)
    assert_fed(tmp_path, FLOAT, picture, PIXELS / 2, "--std", 2)


def test_each_choice_that_is_offered_can_be_pasted(tmp_path, picture):
    network = model(tmp_path, "m", f"%x = input {FLOAT}\n%y = mul %x, 2.0\noutput %y\n")
    command = ["run", "int8", network, "--set", f"calibration={picture}", "-o", tmp_path / "q.tflite"]
    choices = re.findall(r"^ +(--set .*)", run_tflpipe(*command, status=2).stderr, re.MULTILINE)
    assert not (tmp_path / "q.tflite").exists()
    for choice in choices:
        run_tflpipe(*command, *shlex.split(choice, comments=True))

    flags = re.findall(r"^ +(--mean .*)", refusal(tmp_path, FLOAT, picture), re.MULTILINE)
    assert len(flags) == len(choices)
    for choice, (mean, std) in zip(flags, [(0.0, 255), (127.5, 127.5), IMAGENET, (0.0, 1)], strict=True):
        assert_fed(tmp_path, FLOAT, picture, (PIXELS - mean) / std, *shlex.split(choice, comments=True))


@pytest.mark.parametrize(
    ("input_type", "normalization", "expected", "step"),
    [
        ("u8[1,5,6,3]", None, PIXELS, 0),
        ("u8[1,5,6,3]<0.0078125,128>", None, (PIXELS - 128.0) / 128, 0),
        ("u8[1,5,6,3]<0.02,100>", IMAGENET, (PIXELS - 100.0) * 0.02, 0),
        ("i8[1,5,6,3]<0.03,0>", IMAGENET, (PIXELS - IMAGENET[0]) / IMAGENET[1], 0.03),
        ("i8[1,5,6,3]<0.00392157,-128>", None, PIXELS / 255, 0),
        ("i8[1,5,6,3]<0.00784314,-1>", None, PIXELS / 127.5 - 1, 0.00785),
        ("i8[1,5,6,3]<1.0,-128>", None, PIXELS, 0),
    ],
)
def test_an_integer_input_that_says_how_takes_pixels(tmp_path, picture, input_type, normalization, expected, step):
    assert_fed(tmp_path, input_type, picture, expected, normalization=normalization, within=step / 2 + 1e-4)


@pytest.mark.parametrize("input_type", ["i8[1,5,6,3]<0.03,0>", "i8[1,5,6,3]"])
def test_an_int8_input_that_does_not_say_is_asked_about(tmp_path, picture, input_type):
    assert "nothing says how to scale" in refusal(tmp_path, input_type, picture)


def test_a_scaling_that_a_quantised_input_cannot_hold_is_refused(tmp_path, picture):
    assert "holds only -1 to 0.99" in refusal(tmp_path, "i8[1,5,6,3]<0.0078125,0>", picture, "--std", 1)


def test_channels_may_come_first(tmp_path):
    expected = ((PIXELS - IMAGENET[0]) / IMAGENET[1]).transpose(2, 0, 1)
    for data in folder_of(tmp_path, PIXELS), save_inputs(tmp_path / "a.npz", PIXELS.transpose(2, 0, 1)):
        assert_fed(tmp_path, "f32[1,3,5,6]", data, expected, normalization=IMAGENET)


def test_floats_are_scaled_only_by_the_user(tmp_path):
    values = PIXELS / 100
    data = save_inputs(tmp_path / "a.npz", values)
    assert_fed(tmp_path, FLOAT, data, values, normalization=IMAGENET)
    assert_fed(tmp_path, FLOAT, data, values - 3, "--mean", 3)
    assert_fed(tmp_path, FLOAT, data, (values - 3) / [1, 2, 4], "--mean", 3, "--std", "1,2,4")


def test_raw_pixels_as_floats_are_asked_about_if_metadata_wants_them_scaled(tmp_path):
    data = save_inputs(tmp_path / "a.npz", PIXELS.astype(np.float32))
    assert "looks like raw pixels" in refusal(tmp_path, FLOAT, data, normalization=(127.5, 127.5))
    assert_fed(tmp_path, FLOAT, data, PIXELS, normalization=(0, 1))


def test_integer_sound_is_asked_about(tmp_path):
    data = save_inputs(tmp_path / "a.npz", np.int16([-16384, 8192]))
    assert "--mean 0 --std 32768" in refusal(tmp_path, "f32[1,2]", data)
    assert_fed(tmp_path, "f32[1,2]", data, [-0.5, 0.25], "--std", 32768)


def test_calibration_and_verification_scale_arrays(tmp_path):
    network = model(tmp_path, "m", "%x = input f32[1,2]\n%y = mul %x, 1.0\noutput %y\n")
    data = save_inputs(tmp_path / "a.npz", np.float32([[50, 200], [90, 120]]))
    result = run("pass", network, tmp_path / "q.tflite", calibration=data, mean=100, std=10, fit_ranges=False)
    clipped = evaluate(result.path, save_inputs(tmp_path / "b.npz", np.float32([[-99, 99]])))
    assert clipped.ravel() == pytest.approx([-5, 10], abs=0.05)

    # Unscaled, the samples lie far outside what the model was calibrated on.
    gated = ["run", "--pass", "quantize", network, "-o", result.path, f"--set=quantize.calibration={data}"]
    gated += [
        "--set=quantize.mean=100",
        "--set=quantize.std=10",
        f"--set=verify.data={data}",
        "--set=verify.min_sqnr_db=30",
    ]
    run_tflpipe(*gated, "--set=verify.mean=100", "--set=verify.std=10")
    run_tflpipe(*gated, "--set=verify.mean=0", "--set=verify.std=1", status=4)


def test_of_several_inputs_the_picture_is_scaled(tmp_path):
    text = "%x = input f32[1,2,2,3]\n%gain = input f32[1,1]\n%y = {}\noutput %y\n"
    product, twice = (
        model(tmp_path, name, text.format(y)) for name, y in [("a", "mul %x, %gain"), ("b", "minimum %x, 2.0")]
    )
    # Only x = 2 and a gain of 1 make them agree.
    data = save_inputs(tmp_path / "a.npz", np.full((2, 2, 3), 200, np.uint8), np.float32([1]))
    run_tflpipe("diff", product, twice, "--input", data, "--std", 100)

    data = save_inputs(tmp_path / "a.npz", np.full((2, 2, 3), 200, np.uint8), np.int32([1]))
    assert "'input_1'" in run_tflpipe("diff", product, twice, "--input", data, "--std", 100, status=2).stderr


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (("f32[1,2]", "f32[1,1]"), "could be meant for tensor 'a' or for tensor 'b'"),
        (("i32[1,2]", "i32[1,1]"), "no input"),
    ],
)
def test_a_scaling_with_no_clear_input_is_refused(tmp_path, inputs, message):
    network = model(tmp_path, "m", "%a = input {}\n%b = input {}\n%y = add %a, %b\noutput %y\n".format(*inputs))
    data = save_inputs(tmp_path / "a.npz", np.ones((1, 2)), np.ones((1, 1)))
    assert message in run_tflpipe("diff", network, network, "--input", data, "--std", 2, status=2).stderr


INNER_SCALING = "%x = input {}\n%f = cast %x : f32[1,5,6,3]\n%c = sub %f, 127.5\n%y = div %c, 127.5\noutput %y\n"


@pytest.mark.parametrize(("input_type", "normalization"), [(FLOAT, (0, 1)), ("u8[1,5,6,3]", None)])
def test_diff_gives_each_model_the_same_pixels_scaled_its_own_way(tmp_path, input_type, normalization):
    outer = model(tmp_path, "outer", echo(FLOAT), (127.5, 127.5))
    inner = model(tmp_path, "inner", INNER_SCALING.format(input_type), normalization)
    wrong = model(tmp_path, "wrong", echo(FLOAT), (0, 255))
    bare = model(tmp_path, "bare", echo(FLOAT))
    folder = folder_of(tmp_path, PIXELS)
    for flags in [], ["--input", folder]:
        run_tflpipe("diff", outer, inner, *flags)
        run_tflpipe("diff", inner, outer, *flags)
        run_tflpipe("diff", outer, wrong, *flags, status=4)
    run_tflpipe("diff", bare, inner, "--input", folder, "--mean", 127.5, "--std", 127.5)


@pytest.mark.corpus
def test_metadata_that_tensorflow_wrote_is_followed(tmp_path):
    network = SHARED / "tasks/mobilenet_v1_0.25_224_fp32_metadata.tflite"
    stored = pixels(224, 224, 3)
    stored[0, :2] = [[0], [255]]
    result = run(
        "pass", network, tmp_path / "q.tflite", calibration=folder_of(tmp_path, stored), io="int8", fit_ranges=False
    )
    scale = re.search(r"input i8\[1,224,224,3\]<([\d.e-]+),", run_tflpipe("inspect", result.path, "--text").stdout)[1]
    assert float(scale) == pytest.approx(2 / 255, rel=0.01)
