"""The onnx pipeline: ONNX's checker accepts its files, and ONNX Runtime computes with them what TensorFlow does."""

import numpy as np
import pytest
from export.onnx_runner import read_onnx, run_onnx
from export.text_models import cases, export, warnings_of, write_model
from judge import Net, Type, mismatches, run_tensorflow, sample_inputs

pytestmark = pytest.mark.judge


def kinds(model):
    return [node.op_type for node in model.graph.node]


def dims(info):
    return [-1 if dim.dim_param else dim.dim_value for dim in info.type.tensor_type.shape.dim]


MODELS = cases("onnx")


@pytest.mark.parametrize("name", MODELS)
def test_each_operator_agrees_with_tensorflow(name, tflpipe, tmp_path):
    model = write_model(tmp_path, MODELS[name])
    tflpipe("run", "--pass", "export-onnx", model)
    converted = read_onnx(tmp_path)
    # TensorFlow's reference LRN leaves out the last channel of the window, unlike the kernel that it ships.
    kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if name == "lrn" else None
    for size in (0, 9) if "?" in MODELS[name] else (0,):
        inputs = sample_inputs(model, resize_to=size)
        assert mismatches(run_tensorflow(model, inputs, kernels), run_onnx(converted, inputs)) == []


@pytest.mark.parametrize("by_class", [False, True])
def test_ssd_postprocessing_agrees_with_tensorflow(by_class, tflpipe, tmp_path):
    from flatbuffers import flexbuffers

    options = {"max_detections": 30, "max_classes_per_detection": 1, "detections_per_class": 12, "num_classes": 3}
    options |= {"use_regular_nms": by_class, "nms_score_threshold": 0.6, "nms_iou_threshold": 0.4}
    options |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    net = Net()
    anchors = net.constant(np.random.default_rng(0).uniform(0.2, 0.8, (60, 4)).astype(np.float32))
    operands = [net.input("float32", [1, 60, 4]), net.input("float32", [1, 60, 4]), anchors]
    net.output(
        *net.op("TFLite_Detection_PostProcess", operands, [Type()] * 4, custom_options=flexbuffers.Dumps(options))
    )
    model, inputs = net.save(tmp_path / "m.tflite"), net.sample_inputs()
    tflpipe("run", "--pass", "export-onnx", model)

    *expected, count = run_tensorflow(model, inputs)
    *actual, actual_count = run_onnx(read_onnx(tmp_path), inputs)
    assert actual_count == count > 5
    # TensorFlow leaves the entries after the last detection unset.
    found = slice(int(count[0]))
    assert mismatches([values[:, found] for values in expected], [values[:, found] for values in actual]) == []


CNN = """
%x = input f32[?,7,6,4]; %w = const f32[8,3,2,4]; %k = const f32[8,1,1,4]; %d = const f32[8,336]; %b = const f32[8]
%c = conv_2d %x, %w, %b; %r = relu %c; %n = tanh %x; %s = conv_2d %n, %k, %b; %a = add %r, %s
%f = reshape %a, [-1,336]; %y"scores/0:0" = fully_connected %f, %d, %b; output %y, %a
"""


@pytest.mark.parametrize(("io_layout", "axes", "transposes"), [("nhwc", (0, 1, 2, 3), 2), ("nchw", (0, 3, 1, 2), 0)])
def test_a_plain_cnn_has_transposes_only_at_its_interface(io_layout, axes, transposes, tmp_path):
    model = write_model(tmp_path, CNN)
    export("onnx", model, tmp_path, io_layout=io_layout)
    converted = read_onnx(tmp_path)
    assert kinds(converted).count("Transpose") == transposes
    interface = [(info.name, dims(info)) for info in [*converted.graph.input, *converted.graph.output]]
    assert interface == [
        ("x", [[-1, 7, 6, 4][axis] for axis in axes]),
        ("scores/0:0", [-1, 8]),
        ("a", [[-1, 7, 6, 8][axis] for axis in axes]),
    ]
    [image] = sample_inputs(model, resize_to=3)
    scores, features = run_tensorflow(model, [image])
    assert mismatches([scores, features.transpose(axes)], run_onnx(converted, [image.transpose(axes)])) == []


def test_shapes_fixes_unknown_sizes(tmp_path):
    export(
        "onnx",
        write_model(tmp_path, MODELS["conv_any_size"]),
        tmp_path,
        shapes={"x": [2, 20, 16, 4]},
    )
    assert dims(read_onnx(tmp_path).graph.output[0]) == [2, 5, 4, 8]


@pytest.mark.parametrize("weight_type", ["uint8", "int8"])
def test_quantised_tensors_are_in_qdq_form(weight_type, tmp_path):
    from onnx.numpy_helper import to_array

    model = write_model(tmp_path, MODELS["int8_conv"])
    export("onnx", model, tmp_path, io_layout="nchw", weight_type=weight_type)
    converted = read_onnx(tmp_path)
    assert kinds(converted) == ["DequantizeLinear"] * 3 + ["Conv", "Relu", "QuantizeLinear"]
    assert [to_array(tensor).dtype for tensor in converted.graph.initializer if len(tensor.dims) == 4] == [weight_type]


def test_names_that_onnx_cannot_hold_are_changed_with_a_warning(tmp_path):
    model = write_model(tmp_path, '%x"t" = input f32[2]; %z"" = input f32[2]; %y"t" = sub %x, %z; output %y, %x, %y')
    assert "is called 't_output_0'" in warnings_of(export("onnx", model, tmp_path))
    inputs = sample_inputs(model)
    assert mismatches(run_tensorflow(model, inputs), run_onnx(read_onnx(tmp_path), inputs)) == []


def test_an_unknown_operator_is_refused(tmp_path):
    model = write_model(tmp_path, '%x = input f32[2]; %y = custom "Mystery" %x : f32[2]; output %y')
    assert "Mystery 'y'" in export("onnx", model, tmp_path, status=3)["error"]


def test_a_tensor_of_unknown_rank_is_not_taken_for_a_scalar(tmp_path):
    text = "%x = input f32[?,1,6]; %s = squeeze %x : f32[]; %m = sum %s, [0] : f32[]; %y = reshape %m, [-1] : f32[?];"
    assert (
        "rank of tensor 's'" in export("onnx", write_model(tmp_path, text + "output %y"), tmp_path, status=3)["error"]
    )
