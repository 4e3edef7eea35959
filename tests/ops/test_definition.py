"""What follows from the definition of an elementwise operator, with no pass naming it."""

import numpy as np
import pytest
from harness import run_report, run_tflpipe

pytestmark = pytest.mark.parametrize("name", ["gelu", "elu"])


def run(folder, text, step, verdict="passed", **options):
    """The operators of the result, which verification must have compared with the original."""
    (folder / "m.tfltext").write_text(text)
    settings = [word for key, value in options.items() for word in ("--set", f"{step}.{key}={value}")]
    report = run_report("--pass", step, folder / "m.tfltext", *settings, "-o", folder / "out.tflite")
    assert report["verification"]["status"] == verdict
    lines = run_tflpipe("inspect", "--text", folder / "out.tflite").stdout.splitlines()
    return [line.split(" = ", 1)[1] for line in lines if " = " in line]


def of_kind(operators, kind):
    return [operator for operator in operators if operator.split()[0] == kind]


def test_it_is_folded(name, tmp_path):
    text = f"%x = input f32[2]\n%c = {name} [-1.0,2.0]\n%y = mul %x, %c\noutput %y\n"
    assert not of_kind(run(tmp_path, text, "optimize"), name)


def test_transposes_cancel_through_it(name, tmp_path):
    text = f"%x = input f32[2,3]\n%t = transpose %x, [1,0]\n%f = {name} %t\n%y = transpose %f, [1,0]\noutput %y\n"
    assert not of_kind(run(tmp_path, text, "choose-layout"), "transpose")


BETWEEN_LAYERS = """
%x = input f32[1,32,32,1]
%widen = const f32[32,1,1,1]
%narrow = const f32[1,1,1,32]
%a = conv_2d %x, %widen, f32[32]
%f = {} %a
%y = conv_2d %f, %narrow, f32[1]
output %y
"""


def test_it_is_tiled(name, tmp_path):
    assert len(of_kind(run(tmp_path, BETWEEN_LAYERS.format(name), "fit-memory", ram="64KiB"), name)) > 1


def test_it_is_quantised(name, tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(8, 32, 32, 1)).astype(np.float32))
    operators = run(
        tmp_path, BETWEEN_LAYERS.format(name), "quantize", "measured", mode="int8", calibration=tmp_path / "x.npy"
    )
    assert [": i8[" in operator for operator in of_kind(operators, name)] == [True]
