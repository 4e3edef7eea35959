"""The page of `run --html` and `tflpipe report`."""

import json

import numpy as np
import pytest
from pages import Page
from quantizing import normal

NAME = "<img src=x onerror=alert(1)> &amp;"
MODEL = f"""
%x"{NAME}" = input f32[1,4,8]
%a = transpose %x, [0,2,1]
%b = transpose %a, [0,2,1]
%y = relu %b
output %y
"""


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
    assert NAME not in "".join(page.scripts)


def test_report_prints_the_same_page_later(run, tflpipe):
    assert run("optimize") == tflpipe("report", "out/m.report.json").stdout


def test_a_model_that_has_changed_since_is_not_drawn(run, tflpipe, tmp_path):
    run("optimize")
    (tmp_path / "m.tfltext").write_text(MODEL.replace("relu", "tanh"))
    result = tflpipe("report", "out/m.report.json")
    assert "has changed" in result.stderr
    assert "TANH" not in result.stdout
    assert "The original has been moved or replaced" in result.stdout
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
    section = html[html.index("The worst samples") : html.index("Activations in use")]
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


def test_the_checks_of_exported_files_and_of_rare_inputs_are_shown(run, tflpipe, tmp_path):
    run("optimize")
    report = json.loads((tmp_path / "out/m.report.json").read_text())
    report["verification"]["products"] = [
        {"product": ".a", "status": "passed", "method": "run", "inputs": ["zeros", "sample 1"]},
        {"product": ".c", "status": "skipped", "method": "compiled", "reason": "there is no C compiler"},
    ]
    counts = {
        "regions": 9,
        "tried": 6,
        "like_one_tried": 0,
        "only_move_data": 1,
        "not_tried": 2,
        "differ_harmlessly": 0,
    }
    report["verification"]["hunt"] = counts | {"inputs": {"zeros": 6, "ties": 2}}
    (tmp_path / "r.json").write_text(json.dumps(report))
    shown = Page(tflpipe("report", "r.json").stdout).text("verification")
    assert "passed .a was run, and agrees with the model on zeros, sample 1" in shown
    assert "skipped .c was not checked: there is no C compiler" in shown
    assert "on 6 of 9 regions that exact steps changed, with zeros, ties; 1 only moving data; 2 not tried" in shown
