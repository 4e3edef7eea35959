"""The page and the other addresses of `--http`."""

import json
import re
import socket
from contextlib import ExitStack, closing

import pytest
from browser import Browser, needs_chromium

from daemon.rig import contents, model, wait_for

MARKUP = "<img src=x onerror=alert(1)>&amp;"


@pytest.fixture
def served(rig):
    rig.write("in/good é.tflite", model(1, 100_000))
    rig.write(f"in/{MARKUP}.tflite", "not a model")
    rig.start_with_trouble({"retries": 0}, http=":0", http_hosts=["models.example"])
    rig.wait_for_runs(2)
    return rig


def status_of(rig, request):
    with socket.create_connection(rig.address, timeout=30) as client:
        client.sendall(request)
        return int(client.makefile("rb").readline().split()[1])


def test_the_api_agrees_with_status(served):
    assert served.url.startswith("http://127.0.0.1:")
    served.wait_for_state("good é.tflite", "ok")
    assert json.loads(served.get("/api/jobs").body) == served.rows()
    assert json.loads(served.get("/healthz").body) == {"status": "ok", "problems": []}

    lines = [line for line in served.get("/metrics").body.decode().splitlines() if not line.startswith("#")]
    assert all(re.fullmatch(r'tflpipe_\w+(\{(\w+="[^"]*",?)+\})? [\d.]+', line) for line in lines)
    assert 'tflpipe_jobs{pipeline="trouble.yaml",state="failed"} 1' in lines
    assert 'tflpipe_runs_total{result="published"} 1' in lines

    served.write("trouble.yaml", "steps: [")
    served.wait_for_problem("trouble.yaml")
    assert json.loads(served.get("/healthz").body)["status"] == "degraded"


def test_only_listed_products_are_served(served):
    job = f"/jobs/{served.jobs()['good é.tflite']['id']}"
    download = served.get(f"{job}/product.tflite")
    assert download.body == contents(served.output / "good é.tflite")
    assert download.getheader("Content-Disposition").endswith("good%20%C3%A9.tflite")
    head = served.get(f"{job}/product.tflite", "HEAD")
    assert head.getheader("Content-Length") == str(len(download.body))

    served.write("out/good é.secret", "unlisted")
    unlisted = ["product.secret", "product", "product/../.tflpipe/ledger.sqlite", "product.tflite%00", "product%"]
    for target in [*(f"{job}/{name}" for name in unlisted), "/jobs/0/report", "/../watch.yaml", "/index.html/.."]:
        assert served.get(target).status == 404, target
    (served.output / "good é.tflite").unlink()
    (served.output / "good é.tflite").symlink_to(served.root / "watch.yaml")
    assert served.get(f"{job}/product.tflite").status == 404


def test_every_kind_of_job_has_a_report_page(served):
    served.write("in/gone.tflite", model(1))
    served.wait_for_state("gone.tflite", "ok")
    (served.incoming / "gone.tflite").unlink()
    served.write("in/crash.tflite", model(1))
    served.wait_for_state("crash.tflite", "failed")
    jobs = served.jobs()
    for name, text in {"gone": b"trouble", "crash": b"Segmentation fault", MARKUP: b"not a .tflite model"}.items():
        page = served.get(f"/jobs/{jobs[name + '.tflite']['id']}/report")
        assert page.status == 200 and text in page.body, name
        assert MARKUP.encode() not in page.body


def test_the_host_is_checked_and_nothing_can_be_changed(served):
    for host in ("localhost:80", "[::1]:80", "127.0.0.1", "Models.Example:8080"):
        assert served.get("/api/jobs", Host=host).status == 200, host
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80", "192.0.2.1", ""):
        assert served.get("/api/jobs", Host=host).status == 403, host
    assert status_of(served, b"GET / HTTP/1.1\r\n\r\n") == 400
    for method in ("POST", "PUT", "DELETE"):
        assert served.get("/api/jobs", method).status == 405


def test_slow_oversized_and_malformed_requests_harm_no_one(served):
    head = b"GET / HTTP/1.1\r\nHost: localhost\r\n"
    assert status_of(served, head + b"X: " + b"a" * 1_000_000 + b"\r\n\r\n") == 431
    assert status_of(served, b"GET /" + b"a" * 100_000 + b" HTTP/1.1\r\n\r\n") == 431
    assert status_of(served, b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n") in (405, 413)
    assert status_of(served, b"\x16\x03\x01 not http\r\n\r\n") == 400

    with ExitStack() as stack:
        stalled = [stack.enter_context(socket.create_connection(served.address, timeout=30)) for _ in range(100)]
        stalled[-1].sendall(head)
        assert served.get("/healthz").status == 200
        served.catch_up()
        assert all(client.recv(1) == b"" for client in stalled)


@needs_chromium
def test_the_page_is_live_in_a_browser(served, tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as browser:

        def shows(selector, text):
            wait_for(lambda: text in browser.text(selector), lambda: f"{text} in {browser.text('body')}")

        browser.call("Page.navigate", url=served.url)
        shows("#history", "good é.tflite")
        assert "391 KiB" in browser.text("#history")
        assert MARKUP in browser.text("#failures")
        assert served.jobs()[f"{MARKUP}.tflite"]["error"] in browser.text("#failures")
        assert browser.evaluate("document.images.length") == 0

        served.write("in/gated.tflite", model(2))
        shows("#queue", "running")
        served.write("gate", "")
        shows("#history", "gated.tflite")

        browser.evaluate("document.querySelector('#search').focus()")
        browser.call("Input.insertText", text="GOOD é")
        shows("#failures", "No match")
        assert "gated" not in browser.text("#history")

        browser.evaluate("document.querySelector('#history .report').click()")
        wait_for(lambda: browser.evaluate("location.pathname.endsWith('/report')"))
        shows("body", "trouble")
        assert browser.evaluate("document.contentType") == "text/html"

        browser.call("Page.navigate", url=served.url)
        shows("#connection", "live")
        served.stop()
        shows("#connection", "does not answer")
