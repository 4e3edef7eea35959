"""How long a large graph takes to lay out, and then to open and search in a browser."""

import shlex
import time
from contextlib import closing

from bench.graphs import GRAPH_SHAPES
from bench.measuring import Bench, tflpipe
from browser import CHROMIUM, Browser


def run(bench: Bench) -> None:
    if not CHROMIUM:
        return bench.skipped("the graph explorer", "Chromium is not installed")
    operators = 500 if bench.quick else 10_000
    page = bench.folder / "page.html"
    with closing(Browser(bench.folder / "profile")) as browser:
        for shape, make in GRAPH_SHAPES.items():
            command = shlex.join(map(str, tflpipe("inspect", bench.model("m", make(operators)), "--html")))
            making = bench.once(["sh", "-c", f"{command} > {page.name}"])
            bench.amount(f"`inspect --html` of {operators:,} operators, {shape}", making.cpu, 30, " s")
            start = time.perf_counter()
            browser.open(page.as_uri())
            browser.type("#find", f"#{operators - 100}")
            browser.wait_for_text("#panel h3", f"#{operators - 100} ")
            browser.call("Page.captureScreenshot", format="jpeg")
            bench.amount("the same page opened, searched and painted", time.perf_counter() - start, 3, " s")
