"""Models that pass the FlatBuffers verifier with wrong indices, shapes, types and options."""

import subprocess

from fuzz.seeds import write_graphs
from harness import BUILD


def sweep(folder, pipeline, count):
    command = [BUILD / "tests/bin/mutation_sweep", pipeline, "0", str(count), folder / "finds", *write_graphs(folder)]
    lines = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout.splitlines()
    assert lines[-1].endswith(f"of {count} mutants failed")
    return lines[:-1]


def test_a_mutant_is_copied_or_refused_as_a_bad_model(tmp_path):
    assert sweep(tmp_path, "copy", 1500) == []


def test_no_mutant_crashes_or_hangs_the_optimiser(tmp_path):
    assert [line for line in sweep(tmp_path, "optimize", 1500) if ": status " not in line] == []
