"""Every array of a file is read, or refused by name."""

import io
import struct
import zipfile

import numpy as np
import pytest
from data.feeding import echo, model, refusal
from harness import run_tflpipe
from quantizing import evaluate, normal

INPUT = "f32[1,2,3]"
ROWS = normal(12, 2, 3)


def npy(*arrays):
    stream = io.BytesIO()
    for array in arrays:
        np.save(stream, array)
    return stream.getvalue()


def npz(*arrays, **named):
    stream = io.BytesIO()
    np.savez(stream, *arrays, **named)
    return stream.getvalue()


def zipped(*entries):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in entries:
            archive.writestr(name, contents)
    return stream.getvalue()


def saved_twice():
    stream = io.BytesIO()
    np.savez(stream, x=ROWS[:6])
    np.savez(stream, x=ROWS[6:])
    return stream.getvalue()


def understated():
    """An entry that states 1,000 bytes, and unpacks to 8 MB."""
    contents = bytearray(zipped(("x.npy", npy(np.zeros((350_000, 2, 3), np.float32)))))
    for place in 22, contents.rindex(b"PK\1\2") + 24:
        struct.pack_into("<I", contents, place, 1000)
    return contents


def flipped(contents, place):
    return contents[:place] + bytes([contents[place] ^ 1]) + contents[place + 1 :]


WHOLE = {
    "savez_each": npz(*ROWS),
    "savez_batches": npz(ROWS[:5], ROWS[5], np.asfortranarray(ROWS[6:])),
    "savez_with_classes": npz(ROWS, np.arange(12)),
    "save_each": npy(*ROWS),
    "save_batches": npy(np.asfortranarray(ROWS[:5]), np.asfortranarray(ROWS[5:], np.float64)),
    "notes": npz(x=ROWS, y=ROWS, labels=np.arange(12), ids=np.arange(12), files=["a"] * 12, rate=16000),
}


@pytest.mark.parametrize("form", WHOLE)
def test_all_samples_are_read_in_order(tmp_path, form):
    (tmp_path / "data").write_bytes(WHOLE[form])
    np.testing.assert_array_equal(evaluate(model(tmp_path, "m", echo(INPUT)), tmp_path / "data"), ROWS)


REFUSED = {
    "array 'more' of": lambda: npz(x=ROWS, more=ROWS),
    "array 'input_0' of": lambda: npz(x=ROWS, input_0=ROWS),
    "array 'arr_3' of": lambda: npz(ROWS, ROWS, arr_3=ROWS),
    "array 'arr_2' of": lambda: npz(ROWS[0], ROWS[1], normal(3, 3)),
    "holds uint8, but the samples before it are float32": lambda: npy(ROWS, np.zeros((2, 3), np.uint8)),
    "array 'arr_11' of": lambda: npy(*ROWS)[:-4],
    "array 'arr_1' of": lambda: npy(ROWS) + ROWS.tobytes(),
    "array 'x' of": lambda: zipped(("x.npy", npy(ROWS)[:-4])),
    "'x.npy' in it holds more": lambda: zipped(("x.npy", npy(*ROWS))),
    "two arrays named 'x'": lambda: zipped(("x.npy", npy(ROWS)), ("x.NPY", npy(ROWS))),
    "'cat.png' in it": lambda: zipped(("x.npy", npy(ROWS)), ("cat.png", b"")),
    "call np.savez once": saved_twice,
    "several .npz files": lambda: npz(x=ROWS) + npz(x=ROWS),
    "damaged in 'x.npy'": lambda: flipped(npz(x=ROWS), 300),
    "in 'x.npy': it is longer than it states": understated,
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_be_lost_is_named(tmp_path, message):
    (tmp_path / "data").write_bytes(REFUSED[message]())
    assert message in refusal(tmp_path, INPUT, tmp_path / "data")


@pytest.mark.parametrize("save", [npy, npz])
def test_unnamed_arrays_go_to_several_inputs_by_position(tmp_path, save):
    network = model(tmp_path, "m", f"%a = input {INPUT}\n%b = input {INPUT}\n%y = sub %a, %b\noutput %y\n")
    (tmp_path / "data").write_bytes(save(ROWS[:6], ROWS[6:]))
    np.testing.assert_array_equal(evaluate(network, tmp_path / "data"), ROWS[:6] - ROWS[6:])
    (tmp_path / "data").write_bytes(save(*ROWS))
    assert "'arr_2'" in run_tflpipe("diff", network, network, "--input", tmp_path / "data", status=2).stderr
