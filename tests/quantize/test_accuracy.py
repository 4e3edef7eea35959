"""Accuracy and size against TensorFlow's own quantiser, judged by its interpreter on unseen pictures."""

import functools

import pytest
from harness import table
from quantizing import BASELINE_FOLDER, BASELINE_MODELS, BASELINE_MODES, judged_decibels, judged_top1, kinds_in, run

pytestmark = [pytest.mark.corpus, pytest.mark.judge]

TENSORFLOWS = [
    row for row in table("quantization/BASELINE.tsv") if row["tool"].startswith("tf-") and row["mode"] in BASELINE_MODES
]


@pytest.fixture(scope="module")
def quantized(tmp_path_factory):
    @functools.cache
    def make(model, mode, **extra):
        pipeline, params = BASELINE_MODES[mode]
        output = tmp_path_factory.mktemp(mode) / f"{model}.tflite"
        return run(pipeline, BASELINE_FOLDER / f"{model}.tflite", output, **params, **extra, layers=False)

    return make


@pytest.mark.parametrize(("model", "mode"), dict.fromkeys((row["model"], row["mode"]) for row in TENSORFLOWS))
def test_is_as_accurate_and_as_small_as_tensorflow(quantized, model, mode):
    def rows(mode):
        return [row for row in TENSORFLOWS if (row["model"], row["mode"]) == (model, mode)]

    path = quantized(model, mode).path
    assert path.stat().st_size <= 1.02 * min(int(row["bytes"]) for row in rows(mode))
    # TensorFlow's 16x8 transformer does not run, so ours is held to its int8 one.
    theirs = float(rows(mode)[0]["sqnr_db"] or rows("int8")[0]["sqnr_db"])
    assert judged_decibels(model, path) >= theirs - (4 if mode == "float16" else 1)


@pytest.mark.parametrize("model", BASELINE_MODELS)
def test_int8_keeps_its_promises_on_a_trained_network(quantized, model):
    plain = quantized(model, "int8")
    decibels = judged_decibels(model, plain.path)
    if model == "depthwise_uneven":
        assert decibels >= 35, "uneven channels are rescued"
        assert judged_top1(plain.path) >= judged_top1(BASELINE_FOLDER / f"{model}.tflite") - 0.005
    assert kinds_in(plain.path, "float32") == set()

    assert plain.details["result"]["held_out"]
    assert plain.details["result"]["sqnr_db"] == pytest.approx(decibels, abs=2), "the report is near the truth"

    spoilt = quantized(model, "int8_outliers")
    assert judged_decibels(model, spoilt.path) >= decibels - 3, "outliers in the calibration data cost little"
    assert spoilt.details["outlier_samples"] == [50, 150]
    assert "outlier_samples" not in plain.details

    floor = round(decibels + 6, 2)
    widened = quantized(model, "int8", min_sqnr_db=floor).path
    assert judged_decibels(model, widened) >= floor
    assert kinds_in(widened, "int8") | kinds_in(widened, "int16")
