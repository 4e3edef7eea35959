"""Samples that Python holds, written as files so that the engine reads them just as it reads a user's own."""

import math
import os
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError
from ._graph import Tensor
from ._model import Model

Arrays = dict[str, NDArray[Any]]
MOST_ITEMS = 100_000
MOST_BYTES = 16 << 30


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "shape")


class SampleWriter:
    """Gives arrays the keys by which the engine knows the model's inputs. The model is loaded only where needed."""

    def __init__(self, folder: Path, load: Callable[[], Model]) -> None:
        self._folder = folder
        self._load = load
        self.guesses: set[str] = set()
        """Where the data could also have meant something else."""

    def write(self, setting: str, data: Any) -> Path:
        """Gives the path to read."""
        place = self._folder / setting.replace(".", "-").replace("/", "-")
        data = getattr(data, "input_gen", data)  # As in tf.lite.RepresentativeDataset.
        if callable(data) and not isinstance(data, Iterable):
            data = data()
        if is_array(data) or isinstance(data, Mapping) or self._is_one_for_each_input(data):
            return _write(place.with_suffix(".npz"), self._arrays_of(data))

        place.mkdir()
        by_signature: dict[str, list[NDArray[Any]]] = defaultdict(list)
        count = size = 0
        for count, item in enumerate(_items_of(data, setting), 1):
            arrays: Arrays = {}
            if self._is_path(item):
                _link(place / f"{count - 1}-{Path(item).name}", Path(item))
            elif _is_pair(item) and isinstance(item[0], str) and isinstance(item[1], Mapping):
                arrays = {f"{item[0]}/{name}": _numbers(value).copy() for name, value in item[1].items()}
                for key, array in arrays.items():
                    by_signature[key].append(array)
            else:
                _write(place / f"{count - 1}.npz", arrays := self._arrays_of(self._as_yielded(item)))
            size += sum(array.nbytes for array in arrays.values())
            if count > MOST_ITEMS or size > MOST_BYTES:
                raise UsageError(
                    f"{setting} may never end: it is past {MOST_ITEMS} items or 16 GiB; take a few hundred"
                )
        if count == 0:
            raise UsageError(f"{setting} gave no samples; a generator can be used only once, so pass its function")
        if not by_signature:
            return place
        if any(place.iterdir()):
            raise UsageError(f"some samples of {setting} name a signature, and others do not")
        return _write_by_signature(place, by_signature)

    @cached_property
    def _model(self) -> Model:
        return self._load()

    @cached_property
    def _input_names(self) -> list[str]:
        """In the file's order, and as Keras has them where a signature tells."""
        named = {tensor: name for each in self._model.signatures.values() for name, tensor in each.inputs.items()}
        return [named.get(tensor, tensor.name) for tensor in self._model.graph.inputs]

    @cached_property
    def _input_size(self) -> int:
        return _values_in_a_sample(self._model.graph.inputs)

    @cached_property
    def _output_size(self) -> int:
        return _values_in_a_sample(self._model.graph.outputs)

    def _is_path(self, item: object) -> bool:
        if isinstance(item, str):
            return all(tensor.dtype != "string" for tensor in self._model.graph.inputs)
        return isinstance(item, os.PathLike)

    def _is_one_for_each_input(self, data: object) -> bool:
        """Whether it is `[a, b]` for two inputs or `(x, targets)`, rather than a list of samples."""
        if not isinstance(data, tuple | list) or len(data) < 2:
            return False
        return self._has_targets(data) or (all(map(is_array, data)) and len(data) == len(self._input_names))

    def _as_yielded(self, item: Any) -> Any:
        """A pair among the items is no list of samples, so more forms of it are plain."""
        if not _is_pair(item):
            return item
        inputs, targets = item
        if isinstance(targets, Mapping) and (isinstance(item, tuple) or is_array(inputs)):
            return inputs
        if not is_array(inputs) or len(self._input_names) > 1:
            return item
        if _is_nested(targets):
            return inputs
        # PyTorch's loaders yield lists where TensorFlow's yield tuples.
        return item if np.shape(inputs) == np.shape(targets) else (inputs, targets)

    def _arrays_of(self, item: Any) -> Arrays:
        if self._has_targets(item):
            inputs, targets = item[0], _numbers(item[1])
            if (labels := self._labels_in(targets, inputs)) is not None:
                return self._arrays_of(inputs) | {"labels": labels}
            if is_array(inputs) and np.shape(inputs) == targets.shape and not np.array_equal(_numbers(inputs), targets):
                self.guesses.add(
                    "the model has one input, so of two arrays of one shape in a tuple, the second was taken for "
                    "targets and left out; give the samples alone, or both arrays in a list if both are samples"
                )
            return self._arrays_of(inputs)
        if isinstance(item, Mapping):
            named = {str(name): _numbers(value) for name, value in item.items()}
            # As TensorFlow Datasets has it.
            if "label" in named and "labels" not in named and "label" not in self._input_names:
                named["labels"] = named.pop("label")
            return named
        is_list_of_inputs = isinstance(item, tuple | list) and (
            any(map(is_array, item)) or len(item) == len(self._input_names)
        )
        arrays = list(map(_numbers, item if is_list_of_inputs else [item]))
        if len({array.shape for array in arrays}) < len(arrays) and len(self._input_names) > 1:
            self.guesses.add(
                f"arrays of one shape went by position to the inputs {self._input_names}. That is the file's order, "
                "which a converter may have changed; to be sure, give a dict with those names"
            )
        # Not input_N, which Keras also uses as names.
        return {f"arr_{place}": array for place, array in enumerate(arrays)}

    def _labels_in(self, targets: NDArray[Any], inputs: Any) -> NDArray[Any] | None:
        """Whole numbers or one-hot rows, as opposed to the masks or amounts that other tasks have as targets."""
        if targets.dtype.kind not in "biuf" or targets.ndim > 2:
            return None
        if is_array(inputs) and np.size(inputs) == self._input_size:
            targets = targets.reshape(1, -1)
        is_binary = np.isin(targets, (0, 1)).all()
        if targets.ndim == 2 and targets.shape[1] > 1:
            return targets if is_binary and (targets.sum(axis=1) == 1).all() else None
        are_whole = (targets == np.abs(np.round(targets.astype(float)))).all()
        # One value tells two classes apart, and no more.
        return targets if are_whole and (is_binary or self._output_size > 1) else None

    def _has_targets(self, item: object) -> bool:
        """Whether it is `(inputs, targets)`, as Keras and tf.data have it."""
        if not isinstance(item, tuple) or len(item) != 2:
            return False
        inputs, targets = item
        if _is_nested(targets):
            return False
        if not is_array(inputs):
            return isinstance(inputs, Mapping | tuple | list)
        first, second = np.shape(inputs), np.shape(targets)
        are_two_batches = len(first) > 1 and first[1:] == second[1:] and first != second
        return not are_two_batches and len(self._input_names) == 1


def _is_pair(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2


def _is_nested(value: object) -> bool:
    """Whether it holds several arrays, as opposed to being one, or a list of numbers."""
    if isinstance(value, tuple | list):
        return any(is_array(item) and not isinstance(item, np.generic) for item in value)
    return isinstance(value, Mapping)


def _items_of(data: Any, setting: str) -> Iterable[Any]:
    # Datasets of PyTorch and Keras go by index. Those of them that are their own iterators never end.
    is_indexed = hasattr(data, "__getitem__") and hasattr(data, "__len__")
    iterates = isinstance(data, Iterable) and not (is_indexed and isinstance(data, Iterator))
    if isinstance(data, bytes | bytearray | str) or not (iterates or is_indexed):
        raise UsageError(f"{setting} takes a path, arrays, or something that yields them, not {type(data).__name__}")
    return iter(data) if iterates else (data[index] for index in range(len(data)))


def _link(place: Path, file: Path) -> None:
    if not file.is_file():
        raise UsageError(f"the sample {str(file)!r} is no file")
    place.symlink_to(file.absolute())


def _write_by_signature(folder: Path, samples: Mapping[str, list[NDArray[Any]]]) -> Path:
    """The engine wants each file to serve each signature, so only a lone one's samples can have files of their own."""
    if len({key.partition("/")[0] for key in samples}) == 1 == len(set(map(len, samples.values()))):
        for index, arrays in enumerate(zip(*samples.values(), strict=True)):
            _write(folder / f"{index}.npz", dict(zip(samples, arrays, strict=True)))
        return folder
    for key, rows in samples.items():
        if len({row.shape for row in rows}) > 1:
            raise UsageError(f"with several signatures, the samples of {key!r} must all have one shape")
    return _write(folder.with_suffix(".npz"), {key: np.stack(rows) for key, rows in samples.items()})


def _values_in_a_sample(tensors: Iterable[Tensor]) -> int:
    """Of the largest of them."""
    shapes = [tensor.shape[1:] or tensor.shape for tensor in tensors]
    return max((math.prod(size or 1 for size in shape) for shape in shapes), default=0)


def _numbers(value: Any) -> NDArray[Any]:
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    if array.dtype == object and all(isinstance(item, bytes | str) for item in array.flat):
        return np.array(array.tolist())
    if array.dtype == object:
        raise UsageError(f"a sample must be an array, or a list or dict of one for each input, not {value!r:.60}")
    return array


def _write(path: Path, arrays: Arrays) -> Path:
    """As np.savez, which cannot take an input that is named `file`."""
    with zipfile.ZipFile(path, "w") as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
    return path
