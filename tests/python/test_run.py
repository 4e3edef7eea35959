"""`tflpipe.run` against the command line, and what it does with data, errors and interrupts."""

import html
import json
import os
import pickle
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import tflpipe
from harness import run_report, run_tflpipe

from python.models import DENSE, SAMPLES, dense

TWO_INPUTS = "%a = input f32[1,8]\n%b = input f32[1,8]\n%t = tanh %a\n%y = sub %t, %b\noutput %y\n"
LABELS = dense(SAMPLES).argmax(1)


@pytest.fixture
def model():
    tflpipe.parse(DENSE).save("model.tflite")
    return Path("model.tflite")


def from_program(model, *settings, **arrays):
    np.savez("samples.npz", **arrays)
    words = [word for setting in ("calibration=samples.npz", *settings) for word in ("--set", setting)]
    return run_report("int8", model, *words), Path("out/model.tflite").read_bytes()


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(item) for key, item in value.items() if key != "ms"}
    return list(map(timeless, value)) if isinstance(value, list) else value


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
        "samples.npz",
        Path("samples.npz"),
    ]
    for number, data in enumerate(forms):
        assert tflpipe.run("int8", model, calibration=data, io="int8").model == expected, number
    for source in (str(model), model.read_bytes(), bytearray(model.read_bytes()), tflpipe.load(model)):
        assert tflpipe.run("int8", source, calibration=SAMPLES, io="int8").model == expected


def test_samples_of_two_inputs():
    tflpipe.parse(TWO_INPUTS).save("model.tflite")
    a, b = SAMPLES, 5 * SAMPLES[::-1]
    _, expected = from_program("model.tflite", a=a, b=b)
    for data in (
        [a, b],
        (a, b),
        {"b": b, "a": a},
        zip(a, b, strict=True),
        ([x[None], y[None]] for x, y in zip(a, b, strict=True)),
    ):
        assert tflpipe.run("int8", "model.tflite", calibration=data).model == expected


def test_labels_come_as_keras_has_them(model):
    report, _ = from_program(model, "min_accuracy=0.8", x=SAMPLES, labels=LABELS)
    batches = [(SAMPLES[at : at + 20], LABELS[at : at + 20]) for at in range(0, 60, 20)]
    for data in ((SAMPLES, LABELS), (SAMPLES, np.eye(4)[LABELS]), batches, {"x": SAMPLES, "labels": LABELS}):
        result = tflpipe.run("int8", model, calibration=data, min_accuracy=0.8)
        assert timeless(result.report["steps"]) == timeless(report["steps"])


def test_targets_that_are_no_classes_are_left_out(model):
    expected = timeless(tflpipe.run("int8", model, calibration=SAMPLES).report)
    for targets in (dense(SAMPLES), dense(SAMPLES)[:, 0], 100 * SAMPLES):
        assert timeless(tflpipe.run("int8", model, calibration=(SAMPLES, targets)).report) == expected


def test_a_signatures_names_are_not_taken_for_positions():
    """As Keras has them."""
    tflpipe.parse(TWO_INPUTS + 'signature "serve" inputs(input_1=%a, input_2=%b) outputs(y=%y)').save("model.tflite")
    a, b = SAMPLES, 5 * SAMPLES[::-1]
    _, expected = from_program("model.tflite", a=a, b=b)
    pairs = (("serve", {"input_1": x, "input_2": y}) for x, y in zip(a, b, strict=True))
    for data in ({"input_1": a, "input_2": b}, pairs):
        assert tflpipe.run("int8", "model.tflite", calibration=data).model == expected


def test_what_is_saved_is_what_the_program_writes(model):
    report = run_report("micro", model, "--set", "ram=64KiB", "-o", "firmware")
    written = {path: path.read_bytes() for path in Path("firmware").iterdir() if path.suffix != ".json"}
    Path("firmware").rename("theirs")
    result = tflpipe.run("micro", model, ram="64KiB")
    assert result.products[".h"] == written[Path("firmware/model.h")]
    assert not Path("firmware").exists()
    assert set(result.save("firmware")) == set(Path("firmware").iterdir())
    assert all(path.read_bytes() == contents for path, contents in written.items())
    assert timeless(result.report) == timeless(report) == timeless(json.loads(Path(report["products"][-2]).read_text()))


def test_saving_spares_the_input_unless_it_is_named(model):
    original = model.read_bytes()
    result = tflpipe.run("float16", model)
    with pytest.raises(tflpipe.UsageError, match="overwrite"):
        result.save(".")
    assert model.read_bytes() == original
    result.save(model)
    assert model.read_bytes() == result.model != original
    assert Path("net.tflite") in tflpipe.run("copy", original, stem="net").save(".")


def test_products_that_name_each_other_are_not_renamed(model):
    @tflpipe.model_pass()
    def sources(context):
        context.add_product(".c", f'#include "{context.stem}.h"')
        context.add_product(".h", "")

    with pytest.raises(tflpipe.UsageError, match="stem='other'"):
        tflpipe.run(sources, model).save("other.c")
    assert Path("other.h") in tflpipe.run(sources, model, stem="other").save("other.c")


def test_each_exit_status_is_an_exception_with_the_report(model):
    failures = [
        (tflpipe.UsageError, "int8", model, {"calibration": SAMPLES[:, :5]}, r"^quantize: .* calibration.npz has the"),
        (tflpipe.ModelError, "optimize", b"no model at all", {}, "not a .tflite model"),
        (tflpipe.CheckError, "micro", model, {"ram": 16}, "16"),
    ]
    for status, (kind, pipeline, source, params, message) in enumerate(failures, 2):
        with pytest.raises(kind, match=message) as caught:
            tflpipe.run(pipeline, source, **params)
        copy = pickle.loads(pickle.dumps(caught.value))
        assert copy.exit_status == copy.report["exit_status"] == status
        assert copy.report["error"].replace("--set ", "") == str(copy)
    with pytest.raises(tflpipe.UsageError, match="did you mean 'calibration'"):
        tflpipe.run("int8", model, calibraton=SAMPLES)
    with pytest.raises(tflpipe.UsageError, match="give it with calibration="):
        tflpipe.run("int8", model)
    with pytest.raises(tflpipe.UsageError, match="gave no samples"):
        tflpipe.run("int8", model, calibration=iter([]))


def closeness(model):
    """Minus the largest error against NumPy."""
    return -np.abs(model.predict(SAMPLES) - dense(SAMPLES)).max()


def test_a_function_is_the_metric_of_a_floor(model):
    plain = tflpipe.run("int8", model, calibration=SAMPLES, metric=closeness)
    reached = plain.report["verification"]["metric"]["after"]
    assert reached == closeness(tflpipe.load(plain.model)) < 0

    floor = 0.9 * reached
    result = tflpipe.run("int8", model, calibration=SAMPLES, metric=closeness, min_score=floor)
    assert closeness(tflpipe.load(result.model)) >= floor
    assert "int8" in {tensor.dtype for tensor in tflpipe.load(result.model).graph.tensors}
    assert result.report["verification"]["status"] == "passed"
    assert "closeness" in str(result)

    with pytest.raises(tflpipe.CheckError, match="out of reach.*closeness"):
        tflpipe.run("int8", model, calibration=SAMPLES, metric=closeness, min_score=1)
    with pytest.raises(tflpipe.CheckError, match="the floor is 1") as caught:
        tflpipe.run("optimize", model, metric=closeness, min_score=1)
    assert caught.value.report["verification"]["status"] == "failed"
    assert "score inf" in tflpipe.run("optimize", model, metric=lambda _: np.inf, min_score="95%").html()
    with pytest.raises(tflpipe.CheckError, match="score nan"):
        tflpipe.run("optimize", model, metric=lambda _: np.nan, min_score=0)
    with pytest.raises(ZeroDivisionError):
        tflpipe.run("optimize", model, metric=lambda _: 1 / 0)


def children():
    return Path(f"/proc/self/task/{threading.get_native_id()}/children").read_text().split()


def test_ctrl_c_ends_the_run_and_leaves_nothing(model, tmp_path, monkeypatch, request):
    # A shell has its background jobs ignore the signal.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = children()
    Path("slow.py").write_text(f"import os, signal, time\nos.kill({os.getpid()}, signal.SIGINT)\ntime.sleep(60)\n")
    with pytest.raises(KeyboardInterrupt):
        tflpipe.run("int8", model, calibration=SAMPLES, plugins=["slow.py"])
    assert children() == before
    assert not list(tmp_path.glob("tflpipe-*"))


def test_an_engine_that_dies_is_an_exception(model):
    before = children()

    def kill_engine(*_):
        (engine,) = set(children()) - set(before)
        os.kill(int(engine), signal.SIGKILL)

    with pytest.raises(tflpipe.Error, match="Killed"):
        tflpipe.run("optimize", model, progress=kill_engine)


def test_runs_on_two_threads_overlap(model):
    meeting = threading.Barrier(2, timeout=120)
    results = []
    work = lambda: results.append(tflpipe.run("copy", model, metric=lambda _: meeting.wait()).model)  # noqa: E731
    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [model.read_bytes()] * 2


def test_progress_comes_on_the_calling_thread(model, capsys):
    seen = []
    tflpipe.run(
        "int8", model, calibration=SAMPLES, progress=lambda *state: seen.append((threading.get_ident(), *state))
    )
    assert {thread for thread, *_ in seen} == {threading.get_ident()}
    assert ("quantize", 0, 0) in [tuple(state) for _, *state in seen]
    assert any(0 < done == total for *_, done, total in seen)
    assert capsys.readouterr().err == ""
    tflpipe.run("optimize", model, progress=True)
    assert "tflpipe: optimize" in capsys.readouterr().err


def test_a_notebook_gets_the_page_and_names_stay_text():
    model = tflpipe.parse(DENSE)
    model.graph.inputs[0].name = '"><script>alert(1)</script>'
    result = tflpipe.run("optimize", model)
    frame = result._repr_html_()
    page = html.unescape(frame.split('srcdoc="')[1].removesuffix('"></iframe>'))
    assert page == result.html()
    assert "&lt;script&gt;alert(1)" in page and "<script>alert" not in page + frame


def test_the_version_is_the_programs():
    assert run_tflpipe("--version").stdout.split()[1] == tflpipe.__version__
