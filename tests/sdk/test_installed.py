"""An installed tflpipe, moved to another folder, as a plugin's author and a user meet it."""

import json
import os
import re
import shutil
import subprocess
import time

import pytest
from harness import BUILD, EXAMPLES, PROGRAM, ROOT

MODEL = EXAMPLES / "models/raw_export.tflite"


def shell(script, folder, prefix):
    environment = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, capture_output=True)
    return (folder / "first").rename(folder / "moved here")


def test_nothing_points_at_the_source_or_the_build(prefix):
    binaries = [*prefix.glob("bin/*"), *prefix.rglob("*.so")]
    assert len(binaries) > 4
    for binary in binaries:
        assert str(ROOT) not in subprocess.run(["ldd", binary], capture_output=True, text=True, check=True).stdout
    assert all(str(ROOT) not in path.read_text() for path in prefix.rglob("*.cmake"))
    assert all(prefix in path.resolve().parents for path in prefix.rglob("*"))


def test_the_built_program_takes_no_library_from_the_current_folder(tflpipe, tmp_path):
    (tmp_path / "libstdc++.so.6").write_text("not a library")
    assert "verification: passed" in tflpipe("run", "optimize", MODEL).stdout


def test_it_optimises_and_watches(prefix, tmp_path):
    assert "verification: passed" in shell(f"tflpipe run optimize '{MODEL}'", tmp_path, prefix)
    (tmp_path / "in").mkdir()
    shutil.copy(MODEL, tmp_path / "in")
    result = tmp_path / "ready" / MODEL.name
    with subprocess.Popen(
        [prefix / "bin/tflpipe", "watch", "in", "--pipeline", "optimize", "-o", "ready"], cwd=tmp_path
    ) as daemon:
        deadline = time.monotonic() + 120
        while not result.exists() and time.monotonic() < deadline and daemon.poll() is None:
            time.sleep(0.05)
        daemon.terminate()
    assert result.read_bytes() == (tmp_path / "out" / MODEL.name).read_bytes()


def test_the_tutorial_works(prefix, tmp_path):
    commands = re.findall(r"```sh\n(.*?)```", (prefix / "share/doc/tflpipe/docs/tutorial.md").read_text(), re.S)
    unedited = f"tflpipe run pipeline.yaml '{MODEL}'\n"
    output = shell("".join([commands[0], unedited, *commands[1:]]), tmp_path, prefix)
    assert output.count("100% tests passed") == 2
    assert "1 x merge-exponentials" in output
    assert "'y' changed" in json.loads((tmp_path / "my-rules/out/model.report.json").read_text())["error"]


@pytest.mark.parametrize("name", ["simplify", "test", "---", "taken"])
def test_new_plugin_refuses_a_name_that_cannot_work(tflpipe, tmp_path, name):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/mine.txt").touch()
    tflpipe("new-plugin", "--", name, status=2)
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "mine.txt"]


def check_example_plugins(prefix, folder):
    (folder / "m.tfltext").write_text(
        "%x = input f32[1,2]\n%d = fully_connected %x, f32[2,2](1,2,0,0), _\n"
        "%g = logistic %d\n%y = mul %d, %g\noutput %y"
    )
    report = json.loads(shell("tflpipe run pipeline.yaml m.tfltext --json", folder, prefix))
    assert report["verification"]["status"] == "passed"
    assert report["after"]["operators"] == {"FULLY_CONNECTED": 1, "Swish": 1}
    assert report["steps"][-2]["details"] == {"layers": [{"name": "d", "channels": [1]}]}
    assert (folder / "out/m.layers.csv").read_text().splitlines()[1] == '"d","FULLY_CONNECTED","[1,2]",4'


def test_the_example_plugins_build_against_it(prefix, tmp_path):
    folder = shutil.copytree(EXAMPLES / "plugins", tmp_path / "plugins")
    shell(
        f"cmake -S . -B build -DCMAKE_PREFIX_PATH='{prefix}' && cmake --build build && ctest --test-dir build",
        folder,
        prefix,
    )
    check_example_plugins(prefix, folder)


def test_plugins_built_by_clang_work(prefix, tmp_path):
    folder = shutil.copytree(EXAMPLES / "plugins", tmp_path / "plugins")
    (folder / "build").mkdir()
    for source in folder.glob("*.cpp"):
        flags = ["-std=c++20", "-shared", "-fPIC", "-I", prefix / "include", "-L", prefix / "lib"]
        subprocess.run(
            ["clang++", *flags, source, "-ltflpipe", "-o", folder / f"build/lib{source.stem}.so"], check=True
        )
    check_example_plugins(prefix, folder)


def test_the_engine_works_as_a_library(prefix, tmp_path):
    script = f"cmake -S '{EXAMPLES}/embed' -B build -DCMAKE_PREFIX_PATH='{prefix}' && cmake --build build\n"
    script += f"build/embed '{MODEL}' embedded.tflite && tflpipe run optimize '{MODEL}' -o run.tflite"
    assert re.search(r"38 -> \d+ operators, \d+ weights", shell(script, tmp_path, prefix))
    assert (tmp_path / "embedded.tflite").read_bytes() == (tmp_path / "run.tflite").read_bytes()
    assert shell(f"! build/embed '{MODEL}' late.tflite 0 2>&1", tmp_path, prefix) == "error: the run was cancelled\n"
    assert not (tmp_path / "late.tflite").exists()


def test_without_the_daemon_its_commands_are_not_offered_and_say_why(prefix, tmp_path):
    bare = shutil.copytree(prefix, tmp_path / "bare", symlinks=True, ignore=shutil.ignore_patterns("tflpiped"))
    man_page = f"cmake -Dprogram=bare/bin/tflpipe -Dpage=\"$PWD/page\" -P '{ROOT}/packaging/man_page.cmake' && cat page"
    commands = re.findall(r"^\.SS tflpipe (\S+)", shell(man_page, tmp_path, bare), re.M)
    assert {"run", "watch", "status"} & set(commands) == {"run"}
    for command in ("watch in", "status", "help watch"):
        assert "-DTFLPIPE_DAEMON=ON" in shell(f"! tflpipe {command} 2>&1", tmp_path, bare)


def test_the_man_page_and_completion_know_the_commands(prefix, tmp_path):
    page = (prefix / "share/man/man1/tflpipe.1").read_text()
    assert ".SS tflpipe watch [OPTIONS] [DIR]\n" in page
    assert ".TP\n.B \\-\\-plugin\\-path PATH\n" in page
    assert not re.search(r"^ ", page, re.M), "a line of help was not turned into a paragraph"
    complete = f"source '{prefix}/share/bash-completion/completions/tflpipe'\n"
    for words, expected in (("ins", "inspect"), ("run optim", "optimize"), ("run --expl", "--explain")):
        typed = f"COMP_WORDS=(tflpipe {words}); COMP_CWORD={len(words.split())}; _tflpipe; echo ${{COMPREPLY[*]}}"
        assert shell(complete + typed, tmp_path, prefix).split() == [expected]


def test_the_packages_hold_a_working_program(tmp_path):
    shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B .", tmp_path, "")
    shell(
        "dpkg-deb -x tflpipe_*.deb deb && mkdir tar && tar -xf tflpipe-*.tar.gz -C tar --strip-components 1",
        tmp_path,
        "",
    )
    depends = shell("dpkg-deb -f tflpipe_*.deb Depends", tmp_path, "")
    assert all(package in depends for package in ("libyaml-cpp", "libsqlite3", "libarchive", "graphviz"))
    for unpacked in ("deb/usr", "tar"):
        assert "\nExecStart=tflpipe watch " in (tmp_path / unpacked / "lib/systemd/system/tflpipe.service").read_text()
        assert (tmp_path / unpacked / "share/tflpipe/daemon/index.html").exists()
        assert "verification: passed" in shell(f"tflpipe run optimize '{MODEL}'", tmp_path, tmp_path / unpacked)


def test_the_reference_page_is_current():
    generated = subprocess.run([ROOT / "scripts/reference", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert (ROOT / "docs/passes.md").read_text() == generated, "run scripts/reference > docs/passes.md"
