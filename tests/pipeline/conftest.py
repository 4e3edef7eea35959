import pytest
from harness import run_tflpipe

GRAPH = (
    "%x = input f32[8]\n%a = neg %x\n%b = neg %a\n%c = relu %b\n%d = relu %c\n%e = relu %d\n%y = relu %e\noutput %y\n"
)


@pytest.fixture
def model(tmp_path):
    """m.tflite in the test's folder: two negations and four RELUs."""
    (tmp_path / "source").mkdir()
    (tmp_path / "source/m.tfltext").write_text(GRAPH)
    run_tflpipe("run", "copy", "m.tfltext", "-o", "m.tflite", cwd=tmp_path / "source")
    return (tmp_path / "source/m.tflite").rename(tmp_path / "m.tflite")
