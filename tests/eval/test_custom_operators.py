"""The operators plugin against TensorFlow and NumPy."""

import struct

import judge
import numpy as np
import pytest
from eval.definitions import transpose_conv
from harness import JUDGE_MISSING
from judge import Net, Type
from quantizing import constant, model_from, normal


@pytest.mark.judge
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


@pytest.mark.parametrize(("per_class", "kept"), [("false", [0, 2]), ("true", [0, 1, 2])])
def test_detection_suppresses_overlaps_within_a_class_or_across_all(per_class, kept, tmp_path):
    """Boxes 0 and 1 overlap by 9/11 and differ in class. Box 2 lies apart, and box 3 scores under the threshold."""
    (tmp_path / "m.tfltext").write_text(f"""
        %offsets = input f32[1,4,4]
        %scores = input f32[1,4,3]
        %anchors = const f32[4,4](0.5,0.5,1,1, 0.5,0.5,1,1, 5,5,1,2, 9,9,1,1)
        %boxes, %classes, %best, %count = custom "TFLite_Detection_PostProcess" %offsets, %scores, %anchors {{
            num_classes=2, max_detections=4, max_classes_per_detection=1, use_regular_nms={per_class},
            nms_score_threshold=0.3, nms_iou_threshold=0.5, y_scale=10.0, x_scale=10.0, h_scale=5.0, w_scale=5.0
        }} : f32[], f32[], f32[], f32[]
        output %boxes, %classes, %best, %count""")
    offsets = np.float32([[[0, 0, 0, 0], [1, 0, 0, 0], [0, 5, 5 * np.log(2), 0], [0, 0, 0, 0]]])
    scores = np.float32([[[0, 0.9, 0], [0, 0, 0.8], [0, 0.7, 0], [1, 0.2, 0]]])  # The background comes first.
    boxes, classes, best, count = judge.run_evaluator(tmp_path / "m.tfltext", [offsets, scores])
    corners = np.array([[0, 0, 1, 1], [0.1, 0, 1.1, 1], [4, 5, 6, 7]])
    assert count == [len(kept)]
    assert boxes[0, : len(kept)] == pytest.approx(corners[kept], abs=1e-6)
    assert classes[0, : len(kept)].tolist() == [[0, 1, 0][box] for box in kept]
    assert best[0, : len(kept)].tolist() == scores[0, kept].max(-1).tolist()


def scattered_sizes(same, taps, stride):
    """Of a 4x6 image. MediaPipe keeps only the kernel's cells up to the last input's place within its stride."""
    return [(size - 1) * stride + (min(taps, (size - 1) % stride + 1) if same else taps) for size in (4, 6)]


def scattered_by_tensorflow(shape, image, weights, bias, window, folder):
    """By TRANSPOSE_CONV, as only TensorFlow's XNNPACK delegate knows the custom operator."""
    net = Net()
    operands = [net.constant(shape), net.constant(weights), net.input("float32", image.shape), net.constant(bias)]
    net.output(net.op("TRANSPOSE_CONV", operands, Type(), **window))
    return judge.run_tensorflow(net.save(folder / "builtin.tflite"), [image])


@pytest.mark.parametrize(("same", "taps", "stride"), [(True, 2, 2), (True, 4, 2), (True, 3, 1), (False, 3, 2)])
def test_transposed_convolution_with_bias_is_a_convolutions_adjoint(same, taps, stride, tmp_path):
    image, weights, bias = normal(2, 4, 6, 5), normal(3, taps, taps, 5, seed=1), normal(3, seed=2)
    options = "".join(f"\\x{byte:02x}" for byte in struct.pack("<3i", 1 if same else 2, stride, stride))
    operator = f'custom "Convolution2DTransposeBias" %x, {constant(weights)}, {constant(bias)} bytes "{options}"'
    model = model_from(f"%x = input f32[2,4,6,5]\n%y = {operator} : f32[]\noutput %y", tmp_path)
    actual = judge.run_evaluator(model, [image])
    shape = [2, *scattered_sizes(same, taps, stride), 3]
    window = {"padding": "SAME" if same else "VALID", "stride_h": stride, "stride_w": stride}
    assert judge.mismatches([np.float32(transpose_conv(shape, weights, image, bias, **window))], actual) == []
    if not JUDGE_MISSING:
        assert judge.mismatches(scattered_by_tensorflow(shape, image, weights, bias, window, tmp_path), actual) == []
