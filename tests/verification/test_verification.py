"""Verification stops wrong passes, lets right ones through, and says when it could not tell."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import SHARED, corpus, plugin_folder, run_report, run_tflpipe

WRONG = ("--plugin-path", plugin_folder("wrong"))
SAMPLE = ("--plugin-path", plugin_folder("sample"))
CASES = re.findall(
    r"# pass: (\S+)\n(.*?)# fails: ([^\n]*)", (Path(__file__).parent / "wrong_passes.case").read_text(), re.S
)
GRAPHS = {name: graph for name, graph, _ in CASES}
DENSE = "%x = input f32[1,8]\n%w = const f32[4,8]\n%y = fully_connected %x, %w, _\noutput %y\n"

HAZARDS = {
    "add_before_same_conv": "shift-into-padded-conv",
    "concat_then_relu": "fuse-any-relu",
    "depthwise_multiplier_batchnorm": "scale-weights-but-not-bias",
    "dynamic_shape_reshape": "fold-dynamic-shape",
    "identity_input_to_output": "join-input-and-output",
    "int8_relu_requantises": "fuse-any-relu",
    "mul_negative_after_relu": "scale-across-activation",
    "pad_maxpool_negative": "pad-becomes-same",
    "quantize_dequantize_lossy": "drop-quantize-pair",
    "relu_conv_is_output": "fuse-relu-into-an-output",
    "same_tensor_twice": "square-as-identity",
    "shared_weights_one_scaled": "scale-shared-weights",
    "transpose_broadcast_add": "cancel-transposes-around",
    "transpose_concat_negative_axis": "cancel-transposes-around",
    "transpose_mean_keep_dims": "cancel-transposes-around",
    "transpose_softmax": "cancel-transposes-around",
    "transpose_strided_slice_masks": "cancel-transposes-around",
    "two_random_uniform": "merge-random",
    "unused_input": "drop-unused-input",
    "variable_read_write_order": "merge-reads",
}


def model(tmp_path, text):
    (tmp_path / "m.tfltext").write_text(text)
    return tmp_path / "m.tfltext"


def pipeline(tmp_path, text):
    (tmp_path / "p.yaml").write_text(text)
    return tmp_path / "p.yaml"


def assert_stopped(tmp_path, name, source):
    report = run_report("--pass", name, source, *WRONG, cwd=tmp_path, status=4)
    assert report["verification"]["status"] == "failed"
    assert name in report["error"]
    case = f"{source.stem}.failure.case"
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [case, f"{source.stem}.report.json"]
    assert "verification failed" in run_tflpipe("test", f"out/{case}", *WRONG, cwd=tmp_path, status=4).stdout
    return report["error"]


@pytest.mark.parametrize(("name", "graph", "culprit"), CASES, ids=[case[0] for case in CASES])
def test_a_wrong_pass_is_stopped_and_named(tmp_path, name, graph, culprit):
    assert culprit in assert_stopped(tmp_path, name, model(tmp_path, graph))


@pytest.mark.corpus
@pytest.mark.parametrize(("hazard", "name"), HAZARDS.items())
def test_the_traps_of_the_corpus_are_caught(tmp_path, hazard, name):
    assert_stopped(tmp_path, name, SHARED / "hazards" / f"{hazard}.tflite")


def network(blocks):
    """Residual blocks as an exporter for channels-first frameworks leaves them."""
    lines = ["%in = input f32[1,8,12,12]", "%x0 = relu %in"]
    for n in range(blocks):
        lines += [
            f"%a{n} = transpose %x{n}, [0,2,3,1]",
            f"%p{n} = pad %a{n}, [[0,0],[1,1],[1,1],[0,0]]",
            f"%c{n} = conv_2d %p{n}, f32[8,3,3,8], f32[8] {{padding=VALID}}",
            f"%t{n} = transpose %c{n}, [0,3,1,2]",
            f"%m{n} = mul %t{n}, f32[8,1,1]",
            f"%s{n} = add %m{n}, %x{n}",
            f"%x{n + 1} = relu6 %s{n}",
        ]
    return "\n".join([*lines, f"%r = mean %x{blocks}, [2,3]", "%y = softmax %r", "output %y"])


def test_one_channel_deep_in_a_network_is_caught(tmp_path):
    assert "tensor 'c10'" in assert_stopped(tmp_path, "nudge-one-deep-channel", model(tmp_path, network(20)))


@pytest.mark.parametrize("name", ["optimize", "micro"])
def test_a_deep_network_raises_no_false_alarm(tmp_path, name):
    verification = run_report(name, model(tmp_path, network(20)), cwd=tmp_path)["verification"]
    assert (verification["status"], verification.get("left_out")) == ("passed", None)


@pytest.mark.corpus
def test_optimize_raises_no_false_alarm(tflpipe):
    refused = {"schema_version_2", "npu_google_tensor_mixed", "npu_mediatek", "npu_qualcomm_add"}
    files = [path for path in corpus("models", "hazards", "raw-exports") if path.stem not in refused]
    reports = {}
    for folder in sorted({path.parent for path in files}):
        result = tflpipe("run", "optimize", *[path for path in files if path.parent == folder], "--json")
        reports |= {Path(report["input"]): report for report in map(json.loads, result.stdout.splitlines())}
    verifications = {path.stem: report["verification"] for path, report in reports.items()}
    assert {
        name: each for name, each in verifications.items() if each["status"] != "passed" or "left_out" in each
    } == {}


def test_verify_off_says_so(tmp_path):
    report = run_report(
        "--pass",
        "fuse-relu6-as-relu",
        model(tmp_path, GRAPHS["fuse-relu6-as-relu"]),
        *WRONG,
        "--verify",
        "off",
        cwd=tmp_path,
    )
    assert report["verification"]["status"] == "skipped"
    assert "off" in report["verification"]["reason"]


def test_an_unknown_operator_costs_nothing_unless_it_changes(tmp_path):
    text = '%x = input f32[8]\n%a = neg %x\n%b = neg %a\n%c = custom "Odd" %b : f32[8]\n'
    text += "%d = neg %c\n%e = neg %d\n%y = abs %e\noutput %y"
    report = run_report("--pass", "drop-double-negation", model(tmp_path, text), *SAMPLE, cwd=tmp_path)
    assert (report["after"]["ops"], report["verification"]["status"]) == (2, "passed")


def test_a_mask_does_not_hide_errors_beside_it(tmp_path):
    text = "%x = input f32[64,2]\n%n = neg %x\n%s = add %n, [0.5,-1000000000.0]\noutput %s"
    assert (
        "'s'" in run_report("--pass", "drop-negation", model(tmp_path, text), *SAMPLE, cwd=tmp_path, status=4)["error"]
    )


def test_a_lossy_step_is_measured_and_gated(tmp_path):
    # Weights that are 10% too large give outputs that are: 20 dB.
    source = model(tmp_path, DENSE)
    verification = run_report("--pass", "scale-weights", source, *SAMPLE, cwd=tmp_path)["verification"]
    assert verification["status"] == "measured"
    assert verification["sqnr_db"] == pytest.approx(20, abs=0.01)
    for gate, status in ((19, 0), (21, 4)):
        gated = pipeline(tmp_path, f"steps: [scale-weights]\nverify: {{min_sqnr_db: {gate}}}")
        assert run_report(gated, source, *SAMPLE, cwd=tmp_path, status=status)["verification"]["status"] == (
            "failed" if status else "passed"
        )


def test_class_gates_use_the_users_data(tmp_path):
    source = model(tmp_path, "%x = input f32[1,2]\n%y = fully_connected %x, f32[2,2](1,0,0,1), _\noutput %y")
    np.savez(tmp_path / "d.npz", input_0=np.array([[1, 0], [0, 1], [2, 1], [3, 1]], np.float32), labels=[0, 1, 0, 1])

    def run(factor, gate, status):
        text = f"steps:\n  - scale-weights: {{factor: {factor}}}\nverify: {{data: d.npz, {gate}}}"
        return run_report(pipeline(tmp_path, text), source, *SAMPLE, cwd=tmp_path, status=status)

    verification = run(1.1, "min_accuracy: 0.75, min_top1_agreement: 1", 0)["verification"]
    assert (verification["accuracy"], verification["top1_agreement"], verification["samples"]) == (0.75, 1, 4)
    assert "min_accuracy" in run(1.1, "min_accuracy: 0.8", 4)["error"]
    assert "min_top1_agreement" in run(-1, "min_top1_agreement: 10%", 4)["error"]


def test_the_tolerance_can_be_widened(tmp_path):
    graph = GRAPHS["exact-gelu-for-tanh-form"]
    run_report(
        "--pass",
        "exact-gelu-for-tanh-form",
        model(tmp_path, graph),
        *WRONG,
        "--set",
        "verify.tolerance=0.01",
        cwd=tmp_path,
    )


@pytest.mark.judge
def test_litert_is_asked_too(tmp_path, monkeypatch):
    monkeypatch.setenv("TFLPIPE_PYTHON", sys.executable)
    source = model(tmp_path, "%x = input f32[8]\n%a = neg %x\n%b = neg %a\n%y = abs %b\noutput %y")
    verification = run_report("--pass", "drop-double-negation", source, *SAMPLE, "--verify", "litert", cwd=tmp_path)[
        "verification"
    ]
    assert verification["status"] == "passed"
    assert verification["litert"].startswith("tensorflow")
    # The built-in check can only call this partial; the runtime knows that it has no such operator.
    settings = ("--verify", "litert", "--set", "verify.require=partial")
    report = run_report("--pass", "negation-to-custom", source, *SAMPLE, *settings, cwd=tmp_path, status=4)
    assert "not the result" in report["error"]


def test_a_missing_litert_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("TFLPIPE_PYTHON", str(tmp_path / "no-python"))
    assert (
        "TFLPIPE_PYTHON"
        in run_report("copy", model(tmp_path, DENSE), "--verify", "litert", cwd=tmp_path, status=1)["error"]
    )


def test_a_mask_does_not_excuse_an_error_after_it(tmp_path):
    text = "%x = input f32[1,4]\n%m = add %x, [0.0,0,0,-1e9]\n%n = neg %m\n%y = tanh %n\noutput %y"
    run_report("--pass", "drop-negation", model(tmp_path, text), *SAMPLE, cwd=tmp_path, status=4)


@pytest.mark.parametrize("window", [5, 40])
def test_a_dynamic_picture_grows_until_its_windows_fit(tmp_path, window):
    text = f"%x = input f32[1,?,?,1]\n%c = conv_2d %x, f32[2,{window},{window},1], f32[2] {{padding=VALID}}\n"
    text += "%n = neg %c\n%y = tanh %n\noutput %y"
    run_report("--pass", "drop-negation", model(tmp_path, text), *SAMPLE, cwd=tmp_path, status=4)


def test_an_input_of_unknown_rank_is_more_than_a_scalar(tflpipe, tmp_path):
    text = "%x = input f32[*]\n%f = reshape %x, [-1] : f32[?]\n%m = reduce_max %f, [0] {keep_dims=true} : f32[1]\n"
    tflpipe("run", "optimize", model(tmp_path, text + "%y = tanh %m\noutput %y"))
    np.save(tmp_path / "x.npy", np.array([[0, 0.5, 0], [0, 0, 0.25]], np.float32))
    tflpipe("eval", "out/m.tflite", "--input", "x.npy", "-o", "y.npz")
    assert np.load(tmp_path / "y.npz")["output_0"] == pytest.approx([np.tanh(0.5)])


def test_a_loss_is_measured_at_a_size_that_gives_results(tmp_path):
    source = model(tmp_path, "%x = input f32[1,?,?,2]\n%y = conv_2d %x, f32[2,5,5,2], _ {padding=VALID}\noutput %y")
    verification = run_report("--pass", "scale-weights", source, *SAMPLE, cwd=tmp_path)["verification"]
    assert verification["sqnr_db"] == pytest.approx(20, abs=0.01)


def test_no_gate_is_passed_by_outputs_that_are_all_nan(tmp_path):
    source = model(tmp_path, "%x = input f32[1,8]\n%s = add %x, f32[8](-100)\n%y = log %s\noutput %y")
    gate = ("--set", "verify.min_sqnr_db=200")
    assert (
        "no finite value"
        in run_report("--pass", "scale-weights", source, *SAMPLE, *gate, cwd=tmp_path, status=4)["error"]
    )


def test_a_gate_says_which_signature_its_data_misses(tmp_path):
    text = '%x = input f32[1,4]\n%y = relu %x\noutput %y\nsignature "a" inputs(x=%x) outputs(y=%y)\ngraph 1 "other"\n'
    text += "%x = input f32[1,64]\n%y = fully_connected %x, f32[64,64], _\noutput %y\n"
    text += 'signature "b" inputs(x=%x) outputs(y=%y)'
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
    settings = ("--set", "verify.min_sqnr_db=100", "--set", "verify.data=x.npy")
    assert "'other'" in run_report("dynamic-range", model(tmp_path, text), *settings, cwd=tmp_path, status=4)["error"]


@pytest.mark.judge
def test_litert_only_runs_a_model_that_draws_random_numbers(tmp_path, monkeypatch):
    monkeypatch.setenv("TFLPIPE_PYTHON", sys.executable)
    text = "%x = input f32[1,8]\n%r = random_uniform [1,8] : f32[1,8]\n%a = add %x, %r\n%y = relu %a\noutput %y"
    verification = run_report("optimize", model(tmp_path, text), "--verify", "litert", cwd=tmp_path)["verification"]
    assert verification["status"] == "passed"
    assert verification["litert"].startswith("tensorflow")


@pytest.mark.judge
def test_a_litert_that_cannot_run_the_original_confirms_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TFLPIPE_PYTHON", sys.executable)
    source = model(tmp_path, '%x = input f32[4]\n%y = custom "Odd" %x : f32[4]\noutput %y')
    assert (
        "cannot run the original" in run_report("copy", source, "--verify", "litert", cwd=tmp_path, status=4)["error"]
    )
