"""Graphs, operators and tensors. Each is a handle: ids that the engine looks up, and checks, at each use."""

from __future__ import annotations

import json
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import Decline, Error, UsageError
from ._message import Message

Link = Callable[[Message], Any]
"""The way to one model in the engine."""
Shape = Sequence[int | None]
Inputs: TypeAlias = ArrayLike | Mapping[str, ArrayLike]
"""An input's array; or, as Keras takes them, all the inputs in one list or dict."""
RarelyNone = Any
"""Stands for None in a result, where a type checker should not demand a test for it at each use."""


class Quantization(NamedTuple):
    """`real = scale * (stored - zero_point)`, with one pair for the tensor or one for each index along `axis`.

    A tensor gives arrays, and takes numbers or lists as well.
    """

    scales: Any
    zero_points: Any = 0
    axis: int = 0


@dataclass(unsafe_hash=True, slots=True, repr=False)
class Graph:
    """One subgraph of a model."""

    _link: Link
    id: int

    @property
    def name(self) -> str:
        return str(self._ask("graph.name"))

    @property
    def ops(self) -> tuple[Op, ...]:
        """In the order of execution."""
        return tuple(Op(self, op) for op in self._ask("graph.ops"))

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return self._tensors(self._ask("graph.tensors"))

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        """May be set. The signatures follow."""
        return self._tensors(self._ask("graph.inputs"))

    @inputs.setter
    def inputs(self, tensors: Iterable[Tensor]) -> None:
        self._ask("graph.set_inputs", tensors=[self._id_of(tensor) for tensor in tensors])

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        """May be set, to cut the graph or to look inside it. The signatures follow."""
        return self._tensors(self._ask("graph.outputs"))

    @outputs.setter
    def outputs(self, tensors: Iterable[Tensor]) -> None:
        self._ask("graph.set_outputs", tensors=[self._id_of(tensor) for tensor in tensors])

    def tensor(self, name: str) -> Tensor:
        """The one tensor that has this name, of its own or in a signature."""
        return Tensor(self, self._ask("graph.find", name=name))

    def add_constant(self, value: ArrayLike, quantization: Quantization | None = None, name: str = "") -> Tensor:
        """Python's numbers, and float64 arrays, become float32 or int32. Any other array keeps its type."""
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        elif array.dtype == np.int64 and not hasattr(value, "dtype") and (array == array.astype(np.int32)).all():
            array = array.astype(np.int32)
        return Tensor(self, self._ask("graph.add_constant", value=array, quantization=_scales(quantization), name=name))

    def add_input(
        self, name: str, shape: Shape, dtype: DTypeLike = "float32", quantization: Quantization | None = None
    ) -> Tensor:
        """A new last input. None in `shape` is a dynamic size."""
        encoding = {"dtype": _type_name(dtype), "quantization": _scales(quantization)}
        return Tensor(self, self._ask("graph.add_input", name=name, shape=_sizes(shape), **encoding))

    def add_op(
        self,
        kind: str,
        inputs: Iterable[Tensor | ArrayLike | None],
        options: Mapping[str, Any] | None = None,
        *,
        dtype: DTypeLike | None = None,
        shape: Shape | None = None,
        quantization: Quantization | None = None,
        results: int = 1,
    ) -> Op:
        """A built-in operator, such as "CONV_2D", with options by their names in the file format.

        An array among the inputs becomes a constant, and None is an absent input. Unless they are given, the results
        have the shape, type and scales that the inputs imply.
        """
        operands = [x if x is None or isinstance(x, Tensor) else self.add_constant(x) for x in inputs]
        added = self._ask(
            "graph.add_op",
            kind=kind,
            inputs=[None if x is None else self._id_of(x) for x in operands],
            options=_plain(options or {}),
            dtype=None if dtype is None else _type_name(dtype),
            shape=None if shape is None else _sizes(shape),
            quantization=_scales(quantization),
            results=results,
        )
        return Op(self, added)

    def run(self, *inputs: Inputs, **named: ArrayLike) -> list[NDArray[Any]]:
        """One call, as a runtime's reference kernels make it: arrays in the tensors' own types and shapes.

        Inputs go by position, or by tensor or signature name. State carries over until `Model.reset` or an edit.
        """
        return self._run(self._in_order(inputs, named), real=False)

    def predict(self, *inputs: Inputs, **named: ArrayLike) -> Any:
        """Many samples, one a row, from fresh state. Floats are quantised for the graph, and results are real values.

        As in Keras, it gives an array for a graph with one output, and otherwise a list of them.
        """
        arrays = self._in_order(inputs, named)
        shapes = [tensor.shape or (None,) for tensor in self.inputs]
        if len({array.shape[:1] for array in arrays}) != 1 or arrays[0].shape[:1] in [(), (0,)]:
            raise UsageError(f"each input needs one sample a row, but the shapes are {[x.shape for x in arrays]}")
        # An input with no batch axis takes one row at a time.
        has_batch = [array.ndim <= len(shape) for array, shape in zip(arrays, shapes, strict=True)]
        rows = (shapes[0][0] or 1) if all(has_batch) else 1
        count = len(arrays[0])
        # A fixed batch is filled up with the last sample.
        arrays = [np.concatenate([x, x[[-1] * (-count % rows)]]) if count % rows else x for x in arrays]
        self._link({"call": "model.reset"})
        calls = [
            self._run([x[at : at + rows] if batched else x[at] for x, batched in zip(arrays, has_batch, strict=True)])
            for at in range(0, len(arrays[0]), rows)
        ]
        outputs = [
            np.concatenate(parts)[:count] if all(has_batch) and parts[0].shape[:1] == (rows,) else np.stack(parts)
            for parts in zip(*calls, strict=True)
        ]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"<tflpipe.Graph {self.id}>"

    def _run(self, arrays: list[NDArray[Any]], real: bool = True) -> list[NDArray[Any]]:
        return [result.copy() for result in self._ask("graph.run", inputs=arrays, real=real)]

    def _in_order(self, given: Sequence[Any], named: Mapping[str, ArrayLike]) -> list[NDArray[Any]]:
        ids = self._ask("graph.inputs")
        if len(given) == 1 and not named and isinstance(given[0], Mapping):
            given, named = [], given[0]
        elif len(given) == 1 < len(ids) and not named and isinstance(given[0], list | tuple):
            given = given[0]
        places = [*range(len(given)), *(ids.index(self._ask("graph.find_input", name=name)) for name in named)]
        if sorted(places) != list(range(len(ids))):
            raise UsageError(f"give one array for each of the inputs {[tensor.name for tensor in self.inputs]}")
        values = dict(zip(places, [*given, *named.values()], strict=True))
        return [np.asarray(values[place]) for place in range(len(ids))]

    def _ask(self, call: str, **arguments: object) -> Any:
        return self._link({"call": call, "graph": self.id, **arguments})

    def _tensors(self, ids: list[int]) -> tuple[Tensor, ...]:
        return tuple(Tensor(self, tensor) for tensor in ids)

    def _id_of(self, tensor: Tensor) -> int:
        if not isinstance(tensor, Tensor):
            hint = "; an operator's result is its .output" if isinstance(tensor, Op) else ""
            raise TypeError(f"a tflpipe.Tensor is needed, not {type(tensor).__name__}{hint}")
        if tensor.graph != self:
            raise Error(f"{tensor} belongs to another graph or model")
        return tensor.id


@dataclass(unsafe_hash=True, slots=True, repr=False)
class _Part:
    graph: Graph
    id: int

    def __repr__(self) -> str:
        kind = type(self).__name__
        try:
            return f"<{self._ask(f'{kind.lower()}.describe')}>"
        except Error:
            return f"<stale {kind}>"

    def _ask(self, call: str, **arguments: object) -> Any:
        return self.graph._ask(call, id=self.id, **arguments)


class Tensor(_Part):
    """A value in a graph: an input, a constant, a variable or an operator's result."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """A label, which may be set. Names may repeat or be empty."""
        return str(self._ask("tensor.name"))

    @name.setter
    def name(self, name: str) -> None:
        self._ask("tensor.set_name", name=name)

    @property
    def dtype(self) -> str:
        """NumPy's name for the element type, such as "float32"; or one that it lacks, such as "int4"."""
        return str(self._ask("tensor.dtype"))

    @property
    def shape(self) -> tuple[int | None, ...]:
        """None is a dynamic size, and an unknown rank reads as (). Set an input's, and the other shapes follow."""
        return tuple(self._ask("tensor.shape") or ())

    @shape.setter
    def shape(self, shape: Shape) -> None:
        self._ask("tensor.set_shape", shape=_sizes(shape))

    @property
    def quantization(self) -> Quantization | None:
        """May be set, which leaves a constant's stored values as they are."""
        parts = self._ask("tensor.quantization")
        return None if parts is None else Quantization(*parts)

    @quantization.setter
    def quantization(self, quantization: Quantization | None) -> None:
        self._ask("tensor.set_quantization", quantization=_scales(quantization))

    @property
    def is_constant(self) -> bool:
        return bool(self._ask("tensor.is_constant"))

    @property
    def is_variable(self) -> bool:
        """State that an operator updates in place, such as an LSTM's."""
        return bool(self._ask("tensor.is_variable"))

    @property
    def value(self) -> NDArray[Any]:
        """A constant's stored elements, as a read-only copy. To change them, set an array of the same shape."""
        value: NDArray[Any] = self._ask("tensor.value")
        return value

    @value.setter
    def value(self, value: ArrayLike) -> None:
        self._ask("tensor.set_value", value=np.asarray(value), real=False)

    @property
    def real_value(self) -> NDArray[np.float32]:
        """As `value`, with the scales applied. Values that are set are rounded to those scales, and saturate."""
        value: NDArray[np.float32] = self._ask("tensor.real_value")
        return value

    @real_value.setter
    def real_value(self, value: ArrayLike) -> None:
        self._ask("tensor.set_value", value=np.asarray(value, np.float32), real=True)

    @property
    def producer(self) -> Op | None:
        op = self._ask("tensor.producer")
        return None if op is None else Op(self.graph, op)

    @property
    def readers(self) -> tuple[Op, ...]:
        return tuple(Op(self.graph, op) for op in self._ask("tensor.readers"))

    @property
    def use_count(self) -> int:
        """Operator inputs, plus graph outputs, signatures and anything else that refers to it."""
        return int(self._ask("tensor.use_count"))

    def replace_uses_with(self, other: Tensor) -> None:
        """Points its readers, and any graph output, at `other`; but not the operators that `other` comes from."""
        self._ask("tensor.replace_uses", other=self.graph._id_of(other))

    def renew(self) -> Tensor:
        """A new tensor in this result's place. In a pass, a tensor whose values change must be renewed."""
        return Tensor(self.graph, self._ask("tensor.renew"))


class Op(_Part):
    """An operator: its kind, options, inputs and outputs."""

    __slots__ = ()

    @property
    def kind(self) -> str:
        """Such as "CONV_2D", or a custom operator's own name."""
        return str(self._ask("op.kind"))

    @property
    def inputs(self) -> tuple[Tensor | RarelyNone, ...]:
        """None is an absent optional input."""
        return tuple(None if x is None else Tensor(self.graph, x) for x in self._ask("op.inputs"))

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.graph._tensors(self._ask("op.outputs"))

    @property
    def output(self) -> Tensor:
        """The first result."""
        return self.outputs[0]

    @property
    def options(self) -> Mapping[str, Any]:
        """Every option, by its name in the file format, with enums as names such as "SAME". It is read-only."""
        return MappingProxyType(json.loads(self._ask("op.options")))

    @property
    def has_effects(self) -> bool:
        """Whether it touches state, draws numbers, runs a subgraph or is unknown, so that it must stay in order."""
        return bool(self._ask("op.has_effects"))

    def set_options(self, **options: object) -> None:
        """Changes some options. Shapes follow."""
        self._ask("op.set_options", options=_plain(options))

    def set_input(self, index: int, value: Tensor | ArrayLike | None) -> None:
        """An array becomes a constant. The index after the last appends. Shapes follow."""
        tensor = value if value is None or isinstance(value, Tensor) else self.graph.add_constant(value)
        self._ask("op.set_input", index=index, tensor=None if tensor is None else self.graph._id_of(tensor))

    def replace_with(self, *values: Tensor | None) -> None:
        """Removes the operator, and has a value serve in the place of each result; None stands for an unused one.

        Raises Decline where that cannot be done, as when a graph output would be left with no operator.
        """
        reason = self._ask("op.replace", values=[None if x is None else self.graph._id_of(x) for x in values])
        if reason is not None:
            raise Decline(reason)

    def remove(self) -> None:
        """Needed only for an operator that has effects: any other goes by itself once nothing uses its results."""
        self._ask("op.remove")


def _sizes(shape: Shape) -> list[int | None]:
    return [None if size is None else operator.index(size) for size in shape]


def _type_name(dtype: DTypeLike) -> str:
    return dtype if isinstance(dtype, str) else np.dtype(dtype).name


def _scales(quantization: Quantization | None) -> list[object] | None:
    if quantization is None:
        return None
    scales, zero_points, axis = Quantization(*quantization)
    return [np.asarray(scales, np.float32), np.asarray(zero_points).astype(np.int64, casting="safe"), axis]


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in options.items()}
