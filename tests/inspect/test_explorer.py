"""The graph explorer of `inspect --html` and of the report."""

import itertools
import json
import re
import shutil

import numpy as np
import pytest
from bench.graphs import GRAPH_SHAPES
from browser import needs_chromium
from harness import SHARED
from pages import GATED, WIDE, Page
from quantizing import normal

pytestmark = pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz is not installed")

NAME = """</script><!-- <img src=x onerror=alert(1)> 'é' {{title}} &amp;"""
QUANTIZED = f"""
%x = input i8[1,4,4,2]<0.5,-3>
%w = const i8[3,1,1,2]<[0.25,0.5,1],[0],0>(-8,2,3,4,5,6)
%c"{NAME}" = conv_2d %x, %w, _ {{fused_activation_function=RELU6, stride_w=2}} : i8[1,4,2,3]<2,1>
%y = custom "Mine" %c {{depth=3}} : f32[1,3]
output %y
"""
LOOP = """
%x = input i32[]
%y = while %x {cond_subgraph_index=1, body_subgraph_index=2} : i32[]
output %y
graph 1 "test"
%i = input i32[]
%more = less %i, i32[](5)
output %more
graph 2 "body"
%j = input i32[]
%next = add %j, i32[](1)
output %next
"""


@pytest.fixture
def inspected(tflpipe, tmp_path):
    def page_of(model):
        (tmp_path / "m.tfltext").write_text(model)
        (tmp_path / "m.html").write_text(tflpipe("inspect", "m.tfltext", "--html").stdout)
        return tmp_path / "m.html"

    return page_of


@pytest.fixture
def reported(tflpipe, tmp_path):
    def page_of(model, *arguments, **options):
        (tmp_path / "m.tfltext").write_text(model)
        np.save(tmp_path / "x.npy", normal(20, 4, 12, 12))
        tflpipe("run", *arguments, "m.tfltext", "--html", **options)
        return tmp_path / "out/m.report.html"

    return page_of


def panel(browser):
    return " ".join(browser.text("#panel").split())


def is_readable_and_in_sight(browser, selector):
    return browser.evaluate(f"""(() => {{
      const text = document.querySelector("{selector} .title").getBoundingClientRect();
      const frame = document.querySelector("#drawing").getBoundingClientRect();
      return text.height >= 10 && text.left >= frame.left && text.right <= frame.right &&
             text.top >= frame.top && text.bottom <= frame.bottom;
    }})()""")


@pytest.mark.parametrize("shape", GRAPH_SHAPES)
def test_boxes_stand_apart_and_edges_join_them(inspected, shape):
    [graph] = Page(inspected(GRAPH_SHAPES[shape](450)).read_text()).graphs["after"]
    places = np.array([box["place"] for box in graph["boxes"]])
    distances, sizes = abs(places[:, None, :2] - places[:, :2]), (places[:, None, 2:] + places[:, 2:]) / 2
    assert (distances < sizes).all(axis=2).sum() == len(places)
    writers = {tensor: index for index, box in enumerate(graph["boxes"]) for tensor in box["outputs"]}
    reads = {(writers[t], index) for index, box in enumerate(graph["boxes"]) for t in box["inputs"] if t in writers}
    assert {(start, end) for start, end, _ in graph["edges"]} == reads
    for start, end, path in graph["edges"]:
        assert places[start, 1] < places[end, 1]
        points = np.array(re.findall(r"-?\d+", path), int).reshape(-1, 2)
        for point, place in zip([*points[:1], *points[-1:]], places[[start, end]], strict=False):
            assert (abs(point - place[:2]) <= place[2:] / 2 + 3).all()
    drawn = sum(bool(path) for _, _, path in graph["edges"])
    assert drawn == len(reads) if shape == "a chain" else drawn > 0


def test_the_page_carries_the_licence_of_its_library(inspected):
    assert re.search(r"Upstream-Name: d3-zoom.*Redistribution and use", inspected(QUANTIZED).read_text(), re.S)


@needs_chromium
def test_the_panel_has_options_shapes_scales_and_weight_ranges(browser, inspected):
    browser.open(inspected(QUANTIZED).as_uri())
    assert is_readable_and_in_sight(browser, "[data-address=after-0-0]")
    browser.click("[data-address=after-0-0]")
    browser.evaluate("document.querySelector('#panel details').open = true")
    facts = ["#0 CONV_2D", NAME, "int8[1,4,2,3]", "scale 0.5, zero point -3", "-62.5 to 65", "0.25 0.5 1"]
    for fact in [*facts, "range -2 to 6", "stride_w 2", "RELU6", "MACs 48"]:
        assert fact in panel(browser)
    assert browser.evaluate("document.images.length") == 0
    browser.evaluate("document.querySelector('#drawing').focus()")
    browser.press("ArrowDown")
    assert panel(browser).startswith("#1 Mine") and "depth 3" in panel(browser)


@needs_chromium
def test_an_operator_is_found_by_number_name_or_type(browser, inspected):
    browser.open(inspected(GRAPH_SHAPES["an unrolled loop"](700)).as_uri())
    assert not browser.evaluate("!!document.querySelector('[data-address=after-0-602]')")
    for query in ("#602", "602", "  SUM120 ", "#602 add"):
        browser.type("#find", "input")
        browser.type("#find", query)
        assert panel(browser).startswith("#602 ADD sum120"), query
        assert is_readable_and_in_sight(browser, ".selected[data-address=after-0-602]")
    browser.type("#find", "tanh")
    assert "140 matches" in browser.text("#matches")
    browser.press("Enter")
    assert panel(browser).startswith("#9 TANH")
    browser.type("#find", "conv")
    assert "No match" in browser.text("#matches")


@needs_chromium
def test_the_graph_pans_and_zooms(browser, inspected):
    browser.open(inspected(GATED).as_uri())

    def first_box():
        return browser.evaluate("document.querySelector('#boxes rect').getBoundingClientRect().toJSON()")

    start = first_box()
    for kind, x in [("mousePressed", 100), ("mouseMoved", 160), ("mouseReleased", 160)]:
        browser.call("Input.dispatchMouseEvent", type=kind, x=x, y=400, button="left", buttons=1)
    assert first_box()["x"] == pytest.approx(start["x"] + 60)
    browser.click("#zoom-out")
    assert first_box()["width"] == pytest.approx(start["width"] / 1.5, abs=1)


@needs_chromium
def test_subgraphs_are_searched_and_linked(browser, inspected):
    browser.open(inspected(LOOP).as_uri())
    browser.type("#find", "2#0")
    assert panel(browser).startswith("2#0 ADD next") and "values 1" in panel(browser)
    browser.type("#find", "while")
    browser.click("#panel dd a")
    browser.wait_for("document.querySelector('#subgraph').value == 1")
    assert "#0 LESS" in browser.evaluate("document.querySelector('#boxes').textContent")


@needs_chromium
def test_a_report_shows_what_changed_and_colours_by_each_measure(browser, reported, tmp_path):
    browser.open(reported(GATED, "int8", "--set=calibration=x.npy", "--set=equalize=false").as_uri())
    layers = json.loads((tmp_path / "out/m.report.json").read_text())["steps"][-1]["details"]["layers"]
    [layer] = [layer for layer in layers if layer["name"] == "conv"]
    browser.type("#find", "conv conv_2d")
    assert "was #1 CONV_2D" in panel(browser)
    measures = {"macs": f"{12 * 12 * 4 * 4:,} MACs", "error": f"{layer['sqnr_db']:.1f} dB", "memory": "KiB in use"}
    for colouring, measure in measures.items():
        browser.choose("#colouring", colouring)
        assert measure in browser.evaluate("document.querySelector('.selected .measure').textContent")
        assert (
            browser.evaluate("new Set([...document.querySelectorAll('#boxes > g')].map((g) => g.style.cssText)).size")
            > 2
        )
    browser.choose("#colouring", "changes")
    assert "2 added" in browser.text("#legend")
    browser.type("#find", "scaled")
    browser.click("#matches a")
    browser.wait_for_text("#panel", "removed, or absorbed")
    browser.type("#find", "logistic")
    browser.click("#stages [value=after]")
    assert "was #4 LOGISTIC" in panel(browser)


@needs_chromium
def test_every_operator_that_a_report_names_links_to_its_box(browser, reported):
    path = reported(WIDE.replace("%wide =", f'%wide"{NAME}" ='), "micro", "--set=ram=48KiB", "--explain")
    page = Page(path.read_text())
    named = re.findall(r"\b(?:CONV_2D|SLICE|CONCATENATION) '", page.text())
    assert len(named) == len([text for _, text in page.links if "'" in text]) > 3
    browser.open(path.as_uri())
    for address, text in dict(page.links).items():
        assert page.box(address).get("kind", "put") in text
        browser.click(f"section:not(#graph) a[href='#{address}']")
        browser.wait_for(f"!!document.querySelector('.selected[data-address={address}]')")
        assert is_readable_and_in_sight(browser, ".selected")


@needs_chromium
@pytest.mark.parametrize("kind", ["int8", "micro", "failed", "inspect"])
def test_nothing_is_out_of_reach_at_390_pixels(browser, reported, inspected, kind):
    long_name = '"' + "StatefulPartitionedCall_model_block_conv" * 6 + '"'
    model = re.sub(r"%(wide|conv|y) =", rf"%\1{long_name} =", GATED if kind == "int8" else WIDE)
    arguments = {"int8": ["int8", "--set=calibration=x.npy"], "micro": ["micro", "--set=ram=48KiB"]}
    if kind == "inspect":
        path = inspected(model)
    else:
        path = reported(model, *arguments.get(kind, ["micro", "--set=ram=1KiB"]), status=4 * (kind == "failed"))
    browser.open(path.as_uri(), width=390, height=844, dark=True)
    browser.type("#find", "conv_2d")
    assert is_readable_and_in_sight(browser, ".selected")
    assert browser.out_of_reach() == []
    colours = browser.evaluate(
        "(({color, backgroundColor}) => [color, backgroundColor])(getComputedStyle(document.body))"
    )
    ink, paper = (max(map(int, re.findall(r"\d+", colour))) for colour in colours)
    assert ink > 200 and paper < 50


@needs_chromium
@pytest.mark.corpus
def test_an_operator_of_a_real_unrolled_lstm_is_found_with_its_scales(browser, tflpipe, tmp_path):
    tflpipe("run", "optimize", SHARED / "models/audio/kws_lstm_unrolled_int8.tflite", "-o", "m.tflite", "--html")
    operator = json.loads(tflpipe("inspect", "m.tflite", "--json").stdout)["subgraphs"][0]["operators"][100]
    browser.open((tmp_path / "m.report.html").as_uri())
    browser.type("#find", f"#100 {operator['type']}")
    assert is_readable_and_in_sight(browser, ".selected[data-address=after-0-100]")
    shown = [
        (np.float32(scale), int(zero)) for scale, zero in re.findall(r"scale (\S+), zero point (\S+)", panel(browser))
    ]
    stored = [tensor["quantization"] for tensor in itertools.chain(operator["inputs"], operator["outputs"])]
    assert shown == [(np.float32(each["scales"][0]), each["zero_points"][0]) for each in stored]
