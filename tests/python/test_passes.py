"""Passes that are functions of the calling script."""

import inspect
import re
import threading
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
import tflpipe

from python.models import DENSE, FIRST, SAMPLES, SQUARES, dense


@tflpipe.rewrite("MUL")
def squares(op, kind: str = "SQUARE"):
    if op.inputs[0] == op.inputs[1]:
        op.replace_with(op.graph.add_op(kind, op.inputs[:1]).output)


def kinds(result):
    return [op.kind for op in tflpipe.load(result.model).graph.ops]


def test_a_rewrite_is_applied_and_verified():
    result = tflpipe.run(squares, tflpipe.parse(SQUARES))
    assert kinds(result) == ["SQUARE", "TANH"]
    assert result.report["steps"][0]["rewrites"] == {"squares": 1}
    assert result.report["verification"]["status"] == "passed"


def test_each_way_to_name_a_pass():
    model = tflpipe.parse(SQUARES)
    Path("mine.yaml").write_text("steps: [squares]")
    for pipeline, plugins in (
        (["strip", squares], []),
        ({"steps": [{"repeat": [squares]}]}, []),
        ("mine.yaml", [squares]),
    ):
        assert kinds(tflpipe.run(pipeline, model, plugins=plugins)) == ["SQUARE", "TANH"]


def test_wrong_passes_are_caught():
    @tflpipe.model_pass(fidelity="close")
    def nudge(context):
        weights = context.model.graph.tensor("first")
        weights.value = 1.01 * weights.value

    @tflpipe.rewrite("FULLY_CONNECTED")
    def unfuse(op):
        op.set_options(fused_activation_function="NONE")

    @tflpipe.model_pass()
    def cut(context):
        context.model.graph.outputs = [context.model.graph.tensor("hidden")]

    for wrong, text, options in (
        (squares, SQUARES, {"kind": "ABS"}),
        (nudge, DENSE, {}),
        (unfuse, DENSE, {}),
        (cut, DENSE, {}),
    ):
        with pytest.raises(tflpipe.CheckError, match=f"verification failed after the pass {wrong.name}"):
            tflpipe.run(wrong, tflpipe.parse(text), **options)


def test_the_error_holds_the_case_that_shows_a_wrong_pass():
    @tflpipe.rewrite("MINIMUM")
    def drop(op):
        op.replace_with(op.inputs[0])

    with pytest.raises(tflpipe.CheckError, match="This error's `case` shows it") as caught:
        tflpipe.run(drop, tflpipe.parse("%x = input f32[4]\n%m = minimum %x, 50.0\n%y = neg %m\noutput %y"))
    assert "# pass: drop" in caught.value.case and "minimum" in caught.value.case


def test_a_pass_that_breaks_the_graph_or_never_settles_fails():
    @tflpipe.rewrite("FULLY_CONNECTED", fidelity="lossy")
    def misfit(op):
        if op.inputs[1].shape != (3, 3):
            op.set_input(1, np.ones((3, 3)))

    @tflpipe.rewrite("TANH")
    def restless(op):
        op.replace_with(op.graph.add_op("TANH", op.inputs).output)

    @tflpipe.rewrite("TANH")
    def hopeful(op):
        return op.inputs[0]

    @tflpipe.model_pass()
    def swap(context):
        context.model = tflpipe.parse(DENSE)

    for wrong, text, message in (
        (swap, SQUARES, "AttributeError"),
        (misfit, DENSE, "malformed"),
        (restless, SQUARES, "never settles"),
        (hopeful, SQUARES, "in place"),
    ):
        with pytest.raises(tflpipe.Error, match=message) as caught:
            tflpipe.run(wrong, tflpipe.parse(text))
        assert caught.value.exit_status == 1


def test_a_lossy_pass_is_measured_and_gated():
    @tflpipe.model_pass(fidelity="lossy")
    def prune(context, below=0.0):
        weights = context.model.graph.tensor("first")
        small = np.abs(weights.value) < below
        weights.value = np.where(small, 0, weights.value)
        context.report("zeros", small.sum())
        context.note("pruned")

    result = tflpipe.run(prune, tflpipe.parse(DENSE), below=0.1, options={"verify.data": SAMPLES})
    error = dense(SAMPLES, np.where(np.abs(FIRST) < 0.1, 0, FIRST)) - dense(SAMPLES)
    decibels = 10 * np.log10(np.sum(dense(SAMPLES) ** 2) / np.sum(error**2))
    assert result.report["verification"]["sqnr_db"] == pytest.approx(decibels, abs=0.01)
    assert result.report["steps"][0]["details"] == {"zeros": np.sum(np.abs(FIRST) < 0.1)}
    assert "prune: pruned" in str(result)
    with pytest.raises(tflpipe.CheckError, match=r"ruined.* options=\{'verify.min_sqnr_db': -?\d+\}$"):
        tflpipe.run(prune, tflpipe.parse(DENSE), below=2, options={"verify.data": SAMPLES})


def test_an_exception_names_its_line_and_is_the_cause():
    @tflpipe.rewrite()
    def faulty(op):
        np.stack([])

    line = inspect.currentframe().f_lineno - 2
    with pytest.raises(tflpipe.Error, match=re.escape(f"at MUL 's': {__file__}:{line}: ValueError")) as caught:
        tflpipe.run(faulty, tflpipe.parse(SQUARES))
    assert isinstance(caught.value.__cause__, ValueError)


def test_handles_work_only_in_their_pass_and_on_its_thread():
    kept, errors = [], []

    def read():
        with pytest.raises(tflpipe.Error) as caught:
            kept[0].kind  # noqa: B018
        errors.append(str(caught.value))

    @tflpipe.model_pass()
    def keep(context):
        kept.extend(context.model.graph.ops)
        thread = threading.Thread(target=read)
        thread.start()
        thread.join()

    @tflpipe.model_pass()
    def later(context):
        read()

    tflpipe.run([keep, later], tflpipe.parse(SQUARES))
    read()
    assert "thread" in errors[0] and errors[1:] == ["stale handle: it belongs to a pass that has ended"] * 2


def test_options_are_the_parameters():
    seen = []

    @tflpipe.model_pass()
    def probe(
        context,
        table: Path,
        sizes: list[int],
        mode: Literal["a", "b"] = "a",
        limit: Annotated[float | None, "Help"] = None,
    ):
        seen.append((table, sizes, mode, limit))
        context.warn("careful")

    model = tflpipe.parse(SQUARES)
    Path("a b.csv").touch()
    with pytest.warns(tflpipe.PipelineWarning, match="careful"):
        tflpipe.run(probe, model, table="a b.csv", sizes=np.arange(2), limit=1e-7)
    assert seen == [(Path("a b.csv").absolute(), [0, 1], "a", 1e-7)]
    for params, message in (
        ({"sizes": 1}, "needs the option 'table'"),
        ({"table": ".", "sizes": 1, "mode": "c"}, "one of a, b"),
    ):
        with pytest.raises(tflpipe.UsageError, match=message):
            tflpipe.run(probe, model, **params)


def test_combined_rewrites_decline_and_are_disabled_by_name():
    @tflpipe.rewrite("TANH", fidelity="close")
    def shy(op):
        raise tflpipe.Decline("not today")

    both = tflpipe.combine("both", squares, shy)
    (step,) = tflpipe.run(both, tflpipe.parse(SQUARES), explain=True, disable=["squares"]).report["steps"]
    assert (both.fidelity, step["changes"]) == ("close", 0)
    assert step["declined"] == [{"rewrite": "shy", "op": "TANH 'y'", "reason": "not today"}]
