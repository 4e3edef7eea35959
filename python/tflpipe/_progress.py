"""The default display of a run's progress."""

import sys


class ProgressLine:
    """One line on stderr that rewrites itself."""

    def __init__(self) -> None:
        self._width = 0

    @staticmethod
    def is_watched() -> bool:
        """On a terminal or in a notebook, as opposed to in a log."""
        return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__)

    def __call__(self, activity: str, done: int, total: int) -> None:
        self._show(f"tflpipe: {activity} {done}/{total}" if total else f"tflpipe: {activity}")

    def clear(self) -> None:
        if self._width:
            self._show("")

    def _show(self, text: str) -> None:
        print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(text)
