"""TensorFlow as an outside judge: build a model with its schema, run it with its interpreter, compare the results.

    net = Net()
    x = net.input("int8", [1, 4], quant=(0.5, -3))
    net.output(net.op("ADD", [x, x], Type("int8", [1, 4], (1.0, 0)), fused_activation_function="RELU"))
    path, inputs = net.save(tmp_path / "add.tflite"), net.sample_inputs()
    assert mismatches(run_tensorflow(path, inputs), run_evaluator(path, inputs), steps=0) == []

Importing this file does not import TensorFlow; the first use does. With the kernels NUMPY, a model is run by
eval/numpy_interpreter.py, so a test that loops over `judges()` also runs where TensorFlow is absent.
"""

import functools
import os
import pickle
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from eval.numpy_interpreter import NumpyInterpreter
from harness import JUDGE_MISSING, run_tflpipe

FLOAT_TOLERANCE = 1e-4
INVOCATIONS = 3
NUMPY = "NUMPY"


@functools.cache
def tensorflow():
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with warnings.catch_warnings(action="ignore"):
        import tensorflow
    return tensorflow


@functools.cache
def schema():
    tensorflow()
    from tensorflow.lite.python import schema_py_generated

    return schema_py_generated


def parse(path):
    """TensorFlow's own reading of a file, as a schema().ModelT."""
    return schema().ModelT.InitFromPackedBuf(bytearray(Path(path).read_bytes()), 0)


# Building


@dataclass
class Type:
    """`dtype` is the format's name in lower case. A negative size is dynamic, and its magnitude the present size.
    `quant` is (scale, zero point) or (scales, zero points, axis)."""

    dtype: str = "float32"
    shape: list | tuple = ()
    quant: tuple | None = None


# The options of every other operator are in the table of its own name.
OPTION_TABLES = {
    "Pool2DOptions": ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"],
    "ReducerOptions": ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ANY", "REDUCE_ALL"],
    "L2NormOptions": ["L2_NORMALIZATION"],
    "Conv3DOptions": ["CONV_3D_TRANSPOSE"],
    "SequenceRNNOptions": ["UNIDIRECTIONAL_SEQUENCE_RNN"],
}
OPTION_ENUMS = {
    "fused_activation_function": "ActivationFunctionType",
    "padding": "Padding",
    "mode": "MirrorPadMode",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
    "kernel_type": "LSTMKernelType",
}


def options_table(kind, options):
    """The union's tag and the table."""
    own_name = kind.replace("_", "").lower() + "options"
    [name] = [name for name, kinds in OPTION_TABLES.items() if kind in kinds] or [
        name for name in vars(schema().BuiltinOptions) if name.lower() == own_name
    ]
    table = getattr(schema(), name + "T")()
    fields = {field.lower(): field for field in vars(table)}
    for key, value in options.items():
        if isinstance(value, str) and key not in ("container", "shared_name"):
            value = getattr(getattr(schema(), OPTION_ENUMS.get(key, "TensorType")), value.upper())
        setattr(table, fields[key.replace("_", "")], value)
    return getattr(schema().BuiltinOptions, name), table


def string_bytes(strings):
    offsets = np.cumsum([4 * (len(strings) + 2), *map(len, strings)])
    return np.array([len(strings), *offsets], np.int32).tobytes() + b"".join(strings)


class Net:
    """A graph under construction. Tensors are their indices; `Net(parent)` adds a subgraph, whose number is `index`."""

    def __init__(self, parent=None):
        self.model = parent.model if parent else schema().ModelT()
        if not parent:
            self.model.version, self.model.buffers = 3, [schema().BufferT()]
            self.model.subgraphs, self.model.operatorCodes = [], []
        self.graph = schema().SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs, self.graph.outputs = [], [], [], []
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)
        self.types = []

    def tensor(self, type, name=None, data=None):
        tensor = schema().TensorT()
        tensor.name = f"t{len(self.types)}" if name is None else name
        tensor.type = getattr(schema().TensorType, type.dtype.upper())
        tensor.shape, tensor.hasRank = [abs(size) for size in type.shape], True
        if any(size < 0 for size in type.shape):
            tensor.shapeSignature = [max(size, -1) for size in type.shape]
        if type.quant:
            tensor.quantization = quantization = schema().QuantizationParametersT()
            quantization.scale = np.atleast_1d(type.quant[0]).astype(np.float32)
            quantization.zeroPoint = np.broadcast_to(type.quant[1], quantization.scale.shape).astype(np.int64)
            quantization.quantizedDimension = type.quant[2] if len(type.quant) > 2 else 0
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema().BufferT())
            self.model.buffers[-1].data = np.frombuffer(data, np.uint8)
        self.graph.tensors.append(tensor)
        self.types.append(type)
        return len(self.types) - 1

    def input(self, dtype, shape, quant=None, name=None):
        self.graph.inputs.append(self.tensor(Type(dtype, shape, quant), name))
        return self.graph.inputs[-1]

    def variable(self, dtype, shape, quant=None):
        index = self.tensor(Type(dtype, shape, quant))
        self.graph.tensors[index].isVariable = True
        return index

    def constant(self, values, dtype=None, quant=None, name=None):
        """Python's own ints and floats become int32 and float32. `dtype` may also be int4."""
        array = np.asarray(values)
        if array.dtype.kind == "S":
            return self.tensor(Type("string", array.shape), name, string_bytes(array.ravel().tolist()))
        if not dtype:
            is_numpy = isinstance(values, np.ndarray | np.generic)
            dtype = array.dtype.name if is_numpy else {"i": "int32", "f": "float32", "b": "bool"}[array.dtype.kind]
        if dtype == "int4":
            nibbles = np.append(array.ravel(), [0] * (array.size % 2)).astype(np.uint8) & 15
            data = nibbles[0::2] | nibbles[1::2] << 4
        else:
            data = array.astype(dtype)
        return self.tensor(Type(dtype, array.shape, quant), name, data.tobytes())

    def op(self, kind, inputs, result, *, version=1, custom_options=None, intermediates=(), **options):
        """`inputs` are tensors, or None where absent. `result` is a Type or a list of them, and so is what returns.
        Options go by their names in the format, enums too. With `custom_options` (bytes), `kind` is a custom name."""
        code = schema().OperatorCodeT()
        code.builtinCode = getattr(schema().BuiltinOperator, kind if custom_options is None else "CUSTOM")
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        operator = schema().OperatorT()
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = [-1 if tensor is None else tensor for tensor in inputs]
        operator.outputs = [self.tensor(type) for type in (result if isinstance(result, list) else [result])]
        operator.intermediates = [self.tensor(type) for type in intermediates] or None
        if custom_options is not None:
            code.customCode, operator.customOptions = kind, list(custom_options)
        elif options:
            operator.builtinOptionsType, operator.builtinOptions = options_table(kind, options)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return operator.outputs if isinstance(result, list) else operator.outputs[0]

    def output(self, *tensors):
        self.graph.outputs += tensors

    def sample_inputs(self, seed=0):
        rng = np.random.default_rng(seed)
        return [sample(self.types[i].dtype, np.abs(self.types[i].shape).astype(int), rng) for i in self.graph.inputs]

    def save(self, path):
        import flatbuffers

        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        Path(path).write_bytes(builder.Output())
        return path


# Running


class Refused(Exception):
    """TensorFlow would not load or run a model, or died trying."""


def in_child(function, *arguments):
    """The result of a call in a forked process, since the interpreter can abort. A fork costs some 20 ms."""
    tensorflow()
    reader, writer = os.pipe()
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if child == 0:
        try:
            try:
                outcome = function(*arguments), None
            except (RuntimeError, ValueError) as error:
                outcome = None, Refused(str(error))
            except Exception as error:
                outcome = None, error
            with open(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        message = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    result, error = pickle.loads(message) if message else (None, Refused(f"the interpreter died with status {status}"))
    if error:
        raise error
    return result


def judges(*kernels):
    """NumPy and, if it is installed, TensorFlow with each of `kernels` or else with its default ones."""
    return [NUMPY] if JUDGE_MISSING else [NUMPY, *(kernels or [None])]


def guarded(kernels, function):
    """Calls a function that uses an interpreter, in a child process if that is TensorFlow's."""
    return function() if kernels == NUMPY else in_child(function)


def interpreter(path, kernels=None, **options):
    """An allocated interpreter, in this process. `kernels` names an OpResolverType; by default they are the reference
    ones, or the optimised ones without XNNPACK if the model has an operator that those lack."""
    if kernels == NUMPY:
        return NumpyInterpreter(path)
    lite = tensorflow().lite
    if kernels is None:
        try:
            return interpreter(path, "BUILTIN_REF", **options)
        except (RuntimeError, ValueError):
            return interpreter(path, "BUILTIN_WITHOUT_DEFAULT_DELEGATES", **options)
    resolver = getattr(lite.experimental.OpResolverType, kernels)
    with warnings.catch_warnings(action="ignore"):
        result = lite.Interpreter(str(path), num_threads=1, experimental_op_resolver_type=resolver, **options)
    result.allocate_tensors()
    return result


def invoke(runner, inputs):
    """The outputs of one call of an interpreter, whose inputs are first resized to fit."""
    details = runner.get_input_details()
    if any(tuple(entry["shape"]) != value.shape for entry, value in zip(details, inputs, strict=True)):
        for entry, value in zip(details, inputs, strict=True):
            runner.resize_tensor_input(entry["index"], value.shape)
        runner.allocate_tensors()
    for entry, value in zip(details, inputs, strict=True):
        runner.set_tensor(entry["index"], value)
    runner.invoke()
    return [runner.get_tensor(entry["index"]) for entry in runner.get_output_details()]


def run_judge(path, inputs, kernels):
    """The outputs of one call, by one of `judges()`. Raises Refused."""
    return guarded(kernels, lambda: invoke(interpreter(path, kernels), inputs))


def run_tensorflow(path, inputs, kernels=None):
    return run_judge(path, inputs, kernels)


def run_evaluator(path, inputs, folder=None):
    """The outputs of `tflpipe eval`. Its files go in `folder`, or beside the model."""
    stem = Path(folder or Path(path).parent) / Path(path).stem
    np.savez(f"{stem}.in.npz", **{f"input_{i}": value for i, value in enumerate(inputs)})
    run_tflpipe("eval", path, "--input", f"{stem}.in.npz", "-o", f"{stem}.out.npz")
    with np.load(f"{stem}.out.npz") as arrays:
        return [arrays[f"output_{i}"] for i in range(len(arrays))]


def sample(dtype, shape, rng):
    """Normal floats, the whole range of an 8- or 16-bit type, and 0 or 1 for the others."""
    dtype, shape = np.dtype(dtype), tuple(shape)
    if dtype.kind in "fc":
        return np.asarray(rng.standard_normal(shape)).astype(dtype)
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape)).astype(dtype)
    return np.asarray(rng.integers(0, 2, shape)).astype(dtype)


def sample_like(details, rng, resize_to=0):
    """For one of an interpreter's inputs; `resize_to` replaces each dynamic size."""
    sizes = zip(details["shape"], details["shape_signature"], strict=True)
    return sample(details["dtype"], [resize_to if resize_to and mark < 0 else size for size, mark in sizes], rng)


def sample_inputs(path, seed=0, resize_to=0):
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):
        runner = NumpyInterpreter(path) if JUDGE_MISSING else tensorflow().lite.Interpreter(str(path))
    return [sample_like(entry, rng, resize_to) for entry in runner.get_input_details()]


# Comparing


def mismatch(expected, actual, steps=1, tolerance=FLOAT_TOLERANCE):
    """What is wrong, or None. Floats may differ by `tolerance` of the largest, 8- and 16-bit integers by `steps`."""
    if expected.shape != actual.shape:
        return f"shape {expected.shape} became {actual.shape}"
    if expected.dtype.kind in "OSU":
        return None if np.array_equal(expected.astype("S"), actual.astype("S")) else "strings differ"
    if expected.dtype != actual.dtype:
        return f"{expected.dtype} became {actual.dtype}"
    if expected.dtype.kind in "fc":
        finite = np.isfinite(expected)
        if not np.isfinite(actual[finite]).all() or not np.array_equal(expected[~finite], actual[~finite], True):
            return "infinities or NaNs differ"
        scale = max(float(np.abs(expected[finite]).max(initial=0)), 1e-6)
        error = float(np.abs(expected[finite] - actual[finite]).max(initial=0)) / scale
        return f"relative error {error:.2g}" if error > tolerance else None
    if expected.dtype.kind in "iu" and expected.dtype.itemsize <= 2:
        apart = int(np.abs(expected.astype(np.int64) - actual).max(initial=0))
        return f"{apart} steps apart" if apart > steps else None
    return None if np.array_equal(expected, actual) else "values differ"


def mismatches(expected, actual, **limits):
    """For two lists of outputs."""
    problems = [mismatch(a, b, **limits) for a, b in zip(expected, actual, strict=True)]
    return [f"output {i}: {problem}" for i, problem in enumerate(problems) if problem]


def interface(runner):
    def describe(details):
        return details["name"], details["dtype"], details["quantization"]

    inputs = [(*describe(details), list(details["shape_signature"])) for details in runner.get_input_details()]
    return inputs, [describe(details) for details in runner.get_output_details()], runner.get_signature_list()


def all_outputs(runner, resize_to=0):
    """Every output of several seeded calls, of the main graph and then of each signature."""
    rng = np.random.default_rng(0)
    results = []
    for _ in range(INVOCATIONS):
        results += invoke(runner, [sample_like(details, rng, resize_to) for details in runner.get_input_details()])
    for key in sorted(runner.get_signature_list()):
        call = runner.get_signature_runner(key)
        for _ in range(INVOCATIONS):
            named = call(**{name: sample_like(entry, rng) for name, entry in sorted(call.get_input_details().items())})
            results += [named[name] for name in sorted(named)]
        del call
    return results


def disagreement(before, after, resize_to=0, kernels=None, **limits):
    """Why two files do not compute the same thing through the same interface, or None. Raises Refused."""

    def compare():
        chosen = kernels or "BUILTIN_REF"
        try:
            first = interpreter(before, chosen)
        except (RuntimeError, ValueError):
            chosen = kernels or "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
            first = interpreter(before, chosen)
        second = interpreter(after, chosen)
        if interface(first) != interface(second):
            return "the interface changed"
        return next(iter(mismatches(all_outputs(first, resize_to), all_outputs(second, resize_to), **limits)), None)

    return guarded(kernels, compare)


def disagreements(before, after, *kernels, **limits):
    """What each of `judges(*kernels)` finds wrong; empty if all agree."""
    found = {each: disagreement(before, after, kernels=each, **limits) for each in judges(*kernels)}
    return {each or "TensorFlow": problem for each, problem in found.items() if problem}
