"""Small models with TFLITE_METADATA, which flatc writes and reads for the tests."""

import json
import subprocess
import zipfile

import numpy as np
from harness import ROOT, run_report, run_tflpipe

SCHEMA = (ROOT / "core/format/metadata/metadata.fbs").read_text()
IMAGENET = {"mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}
CLASSIFIER = """
%x = input f32[1,6,6,3]
%w = const f32[4,1,1,3]
%features = conv_2d %x, %w, f32[4](0) {padding=VALID}
%logits = mean %features, [1,2]
%y = softmax %logits
output %y, %features
"""


def content(kind, **properties):
    return {"content_properties_type": f"{kind}Properties", "content_properties": properties}


def normalizing(mean, std):
    return [{"options_type": "NormalizationOptions", "options": {"mean": mean, "std": std}}]


def picture(mean=(127.5,), std=(127.5,)):
    return {
        "name": "image",
        "description": "A photo. It is 6 x 6 pixels. Values run from -1 to 1.",
        "content": content("Image", color_space="RGB", default_size={"width": 6, "height": 6}),
        "process_units": normalizing(list(mean), list(std)),
        "stats": {"max": [1.0], "min": [-1.0]},
    }


SCORES = {
    "name": "probability",
    "stats": {"max": [1.0], "min": [0.0]},
    "associated_files": [{"name": "labels.txt", "type": "TENSOR_AXIS_LABELS"}],
}
FEATURES = {"name": "features", "content": content("Feature") | {"range": {"min": 1, "max": 2}}}


def classifier(**changes):
    return {
        "input_tensor_metadata": [picture()],
        "output_tensor_metadata": [SCORES, FEATURES],
        "output_tensor_groups": [{"name": "all", "tensor_names": ["probability", "features"]}],
    } | changes


class Described:
    """A model file that each pass replaces."""

    def __init__(self, folder, text=CLASSIFIER, subgraph=None, *, name="m", files=None, schema=SCHEMA, **root):
        self.folder, self.path = folder, folder / f"{name}.tflite"
        files = {"labels.txt": "a\nb\nc\nd\n"} if files is None else files
        for file, contents in files.items():
            (folder / file).write_text(contents)
        (folder / "model.tfltext").write_text(text)
        run_tflpipe("run", "copy", "model.tfltext", "-o", self.path, cwd=folder)
        if subgraph is not None:
            (folder / "entry.json").write_text(json.dumps({"name": name, "subgraph_metadata": [subgraph], **root}))
            self.flatc(schema, "--binary", "entry.json")
            self.run("set-metadata", entry_files={"TFLITE_METADATA": "entry.bin"}, files=list(files))

    def flatc(self, schema, *arguments):
        (self.folder / "entry.fbs").write_text(schema)
        options = ["--no-warnings", "--strict-json", "--raw-binary", arguments[0], "entry.fbs", *arguments[1:]]
        subprocess.run(["flatc", *options], cwd=self.folder, check=True)

    def run(self, name, *flags, status=0, **options):
        settings = [f"--set={name}.{key}={json.dumps(value)}" for key, value in options.items()]
        result = self.folder / "result" / self.path.name
        report = run_report("--pass", name, self.path, "-o", result, *settings, *flags, status=status, cwd=self.folder)
        if status == 0:
            result.replace(self.path)
        return report

    def root(self):
        contents = self.path.read_bytes()
        (self.folder / "read.bin").write_bytes(contents[contents.index(b"M001") - 4 :])
        self.flatc(SCHEMA, "--json", "--", "read.bin")
        return json.loads((self.folder / "read.json").read_text())

    def subgraph(self):
        return self.root()["subgraph_metadata"][0]

    def inputs(self):
        return self.subgraph()["input_tensor_metadata"]

    def outputs(self):
        return self.subgraph()["output_tensor_metadata"]

    def normalization(self):
        return self.inputs()[0]["process_units"][0]["options"]

    def files(self):
        if not zipfile.is_zipfile(self.path):
            return {}
        with zipfile.ZipFile(self.path) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    def inspect(self):
        return json.loads(run_tflpipe("inspect", "--json", self.path).stdout)

    def compute(self, samples):
        """The real values of the last output."""
        np.save(self.folder / "in.npy", samples)
        run_tflpipe("eval", self.path, "--input", "in.npy", "-o", "out.npz", cwd=self.folder)
        values = list(np.load(self.folder / "out.npz").values())[-1]
        steps = self.inspect()["outputs"][-1]["quantization"]
        if steps is None or values.dtype == np.float32:
            return values
        return (values.astype(np.float32) - steps["zero_points"][0]) * steps["scales"][0]
