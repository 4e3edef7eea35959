"""Jobs through stand-in launchers, which say what Slurm 22.05 says. scripts/try-slurm tries the real one."""

import json
import os
import signal
import zipfile
from pathlib import Path

import pytest

from daemon.rig import PLUGIN, contents, model, processes_in, wait_for

ENDED = "slurmstepd-n: error: *** STEP 4.0 ON n CANCELLED AT 2026-01-01T00:00:00 {}***"


def launcher(script):
    return ["bash", "-c", f"echo >> launches; {script}", "launcher"]


def while_troubled(script):
    """Runs the script instead of the job until there is a file `mended`."""
    return launcher(f'test -e mended && exec "$@"; {script}')


def launches(rig):
    return len(contents(rig.root / "launches") or b"")


def test_a_launcher_carries_each_job(rig):
    rig.start(launcher=launcher('echo "$2" >> launched; echo queued; "$@"; echo "{done"'))
    rig.write("in/m.tflite", model(1))
    rig.write("in/bad.tflite", "not a model")
    rig.wait_for_state("m.tflite", "ok")
    assert "not a .tflite model" in rig.wait_for_state("bad.tflite", "failed")["error"]
    assert contents(rig.root / "launched") == b"run\nrun\n"
    assert contents(rig.output / "m.tflite") == model(1)
    assert rig.products() == ["bad.report.json", "m.report.json", "m.tflite"]
    assert not rig.workspaces()


@pytest.mark.parametrize("name", ["m.tflite", "m.zip"])
@pytest.mark.parametrize("view", [model(0), b"half a mod", None], ids=["old", "part", "none"])
def test_a_node_with_another_view_of_the_model_is_waited_out(rig, name, view):
    with zipfile.ZipFile(rig.root / "m.zip", "w") as archive:
        archive.writestr("m.tflite", model(1))
    rig.write(f"in/{name}", model(1) if name == "m.tflite" else contents(rig.root / "m.zip"))
    if view:
        rig.write("view.tflite", view)
    rig.start({"retries": 0}, launcher=while_troubled('exec "${@:1:3}" "$PWD/view.tflite" "${@:5}"'))
    rig.wait_for_reason(name, "does not see")
    rig.wait_for_problem("does not see")
    assert rig.products() == []
    rig.write("mended", "")
    rig.wait_for_state(name, "ok")
    assert contents(rig.output / "m.tflite") == model(1)
    rig.wait(lambda: rig.events("mended"))


def test_a_node_with_an_old_view_of_the_pipeline_is_waited_out(rig):
    rig.write("pipelines/p.yaml", "steps: [{label: {text: new}}]\n")
    rig.write("old/p.yaml", "steps: [{label: {text: old}}]\n")
    rig.write("in/m.tflite", model(1))
    # Swapping the folder leaves the file's own times as they were.
    swap = 'mv pipelines new; mv old pipelines; "$@"; mv pipelines old; mv new pipelines; touch mended'
    rig.start({"pipeline": "pipelines/p.yaml", "plugin_path": str(PLUGIN)}, launcher=while_troubled(swap))
    rig.wait_for_state("m.tflite", "ok")
    assert contents(rig.output / "m.txt") == b"new"


def test_a_job_that_outlives_its_daemon_publishes_nothing(rig):
    # The job waits where the daemon's death does not reach it.
    orphaning = 'test -e mended && exec "$@"; printf "%s\\0" "$@" > job; exec sleep 1000'
    rig.write("in/m.tflite", model(1))
    rig.start(launcher=launcher(orphaning))
    rig.wait(lambda: contents(rig.root / "job"))
    rig.stop(signal.SIGKILL)
    rig.write("mended", "")
    rig.write("in/m.tflite", model(2))
    rig.start()
    rig.wait_for_state("m.tflite", "ok")

    old = rig.write("old.tflite", model(1))
    words = [os.fsdecode(word) for word in contents(rig.root / "job").split(b"\0")[:-1]]
    os.spawnv(os.P_WAIT, words[0], [*words[:3], str(old), *words[4:]])
    assert contents(rig.output / "m.tflite") == model(2)
    assert not rig.workspaces()


def test_a_running_orphan_ends_once_another_daemon_takes_over(rig):
    detach = "import subprocess, sys; subprocess.run(sys.argv[1:], start_new_session=True)"
    rig.write("in/gated.tflite", model(1))
    rig.start_with_trouble(launcher=["python3", "-c", detach])
    rig.wait((rig.root / "gated.waiting").exists)
    rig.stop(signal.SIGKILL)
    try:
        (rig.incoming / "gated.tflite").unlink()
        assert processes_in(rig.root)
        rig.start()
        wait_for(lambda: processes_in(rig.root) == [rig.process.pid], "the orphan to end")
    finally:
        rig.write("gate", "")
    assert rig.products() == rig.workspaces() == []


def test_of_many_tasks_only_one_runs_the_job(rig):
    rig.write("in/m.tflite", model(1))
    rig.start(launcher=launcher('for task in 1 2 3 4; do "$@" & done | tee printed'))
    rig.wait_for_state("m.tflite", "ok")
    assert contents(rig.root / "printed").count(b'"verification"') == 1


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("srun: error: Unable to allocate resources: Required partition not available (inactive or drain)", 1),
        (ENDED.format("DUE TO PREEMPTION "), 143),
        ("srun: error: Node failure on n", 0),
        ("no free nodes", 3),
    ],
    ids=["drained", "preempted", "node failure", "another cluster"],
)
def test_trouble_with_the_cluster_fails_no_model(rig, words, status):
    rig.write("in/m.tflite", model(1))
    rig.start({"retries": 0}, launcher=while_troubled(f"echo '{words}' >&2; exit {status}"), http="0")
    rig.wait_for_problem(words)
    rig.wait(lambda: launches(rig) >= 2)
    rig.wait_for_reason("m.tflite", words)
    assert json.loads(rig.get("/healthz").body)["status"] == "degraded"
    assert rig.products() == []
    rig.write("mended", "")
    assert rig.wait_for_state("m.tflite", "ok")["attempts"] == 1
    rig.wait(lambda: json.loads(rig.get("/healthz").body)["status"] == "ok")


@pytest.mark.parametrize("how", ["TERM", "KILL"])
def test_a_job_that_is_killed_on_its_node_runs_again(rig, how):
    kill = f'"$@" & until test -e gated.waiting; do sleep 0.02; done; kill -{how} $!; touch mended gate; wait $!'
    rig.write("in/gated.tflite", model(1))
    rig.start_with_trouble({"retries": 0}, launcher=while_troubled(kill))
    rig.wait_for_state("gated.tflite", "ok")
    assert launches(rig) == 2


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["no-such-launcher"], "not on PATH"),
        (["./watch.yaml"], "Permission denied"),
        (["true"], "printed no report"),
    ],
)
def test_a_wrong_launcher_is_shown_until_it_is_replaced(rig, words, reason):
    rig.start({"retries": 0}, launcher=words)
    rig.write("in/m.tflite", model(1))
    rig.wait_for_problem(reason)
    rig.wait(lambda: Path(f"/proc/{rig.process.pid}/task/{rig.process.pid}/children").read_text() == "")
    rig.configure(launcher=["env"])
    rig.wait_for_state("m.tflite", "ok")


def test_a_models_own_faults_still_fail_it(rig):
    for stem in ("crash", "hang", "slow"):
        rig.write(f"in/{stem}.tflite", model(1))
    limit = ENDED.format("DUE TO TIME LIMIT ")
    script = f"""case $4 in */slow.*) echo '{limit}' >&2; exit 143;; esac; exec "$@" """
    rig.start_with_trouble({"retries": 0, "timeout": "3s"}, launcher=launcher(script))
    for stem, reason in {"crash": "Segmentation fault", "hang": "timed out", "slow": "TIME LIMIT"}.items():
        assert reason in rig.wait_for_state(f"{stem}.tflite", "failed")["error"]
        assert reason in rig.report(stem)["error"]


def test_a_pending_job_is_queued_and_is_not_waited_for(rig):
    rig.write("in/m.tflite", model(1))
    rig.start({"timeout": "1ms"}, launcher=launcher("trap 'touch withdrawn; exit' TERM; sleep 1000 & wait"))
    rig.wait_for_reason("m.tflite", "pending")
    rig.stop()
    assert (rig.root / "withdrawn").exists()
    assert rig.jobs()["m.tflite"]["state"] == "queued"
    assert rig.products() == rig.workspaces() == []


def test_a_job_that_has_started_is_running_and_is_waited_for(rig):
    rig.write("in/gated.tflite", model(1))
    rig.start_with_trouble(launcher=["env"])
    assert rig.wait_for_state("gated.tflite", "running")["error"] is None
    rig.process.terminate()
    rig.wait(lambda: rig.events("stopping"))
    rig.write("gate", "")
    assert rig.process.wait(60) == 0
    assert contents(rig.output / "gated.tflite") == model(1)


@pytest.mark.parametrize(
    "words",
    [ENDED.format(""), "srun: error: Unable to allocate resources: Job/step already completing or completed"],
    ids=["running", "pending"],
)
def test_an_operators_cancellation_stands_until_sighup(rig, words):
    rig.write("in/m.tflite", model(1))
    rig.start(launcher=while_troubled(f"echo '{words}' >&2; touch mended; exit 143"))
    assert "cancelled" in rig.wait_for_state("m.tflite", "failed")["error"]
    rig.stop()
    rig.start()
    rig.catch_up()
    assert rig.real_runs() == ["m.tflite"]
    rig.process.send_signal(signal.SIGHUP)
    rig.wait_for_product("m.tflite", model(1))
