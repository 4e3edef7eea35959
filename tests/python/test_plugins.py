"""Python plugins, as the program and the daemon load them."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest
from daemon.rig import Rig, contents
from harness import run_report, run_tflpipe

from python.models import SQUARES


@pytest.fixture
def plugin():
    Path("m.tfltext").write_text(SQUARES)
    run_tflpipe("new-plugin", "--python", "My rulés")
    return Path("My rulés/plugin.py").absolute()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_template_works_as_its_readme_says(plugin):
    commands = re.findall(r"^tflpipe (.*)", plugin.with_name("README.md").read_text(), re.M)
    tested, ran = (
        run_tflpipe(*line.replace("MODEL.tflite", "../m.tfltext").split(), cwd=plugin.parent) for line in commands
    )
    assert "2 passed" in tested.stdout and "verification: passed" in ran.stdout
    assert "SQUARE" in run_tflpipe("passes", "my-rul-s", "--plugin-path", plugin.parent).stdout

    edit(plugin, '"SQUARE", [x]', '"ABS", [x]')
    failed = run_tflpipe("run", "--pass", "my-rul-s", "--plugin-path", plugin, "m.tfltext", status=4)
    assert "verification failed after the pass my-rul-s" in failed.stderr
    assert not Path("out/m.tflite").exists()


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("product.inputs", "product.imputs", 1, r"plugin.py:7: AttributeError"),
        ("product.inputs", "product.inputs)", 2, r"plugin.py:7: SyntaxError"),
        ("import tflpipe", "import no_such_module", 2, r"plugin.py:1: ModuleNotFoundError"),
        ("product.inputs", "__import__('os').abort()", 1, r"ended by a signal \(Aborted\) while running .*plugin.py"),
        ('"MUL"', '"MULTIPLY"', 2, "'MULTIPLY', which is no operator"),
        ("@tflpipe", "# @tflpipe", 2, "defines no pass"),
    ],
)
def test_faults_are_named(plugin, old, new, status, message):
    edit(plugin, old, new)
    failed = run_tflpipe("run", "--pass", "my-rul-s", "--plugin-path", plugin, "m.tfltext", status=status)
    assert re.search(message, failed.stderr) and "Traceback" not in failed.stderr


def test_a_crash_costs_one_model_of_a_batch_and_prints_stay_out_of_the_reports(plugin):
    edit(
        plugin,
        "    if x != y",
        "    print('hello')\n    x.shape == (1, 3) and __import__('os')._exit(9)\n    if x != y",
    )
    Path("a.tfltext").write_text(SQUARES.replace("[1,8]", "[1,3]"))
    Path("z.tfltext").write_text(SQUARES)
    words = ["--pass", "my-rul-s", "--plugin-path", plugin, "a.tfltext", "m.tfltext", "z.tfltext", "--json", "-j2"]
    done = run_tflpipe("run", *words, status=1)
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == ["failed", "ok", "ok"]
    assert done.stderr.count("hello") == 3


def test_a_missing_python_is_named(plugin, monkeypatch):
    monkeypatch.setenv("TFLPIPE_PYTHON", "./no-python")
    assert "set TFLPIPE_PYTHON" in run_tflpipe("passes", "--plugin-path", plugin, status=1).stderr


def test_the_daemon_runs_a_job_again_when_a_module_of_the_plugin_changes(tmp_path):
    Path("m.tfltext").write_text(SQUARES)
    model = Path(run_report("copy", "m.tfltext", "-o", "m.tflite")["output"]).read_bytes()
    Path("words.py").write_text("WORD = 'one'")
    Path("stamp.py").write_text(
        "import tflpipe, words\n@tflpipe.model_pass()\ndef stamp(context):\n    context.add_product('.txt', words.WORD)"
    )
    Path("stamp.yaml").write_text("plugins: [stamp.py]\nsteps: [stamp]")
    with closing(Rig(tmp_path)) as rig:
        rig.start({"pipeline": "stamp.yaml"})
        rig.write("in/m.tflite", model)
        rig.wait(lambda: contents(rig.output / "m.txt") == b"one")
        rig.write("words.py", "WORD = 'two'")
        rig.wait(lambda: contents(rig.output / "m.txt") == b"two")
        rig.stop()
