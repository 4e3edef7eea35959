"""`run copy` loses nothing of any model in the corpus."""

import judge
import pytest
from harness import JUDGE_MISSING, SHARED, corpus, model_id, run_tflpipe, table
from quantizing import DEFAULT_KERNELS
from tflite import wire
from tflite.extras import zip_contents

pytestmark = pytest.mark.corpus

REFUSED = {"schema_version_2": "version 2"} | dict.fromkeys(
    ("npu_google_tensor_mixed", "npu_mediatek", "npu_qualcomm_add"), "DISPATCH_OP"
)
FOLDERS = ("models", "raw-exports", "hazards")
# TensorFlow can crash on these, and agrees with itself on no model that draws random numbers.
UNJUDGED = {SHARED / "models" / row["path"] for row in table("models/MANIFEST.tsv") if row["runs"].startswith("no")}
UNJUDGED.add(SHARED / "hazards/two_random_uniform.tflite")


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    root = tmp_path_factory.mktemp("copies")
    for folder in FOLDERS:
        run_tflpipe("run", "copy", SHARED / folder, "-o", root / "first" / folder, status=None)
    run_tflpipe("run", "copy", root / "first", "-o", root / "second")
    return lambda path, generation="first": root / generation / path.relative_to(SHARED)


def test_the_schema_is_the_published_format():
    """wire.py and tflpipe share the schema, so a wrong number in it would not show in any other comparison."""
    published = {}
    for row in table("reference/tflite-wire-format.tsv"):
        published.setdefault(row["kind"], []).append(row)
    for kind, ours in (("value", wire.ENUMS), ("member", wire.UNIONS)):
        entries = {(owner, *entry) for owner, numbers in ours.items() for entry in numbers.items()}
        assert entries == {(row["owner"], row["name"], int(row["number"])) for row in published[kind]}
    assert {(owner, *field) for owner, fields in wire.TABLES.items() for field in fields} == {
        (row["owner"], row["name"], row["type"], row["default"], int(row["number"])) for row in published["field"]
    }
    assert all(wire.CODES[row["owner"]] == wire.SCALARS[row["type"]] for row in published["enum"])


def tensorflows_objection(path, other):
    """Equal files agree in any kernels, and the optimised ones take a fraction of the reference ones' time."""
    try:
        return judge.disagreement(path, other, kernels=DEFAULT_KERNELS)
    except (judge.Refused, RuntimeError, ValueError) as error:
        return str(error)


@pytest.mark.parametrize("path", corpus(*FOLDERS), ids=model_id)
def test_a_model_is_copied_field_by_field_or_refused_by_name(tflpipe, copies, path):
    if path.stem in REFUSED:
        assert REFUSED[path.stem] in tflpipe("run", "copy", path, status=3).stderr
        return
    copy, alignments = wire.read_model(copies(path))
    assert copy == wire.read_model(path)[0]
    assert alignments == {0}
    assert zip_contents(copies(path)) == zip_contents(path)
    assert copies(path, "second").read_bytes() == copies(path).read_bytes()
    if not JUDGE_MISSING and path not in UNJUDGED:
        # Its verdict counts only where it accepts the original against itself.
        assert tensorflows_objection(path, copies(path)) is None or tensorflows_objection(path, path)
