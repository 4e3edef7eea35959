"""What a run gives."""

import html
import json
import os
from pathlib import Path
from typing import Any

from ._errors import error_for
from ._message import Message
from ._model import FilePath, path_bytes
from ._program import program


class Result:
    """A run that has succeeded. Printing it gives the program's summary, and a notebook shows its report as a page."""

    model: bytes
    """The .tflite file."""
    report: dict[str, Any]
    """The JSON report. After `save`, it also lists the files."""
    products: dict[str, bytes]
    """The other files that passes have made, by suffix, such as ".h"."""

    def __init__(self, outcome: Message, source: bytes, read: list[bytes]) -> None:
        self.model = outcome["model"]
        self.report = json.loads(outcome["report"])
        self.products = dict(outcome["products"])
        self._outcome = outcome
        self._files = {"source": source, "read": read, "stem": outcome["stem"]}

    def save(self, path: FilePath, html: bool = False) -> list[Path]:
        """Writes the model, its products and its report as `tflpipe run -o PATH` does, and gives their paths.

        `path` is a folder, a .tflite file, or a product such as model.onnx. The files appear whole or not at all.
        """
        report = json.loads(self._ask("save", output=path_bytes(path), html=html, **self._files))
        if report["exit_status"] != 0:
            raise error_for(report["exit_status"], report["error"], report)
        self.report = report
        return [Path(os.fsdecode(name)) for name in report["products"]]

    def html(self) -> str:
        """The report as a page that stands alone."""
        return self._ask("page")

    def __repr__(self) -> str:
        return str(self._outcome["summary"]).rstrip()

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's stay apart.
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 40em; border: 0; resize: vertical"'
        return f'<iframe title="tflpipe report" {frame} srcdoc="{html.escape(self.html())}"></iframe>'

    def _ask(self, call: str, **arguments: object) -> str:
        held = {key: self._outcome[key] for key in ("report", "original", "model", "products")}
        with program() as channel:
            return str(channel.call({"call": call, **held, **arguments}))
