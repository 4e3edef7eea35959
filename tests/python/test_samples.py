"""Samples in the forms in which scripts hold them, against the same samples in a file."""

from pathlib import Path

import numpy as np
import pytest
import tflpipe
from harness import run_report
from PIL import Image

from python.models import SAMPLES, dense, timeless

pytestmark = pytest.mark.filterwarnings("error:.*of one shape")

TWO_INPUTS = "%a = input f32[1,8]\n%b = input f32[1,8]\n%t = tanh %a\n%y = sub %t, %b\noutput %y\n"
LABELS = dense(SAMPLES).argmax(1)


def from_program(model, *settings, **arrays):
    np.savez("samples.npz", **arrays)
    words = [word for setting in ("calibration=samples.npz", *settings) for word in ("--set", setting)]
    return run_report("int8", model, *words), Path("out/model.tflite").read_bytes()


class Indexed:
    """As the datasets of PyTorch and Keras are."""

    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index % len(self.items)]


class Endless(Indexed):
    """As Keras's iterators over pictures are."""

    def __iter__(self):
        return self

    def __next__(self):
        return self.items[0]


def reusing_its_buffer():
    buffer = np.empty((1, 8), np.float32)
    for sample in SAMPLES:
        buffer[:] = sample
        yield [buffer]


def test_each_form_of_data_gives_the_programs_bytes(model):
    _, expected = from_program(model, "io=int8", x=SAMPLES)
    forms = [
        SAMPLES,
        SAMPLES.astype(">f8"),
        np.asfortranarray(SAMPLES),
        {"x": SAMPLES},
        list(SAMPLES),
        SAMPLES.tolist(),
        [SAMPLES[:25], SAMPLES[25:]],
        reusing_its_buffer,
        reusing_its_buffer(),
        ({"x": row} for row in SAMPLES),
        Indexed(SAMPLES),
        Endless([SAMPLES[:25], SAMPLES[25:]]),
        [(SAMPLES, {"mask": SAMPLES, "count": LABELS})],
        [(SAMPLES, (SAMPLES, LABELS))],
        "samples.npz",
        Path("samples.npz"),
    ]
    for number, data in enumerate(forms):
        assert tflpipe.run("int8", model, calibration=data, io="int8").model == expected, number
    file = model.read_bytes()
    for source in (str(model), file, bytearray(file), memoryview(file), tflpipe.load(model)):
        assert tflpipe.run("int8", source, calibration=SAMPLES, io=np.int8).model == expected


def test_samples_of_two_inputs():
    tflpipe.parse(TWO_INPUTS).save("model.tflite")
    a, b = SAMPLES, 5 * SAMPLES[::-1]
    _, expected = from_program("model.tflite", a=a, b=b)
    for data in (
        [a, b],
        (a, b),
        zip(a, b, strict=True),
        ([x[None], y[None]] for x, y in zip(a, b, strict=True)),
    ):
        with pytest.warns(tflpipe.PipelineWarning, match=r"by position to the inputs \['a', 'b'\]"):
            assert tflpipe.run("int8", "model.tflite", calibration=data).model == expected
    assert tflpipe.run("int8", "model.tflite", calibration={"b": b, "a": a}).model == expected


def test_labels_come_as_keras_has_them(model):
    report, _ = from_program(model, "min_accuracy=0.8", x=SAMPLES, labels=LABELS)
    batches = [(SAMPLES[at : at + 20], LABELS[at : at + 20]) for at in range(0, 60, 20)]
    whole = [(SAMPLES, LABELS), (SAMPLES, np.eye(4)[LABELS]), {"x": SAMPLES, "labels": LABELS}]
    whole += [
        (SAMPLES, list(LABELS)),
        {"image": SAMPLES, "label": LABELS},
        zip(SAMPLES, np.eye(4)[LABELS], strict=True),
    ]
    for data in (*whole, batches, map(list, batches)):
        result = tflpipe.run("int8", model, calibration=data, min_accuracy=0.8)
        assert timeless(result.report["steps"]) == timeless(report["steps"])


def test_targets_that_are_no_classes_are_left_out(model):
    expected = timeless(tflpipe.run("int8", model, calibration=SAMPLES).report)
    for targets in (dense(SAMPLES), dense(SAMPLES)[:, 0], SAMPLES):
        assert timeless(tflpipe.run("int8", model, calibration=(SAMPLES, targets)).report) == expected


def test_whole_amounts_are_no_classes_for_a_model_that_gives_one_value():
    model = tflpipe.parse("%x = input f32[1,8]\n%y = fully_connected %x, f32[1,8], _\noutput %y")
    assert "accuracy" not in str(tflpipe.run("int8", model, calibration=(SAMPLES, np.arange(18, 78))))
    assert "accuracy" in str(tflpipe.run("int8", model, calibration=(SAMPLES, LABELS % 2)))


def test_a_signatures_names_are_not_taken_for_positions():
    """As Keras has them."""
    tflpipe.parse(TWO_INPUTS + 'signature "serve" inputs(input_1=%a, input_2=%b) outputs(y=%y)').save("model.tflite")
    a, b = SAMPLES, 5 * SAMPLES[::-1]
    _, expected = from_program("model.tflite", a=a, b=b)
    pairs = (("serve", {"input_1": x, "input_2": y}) for x, y in zip(a, b, strict=True))
    for data in ({"input_1": a, "input_2": b}, pairs):
        assert tflpipe.run("int8", "model.tflite", calibration=data).model == expected


def test_a_second_array_that_could_be_samples_is_not_left_out_in_silence(model):
    a, b = SAMPLES[:30], SAMPLES[30:]
    with pytest.warns(tflpipe.PipelineWarning, match="taken for targets") as caught:
        assert tflpipe.run("int8", model, calibration=(a, b)).model == from_program(model, x=a)[1]
    assert caught[0].filename == __file__
    assert tflpipe.run("int8", model, calibration=[a, b]).model == from_program(model, x=SAMPLES)[1]


def test_a_signatures_batches_may_differ_in_size():
    text = '%x = input f32[1,8]\n%y = tanh %x\noutput %y\nsignature "serve" inputs(row=%x) outputs(y=%y)'
    tflpipe.parse(text).save("model.tflite")
    pairs = [("serve", {"row": batch}) for batch in (SAMPLES[:32], SAMPLES[32:])]
    assert tflpipe.run("int8", "model.tflite", calibration=pairs).model == from_program("model.tflite", x=SAMPLES)[1]


def test_a_list_of_files_is_read_as_their_folder_would_be():
    model = tflpipe.parse("%x = input f32[1,4,4,3]\n%y = tanh %x\noutput %y")
    Path("photos").mkdir()
    files = [Path(f"photos/{number}.png") for number in range(12)]
    for number, file in enumerate(files):
        Image.fromarray(np.random.default_rng(number).integers(0, 20 * number + 9, (6, 6, 3), np.uint8)).save(file)
    quantised = lambda data: tflpipe.run("int8", model, calibration=data, mean=0, std=255).model  # noqa: E731
    assert quantised(files) == quantised(map(str, files)) == quantised("photos") != quantised(files[:6])
    with pytest.raises(tflpipe.UsageError, match="'photos/lost.png' is no file"):
        quantised([*files, "photos/lost.png"])
