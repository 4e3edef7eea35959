"""The default display of a run's progress."""

import importlib
import sys
from typing import Any


def _is_in_notebook() -> bool:
    return "ipykernel" in type(sys.stderr).__module__


class ProgressLine:
    """One line that rewrites itself, and is gone at the end."""

    def __init__(self) -> None:
        self._width = 0
        self._display: Any = None

    @staticmethod
    def is_watched() -> bool:
        """On a terminal or in a notebook, as opposed to in a log."""
        return sys.stderr is not None and (sys.stderr.isatty() or _is_in_notebook())

    def __call__(self, activity: str, done: int, total: int) -> None:
        self._show(f"tflpipe: {activity} {done}/{total}" if total else f"tflpipe: {activity}")

    def clear(self) -> None:
        if self._width:
            self._show("")

    def _show(self, text: str) -> None:
        # A notebook would paint its stderr as an error, and keep each state of the line in its file.
        if not _is_in_notebook():
            print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        elif self._display is None:
            display = importlib.import_module("IPython.display").display
            self._display = display({"text/plain": text}, raw=True, display_id=True)
        else:
            self._display.update({"text/plain": text}, raw=True)
        self._width = len(text)
