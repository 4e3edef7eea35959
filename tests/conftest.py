"""Fixtures for the tests that drive the built program."""

import os

import pytest
from harness import JUDGE_MISSING, SHARED, run_tflpipe

# NumPy's threads spin between the tests' small products, on the cores that the other workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def tflpipe(tmp_path):
    """Runs the program in the test's own folder: tflpipe("run", ..., status=0)."""
    return lambda *arguments, **options: run_tflpipe(*arguments, **{"cwd": tmp_path, **options})


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpus") and not SHARED.is_dir():
        pytest.skip("the model corpus is not beside the project")
    if item.get_closest_marker("judge") and JUDGE_MISSING:
        pytest.skip("TensorFlow is not installed")


def pytest_terminal_summary(terminalreporter):
    """Many tests that pass here check more elsewhere, and a count of skips does not show that."""
    if JUDGE_MISSING:
        terminalreporter.line("TensorFlow is absent, so NumPy alone judged models (see scripts/setup judges).")
    if not SHARED.is_dir():
        terminalreporter.line("The corpus ../shared is absent, so tests ran only on the models that they build.")
