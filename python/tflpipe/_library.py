"""A model that the engine holds inside this process, through the C interface of python/library.cpp."""

import ctypes
import io
import threading
import weakref
from functools import cache
from typing import Any

from ._installation import LIBRARY
from ._message import Message, decode, encode, result_of


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(LIBRARY))
    library.tflpipe_open.restype = library.tflpipe_call.restype = ctypes.c_void_p
    library.tflpipe_close.argtypes = [ctypes.c_void_p]
    library.tflpipe_call.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p]
    return library


class Session:
    """Its first call loads the model. Threads take turns, and ctypes releases the GIL for each call."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._pointer = _library().tflpipe_open()
        # Not at exit, when a daemon thread may still be inside a call.
        weakref.finalize(self, _library().tflpipe_close, self._pointer).atexit = False  # type: ignore[misc]

    def __call__(self, request: Message) -> Any:
        wire = encode(request)
        size = ctypes.c_size_t()
        with self._turn:
            address = _library().tflpipe_call(self._pointer, wire, len(wire), ctypes.byref(size))
            if address is None:
                raise MemoryError
            reply = ctypes.string_at(address, size.value)
        return result_of(decode(io.BytesIO(reply).read))
