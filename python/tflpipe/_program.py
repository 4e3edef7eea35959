"""One call of the `tflpipe` program, as a child of this process."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from ._channel import Channel, ChannelClosed
from ._errors import Error
from ._installation import PROGRAM, environment


@contextmanager
def program(**variables: str) -> Iterator[Channel]:
    """A channel on which the program answers one request. Any exception, such as Ctrl-C's, ends the program."""
    ours, theirs = socket.socketpair()
    with theirs:
        # In a session of its own, so that this process alone decides what Ctrl-C means.
        child = subprocess.Popen(
            [str(PROGRAM), "--python-call"],
            stdin=theirs.fileno(),
            env=environment() | variables,
            start_new_session=True,
        )
    with child, closing(Channel(ours)) as channel:
        try:
            yield channel
        except ChannelClosed:
            channel.close()
            status = child.wait()
            ending = f"by a signal ({signal.strsignal(-status)})" if status < 0 else f"with status {status}"
            raise Error(f"the engine ended {ending} before it was done") from None
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGTERM)
            raise
