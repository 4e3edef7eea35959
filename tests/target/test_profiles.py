"""Users' own profiles, and what check-target says of real networks."""

import json

import pytest
from harness import ROOT, SHARED, model_id, networks, run_report, run_tflpipe

MODEL = "%x = input f32[1,8,8,2]\n%c = conv_2d %x, f32[4,5,5,2], f32[4] {stride_w=3}\n%y = gelu %c\noutput %y\n"

# The networks that TFLite Micro (commit 90b983c, reference kernels) failed to load or run.
REFUSED_BY_THE_RUNTIME = {
    "dtln_1_dynamic_range", "kws_lstm_unrolled_int8", "mel_frontend_fp32", "yamnet_int8_labels", "recommendation_lstm",
    "toy_transformer_kv_cache", "mlperf_kws_dynamic_range", "blazeface_front_fp16", "blazeface_full_range_sparse",
    "deeplabv3_mnv2_dm05_uint8", "face_landmark_fp16", "minifasnet_v2_fp32", "mobilenet_v1_0.25_128_uint8_labels",
    "mobilenet_v2_035_96_embedder_dynamic_range", "movenet_lightning_int8", "palm_detection_lite_fp16",
    "pose_classifier_dynamic_range", "selfie_segmentation_fp16", "ssd_mobilenet_v1_coco_uint8",
    "yolox_nano_with_nms_fp16",
}  # fmt: skip
WRONG_WITH_CMSIS_NN = {"tflm_dtln_int8", "tflm_mnist_lstm_int8"}


def problems(model, target):
    return json.loads(run_tflpipe("inspect", model, "--json", "--target", target).stdout)["target"]["problems"]


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.tfltext").write_text(MODEL)
    return tmp_path / "m.tfltext"


@pytest.mark.parametrize("profile", sorted((ROOT / "targets").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_profile_loads_by_name(model, profile):
    assert f"\n{profile.stem} " in run_tflpipe("inspect", model, "--target", profile.stem).stdout


def test_a_profile_limits_types_windows_and_options(model, tmp_path):
    (tmp_path / "npu.yaml").write_text(
        "defaults: {types: [int8]}\noperators:\n  CONV_2D: {max_kernel: 3, options: {stride_w: {max: 2}}}\n"
    )
    assert [(entry["operator"], entry["reason"]) for entry in problems(model, tmp_path / "npu.yaml")] == [
        (0, "it is float32; the target has int8"),
        (0, "its window is 5x5; the limit is 3"),
        (0, "stride_w is 3; the limit is 2"),
        (1, "the target lacks this operator"),
    ]


def test_an_int8_target_gets_float_operators_that_quantize_can_convert(model, tmp_path):
    (tmp_path / "npu.yaml").write_text("defaults: {types: [int8]}\noperators: {CONV_2D, ADD, MUL, MINIMUM, LOGISTIC}\n")
    remedies = {entry["type"]: entry["remedy"] for entry in problems(model, tmp_path / "npu.yaml")}
    assert remedies == {"CONV_2D": "quantize", "GELU": "legalize"}


def test_a_fixed_shape_mends_only_arithmetic_on_sizes(tmp_path):
    text = "%x = input f32[1,?4]; %s = shape %x {out_type=INT32}; %n = floor_mod %s, 3; %y = sign %x; output %n, %y"
    (tmp_path / "m.tfltext").write_text(text.replace("; ", "\n"))
    (tmp_path / "npu.yaml").write_text("extends: litert\noperators: {FLOOR_MOD: false, SIGN: false}\n")
    remedies = {entry["type"]: entry["remedy"] for entry in problems(tmp_path / "m.tfltext", tmp_path / "npu.yaml")}
    assert remedies == {"FLOOR_MOD": "set-input-shape", "SIGN": None}


def test_a_profile_extends_another_beside_it(model, tmp_path):
    (tmp_path / "base.yaml").write_text("extends: tflite-micro\noperators: {GELU: }\n")
    (tmp_path / "npu.yaml").write_text("extends: base.yaml\noperators: {CONV_2D: false}\n")
    assert problems(model, tmp_path / "base.yaml") == []
    assert [entry["type"] for entry in problems(model, tmp_path / "npu.yaml")] == ["CONV_2D"]


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("operators:\n  CONV2D:\n", "npu.yaml:2:3: there is no operator 'CONV2D'; did you mean 'CONV_2D'?"),
        ("operators:\n  ADD: {max_rnak: 4}\n", "did you mean 'max_rank'?"),
        ("operators:\n  ADD: {types: [int9]}\n", "npu.yaml:2:17: there is no type 'int9'"),
        ("operators:\n  CONV_2D: {options: {stride: 1}}\n", "CONV_2D has no key 'stride'"),
        ("extends: npu.yaml\n", "in a circle"),
        ("description: nothing\n", "a target needs operators"),
    ],
)
def test_a_mistake_in_a_profile_is_named(tflpipe, model, tmp_path, profile, message):
    (tmp_path / "npu.yaml").write_text(profile)
    assert message in tflpipe("inspect", model, "--target", "npu.yaml", status=2).stderr


def test_check_target_exits_4_and_reports_each_problem(model, tmp_path):
    options = ["--pass", "check-target", "--set", "check-target.target=tflite-micro", "-o", tmp_path / "out"]
    report = run_report(model, *options, status=4)
    assert report["steps"][0]["details"]["problems"] == problems(model, "tflite-micro") != []
    assert not list((tmp_path / "out").glob("*.tflite"))


# TFLite Micro (commit 90b983c) runs the first four and gives other values than LiteRT, and fails on the rest.
@pytest.mark.parametrize(
    ("input_type", "operator", "remedy"),
    [
        ("i8[8]<0.07,11>", "relu6 %x : i8[8]<0.031,-9>", "legalize"),
        ("i8[2,5,4,3]<0.05,-3>", "space_to_batch_nd %x, [2,3], [[1,0],[0,2]]", "legalize"),
        ("i32[6]", "embedding_lookup %x, i8[3,8]<[0.1,0.2,0.3],[0],0> : f32[6,8]", "legalize"),
        ("i32[5]", "add %x, i32[5] {fused_activation_function=RELU}", None),
        ("f32[1,4,4,2]", "depthwise_conv_2d %x, f32[1,3,3,6], f32[6] {depth_multiplier=0}", "legalize"),
        ("i8[1,8]<0.1,0>", "fully_connected %x, i4[2,8]<[0.01,0.02],[0],0>, _", "legalize"),
        ("f32[5,6,4]", "strided_slice %x, [1], [4], [1]", "legalize"),
        ("f32[2,3,4]", "transpose %x, [1,0,-1]", "legalize"),
        ("f32[2,3]", "pad %x, i64[2,2](1)", "legalize"),
        ("i64[2]", "gather f32[4,5], %x", None),
    ],
)
def test_forms_that_tflite_micro_gets_wrong_are_found(tmp_path, input_type, operator, remedy):
    (tmp_path / "m.tfltext").write_text(f"%x = input {input_type}\n%y = {operator}\noutput %y\n")
    assert [entry["remedy"] for entry in problems(tmp_path / "m.tfltext", "tflite-micro")] == [remedy]


@pytest.mark.corpus
@pytest.mark.parametrize("path", networks(), ids=model_id)
def test_the_verdict_is_the_runtimes(path):
    reasons = [entry["reason"] for entry in problems(path, "tflite-micro")]
    assert any("cmsis-nn" not in reason for reason in reasons) == (path.stem in REFUSED_BY_THE_RUNTIME)
    assert bool(reasons) == (path.stem in REFUSED_BY_THE_RUNTIME | WRONG_WITH_CMSIS_NN)


MENDED = {
    **{f"tinyml/{name}": "spell-lstm" for name in sorted(WRONG_WITH_CMSIS_NN)},
    "vision/blazeface_full_range_sparse": "fold-constants",
    "features/composite_sdpa": "inline-composite",
    "vision/selfie_segmentation_fp16": "builtin-transposed-convolution",
}


@pytest.mark.corpus
@pytest.mark.parametrize(("name", "lowering"), MENDED.items())
def test_a_real_file_is_mended(tmp_path, name, lowering):
    # The networks that are small enough go through the whole of `micro`.
    steps = ["micro"] if name.startswith("tinyml") else ["--pass", "legalize", "--set", "legalize.target=tflite-micro"]
    report = run_report(*steps, SHARED / "models" / f"{name}.tflite", "-o", tmp_path / "m.tflite")
    assert any(lowering in step.get("rewrites", {}) for step in report["steps"])
    assert report["verification"]["status"] == "passed"
    assert problems(tmp_path / "m.tflite", "tflite-micro") == []
    assert "= unidirectional_sequence_lstm" not in run_tflpipe("inspect", tmp_path / "m.tflite", "--text").stdout
