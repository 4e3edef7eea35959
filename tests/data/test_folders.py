"""Raw samples, folders of arrays, and the classes that sub-folders name."""

import resource

import numpy as np
import pytest
from data.feeding import complaint, described, echo, model, pixels, tensors
from harness import run_tflpipe

INPUT = "f32[1,4,4,3]"
SAMPLES = np.random.default_rng(0).normal(size=(12, 4, 4, 3)).astype(np.float32)
WRITERS = {
    "npy": np.save,
    "npz": np.savez,
    "BIN": lambda file, values: values.tofile(file),
    "csv": lambda file, values: np.savetxt(file, values.reshape(-1, 3), delimiter=","),
}


def fill(folder, names, samples):
    for name, sample in zip(names, samples, strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with open(folder / name, "wb") as file:
            WRITERS[name.rsplit(".", 1)[1]](file, sample)
    return folder


@pytest.mark.parametrize("extension", WRITERS)
def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path, extension):
    folder = fill(
        tmp_path / "d", [f"frame {number}.{extension}" for number in range(11)], [*SAMPLES[:10], SAMPLES[10:]]
    )
    np.testing.assert_array_equal(tensors(tmp_path, INPUT, folder)["input_0"], SAMPLES)


def test_a_folder_may_hold_more_files_than_can_be_open(tmp_path):
    folder = fill(tmp_path / "d", [f"{number}.npy" for number in range(96)], SAMPLES.reshape(96, 6))
    source = model(tmp_path, "m", echo("f32[1,6]"))
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))}
    run_tflpipe("diff", source, source, "--input", folder, **limit)


@pytest.mark.parametrize("extension", ["npy", "BIN"])
def test_each_input_has_a_file_or_a_sub_folder(tmp_path, extension):
    source = model(tmp_path, "m", f"%a = input {INPUT}\n%b = input {INPUT}\n%y = sub %a, %b\noutput %y\n")
    names = [f"{key}/{number}.{extension}" for key in ("b", "input_0") for number in range(6)]
    whole = fill(tmp_path / "e", [f"b.{extension}", f"a.{extension}"], [SAMPLES[:6], SAMPLES[6:]])
    for folder in (fill(tmp_path / "d", names, SAMPLES), whole):
        made = tensors(tmp_path, source, fill(folder, ["labels.npy"] * (extension == "npy"), [np.arange(6)]))
        np.testing.assert_array_equal([made["input_1"], made["input_0"]], [SAMPLES[:6], SAMPLES[6:]])
        assert list(made.get("labels", [])) == list(range(6)) * (extension == "npy")
    (tmp_path / "d" / names[0]).unlink()
    assert "6 files for 'input_0', but 5" in complaint(tmp_path, source, tmp_path / "d")


def test_raw_samples_of_another_type_must_say_so(tmp_path):
    path, quantised = tmp_path / "a.bin", "i8[1,4,4,3]<0.03125,0>"
    pixels(8, 4, 4, 3).tofile(path)
    assert "does not seem to hold" in complaint(tmp_path, INPUT, path)
    assert tensors(tmp_path, quantised, path)["input_0"].tobytes() == path.read_bytes()
    made = tensors(tmp_path, INPUT, path, "--prepare", "dtype=uint8", "--mean", "128", "--std", "2")
    np.testing.assert_array_equal(made["input_0"], pixels(8, 4, 4, 3) / 2 - 64)

    SAMPLES.tofile(path)
    assert "does not seem to hold" in complaint(tmp_path, quantised, path)
    made = tensors(tmp_path, quantised, path, "--prepare", "dtype=float32")
    np.testing.assert_array_equal(made["input_0"], np.round(SAMPLES * 32).clip(-128, 127))
    path.write_bytes(path.read_bytes()[:-4])
    assert "has 2300 bytes, but a sample" in complaint(tmp_path, INPUT, path)


def classes_of(tmp_path, names, graph, *flags):
    """The class that each sub-folder is given."""
    folder = fill(tmp_path / "d", [f"{name}/a.npy" for name in names], np.zeros((len(names), 1), np.float32))
    made = tensors(tmp_path, graph, folder, *flags)
    if "labels" not in made:
        return None
    found = dict(zip(made["files"], made["labels"], strict=True))
    return [found[f"{name}/a.npy".encode()] for name in names]


def scores(count, operator="softmax"):
    return f"%x = input f32[1,1]\n%wide = tile %x, [1,{count}]\n%y = {operator} %wide\noutput %y\n"


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["dog", "cat", "Fox"], scores(3), [2, 1, 0]),
        (["c10", "c9"], scores(2), [0, 1]),
        (["dog", "cat"], scores(3), None),
        (["10", "2", "007"], scores(12), [10, 2, 7]),
        (["1", "2"], scores(100, "neg"), None),
        (["1", "2", "3"], scores(3), [0, 1, 2]),
        ([str(number) for number in range(1, 11)], scores(10), None),
        (["train", "test"], scores(2), None),
        (["train/0", "test/1"], scores(2), [0, 1]),
        (["cat/day", "dog/night"], scores(2), None),
    ],
)
def test_sub_folders_give_classes_only_by_a_sure_rule(tmp_path, names, text, expected):
    assert classes_of(tmp_path, names, model(tmp_path, "m", text)) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [(["n02", "Tabby_cat", "zebra"], [1, 1, 0]), (["crane"], None), (["zebra", "a", "b", "c"], None)],
)
def test_the_attached_list_comes_before_sorted_order(tmp_path, names, expected):
    listed = {"associated_files": [{"name": "names.txt", "type": "TENSOR_AXIS_LABELS"}]}
    attached = {"names.txt": "\ufeff0 zebra\r\nn02 tabby, tabby cat\r\ncrane\r\ncrane\r\n"}
    assert classes_of(tmp_path, names, described(tmp_path, scores(4), [{}], [listed], attached)) == expected


def test_the_user_can_list_the_classes_or_name_the_rule(tmp_path):
    names, source = [str(number) for number in range(11)], model(tmp_path, "m", scores(11))
    assert classes_of(tmp_path, names, source, "--prepare", "classes=sorted") == [0, 1, *range(3, 11), 2]
    assert classes_of(tmp_path, names, source, "--prepare", "classes=none") is None
    assert "labels.txt" in complaint(tmp_path, source, tmp_path / "d", "--prepare", "classes=names")
    (tmp_path / "d/labels.txt").write_text("\n".join(reversed(names)))
    assert classes_of(tmp_path, names, source) == list(range(10, -1, -1))


def test_a_floor_on_accuracy_uses_them(tmp_path):
    source = model(tmp_path, "m", "%x = input f32[1,2]\n%y = softmax %x\noutput %y\n")
    names = [f"{name}/{number}.npy" for name in ("cat", "dog") for number in range(3)]
    for order, status in (([0, 1], 0), ([1, 0], 4)):
        folder = fill(tmp_path / "d", names, np.eye(2, dtype=np.float32)[order].repeat(3, axis=0))
        settings = [f"calibration={folder}", f"verify.data={folder}", "verify.min_accuracy=0.9"]
        flags = [f"--set={setting}" for setting in settings]
        run_tflpipe("run", "int8", source, "-o", tmp_path / f"{status}.tflite", *flags, status=status)
