"""Where the engine's files are."""

import os
import re
import sys
from pathlib import Path

_PACKAGE = Path(__file__).absolute().parent
# A wheel holds the installation. Any other installation holds the package, as share/tflpipe/python/tflpipe.
_IN_WHEEL = (_PACKAGE / "bin").is_dir()
PREFIX = _PACKAGE if _IN_WHEEL else Path(os.path.normpath(_PACKAGE / "../../../.."))
PROGRAM = PREFIX / "bin/tflpipe"
LIBRARY = PREFIX / "lib/libtflpipe_python.so"

if not PROGRAM.exists():
    raise ImportError(
        f"{_PACKAGE} has no engine; install it with pip, or put build/share/tflpipe/python on PYTHONPATH instead"
    )


def version() -> str:
    text = (PREFIX / "lib/cmake/tflpipe/tflpipe-config-version.cmake").read_text()
    return str(re.findall(r'set\(PACKAGE_VERSION "([\d.]+)"', text)[0])


def environment() -> dict[str, str]:
    """For the program, which then runs plugins and LiteRT in this Python unless it is told otherwise."""
    return {"TFLPIPE_PYTHON": sys.executable, **os.environ}
