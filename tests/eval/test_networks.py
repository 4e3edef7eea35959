"""Whole models through `tflpipe eval`, against TFLite Micro's recorded outputs and TensorFlow's reference kernels."""

import judge
import numpy as np
import pytest
from harness import SHARED, corpus, model_id, networks, table

pytestmark = pytest.mark.corpus

# Its operators are all custom ones of TFLite Micro's signal library.
RECORDED = [path for path in sorted(SHARED.glob("tflite-micro-outputs/*.npz")) if "custom_signal" not in path.name]
NOT_RUN_BY_TENSORFLOW = {row["path"] for row in table("models/MANIFEST.tsv") if row["runs"].startswith("no")}
NO_KERNEL = {"features/flex_add.tflite"}
JUDGED = [
    path
    for path in networks() + corpus("raw-exports", "models/features")
    if f"{path.parent.name}/{path.name}" not in NOT_RUN_BY_TENSORFLOW | NO_KERNEL
]


def numbered(arrays, prefix):
    return [arrays[f"{prefix}_{i}"] for i in range(sum(name.startswith(prefix) for name in arrays))]


@pytest.mark.parametrize("record", RECORDED, ids=lambda path: path.stem)
def test_integers_equal_tflite_micro(record, tmp_path):
    model = SHARED / "models" / record.stem.replace("__", "/")
    with np.load(record) as arrays:
        actual = judge.run_evaluator(model, numbered(arrays, "input"), tmp_path)
        assert judge.mismatches(numbered(arrays, "output"), actual, steps=0) == []


@pytest.mark.judge
@pytest.mark.parametrize("model", JUDGED, ids=model_id)
def test_agrees_with_tensorflow(model, tmp_path):
    inputs = judge.sample_inputs(model)
    expected = judge.run_tensorflow(model, inputs)
    assert judge.mismatches(expected, judge.run_evaluator(model, inputs, tmp_path), steps=0) == []
