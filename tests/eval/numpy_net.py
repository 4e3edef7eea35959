"""NumPy as a judge. A NumpyNet is built as a judge.Net is, but in the text form, and knows what it should compute."""

import judge
import numpy as np
import pytest
from eval.definitions import LAYERS
from eval.recurrent_definitions import RECURRENT_LAYERS
from judge import Net, Type


def type_text(type):
    text = f"{type.dtype}{[int(size) for size in type.shape]}"
    if not type.quant:
        return text
    scales, zero_point, axis = (*type.quant, 0)[:3]
    scales = np.atleast_1d(scales).astype(np.float32).tolist()
    return f"{text}<{scales[0]},{zero_point}>" if len(scales) == 1 else f"{text}<{scales},[{zero_point}],{axis}>"


def option_text(value):
    return value.upper() if isinstance(value, str) else str(value).lower()


def real_values(stored, type):
    """Plain integers, such as sizes, stay as they are."""
    if not type.quant:
        return stored.astype(float) if stored.dtype.kind == "f" else stored
    scales, zero_point, axis = (*type.quant, 0)[:3]
    scales = np.asarray(scales, np.float32).astype(float).reshape(-1, *[1] * (stored.ndim - 1 - axis))
    return (stored.astype(float) - zero_point) * scales


def mismatch(real, actual, type, steps, tolerance):
    """What is wrong, or None. An integer may be `steps` from the exact value, which is not rounded first."""
    if not type.quant or real.shape != actual.shape:
        return judge.mismatch(real.astype(type.dtype), actual, tolerance=tolerance)
    limits = np.iinfo(type.dtype)
    exact = np.clip(real / np.float32(type.quant[0]) + type.quant[1], limits.min, limits.max)
    apart = np.abs(exact - actual).max()
    return None if apart <= steps + 1e-3 and actual.dtype == type.dtype else f"{apart:.3g} steps apart"


class NumpyNet:
    def __init__(self):
        self.types, self.lines, self.inputs, self.outputs, self.operators = [], [], [], [], []
        self.reals = {None: None}

    def tensor(self, type, role=None, values=""):
        if role:
            self.lines.append(f"%{len(self.types)} = {role} {type_text(type)}{values}")
        self.types.append(type)
        return len(self.types) - 1

    def input(self, dtype, shape, quant=None):
        self.inputs.append(self.tensor(Type(dtype, shape, quant), "input"))
        return self.inputs[-1]

    def variable(self, dtype, shape, quant=None):
        self.reals[len(self.types)] = np.zeros(shape)
        return self.tensor(Type(dtype, shape, quant), "variable")

    def constant(self, values, dtype="int32", quant=None):
        stored = np.asarray(values).astype("int8" if dtype == "int4" else dtype)
        type = Type(dtype, stored.shape, quant)
        self.reals[len(self.types)] = real_values(stored, type)
        return self.tensor(type, "const", f"({','.join(map(str, stored.ravel().tolist()))})")

    def op(self, kind, inputs, result, *, intermediates=(), **options):
        def labels(tensors):
            return ", ".join("_" if tensor is None else f"%{tensor}" for tensor in tensors)

        types = result if isinstance(result, list) else [result]
        inner, outputs = [self.tensor(type, "tensor") for type in intermediates], list(map(self.tensor, types))
        line = f"{labels(outputs)} = {kind.lower()} {labels(inputs)}"
        line += f" {{{', '.join(f'{key}={option_text(value)}' for key, value in options.items())}}}" * bool(options)
        line += f" intermediates({labels(inner)})" * bool(inner)
        self.lines.append(f"{line} : {', '.join(map(type_text, types))}")
        self.operators.append((kind, inputs, outputs, options))
        return outputs if isinstance(result, list) else outputs[0]

    def output(self, *tensors):
        self.outputs += tensors
        self.lines += [f"output %{tensor}" for tensor in tensors]

    def sample_inputs(self, seed=0):
        rng = np.random.default_rng(seed)
        return [judge.sample(self.types[i].dtype, self.types[i].shape, rng) for i in self.inputs]

    def save(self, path):
        path = path.with_suffix(".tfltext")
        path.write_text("\n".join(self.lines))
        return path

    def call(self, inputs):
        """The real values of the outputs. State is kept for the next call."""
        self.reals |= {i: real_values(value, self.types[i]) for i, value in zip(self.inputs, inputs, strict=True)}
        for kind, operands, outputs, options in self.operators:
            results = (LAYERS | RECURRENT_LAYERS)[kind](*[self.reals[i] for i in operands], **options)
            self.reals |= zip(outputs, results if isinstance(results, list) else [results], strict=True)
        return [self.reals[i] for i in self.outputs]

    def problems(self, reals, actual, steps, tolerance=judge.FLOAT_TOLERANCE):
        """For each output, what is wrong or None."""
        types = [self.types[i] for i in self.outputs]
        return [mismatch(*output, steps, tolerance) for output in zip(reals, actual, types, strict=True)]


def judged(*forms, by_tensorflow=()):
    """Gives a test `new_net` and `form`: each form with each judge, and further forms that only TensorFlow defines."""
    cases = [pytest.param(NumpyNet, form, id=f"numpy-{form}") for form in forms]
    for form in (*forms, *by_tensorflow):
        cases.append(pytest.param(Net, form, id=f"tensorflow-{form}", marks=pytest.mark.judge))
    return pytest.mark.parametrize(("new_net", "form"), cases)
