"""Optimise, quantise and export .tflite models, with evidence that they still compute the same.

`run` applies a pipeline, `load` gives a model's graph, and `rewrite` and `model_pass` make passes of functions.
"""

from ._errors import CheckError, Decline, Error, ModelError, PipelineWarning, UsageError
from ._graph import Graph, Op, Quantization, Tensor
from ._installation import version as _version
from ._model import Model, Signature, load, parse
from ._passes import Pass, PassContext, combine, model_pass, rewrite
from ._result import Result
from ._run import run

__all__ = [
    "CheckError",
    "Decline",
    "Error",
    "Graph",
    "Model",
    "ModelError",
    "Op",
    "Pass",
    "PassContext",
    "PipelineWarning",
    "Quantization",
    "Result",
    "Signature",
    "Tensor",
    "UsageError",
    "combine",
    "load",
    "model_pass",
    "parse",
    "rewrite",
    "run",
]

__version__ = _version()
