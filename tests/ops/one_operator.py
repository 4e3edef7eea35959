"""Models of one operator, and the check that the evaluator computes what TensorFlow does on them."""

from dataclasses import dataclass

import numpy as np
from judge import Net, Type, in_child, interpreter, invoke, mismatches, run_evaluator, sample

QUANTIZED = ("int8", "uint8", "int16")


@dataclass
class Given:
    """A graph input with chosen values."""

    values: np.ndarray
    quant: tuple | None = None


def quant(dtype, scale, zero_point=0):
    """Parameters that cover the same real range in each type, from those of int8. None for other types."""
    return {"int8": (scale, zero_point), "uint8": (scale, zero_point + 128), "int16": (scale / 256, 0)}.get(dtype)


def data(dtype, *shape, scale=0.05, zero_point=-3):
    """A graph input with seeded values; with no shape, a result."""
    return Type(dtype, shape, quant(dtype, scale, zero_point))


def integers(dtype, *shape, low=-20, high=20):
    return Given(np.random.default_rng([*shape, high]).integers(low, high, shape).astype(dtype))


class Case:
    """An operand is a Type, a Given, or a constant's values. Results need no shapes, as both sides infer them.
    `steps` is how far integers may differ, where TFLite Micro and LiteRT themselves do."""

    def __init__(self, kind, operands, result, steps=0, kernels=None, **options):
        self.kind, self.operands, self.result, self.options = kind, operands, result, options
        self.steps, self.kernels = steps, kernels

    def __repr__(self):
        shown = [f"{x.values.dtype}{list(x.values.shape)}" if isinstance(x, Given) else x for x in self.operands]
        return f"{self.kind} {shown} {self.options} -> {self.result}"

    def build(self, path):
        """The model's path and its inputs."""
        net, rng, tensors, inputs = Net(), np.random.default_rng(0), [], []
        for operand in self.operands:
            if isinstance(operand, Type):
                operand = Given(sample(operand.dtype, operand.shape, rng), operand.quant)
            if isinstance(operand, Given):
                tensors.append(net.input(operand.values.dtype.name, operand.values.shape, operand.quant))
                inputs.append(operand.values)
            else:
                tensors.append(net.constant(operand))
        results = self.result if isinstance(self.result, list) else [self.result]
        version = 2 if self.kind == "BROADCAST_TO" else 1
        net.output(*net.op(self.kind, tensors, results, version=version, **self.options))
        return net.save(path), inputs


def judge_each(cases, models):
    results = []
    for case, (path, inputs) in zip(cases, models, strict=True):
        try:
            results.append(invoke(interpreter(path, case.kernels), inputs))
        except (RuntimeError, ValueError) as error:
            results.append(f"TensorFlow refuses it: {error}")
    return results


def check_cases(cases, folder):
    cases = list(cases)
    models = [case.build(folder / f"{index}.tflite") for index, case in enumerate(cases)]
    problems = []
    for case, (path, inputs), expected in zip(cases, models, in_child(judge_each, cases, models), strict=True):
        try:
            assert not isinstance(expected, str), expected
            found = mismatches(expected, run_evaluator(path, inputs), steps=case.steps, tolerance=1e-5)
        except AssertionError as error:
            found = [str(error)]
        problems += [f"{path.name}: {case}: {problem}" for problem in found]
    assert cases and not problems, "\n".join(problems)
