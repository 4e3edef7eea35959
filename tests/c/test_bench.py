"""`tflpipe bench`, the counter that it stands on, and the example project."""

import json
import math
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from c.compiling import CORES, needs_arm, run_on, without_programs
from harness import EXAMPLES, PROGRAM

TWO_LAYERS = """%x = input i8[1,12,12,16]<0.02,0>
%large = conv_2d %x, i8[32,3,3,16]<0.01,0>, _ {padding=SAME} : i8[1,12,12,32]<0.05,0>
%small = conv_2d %large, i8[4,1,1,32]<0.01,0>, _ : i8[1,12,12,4]<0.05,0>
output %small
"""


@needs_arm
@pytest.mark.parametrize("core", CORES)
def test_the_counter_is_exact(tmp_path, core):
    (tmp_path / "loop.c").write_text("""
        #include "rig.h"
        int main(void) {
          for (uint32_t turns = 1; turns <= 1000000; turns *= 1000) {
            uint32_t left = turns;
            rig_start_count();
            __asm volatile("1: subs %0, #1\\n bne 1b" : "+r"(left) : : "cc");
            const uint32_t count = rig_count();
            rig_write(&count, 4);
          }
          return 0;
        }""")
    counts = np.frombuffer(run_on(core, [tmp_path / "loop.c"], tmp_path), np.uint32)
    assert (counts - counts[0]).tolist() == [0, 2 * 999, 2 * 999_999]


@needs_arm
@pytest.mark.parametrize(("cpu", "most_macs_an_instruction"), [("cortex-m4", 2), ("cortex-m55", 16)])
def test_the_figures_add_up(tmp_path, tflpipe, cpu, most_macs_an_instruction):
    (tmp_path / "m.tfltext").write_text(TWO_LAYERS)
    figures = json.loads(tflpipe("bench", "m.tfltext", "--set", f"cpu={cpu}", "--json").stdout)
    layers = figures["layers"]
    assert [(each["name"], each["macs"]) for each in layers] == [("large", 144 * 32 * 144), ("small", 144 * 4 * 32)]
    assert sum(each["instructions"] for each in layers) == pytest.approx(figures["instructions"], rel=0.01)
    assert all(each["instructions"] > each["macs"] / most_macs_an_instruction for each in layers)
    # The core's own instructions are in use: in tiles of two by two, plain C takes a load and a product for each MAC.
    assert layers[0]["instructions"] < 2 * layers[0]["macs"]
    assert figures["ram_bytes"] == figures["arena_bytes"] + figures["stack_bytes"]
    assert figures["arena_bytes"] >= 144 * 16 and 0 < figures["stack_bytes"] < 1024
    assert figures["flash_bytes"] > 32 * 144 + 4 * 32
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("missing", ["arm-none-eabi-gcc", "qemu-system-arm"])
def test_it_names_the_packages_that_it_needs(tmp_path, tflpipe, missing):
    (tmp_path / "m.tfltext").write_text(TWO_LAYERS)
    error = tflpipe("bench", "m.tfltext", env=without_programs(tmp_path, missing), status=1).stderr
    assert "gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm" in error


@needs_arm
def test_the_example_project_runs(tmp_path):
    project = shutil.copytree(EXAMPLES / "cortex-m", tmp_path / "project")
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["make", "run"], cwd=project, env=environment, text=True, timeout=600)
    # Along the stripes there is no slope. Across them it is 2 on half of the places.
    sure = round(100 / (1 + math.exp(-6 / 14 * 2)))
    assert re.findall(r"lying (\d+)%, standing (\d+)%", printed) == [
        (str(sure), str(100 - sure)),
        (str(100 - sure), str(sure)),
    ]
