"""Help, and what the program says to the slips of a newcomer."""

import json
import re

import pytest

CASE = "# pass: simplify\n%x = input f32[4]\n%y = tanh %x\noutput %y\n# unchanged\n"


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("rnu", "did you mean 'run'"),
        ("version", "did you mean '--version'"),
        ("optimize m.tflite", "`tflpipe run optimize MODEL`"),
        ("run optimise m.tflite", "did you mean 'optimize'"),
        ("run m.tflite optimize", "a pipeline and then a model"),
        ("run source optimize", "`tflpipe run optimize MODEL`"),
        ("run simplify m.tflite", "`tflpipe run --pass simplify MODEL`"),
        ("run copy", "a model"),
        ("run micro m.tflite ram=80k", "did you mean --set ram=80k?"),
        ("run int8 m.tflite --calibration pictures", "--set NAME=VALUE"),
        ("run copy m.tflite --jsno", "did you mean '--json'"),
        ("run copy m.tflite --out x", "did you mean '--output'"),
        ("run copy m.tflite --jobs 0", "above zero"),
        ("run copy m.tflite --verify maybe", "builtin"),
        ("passes simplyfy", "did you mean 'simplify'"),
        ("passes int8", "`tflpipe pipelines int8`"),
        ("pipelines quantize", "`tflpipe passes quantize`"),
        ("report m.tflite", "give the .report.json"),
        ("diff m.tflite m.tflite --exact --tolerance 1", "only one"),
    ],
)
def test_a_slip_gets_advice_and_writes_nothing(tflpipe, tmp_path, model, typed, advice):
    assert advice in tflpipe(*typed.split(), status=2).stderr
    assert not (tmp_path / "out").exists()


def test_help_fits_a_terminal_and_agrees_with_the_overview(tflpipe):
    overview = tflpipe("--help").stdout
    commands = re.findall(r"^  ([a-z-]+) +(.*)", overview, re.M)
    assert len(commands) > 10
    for name, summary in commands:
        text = tflpipe(name, "--help").stdout
        assert text.startswith(summary + "\n")
        assert max(map(len, (overview + text).splitlines())) <= 80, name


def test_micro_gives_a_quantised_model_the_edges_asked_for_with_no_calibration(tflpipe, tmp_path):
    (tmp_path / "q.tfltext").write_text(
        "%x = input f32[1,8]\n%q = quantize %x : i8[1,8]<0.1,0>\n%r = add %q, %q\n%y = dequantize %r\noutput %y"
    )
    tflpipe("run", "micro", "q.tfltext", "--set", "io=int8")
    result = json.loads(tflpipe("inspect", "out/q.tflite", "--json").stdout)
    assert [port["dtype"] for port in result["inputs"] + result["outputs"]] == ["int8", "int8"]


def test_a_case_that_lacks_its_heading_is_not_passed_over(tflpipe, tmp_path):
    (tmp_path / "a.case").write_text(CASE + CASE.replace("# pass:", "# pas:"))
    assert "a.case:7: a case starts with" in tflpipe("test", "a.case", status=2).stderr


def test_cases_are_found_in_either_case_and_not_in_hidden_files(tflpipe, tmp_path):
    (tmp_path / "a.CASE").write_text(CASE)
    (tmp_path / "._a.case").write_bytes(b"\0\5\26\7")
    assert "1 passed" in tflpipe("test", ".").stdout
