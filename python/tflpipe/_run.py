"""`run`: a pipeline on one model."""

import hashlib
import json
import math
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, SupportsFloat

import numpy as np

from ._errors import CheckError, PipelineWarning, UsageError, error_for, in_python_words
from ._message import Message
from ._model import Contents, FilePath, Model, load, path_bytes, source_of
from ._pass_runner import PassRunner
from ._passes import Pass
from ._program import program
from ._progress import ProgressLine
from ._result import Result
from ._samples import SampleWriter, is_array

Pipeline = FilePath | Pass | Sequence[str | Pass] | Mapping[str, Any]


def run(
    pipeline: Pipeline,
    model: FilePath | Contents | Model,
    *,
    metric: Callable[[Model], SupportsFloat] | None = None,
    options: Mapping[str, object] | None = None,
    plugins: FilePath | Pass | Iterable[FilePath | Pass] = (),
    verify: Literal["builtin", "litert", "off"] = "builtin",
    progress: Callable[[str, int, int], object] | bool | None = None,
    stem: str | None = None,
    jobs: int | None = None,
    explain: bool = False,
    **params: object,
) -> Result:
    """Runs a pipeline on a model, and verifies each step. Nothing is written until `Result.save`.

    Args:
        pipeline: A shipped pipeline's name, a pipeline file, its contents as a dict, a Pass, or a list of passes.
        model: A path, the bytes of a .tflite file, or a Model.
        metric: Scores a model; higher is better. With it, the param `min_score` is the floor of that score.
        options: What `--set` takes: `{"quantize.weights": "int4", "verify.data": samples}`.
        plugins: Passes, plugin files or folders that the pipeline names.
        verify: As `--verify`.
        progress: A function of `(activity, done, total)`, or whether to show a line; by default, where someone watches.
        stem: The name of the products; by default the model file's, or "model".
        jobs: How many threads to use; by default one a core.
        explain: Also report why rewrites declined.
        params: The pipeline's params, such as `calibration=samples`; or the options of a lone pass.

    Raises:
        UsageError, ModelError, CheckError, Error: Where the program would exit with 2, 3, 4 or 1.
    """
    if verify not in ("builtin", "litert", "off"):
        raise UsageError("verify is 'builtin', 'litert' or 'off'; its settings go as options={'verify.data': ...}")
    if jobs is not None and jobs not in range(1, 4097):
        raise UsageError(f"jobs must be from 1 to 4096, not {jobs}")
    if stem is not None and (not stem or "/" in stem or "\0" in stem):
        raise UsageError(f"stem must be the name of a file, not {stem!r}")
    source = source_of(model)
    scorer = None if metric is None else _Scorer(metric, params.pop("min_score", None))
    plugins = [plugins] if isinstance(plugins, str | os.PathLike | Pass) else list(plugins)
    passes = [plugin for plugin in plugins if isinstance(plugin, Pass)]
    steps = _steps_of(pipeline, passes)
    if len(steps.get("steps", ())) == 1:
        params = {f"{steps['steps'][0].decode()}.{name}": value for name, value in params.items()}

    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="tflpipe-"))
        samples = SampleWriter(Path(scratch), lambda: load(model))
        settings = {**params, **(options or {})}
        request = {
            "call": "run",
            **steps,
            "set": [_setting(name, value, samples) for name, value in settings.items()],
            "plugins": [path_bytes(plugin) for plugin in plugins if not isinstance(plugin, Pass)],
            "passes": [each._describe() for each in dict.fromkeys(passes)],
            "input": source.get("path", os.fsencode(f"{stem or 'model'}.tflite")),
            "model": source.get("file"),
            "metric": scorer and scorer.description,
            "verify": verify,
            "stem": stem and os.fsencode(stem),
            "jobs": jobs and int(jobs),
            "explain": bool(explain),
        }
        for guess in sorted(samples.guesses):
            warnings.warn(guess, PipelineWarning, stacklevel=2)
        if progress is True or (progress is None and ProgressLine.is_watched()):
            progress = ProgressLine()
            stack.callback(progress.clear)
        outcome, cause = _converse(request, passes, scorer, progress or None, scratch)

    report = json.loads(outcome["report"])
    for warning in report["warnings"]:
        warnings.warn(in_python_words(warning), PipelineWarning, stacklevel=2)
    if report["exit_status"] != 0:
        error = error_for(report["exit_status"], report["error"], report)
        if isinstance(error, CheckError) and (case := dict(outcome["products"]).get(".failure.case")):
            error.case = case.decode()
        raise error from cause
    read = [os.path.abspath(path) for path in [*outcome["read"], *filter(None, [source.get("path")])]]
    # A model from memory has no place, so it is given one where no file can be.
    place = read[-1] if "path" in source and stem is None else os.path.join(b"/dev/null", outcome["stem"] + b".tflite")
    return Result(outcome, place, read)


class _Scorer:
    """The user's metric. It may be slow, so it sees no model twice."""

    def __init__(self, metric: Callable[[Model], SupportsFloat], floor: Any) -> None:
        if not callable(metric):
            raise UsageError("metric is a function that takes a tflpipe.Model; for a built-in one, see the param task")
        if isinstance(floor, str):
            floor = float(floor.removesuffix("%")) / (100 if floor.endswith("%") else 1)
        name = getattr(metric, "__name__", "").strip("<>").replace("lambda", "") or "score"
        self.description = {"name": name, "floor": None if floor is None else float(floor)}
        self._metric = metric
        self._scores: dict[bytes, float] = {}

    def score(self, file: bytes) -> float:
        key = hashlib.sha256(file).digest()
        if key not in self._scores:
            score: Any = self._metric(load(file))
            if not hasattr(score, "__float__") or math.prod(getattr(score, "shape", ())) != 1:
                raise TypeError(f"the metric must return one number, not {score!r:.60}")
            self._scores[key] = float(score.item() if isinstance(score, np.ndarray) else score)
        return self._scores[key]


def _converse(
    request: Message,
    passes: list[Pass],
    scorer: _Scorer | None,
    progress: Callable[[str, int, int], object] | None,
    scratch: str,
) -> tuple[Message, BaseException | None]:
    """What the engine made of the request, and what a pass has raised. The user's functions run on this thread."""
    with program(TMPDIR=scratch) as channel:
        runner = PassRunner(channel, passes)

        def answer(call: Message) -> Message:
            if call["call"] == "metric" and scorer:
                # As text, since JSON has no infinity, which a ratio gives for the original itself.
                return {"result": repr(scorer.score(call["model"]))}
            if call["call"] != "progress":
                return runner.answer(call)
            if progress:
                progress(call["activity"], call["done"], call["total"])
            return {"result": None}

        outcome: Message = channel.call(request, answer)
    # Samples are named as the user knows them, and the report is the same in each run.
    for text in ("report", "summary"):
        outcome[text] = outcome[text].replace(json.dumps(scratch + "/")[1:-1], "")
    return outcome, runner.failure


def _steps_of(pipeline: Pipeline, passes: list[Pass]) -> Message:
    """The pipeline as the engine takes it. Any Pass in it is added to `passes`."""

    def named(step: object) -> object:
        if isinstance(step, Pass):
            passes.append(step)
            return step.name
        return _plain(step)

    if isinstance(pipeline, str | os.PathLike):
        if os.fspath(pipeline).lower().endswith(".tflite"):
            raise UsageError('name a pipeline and then a model, as in tflpipe.run("optimize", "model.tflite")')
        return {"pipeline": path_bytes(pipeline)}
    if isinstance(pipeline, Mapping):
        return {"yaml": json.dumps(dict(pipeline), default=named, ensure_ascii=False)}
    steps = [pipeline] if isinstance(pipeline, Pass) else pipeline
    if not isinstance(steps, list | tuple) or not all(isinstance(step, str | Pass) for step in steps):
        raise TypeError("the first argument is a pipeline's name, file or dict, a Pass, or a list of passes")
    return {"steps": [(step if isinstance(step, str) else str(named(step))).encode() for step in steps]}


def _setting(name: str, value: object, samples: SampleWriter) -> bytes:
    """As `--set` takes it."""
    value = getattr(value, "as_numpy_dtype", value)  # Such as tf.int8.
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        value = np.dtype(value).name
    if value is not None and not isinstance(value, str | os.PathLike) and _holds_samples(name, value):
        value = samples.write(name, value)
    if not isinstance(value, str | os.PathLike):
        value = json.dumps(value, default=_plain, ensure_ascii=False)
    return os.fsencode(name) + b"=" + os.fsencode(value)


def _holds_samples(name: str, value: Any) -> bool:
    if name.rpartition(".")[2] in ("calibration", "data"):
        return not isinstance(value, bool)
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        return any(_holds_samples("", item) for item in items)
    return callable(value) or isinstance(value, Iterator) or (is_array(value) and np.ndim(value) > 1)


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if is_array(value):
        return np.asarray(value).tolist()
    raise UsageError(f"a param or option cannot be a {type(value).__name__}")
