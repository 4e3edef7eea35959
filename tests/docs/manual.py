"""The project's Markdown pages, taken apart."""

import re

from harness import ROOT

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "examples/README.md", *sorted(ROOT.glob("sdk/template/*/README.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def page_id(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    """The language and the text of each fenced block."""
    return FENCED.findall(page.read_text())


def prose(page):
    return FENCED.sub("", page.read_text())


def quoted_commands(page):
    """The commands that stand between backticks in sentences and tables."""
    spans = re.findall(r"`([^`]+)`", prose(page))
    return [" ".join(span.split()) for span in spans if re.match(r"tflpipe\s", span)]
