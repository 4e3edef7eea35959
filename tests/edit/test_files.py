"""The edits that show in names, signatures, metadata and products rather than in the graph."""

import json
import zipfile

import numpy as np
import pytest

TWO_SIGNATURES = """
%x = input f32[1,4]
%inner = tanh %x
%y = neg %inner
output %y
signature "encode" inputs(samples=%x) outputs(code=%y)
graph 1
%c = input f32[1,4]
%z = abs %c
output %z
signature "decode" inputs(code=%c) outputs(samples=%z)
"""


@pytest.fixture
def edit(tflpipe, tmp_path):
    """Runs a pass on m.tflite in place, and gives the report. The model is first made from `text`, if that is given."""

    def run(name, text=None, /, status=0, **options):
        if text:
            (tmp_path / "m.tfltext").write_text(text)
            tflpipe("run", "copy", "m.tfltext", "-o", "m.tflite")
        settings = [f"--set={name}.{key}={json.dumps(value, ensure_ascii=False)}" for key, value in options.items()]
        result = tflpipe("run", "--pass", name, "m.tflite", "-o", "m.tflite", "--json", *settings, status=status)
        return json.loads(result.stdout)

    return run


@pytest.fixture
def text_of(tflpipe):
    return lambda path="m.tflite": tflpipe("inspect", path, "--text").stdout


@pytest.fixture
def compute(tflpipe, tmp_path):
    def run(*inputs, path="m.tflite"):
        np.savez(tmp_path / "in.npz", **{f"input_{i}": value for i, value in enumerate(inputs)})
        tflpipe("eval", path, "--input", "in.npz", "-o", "out.npz")
        return list(np.load(tmp_path / "out.npz").values())

    return run


X = np.array([[-2, -0.5, 0.25, 3]], np.float32)


def test_renaming_reaches_the_signature_and_can_swap(edit, text_of):
    edit("rename-io", TWO_SIGNATURES, names={"samples": "y", "y": "x"})
    assert "%y = input" in text_of()
    assert 'signature "encode" inputs(y=%y) outputs(x=%x)' in text_of()
    assert "would be named 'x'" in edit("rename-io", status=2, names={"y": "x"})["error"]


def test_a_signature_is_added_or_renamed(edit, text_of):
    edit("set-signature", "%x = input f32[2]\n%y = neg %x\noutput %y\n")
    assert 'signature "serving_default" inputs(x=%x) outputs(y=%y)' in text_of()
    edit("set-signature", TWO_SIGNATURES, signature="decode", name="play")
    assert 'signature "play" inputs(code=%c)' in text_of()
    assert "already has a signature" in edit("set-signature", status=2, name="play")["error"]


def test_the_selected_signature_becomes_the_model(edit, text_of, compute):
    assert "did you mean 'decode'?" in edit("select-signature", TWO_SIGNATURES, status=2, signature="decod")["error"]
    assert edit("select-signature", signature="decode")["after"]["ops"] == 1
    assert "encode" not in text_of()
    np.testing.assert_array_equal(compute(X), [abs(X)])


def test_a_new_edge_keeps_the_names_of_the_old(edit, text_of):
    edit("fold-normalization", TWO_SIGNATURES, signature="decode", mean=3)
    assert "%c = input" in text_of()
    assert "inputs(code=%c)" in text_of()


def test_strip_keeps_only_the_names_of_the_interface(edit, tmp_path):
    edit("set-metadata", TWO_SIGNATURES, entries={"licence": "MIT-0", "owner": "Ada Lovelace"}, description="A codec")
    assert all(text in (tmp_path / "m.tflite").read_bytes() for text in [b"inner", b"Ada Lovelace", b"A codec"])
    edit("strip", keep=["licence"])
    contents = (tmp_path / "m.tflite").read_bytes()
    assert not any(text in contents for text in [b"inner", b"Ada Lovelace", b"A codec"])
    assert all(text in contents for text in [b"MIT-0", b"samples"])


def test_files_are_attached_replaced_and_removed(edit, tmp_path):
    def attached():
        with zipfile.ZipFile(tmp_path / "m.tflite") as archive:
            assert {entry.compress_type for entry in archive.infolist()} == {zipfile.ZIP_STORED}
            return {name: archive.read(name) for name in archive.namelist()}

    (tmp_path / "labels.txt").write_text("cat")
    (tmp_path / "vocabulaire é.txt").write_text("chat")
    edit("set-metadata", TWO_SIGNATURES, files=["labels.txt", "vocabulaire é.txt"])
    (tmp_path / "labels.txt").write_text("dog")
    edit("set-metadata", files=["labels.txt"])
    assert attached() == {"labels.txt": b"dog", "vocabulaire é.txt": b"chat"}
    assert "did you mean 'labels.txt'?" in edit("set-metadata", status=2, remove=["label.txt"])["error"]
    edit("set-metadata", remove=["labels.txt"])
    assert attached() == {"vocabulaire é.txt": b"chat"}
    edit("strip")
    assert not zipfile.is_zipfile(tmp_path / "m.tflite")


def test_a_memory_plan_cannot_be_forged(edit):
    report = edit("set-metadata", TWO_SIGNATURES, status=2, entries={"OfflineMemoryAllocation": "x"})
    assert "points into the graph" in report["error"]


def test_merge_connects_by_name_and_converts_types(edit, compute, tmp_path):
    (tmp_path / "b.tfltext").write_text(
        "%gain = input f32[1]\n%q = input i8[1,4]<0.25,0>\n%r = dequantize %q\n%y = mul %r, %gain\noutput %y\n"
    )
    first = "%x = input f32[1,4]\n%y = neg %x\n%other = abs %x\noutput %other, %y\n"
    assert "cannot feed" in edit("merge", first, status=2, model="b.tfltext")["error"]
    assert edit("merge", model="b.tfltext", connect={"y": "q"})["verification"]["status"] == "passed"
    np.testing.assert_array_equal(compute(X, np.array([3], np.float32)), [-3 * X, abs(X)])


def test_merged_models_do_not_share_variables(edit, compute, tmp_path):
    running_sum = """
        %x = input f32[1,4]
        call_once {init_subgraph_index=1}
        %v = var_handle {shared_name="total"} : resource[]
        %old = read_variable %v : f32[1,4]
        %y = add %x, %old
        assign_variable %v, %y
        output %y
        graph 1
        %v = var_handle {shared_name="total"} : resource[]
        assign_variable %v, f32[1,4](0)
    """
    (tmp_path / "b.tfltext").write_text(running_sum)
    edit("merge", running_sum, model="b.tfltext")
    calls = np.repeat(X, 3, axis=0)
    np.testing.assert_array_equal(compute(calls), [calls.cumsum(0).cumsum(0)])


def test_split_ops_gives_layers_with_their_weights(edit, compute, tmp_path):
    text = "%x = input f32[1,4]\n%w = dequantize f16[4](1,2,3,4)\n%a = mul %x, %w\n%y = add %a, %a\noutput %y\n"
    models = edit("split-ops", text)["steps"][0]["details"]["models"]
    assert [(model["file"], model["verified"]) for model in models] == [
        ("m.ops/001_MUL.tflite", True),
        ("m.ops/002_ADD.tflite", True),
    ]
    np.testing.assert_array_equal(compute(X, path="m.ops/001_MUL.tflite"), [X * [1, 2, 3, 4]])
    np.testing.assert_array_equal(compute(X, path="m.ops/002_ADD.tflite"), [2 * X])
    for choice in [{"types": ["add"]}, {"ops": [2]}, {"ops": ["y"]}]:
        assert [model["index"] for model in edit("split-ops", **choice)["steps"][0]["details"]["models"]] == [2]
