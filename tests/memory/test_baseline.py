"""Predictions and plans against what a real TFLite Micro took for each model of the corpus."""

import re

import pytest
from harness import SHARED, run_report, table

pytestmark = pytest.mark.corpus
ROWS = {row["model"]: row for row in table("reference/arena-baseline.tsv")}
PASSES = ["predict-arena", "plan-memory"]


def figure(model, column):
    return int(ROWS[model][column])


@pytest.mark.parametrize("model", ROWS)
def test_the_prediction_is_the_runtimes_own_figure_and_the_plan_meets_the_lower_bound(model, tmp_path):
    passes = [f"--pass={name}" for name in PASSES] + [f"--set={name}.kernels=reference" for name in PASSES]
    report = run_report(*passes, SHARED / model, "-o", tmp_path, "--verify", "off")
    predicted, planned = (step["details"] for step in report["steps"])
    assert predicted["head_bytes"] == report["before"]["arena_bytes"] == figure(model, "tflm_head_bytes")
    assert predicted["tail_bytes"] == figure(model, "tflm_tail_bytes")
    assert 1 <= predicted["total_bytes"] / figure(model, "smallest_arena_bytes") <= 1.03
    assert report["after"]["arena_bytes"] <= figure(model, "lower_bound_with_scratch_bytes")
    assert planned["tail_bytes"] <= figure(model, "tflm_tail_bytes") + 16


def test_the_default_header_has_room_for_cmsis_nn(tmp_path):
    run_report("micro", SHARED / "models/tinyml/mlperf_streaming_wakeword_int8.tflite", "-o", tmp_path / "model.tflite")
    # What a Cortex-M4 took.
    assert int(re.search(r"MODEL_ARENA_SIZE (\d+)", (tmp_path / "model.h").read_text())[1]) >= 16_500


@pytest.mark.parametrize(
    ("model", "overlap", "share"),
    [
        ("models/vision/mobilenet_v2_nchw_int8.tflite", "false", 0.25),
        ("models/vision/mobilenet_v2_nchw_int8.tflite", "true", 0.22),
        ("models/tinyml/tinymaix/mbnet128_0.25_q.tflite", "false", 0.68),
        ("models/tinyml/tinymaix/mbnet128_0.25_q.tflite", "true", 0.54),
        ("models/tinyml/mlperf_vww_96_int8.tflite", "false", 0.75),
        ("models/tinyml/mlperf_vww_96_int8.tflite", "true", 0.61),
        ("models/tinyml/tflm_person_detect_int8.tflite", "false", 0.81),
        ("models/tinyml/tflm_person_detect_int8.tflite", "true", 0.67),
    ],
)
def test_micro_cuts_the_whole_arena(model, overlap, share, tmp_path):
    settings = ["--set", "ram=min", "--set", f"overlap={overlap}", "--set", "kernels=reference"]
    report = run_report("micro", SHARED / model, *settings, "-o", tmp_path / "model.tflite")
    arena = int(re.search(r"MODEL_ARENA_SIZE (\d+)", (tmp_path / "model.h").read_text())[1])
    assert arena <= share * figure(model, "smallest_arena_bytes")
    assert report["after"]["macs"] <= 1.05 * report["before"]["macs"]
    assert report["verification"]["status"] == "passed"
