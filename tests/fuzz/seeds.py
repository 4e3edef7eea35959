"""Small models to mutate: the graphs of all text cases, which between them use most operators."""

import re
import sys
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent


def write_seeds(folder):
    folder.mkdir(parents=True, exist_ok=True)
    text = "".join(path.read_text() for path in sorted(CASES.rglob("*.case")))
    graphs = re.findall(r"^# (?:pass|pipeline):.*?\n(.*?)^# (?:becomes|unchanged|changes|fails:)", text, re.S | re.M)
    for number, graph in enumerate(graphs):
        (folder / f"{number:04}.tfltext").write_text(graph)
    return sorted(folder.glob("*.tfltext"))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
