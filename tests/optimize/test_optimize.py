"""The optimize pipeline from the command line, on models of our own."""

import json
import re

from harness import EXAMPLES, ROOT, run_report, run_tflpipe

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
