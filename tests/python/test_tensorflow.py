"""In one process with TensorFlow and ONNX Runtime."""

import pytest
from harness import run_tflpipe

from python.examples import SAME_RUN, assert_same_bytes, script
from python.models import run_script

# The engine's library, and through a custom operator the plugins and their protobuf, are there first.
ENGINE_FIRST = """
import tflpipe
tflpipe.parse('%x = input f32[1]\\n%y = custom "Mine" %x : f32[1]\\noutput %y')
"""
MORE = """
import onnxruntime
session = onnxruntime.InferenceSession(tflpipe.run("onnx", converted).products[".onnx"])
(scores,) = session.run(None, {session.get_inputs()[0].name: x[:1]})
np.testing.assert_allclose(scores, tflpipe.load(converted).predict(x[:1]), atol=1e-5)

dataset = tf.data.Dataset.from_tensor_slices(x[:200]).batch(32)
(name,) = tflpipe.load(converted).signatures["serving_default"].inputs
signed = (("serving_default", {name: tf.constant(row[None])}) for row in x[:200])
wrapped = tf.lite.RepresentativeDataset(lambda: ([tf.constant(row, tf.float64)] for row in x[:200]))
for data in (dataset, tf.constant(x[:200]), signed, wrapped):
    assert tflpipe.run("int8", converted, calibration=data, io=tf.int8).model == int8.model
"""


@pytest.mark.judge
def test_the_manual_runs_with_tensorflow_imported_later(tmp_path):
    """scripts/test-wheel runs it with TensorFlow imported first, as it is printed."""
    run_script(ENGINE_FIRST + script("README.md", "docs/python.md") + MORE)
    run_tflpipe(*SAME_RUN)
    assert_same_bytes(tmp_path)
