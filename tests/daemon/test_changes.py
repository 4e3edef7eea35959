"""A job runs again when something that decides its products has changed, and only then."""

import json
import os
import shutil
import signal

import pytest

from daemon.rig import PLUGIN, contents, model


@pytest.fixture
def labelling(rig):
    """A daemon that has run a pipeline with an include, a plugin and a data folder on one model."""
    rig.write("plugins/libtrouble.so", PLUGIN.read_bytes())
    rig.write("data/sample", "1")
    rig.write("inner.yaml", "steps: [{label: {text: first, data: data}}]\n")
    rig.write("outer.yaml", "steps: [{include: inner.yaml}]\n")
    rig.write("in/m.tflite", model(1))
    rig.start({"pipeline": "outer.yaml", "plugin_path": "plugins"})
    rig.wait_for_state("m.tflite", "ok")
    assert contents(rig.output / "m.txt") == b"first"
    return rig


def test_each_kind_of_change_runs_the_job_again(labelling):
    rig = labelling
    edits = {
        "in/m.tflite": model(2),
        "outer.yaml": "description: new\nsteps: [{include: inner.yaml}]\n",
        "inner.yaml": "steps: [{label: {text: second, data: data}}]\n",
        "data/sample": "2",
        "data/more/sample": "3",
        "plugins/libtrouble.so": PLUGIN.read_bytes() + b"rebuilt",
    }
    for count, (name, data) in enumerate(edits.items(), start=2):
        rig.write(name, data)
        rig.wait_for_runs(count)
    rig.catch_up()
    assert rig.real_runs() == ["m.tflite"] * (len(edits) + 1)
    assert contents(rig.output / "m.txt") == b"second"
    assert contents(rig.output / "m.tflite") == model(2)


def test_touching_or_rewriting_the_same_bytes_runs_nothing(labelling):
    rig = labelling
    for name in ("in/m.tflite", "outer.yaml", "inner.yaml", "data/sample", "plugins/libtrouble.so"):
        rig.write(name, contents(rig.root / name))
        (rig.root / name).touch()
    rig.catch_up()
    assert rig.real_runs() == ["m.tflite"]
    assert rig.jobs()["m.tflite"]["attempts"] == 1


def test_changes_made_while_the_daemon_was_down_are_found(rig):
    for name in ("same", "disguised", "unpublished"):
        rig.write(f"in/{name}.tflite", model(1))
    rig.write("in/bad.tflite", "not a model")
    rig.start()
    rig.catch_up()
    rig.stop()
    disguised = rig.incoming / "disguised.tflite"
    before = disguised.stat()
    disguised.write_bytes(model(2))
    os.utime(disguised, ns=(before.st_atime_ns, before.st_mtime_ns))
    (rig.output / "unpublished.tflite").unlink()

    rig.log.unlink()
    rig.start(http="0")
    rig.catch_up()
    assert rig.real_runs() == ["disguised.tflite", "unpublished.tflite"]
    assert contents(rig.output / "disguised.tflite") == model(2)
    # The disguised model and the marker.
    assert b"tflpipe_models_read_total 2\n" in rig.get("/metrics").body


def test_a_model_that_changes_during_its_job_ends_with_the_newer_result(rig):
    rig.start_with_trouble()
    rig.write("in/gated.tflite", model(1))
    rig.wait((rig.root / "gated.waiting").exists)
    rig.write("in/gated.tflite", model(2))
    rig.wait(lambda: rig.events("abandoned"))
    rig.write("gate", "")
    rig.wait_for_state("gated.tflite", "ok")
    assert contents(rig.output / "gated.tflite") == model(2)


def test_a_change_that_no_event_tells_of_is_seen_when_the_job_ends(rig):
    rig.write("in/gated.tflite", model(1))
    rig.start_with_trouble({"poll": "2s"})
    rig.wait((rig.root / "gated.waiting").exists)
    rig.write("in/gated.tflite", model(2))
    rig.write("gate", "")
    rig.wait_for_product("gated.tflite", model(2))


def test_a_touch_during_a_job_does_not_repeat_it(rig):
    rig.start_with_trouble()
    rig.write("in/gated.tflite", model(1))
    rig.wait((rig.root / "gated.waiting").exists)
    (rig.incoming / "gated.tflite").touch()
    rig.write("gate", "")
    rig.catch_up()
    assert rig.real_runs() == ["gated.tflite"]


def test_a_broken_pipeline_holds_the_queue_until_it_is_mended(labelling):
    rig = labelling
    good = contents(rig.root / "inner.yaml")
    rig.write("inner.yaml", "steps: [lable]\n")
    rig.write("in/new.tflite", model(2))
    rig.wait_for_problem("inner.yaml:1:9")
    waiting = rig.wait(lambda: rig.jobs()["new.tflite"]["error"])
    assert "did you mean 'label'" in waiting
    assert {name: job["state"] for name, job in rig.jobs().items()} == {"m.tflite": "ok", "new.tflite": "queued"}
    rig.write("inner.yaml", good)
    rig.wait_for_state("new.tflite", "ok")
    assert rig.runs() == ["m.tflite", "new.tflite"]


def test_a_broken_configuration_is_reported_and_a_mended_one_taken_up(rig):
    rig.start()
    config = json.loads(contents(rig.root / "watch.yaml"))
    rig.write("watch.yaml", json.dumps(config | {"jbos": 1}))
    rig.process.send_signal(signal.SIGHUP)
    rig.wait_for_problem("did you mean 'jobs'")
    rig.write("in/a.tflite", model(1))
    rig.wait_for_state("a.tflite", "ok")

    rig.configure({}, {"output": "second"})
    rig.wait(lambda: contents(rig.root / "second/a.tflite") == model(1))
    rig.wait(lambda: rig.events("mended"))
    rig.wait_for_runs(2)
    assert rig.runs() == ["a.tflite", "a.tflite"]


def test_a_reload_spares_running_jobs_and_applies_new_parameters(rig):
    rig.write("p.yaml", "params: {text: {}}\nsteps: [trouble, {label: {text: '${text}'}}]\n")
    watch = {"pipeline": "p.yaml", "plugin_path": str(PLUGIN.parent)}
    rig.start(watch | {"set": {"text": "a: [b"}})
    rig.write("in/gated.tflite", model(1))
    rig.wait((rig.root / "gated.waiting").exists)
    rig.process.send_signal(signal.SIGHUP)
    rig.wait(lambda: rig.events("reloaded"))
    rig.write("gate", "")
    rig.catch_up()
    assert rig.real_runs() == ["gated.tflite"]
    assert contents(rig.output / "gated.txt") == b"a: [b"
    rig.configure(watch | {"set": {"text": "007"}})
    rig.wait_for_product("gated.txt", b"007")


def test_one_watch_can_feed_another(rig):
    rig.output.mkdir()
    rig.start({}, {"dir": "out", "output": "last"})
    rig.write("in/m.tflite", model(1))
    rig.wait(lambda: contents(rig.root / "last/m.tflite") == model(1))


def test_a_deleted_output_folder_is_made_again_with_its_ledger(rig):
    rig.write("in/m.tflite", model(1))
    rig.start()
    rig.wait_for_state("m.tflite", "ok")
    shutil.rmtree(rig.output.rename(rig.root / "trash"))
    rig.wait_for_product("m.tflite", model(1))
    rig.wait_for_state("m.tflite", "ok")


def test_a_removed_model_keeps_its_history_but_not_its_failure(rig):
    rig.write("in/good.tflite", model(1))
    rig.write("in/bad.tflite", "not a model")
    rig.start()
    rig.catch_up()
    for path in rig.incoming.iterdir():
        path.unlink()
    rig.wait(lambda: "bad.tflite" not in rig.jobs())
    assert rig.jobs()["good.tflite"]["state"] == "ok"
    assert contents(rig.output / "good.tflite") == model(1)
