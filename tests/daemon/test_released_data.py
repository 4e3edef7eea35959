"""What tflpipe 1.0.0 itself stored for the example model. Every release must read it, so never edit it.

Its paths start with @ROOT@, the ledger is dumped as SQL, and of the products only the reports and one model are kept.
"""

import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from harness import run_tflpipe
from pages import Page

STORED = Path(__file__).with_name("release_1.0.0")
ARENA_IN_ITS_HEADER = 100_768


@pytest.fixture
def rig(rig):
    for file in filter(Path.is_file, STORED.rglob("*")):
        rig.write(file.relative_to(STORED), file.read_bytes().replace(b"@ROOT@", bytes(rig.root)))
    np.save(rig.root / "x.npy", np.ones((1, 32, 32, 3), np.float32))
    (rig.root / "state").mkdir()
    with closing(sqlite3.connect(rig.root / "state/ledger.sqlite")) as ledger:
        ledger.executescript((rig.root / "ledger.sql").read_text())
    return rig


def page_of(rig, name):
    shutil.copy(STORED / "net.tflite", rig.incoming / "net.tflite")
    return Page(run_tflpipe("report", f"ready/{name}.report.json", cwd=rig.root).stdout)


def test_status_gives_every_field_that_it_gave(rig):
    printed = map(json.loads, (rig.root / "status.jsonl").read_text().splitlines())
    for then, now in zip(printed, rig.rows(), strict=True):
        # An id is a digest of the paths.
        assert (then | {"id": now["id"]}).items() <= now.items()


def test_its_reports_are_drawn_with_todays_figures(rig):
    assert f"{ARENA_IN_ITS_HEADER:,} bytes to reserve" in page_of(rig, "micro/net").text()
    assert "it is a text file" in page_of(rig, "optimize/bad").text()
    assert "2 tensors compared" in page_of(rig, "optimize/net").text("verification")
    assert "RAM for the model 20.8 KiB, the arena 96.0 KiB" in page_of(rig, "mace/net").text("steps")
    # Its `arena_bytes` leaves out the model, which MACE Micro keeps in RAM too.
    assert "to reserve" not in page_of(rig, "mace/net").text()

    page, report = page_of(rig, "int8/net"), json.loads((STORED / "ready/int8/net.report.json").read_text())
    ratio = f"{report['verification']['sqnr_db']:.1f} dB"
    assert f"{ratio} signal over noise" in page.text("verification")
    assert "6 samples that calibration did not see" in page.text("verification")
    assert "relative error" not in page.text() and "no gate" not in page.text()
    # The report has the names that passes made up, such as t#57.
    names = re.findall(r"(\S+) #\d+ \w+ int8", page.text("layers"))
    assert names == ["logits", "pooled", "sum", "down_conv", "right_conv", "stem_conv", "left_conv"]
    for name, layer in zip(names, report["steps"][-1]["details"]["layers"], strict=True):
        [box] = [box for box in page.operators("after") if (box["name"], box["kind"]) == (name, layer["type"])]
        assert box["sqnr_db"] == layer["sqnr_db"]


def test_its_history_is_on_the_live_page_and_gains_what_its_reports_hold(rig):
    (rig.root / "ready/optimize/net.report.json").unlink()
    # A job is remembered for a month, and is newer than its products.
    with closing(sqlite3.connect(rig.root / "state/ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE jobs SET finished_unix_ms = ?", [time.time_ns() // 10**6])
    rig.start()
    rig.wait(lambda: any(row["arena"] for row in rig.rows()))
    jobs = {job["pipeline"]: job for job in json.loads(rig.get("/api/overview").body)["history"]["jobs"]}
    assert sorted(jobs) == ["int8", "mace-micro", "micro", "optimize"]
    assert jobs["micro"]["shown"]["arena"]["remark"] == f"{ARENA_IN_ITS_HEADER:,} bytes to reserve"
    assert "47.6 dB" in jobs["int8"]["shown"]["accuracy"]["text"]
    assert jobs["optimize"]["shown"]["accuracy"] == {"status": "passed"}
    assert [file["presence"] for file in jobs["micro"]["files"]] == ["moved", "present", "moved"]
    [stored] = re.findall(r"VALUES\('(\w+)'.*/int8/", (STORED / "ledger.sql").read_text())
    assert rig.get(f"/jobs/{stored}/product.tflite").body == (STORED / "ready/int8/net.tflite").read_bytes()
    assert "47.6 dB" in Page(rig.get(f"/jobs/{stored}/report").body.decode()).text("verification")
