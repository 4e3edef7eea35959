"""Accuracy and size against TensorFlow's own quantiser, judged by its interpreter on unseen pictures."""

import functools

import pytest
from harness import table
from quantizing import BASELINE_FOLDER, BASELINE_MODELS, BASELINE_MODES, judged_decibels, judged_top1, kinds_in, run

pytestmark = [pytest.mark.corpus, pytest.mark.judge]


@pytest.fixture(scope="module")
def quantized(tmp_path_factory):
    @functools.cache
    def make(model, mode, **extra):
        pipeline, params = BASELINE_MODES[mode]
        output = tmp_path_factory.mktemp(mode) / f"{model}.tflite"
        return run(pipeline, BASELINE_FOLDER / f"{model}.tflite", output, **params, **extra, layers=False)

    return make


@pytest.mark.parametrize("mode", BASELINE_MODES)
@pytest.mark.parametrize("model", BASELINE_MODELS)
def test_is_as_accurate_and_as_small_as_tensorflow(quantized, model, mode):
    rows = [row for row in table("quantization/BASELINE.tsv") if (row["model"], row["mode"]) == (model, mode)]
    rows = [row for row in rows if row["tool"].startswith("tf-")]
    path = quantized(model, mode).path
    assert path.stat().st_size <= 1.02 * min(int(row["bytes"]) for row in rows)
    # TensorFlow's 16x8 transformer does not run, so ours is held to its int8 one.
    assert judged_decibels(model, path) >= float(rows[0]["sqnr_db"] or 31.1) - (4 if mode == "float16" else 1)


def test_uneven_channels_are_rescued(quantized):
    path = quantized("depthwise_uneven", "int8").path
    assert judged_decibels("depthwise_uneven", path) >= 35
    assert judged_top1(path) >= judged_top1(BASELINE_FOLDER / "depthwise_uneven.tflite") - 0.005


@pytest.mark.parametrize("model", BASELINE_MODELS)
def test_outliers_in_the_calibration_data_cost_little(quantized, model):
    clean, spoilt = quantized(model, "int8"), quantized(model, "int8_outliers")
    assert judged_decibels(model, spoilt.path) >= judged_decibels(model, clean.path) - 3
    assert spoilt.details["outlier_samples"] == [50, 150]
    assert "outlier_samples" not in clean.details


def test_the_transformer_is_all_integer(quantized):
    assert kinds_in(quantized("transformer", "int8").path, "float32") == set()


@pytest.mark.parametrize("model", BASELINE_MODELS)
def test_the_reported_result_is_near_the_true_one(quantized, model):
    result = quantized(model, "int8")
    assert result.details["result"]["held_out"]
    assert result.details["result"]["sqnr_db"] == pytest.approx(judged_decibels(model, result.path), abs=2)


@pytest.mark.parametrize("model", BASELINE_MODELS)
def test_a_floor_6_db_above_plain_int8_is_met(quantized, model):
    floor = round(judged_decibels(model, quantized(model, "int8").path) + 6, 2)
    path = quantized(model, "int8", min_sqnr_db=floor).path
    assert judged_decibels(model, path) >= floor
    assert kinds_in(path, "int8") | kinds_in(path, "int16")
