"""Shares that come and go. The daemon runs in a mount namespace of its own, and the test works behind its mounts."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from harness import PROGRAM

from daemon.rig import contents, model, wait_for


class Namespace:
    def __init__(self, root):
        self.holder = subprocess.Popen(["unshare", "-rm", "sh", "-c", "echo; read _"], stdin=-1, stdout=-1)
        if not self.holder.stdout.readline():
            pytest.skip("this system lets no user mount a file system")
        self.enter = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(self.holder.pid), f"--wd={root}"]
        self.enter += ["env", "-C", str(root)]

    def run(self, *command):
        return subprocess.run([*self.enter, *command], check=True, capture_output=True, text=True).stdout

    def close(self):
        self.holder.communicate()


@pytest.fixture
def mounts(rig):
    (rig.root / "share").mkdir()
    rig.output.mkdir()
    with closing(Namespace(rig.root)) as namespace:
        yield namespace


@pytest.fixture
def serve(rig, mounts):
    """Shows share/ at a folder through FUSE, which like NFS gives no events for what is done behind it."""
    if not shutil.which("bindfs") or not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("this needs bindfs and /dev/fuse")
    servers = []

    def serve(folder):
        servers.append(subprocess.Popen([*mounts.enter, "bindfs", "-f", "--no-allow-other", "share", folder]))
        wait_for(lambda: str(rig.root / folder) in Path(f"/proc/{mounts.holder.pid}/mounts").read_text())
        return servers[-1]

    yield serve
    for server in servers:
        server.kill()
        server.wait()


@pytest.mark.parametrize("state", [{}, {"state": "state"}], ids=["ledger on it", "ledger elsewhere"])
def test_nothing_goes_into_a_bare_mount_point(rig, mounts, state):
    mounts.run("mount", "--bind", "share", "out")
    rig.write("in/a.tflite", model(1))
    rig.start({"retries": 0}, prefix=mounts.enter, **state)
    rig.wait_for_runs(1)
    mounts.run("umount", "--lazy", "out")
    rig.write("in/b.tflite", model(2))
    rig.wait_for_problem("out is not mounted")
    rig.wait(lambda: rig.events("waiting"))
    assert os.listdir(rig.output) == []

    mounts.run("mount", "--bind", "share", "out")
    rig.wait(lambda: contents(rig.root / "share/b.tflite") == model(2) and rig.events("mended"))
    rig.wait_for_runs(2)
    assert rig.runs() == ["a.tflite", "b.tflite"]


def test_an_output_that_goes_during_a_job_fails_no_model(rig, mounts):
    mounts.run("mount", "--bind", "share", "out")
    rig.write("in/gated.tflite", model(1))
    rig.start_with_trouble({"retries": 0}, prefix=mounts.enter, state="state")
    rig.wait((rig.root / "gated.waiting").exists)
    mounts.run("umount", "--lazy", "out")
    rig.write("gate", "")
    rig.wait_for_reason("gated.tflite", "is not mounted")
    assert rig.products() == []
    mounts.run("mount", "--bind", "share", "out")
    rig.wait(lambda: contents(rig.root / "share/gated.tflite") == model(1))


def test_a_mount_is_remembered_across_a_restart_until_it_is_waived(rig, mounts):
    mounts.run("mount", "--bind", "share", "out")
    rig.start(prefix=mounts.enter, state="state")
    rig.catch_up()
    rig.stop()
    mounts.run("umount", "out")
    rig.write("in/m.tflite", model(1))
    rig.start(prefix=mounts.enter)
    rig.wait_for_reason("m.tflite", "make the file")
    assert os.listdir(rig.output) == []
    Path(rig.jobs()["m.tflite"]["error"].split("make the file ")[1].split(" to use")[0]).touch()
    rig.wait_for_product("m.tflite", model(1))


def test_an_unmounted_input_is_shown_and_its_jobs_are_kept(rig, mounts):
    rig.write("share/bad.tflite", "not a model")
    rig.write("in/beneath.tflite", model(1))
    mounts.run("mount", "--bind", "share", "in")
    rig.start(prefix=mounts.enter)
    rig.wait_for_state("bad.tflite", "failed")
    mounts.run("umount", "--lazy", "in")
    rig.wait_for_problem("in is not mounted")
    rig.wait_for_reason("beneath.tflite", "is not mounted")
    rig.write("share/m.tflite", model(2))
    mounts.run("mount", "--bind", "share", "in")
    rig.wait_for_state("m.tflite", "ok")
    assert rig.runs() == ["bad.tflite", "m.tflite"]


def test_an_input_is_known_behind_a_bind_mount(rig, mounts):
    inode = rig.write("in/a/m.tflite", model(1)).stat().st_ino
    rig.write("in/b/m.tflite", model(2))
    (rig.output / "b").mkdir()
    mounts.run("mount", "--bind", "in/a", "out/b")
    rig.start(prefix=mounts.enter)
    assert "would overwrite" in rig.wait_for_state("b/m.tflite", "failed")["error"]
    assert (rig.incoming / "a/m.tflite").stat().st_ino == inode


@pytest.mark.parametrize("folder", ["in", "in/sub"])
def test_a_network_folder_is_found_out_and_polled(rig, mounts, serve, folder):
    (rig.root / folder).mkdir(exist_ok=True)
    serve(folder)
    rig.start(prefix=mounts.enter)
    rig.wait(lambda: rig.events("polling"))
    rig.write("share/m.tflite", model(1))
    rig.wait(lambda: rig.events("published"))


def test_a_writer_on_this_machine_is_seen_on_a_share(rig, mounts, serve):
    serve("in")
    with open(f"/proc/{mounts.holder.pid}/root{rig.incoming}/m.tflite", "wb", buffering=0) as file:
        file.write(model(1))
        rig.start(prefix=mounts.enter)
        rig.wait_for_reason("m.tflite", "a writer still has it open")
    rig.wait_for_product("m.tflite", model(1))


def test_a_share_whose_server_has_gone_fails_no_model(rig, mounts, serve):
    server = serve("out")
    rig.start({"retries": 0}, prefix=mounts.enter, state="state")
    server.kill()
    server.wait()
    rig.write("in/m.tflite", model(1))
    rig.wait_for_reason("m.tflite", "not connected")
    rig.wait_for_problem("not connected")
    mounts.run("umount", "--lazy", "out")
    serve("out")
    rig.wait(lambda: contents(rig.root / "share/m.tflite") == model(1))


def test_a_ledger_that_moves_to_a_share_gives_up_its_write_ahead_log(rig, mounts, serve):
    rig.write("in/m.tflite", model(1))
    rig.start()
    rig.wait_for_state("m.tflite", "ok")
    rig.stop()
    rig.output.rename(rig.root / "share")
    rig.output.mkdir()
    serve("out")
    rig.start(prefix=mounts.enter)
    rig.write("in/n.tflite", model(2))
    rig.wait(lambda: mounts.run(PROGRAM, "status", "-o", "out", "--json").count('"state":"ok"') == 2)
    assert rig.runs() == ["m.tflite", "n.tflite"]
    assert not list(rig.root.glob("share/.tflpipe/*-wal"))
    with closing(sqlite3.connect(rig.root / "share/.tflpipe/ledger.sqlite")) as ledger:
        assert ledger.execute("PRAGMA journal_mode").fetchone() == ("delete",)
