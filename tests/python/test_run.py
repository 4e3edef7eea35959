"""`tflpipe.run` against the command line, and what it does with data, errors and interrupts."""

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

from python.models import SAMPLES, dense, timeless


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


def test_what_save_would_pass_over_cannot_be_set(model):
    result = tflpipe.run("micro", model)
    with pytest.raises(AttributeError):
        result.model = b""
    with pytest.raises(TypeError):
        result.products[".h"] = b""
    assert pickle.loads(pickle.dumps(result)).products == result.products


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
    with pytest.raises(tflpipe.UsageError, match=r"is a pass: run\(\['strip'\], model\)"):
        tflpipe.run("strip", model)
    with pytest.raises(tflpipe.UsageError, match="gave no samples"):
        tflpipe.run("int8", model, calibration=iter([]))


def test_advice_can_be_pasted_into_the_call():
    model = tflpipe.parse("%x = input f32[1,4,4,3]\n%y = tanh %x\noutput %y")
    pixels = np.arange(240, dtype=np.uint8).reshape(5, 4, 4, 3)
    with pytest.raises(tflpipe.UsageError) as caught:
        tflpipe.run("int8", model, calibration=pixels)
    choices = [eval(f"dict({line}\n)") for line in str(caught.value).splitlines() if "#" in line]
    assert {"mean": 127.5, "std": 127.5} in choices and len(choices) == 4
    for choice in choices:
        tflpipe.run("int8", model, calibration=pixels, **choice)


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
    for no_score in (None, [0.1, 0.9], np.ones(3), "0.9"):
        with pytest.raises(TypeError, match="must return one number"):
            tflpipe.run("optimize", model, metric=lambda _, score=no_score: score)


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


def test_the_version_is_the_programs():
    assert run_tflpipe("--version").stdout.split()[1] == tflpipe.__version__
