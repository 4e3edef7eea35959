"""What a run gives."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from ._errors import error_for, in_python_words
from ._message import Message
from ._model import FilePath, path_bytes
from ._notebook import framed
from ._program import program


class Result:
    """A run that has succeeded. Printing it gives the program's summary, and a notebook shows its report as a page."""

    report: dict[str, Any]
    """The JSON report. After `save`, it also lists the files."""

    def __init__(self, outcome: Message, source: bytes, read: list[bytes]) -> None:
        self.report = json.loads(outcome["report"])
        self._outcome = outcome
        self._files = {"source": source, "read": read, "stem": outcome["stem"]}

    # Read-only, since `save` writes what was verified.
    @property
    def model(self) -> bytes:
        """The .tflite file."""
        return bytes(self._outcome["model"])

    @property
    def products(self) -> Mapping[str, bytes]:
        """The other files that passes have made, by suffix, such as ".h"."""
        return MappingProxyType(dict(self._outcome["products"]))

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
        return in_python_words(self._outcome["summary"]).rstrip()

    def _repr_html_(self) -> str:
        return framed(self.html(), "tflpipe report")

    def _ask(self, call: str, **arguments: object) -> str:
        held = {key: self._outcome[key] for key in ("report", "original", "model", "products")}
        with program() as channel:
            return str(channel.call({"call": call, **held, **arguments}))
