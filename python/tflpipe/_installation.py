"""Where the engine's files are."""

import os
import re
import sys
from pathlib import Path


def _find_prefix() -> Path:
    """pip puts the installation inside the package. Any installation holds the package as share/tflpipe/python."""
    folders = [os.path.abspath(folder) for folder in sys.modules["tflpipe"].__path__]
    for prefix in [*folders, os.path.normpath(f"{folders[0]}/../../../..")]:
        if os.path.exists(f"{prefix}/bin/tflpipe"):
            return Path(prefix)
    raise ImportError(f"{folders[0]} has no engine; install it with pip, or import it from build/share/tflpipe/python")


PREFIX = _find_prefix()
PROGRAM = PREFIX / "bin/tflpipe"
LIBRARY = PREFIX / "lib/libtflpipe_python.so"


def version() -> str:
    text = (PREFIX / "lib/cmake/tflpipe/tflpipe-config-version.cmake").read_text()
    return str(re.findall(r'set\(PACKAGE_VERSION "([\d.]+)"', text)[0])


def environment() -> dict[str, str]:
    """For the program, which then runs plugins and LiteRT in this Python unless it is told otherwise."""
    return {"TFLPIPE_PYTHON": sys.executable, **os.environ}
