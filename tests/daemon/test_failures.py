"""A failure costs one job at most, and a killed daemon costs nothing."""

import os
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from harness import run_tflpipe

from daemon.rig import contents, model, processes_in, wait_for

FULL_SIZE = "TFLPIPE_LONG_TESTS" in os.environ


def test_crashes_hangs_and_greed_cost_only_their_own_jobs(rig):
    reasons = {"crash": "Segmentation fault", "hang": "timed out after 3 s", "hog": "memory limit", "throw": "gave up"}
    for stem in [*reasons, "sound"]:
        rig.write(f"in/{stem}.tflite", model(1))
    rig.start_with_trouble({"timeout": "3s", "memory": "200MiB", "retries": 0}, jobs=5)
    for stem, reason in reasons.items():
        assert reason in rig.wait_for_state(f"{stem}.tflite", "failed")["error"]
        report = rig.report(stem)
        assert report["status"] == "failed" and reason in report["error"]
    assert rig.products() == sorted([f"{stem}.report.json" for stem in [*reasons, "sound"]] + ["sound.tflite"])
    assert processes_in(rig.root) == [rig.process.pid]


def test_faults_are_retried_with_back_off_and_bad_models_are_not(rig):
    rig.write("in/crash.tflite", model(1))
    rig.write("in/bad.tflite", "not a model")
    rig.start_with_trouble()
    assert rig.wait_for_state("crash.tflite", "failed")["attempts"] == 3
    assert rig.jobs()["bad.tflite"]["attempts"] == 1
    times = [datetime.fromisoformat(event["time"]).timestamp() for event in rig.events("faulted")]
    assert times[1] - times[0] >= 1 and times[2] - times[1] >= 2

    rig.stop()
    rig.start()
    rig.catch_up()
    assert rig.real_runs() == ["bad.tflite"] + ["crash.tflite"] * 3
    rig.process.send_signal(signal.SIGHUP)
    rig.wait(lambda: rig.runs().count("crash.tflite") == 4)


def test_an_unwritable_output_recovers_by_itself(rig):
    rig.write("out/blocked", "a file where a folder must go")
    rig.write("in/blocked/m.tflite", model(1))
    rig.write("in/free.tflite", model(2))
    rig.start({"retries": 0})
    assert "Not a directory" in rig.wait_for_state("blocked/m.tflite", "failed")["error"]
    rig.wait_for_state("free.tflite", "ok")
    (rig.output / "blocked").unlink()
    rig.wait_for_state("blocked/m.tflite", "ok")
    assert contents(rig.output / "blocked/m.tflite") == model(1)


def test_a_full_disk_that_holds_the_ledger_too_recovers_by_itself(rig):
    rig.output.mkdir()
    on_a_small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m none out && exec "$@"', "sh"]
    if subprocess.run([*on_a_small_disk, "true"], cwd=rig.root, capture_output=True).returncode != 0:
        pytest.skip("this system lets no user mount a file system")
    rig.start({"retries": 0}, prefix=on_a_small_disk, http="0")
    disk = Path(f"/proc/{rig.process.pid}/root{rig.output}")
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(4 << 20))

    rig.write("in/m.tflite", model(1))
    assert "No space left" in rig.wait(lambda: rig.events("unwritable"))[0]["error"]
    rig.wait_for_problem("ledger")
    assert b'"state":"failed"' in rig.get("/api/jobs").body
    assert sorted(os.listdir(disk)) == [".tflpipe", "filler"]

    (disk / "filler").unlink()
    rig.wait(lambda: contents(disk / "m.tflite") == model(1) and rig.events("mended") and rig.events("published"))
    inside = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(rig.process.pid)]
    status = [*inside, rig.process.args[len(on_a_small_disk)], "status", "-o", rig.output, "--json"]
    rig.wait(lambda: b'"state":"ok"' in subprocess.run(status, capture_output=True).stdout)


def test_no_more_jobs_run_at_once_than_allowed(rig):
    for number in range(4):
        rig.write(f"in/gated{number}.tflite", model(number))
    rig.start_with_trouble(jobs=2)
    rig.wait(lambda: len(list(rig.root.glob("*.waiting"))) == 2)
    time.sleep(0.3)
    assert sorted(row["state"] for row in rig.rows()) == ["queued", "queued", "running", "running"]
    assert len(processes_in(rig.root)) == 3


def test_sigterm_lets_running_jobs_end_and_starts_no_more(rig):
    rig.start_with_trouble(jobs=1)
    rig.write("in/gated.tflite", model(1))
    rig.wait((rig.root / "gated.waiting").exists)
    rig.write("in/later.tflite", model(2))
    rig.wait_for_state("later.tflite", "queued")
    rig.process.terminate()
    rig.wait(lambda: rig.events("stopping"))
    rig.write("gate", "")
    assert rig.process.wait(60) == 0
    assert {name: job["state"] for name, job in rig.jobs().items()} == {"gated.tflite": "ok", "later.tflite": "queued"}


def test_a_second_signal_cancels_running_jobs(rig):
    rig.start_with_trouble()
    rig.write("in/gated.tflite", model(1))
    rig.wait((rig.root / "gated.waiting").exists)
    rig.process.terminate()
    rig.wait(lambda: rig.events("stopping"))
    time.sleep(0.4)
    rig.stop(signal.SIGINT)
    assert rig.jobs()["gated.tflite"]["state"] == "queued"
    assert rig.products() == []


def test_children_and_their_children_die_with_the_daemon(rig):
    rig.start_with_trouble()
    rig.write("in/fork.tflite", model(1))
    rig.wait(lambda: len(processes_in(rig.root)) == 3)
    rig.stop(signal.SIGKILL)
    wait_for(lambda: not processes_in(rig.root), "the jobs to die", seconds=10)
    assert rig.jobs()["fork.tflite"]["state"] == "queued"


def test_a_second_daemon_on_one_ledger_is_refused(rig):
    rig.start()
    refusal = run_tflpipe("watch", "in", "--pipeline", "copy", "-o", "out", cwd=rig.root, status=1).stderr
    assert f"(process {rig.process.pid}) is already running" in refusal
    rig.catch_up()


def test_sigkill_at_random_moments_loses_nothing(rig):
    """TFLPIPE_LONG_TESTS=1 makes it 200 models and 50 kills."""
    count, kills = (200, 50) if FULL_SIZE else (30, 8)
    chance = random.Random(5)
    numbers = iter(range(1, 1_000_000))
    history = {f"m{index}.tflite": [] for index in range(count)}

    def replace(names):
        for name in names:
            history[name].append(next(numbers))
            rig.write(f"in/{name}", model(history[name][-1], 20_000))

    replace(history)
    rig.configure({"settle": "20ms"})
    interrupted = 0
    for _ in range(kills):
        done = len(rig.runs())
        rig.start()
        # Most kills fall among running jobs, and the rest during start-up.
        if chance.random() < 0.8:
            rig.wait_for_runs(done + 1)
        replace(chance.sample(sorted(history), 8))
        time.sleep(chance.uniform(0, 0.06))
        rig.stop(signal.SIGKILL)
        wait_for(lambda: not processes_in(rig.root), "the jobs to die")

        with closing(sqlite3.connect(f"file:{rig.output}/.tflpipe/ledger.sqlite?mode=ro", uri=True)) as ledger:
            assert ledger.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            interrupted += ledger.execute("SELECT count(*) FROM jobs WHERE state = 'running'").fetchone()[0]
        for name, versions in history.items():
            assert contents(rig.output / name) in [None, *(model(number, 20_000) for number in versions)]

    rig.start()
    rig.catch_up()
    print(f"{interrupted} jobs were interrupted, and {len(rig.real_runs())} ended")
    assert interrupted >= kills // 4
    assert rig.products() == sorted([*history, *(name.replace(".tflite", ".report.json") for name in history)])
    assert not rig.workspaces()
    jobs = rig.jobs()
    for name, versions in history.items():
        assert contents(rig.output / name) == model(versions[-1], 20_000)
        assert jobs[name]["state"] == rig.report(name.removesuffix(".tflite"))["status"] == "ok"
