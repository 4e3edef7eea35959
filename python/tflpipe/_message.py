"""Messages to and from the engine, as core/pipeline/python/message.h describes them."""

import json
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._errors import UsageError, error_for

Message = dict[str, Any]


def encode(message: Message) -> bytes:
    attachments: list[bytes] = []

    def spell(value: object) -> object:
        if isinstance(value, bytes):
            attachments.append(value)
            return {"$bytes": len(attachments) - 1}
        if isinstance(value, np.ndarray):
            return _spell_array(value)
        if isinstance(value, np.generic):
            return float(value) if isinstance(value, np.floating) else value.item()
        if isinstance(value, Mapping):
            return dict(value)
        raise TypeError(f"tflpipe cannot take a {type(value).__name__} here")

    parts = [json.dumps(message, default=spell, allow_nan=False).encode(), *attachments]
    return b"".join([struct.pack(f"={len(parts) + 1}Q", len(parts), *map(len, parts)), *parts])


def decode(read: Callable[[int], bytes]) -> Message:
    (count,) = struct.unpack("=Q", read(8))
    text, *attachments = [read(size) for size in struct.unpack(f"={count}Q", read(8 * count))]

    def revive(entry: Message) -> object:
        if "$bytes" in entry:
            return attachments[entry["$bytes"]]
        if "$array" not in entry:
            return entry
        elements, dtype = entry["$array"], entry["dtype"]
        array = np.array(elements, object) if dtype == "string" else np.frombuffer(elements, dtype)
        array.flags.writeable = False
        return array.reshape(entry["shape"])

    message: Message = json.loads(text, object_hook=revive)
    return message


def result_of(reply: Message) -> Any:
    if "error" in reply:
        raise error_for(reply["status"], reply["error"])
    return reply["result"]


def _spell_array(array: np.ndarray[Any, Any]) -> Message:
    if array.dtype.kind in "biufc":
        elements = array.astype(array.dtype.newbyteorder("="), copy=False).tobytes()
        return {"$array": elements, "dtype": array.dtype.name, "shape": array.shape}
    items = array.ravel().tolist()
    if array.dtype.kind not in "OSUT" or not all(isinstance(item, bytes | str) for item in items):
        raise UsageError(f"an array must hold numbers or strings, not {array.dtype}")
    strings = [item.encode() if isinstance(item, str) else item for item in items]
    return {"$array": strings, "dtype": "string", "shape": array.shape}
