"""Samples that Python holds, written as files so that the engine reads them just as it reads a user's own."""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError
from ._model import Model

Arrays = dict[str, NDArray[Any]]
MOST_ITEMS = 100_000
MOST_BYTES = 16 << 30


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "shape")


def write_samples(data: Any, place: Path, model: Callable[[], Model]) -> Path:
    """Writes at `place`, a name with no suffix, and gives the path to read. `model` is called only where needed."""
    keys = _Keys(model)
    if callable(data) and not isinstance(data, Iterable):
        data = data()
    if is_array(data) or isinstance(data, Mapping) or keys.is_one_for_each_input(data):
        return _write(place.with_suffix(".npz"), keys.arrays_of(data))
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise UsageError(f"{place.name} takes a path, arrays, or something that yields them, not {type(data).__name__}")

    place.mkdir()
    by_signature: dict[str, list[NDArray[Any]]] = defaultdict(list)
    count = size = 0
    for count, item in enumerate(data, 1):
        if (
            isinstance(item, tuple | list)
            and len(item) == 2
            and isinstance(item[0], str)
            and isinstance(item[1], Mapping)
        ):
            arrays = {f"{item[0]}/{name}": _numbers(value).copy() for name, value in item[1].items()}
            for key, array in arrays.items():
                by_signature[key].append(array)
        else:
            _write(place / f"{count - 1}.npz", arrays := keys.arrays_of(item))
        size += sum(array.nbytes for array in arrays.values())
        if count > MOST_ITEMS or size > MOST_BYTES:
            raise UsageError(f"{place.name} may never end: it is past {MOST_ITEMS} items or 16 GiB; take a few hundred")
    if count == 0:
        raise UsageError(f"{place.name} gave no samples; a generator can be used only once, so pass its function")
    if not by_signature:
        return place
    if any(place.iterdir()):
        raise UsageError(f"some samples of {place.name} name a signature, and others do not")
    return _write(place.with_suffix(".npz"), {key: np.stack(rows) for key, rows in by_signature.items()})


class _Keys:
    """Gives the arrays of a sample the keys by which the engine knows the model's inputs."""

    def __init__(self, model: Callable[[], Model]) -> None:
        self._model = model

    def is_one_for_each_input(self, data: object) -> bool:
        """Whether it is `[a, b]` for two inputs or `(x, labels)`, rather than a list of samples."""
        if not isinstance(data, tuple | list) or len(data) < 2:
            return False
        if self._has_labels(data):
            return True
        return all(map(is_array, data)) and len(data) == len(self._model().graph.inputs)

    def arrays_of(self, item: Any) -> Arrays:
        if self._has_labels(item):
            labels = _numbers(item[1])
            return self.arrays_of(item[0]) | ({"labels": labels} if _are_classes(labels) else {})
        if isinstance(item, Mapping):
            return {str(name): _numbers(value) for name, value in item.items()}
        is_list_of_inputs = isinstance(item, tuple | list) and (
            any(map(is_array, item)) or len(item) == len(self._model().graph.inputs)
        )
        # Not input_N, which Keras also uses as names.
        return {f"arr_{place}": _numbers(value) for place, value in enumerate(item if is_list_of_inputs else [item])}

    def _has_labels(self, item: object) -> bool:
        """Whether it is `(inputs, labels)`, as Keras and tf.data have it."""
        if not isinstance(item, tuple) or len(item) != 2:
            return False
        inputs, labels = item
        if isinstance(labels, Mapping) or (isinstance(labels, tuple | list) and any(map(is_array, labels))):
            return False
        if not is_array(inputs):
            return isinstance(inputs, Mapping | tuple | list)
        first, second = np.shape(inputs), np.shape(labels)
        are_two_batches = len(first) > 1 and first[1:] == second[1:] and first != second
        return not are_two_batches and len(self._model().graph.inputs) == 1


def _are_classes(targets: NDArray[Any]) -> bool:
    """Whole numbers or one-hot rows, as opposed to the masks or amounts that other tasks have as targets."""
    if targets.dtype.kind not in "biuf" or targets.ndim > 2:
        return False
    if targets.ndim == 2 and targets.shape[1] > 1:
        return bool(np.isin(targets, (0, 1)).all() and (targets.sum(axis=1) == 1).all())
    return bool((targets == np.abs(np.round(targets.astype(float)))).all())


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
