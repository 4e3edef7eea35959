"""A socket to the engine in another process, over which either side calls the other."""

import socket
from collections.abc import Callable
from typing import Any

from ._message import Message, decode, encode, result_of


class ChannelClosed(BaseException):
    """The engine has gone. Like an interrupt, it is nothing for a pass to catch."""


class Channel:
    def __init__(self, end: socket.socket) -> None:
        end.settimeout(None)
        self._socket = end
        self._reader = end.makefile("rb")

    def call(self, request: Message, answer: Callable[[Message], Message] | None = None) -> Any:
        """The result of a request. `answer` gives the reply to each call that the engine makes meanwhile."""
        wire = encode(request)
        try:
            self._send(wire)
            while "call" in (message := self.receive()) and answer:
                self.send(answer(message))
        except BaseException:
            # After half an exchange, as when a signal handler raises, no later reply could be trusted.
            self.close()
            raise
        return result_of(message)

    def receive(self) -> Message:
        return decode(self._read)

    def send(self, message: Message) -> None:
        self._send(encode(message))

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _send(self, wire: bytes) -> None:
        if self._reader.closed:
            raise ChannelClosed
        try:
            self._socket.sendall(wire, socket.MSG_NOSIGNAL)
        except ConnectionError as error:
            raise ChannelClosed from error

    def _read(self, size: int) -> bytes:
        try:
            data = self._reader.read(size)
        except ConnectionError as error:
            raise ChannelClosed from error
        if len(data) < size:
            raise ChannelClosed
        return data
