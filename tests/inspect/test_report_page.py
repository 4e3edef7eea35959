"""The page of `run --html` and `tflpipe report`."""

import base64
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from harness import SHARED
from quantizing import normal

NAME = "<img src=x onerror=alert(1)> &amp;"
MODEL = f"""
%x"{NAME}" = input f32[1,4,8]
%a = transpose %x, [0,2,1]
%b = transpose %a, [0,2,1]
%y = relu %b
output %y
"""
DRAWINGS = 2 if shutil.which("dot") else 0


class Page(HTMLParser):
    """Fails on a tag that is left open, runs code, or loads anything."""

    def __init__(self, html):
        super().__init__()
        self.open, self.tags, self.texts, self.pictures = [], [], [], []
        self.feed(html)
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        assert tag not in {"script", "link", "iframe"}
        if tag == "img":
            head, text = dict(attributes)["src"].split(",")
            assert head == "data:image/jpeg;base64"
            self.pictures.append(base64.b64decode(text, validate=True))
            attributes = [entry for entry in attributes if entry[0] != "src"]
        assert not [name for name, _ in attributes if name.startswith("on") or name.endswith(("src", "href"))]
        self.tags.append(tag)
        if tag not in {"meta", "br", "input", "img"}:
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture
def run(tflpipe, tmp_path):
    def run_with_page(*arguments, model=MODEL, **options):
        (tmp_path / "m.tfltext").write_text(model)
        tflpipe("run", *arguments, "m.tfltext", "--html", **options)
        return (tmp_path / "out/m.report.html").read_text()

    return run_with_page


def test_the_page_shows_the_run_with_names_as_text(run):
    page = Page(run("optimize"))
    assert {"was 3", "-66.7%", "passed", "optimize", "TRANSPOSE", NAME} <= set(page.texts)
    assert page.tags.count("svg") == 1 + DRAWINGS


def test_report_prints_the_same_page_later(run, tflpipe):
    assert run("optimize") == tflpipe("report", "out/m.report.json").stdout


def test_a_model_that_has_changed_since_is_not_drawn(run, tflpipe, tmp_path):
    run("optimize")
    (tmp_path / "m.tfltext").write_text(MODEL.replace("relu", "tanh"))
    result = tflpipe("report", "out/m.report.json")
    assert "has changed" in result.stderr
    assert "TANH" not in result.stdout
    assert "was 3" in Page(result.stdout).texts


def test_a_failed_run_has_a_page_with_its_error(run):
    page = Page(run("--pass", "budget", "--set", "budget.bytes=10", status=4))
    assert any("over the budget of 10" in text for text in page.texts)


def test_the_page_does_without_graphviz(run, tmp_path):
    assert any("need Graphviz" in text for text in Page(run("optimize", env={"PATH": str(tmp_path)})).texts)


def test_layers_are_plotted_by_their_error(run, tflpipe, tmp_path):
    run("optimize")
    report = json.loads((tmp_path / "out/m.report.json").read_text())
    layers = [{"name": NAME, "type": "CONV_2D", "sqnr_db": 40, "sensitivity_db": value} for value in [8, None] * 10]
    report["steps"][0]["details"] = {"layers": layers}
    (tmp_path / "r.json").write_text(json.dumps(report))
    html = tflpipe("report", "r.json").stdout
    assert (html.count('bar bad" style="width: 10.0%'), html.count('bar good" style="width: 50.0%')) == (10, 20)
    assert "5 more" in Page(html).texts


@pytest.mark.parametrize(
    ("body", "shape", "task", "pictures", "shown"),
    [
        ("logistic %x", (300, 300, 1), "mask", 3, "<img"),
        ("tanh %x", (16, 16, 3), "null", 3, "<img"),
        ("reshape %x, [1,96,2]", (8, 8, 3), "landmarks", 2, "h0M"),
        ("reshape %x, [1,32,6]", (8, 8, 3), "[boxes, layout=cxcywh]", 2, 'class="box"'),
        ("softmax %x", (10,), "null", 0, "<td>class "),
        ("tanh %x", (50000,), "null", 0, "<polyline"),
    ],
    ids=["masks", "pictures", "marks", "boxes", "classes", "curves"],
)
def test_the_worst_samples_stand_side_by_side(run, tflpipe, tmp_path, body, shape, task, pictures, shown):
    np.save(tmp_path / "x.npy", np.abs(np.tanh(normal(6, *shape))))
    model = f'%x = input f32{[1, *shape]}\n%y"{NAME}" = {body.replace("%x", "%bent")}\noutput %y'
    model = model.replace("\n", "\n%bent = tanh %x\n", 1)
    html = run("int8", "--set=calibration=x.npy", f"--set=task={task}", "--set=mixed=false", model=model)
    section = html[html.index("The worst samples") : html.index("Live memory")]
    assert section.count("<figcaption>original") == section.count("<figcaption>result") == 4
    assert shown in section
    assert len(section) < 200_000
    page = Page(html)
    assert len(page.pictures) == 4 * pictures
    assert all(picture.startswith(b"\xff\xd8\xff") for picture in page.pictures)
    assert html == tflpipe("report", "out/m.report.json").stdout


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}'])
def test_a_file_that_is_no_report_is_refused(tflpipe, tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    assert "r.json" in tflpipe("report", "r.json", status=2).stderr


@pytest.mark.skipif(not DRAWINGS, reason="Graphviz is not installed")
def test_a_thousand_operators_are_all_drawn(run):
    blocks = [f"%a{n} = tanh %x{n}\n%x{n + 1} = add %a{n}, %x{n}\n" for n in range(500)]
    html = run("copy", model="%x0 = input f32[1,8]\n" + "".join(blocks) + "output %x500\n")
    assert Page(html).texts.count("TANH") == 1 + 500
    assert len(html) < 2_000_000


def test_a_graph_too_large_to_lay_out_is_not_tried(run):
    chain = "".join(f"%x{n + 1} = tanh %x{n}\n" for n in range(2501))
    page = Page(run("copy", model=f"%x0 = input f32[1,8]\n{chain}output %x2501\n"))
    assert any("too many operators" in text for text in page.texts)


@pytest.mark.corpus
def test_the_awkward_file_gives_a_valid_page(tflpipe, tmp_path):
    tflpipe("run", "optimize", SHARED / "hazards/awkward_names.tflite", "--html")
    assert (
        """<b class="x">out</b> &amp; 'y' -->""" in Page((tmp_path / "out/awkward_names.report.html").read_text()).texts
    )
