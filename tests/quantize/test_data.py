"""Arrays and pictures as users have them, through `tflpipe eval` and calibration."""

import zipfile

import numpy as np
import pytest
from harness import run_tflpipe
from PIL import Image
from quantizing import evaluate, model_from, normal, run, save_inputs

DOUBLE = "%x = input f32[1,2,3,4]\n%y = add %x, %x\noutput %y\n"
ROWS = normal(5, 2, 3, 4)


def saved(folder, array):
    np.save(folder / "données à 100%.npy", array)
    return folder / "données à 100%.npy"


def compressed(folder, **arrays):
    np.savez_compressed(folder / "data.npz", **arrays)
    return (folder / "data.npz").rename(folder / "DATA.NPZ")


FORMS = {
    "npy": lambda folder: saved(folder, ROWS),
    "float64": lambda folder: saved(folder, ROWS.astype(np.float64)),
    "big_endian": lambda folder: saved(folder, ROWS.astype(">f4")),
    "fortran": lambda folder: saved(folder, np.asfortranarray(ROWS)),
    "by_position": lambda folder: save_inputs(folder / "data.npz", ROWS, labels=np.arange(5)),
    "by_name": lambda folder: compressed(folder, labels=np.arange(5), x=np.asfortranarray(ROWS)),
    "any_name": lambda folder: compressed(folder, **{"entrée": ROWS}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_array_gives_the_same_values(tmp_path, form):
    np.testing.assert_array_equal(evaluate(model_from(DOUBLE, tmp_path), FORMS[form](tmp_path)), 2 * ROWS)


@pytest.mark.parametrize(("given", "expected"), [((2, 3, 4), (1, 2, 3, 4)), ((5, 1, 2, 3, 4), (5, 1, 2, 3, 4))])
def test_the_batch_axis_may_be_absent_or_extra(tmp_path, given, expected):
    data = normal(*given)
    np.testing.assert_array_equal(
        evaluate(model_from(DOUBLE, tmp_path), saved(tmp_path, data)), 2 * data.reshape(expected)
    )


def test_a_dynamic_input_takes_the_whole_array(tmp_path):
    model = model_from("%x = input f32[?,?]\n%y = sum %x, [0]\noutput %y\n", tmp_path)
    np.testing.assert_array_equal(evaluate(model, saved(tmp_path, np.ones((3, 4), np.float32))), [3, 3, 3, 3])


def test_a_quantised_input_takes_its_own_type_as_it_is_and_floats_as_real_values(tmp_path):
    model = model_from("%x = input i8[2]<0.5,-3>\n%y = dequantize %x : f32[2]\noutput %y\n", tmp_path)
    np.testing.assert_array_equal(evaluate(model, saved(tmp_path, np.int8([1, 7]))), [2, 5])
    np.testing.assert_array_equal(evaluate(model, saved(tmp_path, np.float64([1, 7]))), [1, 7])


def test_a_model_with_no_inputs_takes_an_empty_file(tmp_path):
    model = model_from("%y = add [1.0], [2.0]\noutput %y\n", tmp_path)
    assert evaluate(model, save_inputs(tmp_path / "empty.npz")).tolist() == [3]


def test_strings_come_and_go(tmp_path):
    model = model_from("%x = input string[2]\n%y = gather %x, [1,0]\noutput %y\n", tmp_path)
    assert evaluate(model, saved(tmp_path, np.array(["thé", "€"]))).tolist() == ["€".encode(), "thé".encode()]


TWO_SIGNATURES = """
%x = input f32[1,4]
%y = mul %x, 2.0
output %y
signature "double" inputs(x=%x) outputs(y=%y)
graph 1 "second"
%x = input f32[1,4]
%y = add %x, 1.0
output %y
signature "next" inputs(x=%x) outputs(y=%y)
"""


def test_each_signature_is_calibrated_on_its_own_arrays(tmp_path):
    large = 100 * normal(3, 4)
    data = compressed(tmp_path, **{"double/x": normal(6, 4), "next/x": large})
    result = run("pass", model_from(TWO_SIGNATURES, tmp_path), tmp_path / "int8.tflite", calibration=data, strict=True)
    run_tflpipe("eval", result.path, "--signature", "next", "--input", data, "-o", tmp_path / "out.npz")
    error = np.abs(np.load(tmp_path / "out.npz")["output_0"] - (large + 1)).max()
    assert 0 < error < np.ptp(large) / 100

    refusal = run_tflpipe(
        "eval", result.path, "--signature", "nxt", "--input", data, "-o", tmp_path / "o.npz", status=2
    )
    assert "did you mean 'next'" in refusal.stderr


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])
    return path


def with_value(value):
    rows = ROWS.copy()
    rows[3, 0, 0, 0] = value
    return rows


def forged(folder, shape):
    with open(folder / "forged.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return folder / "forged.npy"


def many_entries(folder):
    with zipfile.ZipFile(folder / "many.npz", "w") as archive:
        entry = saved(folder, np.zeros(1)).read_bytes()
        for index in range(4097):
            archive.writestr(f"{index}.npy", entry)
    return folder / "many.npz"


def empty_folder(folder):
    (folder / "pictures").mkdir()
    return folder / "pictures"


MISTAKES = {
    "has the shape [5,2,3,5], but tensor 'x' takes [1,2,3,4]": lambda folder: saved(folder, normal(5, 2, 3, 5)),
    "the channels come first": lambda folder: saved(folder, normal(5, 4, 2, 3)),
    "sample 3 of": lambda folder: saved(folder, with_value(np.nan)),
    "holds an infinity": lambda folder: saved(folder, with_value(np.inf)),
    "holds no samples": lambda folder: saved(folder, ROWS[:0]),
    "has no array for tensor 'x'": lambda folder: compressed(folder, a=ROWS, b=ROWS),
    "Python objects": lambda folder: saved(folder, np.array([{}, []], object)),
    "cut short": lambda folder: cut(saved(folder, ROWS), 200),
    "not a .npz file": lambda folder: cut(compressed(folder, x=ROWS), 200),
    "needs more data": lambda folder: forged(folder, (2**30, 2, 3, 4)),
    "not a NumPy array": lambda folder: folder / "float.tfltext",
    "limit of 4096 arrays": many_entries,
    "holds no JPEG, PNG": empty_folder,
}


@pytest.mark.parametrize("message", MISTAKES)
def test_bad_calibration_data_is_refused_with_its_cause(tmp_path, message):
    model = model_from(DOUBLE, tmp_path)
    result = run("pass", model, tmp_path / "int8.tflite", status=2, calibration=MISTAKES[message](tmp_path))
    assert message in result.report["error"]
    assert not result.path.exists()


def test_inputs_must_have_equally_many_samples(tmp_path):
    model = model_from("%a = input f32[1,2]\n%b = input f32[1,2]\n%y = add %a, %b\noutput %y\n", tmp_path)
    data = save_inputs(tmp_path / "data.npz", normal(3, 2), normal(4, 2))
    assert "holds 3 samples" in run_tflpipe("eval", model, "--input", data, "-o", tmp_path / "o.npz", status=2).stderr


@pytest.mark.parametrize("shape", [(1, 6, 6, 3), (1, 3, 6, 6)])
def test_pictures_are_resized_and_scaled(tmp_path, shape):
    folder = empty_folder(tmp_path)
    (folder / "a class").mkdir()
    Image.new("RGB", (20, 20), (200, 100, 0)).save(folder / "a class" / "Été.PNG")
    Image.new("RGB", (4, 4), (100, 100, 90)).save(folder / "b.bmp")
    (folder / "._b.bmp").write_bytes(b"a resource fork")
    (folder / "notes.txt").write_text("not a picture")
    model = model_from(f"%x = input f32{list(shape)}\n%y = mul %x, 1.0\noutput %y\n", tmp_path)
    scaling = {"mean": [100, 100, 30], "std": [10, 10, 6], "fit_ranges": False}
    result = run("pass", model, tmp_path / "int8.tflite", calibration=folder, **scaling)

    # The pictures reach from (0 - 30) / 6 to (200 - 100) / 10, so anything beyond is clipped to that.
    clipped = evaluate(result.path, saved(tmp_path, np.linspace(-50, 50, 108).reshape(shape)))
    assert (clipped.min(), clipped.max()) == pytest.approx((-5, 10), abs=0.05)

    (folder / "c.jpg").write_bytes(b"\xff\xd8 cut short")
    assert "c.jpg" in run("pass", model, result.path, status=2, calibration=folder, **scaling).report["error"]


def test_pictures_of_any_size_are_read(tmp_path):
    folder = empty_folder(tmp_path)
    for side in range(1, 400):
        Image.new("RGB", (400 - side, side), "white").save(folder / f"{side}.png")
    model = model_from("%x = input f32[1,96,96,3]\n%y = sub %x, 0.5\noutput %y\n", tmp_path)
    reference = model_from("%x = input f32[1,96,96,3]\n%y = minimum %x, 0.5\noutput %y\n", folder)
    # White is 1, the one value at which x - 0.5 and min(x, 0.5) agree.
    run_tflpipe("diff", model, reference, "--input", folder, "--std", 255)
