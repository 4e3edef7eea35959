"""Shape inference, versions and costs, against what converters and TFLite Micro say of the corpus."""

import pytest
from harness import SHARED, corpus, model_id, networks, plugin_folder, run_report, table

MACS = {
    SHARED / row["model"]: int(row["macs"]) for row in table("reference/arena-baseline.tsv") if row["macs"].isdigit()
}
MODELS = [
    path
    for path in corpus("models", "raw-exports", "hazards", "quantization")
    if not path.name.startswith(("npu_", "schema_version_2"))
]
# The versions in these files are not those of today's rules.
OTHER_VERSIONS = {
    "blazeface_front_fp16": {"DEQUANTIZE"},
    "face_landmark_fp16": {"DEQUANTIZE"},
    "mlperf_kws_dynamic_range": {"FULLY_CONNECTED"},
    "palm_detection_lite_fp16": {"DEQUANTIZE"},
    "style_transfer_int8": {"QUANTIZE"},
    "selfie_segmentation_fp16": {"DEQUANTIZE", "RESIZE_BILINEAR"},
    "tflm_person_detect_int8": {"CONV_2D"},
}


def facts_of(model, folder):
    arguments = ["--plugin-path", plugin_folder("facts"), "--verify", "off", "-o", folder / "out.tflite"]
    return run_report("--pass", "facts", model, *arguments)["steps"][0]["details"]


def results_of(text, folder):
    (folder / "m.tfltext").write_text(text)
    operators = facts_of(folder / "m.tfltext", folder)["operators"]
    return {result["name"]: result for operator in operators for result in operator["results"]}


def signature(dims):
    """Converters store 1 for a dynamic size, whatever would follow from the inputs' sizes."""
    return [-1 if isinstance(dim, str) else dim for dim in dims]


@pytest.mark.corpus
@pytest.mark.parametrize("model", MODELS, ids=model_id)
def test_facts_agree_with_the_file(model, tmp_path):
    operators = facts_of(model, tmp_path)["operators"]
    for result in (result for operator in operators for result in operator["results"]):
        if result["inferred"] is None:
            assert model.parent.name in ("features", "ops"), result["name"]
        # Some hand-made files, and the converter of one detector, leave results' shapes out.
        elif result["stored"] or not (model.parent.name == "features" or model.stem.startswith("ssd_")):
            assert signature(result["inferred"]) == signature(result["stored"]), result["name"]

    # All operators of a kind share one version: the highest that any of them needs.
    if model in networks():
        stored = {operator["kind"]: operator["version"] for operator in operators}
        required = {kind: max(op["required_version"] for op in operators if op["kind"] == kind) for kind in stored}
        assert {kind for kind in stored if stored[kind] != required[kind]} == OTHER_VERSIONS.get(model.stem, set())


@pytest.mark.corpus
@pytest.mark.parametrize("model", MACS, ids=model_id)
def test_macs_agree_with_the_reference(model, tmp_path):
    assert facts_of(model, tmp_path)["macs"] == MACS[model]


@pytest.mark.parametrize(
    ("operator", "macs"),
    [
        # Results, times the products that go into each.
        ("conv_2d %x, f32[5,3,2,4], _ {padding=VALID}", (4 * 7 * 5) * (3 * 2 * 4)),
        ("conv_2d %x, f32[6,1,1,2], _", (6 * 8 * 6) * 2),
        ("depthwise_conv_2d %x, f32[1,3,3,8], _ {depth_multiplier=2, stride_h=2, padding=SAME}", (3 * 8 * 8) * 9),
        ("fully_connected %x, f32[7,4], _", (6 * 8 * 7) * 4),
        ("batch_matmul %x, f32[4,3]", (6 * 8 * 3) * 4),
        ("batch_matmul %x, f32[8,3] {adj_x=true}", (6 * 4 * 3) * 8),
        # Inputs, times the results that each goes into.
        ("transpose_conv [1,12,16,5], f32[5,3,3,4], %x {stride_h=2, stride_w=2, padding=SAME}", (6 * 8 * 4) * (9 * 5)),
        ("mul %x, %x", 0),
    ],
)
def test_macs_are_the_products_that_a_layer_adds_up(operator, macs, tmp_path):
    (tmp_path / "m.tfltext").write_text(f"%x = input f32[1,6,8,4]\n%y = {operator}\noutput %y\n")
    assert facts_of(tmp_path / "m.tfltext", tmp_path)["macs"] == macs


def test_sizes_are_followed_through_arithmetic_on_shapes(tmp_path):
    results = results_of(
        """
        %x = input f32[?2,6,?5]
        %s = shape %x
        %batch = strided_slice %s, [0], [1], [1] {shrink_axis_mask=1}
        %rows = strided_slice %s, [1], [2], [1] {shrink_axis_mask=1}
        %half = floor_div %rows, 2
        %target = pack %half, 2, %batch, -1 {values_count=4}
        %y = reshape %x, %target : f32[?,?,?,?]
        %count = reduce_prod %s, [0]
        output %y, %count
        """,
        tmp_path,
    )
    assert results["target"]["elements"] == [3, 2, "?2", -1]
    assert results["count"]["elements"] == ["?60"]
    assert results["y"]["inferred"] == [3, 2, "?2", "?5"]


def test_a_shape_that_depends_on_data_is_unknown(tmp_path):
    results = results_of("%x = input bool[4]\n%w = where %x : i64[?,1]\n%y = neg %w\noutput %y\n", tmp_path)
    assert [results[name]["inferred"] for name in "wy"] == [None, None]


@pytest.mark.parametrize(
    ("operators", "version", "runtime"),
    [
        ("%y = add %x, %x", 2, "1.14.0"),
        ("%y = mul %x, %x : i8[1,4,4,2]<0.125,0>", 3, "1.15.0"),
        ("%y = resize_bilinear %x, [8,8] {half_pixel_centers=true}", 3, "2.2.0"),
        ("%t = tile %x, [1,1,1,2]\n%y = gather %t, i16[1](0)", 6, "2.13.0"),
    ],
)
def test_a_new_operator_gets_the_version_and_runtime_of_litert(operators, version, runtime, tmp_path):
    (tmp_path / "m.tfltext").write_text(f"%x = input i8[1,4,4,2]<0.5,0>\n{operators}\noutput %y\n")
    facts = facts_of(tmp_path / "m.tfltext", tmp_path)
    assert (facts["operators"][-1]["version"], facts["runtime"]) == (version, runtime)
