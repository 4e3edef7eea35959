"""Serves the passes of one plugin file to the engine that has started this process."""

import os
import select
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from ._channel import Channel, ChannelClosed
from ._errors import UsageError
from ._pass_runner import PassRunner, located
from ._passes import Pass


def serve(path: str, import_file: Callable[[str, str], ModuleType]) -> None:
    end = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_engine, args=[end], daemon=True).start()
    channel = Channel(end)
    folder = Path(path).parent
    sys.path.insert(0, str(folder))
    with suppress(ChannelClosed):
        channel.receive()
        try:
            module = import_file("tflpipe_plugin", path)
            passes = list(dict.fromkeys(value for value in vars(module).values() if isinstance(value, Pass)))
            if not passes:
                raise UsageError(f"{path} defines no pass; make one with @tflpipe.rewrite or @tflpipe.model_pass")
        except (Exception, SystemExit) as error:
            channel.send({"error": f"the plugin cannot be loaded: {located(error, path)}", "status": 2})
            return
        channel.send({"result": {"passes": [each._describe() for each in passes], "imports": _imports_from(folder)}})
        runner = PassRunner(channel, passes)
        while True:
            channel.send(runner.answer(channel.receive()))


def _imports_from(folder: Path) -> list[bytes]:
    """The files of the modules that were found there, as opposed to in an environment that happens to lie below."""
    files = {
        name: vars(module).get("__file__") for name, module in list(sys.modules.items()) if type(module) is ModuleType
    }
    return [
        os.fsencode(file) for name, file in files.items() if file and file.startswith(f"{folder / name.split('.')[0]}")
    ]


def _end_with_engine(end: socket.socket) -> None:
    """A pass that never returns, or a thread that it has left, must not outlive an engine that is done or killed."""
    watch = select.poll()
    watch.register(end, select.POLLHUP)
    watch.poll()
    time.sleep(2)
    os._exit(1)
