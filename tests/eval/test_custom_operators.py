"""The operators plugin against TensorFlow."""

import struct

import judge
import numpy as np
import pytest
from judge import Net, Type

pytestmark = pytest.mark.judge


@pytest.mark.parametrize(("per_class", "labels_per_box"), [(False, 1), (False, 2), (True, 1)])
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_detection_post_process(dtype, per_class, labels_per_box, tmp_path):
    from flatbuffers import flexbuffers

    boxes, classes, net = 60, 4, Net()
    anchors = np.random.default_rng(0).uniform(0.2, 0.8, [boxes, 4])
    is_float = dtype == "float32"
    inputs = [
        net.input(dtype, [1, boxes, 4], None if is_float else (0.02, 128)),
        net.input(dtype, [1, boxes, classes + 1], None if is_float else (1 / 256, 0)),
        net.constant(anchors, dtype) if is_float else net.constant(anchors * 256, dtype, (1 / 256, 0)),
    ]
    options = {"num_classes": classes, "max_detections": 8, "max_classes_per_detection": labels_per_box}
    options |= {"use_regular_nms": per_class, "detections_per_class": 3}
    options |= {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.4}
    options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    custom_options = bytes(flexbuffers.Dumps(options))
    net.output(*net.op("TFLite_Detection_PostProcess", inputs, [Type()] * 4, custom_options=custom_options))

    path, values = net.save(tmp_path / "detect.tflite"), net.sample_inputs()
    expected = judge.run_tensorflow(path, values)
    assert expected[3] == [8]
    assert judge.mismatches(expected, judge.run_evaluator(path, values)) == []


@pytest.mark.parametrize(("same", "taps", "stride"), [(True, 2, 2), (True, 4, 2), (True, 3, 1), (False, 3, 2)])
def test_transposed_convolution_with_bias(same, taps, stride, tmp_path):
    """The judge is TRANSPOSE_CONV, as only TensorFlow's XNNPACK delegate knows the custom operator."""
    rng = np.random.default_rng(0)
    weights, bias = rng.standard_normal([3, taps, taps, 5]), rng.standard_normal(3)
    # MediaPipe crops all of the kernel but the cells up to the last input's place within its stride.
    sizes = [(size - 1) * stride + (min(taps, (size - 1) % stride + 1) if same else taps) for size in (4, 6)]

    def model(name, add):
        net = Net()
        image = net.input("float32", [2, 4, 6, 5])
        net.output(add(net, image, net.constant(weights, "float32"), net.constant(bias, "float32")))
        return net.save(tmp_path / name), net.sample_inputs()

    def custom(net, image, weights, bias):
        options = struct.pack("<3i", 1 if same else 2, stride, stride)
        return net.op("Convolution2DTransposeBias", [image, weights, bias], Type(), custom_options=options)

    def builtin(net, image, weights, bias):
        inputs = [net.constant([2, *sizes, 3]), weights, image, bias]
        options = {"padding": "SAME" if same else "VALID", "stride_h": stride, "stride_w": stride}
        return net.op("TRANSPOSE_CONV", inputs, Type(), **options)

    expected = judge.run_tensorflow(*model("builtin.tflite", builtin))
    assert judge.mismatches(expected, judge.run_evaluator(*model("custom.tflite", custom))) == []
