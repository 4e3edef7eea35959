"""Small files that ask for too much are refused by name, within 2 GB of address space."""

import resource
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from harness import EXAMPLES, SANITIZED, run_report

MODEL = EXAMPLES / "models/raw_export.tflite"


def model(tmp_path, text):
    (tmp_path / "m.tfltext").write_text(text)
    return tmp_path / "m.tfltext"


def within(size):
    # A sanitiser maps terabytes for itself.
    return None if SANITIZED else lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))


LIMITED = {"preexec_fn": within(2_000_000_000)}


def doubly_negated(shape):
    return f"%x = input f32{shape}\n%a = neg %x\n%b = neg %a\n%y = abs %b\noutput %y"


def test_a_model_too_large_to_verify_is_left_as_it_is(tmp_path):
    report = run_report("optimize", model(tmp_path, doubly_negated([2**31 - 1, 1000])), cwd=tmp_path, **LIMITED)
    assert report["after"]["operators"] == {"NEG": 2, "ABS": 1}
    assert "`memory`" in report["verification"]["left_out"][0]["reason"]


@pytest.mark.skipif(SANITIZED, reason="the address space cannot be limited")
def test_verification_that_runs_out_of_memory_says_so(tmp_path):
    report = run_report(
        "optimize", model(tmp_path, doubly_negated([2**26])), cwd=tmp_path, preexec_fn=within(400_000_000)
    )
    assert "do not fit in memory" in report["verification"]["left_out"][0]["reason"]


LOOP = """%y = while %x {cond_subgraph_index=1, body_subgraph_index=2} : f32[1]
output %y
graph 1 "condition"
%a = input f32[1]
%go = equal %a, %a
output %go
graph 2 "body"
%a = input f32[1]
%b = neg %a
output %b
"""
TOO_MUCH = {
    "limit of 2.00 GiB": "%y = broadcast_to %x, [40000,40000]\noutput %y",
    "limit of 1e+12 multiply-accumulates": "%b = broadcast_to %x, [1,2000,2000,1]\n"
    "%y = max_pool_2d %b {filter_height=2000, filter_width=2000, stride_h=1, stride_w=1, padding=SAME}\noutput %y",
    "limit of 100000 loop iterations": LOOP,
}


@pytest.mark.parametrize(("limit", "text"), TOO_MUCH.items(), ids=TOO_MUCH)
def test_running_past_a_limit_is_refused(tflpipe, tmp_path, limit, text):
    np.save(tmp_path / "x.npy", np.ones(1, np.float32))
    source = model(tmp_path, "%x = input f32[1]\n" + text)
    result = tflpipe("eval", source, "--input", "x.npy", "-o", "y.npz", status=3, **LIMITED)
    assert limit in result.stderr


def sparse_file(folder):
    with open(folder / "huge.tflite", "wb") as file:
        file.truncate(17 << 30)
    return folder / "huge.tflite"


def zip_of_stated_size(path, name, size):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b"\0" * 100)
        archive.filelist[0].file_size = size
    contents = bytearray(path.read_bytes())
    contents[22:26] = struct.pack("<I", min(size, 0xFFFFFFFF))
    path.write_bytes(contents)
    return path


def tar_of_many(folder):
    entry = tarfile.TarInfo("empty.txt").tobuf()
    (folder / "many.tar").write_bytes(entry * 100_001 + bytes(1024))
    return folder / "many.tar"


LARGE_MODELS = {
    "the limit is 17179869184": (sparse_file, 2),
    "unpacks to more than the limit of 256 MiB": (lambda f: zip_of_stated_size(f / "m.zip", "m.tflite", 3 << 30), 3),
    "more than 100000 entries": (tar_of_many, 3),
    "rank is over 64": (lambda folder: model(folder, f"%x = input f32{[1] * 65}\noutput %x"), 3),
}


@pytest.mark.parametrize("limit", LARGE_MODELS)
def test_a_file_past_a_limit_is_refused(tflpipe, tmp_path, limit):
    make, status = LARGE_MODELS[limit]
    assert limit in tflpipe("run", "copy", make(tmp_path), status=status, **LIMITED).stderr


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
LARGE_PIPELINES = {"alias": ALIASES, "deep": "steps: " + "[" * 100_000, "1048576": "#" * (2 << 20)}


@pytest.mark.parametrize("limit", LARGE_PIPELINES)
def test_a_pipeline_past_a_limit_is_refused(tflpipe, tmp_path, limit):
    (tmp_path / "p.yaml").write_text(LARGE_PIPELINES[limit])
    assert limit in tflpipe("run", "p.yaml", MODEL, status=2, **LIMITED).stderr


def test_arrays_past_a_limit_are_refused(tflpipe, tmp_path):
    data = zip_of_stated_size(tmp_path / "x.npz", "input_0.npy", 17 << 30)
    assert "limit of 16.0 GiB" in tflpipe("eval", MODEL, "--input", data, "-o", "y.npz", status=2, **LIMITED).stderr


def test_verification_gives_up_on_a_loop_that_never_ends(tmp_path):
    text = "%x = input f32[1]\n" + LOOP.replace("output %y", "%r = neg %y\n%s = neg %r\n%z = abs %s\noutput %z")
    report = run_report("optimize", model(tmp_path, text), cwd=tmp_path)
    assert (report["after"]["operators"]["NEG"], report["verification"]["status"]) == (1, "passed")
