"""TFLITE_METADATA follows each edit of the interface, or the run fails."""

import numpy as np
import pytest
from harness import plugin_folder, run_tflpipe
from metadata.described import (
    CLASSIFIER,
    FEATURES,
    IMAGENET,
    SCHEMA,
    SCORES,
    Described,
    classifier,
    content,
    picture,
)

STRANGER = ("--plugin-path", plugin_folder("stranger"))


@pytest.fixture
def model(tmp_path):
    return Described(tmp_path, CLASSIFIER, classifier(), author="Ada", license="MIT", min_parser_version="1.2.0")


def names(tensors):
    return [tensor["name"] for tensor in tensors]


def test_reordering_moves_the_descriptions_and_loses_no_field(model):
    expected = model.root()
    expected["subgraph_metadata"][0]["output_tensor_metadata"].reverse()
    assert model.run("reorder-io", outputs=["features"])["warnings"] == []
    assert model.root() == expected


def test_a_reordered_detector_gets_the_names_that_the_task_library_looks_for(tmp_path):
    text = "%x = input f32[1,4]\n%a = neg %x\n%b = abs %x\n%c = tanh %x\n%d = relu %x\noutput %a, %b, %c, %d\n"
    classes = {"name": "classes", "associated_files": [{"name": "labels.txt", "type": "TENSOR_VALUE_LABELS"}]}
    outputs = [{"name": "boxes", "content": content("BoundingBox")}, classes, {"name": "scores"}, {"name": "count"}]
    model = Described(tmp_path, text, {"output_tensor_metadata": outputs})
    model.run("reorder-io", outputs=["a", "c"])
    assert names(model.outputs()) == ["location", "score", "category", "number of detections"]


def test_renaming_changes_a_tensors_own_name_but_not_a_role(model):
    model.run("rename-io", names={"y": "p", "features": "map"})
    assert names(model.outputs()) == ["probability", "map"]
    assert model.subgraph()["output_tensor_groups"][0]["tensor_names"] == ["probability", "map"]


def test_a_cut_drops_what_described_the_lost_tensors(model):
    model.run("extract", outputs=["features"])
    assert (model.inputs(), model.outputs(), model.files()) == ([picture()], [FEATURES], {})
    assert model.subgraph()["output_tensor_groups"][0]["tensor_names"] == ["features"]


def test_logits_keep_the_labels_but_not_the_range(model):
    model.run("extract", inputs=["features"], outputs=["logits"])
    assert model.inputs() == [{"name": "features", "content": content("Feature")}]
    assert model.outputs() == [
        {"name": "logits", "content": content("Feature"), "associated_files": SCORES["associated_files"]}
    ]
    assert list(model.files()) == ["labels.txt"]


def test_an_exposed_tensor_is_described(model):
    model.run("expose", tensors=["logits"])
    assert names(model.outputs()) == ["probability", "features", "logits"]


def test_another_signature_does_not_inherit_the_descriptions(tmp_path):
    text = CLASSIFIER + 'graph 1\n%c = input f32[4]\n%z = abs %c\noutput %z\nsignature "s" inputs(c=%c) outputs(z=%z)\n'
    model = Described(tmp_path, text, classifier())
    model.run("set-input-shape", signature="s", shapes={"c": [8]})
    assert model.subgraph() == classifier()
    model.run("select-signature", signature="s")
    assert (names(model.inputs()), names(model.outputs()), model.files()) == (["c"], ["z"], {})


def test_a_new_size_reaches_the_default_size_and_the_text(model):
    model.run("set-input-shape", shapes={"x": [1, 8, 10, 3]})
    assert model.inputs()[0]["content"]["content_properties"]["default_size"] == {"width": 10, "height": 8}
    assert model.inputs()[0]["description"] == "A photo. Values run from -1 to 1."


def test_labels_cannot_follow_another_count_of_classes(tmp_path):
    model = Described(
        tmp_path, "%x = input f32[1,4]\n%y = softmax %x\noutput %y\n", {"output_tensor_metadata": [SCORES]}
    )
    assert "for 4 channels" in model.run("set-input-shape", status=3, shapes={"x": [1, 5]})["error"]


def test_a_new_layout_names_the_axes_and_moves_the_content(model):
    report = model.run("set-io-layout", input="nchw", output="nchw")
    assert "Task Library" in report["warnings"][0]
    assert model.inputs()[0]["dimension_names"] == ["batch", "channels", "height", "width"]
    assert model.outputs()[1]["content"]["range"] == {"min": 2, "max": 3}
    model.run("set-input-shape", shapes={"x": [1, 3, 8, 10]})
    assert model.inputs()[0]["content"]["content_properties"]["default_size"] == {"width": 10, "height": 8}


def test_ranges_are_in_the_units_that_are_stored(model):
    model.run("set-io-type", output="int8", tensors=["y"], scale=0.01, zero_point=-20)
    assert model.outputs()[0]["stats"] == {"max": [80], "min": [-20]}
    model.run("set-io-type", output="float32")
    assert model.outputs()[0]["stats"] == {"max": [1], "min": [0]}


@pytest.mark.parametrize("stated", [{"mean": [127.5], "std": [127.5]}, IMAGENET])
@pytest.mark.parametrize("folded", [IMAGENET, {"mean": [0.5], "std": [-0.25]}])
def test_an_app_that_follows_the_metadata_gets_the_same_after_folding(tmp_path, stated, folded):
    model = Described(tmp_path, CLASSIFIER, classifier(input_tensor_metadata=[picture(**stated)]))
    pixels = np.random.default_rng(0).integers(0, 256, (2, 6, 6, 3))

    def in_app():
        normalization = model.normalization()
        assert len(normalization["mean"]) == len(normalization["std"])
        return model.compute(((pixels - normalization["mean"]) / normalization["std"]).astype(np.float32))

    expected = in_app()
    model.run("fold-normalization", **folded)
    np.testing.assert_allclose(in_app(), expected, atol=1e-3)
    np.testing.assert_allclose(model.inputs()[0]["stats"]["max"], folded["mean"] + np.abs(folded["std"]), rtol=1e-5)


def test_merge_describes_the_second_models_outputs_with_its_files(model, tmp_path):
    text = "%f = input f32[1,6,6,4]\n%gain = input f32[1]\n%m = mean %f, [1,2]\n%z = mul %m, %gain\noutput %z\n"
    head = {"input_tensor_metadata": [{"name": "f"}, {"name": "loudness"}], "output_tensor_metadata": [SCORES]}
    Described(tmp_path, text, head, name="head", files={"labels.txt": "w\nx\ny\nz\n"}, license="BSD")
    model.run("merge", model="head.tflite", connect={"features": "f"})
    assert names(model.inputs()) == ["image", "loudness"]
    assert names(model.outputs()) == ["merged_probability", "probability"]
    assert [model.files()[output["associated_files"][0]["name"]][0] for output in model.outputs()] == ["w", "a"]
    assert model.root()["license"] == "MIT; BSD"


def test_merge_brings_metadata_to_a_model_without(model, tmp_path):
    front = Described(tmp_path, "%p = input f32[1,6,6,3]\n%q = neg %p\noutput %q\n", name="front")
    front.run("merge", model="m.tflite")
    assert front.inputs() == [{"name": "p", "content": content("Feature")}]
    assert (front.outputs(), front.files()) == ([SCORES, FEATURES], model.files())


def test_the_files_that_it_names_stay_in_step(model):
    model.run("strip", keep=["TFLITE_METADATA"])
    assert list(model.files()) == ["labels.txt"]
    model.run("set-metadata", remove=["labels.txt"])
    assert model.outputs()[0]["associated_files"] == []


def test_a_tokenizer_cannot_lose_its_vocabulary(tmp_path):
    unit = {"options_type": "BertTokenizerOptions", "options": {"vocab_file": [{"name": "vocab.txt"}]}}
    model = Described(tmp_path, CLASSIFIER, {"input_process_units": [unit]}, files={"vocab.txt": "the"})
    assert "needs the file 'vocab.txt'" in model.run("set-metadata", status=3, remove=["vocab.txt"])["error"]


NEWER_SCHEMA = SCHEMA.replace("custom_metadata: [CustomMetadata];", "custom_metadata: [CustomMetadata]; newer: int;")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"newer": 7}, "field 10 of SubGraphMetadata"),
        ({"custom_metadata": [{"name": "DETECTOR_METADATA", "data": [1, 2]}]}, "'DETECTOR_METADATA'"),
        ({"output_tensor_metadata": [SCORES]}, "describes 1 outputs, where the model had 2"),
    ],
)
def test_what_cannot_be_kept_is_named_and_the_advice_works(tmp_path, changes, reason):
    model = Described(tmp_path, CLASSIFIER, classifier(**changes), schema=NEWER_SCHEMA)
    error = model.run("reorder-io", status=3, outputs=["features"])["error"]
    assert reason in error
    (tmp_path / "p.yaml").write_text(f"steps:\n  - {error.split('`')[1]}\n  - reorder-io: {{outputs: [features]}}\n")
    run_tflpipe("run", "p.yaml", model.path, "-o", "out.tflite", cwd=tmp_path)


def test_a_damaged_entry_stops_only_edits_of_the_interface(model):
    model.run("set-metadata", entries={"TFLITE_METADATA": "damaged"})
    model.run("optimize")
    assert "damaged" in model.run("expose", status=3, tensors=["logits"])["error"]


def test_a_strangers_reordering_is_followed(model):
    model.run("reverse-outputs", *STRANGER)
    assert model.outputs() == [FEATURES, SCORES]


@pytest.mark.parametrize(("name", "side"), [("negate-input", "input"), ("skip-last-layer", "output")])
def test_a_strangers_new_tensor_cannot_keep_the_old_description(model, name, side):
    assert f"replaced the {side}" in model.run(name, *STRANGER, status=3)["error"]
