"""The optimize pipeline from the command line, on models of our own."""

import json
import re
import struct
import zipfile

import judge
import numpy as np
from harness import EXAMPLES, JUDGE_MISSING, ROOT, run_report, run_tflpipe
from quantizing import model_from, operators
from tflite import wire
from tflite.extras import add_metadata, metadata_of

RAW_EXPORT = EXAMPLES / "models" / "raw_export.tflite"


def optimize(tmp_path, text, *arguments, **options):
    model = tmp_path / "model.tfltext"
    model.write_text(text)
    return run_report("optimize", model, "-o", tmp_path / "out.tflite", *arguments, **options)


def test_a_raw_export_shrinks_once(tmp_path):
    first = run_report("optimize", RAW_EXPORT, "-o", tmp_path / "once.tflite")
    second = run_report("optimize", tmp_path / "once.tflite", "-o", tmp_path / "twice.tflite")
    assert first["verification"]["status"] == "passed"
    assert first["after"]["ops"] < first["before"]["ops"] / 2
    assert second["after"]["hash"] == first["after"]["hash"]
    inputs = judge.sample_inputs(RAW_EXPORT)
    for kernels in judge.judges():
        results = [judge.run_judge(path, inputs, kernels) for path in (RAW_EXPORT, tmp_path / "once.tflite")]
        assert judge.mismatches(*results) == []


def test_random_operators_stay_apart_and_unfolded(tmp_path):
    text = "%x = input f32[4,8]\n%size = const i32[2](4,8)\n"
    text += "%a = random_uniform %size {seed=0} : f32[4,8]\n%b = random_uniform %size {seed=0} : f32[4,8]\n"
    optimize(tmp_path, text + "%noise = sub %a, %b\n%y = add %x, %noise\noutput %y\n")
    assert operators(tmp_path / "out.tflite") == {
        ("RANDOM_UNIFORM", "float32"): 2,
        ("SUB", "float32"): 1,
        ("ADD", "float32"): 1,
    }
    if not JUDGE_MISSING:
        runner = judge.interpreter(tmp_path / "out.tflite")
        first, second = (judge.invoke(runner, [np.zeros((4, 8), np.float32)])[0] for _ in range(2))
        assert np.any(first != 0)
        assert np.any(first != second)


def test_metadata_and_attached_files_survive_and_a_stale_plan_does_not(tmp_path):
    path = model_from("%x = input f32[2,4]\n%h = fully_connected %x, f32[4,4], _\n%y = relu %h\noutput %y\n", tmp_path)
    model = wire.unpack(path.read_bytes())
    add_metadata(model, "vendor", b"made by us")
    add_metadata(model, "OfflineMemoryAllocation", struct.pack("<7i", 1, 0, 4, 0, -1, 32, 0))
    path.write_bytes(wire.pack(model))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("labels.txt", "cat")
    assert run_report("optimize", path, "-o", tmp_path / "out.tflite")["after"]["ops"] == 1
    assert metadata_of(tmp_path / "out.tflite") == {"vendor": b"made by us"}
    assert zipfile.ZipFile(tmp_path / "out.tflite").read("labels.txt") == b"cat"


def test_explain_says_what_fired_and_why_not(tmp_path):
    model = tmp_path / "model.tfltext"
    model.write_text("""
        %x = input f32[8]
        %a = add %x, %x
        %b = relu %a
        %c = mul %b, %x
        %y = relu %c
        output %c, %y
    """)
    result = run_tflpipe("run", "optimize", model, "-o", tmp_path, "--explain")
    said = result.stdout + result.stderr
    assert "1 x fuse-activation" in said
    assert "fuse-activation declined RELU 'y': the value before the activation is needed too" in said


def test_a_rewrite_can_be_switched_off_by_its_exact_name(tmp_path):
    text = "%x = input f32[8]\n%a = add %x, %x\n%y = relu %a\noutput %y\n"
    assert optimize(tmp_path, text)["after"]["ops"] == 1
    assert optimize(tmp_path, text, "--set", "disable=fuse-activation")["after"]["ops"] == 2
    misspelt = run_tflpipe("run", "optimize", RAW_EXPORT, "-o", tmp_path, "--set", "disable=fuse-activaton", status=2)
    assert "did you mean 'fuse-activation'" in misspelt.stderr


def test_results_change_only_on_request(tmp_path):
    text = "%x = input f32[8]\n%q = quantize %x : i8[8]<0.1,0>\n%d = dequantize %q\n%y = tanh %d\noutput %y\n"
    assert optimize(tmp_path, text)["after"]["ops"] == 3
    lossy = optimize(tmp_path, text, "--set", "lossy=true")
    assert (lossy["after"]["ops"], lossy["verification"]["status"]) == (1, "measured")


def test_a_rise_in_the_runtime_version_is_reported(tmp_path):
    text = """
        %x = input f32[1,3,3,2]
        %w = const f32[2,2,2,2]
        %c = transpose_conv [1,6,6,2], %w, %x {stride_h=2, stride_w=2}
        %y = relu %c
        output %y
    """
    report = optimize(tmp_path, text, "--set", "target=litert")
    assert (report["before"]["runtime_version"], report["after"]["runtime_version"]) == ("1.9.0", "2.13.0")
    assert "the model now needs runtime version 2.13.0; it needed 1.9.0" in report["warnings"]


def test_every_rewrite_has_a_case_where_it_fires_and_one_where_it_declines():
    cases = [
        case for path in (ROOT / "tests/rewrites/optimize").glob("*.case") for case in path.read_text().split("# pass:")
    ]
    approximate = json.loads(run_tflpipe("passes", "approximate", "--json").stdout)
    for name in (rewrite["name"] for rewrite in approximate["rewrites"]):
        outcomes = {"# unchanged" in case for case in cases if re.search(rf"\n# .*(?<![\w-]){name}(?![\w-])", case)}
        assert outcomes == {True, False}, name
