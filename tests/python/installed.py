"""The package as pip installs it, outside the checkout. scripts/test-wheel runs these, since they build twice."""

import os
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, run_tflpipe
from PIL import Image

from python.examples import SAME_RUN, assert_same_bytes, script
from python.models import SQUARES
from python.test_tensorflow import ENGINE_FIRST, MORE

BUILD_TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tflpipe/wheel"
# As scripts/test builds, so that ccache has every object.
CACHED = "--config-settings=cmake.define.TFLPIPE_WERROR=ON"
# All that a bare system has.
SYSTEM_LIBRARIES = [
    "ld-linux*",
    "libc",
    "libm",
    "libdl",
    "libpthread",
    "librt",
    "libutil",
    "libgcc_s",
    "libstdc++",
    "libz",
]


def call(*words, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "TFLPIPE_PYTHON"} | variables
    done = subprocess.run(list(map(str, words)), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{words}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def install(folder, source, *flags, **variables):
    """Gives the `bin` of a new environment, which also sees this one's TensorFlow."""
    call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder)
    call(folder / "bin/python", "-m", "pip", "install", "--no-index", source, *flags, **variables)
    return folder / "bin"


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(ROOT / "scripts/wheel", folder, CACHED)
    (wheel,) = folder.glob("tflpipe-*-py3-none-manylinux*.whl")
    return install(folder / "my énv", wheel)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    (tools,) = {path.resolve() for path in BUILD_TOOLS.glob("lib/python3*/site-packages")}
    url = f"git+{ROOT.as_uri()}"
    return install(tmp_path_factory.mktemp("git"), url, "--no-build-isolation", CACHED, PYTHONPATH=str(tools))


@pytest.mark.parametrize("first", ["import onnxruntime\n", ENGINE_FIRST], ids=["tensorflow-first", "engine-first"])
@pytest.mark.parametrize("installation", ["from_wheel", "from_git"])
def test_the_manual_runs_and_gives_the_programs_bytes(installation, first, request, tmp_path):
    programs = request.getfixturevalue(installation)
    call(programs / "python", "-c", first + script("README.md", "docs/python.md") + MORE + ENGINE_FIRST)
    call(programs / "tflpipe", *SAME_RUN)
    assert_same_bytes(tmp_path)
    run_tflpipe(*SAME_RUN)
    assert_same_bytes(tmp_path)


BARE = """
import glob, os, subprocess, sys, time
import tflpipe

assert not os.path.exists("/usr/bin") and not glob.glob("/lib*/*/libboost*")
command = os.path.join(os.path.dirname(sys.executable), "tflpipe")
pictures = tflpipe.parse("%x = input f32[1,4,4,3]\\n%y = tanh %x\\noutput %y")
sound = tflpipe.parse("%x = input f32[1,64]\\n%y = tanh %x\\noutput %y")
tflpipe.run("int8", pictures, calibration="pictures", mean=0, std=255)
tflpipe.run("int8", sound, calibration="sound.wav", prepare=["rate=8000"])
assert ".onnx" in tflpipe.run("onnx", sound).products
assert "<html" in tflpipe.run("micro", sound).html()

tflpipe.load("m.tfltext").save("in/m.tflite")
subprocess.run([sys.executable, command, "new-plugin", "--python", "rules"], check=True)
daemon = subprocess.Popen([sys.executable, command, "watch", "in", "--pipeline", "rules/pipeline.yaml", "-o", "ready"])
for _ in range(1200):
    if os.path.exists("ready/m.tflite") or daemon.poll() is not None:
        break
    time.sleep(0.1)
daemon.terminate()
assert daemon.wait() == 0
assert tflpipe.load("ready/m.tflite").graph.ops[0].kind == "SQUARE"
"""


def test_the_wheel_works_in_a_root_that_has_no_other_library(from_wheel, tmp_path):
    Path("m.tfltext").write_text(SQUARES)
    Path("pictures").mkdir()
    rng = np.random.default_rng(0)
    for extension in ("png", "jpg", "webp", "tiff", "bmp", "gif"):
        Image.fromarray(rng.integers(0, 256, (6, 6, 3), np.uint8)).save(f"pictures/a.{extension}")
    with wave.open("sound.wav", "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(rng.integers(-9000, 9000, 4000, np.int16).tobytes())

    libraries = [
        path
        for name in SYSTEM_LIBRARIES
        for path in [*Path("/lib").glob(f"*-linux-gnu/{name}.so.?"), *Path("/lib64").glob(f"{name}.so.?")]
    ]
    # Python's own environment may have such libraries, but only Python looks there.
    visible = [*libraries, sys.base_prefix, from_wheel.parent]
    mounts = [word for path in visible for word in ("--ro-bind", path, path)]
    root = ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", *mounts, "--bind", tmp_path, tmp_path]
    call("bwrap", *root, "--chdir", tmp_path, from_wheel / "python", "-c", BARE)


def test_a_cpp_plugin_builds_against_the_wheel(from_wheel):
    call(from_wheel / "tflpipe", "new-plugin", "rules")
    call("cmake", "-S", "rules", "-B", "rules/build")
    call("cmake", "--build", "rules/build")
    call(from_wheel / "tflpipe", "test", "rules/plugin.case", "--plugin-path", "rules/build")
