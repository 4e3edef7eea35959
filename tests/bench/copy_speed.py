"""`tflpipe run copy`, whole process: a large model beside `cp` and `sync`, a small one beside Python."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import PROGRAM, SHARED, run_tflpipe

PYTHON_ROUND_TRIP = """
import sys
from tensorflow.lite.tools import flatbuffer_utils as tools
tools.write_model(tools.read_model(sys.argv[1]), sys.argv[2])
"""


def measure(command, folder):
    """Seconds and peak bytes of one run."""
    for old in Path(folder).glob("result*"):
        old.unlink()
    os.sync()
    start = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def best_in_turns(commands, folder, rounds):
    return [
        min(runs) for runs in zip(*[[measure(each, folder) for each in commands] for _ in range(rounds)], strict=True)
    ]


def dense_model(folder, layers):
    text = "%x0 = input f32[1,2048]\n"
    for i in range(layers):
        text += f"%w{i} = const f32[2048,2048]({i + 1})\n%x{i + 1} = fully_connected %x{i}, %w{i}, _\n"
    (folder / "large.tfltext").write_text(f"{text}output %x{layers}")
    run_tflpipe("run", "copy", "large.tfltext", "-o", "large.tflite", cwd=folder)
    return folder / "large.tflite"


def main(folder):
    large = dense_model(folder, 30)
    size = large.stat().st_size
    copy = [PROGRAM, "run", "copy", "-o", "result.tflite"]
    (ours, memory), (peer, _) = best_in_turns(
        [[*copy, large], ["sh", "-c", "cp large.tflite result && sync"]], folder, 5
    )
    print(f"{size / 1e6:.0f} MB: {ours:.2f} s, cp and sync {peer:.2f} s: {ours / peer:.2f}x (target: at most 3)")
    print(f"  peak memory {memory / size:.2f}x the file (target: at most 2.2)")

    small = SHARED / "models/tinyml/tflm_person_detect_int8.tflite"
    [(ours, _)] = best_in_turns([[*copy, small]], folder, 30)
    [(peer, _)] = best_in_turns([[sys.executable, "-c", PYTHON_ROUND_TRIP, small, "result"]], folder, 3)
    print(f"300 KB: {1000 * ours:.1f} ms, Python {peer:.2f} s: {peer / ours:.0f}x faster (target: at least 100)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
