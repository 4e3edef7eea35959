"""The arguments, the configuration file, `status`, and the ledger as a stored format."""

import sqlite3
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from harness import PROGRAM, run_tflpipe

from daemon.rig import PLUGIN, contents, model

WATCH = "watch:\n  - {dir: in, pipeline: copy, output: out%s}\n"


def make_ledger(rig, script):
    (rig.output / ".tflpipe").mkdir(parents=True)
    with closing(sqlite3.connect(rig.output / ".tflpipe/ledger.sqlite")) as ledger:
        ledger.executescript(script)


def test_the_command_line_form_with_a_text_log(rig):
    rig.write("p.yaml", "params: {text: {}}\nsteps: [{label: {text: '${text}'}}]\n")
    rig.write("in/m.tflite", model(1))
    arguments = ["--set", "text=a=b, c", "in", "--pipeline", "p.yaml", "-o", "out/", "--plugin-path", PLUGIN.parent]
    with open(rig.log, "w") as log:
        rig.process = subprocess.Popen([PROGRAM, "watch", *arguments, "--jobs", "1"], cwd=rig.root, stderr=log)
    rig.wait_for_product("m.txt", b"a=b, c")
    rig.stop()
    assert f"info    {rig.incoming}/m.tflite -> {rig.output}/m.tflite (p.yaml, " in rig.log.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("watch", "needs DIR, --pipeline and -o"),
        ("watch missing --pipeline copy -o out", "no such folder"),
        ("watch in --pipeline cpy -o out", "did you mean 'copy'"),
        ("watch in --pipeline copy -o ./in/", "would overwrite the models"),
        ("watch in --pipeline copy -o out --jobs 0", "--jobs: expected 1 to 1024"),
        ("watch in --pipeline copy -o out --http example.org:80", "--http: expected a port"),
        ("watch in --pipeline copy -o out --set ram", "takes NAME=VALUE"),
        ("watch in --config watch.yaml", "excludes"),
        ("watch --config missing.yaml", "No such file"),
        ("status", "needs -o DIR or --config FILE"),
        ("watch in --pipeline copy -o out --htp 80", "did you mean '--http'"),
        ("status out", "see `tflpipe status --help`"),
        ("status -o in", "there is no ledger"),
    ],
)
def test_bad_arguments(rig, arguments, message):
    assert message in run_tflpipe(*arguments.split(), cwd=rig.root, status=2).stderr
    assert not rig.output.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "watch.yaml:1:1: the key 'watch' is missing"),
        ("watch: []", "at least one folder"),
        ("watch:\n  - {dir: in, output: out}", "watch.yaml:2:5: the key 'pipeline' is missing"),
        (WATCH % ", timout: 1s", "watch.yaml:2:44: a watch has no key 'timout'; did you mean 'timeout'?"),
        (WATCH % ", timeout: soon", "watch.yaml:2:53: expected a time"),
        (WATCH % ", poll: 0s", "expected a time"),
        (WATCH % ", memory: 512", "1MiB or more"),
        *((WATCH % f", {key}: ", f"'{key}' has no value") for key in ("memory", "timeout", "verify", "exclude", "set")),
        *((f"{key}:\n" + WATCH % "", f"'{key}' has no value") for key in ("launcher", "state", "http")),
        (WATCH % ", include: []", "at least one pattern"),
        (WATCH % ", memory: ''", "1MiB or more"),
        ("watch:\n  - {dir: in, pipeline: micro, output: out, set: {ram: }}", "empty"),
        ("watch:\n  - {dir: in, pipeline: micro, output: out, set: [ram=]}", "empty"),
        ("jobs: 1\njobs: 2\n" + WATCH % "", "watch.yaml:2:1: the key 'jobs' is repeated"),
        ("launcher: srun --quiet\n" + WATCH % "", "expected a list"),
        (WATCH % "" + "  - {dir: in, pipeline: optimize, output: out}", "same folder and output"),
        (WATCH % "" + "  - {dir: out, pipeline: copy, output: in}", "would overwrite the models"),
    ],
)
def test_bad_configurations(rig, text, message):
    rig.write("watch.yaml", text)
    assert message in run_tflpipe("watch", "--config", "watch.yaml", cwd=rig.root, status=2).stderr


@pytest.mark.parametrize("flag", ["-o", "--http", "--memory", "--plugin-path", "--set"])
def test_an_empty_flag_is_refused(rig, flag):
    output = [] if flag == "-o" else ["-o", "out"]
    assert "empty" in run_tflpipe("watch", "in", "--pipeline", "copy", *output, flag, "", cwd=rig.root, status=2).stderr


@pytest.mark.parametrize("name", ["no", "[v2].npy", "a #1.npy", "null", "1e3"])
def test_a_path_in_the_configuration_is_a_path(rig, name):
    rig.write(name, "data")
    rig.write("p.yaml", "params: {data: {}}\nsteps: [{label: {data: '${data}'}}]\n")
    rig.write("in/m.tflite", model(1))
    rig.start({"pipeline": "p.yaml", "plugin_path": str(PLUGIN), "set": {"data": name}, "memory": None})
    rig.wait_for_runs(1)
    rig.write(name, "other data")
    rig.wait_for_runs(2)


def test_paths_are_relative_to_a_configuration_saved_on_windows(rig):
    rig.write("é tc/p.yaml", "steps: []\n")
    text = "\ufefflog: json\nstate: ../state\nwatch:\n  - dir: ../in\n    pipeline: p.yaml\n    output: ../out\n"
    rig.write("é tc/watch.yaml", text.replace("\n", "\r\n"))
    rig.where = ["--config", "é tc/watch.yaml"]
    rig.launch(*rig.where)
    rig.write("in/m.tflite", model(1))
    assert rig.wait_for_state("m.tflite", "ok")["pipeline"] == "p.yaml"
    assert contents(rig.output / "m.tflite") == model(1)
    assert (rig.root / "state/ledger.sqlite").exists()


def test_a_ledger_of_the_first_version_is_read_and_kept(rig):
    make_ledger(rig, Path(__file__).with_name("ledger_v1.sql").read_text())
    rig.configure()
    fields = [[row[key] for key in ("input", "pipeline", "state", "attempts", "error")] for row in rig.rows()]
    assert fields == [
        ["/srv/in/bad.tflite", "optimize", "failed", 3, "the job crashed"],
        ["/srv/in/good.tflite", "optimize", "ok", 1, None],
    ]
    assert run_tflpipe("status", "-o", rig.output).stdout.splitlines() == [
        "STATE   INPUT                PIPELINE  RESULT",
        "failed  /srv/in/bad.tflite   optimize  the job crashed (3 attempts)",
        "ok      /srv/in/good.tflite  optimize  4.00 KiB -> 2.00 KiB, 9 -> 5 ops, verification passed",
        "1 ok, 1 failed, 0 running, 0 queued; the daemon is not running",
    ]
    rig.start()
    rig.catch_up()
    assert "/srv/in/good.tflite" in [row["input"] for row in rig.rows()]
    assert f"is running (process {rig.process.pid})" in run_tflpipe("status", "-o", rig.output).stdout


@pytest.mark.parametrize("version", [1, 2])
def test_a_daemon_changes_no_field_of_an_earlier_ledger(rig, version):
    make_ledger(rig, Path(__file__).with_name(f"ledger_v{version}.sql").read_text())
    with closing(sqlite3.connect(rig.output / ".tflpipe/ledger.sqlite")) as ledger:
        ledger.row_factory = sqlite3.Row
        before = dict(ledger.execute("SELECT * FROM jobs WHERE id = 'a'").fetchone())
        rig.start()
        rig.catch_up()
        assert before.items() <= dict(ledger.execute("SELECT * FROM jobs WHERE id = 'a'").fetchone()).items()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA application_id = 1413893200; PRAGMA user_version = 99", "from a later tflpipe"),
        ("CREATE TABLE notes (text)", "is not a ledger"),
        (None, "remove its folder"),
    ],
)
def test_a_later_foreign_or_spoilt_ledger_is_refused_and_left_alone(rig, script, message):
    if script:
        make_ledger(rig, script)
    else:
        rig.write("out/.tflpipe/ledger.sqlite", "spoilt" * 1000)
    before = contents(rig.output / ".tflpipe/ledger.sqlite")
    for command in (["status"], ["watch", "in", "--pipeline", "copy"]):
        assert message in run_tflpipe(*command, "-o", "out", cwd=rig.root, status=1).stderr
    assert contents(rig.output / ".tflpipe/ledger.sqlite") == before


def test_a_runs_warnings_reach_the_log_and_status(rig):
    rig.start_with_trouble()
    rig.write("in/warn.tflite", model(1))
    (warning,) = rig.wait_for_state("warn.tflite", "ok")["warnings"]
    assert "mind the gap" in warning
    assert [event["message"] for event in rig.events("warning")] == [f"{rig.incoming}/warn.tflite: {warning}"]
    assert ", 1 warning" in run_tflpipe("status", "-o", rig.output).stdout


def test_products_are_named_as_run_names_them(rig):
    with zipfile.ZipFile(rig.incoming / "m.v2.tflite.ZIP", "w") as archive:
        archive.writestr("inner.tflite", model(1))
    run_tflpipe("run", "copy", "in/m.v2.tflite.ZIP", "-o", "by hand", cwd=rig.root)
    rig.start()
    rig.wait_for_state("m.v2.tflite.ZIP", "ok")
    assert rig.products() == sorted(path.name for path in (rig.root / "by hand").iterdir())
    assert "m.v2.tflite" in rig.products()
