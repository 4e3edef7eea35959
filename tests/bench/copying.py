"""Starting, reading and writing, whole process: beside `cp` and `sync`, and beside Python."""

import os
import sys

from bench.graphs import dense_layers
from bench.measuring import Bench, megabytes, tflpipe
from harness import EXAMPLES, SHARED, table

PYTHON_ROUND_TRIP = """
import sys
from tensorflow.lite.tools import flatbuffer_utils as tools
tools.write_model(tools.read_model(sys.argv[1]), sys.argv[2])
"""


def large_file(bench: Bench) -> None:
    model = bench.model("large", dense_layers(3 if bench.quick else 30, 2048))
    size = model.stat().st_size
    ours, peers = [], []
    for _ in range(1 if bench.quick else 4):
        for runs, command in [
            (ours, tflpipe("run", "copy", model, "-o", "result.tflite")),
            (peers, ["sh", "-c", "cp large.tflite result.tflite && sync"]),
        ]:
            (bench.folder / "result.tflite").unlink(missing_ok=True)
            os.sync()
            runs.append(bench.once(command))
    wall, peak = min(usage.wall for usage in ours), max(usage.peak for usage in ours)
    bench.time_beside(f"`copy` of {megabytes(size)}", wall, "`cp`, `sync`", min(usage.wall for usage in peers), 3)
    bench.ratio("its peak memory", megabytes(peak), "the file", peak / size, 2.2)


def small_files(bench: Bench) -> None:
    model = SHARED / "models/tinyml/tflm_person_detect_int8.tflite"
    example = EXAMPLES / "models/raw_export.tflite"
    copy, optimize, start = bench.least(
        tflpipe("run", "copy", model), tflpipe("run", "optimize", example), tflpipe("--version"), rounds=30
    )
    [python] = bench.least([sys.executable, "-c", PYTHON_ROUND_TRIP, model, "result.tflite"], rounds=2)
    bench.time_beside("`copy` of 300 KB", copy.wall, "Python", python.wall, 1 / 100)
    bench.time_beside("`optimize` of the README's example", optimize.wall, "`--version`", start.wall)


def many_operators(bench: Bench) -> None:
    [row] = [row for row in table("reference/speed-baseline.tsv") if row["operators"] == "20000" and row["load_s"]]
    [copy] = bench.least(tflpipe("run", "copy", bench.model("deep", dense_layers(20_000, 8))))
    bench.time_beside("`copy` of 20,000 operators", copy.wall, "Python, stored", float(row["wall_s"]))


def run(bench: Bench) -> None:
    large_file(bench)
    small_files(bench)
    many_operators(bench)
