"""Where the program and the test models are, and how to run the one on the others."""

import csv
import importlib.util
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TFLPIPE_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "bin" / "tflpipe"
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
JUDGE_MISSING = importlib.util.find_spec("tensorflow") is None
SANITIZED = "TFLPIPE_SANITIZED" in os.environ


def run_tflpipe(*arguments, status=0, **options):
    """The finished process, which must have ended with `status` unless that is None."""
    command = [str(PROGRAM), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600, **options)
    assert status is None or result.returncode == status, f"{command} gave {result.returncode}:\n{result.stderr}"
    return result


def run_report(*arguments, **options):
    """The report of `tflpipe run` on one model."""
    return json.loads(run_tflpipe("run", *arguments, "--json", **options).stdout)


def plugin_folder(name):
    return BUILD / "tests" / "plugins" / name


def corpus(*folders):
    """The models in and below folders of the corpus; none if it is absent."""
    return [path for folder in folders for path in sorted((SHARED / folder).rglob("*.tflite"))]


def networks():
    """The real networks of the corpus."""
    return corpus("models/audio", "models/language", "models/tinyml", "models/vision")


def table(name):
    """The rows of one of the corpus's .tsv files; none if it is absent."""
    if not (SHARED / name).exists():
        return []
    with open(SHARED / name, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def model_id(path):
    # Without the corpus, pytest asks for the id of a placeholder.
    return str(path.relative_to(SHARED).with_suffix("")) if isinstance(path, Path) else None
