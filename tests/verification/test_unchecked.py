"""No unchecked change is published: it is checked another way, or left out, or the run fails."""

import numpy as np
import pytest
from harness import SHARED, plugin_folder, run_report, run_tflpipe

PLUGINS = [word for name in ("sample", "unsure", "wrong") for word in ("--plugin-path", plugin_folder(name))]
ACCEPT = ("--set", "verify.require=partial")
NEGATED = "%x = input f32[6]\n%a = neg %x\n%b = neg %a\n%y = abs %b\noutput %y"


@pytest.fixture
def run(tmp_path):
    def run_on(text, *arguments, status=0):
        (tmp_path / "m.tfltext").write_text(text)
        return run_report(*arguments, "m.tfltext", *PLUGINS, cwd=tmp_path, status=status)

    return run_on


def left_out(report):
    assert report["verification"]["status"] == "passed"
    return [(entry["rewrite"], entry["op"]) for entry in report["verification"].get("left_out", [])]


def test_optimize_leaves_out_one_rewrite_and_keeps_the_same_one_elsewhere(run, tmp_path):
    # The evaluator has no kernel for shuffled weights.
    text = """%x = input f32[1,16]
    %a = fully_connected %x, f32[16,16], _ {weights_format=SHUFFLED4x16INT8} : f32[1,16]
    %b = relu %a
    %c = fully_connected %b, f32[16,16], _
    %y = relu %c
    output %y"""
    report = run(text, "optimize")
    assert report["after"]["operators"] == {"FULLY_CONNECTED": 2, "RELU": 1}
    assert left_out(report) == [("fuse-activation", "RELU 'b'")]
    assert "shuffled" in report["verification"]["left_out"][0]["reason"]
    assert "left out fuse-activation at RELU 'b'" in run_tflpipe("run", "optimize", "m.tfltext", cwd=tmp_path).stderr

    accepted = run(text, "optimize", *ACCEPT)
    assert (accepted["after"]["ops"], accepted["verification"]["status"]) == (2, "partial")


def test_optimize_keeps_a_layout_that_it_cannot_check_and_fuses_the_rest(run):
    # There are no kernels for half floats.
    text = """%x = input f16[1,4,4,3]
    %t = transpose %x, [0,3,1,2]
    %a = tanh %t : f16[1,3,4,4]
    %b = transpose %a, [0,2,3,1]
    %c = cast %b : f32[1,4,4,3]
    %d = conv_2d %c, f32[3,1,1,3], _
    %y = relu %d
    output %y"""
    report = run(text, "optimize")
    assert report["after"]["operators"] == {"TRANSPOSE": 2, "TANH": 1, "CAST": 1, "CONV_2D": 1}
    assert ("choose-layout", "") in left_out(report)


def test_rewrites_beside_each_of_many_custom_operators_are_left_out(run):
    text = "%y0 = input f32[8]\n"
    for n in range(200):
        text += f'%a{n} = neg %y{n}\n%b{n} = neg %a{n}\n%c{n} = sin %b{n}\n%y{n + 1} = custom "Sine" %c{n} : f32[8]\n'
    report = run(text + "output %y200", "--pass", "tidy")
    assert report["after"]["operators"] == {"SUB": 200, "COS": 200, "Sine": 200}
    assert left_out(report) == [("respell-sine", f"Sine 'y{n + 1}'") for n in range(200)]


def test_work_done_without_the_driver_is_left_out_by_its_name(run):
    report = run(NEGATED.replace("output %y", "%s = square %y\n%t = tanh %s\noutput %t"), "--pass", "tidy")
    assert report["after"]["operators"] == {"ABS": 1, "MUL": 1, "TANH": 1}
    assert left_out(report) == [("use-fast-tanh", "")]


UNKNOWN = '%x = input f32[1,4]\n%d = fully_connected %x, f32[4,4], _\n%y = custom "Odd" %d : f32[1,4]\noutput %y'
ASKED_FOR = {
    "a lone rewrite": (NEGATED, "--pass", "negation-to-custom"),
    "a lossy pass": (UNKNOWN, "--pass", "scale-weights"),
    "legalize": (
        "%x = input f32[8]\n%y = gelu %x\noutput %y",
        *("--pass", "legalize", "--set", "legalize.target=tflite-micro", "--set", "verify.memory=10"),
    ),
}


@pytest.mark.parametrize("case", ASKED_FOR.values(), ids=ASKED_FOR)
def test_a_change_that_was_asked_for_fails_unless_partial_is_accepted(run, tmp_path, case):
    report = run(*case, status=4)
    assert "verify.require=partial" in report["error"]
    assert not (tmp_path / "out/m.tflite").exists()
    assert run(*case, *ACCEPT)["verification"]["status"] == "partial"
    assert (tmp_path / "out/m.tflite").exists()


BLIND = {
    "one value": "%v = mul %x, 0.0",
    "no finite value": "%zero = sub %x, %x\n%v = div %zero, %zero",
}


@pytest.mark.parametrize("blind", BLIND)
def test_a_comparison_that_could_not_fail_is_tried_on_other_values(run, blind):
    start = f"%x = input f32[8]\n{BLIND[blind]}\n%a = neg %v\n"
    right = run(start + "%b = neg %a\n%y = tanh %b\noutput %y", "--pass", "drop-double-negation")
    assert (right["verification"]["status"], right["steps"][0]["changes"]) == ("passed", 1)
    assert blind in run(start + "%y = tanh %a\noutput %y", "--pass", "drop-negation", status=4)["error"]


def test_other_values_reach_past_a_tensor_that_stays(run):
    text = "%x = input f32[8]\n%v = mul %x, 0.0\n%a = neg %v\n%b = neg %a\n%y = tanh %b\noutput %y, %a"
    assert run(text, "--pass", "drop-double-negation")["verification"]["status"] == "passed"


def test_other_values_are_large_enough_to_wake_a_dead_layer(run):
    text = "%x = input f32[8]\n%n = neg %x\n%y = add %n, -200.0 {fused_activation_function=RELU}\noutput %y"
    run(text, "--pass", "drop-negation", status=4)


def test_what_is_left_of_cancelling_terms_is_no_evidence(run):
    # The sum of x - mean(x) is zero with either sign, but for rounding.
    text = "%x = input f32[8,7]\n%m = mean %x, [1] {keep_dims=true}\n%c = sub %x, %m\n"
    text += "%n = neg %c\n%y = sum %n, [1]\noutput %y"
    assert "rounding noise" in run(text, "--pass", "drop-negation", status=4)["error"]


def test_a_search_that_finds_nothing_in_noise_hides_nothing(run):
    text = "%x = input f32[8]\n%c = greater %x, 100.0\n%i = where %c : i64[?,1]\n%g = gather_nd %x, %i : f32[?]\n"
    run(text + "%a = neg %g\n%y = tanh %a\noutput %y", "--pass", "drop-negation", status=4)
    run(text + "%a = neg %g\n%b = neg %a\n%y = tanh %b\noutput %y", "--pass", "drop-double-negation")


def test_a_model_whose_tensors_exceed_the_memory_is_checked_a_part_at_a_time(run):
    # 23 tensors of 24 bytes, of which a step reads four at most.
    text = "%t0 = input f32[6]\n" + "".join(f"%t{n + 1} = sin %t{n}\n" for n in range(19)) + "%a = neg %t19\n"
    little = ("--set", "verify.memory=100")
    report = run(text + "%b = neg %a\n%y = tanh %b\noutput %y", "--pass", "drop-double-negation", *little)
    assert (report["verification"]["status"], report["after"]["ops"]) == ("passed", 20)
    assert "'y' changed" in run(text + "%y = tanh %a\noutput %y", "--pass", "drop-negation", *little, status=4)["error"]


SEQUENCE = "%x = input f32[1,4,6]\n%r = reshape %x, [4,2,3]\n%y = mul %r, [1.0,2.0,3.0]\noutput %y"


def test_a_resized_model_is_compared_with_the_old_one(run):
    assert run(SEQUENCE, "--pass", "lengthen")["verification"]["status"] == "passed"


@pytest.mark.parametrize(("mistake", "error"), [("mixed", "'r'"), ("weights", "'y'"), ("stored", "is stored as")])
def test_a_wrong_resizing_is_stopped(run, mistake, error):
    assert error in run(SEQUENCE, "--pass", "lengthen", "--set", f"lengthen.mistake={mistake}", status=4)["error"]


def test_set_input_shape_passes_with_a_mended_pool_and_reshape(run):
    text = """%x = input f32[1,150,150,3]
    %c = conv_2d %x, f32[4,1,1,3], f32[4]
    %p = average_pool_2d %c {filter_height=150, filter_width=150, padding=VALID}
    %m = mul %c, %p
    %y = reshape %m, [1,45000,2]
    output %y"""
    shapes = ("--set", "set-input-shape.shapes={x: [1,300,200,3]}")
    assert run(text, "--pass", "set-input-shape", *shapes)["verification"]["status"] == "passed"


def test_a_decoder_with_a_skip_connection_can_be_resized(run):
    text = """%x = input f32[1,16,16,3]
    %a = conv_2d %x, f32[4,3,3,3], f32[4] {fused_activation_function=RELU6}
    %b = conv_2d %a, f32[4,3,3,4], f32[4] {stride_h=2, stride_w=2}
    %u = resize_bilinear %b, [16,16]
    %j = concatenation %a, %u {axis=3}
    %y = conv_2d %j, f32[1,1,1,8], f32[1]
    output %y"""
    shapes = ("--set", "set-input-shape.shapes={x: [1,24,40,3]}")
    assert run(text, "--pass", "set-input-shape", *shapes)["verification"]["status"] == "passed"


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ("models/vision/deeplabv3_mnv2_dm05_uint8", [1, 257, 257, 3]),
        ("models/vision/selfie_segmentation_fp16", [1, 288, 288, 3]),
        ("raw-exports/shufflenet_v2", [1, 96, 96, 3]),
    ],
)
def test_a_real_network_can_be_resized(tmp_path, model, shape):
    resize = ("--pass", "set-input-shape", "--set", f"set-input-shape.shapes={{0: {shape}}}")
    assert run_report(*resize, SHARED / f"{model}.tflite", cwd=tmp_path)["verification"]["status"] == "passed"


# Taking RELU6 for RELU shows only where the input is over 5.5. The hunt would find that with any data.
CLAMPED = "%x = input f32[1,2,2,3]\n%s = add %x, 0.5\n%y = relu6 %s\noutput %y"


def samples(tmp_path, count, large=None):
    rows = np.random.default_rng(0).uniform(0, 1, (count, 2, 2, 3)).astype(np.float32)
    if large is not None:
        rows[large] += 10
    np.save(tmp_path / "x.npy", rows)
    return ("--set", "verify.data=x.npy", "--set", "verify.hunt=false")


@pytest.mark.parametrize("large", [4, 16, 39])
def test_every_sample_of_the_data_is_compared(run, tmp_path, large):
    data = samples(tmp_path, 40, large)
    assert "'y' changed" in run(CLAMPED, "--pass", "fuse-relu6-as-relu", *data, status=4)["error"]
    enough = ("--set", f"verify.samples={large + 1}")
    run(CLAMPED, "--pass", "fuse-relu6-as-relu", *data, *enough, status=4)
    too_few = ("--set", f"verify.samples={large}")
    assert run(CLAMPED, "--pass", "fuse-relu6-as-relu", *data, *too_few)["verification"]["samples"] == large


def test_many_samples_take_the_memory_of_one(run, tmp_path):
    report = run(CLAMPED, "optimize", *samples(tmp_path, 500), "--set", "verify.memory=200")
    assert (left_out(report), report["after"]["ops"], report["verification"]["samples"]) == ([], 1, 500)


def test_the_samples_follow_a_change_of_the_interface(run, tmp_path):
    passes = ("--pass", "set-io-layout", "--set", "set-io-layout.input=nchw", "--pass", "fuse-relu6-as-relu")
    assert "'y' changed" in run(CLAMPED, *passes, *samples(tmp_path, 20, large=19), status=4)["error"]


def test_state_runs_on_through_all_samples(run, tmp_path):
    # Samples of about 0.5 add up to 6 only after ten or so.
    text = """%x = input f32[1,2,2,3]
    call_once {init_subgraph_index=1}
    %h = var_handle {shared_name="v"} : resource[]
    %old = read_variable %h : f32[1,2,2,3]
    %sum = add %old, %x
    assign_variable %h, %sum
    %s = add %sum, 0.5
    %y = relu6 %s
    output %y
    graph 1 "init"
    %h = var_handle {shared_name="v"} : resource[]
    assign_variable %h, f32[1,2,2,3](0)"""
    run(text, "--pass", "fuse-relu6-as-relu", *samples(tmp_path, 5))
    run(text, "--pass", "fuse-relu6-as-relu", *samples(tmp_path, 30), status=4)


def test_new_operators_behind_a_new_read_of_a_variable_are_judged_on_its_real_value(run):
    text = """%x = input f32[6]
    %h = var_handle {shared_name="v"} : resource[]
    assign_variable %h, %x
    %v = read_variable %h : f32[6]
    %y = add %v, %x
    output %y"""
    report = run(text, "--pass", "reread")
    assert (left_out(report), report["after"]["operators"]["NEG"]) == ([], 4)
    assert "'v' changed" in run(text, "--pass", "reread", "--set", "reread.mistake=sign", status=4)["error"]


def test_state_that_the_app_keeps_is_fed_back(run, tmp_path):
    text = "%x = input f32[1,2,2,3]\n%old = input f32[1,2,2,3]\n%sum = add %old, %x\n%s = add %sum, 0.5\n"
    text += "%y = relu6 %s\noutput %y, %sum"
    wrong = ("--pass", "fuse-relu6-as-relu", "--set", "verify.state=sum=old")
    run(text, *wrong, *samples(tmp_path, 5))
    run(text, *wrong, *samples(tmp_path, 30), status=4)


def test_noise_for_a_logarithm_behind_a_filter_bank_is_positive(run):
    text = "%x = input f32[64,2]\n%m = fully_connected %x, f32[2,2](1,0.5,0,2), _\n%l = log %m\n"
    text += "%y = fully_connected %l, f32[64,2], _\n%s = sum %y, [0]\noutput %s"
    report = run(text, "float16")
    assert report["verification"]["status"] == "measured"


def test_a_normalisation_is_checked_without_running_the_rest(run):
    text = '%x = input u8[1,4,4,3]<0.0078125,128>\n%y = custom "Odd" %x : f32[2]\noutput %y'
    scaling = ("--set", "fold-normalization.mean=120", "--set", "fold-normalization.std=100")
    assert run(text, "--pass", "fold-normalization", *scaling)["verification"]["status"] == "passed"
