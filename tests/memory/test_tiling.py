"""`fit-memory` on seeded networks of every layer that it can tile."""

import numpy as np
import pytest
from harness import run_report
from judge import disagreements, run_evaluator
from memory.networks import random_network


def fit(folder, text, status=0, **options):
    (folder / "model.tfltext").write_text(text)
    settings = [word for name, value in options.items() for word in ("--set", f"fit-memory.{name}={value}")]
    model = folder / "model.tfltext"
    return run_report("--pass", "fit-memory", model, *settings, "-o", folder / "fitted.tflite", status=status)


def details(report):
    return report["steps"][0]["details"]


@pytest.mark.parametrize("seed", range(12))
def test_tiles_keep_every_value(seed, tmp_path):
    report = fit(tmp_path, random_network(seed), ram="min", max_extra_macs="100%", overlap=str(seed % 3 == 0).lower())
    assert details(report)["stages"]
    assert report["verification"]["status"] == "passed"
    assert details(report)["total_bytes"] < report["before"]["arena_bytes"]


@pytest.mark.parametrize("seed", range(100, 104))
def test_the_judges_see_no_difference(seed, tmp_path):
    fit(tmp_path, random_network(seed, "i8"), ram="min", max_extra_macs="100%")
    run_report("copy", tmp_path / "model.tfltext", "-o", tmp_path / "model.tflite")
    assert not disagreements(tmp_path / "model.tflite", tmp_path / "fitted.tflite", steps=0)


RESIDUAL_WITH_TWO_OUTPUTS = """
%x = input f32[?,48,48,2]
%up = const f32[32,3,3,2]
%filter = const f32[1,3,3,32]
%down = const f32[2,1,1,32]
%wide = conv_2d %x, %up, _ {padding=SAME}
%branch = depthwise_conv_2d %wide, %filter, _ {padding=SAME, depth_multiplier=1}
%sum = add %wide, %branch
%fine = conv_2d %sum, %down, _ {padding=SAME}
%pooled = max_pool_2d %sum {padding=SAME, filter_height=3, filter_width=3, stride_h=2, stride_w=2}
%coarse = conv_2d %pooled, %down, _ {padding=SAME}
output %fine, %coarse
"""


def test_tiles_run_through_a_residual_block_to_both_outputs(tmp_path):
    report = fit(tmp_path, RESIDUAL_WITH_TWO_OUTPUTS, ram="200KiB", max_extra_macs="50%")
    assert details(report)["total_bytes"] <= 200 * 1024
    assert report["after"]["macs"] - report["before"]["macs"] == details(report)["extra_macs"]

    batch = [np.random.default_rng(0).normal(size=(3, 48, 48, 2)).astype(np.float32)]
    before, after = (run_evaluator(tmp_path / name, batch) for name in ("model.tfltext", "fitted.tflite"))
    for expected, actual in zip(before, after, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_a_tighter_budget_costs_more_and_a_loose_one_nothing(tmp_path):
    reports = [
        fit(tmp_path, RESIDUAL_WITH_TWO_OUTPUTS, ram=ram, max_extra_macs=1) for ram in ("1MiB", "400KiB", "150KiB")
    ]
    loose, medium, tight = (report["after"]["macs"] for report in reports)
    assert reports[0]["after"]["ops"] == reports[0]["before"]["ops"]
    assert reports[0]["before"]["macs"] == loose < medium < tight


def test_extra_macs_stay_within_their_limit(tmp_path):
    report = fit(tmp_path, RESIDUAL_WITH_TWO_OUTPUTS, ram="min", max_extra_macs="10%")
    assert report["before"]["macs"] < report["after"]["macs"] <= 1.1 * report["before"]["macs"]


def test_too_small_a_budget_names_the_smallest_arena_and_that_one_fits(tmp_path):
    smallest = details(fit(tmp_path, RESIDUAL_WITH_TWO_OUTPUTS, ram="min", margin=1000))["total_bytes"]
    (tmp_path / "fitted.tflite").unlink()
    assert f"{smallest} bytes" in fit(tmp_path, RESIDUAL_WITH_TWO_OUTPUTS, status=4, ram=1024, margin=1000)["error"]
    assert not (tmp_path / "fitted.tflite").exists()
    assert details(fit(tmp_path, RESIDUAL_WITH_TWO_OUTPUTS, ram=smallest, margin=1000))["total_bytes"] <= smallest


@pytest.mark.parametrize(("kernels", "is_tiled"), [("cmsis-nn", True), ("cmsis-nn-helium", False), ("all", False)])
def test_no_tile_meets_heliums_faulty_kernel_for_one_row(tmp_path, kernels, is_tiled):
    text = """
        %x = input i8[1,32,32,4]<0.1,0>
        %a = conv_2d %x, i8[64,1,5,4]<0.01,0>, i32[64]<0.001,0> {stride_w=2}
        %y = conv_2d %a, i8[1,1,5,64]<0.01,0>, i32[1]<0.001,0> {stride_w=2}
        output %y
    """
    assert ("stages" in details(fit(tmp_path, text, ram="min", kernels=kernels))) == is_tiled
