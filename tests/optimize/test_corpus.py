"""The optimize pipeline on real models, judged by TensorFlow."""

import functools
import runpy
from types import SimpleNamespace

import judge
import pytest
from harness import SHARED, corpus, model_id, networks, run_report, table
from quantizing import operators
from tflite.extras import zip_contents

pytestmark = [pytest.mark.corpus, pytest.mark.judge]

RUNS = {row["path"]: not row["runs"].startswith("no") for row in table("models/MANIFEST.tsv")}
# Without the rule that miscompiles tcn_audio, and the RELU in unet that the GPU delegate cannot take fused.
CORRECT_TINYNN_OPS = {"tcn_audio": 64, "unet": 25}
PEER_OPS = {row["model"]: int(row["tinynn_ops"]) for row in table("raw-exports/BASELINE.tsv")} | CORRECT_TINYNN_OPS
MOST_OPERATORS = {path: PEER_OPS[path.stem] for path in corpus("raw-exports")}
MOST_OPERATORS |= {SHARED / "hazards" / row["file"]: int(row["max_ops_after"]) for row in table("hazards/CASES.tsv")}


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
            assert zip_contents(result) == zip_contents(path)
            done[path] = report, result
        return done[path]

    return run


@functools.cache
def agree():
    """The corpus's own judge, which also runs models whose custom operators only XNNPACK has."""
    return SimpleNamespace(**runpy.run_path(str(SHARED / "tools/agree.py")))


@pytest.mark.parametrize("path", MOST_OPERATORS, ids=model_id)
def test_a_raw_export_or_hazard_agrees_and_has_few_operators(optimized, path):
    report, result = optimized(path)
    is_hazard = path.parent.name == "hazards"
    assert report["after"]["ops"] <= MOST_OPERATORS[path]
    assert is_hazard or report["verification"]["status"] == "passed"
    if path.stem == "huge_constant_broadcast":
        assert report["after"]["bytes"] <= report["before"]["bytes"]
    elif path.stem != "two_random_uniform":
        assert judge.disagreement(path, result, **({"resize_to": 3, "tolerance": 2e-5} if is_hazard else {})) is None


def test_the_raw_exports_in_all(optimized):
    results = [optimized(path) for path in corpus("raw-exports")]
    assert len(results) == 13
    assert sum(report["after"]["ops"] for report, _ in results) <= 1300
    assert (
        sum(count for _, path in results for (kind, _), count in operators(path).items() if kind == "TRANSPOSE") <= 30
    )


@pytest.mark.parametrize("path", networks(), ids=model_id)
def test_a_network_agrees_and_gains_nothing(optimized, path):
    report, result = optimized(path)
    before, after = report["before"], report["after"]
    assert after["ops"] <= before["ops"]
    assert after["arena_bytes"] <= before["arena_bytes"]
    assert after["bytes"] <= 1.01 * before["bytes"]
    if report["steps"][0]["changes"] and RUNS[str(path.relative_to(SHARED / "models"))]:
        assert judge.in_child(agree().disagreement, path, result) is None
