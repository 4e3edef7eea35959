"""A whole model, and the ways to get one."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from ._errors import Error, PipelineWarning
from ._graph import Graph, Inputs, Link, Tensor
from ._library import Session
from ._notebook import framed
from ._program import program

FilePath = str | os.PathLike[str]
Contents = bytes | bytearray | memoryview


class Signature(NamedTuple):
    """A named way to call a graph."""

    graph: Graph
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]


class Model:
    """Everything in a .tflite file. `load` gives one, `bytes(model)` is its file, and `str(model)` its text form."""

    __slots__ = ("_link",)

    def __init__(self, link: Link) -> None:
        self._link = link

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return tuple(Graph(self._link, graph) for graph in self._ask("graphs"))

    @property
    def graph(self) -> Graph:
        """The first graph, which runtimes call by default."""
        return self.graphs[0]

    @property
    def signatures(self) -> Mapping[str, Signature]:
        found = {}
        for key, graph_id, *sides in self._ask("signatures"):
            graph = Graph(self._link, graph_id)
            inputs, outputs = ({name: Tensor(graph, tensor) for name, tensor in side} for side in sides)
            found[key] = Signature(graph, MappingProxyType(inputs), MappingProxyType(outputs))
        return MappingProxyType(found)

    @property
    def description(self) -> str:
        """The free text that the converter left. It may be set."""
        return str(self._ask("description"))

    @description.setter
    def description(self, text: str) -> None:
        self._ask("set_description", text=text)

    @property
    def metadata(self) -> Mapping[str, bytes]:
        return MappingProxyType(dict(self._ask("metadata")))

    def set_metadata(self, name: str, data: Contents | None) -> None:
        """None removes the entry."""
        self._ask("set_metadata", name=name, data=None if data is None else bytes(memoryview(data)))

    def run(self, *inputs: Inputs, **named: ArrayLike) -> list[NDArray[Any]]:
        """`Graph.run` of the first graph."""
        return self.graph.run(*inputs, **named)

    def predict(self, *inputs: Inputs, **named: ArrayLike) -> Any:
        """`Graph.predict` of the first graph."""
        return self.graph.predict(*inputs, **named)

    def reset(self) -> None:
        """Returns variables and the state of recurrent layers to what they are before the first call."""
        self._ask("reset")

    def save(self, path: FilePath) -> None:
        """Writes the file, whole or not at all. Raises ModelError if edits have left the model invalid."""
        self._write(path_bytes(path))

    def html(self) -> str:
        """The page of `tflpipe inspect --html`, on which to explore the graph. A notebook shows it by itself."""
        with program() as channel:
            return str(channel.call({"call": "explore", "model": bytes(self)}))

    def __bytes__(self) -> bytes:
        return bytes(self._write(None))

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (bytes(self),)

    def __str__(self) -> str:
        return str(self._ask("text"))

    def __repr__(self) -> str:
        try:
            graph = self.graph
            return f"<tflpipe.Model of {len(graph.ops)} operators: {list(graph.inputs)} -> {list(graph.outputs)}>"
        except Error:
            return "<stale Model>"

    def _repr_html_(self) -> str | None:
        try:
            return framed(self.html(), "tflpipe graph")
        except Error:  # There is no Graphviz, or the edits are not finished. The notebook then shows the text.
            return None

    def _write(self, path: bytes | None) -> Any:
        file, remarks = self._ask("write", path=path)
        for remark in remarks:
            warnings.warn(remark, PipelineWarning, stacklevel=3)
        return file

    def _ask(self, call: str, **arguments: object) -> Any:
        return self._link({"call": f"model.{call}", **arguments})


def load(model: FilePath | Contents | Model, plugins: FilePath | Iterable[FilePath] = ()) -> Model:
    """Reads a model from a file, an archive that holds one, or bytes. `plugins` give meaning to custom operators."""
    return _open([plugins] if isinstance(plugins, str | os.PathLike) else plugins, **source_of(model))


def parse(text: str) -> Model:
    """Builds a model from its text form."""
    return _open((), text=text)


def source_of(model: object) -> dict[str, bytes]:
    """The model as a `path` or as a `file` in memory."""
    if isinstance(model, str | os.PathLike):
        return {"path": path_bytes(model)}
    if isinstance(model, bytes | bytearray | memoryview | Model):
        return {"file": bytes(model)}
    raise TypeError(
        f"a model is a path, bytes or a tflpipe.Model, not {type(model).__name__}; a Keras model becomes bytes with "
        "tf.lite.TFLiteConverter.from_keras_model(model).convert(), and a Result has them as .model"
    )


def path_bytes(path: FilePath) -> bytes:
    name = os.fsencode(path)
    if not name or b"\0" in name:
        raise ValueError(f"{path!r} is no path")
    return name


def _open(plugins: Iterable[FilePath], **source: object) -> Model:
    session = Session()
    session({"call": "open", "plugins": [path_bytes(plugin) for plugin in plugins], **source})
    return Model(session)
