"""The onnx pipeline. Each file passes the export's own check. Where the judges are installed, ONNX's checker accepts it
too, and ONNX Runtime computes with it what TensorFlow does."""

import numpy as np
import pytest
from export.onnx_reader import OnnxOutline
from export.onnx_runner import judged, read_onnx, run_onnx
from export.text_models import cases, export, warnings_of, write_model
from harness import JUDGE_MISSING
from judge import mismatches, run_tensorflow, sample_inputs

MODELS = cases("onnx")


@pytest.mark.parametrize("name", MODELS)
def test_each_operator_computes_what_the_model_does(name, tmp_path):
    model = write_model(tmp_path, MODELS[name])
    export("export-onnx", model, tmp_path)
    # TensorFlow's reference LRN leaves out the last channel of the window, unlike the kernel that it ships.
    kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if name == "lrn" else None
    for size in (0, 9) if "?" in MODELS[name] else (0,):
        assert judged(model, tmp_path, kernels, size) == []


@pytest.mark.parametrize("by_class", [False, True])
def test_ssd_postprocessing_finds_the_same_boxes(by_class, tmp_path):
    options = "max_detections=30, max_classes_per_detection=1, detections_per_class=12, num_classes=3,"
    options += f"use_regular_nms={str(by_class).lower()}, nms_score_threshold=0.6, nms_iou_threshold=0.4,"
    options += "y_scale=10.0, x_scale=8.0, h_scale=5.0, w_scale=4.0"
    anchors = ",".join(f"{value:.3f}" for value in np.random.default_rng(0).uniform(0.2, 0.8, 240))
    text = '%x = input f32[1,60,4]; %s = input f32[1,60,4]; %a, %b, %c, %n = custom "TFLite_Detection_PostProcess"'
    text += f" %x, %s, f32[60,4]({anchors}) {{{options}}} : f32[], f32[], f32[], f32[]; output %a, %b, %c, %n"
    model = write_model(tmp_path, text)
    export("export-onnx", model, tmp_path)
    if JUDGE_MISSING:
        return

    inputs = sample_inputs(model)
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
    outline = OnnxOutline(tmp_path)
    assert outline.kinds.count("Transpose") == transposes
    assert outline.inputs + outline.outputs == [
        ("x", [[-1, 7, 6, 4][axis] for axis in axes]),
        ("scores/0:0", [-1, 8]),
        ("a", [[-1, 7, 6, 8][axis] for axis in axes]),
    ]
    if JUDGE_MISSING:
        return
    [image] = sample_inputs(model, resize_to=3)
    scores, features = run_tensorflow(model, [image])
    assert mismatches([scores, features.transpose(axes)], run_onnx(read_onnx(tmp_path), [image.transpose(axes)])) == []


def test_shapes_fixes_unknown_sizes(tmp_path):
    export(
        "onnx",
        write_model(tmp_path, MODELS["conv_any_size"]),
        tmp_path,
        shapes={"x": [2, 20, 16, 4]},
    )
    assert OnnxOutline(tmp_path).outputs[0][1] == [2, 5, 4, 8]


@pytest.mark.parametrize("pad", ["pad %x, {}", "padv2 %x, {}, 0.5", "mirror_pad %x, {}"])
def test_an_input_that_is_nchw_is_found_behind_any_pad(pad, tmp_path):
    padded = pad.format("[[0,0],[0,0],[1,1],[1,1]]")
    text = f"%x = input f32[1,3,5,6]; %p = {padded}; %y = transpose %p, [0,2,3,1]; output %y"
    report = export("export-onnx", write_model(tmp_path, text), tmp_path, **{"export-onnx.io_layout": "nchw"})
    assert "'x' is NCHW already" in warnings_of(report)
    assert OnnxOutline(tmp_path).inputs == [("x", [1, 3, 5, 6])]


@pytest.mark.parametrize(("weight_type", "number"), [("uint8", 2), ("int8", 3)])
def test_quantised_tensors_are_in_qdq_form(weight_type, number, tmp_path):
    model = write_model(tmp_path, MODELS["int8_conv"])
    export("onnx", model, tmp_path, io_layout="nchw", weight_type=weight_type)
    outline = OnnxOutline(tmp_path)
    assert outline.kinds == ["DequantizeLinear"] * 3 + ["Conv", "Relu", "QuantizeLinear"]
    assert [type for type, sizes in outline.constants if len(sizes) == 4] == [number]


def test_names_that_onnx_cannot_hold_are_changed_with_a_warning(tmp_path):
    model = write_model(tmp_path, '%x"t" = input f32[2]; %z"" = input f32[2]; %y"t" = sub %x, %z; output %y, %x, %y')
    assert "is called 't_output_0'" in warnings_of(export("onnx", model, tmp_path))
    assert judged(model, tmp_path) == []


def test_an_unknown_operator_is_refused(tmp_path):
    model = write_model(tmp_path, '%x = input f32[2]; %y = custom "Mystery" %x : f32[2]; output %y')
    assert "Mystery 'y'" in export("onnx", model, tmp_path, status=3)["error"]


def test_a_tensor_of_unknown_rank_is_not_taken_for_a_scalar(tmp_path):
    text = "%x = input f32[?,1,6]; %s = squeeze %x : f32[]; %m = sum %s, [0] : f32[]; %y = reshape %m, [-1] : f32[?];"
    assert (
        "rank of tensor 's'" in export("onnx", write_model(tmp_path, text + "output %y"), tmp_path, status=3)["error"]
    )


@pytest.mark.parametrize(("operator", "status"), [("tanh %x", 0), ("atan2 %x, %x", 4)])
def test_check_target_answers_as_the_exporter_does(operator, status, tflpipe, tmp_path):
    model = write_model(tmp_path, f"%x = input f32[2]; %y = {operator}; output %y")
    tflpipe("run", "--pass", "check-target", "--set", "check-target.target=onnx", model, status=status)
    export("export-onnx", model, tmp_path, status=status and 3)
