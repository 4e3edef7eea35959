"""The daemon's latency, throughput, restart and idle cost, each beside its peer or its target."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from daemon.rig import Rig, model
from harness import PROGRAM

PIPELINE = "optimize"


def show(name, figure, limit, unit):
    verdict = "met" if figure <= limit else "MISSED"
    print(f"{name}: {figure:.3g}{unit}; target at most {limit:g}{unit}: {verdict}", flush=True)


def start(rig):
    rig.launch("in", "--pipeline", PIPELINE, "-o", "out", "--jobs", "2", "--log", "json", "--http", "0")


def metric(rig, prefix):
    lines = rig.get("/metrics").body.decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(prefix))


def wait_for_runs(rig, count):
    while metric(rig, "tflpipe_runs_total") < count:
        time.sleep(0.1)


def make_models(folder, numbers):
    folder.mkdir()
    for number in numbers:
        (folder / f"m{number}.tflite").write_bytes(model(number))
    os.sync()
    return sorted(folder.iterdir())


def cpu_seconds(pid):
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def latency(rig):
    delays = []
    for path in make_models(rig.root / "single", range(20)):
        time.sleep(0.2)
        began = time.monotonic()
        path.rename(rig.incoming / path.name)
        while not (rig.output / path.name).exists():
            time.sleep(0.002)
        delays.append(time.monotonic() - began)
    show(f"rename to product, worst of 20 (median {statistics.median(delays):.3f} s)", max(delays), 0.5, " s")
    return len(delays)


def burst(rig, done, count):
    paths = make_models(rig.root / "burst", range(done, done + count))
    peer = ["xargs", "-P2", "-n1", PROGRAM, "run", PIPELINE, "-o", rig.root / "peer"]
    began = time.monotonic()
    subprocess.run(peer, input="\n".join(map(str, paths)), text=True, check=True, capture_output=True)
    peer_time = time.monotonic() - began

    began = time.monotonic()
    for path in paths:
        shutil.copy(path, rig.incoming)
    wait_for_runs(rig, done + count)
    own_time = time.monotonic() - began
    show(
        f"{count} copied in at once, {own_time:.1f} s against xargs's {peer_time:.1f} s", own_time / peer_time, 1.5, "x"
    )
    return done + count


def at_rest(rig, done, count):
    make_models(rig.root / "many", range(done, count))
    (rig.root / "many").rename(rig.incoming / "many")
    wait_for_runs(rig, count)
    assert metric(rig, f'tflpipe_jobs{{pipeline="{PIPELINE}",state="ok"}}') == count
    show(f"memory after {count} jobs", resident_megabytes(rig.process.pid), 50, " MB")

    rig.stop()
    start(rig)
    time.sleep(5)
    print(f"restart with {count} finished: {cpu_seconds(rig.process.pid):.2f} s of CPU")
    before = cpu_seconds(rig.process.pid)
    time.sleep(60)
    show("idle, share of a core", 100 * (cpu_seconds(rig.process.pid) - before) / 60, 1, "%")
    show("idle, memory", resident_megabytes(rig.process.pid), 50, " MB")
    show("models read again", metric(rig, "tflpipe_models_read_total"), 0, "")
    show("jobs run again", metric(rig, "tflpipe_runs_total"), 0, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--burst", type=int, default=1000)
    parser.add_argument("--finished", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Rig(Path(folder))) as rig:
        start(rig)
        done = burst(rig, latency(rig), arguments.burst)
        at_rest(rig, done, max(done, arguments.finished))


if __name__ == "__main__":
    main()
