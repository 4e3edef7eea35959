"""Whole models through `tflpipe eval`, against TFLite Micro's recorded outputs, NumPy and TensorFlow."""

import judge
import numpy as np
import pytest
from harness import JUDGE_MISSING, SHARED, corpus, model_id, networks, table
from quantizing import kinds_in
from sample_networks import judges_of, model_of

# Its operators are all custom ones of TFLite Micro's signal library.
RECORDED = [path for path in sorted(SHARED.glob("tflite-micro-outputs/*.npz")) if "custom_signal" not in path.name]
NOT_RUN_BY_TENSORFLOW = {row["path"] for row in table("models/MANIFEST.tsv") if row["runs"].startswith("no")}
LEFT_OUT = {
    "features/empty_model.tflite": "it has no outputs",
    "features/flex_add.tflite": "its operator is one of TensorFlow's own",
    "features/uint8_scale_on_float_tensor.tflite": "it adds uint8 tensors into a float one",
    "vision/mobilenet_v2_035_96_embedder_dynamic_range.tflite": "it has a test of its own",
}
JUDGED = [
    path
    for path in networks() + corpus("raw-exports", "models/features")
    if not JUDGE_MISSING and f"{path.parent.name}/{path.name}" not in NOT_RUN_BY_TENSORFLOW | set(LEFT_OUT)
]
# Only XNNPACK has this model's custom operator.
KERNELS = {"selfie_segmentation_fp16": "BUILTIN"}


def numbered(arrays, prefix):
    return [arrays[f"{prefix}_{i}"] for i in range(sum(name.startswith(prefix) for name in arrays))]


@pytest.mark.corpus
@pytest.mark.parametrize("record", RECORDED, ids=[path.stem for path in RECORDED])
def test_integers_equal_tflite_micro(record, tmp_path):
    model = SHARED / "models" / record.stem.replace("__", "/")
    with np.load(record) as arrays:
        actual = judge.run_evaluator(model, numbered(arrays, "input"), tmp_path)
        assert judge.mismatches(numbered(arrays, "output"), actual, steps=0) == []


@pytest.mark.parametrize("source", ["float", "weight-only", "float16", *JUDGED], ids=model_id)
def test_agrees_with_the_judges(source, tmp_path):
    model = model_of(source, tmp_path)
    inputs = judge.sample_inputs(model)
    actual = judge.run_evaluator(model, inputs, tmp_path)
    # TFLite Micro works out the multiplier of MUL in double and TensorFlow in float, which shows in 16 bits.
    steps = 1 if any(values.dtype == np.int16 for values in actual) and "MUL" in kinds_in(model, "int16") else 0
    for kernels in judges_of(source, KERNELS.get(model.stem)):
        assert judge.mismatches(judge.run_judge(model, inputs, kernels), actual, steps=steps) == []


@pytest.mark.corpus
@pytest.mark.judge
def test_deep_dynamic_range_network(tmp_path):
    """One float rounding can move an activation to the next int8 step, and the outputs by some percent. TensorFlow's
    own two sets of kernels differ as much. On an input where that does not happen, the usual tolerance holds."""
    model = SHARED / "models/vision/mobilenet_v2_035_96_embedder_dynamic_range.tflite"
    samples = [judge.sample_inputs(model, seed) for seed in range(4)]
    pairs = [(judge.run_tensorflow(model, inputs), judge.run_evaluator(model, inputs, tmp_path)) for inputs in samples]
    assert all(judge.mismatches(*pair, tolerance=0.1) == [] for pair in pairs)
    assert any(judge.mismatches(*pair) == [] for pair in pairs)
