"""Small models whose results NumPy can give, and a way to run scripts that import the built package."""

import os
import subprocess
import sys

import numpy as np
from harness import BUILD

PACKAGE_FOLDER = BUILD / "share/tflpipe/python"
SQUARES = "%x = input f32[1,8]\n%s = mul %x, %x\n%y = tanh %s\noutput %y\n"

rng = np.random.default_rng(0)
FIRST, SECOND = rng.normal(size=(16, 8)).astype(np.float32), rng.normal(size=(4, 16)).astype(np.float32)
SAMPLES = rng.normal(size=(60, 8)).astype(np.float32)


def literal(array):
    return f"f32[{','.join(map(str, array.shape))}]({','.join(map(str, array.ravel()))})"


DENSE = f"""
%x = input f32[1,8]
%first = const {literal(FIRST)}
%second = const {literal(SECOND)}
%hidden = fully_connected %x, %first, _ {{fused_activation_function=RELU}}
%y = fully_connected %hidden, %second, _
output %y
"""


def dense(x, first=FIRST):
    return np.maximum(x @ first.T, 0) @ SECOND.T


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(item) for key, item in value.items() if key != "ms"}
    return list(map(timeless, value)) if isinstance(value, list) else value


def run_script(text, python=sys.executable, path=PACKAGE_FOLDER, **options):
    """What it prints. It must succeed."""
    environment = {**os.environ, "PYTHONPATH": str(path), **options.pop("env", {})}
    done = subprocess.run([python, "-c", text], env=environment, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout[-2000:]}{done.stderr[-4000:]}"
    return done.stdout
