"""Models that pass the FlatBuffers verifier with wrong indices, shapes, types and options."""

import subprocess

import pytest
from fuzz.seeds import write_graphs
from harness import BUILD, ROOT


def sweep(folder, pipeline, count):
    command = [BUILD / "tests/bin/mutation_sweep", pipeline, "0", str(count), folder / "finds", *write_graphs(folder)]
    lines = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout.splitlines()
    assert lines[-1].endswith(f"of {count} mutants failed")
    return lines[:-1]


@pytest.mark.parametrize("pipeline", ["copy", ROOT / "tests/fuzz/pipeline.yaml"], ids=["copy", "optimize"])
def test_a_mutant_is_taken_or_refused_as_a_bad_model(tmp_path, pipeline):
    assert sweep(tmp_path, pipeline, 1500) == []
