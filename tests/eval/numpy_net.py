"""NumPy as a judge. A NumpyNet is built as a judge.Net is, but in the text form, and knows what it should compute."""

import judge
import numpy as np
import pytest
from eval.numpy_interpreter import DEFINITIONS, real_values
from harness import JUDGE_MISSING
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
        self.reals[len(self.types)] = real_values(stored, quant)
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
        self.reals |= {i: real_values(value, self.types[i].quant) for i, value in zip(self.inputs, inputs, strict=True)}
        for kind, operands, outputs, options in self.operators:
            results = DEFINITIONS[kind](*[self.reals[i] for i in operands], **options)
            self.reals |= zip(outputs, results if isinstance(results, list) else [results], strict=True)
        return [self.reals[i] for i in self.outputs]

    def noise_of_rounded_inputs(self):
        """After a call: for each linear layer, how far its results can move if its input is first rounded to 8 bits.
        That is the layer with the magnitudes of its weights and no bias, applied to half a step."""

        def operand(index):
            values = self.reals[index]
            if index in self.inputs:
                return np.full(values.shape, abs(values).max() / 254)
            return None if index is None or self.types[index].dtype == "float32" else abs(values)

        return [
            DEFINITIONS[kind](*map(operand, operands), **options | {"fused_activation_function": "NONE"})
            for kind, operands, _, options in self.operators
        ]

    def problems(self, reals, actual, steps, tolerance=judge.FLOAT_TOLERANCE):
        """For each output, what is wrong or None."""
        types = [self.types[i] for i in self.outputs]
        return [mismatch(*output, steps, tolerance) for output in zip(reals, actual, types, strict=True)]


def judged(*forms):
    """Runs a test with each form: on a net that NumPy judges and then, where that is installed, on TensorFlow's."""

    def decorate(test):
        @pytest.mark.parametrize("form", forms)
        def with_each_judge(form, tmp_path):
            for new_net in [NumpyNet] if JUDGE_MISSING else [NumpyNet, Net]:
                test(new_net, form, tmp_path)

        return with_each_judge

    return decorate
