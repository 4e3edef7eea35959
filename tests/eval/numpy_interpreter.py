"""Runs a .tflite file in NumPy, with no code of tflpipe's, through the methods of TensorFlow's interpreter.

Each operator is computed on real numbers, and its result then rounded to its tensor's type and scale. So it says what a
file means. It does not say how a runtime's kernels round or overflow, or whether they accept the file.
"""

import functools

import numpy as np
from eval.array_definitions import ARRAY_OPERATORS
from eval.definitions import LAYERS
from eval.recurrent_definitions import RECURRENT_LAYERS
from tflite import wire

DEFINITIONS = ARRAY_OPERATORS | LAYERS | RECURRENT_LAYERS


def real_values(stored, quant):
    """`quant` is None, (scale, zero point) or (scales, zero points, axis). Plain integers stay as they are."""
    if not quant:
        return stored.astype(float) if stored.dtype.kind == "f" else stored
    scales, zero_points, axis = (*quant, 0)[:3]
    along_axis = [-1, *[1] * (stored.ndim - 1 - axis)] if stored.ndim else []
    return (stored.astype(float) - np.reshape(zero_points, along_axis)) * np.float32(scales).reshape(along_axis)


def dtype_of(tensor):
    return np.dtype(wire.type_of(tensor).replace("int4", "int8"))


def quant_of(tensor):
    fields = tensor["quantization"]
    return fields and fields["scale"] and (fields["scale"], fields["zero_point"], fields["quantized_dimension"])


def stored_values(real, tensor):
    if quant := quant_of(tensor):
        [scale], [zero_point], _ = quant
        limits = np.iinfo(dtype_of(tensor))
        real = np.clip(np.round(real / scale) + zero_point, limits.min, limits.max)
    return np.asarray(real).astype(dtype_of(tensor))


def constant_values(tensor):
    values, shape = np.frombuffer(tensor["buffer"], dtype_of(tensor)), tensor["shape"] or []
    if wire.type_of(tensor) == "int4":
        values = np.stack([values << 4, values], -1).ravel()[: np.prod(shape, dtype=int)] >> 4
    return values.reshape(shape)


class NumpyInterpreter:
    def __init__(self, path):
        self.model = wire.read_model(path)[0]
        self.graphs = self.model["subgraphs"]
        self.resources, self.initialized = {}, set()
        # For each graph: what each tensor holds, and the real values of those that an operator updates in place.
        self.stored, self.states = [], []
        for graph in self.graphs:
            tensors = dict(enumerate(graph["tensors"]))
            self.stored.append({i: constant_values(tensor) for i, tensor in tensors.items() if tensor["buffer"]})
            self.states.append({i: np.zeros(tensor["shape"]) for i, tensor in tensors.items() if tensor["is_variable"]})

    def details(self, index):
        tensor = self.graphs[0]["tensors"][index]
        [scale, *_], [zero_point, *_], _ = quant_of(tensor) or ([0], [0], 0)
        return {
            "index": index,
            "name": (tensor["name"] or b"").decode(),
            "dtype": dtype_of(tensor).type,
            "quantization": (scale, zero_point),
            "shape": self.stored[0][index].shape if index in self.stored[0] else tensor["shape"] or [],
            "shape_signature": tensor["shape_signature"] or tensor["shape"] or [],
        }

    def get_input_details(self):
        return [self.details(index) for index in self.graphs[0]["inputs"]]

    def get_output_details(self):
        return [self.details(index) for index in self.graphs[0]["outputs"]]

    def get_tensor_details(self):
        return [self.details(index) for index in self.stored[0]]

    def get_signature_list(self):
        return {
            entry["signature_key"].decode(): {
                side: sorted(port["name"].decode() for port in entry[side]) for side in ("inputs", "outputs")
            }
            for entry in self.model["signature_defs"] or []
        }

    def resize_tensor_input(self, index, shape):
        self.stored[0][index] = np.zeros(shape)

    def allocate_tensors(self):
        """Each result takes its shape from its operands, so there is nothing to do."""

    def set_tensor(self, index, value):
        wanted = self.details(index)
        assert (value.dtype, value.shape) == (wanted["dtype"], tuple(wanted["shape"]))
        self.stored[0][index] = value

    def get_tensor(self, index):
        return self.stored[0][index]

    def invoke(self):
        with np.errstate(all="ignore"):
            self.run(0)

    def real(self, number, index):
        if index < 0 or index in self.states[number]:
            return self.states[number].get(index)
        return real_values(self.stored[number][index], quant_of(self.graphs[number]["tensors"][index]))

    def store(self, number, indices, reals):
        for index, real in zip(indices or [], reals, strict=True):
            tensor = self.graphs[number]["tensors"][index]
            is_handle = wire.type_of(tensor) == "resource"
            self.stored[number][index] = real if is_handle else stored_values(real, tensor)

    def run(self, number):
        for op in self.graphs[number]["operators"] or []:
            kind = wire.kind_of(op)
            compute = DEFINITIONS.get(kind) or getattr(self, f"do_{kind.lower()}")
            # CAST alone takes no notice of a scale.
            read = self.stored[number].get if kind == "CAST" else functools.partial(self.real, number)
            results = compute(*map(read, op["inputs"] or []), **wire.options_of(op))
            self.store(number, op["outputs"], results if isinstance(results, list) else [results])

    def call(self, number, operands):
        self.store(number, self.graphs[number]["inputs"], operands)
        self.run(number)
        return [self.real(number, index) for index in self.graphs[number]["outputs"] or []]

    # The operators that reach beyond their operands.

    def do_while(self, *values, cond_subgraph_index, body_subgraph_index):
        while self.call(cond_subgraph_index, values)[0]:
            values = self.call(body_subgraph_index, values)
        return list(values)

    def do_call_once(self, init_subgraph_index):
        if init_subgraph_index not in self.initialized:
            self.initialized.add(init_subgraph_index)
            self.run(init_subgraph_index)
        return []

    def do_var_handle(self, container, shared_name):
        return np.array(f"{container}/{shared_name}")

    def do_read_variable(self, handle):
        return self.resources[handle.item()]

    def do_assign_variable(self, handle, value):
        self.resources[handle.item()] = value
        return []
