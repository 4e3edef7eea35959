"""tflpipe diff."""

import json
import os
import sys

import numpy as np
import pytest
from harness import EXAMPLES, corpus, run_tflpipe

# The output saturates, so only the inner tensors can show a change to the first factor.
CHAIN = """
%x = input f32[1,8]
%scaled = mul %x, 2.0
%size = abs %scaled
%raised = add %size, 100.0
%y = tanh %raised
output %y
"""


@pytest.fixture
def diff(tmp_path):
    def run(a, b, *flags, status, **options):
        (tmp_path / "a.tfltext").write_text(a)
        (tmp_path / "b.tfltext").write_text(b)
        arguments = ["diff", tmp_path / "a.tfltext", tmp_path / "b.tfltext", *flags]
        assert "values: " in run_tflpipe(*arguments, status=status, **options).stdout
        return json.loads(run_tflpipe(*arguments, "--json", status=status, **options).stdout)

    return run


def differing(result):
    return [entry["tensor"] for entry in result["values"]["differences"]]


def test_a_model_is_the_same_as_itself(diff):
    result = diff(CHAIN, CHAIN, "--exact", status=0)
    assert (result["interface"], result["operators"], result["values"]["status"]) == ([], {}, "same")
    assert result["values"]["tensors_compared"] == 4


def test_other_operators_with_the_same_values_exit_0(diff):
    result = diff(CHAIN, CHAIN.replace("mul %x, 2.0", "add %x, %x"), status=0)
    assert result["operators"] == {"ADD": {"a": 1, "b": 2}, "MUL": {"a": 1, "b": 0}}


def test_a_change_that_never_reaches_the_output_is_found_where_it_starts(diff):
    assert differing(diff(CHAIN, CHAIN.replace("2.0", "2.5"), status=4)) == ["scaled", "size", "raised"]


def test_an_output_that_is_a_tenth_off_has_20_db(diff):
    graph = "%x = input f32[1,8]\n%y = mul %x, {}\noutput %y"
    (difference,) = diff(graph.format(1.0), graph.format(1.1), status=4)["values"]["differences"]
    assert difference["sqnr_db"] == pytest.approx(20, abs=1e-3)


@pytest.mark.parametrize("size_of_scores", [1.0, 0.01], ids=["beyond the tolerance", "within it"])
def test_a_detector_that_has_lost_its_scores_has_0_db(diff, size_of_scores):
    graph = """
%x = input f32[1,64,4]
%boxes = mul %x, 300.0
%chance = logistic %x
%{0} = mul %chance, {1}
%y = concatenation %boxes, %{0} {{axis=2}}
output %y
"""
    result = diff(graph.format("scores", size_of_scores), graph.format("nothing", 0.0), status=4)
    (difference,) = result["values"]["differences"]
    assert difference["sqnr_db"] == pytest.approx(0, abs=1e-3)
    assert "'scores'" in difference["difference"]


def test_the_model_that_cannot_be_read_is_named(tflpipe, tmp_path):
    (tmp_path / "good.tfltext").write_text(CHAIN)
    (tmp_path / "bad.tflite").write_text("not a model at all")
    assert "bad.tflite: " in tflpipe("diff", "good.tfltext", "bad.tflite", status=3).stderr


def test_the_tolerance_is_the_users(diff):
    nearly = CHAIN.replace("2.0", "2.00002")
    diff(CHAIN, nearly, status=0)
    diff(CHAIN, nearly, "--tolerance", "1e-6", status=4)
    diff(CHAIN, nearly, "--exact", status=4)


def test_renamed_ports_are_matched_by_place(diff):
    a = "%x = input f32[4]\n%y = abs %x\noutput %y\n"
    renamed = a.replace("%x", "%in").replace("%y", "%out")
    assert [entry["what"] for entry in diff(a, renamed, status=0)["interface"]] == ["input 0", "output 0"]
    assert differing(diff(a, renamed.replace("abs", "neg"), status=4)) == ["y"]


def test_reordered_ports_are_matched_by_name(diff):
    body = "%d = sub %p, %q\n%n = neg %p\n"
    p, q = "%p = input f32[4]\n", "%q = input f32[4]\n"
    assert len(diff(p + q + body + "output %d, %n", q + p + body + "output %n, %d", status=0)["interface"]) == 4


def test_a_part_compares_with_the_whole(diff):
    part = "%scaled = input f32[1,8]\n%size = abs %scaled\noutput %size\n"
    assert diff(CHAIN, part, status=0)["values"]["tensors_compared"] == 1
    assert differing(diff(CHAIN, part.replace("abs", "relu"), status=4)) == ["size"]


def test_a_quantised_input_gets_the_same_real_values(diff):
    real = "%x = input f32[64]\n%y = abs %x\noutput %y\n"
    diff(real, "%q = input i8[64]<0.02,0>\n%r = dequantize %q\n%y = abs %r\noutput %y\n", status=0)


def test_inputs_that_cannot_be_the_same_are_a_difference(diff):
    [entry] = diff(CHAIN, CHAIN.replace("[1,8]", "[1,9]"), status=4)["values"]["differences"]
    assert "cannot be given the same input" in entry["difference"]


def test_a_second_signature_is_compared(diff):
    a = CHAIN + 'graph 1\n%u = input f32[4]\n%v = abs %u\noutput %v\nsignature "s" inputs(u=%u) outputs(v=%v)\n'
    assert differing(diff(a, a.replace("abs %u", "neg %u"), status=4)) == ["v"]


def test_an_operator_with_no_kernel_makes_the_result_partial(diff):
    a = '%x = input f32[4]\n%c = custom "Mine" %x : f32[4]\n%y = abs %c\noutput %y\n'
    assert diff(a, a, status=0)["values"]["status"] == "partial"
    assert differing(diff(a, a.replace("abs", "neg"), status=4)) == ["y"]


def test_the_users_samples_replace_the_noise(diff, tmp_path):
    a = "%x = input f32[1,2]\n%y = abs %x\noutput %y\n"
    np.save(tmp_path / "positive.npy", np.array([[1, 2], [3, 4]], np.float32))
    diff(a, a.replace("abs", "relu"), "--input", tmp_path / "positive.npy", status=0)
    diff(a, a.replace("abs", "relu"), status=4)


@pytest.mark.judge
def test_latency_tells_a_large_layer_from_a_small_one(tmp_path):
    for name, width in [("a", 2048), ("b", 2)]:
        layers = f"%h = fully_connected %x, f32[{width},64](0), _\n%y = sum %h, [1]\n"
        (tmp_path / f"{name}.tfltext").write_text(f"%x = input f32[64,64]\n{layers.replace('%h', '%' + name)}output %y")
    arguments = ["diff", tmp_path / "a.tfltext", tmp_path / "b.tfltext", "--latency", "--json"]
    latency = json.loads(run_tflpipe(*arguments, env={**os.environ, "TFLPIPE_PYTHON": sys.executable}).stdout)[
        "latency"
    ]
    assert latency["a_ms"] > latency["b_ms"] > 0


MODELS = [EXAMPLES / "models/raw_export.tflite", *(path for path in corpus("hazards") if "huge" not in path.stem)]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_optimize_leaves_no_difference(tmp_path, path):
    run_tflpipe("run", "optimize", path, "-o", tmp_path / "m.tflite", "--verify", "off")
    result = json.loads(run_tflpipe("diff", path, tmp_path / "m.tflite", "--json").stdout)
    assert differing(result) == []
    assert [entry for entry in result["interface"] if not entry["what"].startswith("metadata")] == []
