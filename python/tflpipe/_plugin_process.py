"""The script in which the `tflpipe` program runs a plugin that is written in Python. The engine is on its stdin."""

import sys

# The folder of this script holds the modules of a package, which must not be found by their bare names.
if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]

import importlib.util
import os
import signal
from importlib.machinery import SourceFileLoader
from types import ModuleType


def import_file(name: str, path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path, loader=SourceFileLoader(name, path))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.version_info < (3, 10) or importlib.util.find_spec("numpy") is None:  # noqa: UP036
        sys.exit(f"{sys.executable} cannot run plugins; set TFLPIPE_PYTHON to Python 3.10 or later, with NumPy")
    # The package that belongs to this engine, whichever else is installed.
    import_file("tflpipe", os.path.join(os.path.dirname(__file__), "__init__.py"))
    importlib.import_module("tflpipe._plugin").serve(sys.argv[1], import_file)
