"""Each figure of a report has one value: on the terminal, on the page, in the JSON and in the header."""

import json
import re

import numpy as np
import pytest
from harness import EXAMPLES
from pages import GATED, WIDE, Page, arena_in_header, kibibytes
from quantizing import normal


class Run:
    def __init__(self, tflpipe, folder, model, *arguments, status=0):
        self.folder = folder
        (folder / "m.tfltext").write_text(model)
        np.save(folder / "x.npy", normal(40, 4, 12, 12))
        self.terminal = " ".join(tflpipe("run", *arguments, "m.tfltext", "--html", status=status).stdout.split())
        self.report = json.loads((folder / "out/m.report.json").read_text())
        self.page = Page((folder / "out/m.report.html").read_text())


@pytest.fixture
def run(tflpipe, tmp_path):
    return lambda *arguments, **options: Run(tflpipe, tmp_path, *arguments, **options)


def test_the_arena_is_the_headers_and_its_budget_stands_beside_it(run, tflpipe, tmp_path):
    result = run(WIDE, "micro", "--set=ram=48KiB", "--set=margin=1000")
    size = arena_in_header(tmp_path / "out/m.h")
    tflpipe("run", "--pass", "export-c", "--set=export-c.margin=1000", "m.tfltext", "-o", "plain")
    before = arena_in_header(tmp_path / "plain/m.h")
    assert {"bytes": size, "budget_bytes": 48 * 1024, "before_bytes": before}.items() <= result.report["arena"].items()
    remark = f"{size:,} bytes to reserve, within the budget of 48.0 KiB"
    change = f"{100 * (size / before - 1):+.1f}%"
    assert f"arena {kibibytes(before)} {kibibytes(size)} {change} {remark}" in result.terminal
    assert f"Arena {kibibytes(size)} {change} was {kibibytes(before)} {remark}" in result.page.text()
    assert "activations" not in result.terminal


def test_the_other_figures_are_the_reports(run):
    result = run(WIDE, "micro", "--set=ram=48KiB")
    for label, short, key in [("Operators", "operators", "ops"), ("MACs", "MACs", "macs")]:
        before, after = (f"{result.report[side][key]:,}" for side in ("before", "after"))
        assert f"{short} {before} {after}" in result.terminal
        assert f"{label} {after}" in result.page.text()
    assert f"File size {result.report['after']['bytes'] / 1024:.2f} KiB" in result.page.text()


# As Keras converts a Dense on a sequence: the file has 1 for the number of rows.
DENSE_ON_A_SEQUENCE = """%x = input f32[?,20,8]
%rows = reshape %x, [-1,8] : f32[?,8]
%d = fully_connected %rows, f32[64,8], f32[64] : f32[?,64]
%y = reshape %d, [-1,20,64] : f32[?,20,64]
output %y
"""


@pytest.mark.parametrize("pipeline", ["copy", "optimize"])
def test_work_is_counted_at_the_sizes_of_a_call(run, tflpipe, pipeline):
    macs = 20 * 8 * 64
    result = run(DENSE_ON_A_SEQUENCE, pipeline)
    assert (result.report["before"]["macs"], result.report["after"]["macs"]) == (macs, macs)
    assert result.report["before"]["arena_bytes"] == 2 * 20 * 64 * 4
    described = json.loads(tflpipe("inspect", "m.tfltext", "--json").stdout)
    dense = described["subgraphs"][0]["operators"][1]
    assert (described["macs"], dense["macs"], dense["outputs"][0]["shape"]) == (macs, macs, [1, 64])
    for view in (["inspect"], ["inspect", "--ops"], ["inspect", "--html"], ["diff", "out/m.tflite"]):
        assert f"{macs:,}" in tflpipe(*view, "m.tfltext").stdout


def test_inspect_and_diff_give_the_headers_arena(run, tflpipe, tmp_path):
    run(WIDE, "micro")
    size = arena_in_header(tmp_path / "out/m.h")
    assert f"{kibibytes(size)}: {size:,} bytes to reserve" in tflpipe("inspect", "out/m.tflite").stdout
    assert json.loads(tflpipe("inspect", "out/m.tflite", "--json").stdout)["arena"] == {"bytes": size}
    assert json.loads(tflpipe("diff", "m.tfltext", "out/m.tflite", "--json").stdout)["b"]["arena"] == {"bytes": size}


def test_a_run_that_sizes_no_arena_shows_none(run, tmp_path):
    (tmp_path / "late.yaml").write_text("steps: [predict-arena, optimize]")
    for pipeline in ("optimize", "late.yaml"):
        result = run(GATED, pipeline)
        assert "arena" not in result.report
        assert "Activations" in result.page.texts and "Arena" not in result.page.texts


def test_a_run_that_does_not_fit_says_by_how_much_and_where(run):
    result = run(WIDE, "micro", "--set=ram=5KiB", status=4)
    assert f"{result.report['arena']['bytes']:,} bytes to reserve, over the budget of 5.00 KiB" in result.page.text()
    assert "#" not in result.report["error"]
    assert not result.page.text("peak")
    assert not re.search(r"-[\d.]+% was", result.page.text())


def test_a_report_names_one_peak(run):
    result = run(WIDE, "micro", "--set=ram=48KiB")
    peak = result.report["steps"][-1]["details"]["peak"]
    [(address, title)] = [link for link in result.page.links if link[1] in result.page.text("peak")]
    assert f"The peak is {kibibytes(peak['bytes'])} , at {title}" in result.page.text("peak")
    box = result.page.box(address)
    own_name = result.page.graphs["after"][0]["tensors"][box["outputs"][0]]["name"]
    assert peak["operator"] == f"{box['kind']} '{own_name}'"
    noted = re.search(r"fullest at (\w+ '\w+')", result.terminal)[1]
    assert [address, noted] in result.page.links


def test_a_peak_below_the_activations_says_what_lies_between(tflpipe, tmp_path):
    tflpipe("run", "optimize", EXAMPLES / "models/raw_export.tflite", "--html")
    placed = json.loads((tmp_path / "out/raw_export.report.json").read_text())["after"]["arena_bytes"]
    page = Page((tmp_path / "out/raw_export.report.html").read_text())
    # A residual block holds three tensors of 32 x 32 x 8 floats.
    assert "The peak is 96.0 KiB" in page.text("peak")
    assert f"Activations {placed / 1024:.0f} KiB" in page.text()
    assert f"the activations take {placed / 1024:.0f} KiB" in page.text("peak")


def test_accuracy_is_the_products_with_its_floor(run):
    result = run(GATED, "int8", "--set=calibration=x.npy", "--set=min_sqnr_db=12")
    verification = result.report["verification"]
    assert verification["max_error"] > 0
    ratio, basis = f"{verification['sqnr_db']:.1f} dB", f"on {verification['samples']} samples that calibration did not"
    assert f"measured, {ratio} {basis} see; the floor is 12 dB" in result.terminal
    assert result.terminal.count(" samples") == 1
    assert "The floor is 12 dB" in result.page.text("verification")
    page = result.page
    assert f"{ratio} signal over noise Against the original, {basis}" in page.text("verification")
    assert "relative error" not in page.text() and "no gate" not in page.text()


def test_a_floor_on_the_top_class_has_its_figure_beside_it(run):
    result = run(
        "%x = input f32[1,4,12,12]\n%y = fully_connected %x, f32[5,576], _\noutput %y",
        "int8",
        "--set=calibration=x.npy",
        "--set=min_agreement=0.5",
    )
    [scored] = [step["details"]["result"] for step in result.report["steps"] if step["pass"] == "quantize"]
    shown = re.search(r"([\d.]+)% with the same top class.*; the floor is 50%", result.terminal)[1]
    assert float(shown) == pytest.approx(100 * scored["agreement"], abs=0.05)


def test_random_inputs_are_called_so(run):
    for arguments in (["optimize"], ["float16", "--set=verify.min_sqnr_db=20"]):
        result = run(GATED.replace("f32[4,1,1,4]", "f32[4,3,3,4]"), *arguments)
        for text in (result.terminal, result.page.text("verification")):
            assert f"on {result.report['verification']['samples']} random inputs" in text
    assert "the floor is 20 dB" in result.terminal
    assert "on 40 samples" in run(GATED, "optimize", "--set=verify.data=x.npy").terminal


def test_an_unchanged_model_is_not_said_to_have_passed(run):
    result = run(WIDE, "copy")
    for text in (result.terminal, result.page.text("verification")):
        assert "unchanged" in text and "passed" not in text and "samples" not in text
    assert result.report["verification"]["status"] == "passed"


def test_layers_have_the_names_of_the_users_model(run):
    result = run(GATED, "int8", "--set=calibration=x.npy", "--set=equalize=false")
    layers = result.report["steps"][-1]["details"]["layers"]
    own = {("CONV_2D", "conv"), ("LOGISTIC", "gate"), ("MUL", "gated"), ("TANH", "bent"), ("CONV_2D", "y")}
    assert {(layer["type"], layer["name"]) for layer in layers if layer["type"] != "TRANSPOSE"} == own
    assert any("#" in layer.get("result", "") for layer in layers)
    page = result.page
    rows = re.findall(r"(\S+) (#\d+ \w+) int8 \S+ (\S+)", page.text("layers"))
    assert [name for name, _, _ in rows] == [layer["name"] for layer in layers]
    for (name, title, ratio), layer in zip(rows, layers, strict=True):
        box = page.box(next(address for address, text in page.links if text == title))
        assert (box["name"], box["kind"], box["sqnr_db"]) == (name, layer["type"], layer["sqnr_db"])
        assert ratio in (f"{layer['sqnr_db']:.1f}", "exact")


def test_equal_branches_keep_their_own_names(run):
    branches = [
        f"%w{n} = const f32[4,1,1,4]\n%conv{n} = conv_2d %in, %w{n}, _\n%t{n} = transpose %conv{n}, [0,3,1,2]\n"
        f"%k{n} = mul %t{n}, {n + 2}.0\n%act{n} = tanh %k{n}\n%bent{n} = logistic %act{n}\n"
        for n in range(40)
    ]
    joined = ", ".join(f"%bent{n}" for n in range(40))
    ends = f"%all = concatenation {joined} {{axis=1}}\n%y = transpose %all, [0,2,3,1]\noutput %y"
    page = run("%in = input f32[1,3,3,4]\n" + "".join(branches) + ends, "optimize").page
    graph, original = page.graphs["after"][0], page.graphs["before"][0]
    convolutions = [box for box in page.operators("after") if box["kind"] == "CONV_2D"]
    assert sorted(box["name"] for box in convolutions) == sorted(f"conv{n}" for n in range(40))
    for box in convolutions:
        # Each branch's own factor has gone into its weights.
        factor = int(box["name"].removeprefix("conv")) + 2
        now = graph["tensors"][box["inputs"][1]]["values"].split()
        was = original["tensors"][page.box(box["twin"])["inputs"][1]]["values"].split()
        assert list(map(float, now)) == pytest.approx([factor * float(value) for value in was], rel=1e-4)
        [reader] = [other for other in page.operators("after") if box["outputs"][0] in other["inputs"]]
        assert reader["name"] == f"act{factor - 2}"


def test_the_tiles_of_a_layer_have_its_name(run):
    page = run(WIDE, "micro", "--set=ram=48KiB").page
    tiles = [box for box in page.operators("after") if box["kind"] == "CONV_2D"]
    assert len(tiles) > 2
    origins = {(box["name"], box["twin"], box["options"]["stride_h"]) for box in tiles}
    assert origins == {("wide", "before-0-0", 1), ("y", "before-0-1", 2)}
    assert not [box for box in page.operators("after") if box["kind"] == "CONCATENATION" and "twin" in box]


def test_a_scaling_that_became_a_layer_does_not_take_the_next_layers_name(run):
    model = """
%image = input f32[1,12,12,32]
%x = transpose %image, [0,3,1,2]
%s = const f32[32,1,1]
%norm = mul %x, %s
%shifted = add %norm, %s
%cut = relu %shifted
"""
    rest = GATED.replace("%x = input f32[1,4,12,12]", "").replace("transpose %x", "transpose %cut")
    model += rest.replace("%w = const f32[4,1,1,4]", "%w = const f32[4,1,1,32]")
    layers = [(box["kind"], box["name"]) for box in run(model, "optimize").page.operators("after") if "macs" in box]
    assert layers == [("DEPTHWISE_CONV_2D", "norm"), ("CONV_2D", "conv"), ("CONV_2D", "y")]


def test_an_exported_file_that_was_checked_is_part_of_the_verdict(run):
    result = run("%x = input f32[1,8]\n%y = fully_connected %x, f32[2,8](1), f32[2](0)\noutput %y", "c")
    [check] = result.report["verification"]["products"]
    finding = {"passed": "agrees with the model", "skipped": "was not checked"}[check["status"]]
    assert f"the .c file {finding}" in result.terminal.split("verification:")[1]
    assert "as .tflite" in result.terminal and "Size as .tflite" in result.page.texts
    assert "nothing to compare" not in result.terminal + result.page.text()
    assert f"{arena_in_header(result.folder / 'out/m.h'):,} bytes to reserve" in result.page.text()


def test_a_layer_is_excluded_by_the_name_that_the_report_shows(run):
    result = run(GATED, "int8", "--set=calibration=x.npy", "--set=exclude=bent")
    left = result.report["steps"][-1]["details"]["left_in_float"]
    assert [(layer["type"], layer["name"]) for layer in left if "#" in layer.get("result", "")] == [("TANH", "bent")]
