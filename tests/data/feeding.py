"""Small models that show what a file of samples puts into them."""

import json
import subprocess
import zipfile

import numpy as np
from harness import ROOT, run_tflpipe
from PIL import Image

RAW = ["--mean", "0", "--std", "1"]
IMAGENET = ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def folder_of(parent, picture, name="a.png", **options):
    (parent / "pictures").mkdir(exist_ok=True)
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(
        parent / "pictures" / name, **options
    )
    return parent / "pictures"


def with_metadata(folder, name, text, graph):
    """A .tflite file, with `graph` as the metadata of its graph unless that is None."""
    (folder / f"{name}.tfltext").write_text(text)
    steps = ["copy"]
    if graph:
        (folder / "entry.json").write_text(json.dumps({"subgraph_metadata": [graph]}))
        schema = ROOT / "core/format/metadata/metadata.fbs"
        subprocess.run(["flatc", "--binary", "--no-warnings", schema, "entry.json"], cwd=folder, check=True)
        steps = ["--pass", "set-metadata", "--set", "set-metadata.entry_files={TFLITE_METADATA: entry.bin}"]
    run_tflpipe("run", *steps, f"{name}.tfltext", "-o", f"{name}.tflite", cwd=folder)
    return folder / f"{name}.tflite"


def model(folder, name, text, normalization=None):
    """A .tflite file; with a mean and a std, its metadata gives them for its one input."""
    graph = None
    if normalization:
        mean, std = (np.ravel(values).tolist() for values in normalization)
        unit = {"options_type": "NormalizationOptions", "options": {"mean": mean, "std": std}}
        graph = {"input_tensor_metadata": [{"process_units": [unit]}], "output_tensor_metadata": [{}]}
    return with_metadata(folder, name, text, graph)


def echo(input_type):
    """A graph whose output is its input's real values."""
    shape = input_type[input_type.index("[") : input_type.index("]") + 1]
    operator = "dequantize" if "<" in input_type else "cast"
    return f"%x = input {input_type}\n%y = {operator} %x : f32{shape}\noutput %y\n"


def assert_fed(folder, input_type, data, expected, *flags, normalization=None, within=1e-4):
    """That each sample gives the input these real values: `diff` then finds no difference from a constant."""
    values = np.asarray(expected, np.float32)
    literal = f"f32{list(values.shape)}({', '.join(map(str, values.ravel()))})"
    shape = input_type[input_type.index("[") : input_type.index("]") + 1]
    constant = model(folder, "constant", f"%x = input {input_type}\n%y = reshape {literal}, {shape}\noutput %y\n")
    given = model(folder, "echo", echo(input_type), normalization)
    result = run_tflpipe(
        "diff", given, constant, "--input", data, *flags, "--tolerance", within / np.abs(values).max(), status=None
    )
    assert "values: the same in the one tensor" in result.stdout, result.stdout + result.stderr


def refusal(folder, input_type, data, *flags, normalization=None):
    given = model(folder, "echo", echo(input_type), normalization)
    return run_tflpipe("diff", given, given, "--input", data, *flags, status=2).stderr


def evaluate(folder, graph, data, *flags, status=0):
    """`graph` is a model's path, or the type of the input of one that echoes it."""
    if isinstance(graph, str):
        (folder / "echo.tfltext").write_text(echo(graph))
        graph = folder / "echo.tfltext"
    files = ["-o", folder / "out.npz", "--save-inputs", folder / "in.npz"]
    return run_tflpipe("eval", graph, "--input", data, *files, *flags, status=status)


def tensors(folder, graph, data, *flags):
    """What `eval` makes of the data."""
    evaluate(folder, graph, data, *flags)
    return dict(np.load(folder / "in.npz"))


def complaint(folder, graph, data, *flags):
    return evaluate(folder, graph, data, *flags, status=2).stderr


def described(folder, text, inputs, outputs, attached=None):
    """A .tflite file with these tensor descriptions in its metadata, and files attached by name."""
    graph = {"input_tensor_metadata": inputs, "output_tensor_metadata": outputs}
    path = with_metadata(folder, "described", text, graph)
    if attached:
        with zipfile.ZipFile(path, "a") as archive:
            for name, contents in attached.items():
                archive.writestr(name, contents)
    return path
