"""The daemon's latency, throughput, restart and idle cost."""

import os
import shutil
import time
from contextlib import closing
from pathlib import Path

from bench.measuring import Bench, Usage
from daemon.rig import Rig, model
from harness import PROGRAM

PIPELINE = "optimize"


def start(rig: Rig) -> None:
    rig.launch("in", "--pipeline", PIPELINE, "-o", "out", "--jobs", "2", "--log", "json", "--http", "0")


def metric(rig: Rig, prefix: str) -> int:
    lines = rig.get("/metrics").body.decode().splitlines()
    return sum(int(float(line.split()[-1])) for line in lines if line.startswith(prefix))


def make_models(rig: Rig, name: str, count: int) -> list[Path]:
    """Each differs from all that the daemon has seen."""
    first = metric(rig, "tflpipe_runs_total")
    (rig.root / name).mkdir()
    for number in range(first, first + count):
        (rig.root / name / f"m{number}.tflite").write_bytes(model(number))
    os.sync()
    return sorted((rig.root / name).iterdir())


def own_cpu_seconds(rig: Rig) -> float:
    tasks = Path(f"/proc/{rig.process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def cpu_seconds_with_jobs(rig: Rig) -> float:
    fields = Path(f"/proc/{rig.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def resident_bytes(rig: Rig) -> int:
    return int(Path(f"/proc/{rig.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def worst_latency(rig: Rig) -> float:
    delays = []
    for path in make_models(rig, "single", 20):
        time.sleep(0.2)
        began = time.monotonic()
        path.rename(rig.incoming / path.name)
        while not (rig.output / path.name).exists():
            time.sleep(0.002)
        delays.append(time.monotonic() - began)
    rig.wait(lambda: metric(rig, "tflpipe_runs_total") == len(delays))
    return max(delays)


def burst(rig: Rig, paths: list[Path]) -> Usage:
    """Copies the models in at once, and waits for their products."""
    total = metric(rig, "tflpipe_runs_total") + len(paths)
    began, cpu = time.monotonic(), cpu_seconds_with_jobs(rig)
    for path in paths:
        shutil.copy(path, rig.incoming)
    while metric(rig, "tflpipe_runs_total") < total:
        time.sleep(0.1)
    usage = Usage(time.monotonic() - began, cpu_seconds_with_jobs(rig) - cpu, resident_bytes(rig))
    assert metric(rig, f'tflpipe_jobs{{pipeline="{PIPELINE}",state="ok"}}') == total
    return usage


def at_rest(bench: Bench, rig: Rig) -> None:
    finished = metric(rig, "tflpipe_runs_total")
    rig.stop()
    start(rig)
    time.sleep(5)
    # Long enough for the folder to be listed a few times.
    seconds = 2 if bench.quick else 66
    before = own_cpu_seconds(rig)
    time.sleep(seconds)
    share = (own_cpu_seconds(rig) - before) / seconds
    again = metric(rig, "tflpipe_models_read_total") + metric(rig, "tflpipe_runs_total")
    bench.amount(f"daemon: models read or run again on a restart with {finished:,}", again, 0)
    bench.amount("daemon: its share of a core when idle then", 100 * share, 1, "%")
    bench.amount("daemon: its memory then", resident_bytes(rig) / 1e6, 50, " MB")


def run(bench: Bench) -> None:
    count = 20 if bench.quick else 1000
    with closing(Rig(bench.folder)) as rig:
        start(rig)
        bench.amount("daemon: rename to product, worst of 20", worst_latency(rig), 0.5, " s")

        paths = make_models(rig, "burst", count)
        (bench.folder / "list.txt").write_text("\n".join(map(str, paths)))
        peer = bench.once(["xargs", "-a", "list.txt", "-P2", "-n1", PROGRAM, "run", PIPELINE, "-o", "peer"])
        usual = burst(rig, paths)
        bench.time_beside(f"daemon: {count:,} models at once", usual.wall, "`xargs -P2`", peer.wall, 1.5)
        bench.growth("daemon", f"{count:,} models", usual, burst(rig, make_models(rig, "tenfold", 10 * count)))
        at_rest(bench, rig)
