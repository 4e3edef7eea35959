"""However a model arrives, it gets exactly its products."""

import io
import os
import shutil
import signal
import subprocess
import tarfile
import threading
import time
import zipfile
from pathlib import Path

import pytest
from harness import EXAMPLES, run_tflpipe
from pages import GATED

from daemon.rig import contents, model


def slowly(path, data):
    with open(path, "wb", buffering=0) as file:
        for start in range(0, len(data), 256):
            file.write(data[start : start + 256])
            time.sleep(0.02)


def with_a_pause(path, data):
    with open(path, "wb", buffering=0) as file:
        file.write(data[:2000])
        time.sleep(0.9)
        file.write(data[2000:])


def into_reserved_space(path, data):
    """Until the pause ends, the file is a valid model with wrong weights."""
    with open(path, "wb", buffering=0) as file:
        file.write(model(0))
        time.sleep(0.9)
        file.seek(0)
        file.write(data)


def closing_and_reopening(path, data):
    for start in range(0, len(data), 1024):
        with open(path, "ab") as file:
            file.write(data[start : start + 1024])
        time.sleep(0.02)


def under_a_temporary_name(pattern):
    def write(path, data):
        temporary = path.with_name(pattern.format(path.name))
        temporary.write_bytes(data[:100])
        time.sleep(0.5)
        temporary.write_bytes(data)
        temporary.rename(path)

    return write


def from_elsewhere(bring):
    def write(path, data):
        source = path.parent.parent / "source"
        source.write_bytes(data)
        bring(source, path)

    return write


def rsync(*options):
    if not shutil.which("rsync"):
        return lambda *_: pytest.skip("rsync is not installed")
    return from_elsewhere(lambda source, path: subprocess.run(["rsync", "-a", *options, source, path], check=True))


WRITERS = {
    "slow": slowly,
    "pausing": with_a_pause,
    "reserving": into_reserved_space,
    "reopening": closing_and_reopening,
    "hidden name": under_a_temporary_name(".{}"),
    "part name": under_a_temporary_name("{}.part"),
    "rename": from_elsewhere(os.rename),
    "hard link": from_elsewhere(os.link),
    "symbolic link": from_elsewhere(os.symlink),
    "rsync": rsync(),
    "rsync in place": rsync("--inplace"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_writer_gives_one_run_and_the_right_products(rig, writer):
    rig.start({"settle": "300ms"})
    rig.catch_up()
    WRITERS[writer](rig.incoming / "m.tflite", model(1))
    assert rig.wait_for_state("m.tflite", "ok")["attempts"] == 1
    assert contents(rig.output / "m.tflite") == model(1)
    assert rig.products() == ["m.report.json", "m.tflite"]
    assert rig.real_runs() == ["m.tflite"]


def test_a_file_judged_bad_while_incomplete_is_tried_again(rig):
    rig.start()
    (rig.incoming / "m.tflite").write_bytes(model(1)[:2000])
    assert rig.wait_for_state("m.tflite", "failed")["error"] == rig.report("m")["error"]
    assert rig.products() == ["m.report.json"]
    with open(rig.incoming / "m.tflite", "ab") as file:
        file.write(model(1)[2000:])
    assert rig.wait_for_state("m.tflite", "ok")["error"] is None
    assert contents(rig.output / "m.tflite") == model(1)
    assert rig.report("m")["status"] == "ok"


def test_a_tree_that_is_moved_in_is_found_and_then_watched(rig):
    rig.start()
    rig.write("batch/a.tflite", model(1))
    rig.write("batch/deep/a.tflite", model(2))
    (rig.root / "batch").rename(rig.incoming / "batch")
    rig.wait_for_product("batch/a.tflite", model(1))
    rig.wait_for_product("batch/deep/a.tflite", model(2))
    (rig.incoming / "batch").rename(rig.incoming / "renamed")
    rig.wait_for_product("renamed/deep/a.tflite", model(2))
    rig.write("in/renamed/deep/b.tflite", model(3))
    rig.wait(lambda: contents(rig.output / "renamed/deep/b.tflite") == model(3), seconds=8)


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(path.with_name("old"))])
def test_a_watched_folder_can_go_and_come_back(rig, remove):
    rig.write("in/a.tflite", model(1))
    rig.start()
    rig.wait_for_state("a.tflite", "ok")
    remove(rig.incoming)
    rig.wait_for_problem("No such file or directory")
    rig.write("in/a.tflite", model(1))
    rig.write("in/b.tflite", model(2))
    rig.wait_for_product("b.tflite", model(2))
    rig.catch_up()
    assert rig.real_runs() == ["a.tflite", "b.tflite"]


def test_an_overflowed_event_queue_loses_nothing(rig):
    capacity = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    rig.start()
    rig.catch_up()
    rig.process.send_signal(signal.SIGSTOP)
    for count in range(capacity + 10):
        (rig.incoming / f"noise{count % 2}").touch()
    rig.write("in/m.tflite", model(1))
    rig.process.send_signal(signal.SIGCONT)
    # Sooner than the next routine survey.
    rig.wait(lambda: contents(rig.output / "m.tflite") == model(1), seconds=7)


def test_a_share_with_no_events_is_polled(rig):
    rig.start({"poll": "100ms", "settle": "400ms"})
    descriptors = Path(f"/proc/{rig.process.pid}/fd")
    assert "inotify" not in subprocess.run(["ls", "-l", descriptors], capture_output=True, text=True).stdout
    slowly(rig.incoming / "m.tflite", model(1))
    rig.wait_for_state("m.tflite", "ok")
    rig.write("in/m.tflite", model(2))
    rig.wait_for_product("m.tflite", model(2))
    rig.wait_for_runs(2)
    assert len(rig.events("published")) == len(rig.runs()) == 2


def test_an_output_folder_inside_the_watched_one_is_not_fed_back(rig):
    rig.output = rig.incoming / "ready"
    rig.start({"output": "in/ready"})
    rig.write("in/m.tflite", model(1))
    rig.wait_for_state("m.tflite", "ok")
    rig.catch_up()
    assert rig.real_runs() == ["m.tflite"]
    assert rig.products() == ["m.report.json", "m.tflite"]


def test_archives_and_awkward_names(rig):
    with zipfile.ZipFile(rig.incoming / "zipped.zip", "w") as archive:
        archive.writestr("inner/model.tflite", model(1))
    for name in ("tarred.v2.tar.gz", "short.tgz"):
        with tarfile.open(rig.incoming / name, "w:gz") as archive:
            member = tarfile.TarInfo("model.tflite")
            member.size = len(model(1))
            archive.addfile(member, io.BytesIO(model(1)))
    awkward = ["é $(x) 'a\"", "-o", "line\nbreak", os.fsdecode(b"latin\xe9"), "folder.tflite/inside"]
    for stem in awkward:
        rig.write(f"in/{stem}.TFLITE", model(1))
    rig.start()
    stems = ["zipped", "tarred.v2", "short", *awkward]
    rig.wait_for_runs(len(stems))
    assert rig.products() == sorted(stem + suffix for stem in stems for suffix in (".tflite", ".report.json"))
    assert {contents(rig.output / f"{stem}.tflite") for stem in stems} == {model(1)}
    assert [len(row["products"]) for row in rig.rows()] == [2] * len(stems)


def test_patterns_choose_the_files(rig):
    for name in ("a.tflite", "b.bin", "c_debug.tflite", "d.zip", "old/e.tflite", "x/old/f.tflite", "x/y/g.tflite"):
        rig.write(f"in/{name}", model(1))
    os.mkfifo(rig.incoming / "pipe.tflite")
    (rig.incoming / "loop").symlink_to(".")
    rig.start({"include": ["*.tflite", "*.bin"], "exclude": ["*_debug.*", "old", "x/y/*"]})
    rig.catch_up()
    assert rig.real_runs() == ["a.tflite", "b.bin"]


def test_two_models_cannot_share_their_products(rig):
    rig.start({"include": "*"})
    rig.write("in/m.tflite", model(1))
    rig.wait_for_state("m.tflite", "ok")
    rig.write("in/m.bin", model(2))
    assert "m.tflite also makes" in rig.wait_for_state("m.bin", "failed")["error"]
    rig.stop()
    rig.start()
    rig.catch_up()
    assert contents(rig.output / "m.tflite") == model(1)
    (rig.incoming / "m.tflite").unlink()
    rig.wait_for_product("m.tflite", model(2))


def test_a_product_never_lands_on_an_input(rig):
    rig.write("in/m.tflite", model(1))
    rig.write("in/in/m.tflite", model(2))
    rig.start({"output": "."})
    assert "watched folder" in rig.wait_for_state("in/m.tflite", "failed")["error"]
    assert contents(rig.incoming / "m.tflite") == model(1)


def test_a_reader_of_the_output_never_sees_part_of_a_file(rig):
    versions = [model(number, 500_000) for number in range(6)]
    seen = set()
    done = threading.Event()

    def read():
        while not done.wait(0.001):
            seen.add(contents(rig.output / "m.tflite"))

    reader = threading.Thread(target=read, daemon=True)
    rig.start()
    reader.start()
    for version in versions:
        (rig.incoming / "m.tflite").write_bytes(version)
        rig.wait(lambda version=version: version in seen)
    done.set()
    reader.join()
    assert seen - {None} == set(versions)


def test_real_models_come_out_optimised_and_a_restart_runs_nothing(rig):
    rig.write("gated.tfltext", GATED)
    run_tflpipe("run", "copy", "gated.tfltext", "-o", "gated.tflite", cwd=rig.root)
    sources = [rig.root / "gated.tflite", EXAMPLES / "models/raw_export.tflite"]
    arguments = ["in", "--pipeline", "optimize", "-o", "out", "--log", "json"]
    rig.where = ["-o", "out"]
    rig.launch(*arguments)
    for source in sources:
        shutil.copy(source, rig.incoming)
    jobs = {source.stem: rig.wait_for_state(source.name, "ok") for source in sources}
    assert all(job["after"]["ops"] < job["before"]["ops"] for job in jobs.values())
    assert [rig.report(stem)["verification"]["status"] for stem in jobs] == ["passed", "passed"]
    rig.stop()
    rig.launch(*arguments)
    rig.catch_up()
    assert rig.real_runs() == sorted(source.name for source in sources)
