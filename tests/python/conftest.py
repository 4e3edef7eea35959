import sys
import warnings
from pathlib import Path

import pytest
from harness import SANITIZED

from python.models import DENSE, PACKAGE_FOLDER

sys.path.insert(0, str(PACKAGE_FOLDER))


@pytest.fixture(autouse=True)
def in_own_folder(request, tmp_path, monkeypatch):
    if SANITIZED and request.path.name != "test_plugins.py":
        pytest.skip("Python cannot load a library that is built with a sanitiser")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TFLPIPE_PYTHON", sys.executable)
    warnings.filterwarnings("ignore", "the model now needs runtime version")


@pytest.fixture
def model():
    import tflpipe

    tflpipe.parse(DENSE).save("model.tflite")
    return Path("model.tflite")
