"""The optimize pipeline on real models, judged by TensorFlow."""

import functools
import runpy
import zipfile
from types import SimpleNamespace

import judge
import numpy as np
import pytest
from harness import SHARED, corpus, model_id, networks, run_report, table

pytestmark = [pytest.mark.corpus, pytest.mark.judge]

RAW_EXPORTS = {row["model"]: row for row in table("raw-exports/BASELINE.tsv")}
HAZARDS = {row["file"]: int(row["max_ops_after"]) for row in table("hazards/CASES.tsv")}
RUNS = {row["path"]: not row["runs"].startswith("no") for row in table("models/MANIFEST.tsv")}
# Without the rule that miscompiles tcn_audio, and the RELU in unet that the GPU delegate cannot take fused.
CORRECT_TINYNN_OPS = {"tcn_audio": 64, "unet": 25}


@pytest.fixture(scope="module")
def optimized(tmp_path_factory):
    """Gives a model's report and the path of its result. Each is checked to be a fixed point."""
    folder, done = tmp_path_factory.mktemp("optimized"), {}

    def run(path):
        if path not in done:
            result = folder / f"{len(done)}.tflite"
            report = run_report("optimize", path, "-o", result)
            again = run_report("optimize", result, "-o", folder / "again.tflite", "--verify", "off")
            assert again["after"]["hash"] == report["after"]["hash"], "a second run changed it"
            done[path] = report, result
        return done[path]

    return run


@functools.cache
def agree():
    """The corpus's own judge, which also runs models whose custom operators only XNNPACK has."""
    return SimpleNamespace(**runpy.run_path(str(SHARED / "tools/agree.py")))


def count_transposes(path):
    model = judge.parse(path)
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    transpose = judge.schema().BuiltinOperator.TRANSPOSE
    return sum(codes[op.opcodeIndex] == transpose for graph in model.subgraphs for op in graph.operators)


@pytest.mark.parametrize("path", corpus("raw-exports"), ids=model_id)
def test_a_raw_export_agrees_and_has_no_more_operators_than_the_peer_leaves(optimized, path):
    report, result = optimized(path)
    assert report["verification"]["status"] == "passed"
    assert report["after"]["ops"] <= CORRECT_TINYNN_OPS.get(path.stem, int(RAW_EXPORTS[path.stem]["tinynn_ops"]))
    assert judge.disagreement(path, result) is None


def test_the_raw_exports_in_all(optimized):
    results = [optimized(path) for path in corpus("raw-exports")]
    assert len(results) == 13
    assert sum(report["after"]["ops"] for report, _ in results) <= 1300
    assert sum(count_transposes(result) for _, result in results) <= 30


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazard_stays_equivalent(optimized, name):
    path = SHARED / "hazards" / name
    report, result = optimized(path)
    assert report["after"]["ops"] <= HAZARDS[name]
    if path.stem == "huge_constant_broadcast":
        assert report["after"]["bytes"] <= report["before"]["bytes"]
    elif path.stem != "two_random_uniform":
        assert judge.disagreement(path, result, resize_to=3, tolerance=2e-5) is None


def test_random_operators_stay_apart_and_unfolded(optimized):
    runner = judge.interpreter(optimized(SHARED / "hazards/two_random_uniform.tflite")[1])
    zeros = [np.zeros(details["shape"], np.float32) for details in runner.get_input_details()]
    first, second = (judge.invoke(runner, zeros)[0] for _ in range(2))
    assert np.any(first != 0)
    assert np.any(first != second)


def test_metadata_survives_and_a_stale_plan_does_not(optimized):
    def metadata(path):
        model = judge.parse(path)
        return {entry.name: bytes(model.buffers[entry.buffer].data) for entry in model.metadata or []}

    original = SHARED / "hazards/metadata_and_zip.tflite"
    _, result = optimized(original)
    assert metadata(original).items() <= metadata(result).items()
    assert zipfile.ZipFile(result).read("labels.txt") == zipfile.ZipFile(original).read("labels.txt")
    assert b"OfflineMemoryAllocation" not in metadata(optimized(SHARED / "hazards/offline_memory_plan.tflite")[1])


@pytest.mark.parametrize("path", networks(), ids=model_id)
def test_a_network_agrees_and_gains_nothing(optimized, path):
    report, result = optimized(path)
    before, after = report["before"], report["after"]
    assert after["ops"] <= before["ops"]
    assert after["arena_bytes"] <= before["arena_bytes"]
    assert after["bytes"] <= 1.01 * before["bytes"]
    if report["steps"][0]["changes"] and RUNS[str(path.relative_to(SHARED / "models"))]:
        assert judge.in_child(agree().disagreement, path, result) is None
