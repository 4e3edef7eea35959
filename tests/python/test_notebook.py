"""What a notebook shows of a result and of a model."""

import html
import re
import sys
from contextlib import closing
from io import StringIO
from unittest.mock import Mock

import tflpipe
from browser import Browser, needs_chromium
from pages import Page

from python.models import DENSE

NAME = '"><script>alert(1)</script>'


def page_in(frame):
    return html.unescape(re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', frame)[1])


def test_a_cell_shows_the_report_or_the_graph_and_names_stay_text():
    model = tflpipe.parse(DENSE)
    model.graph.inputs[0].name = NAME
    for shown in (tflpipe.run("optimize", model), model):
        page = Page(shown.html())
        assert page.box("after-0-input0")["name"] == NAME
        assert [box["kind"] for box in page.operators("after")] == ["FULLY_CONNECTED"] * 2
        assert page_in(shown._repr_html_()).endswith(shown.html().partition("<head>")[2])


def test_a_model_that_cannot_be_drawn_is_shown_as_text(monkeypatch):
    monkeypatch.setenv("PATH", "")
    model = tflpipe.parse(DENSE)
    assert model._repr_html_() is None
    assert re.search(r"2 operators.*'x' f32\[1,8\].*'y' f32\[1,4\]", repr(model))


def test_progress_is_one_output_that_ends_up_empty(monkeypatch):
    ipython, stream = Mock(), type("OutStream", (StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setitem(sys.modules, "IPython.display", ipython)
    monkeypatch.setattr("sys.stderr", stream)
    tflpipe.run("optimize", tflpipe.parse(DENSE))
    ipython.display.assert_called_once_with({"text/plain": "tflpipe: optimize"}, raw=True, display_id=True)
    ipython.display.return_value.update.assert_called_with({"text/plain": ""}, raw=True)
    assert stream.getvalue() == ""


OFF_CENTRE = """(page => {
  const [a, b] = ["#drawing", "[data-address$=input0]"].map((part) => page.querySelector(part).getBoundingClientRect());
  return Math.abs(a.left + a.right - b.left - b.right) / 2;
})(frames[0].document)"""


@needs_chromium
def test_the_graph_of_a_cell_stays_in_sight_and_its_links_in_the_frame(tmp_path, tmp_path_factory):
    frame = tflpipe.run("optimize", tflpipe.parse(DENSE))._repr_html_()
    # Without the sandbox, so that the test can look inside. JupyterLab loads a cell before it gives it a size.
    (tmp_path / "notebook.html").write_text("<div hidden>" + frame.replace(' sandbox="allow-scripts"', ""))
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as browser:
        browser.open((tmp_path / "notebook.html").as_uri())
        for width in (1200, 400):
            browser.evaluate(f"document.querySelector('div').style = 'display: block; width: {width}px'")
            browser.wait_for(f"frames[0].innerWidth == {width} && {OFF_CENTRE} < 2")
        browser.evaluate("""frames[0].document.querySelector('[href="#after-0-output0"]').click()""")
        browser.wait_for("frames[0].document.querySelector('#panel h3')?.innerText == 'output 0'")
        assert browser.faults == []
