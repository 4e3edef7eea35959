"""Building and running what the pipeline c writes: under the sanitisers on this computer, or on an emulated core."""

import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from harness import BUILD, run_report

RIG = BUILD / "share" / "tflpipe" / "rig"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
SANITIZING = ["gcc", *STRICT, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# The compiler's flags and QEMU's board.
CORES = {
    "cortex-m4": (["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"], "mps2-an386"),
    "cortex-m55": (["-mcpu=cortex-m55", "-mfloat-abi=hard"], "mps3-an547"),
}
needs_arm = pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")),
    reason="the Arm compiler or QEMU is not installed",
)
# Each layout of the weights on this computer, and the two with instructions of their own on their cores.
CPUS_AND_PLACES = [
    *[(cpu, "host") for cpu in ["portable", *CORES]],
    *[pytest.param(cpu, "core", marks=needs_arm) for cpu in CORES],
]


def without_programs(folder, *names):
    """An environment in which these programs do not work."""
    broken = folder / "broken"
    broken.mkdir(exist_ok=True)
    for name in names:
        (broken / name).write_text("#!/bin/sh\nexit 127\n")
        (broken / name).chmod(0o755)
    return {**os.environ, "PATH": f"{broken}{os.pathsep}{os.environ['PATH']}"}


def with_strict_arm_compiler(folder):
    """An environment in which each warning of the Arm compiler is an error."""
    strict = folder / "strict" / "arm-none-eabi-gcc"
    strict.parent.mkdir(exist_ok=True)
    strict.write_text(f'#!/bin/sh\nexec {shlex.join([shutil.which(strict.name), *STRICT])} "$@"\n')
    strict.chmod(0o755)
    return {**os.environ, "PATH": f"{strict.parent}{os.pathsep}{os.environ['PATH']}"}


def compile_and_compare(folder, model, cpu, place, *settings, pipeline=None):
    """The report of a run whose own check has compared each layer with the evaluator, on the "host" or the "core".

    `model` is a path, or a graph in the text form. With no `pipeline`, `compile-c` runs alone.
    """
    if isinstance(model, str):
        (folder / "model.tfltext").write_text(model)
        model = folder / "model.tfltext"
    if place == "host":
        environment = {**without_programs(folder, "qemu-system-arm"), "CC": " ".join(SANITIZING)}
    else:
        environment = with_strict_arm_compiler(folder)
    prefix = "" if pipeline else "compile-c."
    flags = [word for setting in [f"cpu={cpu}", *settings] for word in ("--set", prefix + setting)]
    what = [pipeline] if pipeline else ["--pass", "compile-c"]
    report = run_report(*what, model, *flags, "-o", folder / "out", env=environment)
    [product] = report["verification"]["products"]
    assert product["status"] == "passed", product
    assert ("emulated" in product["method"]) == (place == "core"), product
    return report


def run_on(core, sources, folder, given=b"", flags=("-O2",)):
    """What a program of these sources writes, on one of `CORES` or on the "host"."""
    program = folder / f"program-{core}"
    if core == "host":
        build, start = [*SANITIZING, "-O1", RIG / "host.c"], []
    else:
        target, board = CORES[core]
        build = ["arm-none-eabi-gcc", *STRICT, *target, RIG / "board.c", "-T", RIG / "board.ld"]
        build += ["-nostartfiles", "--specs=nano.specs", *(["-Wl,--defsym=MPS3=1"] if "mps3" in board else [])]
        start = ["qemu-system-arm", "-M", board, "-display", "none", "-monitor", "none", "-serial", "none"]
        start += ["-nic", "none", "-icount", "shift=7,align=off,sleep=off", "-semihosting", "-kernel"]
    subprocess.run([*build, *flags, f"-I{RIG}", *sources, "-lm", "-o", program], check=True)
    (folder / "given").write_bytes(given)
    with open(folder / "given", "rb") as stdin, open(folder / "written", "wb") as stdout:
        subprocess.run([*start, program], stdin=stdin, stdout=stdout, check=True, timeout=600)
    return (folder / "written").read_bytes()


def outputs_of(source, calls, core="host", flags=("-O2",)):
    """The bytes of each output of each call of a generated C file, with no tracing. A call is a list of arrays."""
    header = source.with_suffix(".h")
    name = re.search(r"int (\w+)_invoke", header.read_text())[1]
    defines = [f"-DRIG_INIT={name}_init", f"-DRIG_INVOKE={name}_invoke", f"-DRIG_ARENA_BYTES={name.upper()}_ARENA_SIZE"]
    for role in "input", "output":
        ports = re.findall(rf"\* ({name}_{role}_\d+)\(", header.read_text())
        defines.append(f"-DRIG_{role.upper()}S=" + "".join(f"PORT({port},{port.upper()}_BYTES)" for port in ports))
    given = np.uint32(len(calls)).tobytes() + b"".join(array.tobytes() for call in calls for array in call)
    written = run_on(core, [source, RIG / "driver.c", "-include", header, *defines], source.parent, given, flags)

    results, position = [[]], 0
    while position < len(written):
        layer, _, _, size, _ = map(int, np.frombuffer(written, np.int32, 5, position))
        if layer == -1:
            results[-1].append(written[position + 20 : position + 20 + size])
        else:
            results.append([])
        position += 20 + size
    return results[:-1]
