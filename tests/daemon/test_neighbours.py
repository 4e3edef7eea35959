"""What lies in and around the folders: inputs stay as they are, products come as a set, and the rest is logged."""

import os
from contextlib import closing

import pytest
from harness import run_tflpipe

from daemon.rig import PLUGIN, Rig, contents, model


@pytest.fixture
def second(rig):
    """Another daemon, which works in other/."""
    (rig.root / "other").mkdir()
    with closing(Rig(rig.root / "other")) as second:
        yield second


def identity(path):
    """`copy` gives back the same bytes, so only this shows that a file was replaced."""
    return path.stat().st_ino, path.stat().st_mtime_ns, contents(path)


@pytest.mark.parametrize(
    ("files", "links", "watches", "barred"),
    [
        (["out/a.tflite"], {"in/a.tflite": "../out/a.tflite"}, [{}], "a.tflite"),
        (["out/a.tflite", "in/a.tflite"], {"in/b.tflite": "../out/a.tflite"}, [{}], "a.tflite"),
        (["a.tflite"], {"in/a.tflite": "../out/a.tflite", "out/a.tflite": "../a.tflite"}, [{}], "a.tflite"),
        (["out/a.tflite"], {"in/a.zip": "../out/a.tflite"}, [{}], "a.zip"),
        (["out/a.report.json", "in/a.tflite"], {"in/b.tflite": "../out/a.report.json"}, [{}], "a.tflite"),
        (["in/sub/a.tflite"], {"out/sub": "../in/sub"}, [{}], "sub/a.tflite"),
        (["in/a.tflite", "in/sub/a.tflite"], {"out/sub": "../in"}, [{}], "sub/a.tflite"),
        (["in/sub/a.tflite"], {"in/ready/sub": "../sub"}, [{"output": "in/ready"}], "sub/a.tflite"),
        (["in/ready/a.tflite", "in/a.tflite"], {}, [{"output": "in/ready"}], "a.tflite"),
        (["out/a.tflite", "in/a.tflite"], {}, [{}, {"dir": "out", "output": "last"}], "a.tflite"),
        (["two/a.tflite", "in/sub/a.tflite"], {"out/sub": "../two"}, [{}, {"dir": "two"}], "sub/a.tflite"),
    ],
)
def test_no_input_is_overwritten(rig, files, links, watches, barred):
    originals = [rig.write(name, model(number)) for number, name in enumerate(files)]
    for name, target in links.items():
        (rig.root / name).parent.mkdir(exist_ok=True)
        (rig.root / name).symlink_to(target)
    before = list(map(identity, originals))
    rig.start(*watches)
    error = rig.wait_for_state(barred, "failed")["error"]
    assert "would overwrite" in error or "would land in the watched folder" in error
    rig.catch_up()
    assert list(map(identity, originals)) == before
    assert all((rig.root / name).is_symlink() for name in links)


def test_a_link_made_during_the_job_is_seen_and_its_removal_too(rig):
    rig.start_with_trouble()
    before = identity(rig.write("in/sub/gated.tflite", model(1)))
    rig.wait((rig.root / "gated.waiting").exists)
    (rig.output / "sub").symlink_to("../in/sub")
    rig.write("gate", "")
    rig.wait_for_state("sub/gated.tflite", "failed")
    assert identity(rig.incoming / "sub/gated.tflite") == before
    (rig.output / "sub").unlink()
    rig.wait_for_state("sub/gated.tflite", "ok")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_the_input_in_the_output_is_replaced(rig, link):
    original = rig.write("in/m.tflite", model(1))
    before = identity(original)
    rig.output.mkdir()
    link(original, rig.output / "m.tflite")
    rig.start()
    rig.wait_for_state("m.tflite", "ok")
    assert identity(original) == before
    assert not (rig.output / "m.tflite").samefile(original)


def test_a_product_does_not_replace_the_data_of_its_pipeline(rig):
    rig.write("out/m.txt", "data")
    rig.write("p.yaml", "steps: [{label: {text: label, data: out/m.txt}}]\n")
    rig.write("in/m.tflite", model(1))
    rig.start({"pipeline": "p.yaml", "plugin_path": str(PLUGIN)})
    assert "would overwrite" in rig.wait_for_state("m.tflite", "failed")["error"]
    assert contents(rig.output / "m.txt") == b"data"


@pytest.mark.parametrize("output", ["out", "in/ready"])
def test_earlier_products_go_with_their_model_and_pass_on_their_mode(rig, output):
    rig.output = rig.root / output
    rig.write("in/m.tflite", model(1))
    label = ["--pass", "label", "--plugin-path", PLUGIN, "--html"]
    run_tflpipe("run", *label, "in/m.tflite", "-o", rig.output, cwd=rig.root)
    (rig.output / "m.tflite").chmod(0o640)
    for name in ("m.notes", ".m.tflite.0123456789abcdef.tmp"):
        (rig.output / name).write_text("")

    rig.write("in/m.tflite", "not a model")
    rig.start({"output": output})
    rig.wait_for_state("m.tflite", "failed")
    assert rig.products() == ["m.notes", "m.report.json", "m.tflite", "m.txt"]
    rig.write("in/m.tflite", model(2))
    rig.wait_for_state("m.tflite", "ok")
    assert rig.products() == ["m.notes", "m.report.json", "m.tflite"]
    assert contents(rig.output / "m.tflite") == model(2)
    assert (rig.output / "m.tflite").stat().st_mode & 0o777 == 0o640


def test_the_report_of_a_product_that_was_made_by_name_goes_when_it_is_replaced(rig):
    rig.write("in/m.tflite", model(1))
    rig.write("p.yaml", "steps: [{label: {text: label}}]\n")
    run_tflpipe("run", "p.yaml", "--plugin-path", PLUGIN, "in/m.tflite", "-o", "out/m.txt", cwd=rig.root)
    assert (rig.output / "m.txt.report.json").exists()
    rig.start({"pipeline": "p.yaml", "plugin_path": str(PLUGIN)})
    rig.wait_for_state("m.tflite", "ok")
    assert rig.products() == ["m.report.json", "m.tflite", "m.txt"]


def test_a_crash_does_not_make_earlier_products_be_forgotten(rig):
    rig.write("in/crash.tflite", model(1))
    run_tflpipe("run", "--pass", "label", "--plugin-path", PLUGIN, "in/crash.tflite", cwd=rig.root)
    rig.start_with_trouble({"retries": 0})
    rig.wait_for_state("crash.tflite", "failed")
    rig.write("trouble.yaml", "steps: []\n")
    rig.wait_for_state("crash.tflite", "ok")
    assert rig.products() == ["crash.report.json", "crash.tflite"]


def test_the_report_is_that_of_a_run_by_hand(rig):
    rig.write("p.yaml", "steps: [{label: {text: label}}]\n")
    rig.write("in/m.tflite", model(1))
    run_tflpipe("run", "p.yaml", rig.incoming / "m.tflite", "-o", rig.output, "--plugin-path", PLUGIN, cwd=rig.root)
    by_hand = rig.report("m")
    rig.start({"pipeline": "p.yaml", "plugin_path": str(PLUGIN)})
    rig.wait_for_state("m.tflite", "ok")
    assert rig.report("m").keys() == by_hand.keys()
    assert all(rig.report("m")[key] == by_hand[key] for key in ("input", "output", "products", "hashes", "warnings"))


def test_two_daemons_on_one_folder_leave_each_others_outputs_alone(rig, second):
    rig.start({"output": "in/first"}, state="state")
    second.incoming = rig.incoming
    second.start({"dir": "../in", "output": "../in/second"}, state="state")
    rig.write("in/m.tflite", model(1))
    for daemon, other in ((rig, "second"), (second, "first")):
        daemon.wait(lambda d=daemon, o=other: any(e["path"].endswith(o) for e in d.events("skipped")))
    rig.catch_up()
    second.catch_up()
    assert rig.real_runs() == second.real_runs() == ["m.tflite"]


def test_two_daemons_in_a_ring_keep_the_original(rig, second):
    before = identity(rig.write("in/m.tflite", model(1)))
    rig.start()
    rig.wait_for_state("m.tflite", "ok")
    second.incoming = rig.output
    second.start({"dir": "../out", "output": "../in"})
    assert "it was made from" in second.wait_for_state("m.tflite", "failed")["error"]
    assert identity(rig.incoming / "m.tflite") == before


def test_what_is_skipped_is_logged_once(rig):
    for name in ("a.onnx", ".b.tflite", "c_debug.tflite", "old/d.tflite"):
        rig.write(f"in/{name}", model(1))
    os.mkfifo(rig.incoming / "pipe.tflite")
    (rig.incoming / "dangling.tflite").symlink_to("nothing")
    (rig.incoming / "linked").symlink_to(".")
    rig.start({"exclude": ["*_debug.*", "old"]})
    rig.catch_up()
    rig.write("in/late.pt", "")
    # A new folder has everything listed again.
    rig.write("in/new/m.tflite", model(1))
    rig.wait_for_state("new/m.tflite", "ok")
    expected = {
        "a.onnx": "include",
        "late.pt": "include",
        ".b.tflite": "hidden",
        "c_debug.tflite": "exclude",
        "old": "exclude",
        "pipe.tflite": "not a regular file",
        "dangling.tflite": "leads to nothing",
        "linked": "links to folders",
    }
    skipped = [(os.path.basename(event["path"]), event["reason"]) for event in rig.events("skipped")]
    assert sorted(name for name, _ in skipped) == sorted(expected)
    assert all(expected[name] in reason for name, reason in skipped)
