"""`tflpipe run`: inputs, outputs, batches, exit statuses, and failures that leave nothing behind."""

import io
import json
import os
import pty
import resource
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from harness import PROGRAM, plugin_folder, run_report

SAMPLE = ("--plugin-path", plugin_folder("sample"))


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_the_report_has_the_contracts_fields(tmp_path, model):
    report = run_report("--pass", "drop-double-negation", model, *SAMPLE, cwd=tmp_path)
    assert report == json.loads((tmp_path / "out/m.report.json").read_text())
    assert (report["format"], report["status"], report["error"]) == (1, "ok", None)
    assert report["verification"]["status"] == "passed"
    assert {"pass": "drop-double-negation", "changes": 1}.items() <= report["steps"][0].items()
    assert report["steps"][0]["ms"] >= 0
    # Two tensors of 32 bytes live at a time.
    assert {"ops": 6, "bytes": model.stat().st_size, "macs": 0, "arena_bytes": 64}.items() <= report["before"].items()
    assert {"ops": 4, "bytes": (tmp_path / "out/m.tflite").stat().st_size}.items() <= report["after"].items()
    assert report["before"]["hash"] != report["after"]["hash"]


def test_products_stand_beside_a_named_model(tflpipe, tmp_path, model):
    tflpipe("run", "--pass", "echo", model, *SAMPLE, "-o", "x/y z.TFLITE")
    assert files_in(tmp_path / "x") == ["y z.TFLITE", "y z.report.json", "y z.txt"]


def test_a_folder_keeps_its_sub_folders_whatever_the_jobs(tflpipe, tmp_path, model):
    for name in ("a.tflite", "sub/a.tflite", "sub/d\u00e9j\u00e0 vu.TFLITE", ".hidden.tflite", "notes.txt"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(model, tmp_path / "in" / name)
    for jobs in (1, 3):
        lines = tflpipe(
            "run", "--pass", "drop-double-negation", "in", *SAMPLE, "-o", f"out{jobs}", "--jobs", jobs, "--json"
        ).stdout
        assert len(lines.splitlines()) == 3
    models = [name for name in files_in(tmp_path / "out1") if name.endswith(".tflite")]
    assert models == ["a.tflite", "sub/a.tflite", "sub/d\u00e9j\u00e0 vu.tflite"]
    assert all((tmp_path / "out1" / name).read_bytes() == (tmp_path / "out3" / name).read_bytes() for name in models)


def test_two_inputs_for_one_file_are_refused_first(tflpipe, tmp_path, model):
    shutil.copy(model, tmp_path / "source/m.tflite")
    assert "both" in tflpipe("run", "copy", model, "source/m.tflite", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_an_input_is_overwritten_only_when_named(tflpipe, model):
    original = model.read_bytes()
    tflpipe("run", "--pass", "drop-double-negation", model, *SAMPLE, "-o", ".", status=2)
    assert model.read_bytes() == original
    tflpipe("run", "--pass", "drop-double-negation", model, *SAMPLE, "-o", model)
    assert len(model.read_bytes()) < len(original)


def test_all_inputs_are_tried_and_the_highest_status_wins(tflpipe, tmp_path, model):
    (tmp_path / "bad.tflite").touch()
    lines = tflpipe("run", "copy", "absent.tflite", "bad.tflite", model, "--json", status=3).stdout.splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["failed", "failed", "ok"]
    assert files_in(tmp_path / "out") == ["absent.report.json", "bad.report.json", "m.report.json", "m.tflite"]


@pytest.mark.parametrize(
    ("contents", "meaning"),
    [
        (b"", "empty"),
        (b"\x08\x08\x12\x07pytorch\x1a\x052.5.1", "ONNX"),
        (b"\x89HDF\r\n\x1a\n" + bytes(64), "Keras"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (bytes(4096), "zeros"),
    ],
)
def test_a_foreign_file_is_named(tflpipe, tmp_path, contents, meaning):
    (tmp_path / "m.tflite").write_bytes(contents)
    assert meaning in tflpipe("run", "copy", "m.tflite", status=3).stderr
    assert files_in(tmp_path / "out") == ["m.report.json"]


def test_every_truncation_is_refused(tflpipe, tmp_path, model):
    whole = model.read_bytes()
    (tmp_path / "cut").mkdir()
    for size in range(8, len(whole.rstrip(b"\0")), 7):
        (tmp_path / f"cut/{size}.tflite").write_bytes(whole[:size])
    reports = [json.loads(line) for line in tflpipe("run", "copy", "cut", "--json", status=3).stdout.splitlines()]
    assert all("truncated" in report["error"] for report in reports)


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
            for name, contents in members.items():
                file.writestr(name, contents)
    else:
        with tarfile.open(path, "w:gz") as file:
            for name, contents in members.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(contents)
                file.addfile(entry, io.BytesIO(contents))
    return path


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.tgz"])
def test_an_archive_must_hold_one_model(tflpipe, tmp_path, model, name):
    contents = model.read_bytes()
    members = {"../../escape.bin": contents, "labels.txt": b"cat", "__MACOSX/._m.tflite": b"attributes"}
    tflpipe("run", "copy", archive(tmp_path / name, members), "-o", "deep/er/out")
    assert files_in(tmp_path / "deep") == ["er/out/a.report.json", "er/out/a.tflite"]
    assert (tmp_path / "deep/er/out/a.tflite").read_bytes() == contents
    assert "labels.txt" in tflpipe("run", "copy", archive(tmp_path / name, {"labels.txt": b"cat"}), status=3).stderr
    several = archive(tmp_path / name, {"one.tflite": contents, "two.tflite": contents})
    assert "one.tflite, two.tflite" in tflpipe("run", "copy", several, status=3).stderr


def test_a_keras_archive_and_a_cut_one_are_named(tflpipe, tmp_path, model):
    keras = archive(tmp_path / "a.zip", {"config.json": b"{}", "model.weights.h5": b"x"}).rename(tmp_path / "a.keras")
    assert "Keras" in tflpipe("run", "copy", keras, status=3).stderr
    cut = archive(tmp_path / "a.tar.gz", {"m.tflite": model.read_bytes() + os.urandom(200_000)})
    cut.write_bytes(cut.read_bytes()[:-50_000])
    assert "truncated" in tflpipe("run", "copy", cut, status=3).stderr


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("throw", "out of ideas"),
        ("throw-int", "not an exception"),
        ("crash", "crashed"),
        ("crash-aside", "crashed"),
        ("recurse", "crashed"),
        ("orphan", "nothing gives it a value"),
        ("cycle", "its own result"),
        ("stale", "stale handle"),
    ],
)
def test_a_failing_pass_is_named_and_earlier_products_stay(tflpipe, tmp_path, model, how, message):
    tflpipe("run", "--pass", "echo", model, *SAMPLE, "--set", "echo.text=first")
    arguments = (
        "--pass",
        "echo",
        "--pass",
        "drop-double-negation",
        "--pass",
        "misbehave",
        "--set",
        f"misbehave.how={how}",
    )
    error = tflpipe("run", *arguments, model, *SAMPLE, status=1).stderr
    assert "the pass misbehave" in error
    assert message in error
    assert files_in(tmp_path / "out") == ["m.report.json", "m.tflite", "m.txt"]
    assert (tmp_path / "out/m.txt").read_text() == "first"
    assert (tmp_path / "out/m.tflite").read_bytes() == model.read_bytes()


def test_a_rewrite_that_never_settles_is_named(tflpipe, model):
    assert "negate-again" in tflpipe("run", "--pass", "negate-again", model, *SAMPLE, status=1).stderr


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("newer_sdk", 2, "built for SDK version"),
        ("unknown_symbol", 2, "rebuild it"),
        ("other_library", 2, "libc++"),
        ("no_entry", 2, "not a tflpipe plugin"),
        ("taken_name", 2, "claimed by both"),
        ("throws", 1, "no licence file"),
    ],
)
def test_a_faulty_plugin_is_refused(tflpipe, tmp_path, model, fault, status, message):
    error = tflpipe("run", "copy", model, *SAMPLE, "--plugin-path", plugin_folder(fault), status=status).stderr
    assert message in error
    assert f"lib{fault}.so" in error
    assert not (tmp_path / "out").exists()


def test_a_product_that_cannot_be_written_takes_the_others_with_it(tflpipe, tmp_path, model):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    (tmp_path / "big.tfltext").write_text("%x = input f32[4096]\n%k = const f32[4096]\n%y = add %x, %k\noutput %y")
    tflpipe("run", "--pass", "echo", "big.tfltext", *SAMPLE, status=1, preexec_fn=limit_file_size)
    assert files_in(tmp_path / "out") == ["big.report.json"]
    assert json.loads((tmp_path / "out/big.report.json").read_text())["status"] == "failed"


def test_each_changed_step_can_be_dumped(tflpipe, tmp_path, model):
    tflpipe("run", "--pass", "echo", "--pass", "drop-double-negation", model, *SAMPLE, "--dump", "steps")
    assert files_in(tmp_path / "steps") == ["m.02.drop-double-negation.tfltext"]
    assert "neg" not in (tmp_path / "steps/m.02.drop-double-negation.tfltext").read_text()


def test_models_of_one_stem_are_dumped_apart(tflpipe, tmp_path, model):
    for name in ("in/a", "in/b"):
        (tmp_path / name).mkdir(parents=True)
        shutil.copy(model, tmp_path / name)
    tflpipe("run", "--pass", "simplify", "in", "--dump", "steps")
    assert files_in(tmp_path / "steps") == ["a/m.01.simplify.tfltext", "b/m.01.simplify.tfltext"]


@pytest.mark.parametrize(("inputs", "shown"), [(["m.tflite"], b"optimize..."), (["m.tflite", "n.tflite"], b"models [")])
def test_progress_shows_only_on_a_terminal(tflpipe, tmp_path, model, inputs, shown):
    shutil.copy(model, tmp_path / "n.tflite")
    assert tflpipe("run", "optimize", *inputs).stderr == ""
    ours, theirs = pty.openpty()
    command = [PROGRAM, "run", "optimize", *inputs]
    subprocess.run(command, cwd=tmp_path, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert shown in os.read(ours, 4096)
    for end in (ours, theirs):
        os.close(end)


def test_a_pass_describes_itself(tflpipe):
    assert "Reports its options" in tflpipe("passes", *SAMPLE).stdout
    assert "mode (one of fast, small; default fast)" in tflpipe("passes", "echo", *SAMPLE).stdout
