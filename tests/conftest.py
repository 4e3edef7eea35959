"""Fixtures for the tests that drive the built program."""

import pytest
from harness import JUDGE_MISSING, SHARED, run_tflpipe


@pytest.fixture
def tflpipe(tmp_path):
    """Runs the program in the test's own folder: tflpipe("run", ..., status=0)."""
    return lambda *arguments, **options: run_tflpipe(*arguments, **{"cwd": tmp_path, **options})


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpus") and not SHARED.is_dir():
        pytest.skip("the model corpus is not beside the project")
    if item.get_closest_marker("judge") and JUDGE_MISSING:
        pytest.skip("TensorFlow is not installed")
