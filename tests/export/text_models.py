"""Small models in the text form, and what a pipeline makes of them."""

import json
import re
from pathlib import Path

import numpy as np
from harness import run_report, run_tflpipe


def cases(name):
    """The models of a file in cases/, by the names on their `## ` lines."""
    sections = (Path(__file__).parent / "cases" / f"{name}.txt").read_text().split("\n## ")[1:]
    return dict(section.split("\n", 1) for section in sections)


def write_model(folder, text, name="m"):
    """Semicolons may stand for line ends."""
    source = folder / f"{name}.tfltext"
    source.write_text(text.replace(";", "\n"))
    run_tflpipe("run", "copy", source, "-o", folder / f"{name}.tflite")
    return folder / f"{name}.tflite"


def as_typed(value):
    return value if isinstance(value, Path) else json.dumps(value)


def export(pipeline, model, folder, status=0, verify="builtin", checked=True, **params):
    """The report. Products are in `folder / "out"`. One that is written must have passed its check."""
    settings = [word for name, value in params.items() for word in ("--set", f"{name}={as_typed(value)}")]
    steps = ["--pass", pipeline] if pipeline.startswith("export-") else [pipeline]
    report = run_report(*steps, model, "-o", folder / "out", "--verify", verify, *settings, status=status)
    if checked and status == 0 and verify != "off" and not params.get("compatible"):
        assert [product["status"] for product in report["verification"]["products"]] == ["passed"], report["warnings"]
    return report


def warnings_of(report):
    return "\n".join(report["warnings"])


def random_inputs(text, seed=0):
    """For the float32 and int8 inputs that a text model declares: wide enough to reach the ends of RELU6."""
    rng = np.random.default_rng(seed)
    inputs = []
    for dtype, sizes in re.findall(r"input (\w+)\[(.*?)\]", text):
        shape = [int(size.lstrip("?") or 1) for size in sizes.split(",") if size]
        floats = np.asarray(4 * rng.standard_normal(shape), np.float32)
        inputs.append(floats if dtype == "f32" else rng.integers(-128, 128, shape, np.int8))
    return inputs
