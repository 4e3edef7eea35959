"""The manual's commands, pipelines, profiles and graphs work as they are printed."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest
from docs.manual import MANUAL, PAGES, blocks, page_id, quoted_commands
from docs.stand_ins import write_stand_ins
from harness import PROGRAM, ROOT, run_tflpipe

# What is not run here, and why. Any other line of a shell block must succeed.
NOT_RUN = {
    r"^sudo ": "it changes the system",
    r"^(\w+=\S+ )*scripts/": "it builds or measures the project; only its path is checked",
    r"^pip install ": "scripts/test-wheel installs the package",
    r"^export PATH=": "the program is on the PATH already",
    r"--latency|--verify litert": "it needs TensorFlow; only its flags are checked",
}
TUTORIAL = ROOT / "docs/tutorial.md"  # It compiles, so tests/sdk/test_installed.py runs it.
RUN_PAGES = [page for page in MANUAL if page != TUTORIAL]
ENVIRONMENT = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "TFLPIPE_PYTHON": sys.executable}


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    write_stand_ins(folder)
    return folder


@pytest.fixture
def folder(stand_ins, tmp_path):
    return shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)


def shell(command, folder):
    result = subprocess.run(["bash", "-ec", command], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def on_a_free_port(text):
    return re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:0", text)


@contextmanager
def watching(command, folder):
    """The daemon, from when it says that it is watching."""
    words = ["bash", "-c", f"exec {on_a_free_port(command)}"]
    with subprocess.Popen(words, cwd=folder, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            said = ""
            while " watching " not in said:
                assert (line := daemon.stderr.readline()), f"{command}\n{said}"
                said += line
            yield
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


def run_in_order(commands, folder):
    with ExitStack() as daemons:
        for command in commands:
            if any(re.search(pattern, command) for pattern in NOT_RUN):
                assert all(os.access(ROOT / path, os.X_OK) for path in re.findall(r"scripts/\S+", command)), command
            elif command.startswith("tflpipe watch"):
                daemons.enter_context(watching(command, folder))
            else:
                shell(command, folder)


def fenced_commands(page):
    lines = [(language, line) for language, text in blocks(page) for line in text.splitlines()]
    return [line for language, line in lines if language == "sh" or line.startswith("tflpipe ")]


def is_whole(command):
    """Whether it can be run: it is more than a command's or pipeline's name, and has no placeholders."""
    arguments = [word for word in command.split()[2:] if not word.startswith("-")]
    return len(arguments) > command.startswith("tflpipe run") and not re.search(r"\b[A-Z]+\b|\.\.\.", command)


def with_any(pages, find):
    return pytest.mark.parametrize("page", [page for page in pages if find(page)], ids=page_id)


@with_any(RUN_PAGES, fenced_commands)
def test_shell_blocks_run(page, folder):
    run_in_order(fenced_commands(page), folder)


@with_any(MANUAL, lambda page: any(map(is_whole, quoted_commands(page))))
def test_whole_commands_in_tables_and_sentences_run(page, folder):
    (folder / "incoming").mkdir()
    run_in_order(filter(is_whole, quoted_commands(page)), folder)


@cache
def help_of(command):
    return run_tflpipe(command, "--help").stdout


def test_the_examples_of_the_help_run(folder):
    (folder / "incoming").mkdir()
    commands = re.findall(r"^  ([a-z-]+) ", run_tflpipe("--help").stdout, re.M)
    examples = re.findall(r"^  (tflpipe .*)", "".join(map(help_of, commands)), re.M)
    assert len(examples) > 10
    run_in_order(examples, folder)


@with_any(PAGES, lambda page: quoted_commands(page) + fenced_commands(page))
def test_every_command_and_flag_that_is_named_exists(page):
    for line in quoted_commands(page) + fenced_commands(page):
        if match := re.match(r"tflpipe ([a-z-]+)([^#]*)", line):
            flags = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
            assert set(flags.findall(match[2])) <= set(flags.findall(help_of(match[1]))), line


def test_the_readmes_session_is_what_the_program_prints(folder):
    (session,) = [text for _, text in blocks(ROOT / "README.md") if text.startswith("$ ")]
    command, printed = session.removeprefix("$ ").split("\n", 1)
    assert shell(command, folder) == printed


def yaml_blocks(page):
    return [text for language, text in blocks(page) if language == "yaml"]


@with_any(MANUAL, yaml_blocks)
def test_yaml_blocks_work(page, folder, tflpipe):
    for text in yaml_blocks(page):
        keys = set(re.findall(r"^(\w+):", text, re.M))
        # Absolute paths are moved into the test's folder.
        (folder / "example.yaml").write_text(on_a_free_port(re.sub(r"(?<=: )/", "root/", text)))
        if "watch" in keys:
            run_in_order(["tflpipe watch --config example.yaml"], folder)
        elif "steps" in keys:
            tflpipe("run", "example.yaml", "model.tflite", *(["--set", "ram=256KiB"] if "params" in keys else []))
        else:
            assert "operators" in keys, f"this is no configuration, pipeline or target:\n{text}"
            tflpipe("inspect", "model.tflite", "--target", "example.yaml")


def graph_blocks(page):
    return [text for _, text in blocks(page) if text.startswith(("%", "# pass:"))]


@with_any(MANUAL, graph_blocks)
def test_graphs_parse_and_cases_pass(page, tmp_path, tflpipe):
    for text in graph_blocks(page):
        command, name = ("test", "example.case") if text.startswith("#") else ("inspect", "example.tfltext")
        (tmp_path / name).write_text(text)
        tflpipe(command, name)
