"""Troubles that users of quantisers have reported: each result keeps 15 dB in all of LiteRT's kernels."""

import itertools

import numpy as np
import pytest
from harness import SHARED, corpus, model_id
from quantizing import interpret, kernels_for, run, sqnr_db

pytestmark = [pytest.mark.corpus, pytest.mark.judge]

PIPELINES = ["int8", "int16x8", "dynamic-range", "weight-only", "float16"]


def divided(path, folder):
    """A file of the first 32 samples, and the other 16 in the order of the model's inputs."""
    with np.load(path.with_suffix(".npz")) as arrays:
        np.savez(folder / "first.npz", **{name: arrays[name][:32] for name in arrays})
        return folder / "first.npz", [arrays[name][32:] for name in sorted(arrays, key=lambda name: name != "x")]


@pytest.mark.parametrize(("path", "pipeline"), list(itertools.product(corpus("reported"), PIPELINES)), ids=model_id)
def test_the_result_is_right_under_defaults(tmp_path, path, pipeline):
    calibration, unseen = divided(path, tmp_path)
    params = {"calibration": calibration} if pipeline.startswith("int") else {}
    if len(unseen) > 1 and params:
        assert "state" in run(pipeline, path, tmp_path / "out.tflite", status=4, **params).report["error"]
        params["state"] = "1=1"
    result = run(pipeline, path, tmp_path / "out.tflite", **params)

    expected = interpret(path, unseen)
    for kernels in kernels_for(pipeline):
        for wanted, got in zip(expected, interpret(result.path, unseen, kernels), strict=True):
            assert sqnr_db(wanted, got) >= 15, kernels
            # The last columns are where a detector keeps its scores.
            assert sqnr_db(wanted[..., -3:], got[..., -3:]) >= 15, kernels


def test_a_speech_enhancer_reaches_its_floor_in_a_closed_loop(tmp_path):
    path = SHARED / "models/audio/dtln_1_fp32.tflite"
    random = np.random.default_rng(0)
    time = np.arange(128 * 700) / 16000
    voice = sum(np.sin(2 * np.pi * 140 * k * (time + 0.02 * np.sin(5 * time))) / k for k in range(1, 20))
    sound = 0.1 * voice * (np.sin(9 * time) > 0) + 0.02 * random.standard_normal(len(time))
    frames = np.abs(np.fft.rfft(np.lib.stride_tricks.sliding_window_view(sound, 512)[::128])).astype(np.float32)
    np.savez(tmp_path / "frames.npz", input_2=frames[:400])

    result = run(
        "int8",
        path,
        tmp_path / "out.tflite",
        calibration=tmp_path / "frames.npz",
        state="Identity_1=input_3",
        min_sqnr_db=20,
    )
    inputs = [frames[400:], np.zeros((len(frames) - 400, 512), np.float32)]
    expected, actual = (interpret(model, inputs, fed_back={1: 1}) for model in (path, result.path))
    reached = min(sqnr_db(wanted, got) for wanted, got in zip(expected, actual, strict=True))
    assert reached >= 20
    assert result.report["verification"]["sqnr_db"] <= reached + 2
