"""What the live page shows of jobs and their products."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
from browser import Browser, needs_chromium
from harness import run_tflpipe
from pages import WIDE, Page, arena_in_header, kibibytes

from daemon.rig import model

MICRO = {"pipeline": "micro", "set": {"ram": "48KiB"}}


@pytest.fixture
def browser(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as browser:
        yield browser
        assert browser.faults == []


def add_wide_model(rig, name="wide"):
    rig.write("wide.tfltext", WIDE)
    run_tflpipe("run", "copy", "wide.tfltext", "-o", "made/wide.tflite", cwd=rig.root)
    rig.write(f"in/{name}.tflite", (rig.root / "made/wide.tflite").read_bytes())


def overview(rig, query=""):
    return json.loads(rig.get(f"/api/overview?{query}").body)


def presence(rig):
    return {file["suffix"]: file["presence"] for file in overview(rig)["history"]["jobs"][0]["files"]}


@needs_chromium
def test_the_figures_are_the_headers_and_all_is_in_reach_on_a_phone(rig, browser):
    name = "a_model_with_a_long_name_" * 5
    add_wide_model(rig, name)
    rig.write("in/bad.tflite", "not a model")
    rig.start(MICRO, http=":0")
    job = rig.wait_for_state(f"{name}.tflite", "ok")
    size, report = arena_in_header(rig.output / f"{name}.h"), rig.report(name)
    assert job["arena"] == report["arena"]
    assert f"arena {kibibytes(size)} of 48.0 KiB" in run_tflpipe("status", *rig.where, cwd=rig.root).stdout
    (rig.output / f"{name}.h").unlink()
    browser.open(rig.url, width=390, height=844, dark=True)
    browser.wait_for_text("#history", ".h moved")
    browser.wait_for_text("#failures", "bad.tflite")
    row = " ".join(browser.text("#history").split())
    assert f"{kibibytes(report['arena']['before_bytes'])} → {kibibytes(size)}" in row
    assert f"{size:,} bytes to reserve, within the budget of 48.0 KiB" in row
    assert f"{report['before']['ops']} → {report['after']['ops']}" in row
    assert f"→ {report['after']['bytes'] / 1024:.2f} KiB" in row
    assert f"on {report['verification']['samples']} random inputs" in row
    assert browser.out_of_reach() == []

    browser.evaluate("document.querySelector('#history .report').click()")
    browser.wait_for_text(".figures", f"{size:,} bytes to reserve")
    browser.type("#find", "conv_2d wide")
    assert "RELU" in browser.text("#panel")


@needs_chromium
def test_history_is_paged_warnings_are_shown_and_the_focus_stays(rig, browser):
    for number in range(52):
        rig.write(f"in/m{number}.tflite", model(number, 4))
    rig.write("warns.yaml", "steps: [budget]")
    rig.start({"pipeline": "warns.yaml"}, http=":0")
    rig.wait_for_runs(52)
    browser.open(rig.url)
    browser.wait_for_text("#history h2", "1 to 50 of 52")
    assert "Warning: budget checks nothing" in browser.text("#history")
    assert overview(rig, "search=warning")["history"]["total"] == 52
    assert "unchanged" in browser.text("#history .badge")

    focused = "document.activeElement.href"
    browser.evaluate("document.querySelector('#history .report').focus()")
    address = browser.evaluate(focused)
    [job] = [row for row in rig.rows() if row["id"] in address]
    rig.write("in/new.tflite", model(-2, 4))
    os.unlink(job["products"][-1])
    browser.wait_for_text("#history", "new.tflite")
    browser.wait_for_text("#history", ".tflite moved")
    assert browser.evaluate(focused) == address

    names = "[...document.querySelectorAll('#history .name')].map((name) => name.innerText)"
    first_page = browser.evaluate(names)
    browser.click("#history nav button:last-child")
    browser.wait_for_text("#history h2", "51 to 53 of 53")
    assert sorted(first_page + browser.evaluate(names)) == sorted(rig.jobs())


def test_search_matches_what_is_shown_whatever_its_case_and_spaces(rig):
    rig.write("in/Boards/Éclair.tflite", model(1))
    rig.write("in/broken.tflite", "text")
    rig.start(http=":0")
    rig.wait_for_runs(2)

    def found(words):
        shown = overview(rig, f"search={quote(words)}")
        return [job["shown"]["name"] for part in ("failures", "history") for job in shown[part]["jobs"]]

    for words in ("  éCLAIR ", "boards/écl", "éclair   copy", "UNCHANGED"):
        assert found(words) == ["Éclair.tflite"], words
    assert found("a text file") == ["broken.tflite"]
    assert len(found("copy")) == len(found("  ")) == 2
    assert found(rig.root.name) == []


def test_products_that_were_moved_or_replaced_are_marked(rig):
    add_wide_model(rig)
    rig.start(MICRO, http=":0")
    job = f"/jobs/{rig.wait_for_state('wide.tflite', 'ok')['id']}"
    assert set(presence(rig).values()) == {"present"}
    (rig.output / "wide.tflite").rename(rig.root / "taken.tflite")
    assert b"result has been moved or replaced" in rig.get(f"{job}/report").body
    rig.write("out/wide.report.json", "{}")
    assert presence(rig) == {".tflite": "moved", ".report.json": "replaced", ".h": "present"}
    for target, word in [("product.tflite", b"moved"), ("product.report.json", b"replaced"), ("report", b"replaced")]:
        answer = rig.get(f"{job}/{target}")
        assert answer.status == 404 and word in answer.body and b"touch wide.tflite" in answer.body
    (rig.root / "taken.tflite").rename(rig.output / "wide.tflite")
    assert rig.get(f"{job}/product.tflite").status == 200


def test_a_report_is_drawn_once_for_each_result(rig, monkeypatch):
    rig.write("bin/dot", f"#!/bin/sh\necho >> '{rig.root}/drawn'\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{rig.root}/bin:{os.environ['PATH']}")
    rig.write("in/m.tflite", model(1))
    rig.start(http=":0")
    address = f"/jobs/{rig.wait_for_state('m.tflite', 'ok')['id']}/report"
    with ThreadPoolExecutor(6) as pool:
        assert {answer.status for answer in pool.map(rig.get, [address] * 12)} == {200}
    assert (rig.root / "drawn").read_text() == "\n"
    rig.write("in/m.tflite", model(1, 8))
    rig.wait_for_runs(2)
    assert "float32[8]" in Page(rig.get(address).body.decode()).texts
