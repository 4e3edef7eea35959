"""Nothing is published of a file that a writer still holds, and nothing is loaded of half a plugin."""

import mmap
import os
import shutil
import subprocess

import pytest
from harness import run_tflpipe

from daemon.rig import PLUGIN, contents, model

WAITING = "a writer still has it open"
as_two_users = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("setpriv"), reason="this needs root and setpriv"
)


def finish(rig, file):
    """Until now the file has been a sound model with the wrong weights."""
    rig.wait_for_reason("m.tflite", WAITING)
    assert rig.products() == []
    file.seek(0)
    file.write(model(1))
    file.close()
    rig.wait_for_state("m.tflite", "ok")
    assert contents(rig.output / "m.tflite") == model(1)
    assert len(rig.events("published")) == 1


def begin(path):
    file = open(path, "w+b", buffering=0)  # noqa: SIM115
    file.write(model(0))
    return file


@pytest.mark.parametrize("watch", [{}, {"poll": "100ms"}], ids=["events", "polled"])
@pytest.mark.parametrize("is_early", [False, True], ids=["after the start", "before the start"])
def test_a_writer_is_waited_for(rig, watch, is_early):
    file = begin(rig.incoming / "m.tflite") if is_early else None
    rig.start(watch)
    finish(rig, file or begin(rig.incoming / "m.tflite"))


@pytest.mark.parametrize("bring", [os.rename, os.link, os.symlink])
def test_a_writer_under_another_name_is_waited_for(rig, bring):
    rig.start()
    file = begin(rig.root / "elsewhere")
    bring(rig.root / "elsewhere", rig.incoming / "m.tflite")
    finish(rig, file)


def test_a_writer_through_a_mapping_is_waited_for(rig):
    rig.start()
    with begin(rig.incoming / "m.tflite") as file:
        mapping = mmap.mmap(file.fileno(), 0)
    finish(rig, mapping)


def test_another_writer_closing_does_not_end_the_wait(rig):
    rig.start()
    file = begin(rig.incoming / "m.tflite")
    open(rig.incoming / "m.tflite", "ab").close()
    finish(rig, file)


def test_a_writer_that_comes_during_the_job_is_waited_for(rig):
    rig.start_with_trouble()
    rig.write("in/gated.tflite", model(0))
    rig.wait((rig.root / "gated.waiting").exists)
    with open(rig.incoming / "gated.tflite", "r+b"):
        rig.write("gate", "")
        rig.wait_for_reason("gated.tflite", WAITING)
        assert rig.products() == []
    rig.wait_for_state("gated.tflite", "ok")


def test_a_reader_holds_nothing_up(rig):
    with open(rig.write("in/m.tflite", model(1)), "rb"):
        rig.start()
        rig.wait_for_product("m.tflite", model(1))


@as_two_users
def test_a_writers_process_tells_where_the_kernel_does_not(rig):
    file = begin(rig.incoming / "m.tflite")
    os.fchown(file.fileno(), 1, 1)
    rig.start(prefix=["setpriv", "--bounding-set=-lease"])
    finish(rig, file)


@as_two_users
def test_events_tell_of_a_writer_whom_the_kernel_hides(rig):
    rig.start(prefix=["setpriv", "--bounding-set=-lease,-sys_ptrace"])
    rig.catch_up()
    rig.log.write_text("")
    file = begin(rig.incoming / ".hidden")
    os.fchown(file.fileno(), 1, 1)
    (rig.incoming / ".hidden").rename(rig.incoming / "m.tflite")
    finish(rig, file)

    # This gives the event of a write, and no close follows.
    rig.write("in/m.tflite", model(2))
    os.chown(rig.incoming / "m.tflite", 1, 1)
    subprocess.run(["touch", "-c", "-m", "-d", "2020-01-01", rig.incoming / "m.tflite"], check=True)
    rig.wait_for_product("m.tflite", model(2))


def test_a_pipeline_that_is_being_written_holds_the_queue(rig):
    rig.write("in/m.tflite", model(1))
    with open(rig.root / "p.yaml", "wb", buffering=0) as file:
        file.write(b"steps:\n  - trouble\n")
        rig.start({"pipeline": "p.yaml", "plugin_path": str(PLUGIN)})
        rig.wait_for_reason("m.tflite", "p.yaml open")
        file.write(b"  - label: {text: whole}\n")
    rig.wait_for_state("m.tflite", "ok")
    assert contents(rig.output / "m.txt") == b"whole"
    assert rig.runs() == ["m.tflite"]


@pytest.mark.parametrize("is_reserved", [False, True], ids=["short", "of full length"])
@pytest.mark.parametrize("share", [0.002, 0.1, 0.5, 0.9, 0.995])
def test_half_a_plugin_is_refused_by_name(rig, share, is_reserved):
    whole = PLUGIN.read_bytes()
    part = whole[: int(len(whole) * share)]
    plugin = rig.write("plugins/libhalf.so", part.ljust(len(whole), b"\0") if is_reserved else part)
    rig.write("m.tflite", model(1))
    refusal = run_tflpipe("run", "copy", "m.tflite", "--plugin-path", "plugins", cwd=rig.root, status=2)
    assert f"the plugin {plugin} is incomplete" in refusal.stderr


def test_the_daemon_waits_for_the_rest_of_a_plugin(rig):
    whole = PLUGIN.read_bytes()
    rig.write("plugins/libtrouble.so", whole)
    rig.start_with_trouble({"plugin_path": "plugins"})
    rig.write("plugins/libtrouble.so", whole[: len(whole) // 3])
    rig.write("in/m.tflite", model(1))
    rig.wait_for_reason("m.tflite", "libtrouble.so is incomplete")
    rig.write("plugins/libtrouble.so", whole)
    rig.wait_for_product("m.tflite", model(1))
