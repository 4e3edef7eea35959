"""What a command may write: never over an input, one run's products at a time, and all of it or a failure."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from harness import PROGRAM, plugin_folder, run_report

SAMPLE = ("--plugin-path", plugin_folder("sample"))
SHRINK = ("--pass", "drop-double-negation", *SAMPLE)
ECHO = ("--pass", "echo", *SAMPLE)
FAIL = ("--pass", "misbehave", "--set", "misbehave.how=throw", *SAMPLE)


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def collection(tmp_path, model):
    (tmp_path / "c/d").mkdir(parents=True)
    shutil.copy(model, tmp_path / "c")
    return tmp_path / "c"


def test_originals_in_an_output_folder_among_the_inputs_are_kept(tflpipe, collection, model):
    shutil.copy(model, collection / "d")
    before = contents_of(collection)
    assert "c/d/m.tflite" in tflpipe("run", *SHRINK, "c", "-o", "c/d", status=2).stderr
    assert contents_of(collection) == before


def test_earlier_results_among_the_inputs_are_replaced_until_the_user_changes_them(tflpipe, collection, model):
    for passes, status in ((SHRINK, 0), (SHRINK, 0), (FAIL, 1), (FAIL, 1), (SHRINK, 0)):
        tflpipe("run", *passes, "c", "-o", "c/d", status=status)
    assert names_in(collection / "d") == ["m.report.json", "m.tflite"]
    shutil.copy(model, collection / "d")
    tflpipe("run", *SHRINK, "c", "-o", "c/d", status=2)
    tflpipe("run", *SHRINK, "c/d/m.tflite", "-o", "c/d/m.tflite")
    tflpipe("run", *SHRINK, "c", "-o", "c/d", status=2)


@pytest.mark.parametrize(
    "typed",
    [
        "eval m.tflite --input x.npy -o m.tflite",
        "eval m.tflite --input x.npy -o x.npy",
        "eval m.tflite --input x.npy -o here/x.npy",
        "eval source/m.tfltext --input x.npy -o source/m.tfltext",
        "inspect source/m.tfltext --weights source/m.tfltext",
        "run copy link.tflite -o m.tflite",
        "run copy m.tflite -o here/m.tflite",
        "run copy m.tflite -o hard.tflite",
        "run --pass merge --set merge.model=n.tflite m.tflite -o n.tflite",
        "run --pass echo --set echo.file=y.txt m.tflite -o y.tflite",
        "run p.report.json m.tflite -o p.tflite",
        "run copy m.tflite --set verify.data=q.report.html -o q.tflite --html",
    ],
)
def test_no_input_is_overwritten(tflpipe, tmp_path, model, typed):
    np.save(tmp_path / "x.npy", np.ones(8, np.float32))
    shutil.copy(tmp_path / "x.npy", tmp_path / "q.report.html")
    shutil.copy(model, tmp_path / "n.tflite")
    (tmp_path / "y.txt").write_text("labels")
    (tmp_path / "p.report.json").write_text('{"steps": []}')
    (tmp_path / "link.tflite").symlink_to("m.tflite")
    (tmp_path / "here").symlink_to(".")
    os.link(model, tmp_path / "hard.tflite")
    before = contents_of(tmp_path)
    assert "would overwrite the input" in tflpipe(*typed.split(), *SAMPLE, status=2).stderr
    assert contents_of(tmp_path) == before


def test_a_replaced_file_keeps_its_mode(tflpipe, tmp_path, model):
    np.save(tmp_path / "x.npy", np.ones(8, np.float32))
    modes = {"m.tflite": 0o600, "m.txt": 0o664, "m.report.json": 0o440, "y.npz": 0o750}
    for name, mode in modes.items():
        (tmp_path / name).touch()
        (tmp_path / name).chmod(mode)
    tflpipe("run", *ECHO, "m.tflite", "-o", "m.tflite")
    tflpipe("eval", "m.tflite", "--input", "x.npy", "-o", "y.npz")
    assert {name: (tmp_path / name).stat().st_mode & 0o777 for name in modes} == modes


def test_no_earlier_product_stays_and_no_file_of_the_user_goes(tflpipe, tmp_path, model):
    tflpipe("run", "--pass", "split-ops", "--pass", "export-c", *ECHO, model, "--html", "-o", "first")
    out = (tmp_path / "first").rename(tmp_path / "out")
    assert {"m.h", "m.ops/000_NEG.tflite", "m.report.html"} <= set(names_in(out))
    (out / "m.txt").write_text("edited")
    (out / "m.onnx").write_text("the user's")
    assert "m.txt" in tflpipe("run", *SHRINK, model).stderr
    assert names_in(out) == ["m.onnx", "m.report.json", "m.tflite", "m.txt"]


def test_an_earlier_product_that_is_an_input_stays(tflpipe, tmp_path, model):
    tflpipe("run", "--pass", "split-ops", model)
    tflpipe("run", "copy", "out/m.ops/000_NEG.tflite", "-o", "out/m.tflite")
    assert names_in(tmp_path / "out") == ["m.ops", "m.ops/000_NEG.tflite", "m.report.json", "m.tflite"]


def test_products_that_a_report_lists_without_hashes_go_too(tflpipe, tmp_path, model):
    tflpipe("run", "--pass", "export-c", *ECHO, model)
    path = tmp_path / "out/m.report.json"
    path.write_text(json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "hashes"}))
    edited = path.stat().st_mtime + 60
    os.utime(tmp_path / "out/m.txt", (edited, edited))
    tflpipe("run", "copy", model)
    assert names_in(tmp_path / "out") == ["m.report.json", "m.tflite", "m.txt"]


def test_a_failed_run_says_that_the_products_beside_it_are_older(tflpipe, tmp_path, model):
    good = run_report(*ECHO, model, "--html", cwd=tmp_path)
    for _ in range(2):
        failed = run_report(*FAIL, model, cwd=tmp_path, status=1)
        assert failed["kept"] == {".tflite": good["after"]["hash"], ".txt": good["hashes"][".txt"]}
        assert "earlier run" in failed["warnings"][0]
        assert names_in(tmp_path / "out") == ["m.report.json", "m.tflite", "m.txt"]
    tflpipe("run", "copy", model)
    assert names_in(tmp_path / "out") == ["m.report.json", "m.tflite"]


def test_what_a_killed_run_had_staged_is_removed(tflpipe, tmp_path, model):
    (tmp_path / "out").mkdir()
    others = [".m.tflite.swp", ".n.tflite.0123456789abcdef.tmp"]
    for name in (".m.tflite.0123456789abcdef.tmp", ".m.h.fedcba9876543210.tmp", ".m.tflpipe-lock", *others):
        (tmp_path / "out" / name).touch()
    tflpipe("run", "copy", model)
    assert names_in(tmp_path / "out") == [*others, "m.report.json", "m.tflite"]


def test_runs_side_by_side_leave_the_set_of_one(tmp_path, model):
    kinds = [("--pass", "split-ops"), ("--pass", "export-c", *SHRINK), (*ECHO, "--html")] * 3
    runs = [subprocess.Popen([PROGRAM, "run", *kind, model], cwd=tmp_path, stdout=subprocess.DEVNULL) for kind in kinds]
    assert [run.wait() for run in runs] == [0] * len(kinds)
    report = json.loads((tmp_path / "out/m.report.json").read_text())
    assert set(contents_of(tmp_path / "out")) == {tmp_path / path for path in report["products"]}
    assert (tmp_path / "out/m.tflite").stat().st_size == report["after"]["bytes"]


def test_a_dump_holds_the_steps_of_one_run(tflpipe, tmp_path, model):
    tflpipe("run", *ECHO, "--pass", "simplify", model, "--dump", "steps")
    (tmp_path / "steps/m.02.mine.tfltext").touch()
    tflpipe("run", "--pass", "simplify", model, "--dump", "steps")
    assert names_in(tmp_path / "steps") == ["m.01.simplify.tfltext", "m.02.mine.tfltext"]


@pytest.mark.parametrize(
    ("steps", "suffix", "name"),
    [(("onnx",), ".onnx", "m.onnx"), (("micro",), ".h", "m.H"), (ECHO, ".txt", "m.txt")],
)
def test_a_product_can_be_named_beside_its_input(tflpipe, tmp_path, model, steps, suffix, name):
    original = model.read_bytes()
    tflpipe("run", *steps, "m.tflite")
    for _ in range(2):
        assert run_report(*steps, "m.tflite", "-o", name, cwd=tmp_path)["output"] == name
    assert (tmp_path / name).read_bytes() == (tmp_path / f"out/m{suffix}").read_bytes()
    assert model.read_bytes() == original
    assert tflpipe("report", f"{name}.report.json").stderr == ""


def test_a_named_product_and_a_model_of_its_stem_have_a_report_each(tflpipe, tmp_path, model):
    tflpipe("run", "copy", model)
    tflpipe("run", *ECHO, model, "-o", "out/m.txt", "--html")
    tflpipe("run", "copy", model)
    assert len(names_in(tmp_path / "out")) == 5
    tflpipe("run", *ECHO, model)
    assert names_in(tmp_path / "out") == ["m.report.json", "m.tflite", "m.txt"]


def test_a_plugins_own_kind_of_file_can_be_named_and_other_names_are_folders(tflpipe, tmp_path, model):
    for name in ("a.note", "v1.2", "b.txt/"):
        tflpipe("run", "--pass", "leave-note", *SAMPLE, model, "-o", name)
    assert (tmp_path / "a.note").read_text() == "a note"
    assert names_in(tmp_path / "v1.2") == names_in(tmp_path / "b.txt") == ["m.note", "m.report.json", "m.tflite"]


def test_a_product_that_the_pipeline_does_not_make_is_refused(tflpipe, tmp_path, model):
    assert "makes no .onnx file" in tflpipe("run", "copy", model, "-o", "out/m.onnx", status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize(
    "typed", ["run copy m.tflite --json", "run copy m.tflite", "run --help", "inspect m.tflite", "passes", "--version"]
)
def test_output_that_cannot_be_written_is_a_failure(tmp_path, model, typed, redirection):
    command = ["sh", "-c", f'"$0" {typed} {redirection}', PROGRAM]
    result = subprocess.run(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write" in result.stderr


@pytest.mark.parametrize("pipeline", ["micro", "tinymaix", "c"])
def test_no_header_hides_one_of_the_c_library(tflpipe, tmp_path, pipeline):
    (tmp_path / "time.tfltext").write_text(
        "%x = input f32[1,4]\n%y = fully_connected %x, f32[2,4], f32[2]\noutput %y\n"
    )
    assert "time_model.h" in tflpipe("run", pipeline, "time.tfltext").stdout
    assert [path.name for path in (tmp_path / "out").glob("*.h")] == ["time_model.h"]
