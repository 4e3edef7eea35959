"""`inspect` shows TFLITE_METADATA."""

from harness import run_tflpipe
from metadata.described import CLASSIFIER, Described, classifier


def test_json_has_its_fields_under_their_own_names(tmp_path):
    subgraph = classifier(custom_metadata=[{"name": "anchors", "data": [255, 0, 1]}])
    shown = Described(tmp_path, CLASSIFIER, subgraph, author="Zoë").inspect()["tflite_metadata"]
    subgraph["custom_metadata"] = [{"name": "anchors", "bytes": 3}]
    assert shown == {"name": "m", "author": "Zoë", "subgraph_metadata": [subgraph]}


def test_the_summary_has_scaling_ranges_and_labels(tmp_path):
    text = run_tflpipe("inspect", Described(tmp_path, CLASSIFIER, classifier(), author="a\x1b[2Jb").path).stdout
    for part in ["mean 127.5, std 127.5", "max 1, min -1", "color_space RGB", "labels.txt, type TENSOR_AXIS_LABELS"]:
        assert part in text
    assert "\x1b" not in text


def test_an_absent_or_damaged_entry_is_told_apart(tmp_path):
    model = Described(tmp_path)
    assert model.inspect()["tflite_metadata"] is None
    model.run("set-metadata", entries={"TFLITE_METADATA": "not a FlatBuffer"})
    assert model.inspect()["tflite_metadata"] == {"damaged": True}
    assert "damaged" in run_tflpipe("inspect", model.path).stdout
