"""`run copy` loses nothing of any model in the corpus."""

import zipfile

import judge
import pytest
from harness import SHARED, corpus, model_id, run_tflpipe, table
from tflite import wire

pytestmark = pytest.mark.corpus

REFUSED = {"schema_version_2": "version 2"} | dict.fromkeys(
    ("npu_google_tensor_mixed", "npu_mediatek", "npu_qualcomm_add"), "DISPATCH_OP"
)
FOLDERS = ("models", "raw-exports", "hazards")
MODELS = [path for path in corpus(*FOLDERS) if path.stem not in REFUSED]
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


def zip_contents(path):
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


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


@pytest.mark.parametrize("path", MODELS, ids=model_id)
def test_a_copy_is_equal_field_by_field(copies, path):
    copy, alignments = wire.read_model(copies(path))
    assert copy == wire.read_model(path)[0]
    assert alignments == {0}
    assert zip_contents(copies(path)) == zip_contents(path)
    assert copies(path, "second").read_bytes() == copies(path).read_bytes()


@pytest.mark.judge
@pytest.mark.parametrize("path", [path for path in MODELS if path not in UNJUDGED], ids=model_id)
def test_tensorflow_agrees_with_a_copy(copies, path):
    def verdict(other):
        try:
            return judge.disagreement(path, other)
        except (judge.Refused, RuntimeError, ValueError) as error:
            return str(error)

    if (problem := verdict(copies(path))) and verdict(path):
        pytest.skip("TensorFlow does not accept the original against itself")
    assert problem is None


@pytest.mark.parametrize(("name", "reason"), REFUSED.items())
def test_what_cannot_be_kept_is_refused(tflpipe, name, reason):
    assert reason in tflpipe("run", "copy", SHARED / f"models/features/{name}.tflite", status=3).stderr
