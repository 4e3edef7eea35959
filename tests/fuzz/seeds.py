"""seeds.py PROGRAM FOLDER: writes FOLDER/TARGET/corpus for each fuzz target."""

import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def write_graphs(folder):
    """The graphs of all text cases, which between them use most operators."""
    text = "".join(path.read_text() for path in sorted((ROOT / "tests").rglob("*.case")))
    graphs = re.findall(r"^# (?:pass|pipeline):.*?\n(.*?)^# (?:becomes|unchanged|changes|fails:)", text, re.S | re.M)
    for number, graph in enumerate(graphs):
        (folder / f"{number:04}.tfltext").write_text(graph)
    return sorted(folder.glob("*.tfltext"))


def main(program, root):
    corpus = {target: root / target / "corpus" for target in ("model", "text", "pipeline", "arrays", "archive")}
    for folder in corpus.values():
        folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([program, "run", "copy", *write_graphs(corpus["text"]), "-o", corpus["model"]], capture_output=True)
    for report in corpus["model"].glob("*.json"):
        report.unlink()
    shutil.copytree(ROOT / "pipelines", corpus["pipeline"], dirs_exist_ok=True)

    array = np.arange(24).reshape(2, 3, 4)
    np.save(corpus["arrays"] / "plain.npy", np.asfortranarray(array.astype(">f8")))
    np.savez(corpus["arrays"] / "stored.npz", input_0=array.astype(np.float16), words=np.array(["a", "bc"]))
    np.savez_compressed(corpus["arrays"] / "deflated.npz", input_0=array.astype(np.int8), labels=[True, False])

    model = corpus["model"] / "0000.tflite"
    with tarfile.open(corpus["archive"] / "a.tar.gz", "w:gz") as archive:
        archive.add(model, model.name)
    for path, mode in ((corpus["archive"] / "a.zip", "w"), (shutil.copy(model, corpus["archive"] / "appended"), "a")):
        with zipfile.ZipFile(path, mode, zipfile.ZIP_DEFLATED) as archive:
            archive.write(model, model.name)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
