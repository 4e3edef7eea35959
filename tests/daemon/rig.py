"""A real daemon in a scratch folder, and models to feed it."""

import http.client
import json
import os
import signal
import struct
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from harness import PROGRAM, plugin_folder, run_tflpipe

PLUGIN = plugin_folder("trouble") / "libtrouble.so"
MARK = 1234.5


@cache
def template(elements):
    with tempfile.TemporaryDirectory() as folder:
        text = f"%x = input f32[{elements}]\n%k = const f32[{elements}]({MARK})\n%y = add %x, %k\noutput %y\n"
        Path(folder, "m.tfltext").write_text(text)
        run_tflpipe("run", "copy", "m.tfltext", "-o", "m.tflite", cwd=folder)
        return Path(folder, "m.tflite").read_bytes()


def model(number, elements=1024):
    """Models of one size that differ with `number`. The pipeline `copy` gives back these very bytes."""
    assert template(elements).count(struct.pack("<f", MARK)) == elements
    return template(elements).replace(struct.pack("<f", MARK), struct.pack("<f", number))


def wait_for(condition, what="the condition", seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.03)
    return result


def contents(path):
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def processes_in(folder):
    """The live processes that work in a folder, as the daemon and its jobs do."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if (entry / "cwd").readlink() == folder:
                found.append(int(entry.name))
        except OSError:
            continue
    return found


class Rig:
    """By default it runs `copy` from in/ to out/."""

    def __init__(self, root):
        self.root = root.resolve()
        self.incoming = self.root / "in"
        self.output = self.root / "out"
        self.log = self.root / "log"
        self.incoming.mkdir()
        self.process = None
        self.where = ["--config", "watch.yaml"]

    def write(self, name, data):
        """Puts a whole file in place by a rename."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = self.root / "staged"
        staged.write_bytes(data.encode() if isinstance(data, str) else data)
        return staged.rename(path)

    def configure(self, *watches, **top):
        usual = {"dir": "in", "pipeline": "copy", "output": "out", "settle": "100ms"}
        config = {"log": "json", "jobs": 2, "watch": [usual | watch for watch in watches or [{}]]} | top
        self.write("watch.yaml", json.dumps(config))

    def start(self, *watches, prefix=(), **top):
        if watches or top or not (self.root / "watch.yaml").exists():
            self.configure(*watches, **top)
        self.launch("--config", "watch.yaml", prefix=prefix)

    def start_with_trouble(self, watch=None, **top):
        self.write("trouble.yaml", "steps: [trouble]\n")
        self.start({"pipeline": "trouble.yaml", "plugin_path": str(PLUGIN.parent)} | (watch or {}), **top)

    def launch(self, *arguments, prefix=()):
        started = len(self.events("watching"))
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen([*prefix, PROGRAM, "watch", *arguments], cwd=self.root, stderr=log)
        self.wait(lambda: len(self.events("watching")) > started)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        status = self.process.wait(60)
        assert status == (-how if how == signal.SIGKILL else 0), self.log.read_text()

    def close(self):
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.wait()

    def wait(self, condition, seconds=60):
        def met():
            assert self.process.poll() is None, f"the daemon has ended:\n{self.log.read_text()}"
            return condition()

        return wait_for(met, lambda: f"the daemon, whose log ends:\n{self.log.read_text()[-3000:]}", seconds)

    def events(self, *kinds):
        lines = (contents(self.log) or b"").split(b"\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] in kinds]

    def runs(self):
        """The input of every run of a pipeline so far, by name."""
        ended = self.events("published", "rejected", "faulted", "unwritable", "cancelled", "abandoned")
        return sorted(os.path.basename(event["input"]) for event in ended)

    def wait_for_runs(self, count):
        self.wait(lambda: len(self.runs()) >= count)

    def wait_for_problem(self, text):
        self.wait(lambda: any(text in event["message"] for event in self.events("problem")))

    def rows(self):
        printed = run_tflpipe("status", *self.where, "--json", cwd=self.root).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def jobs(self):
        return {os.path.relpath(row["input"], self.incoming): row for row in self.rows()}

    def wait_for_state(self, name, state):
        def reached():
            job = self.jobs().get(name)
            if job and job["state"] == state:
                return job
            time.sleep(0.1)

        return self.wait(reached)

    def wait_for_reason(self, name, text):
        """Until the job is queued, and says why."""
        job = self.wait(lambda: (job := self.jobs().get(name)) and text in (job["error"] or "") and job)
        assert job["state"] == "queued"

    def wait_for_product(self, name, data):
        self.wait(lambda: contents(self.output / name) == data)

    def catch_up(self):
        """Sends a model through in the ordinary way. Whatever was due before it has then been done."""
        name = f"marker{len(self.runs())}.tflite"
        (self.incoming / name).write_bytes(model(-1))
        self.wait_for_state(name, "ok")
        self.wait(lambda: all(row["state"] in ("ok", "failed") for row in self.rows()))

    def real_runs(self):
        return [name for name in self.runs() if not name.startswith("marker")]

    def products(self):
        """Everything in the output folder but the ledger and the markers, hidden files included."""
        names = [str(path.relative_to(self.output)) for path in self.output.rglob("*") if path.is_file()]
        return sorted(name for name in names if not name.startswith((".tflpipe/", "marker")))

    def workspaces(self):
        return list(self.output.glob(".tflpipe/job-*"))

    def report(self, stem):
        return json.loads((self.output / f"{stem}.report.json").read_text())

    @property
    def url(self):
        return self.events("listening")[-1]["url"]

    @property
    def address(self):
        return "127.0.0.1", int(self.url.rstrip("/").rsplit(":", 1)[1])

    def get(self, target, method="GET", **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        connection.request(method, target, headers=headers)
        with connection.getresponse() as response:
            response.body = response.read()
        return response
