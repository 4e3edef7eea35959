"""The mace-micro pipeline, read back by a decoder of its own."""

import json
import re

import numpy as np
import pytest
from export.mace_reader import CONSTANT, INPUT, MaceFile
from export.text_models import cases, export, random_inputs, write_model
from harness import SHARED
from judge import mismatches, run_evaluator, run_tensorflow, sample_inputs

FLOAT_NETWORKS = [
    f"tinymaix/{name}_f" for name in ("mnist_valid", "mnist_dw", "mnist_resnet", "cifar10", "vww96", "mbnet96_0.25")
]
FLOAT_NETWORKS += [f"mlperf_{name}_fp32" for name in ("resnet8", "ad01", "vww_96")]


def read_mace(folder, stem="m"):
    return MaceFile((folder / "out" / f"{stem}.mace").read_bytes())


@pytest.mark.corpus
@pytest.mark.judge
@pytest.mark.parametrize("name", FLOAT_NETWORKS)
def test_float_networks_agree_with_tensorflow(name, tmp_path):
    model = SHARED / "models/tinyml" / f"{name}.tflite"
    export("mace-micro", model, tmp_path)
    inputs = sample_inputs(model)
    assert mismatches(run_tensorflow(model, inputs), read_mace(tmp_path, model.stem).run(inputs)) == []


MODELS = cases("mace")


@pytest.mark.parametrize("name", MODELS)
def test_operators_compute_what_the_model_does(name, tmp_path):
    model, inputs = write_model(tmp_path, MODELS[name]), random_inputs(MODELS[name])
    export("mace-micro", model, tmp_path)
    assert mismatches(run_evaluator(model, inputs), read_mace(tmp_path).run(inputs)) == []


def test_what_a_slice_leaves_out_does_not_reach_its_result(tmp_path):
    export("mace-micro", write_model(tmp_path, "%x = input f32[2,3]; %y = slice %x, [0,1], [2,1]; output %y"), tmp_path)
    [y] = read_mace(tmp_path).run([np.float32([[np.inf, 1, 0], [0, -np.inf, np.nan]])])
    np.testing.assert_array_equal(y, [[1], [-np.inf]])
    # Without this, the runtime's kernel writes out of bounds on its second call.
    assert "Restarted<::micro::ops::StridedSliceOp<mifloat>> op0;" in (tmp_path / "out/m.mace.cc").read_text()


def test_the_three_files_show_one_graph(tmp_path):
    text = '%x = input f32[1,6,6,4]; %z = input f32[1,6,6,8]; %w = const f32[8,1,1,4]; %a"a*/\\\\" = conv_2d %x, %w, _;'
    export("mace-micro", write_model(tmp_path, text + "%t = tanh %z; %y = sub %a, %t; output %y, %a", "new"), tmp_path)
    graph = read_mace(tmp_path, "new").graph
    assert [[reference >> 16 for reference in context.inputs[:2]] for context in graph.contexts] == [
        [INPUT, CONSTANT],
        [INPUT],
        [0, 1],
    ]
    assert (graph.contexts[1].inputs, graph.input_readers, graph.outputs) == ([INPUT << 16 | 1], [0, 1], [2 << 16, 0])

    shown = json.loads((tmp_path / "out/new.mace.json").read_text())
    assert [[entry["packed"] for entry in op["inputs"]] for op in shown["operators"]] == [
        context.inputs for context in graph.contexts
    ]
    source = (tmp_path / "out/new.mace.cc").read_text()
    assert re.findall(r"ops::(\S+) op\d+;", source) == ["Conv2dC4S4Op", "ActivationOp", "EltwiseOp<mifloat>"]
    assert re.findall(r"&op(\d+)", source) == ["0", "1", "2"]
    assert "namespace model_new_mace" in source and "*/" not in source and "\\\n" not in source


def test_a_quantised_model_is_dequantised_with_a_note(tmp_path):
    text = "%x = input i8[1,64]<0.5,0>; %w = const i8[64,64]<0.25,0>(2); %y = fully_connected %x, %w, _ : i8[1,64]<1,0>"
    report = export("mace-micro", write_model(tmp_path, text + "; output %y"), tmp_path)
    assert any("4.00 KiB" in note and "16.0 KiB" in note for step in report["steps"] for note in step.get("notes", []))
    np.testing.assert_allclose(read_mace(tmp_path).run([np.ones((1, 64), np.float32)])[0], 32)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("%x = input f32[4]; %y = sin %x; output %y", ["SIN", "'y'"]),
        ("%x = input f32[2,4,4,4]; %w = const f32[4,3,3,4]; %y = conv_2d %x, %w, _; output %y", ["CONV_2D", "batch"]),
        ("%x = input i32[4]; %y = add %x, %x; output %y", ["ADD", "float32"]),
        ("%x = input f32[4]; %y = pad %x, [[0,1000000000]]; output %y", ["PAD", "256 MiB"]),
    ],
)
def test_what_the_runtime_cannot_run_is_refused(text, words, tmp_path):
    error = export("mace-micro", write_model(tmp_path, text), tmp_path, status=3)["error"]
    assert all(word in error for word in words), error
    assert not (tmp_path / "out/m.mace").exists()


def test_the_summary_says_that_the_file_was_run(tflpipe, tmp_path):
    result = tflpipe("run", "mace-micro", write_model(tmp_path, "%x = input f32[4]; %y = tanh %x; output %y"))
    assert "m.mace was read back and run as MACE Micro would" in result.stdout + result.stderr


def test_int8_weights_that_are_labelled_uint8_stay_signed(tflpipe, tmp_path):
    text = "%x = input f32[1,2]; %y = fully_connected %x, u8[2,2]<0.5,0>(2,1,254,1), _; output %y"
    tflpipe("run", "--pass", "export-mace", write_model(tmp_path, text))
    np.testing.assert_array_equal(read_mace(tmp_path).run([np.float32([[1, 2]])])[0], [[2, 0]])


def test_a_position_that_would_collide_with_a_tag_is_refused(tflpipe, tmp_path):
    chain = "".join(f"%t{i + 1} = tanh %t{i}\n" for i in range(INPUT + 1))
    (tmp_path / "long.tfltext").write_text(f"%t0 = input f32[1]\n{chain}output %t{INPUT + 1}")
    assert (
        "at most 65534 operators"
        in tflpipe("run", "--pass", "export-mace", "long.tfltext", "--verify", "off", status=3).stderr
    )
