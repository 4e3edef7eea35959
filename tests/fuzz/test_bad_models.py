"""Malformed models, one of each kind that fuzzing has found."""

import pytest
from harness import plugin_folder, run_report

BRANCHES = """%x = input f32[2]
%y = if bool[](0), %x {then_subgraph_index=1, else_subgraph_index=1} : f32[2]
output %y
graph 1 "branch"
%a = input f32[2]
"""
MALFORMED = {
    "input 0 is float32, but the output is uint8": "%x = input f32[4]\n%a = neg %x\n%y = neg %a : u8[4]\noutput %y",
    "needs 4 dimensions": "%x = input f32[1,8,4]\n%w = const f32[4,3,3,4]\n%c = conv_2d %x, %w, _ : f32[1,8,8,4]\n"
    "%m = mul %c, f32[4](2)\n%y = conv_2d %x, %w, _ : f32[1,8,8,4]\noutput %m, %y",
    "do not broadcast": BRANCHES + "%b = mul %a, f32[0]() : f32[2]\noutput %b",
    "must be float32": "%a = input f32[2]\n%b = div 1.0, %a : bf16[2]\noutput %b",
    "must be a float": "%a = input f16[2]\n%b = dequantize %a : variant[2]\noutput %b",
    "must be bool": BRANCHES + "%b = less %a, 2.0 : f32[2]\noutput %b",
    "has 1 inputs, but takes 2": BRANCHES.replace(", %x {", " {") + "%b = mul %a, 2.0\noutput %b",
    "has 3 inputs, but takes 2": "%x = input f32[4,8]\n%l = fully_connected %x, f32[4,8], f32[4]\n"
    "%a = add %l, 12582912.0, _ : f32[4,4]\n%y = sub %a, 12582912.0\noutput %y",
    "has no value": BRANCHES + "%k = tensor f32[]\n%b = mul %a, %k\noutput %b",
    "has 2 inputs, but takes 1": "%x = input f32[2]\n%y = tanh %x, %x : f32[2]\noutput %y",
    "input 1 is absent": "%x = input f32[1,4]\n%y = fully_connected %x, _, _ : f32[1,4]\noutput %y",
    "no runtime has a kernel": "%x = input i8[1,4]<0.1,0>\n"
    "%y = fully_connected %x, f32[4,4], _ : i8[1,4]<0.1,0>\noutput %y",
    "impossible scale": "%x = input i8[4]<-0.5,0>\n%y = dequantize %x : f32[4]\noutput %y",
    "cannot be reshaped": "%x = input f32[3,4]\n%y = reshape %x, [5,2] : f32[5,2]\noutput %y",
    "index 3 is out of range": "%x = input f32[3,4]\n%y = gather %x, [0,3] : f32[2,4]\noutput %y",
    # These fit at no size of the batch.
    "must be positive": "%x = input f32[?,8,8,4]\n"
    "%y = conv_2d %x, f32[4,3,3,4], _ {stride_w=0} : f32[?,8,8,4]\noutput %y",
    "do not fit an input of 4": "%x = input f32[?,?,?,4]\n%y = conv_2d %x, f32[4,3,3,3], _ : f32[?,?,?,4]\noutput %y",
    "[?,4] and [3] do not broadcast": "%x = input f32[?,4]\n%y = add %x, f32[3] : f32[?,4]\noutput %y",
}
SOUND = {
    "unknown": '%x = input f32[4]\n%y = custom "Odd" %x, _, %x : u8[7]\noutput %y',
    "newer version": "%x = input f32[4]\n%y = add %x, f32[3], %x version 99 : f32[4]\noutput %y",
    "newer type": "%x = input f32[1,4]\n%y = fully_connected %x, f16[4,4], _ : f32[1,4]\noutput %y",
    "a type with no kernel yet": "%x = input i32[1,2,2,1]\n%y = resize_bilinear %x, [4,4] : i32[1,4,4,1]\noutput %y",
    "no kernel": "%x = input f32[2]\n%k = dequantize i2[2](0,0) : f32[2]\n%y = add %x, %k\noutput %y, %k",
    "stored shape": "%x = input f32[4]\n%y = neg %x : f32[]\noutput %y",
    "fits at another size": "%x = input f32[?,3]\n%y = reshape %x, [-1,21,3] : f32[?,21,3]\noutput %y",
    "scales that legalize mends": "%x = input i8[2]<0.1,0>\n%y = concatenation %x, %x : i8[4]<0.2,0>\noutput %y",
    "subgraph of other shapes": BRANCHES.replace("%a = input f32[2]", "%a = input f32[]")
    + "%b = reverse_v2 %a, [0] : f32[]\noutput %b",
}


def model(tmp_path, text):
    (tmp_path / "m.tfltext").write_text(text)
    return tmp_path / "m.tfltext"


@pytest.mark.parametrize("pipeline", ["copy", "optimize"])
@pytest.mark.parametrize(("cause", "text"), MALFORMED.items(), ids=MALFORMED)
def test_a_malformed_operator_is_refused_on_reading(tmp_path, cause, text, pipeline):
    report = run_report(pipeline, model(tmp_path, text), cwd=tmp_path, status=3)
    assert report["error"].startswith("the model is malformed")
    assert cause in report["error"]
    assert report["steps"] == []


@pytest.mark.parametrize("text", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_model_can_be_inspected(tflpipe, tmp_path, text):
    assert "output %" in tflpipe("inspect", "--text", model(tmp_path, text)).stdout
    tflpipe("inspect", model(tmp_path, text))


@pytest.mark.parametrize("pipeline", ["copy", "optimize"])
@pytest.mark.parametrize("text", SOUND.values(), ids=SOUND)
def test_what_is_only_unusual_is_carried_along(tmp_path, text, pipeline):
    run_report(pipeline, model(tmp_path, text), cwd=tmp_path)


def test_a_sound_model_is_not_blamed(tmp_path):
    source = model(tmp_path, '%x = input f32[4]\n%c = custom "Odd" %x : f32[4]\n%y = neg %c\noutput %y')
    fault = ("--pass", "misbehave", "--set", "misbehave.how=throw", "--plugin-path", plugin_folder("sample"))
    assert "malformed" not in run_report(*fault, source, cwd=tmp_path, status=1)["error"]


def test_a_shape_with_a_scale_is_folded(tmp_path):
    source = model(
        tmp_path, "%x = input f32[2,3]\n%s = shape %x : i32[2]<0.5,0>\n%y = reshape %x, %s : f32[2,3]\noutput %y, %s"
    )
    assert "SHAPE" not in run_report("optimize", source, cwd=tmp_path)["after"]["operators"]


@pytest.mark.parametrize(("operator", "status"), [("add %x, f32[3] : f32[64]", 3), ("neg %x : f32[65]", 4)])
def test_a_missed_budget_is_blamed_only_on_a_model_that_cannot_run(tmp_path, operator, status):
    source = model(tmp_path, f"%x = input f32[64]\n%y = {operator}\noutput %y")
    run_report("--pass", "budget", "--set", "budget.bytes=1", source, cwd=tmp_path, status=status)


def test_a_division_by_zero_stays_behind_a_matrix_product(tmp_path):
    text = "%x = input f32[3,2]\n%k = input f32[2,3]\n%q = fully_connected %x, f32[2,2], _\n"
    text += "%p = batch_matmul %q, %k\n%y = div %p, 0.0\noutput %y"
    assert run_report("optimize", model(tmp_path, text), cwd=tmp_path)["steps"][0]["changes"] == 0


def test_a_malformed_model_is_neither_merged_nor_compared(tflpipe, tmp_path):
    (tmp_path / "bad.tfltext").write_text("%x = input f32[4]\n%y = add %x, f32[3] : f32[4]\noutput %y")
    sound = model(tmp_path, "%x = input f32[4]\n%y = neg %x\noutput %y")
    merge = ("--pass", "merge", "--set", "merge.model=bad.tfltext")
    assert "malformed" in tflpipe("run", *merge, sound, status=3).stderr
    assert "malformed" in tflpipe("diff", sound, "bad.tfltext", status=3).stderr
