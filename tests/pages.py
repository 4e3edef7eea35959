"""Reading a report's page without a browser, and the models that the tests of both pages share."""

import base64
import json
import re
from html.parser import HTMLParser

# As PyTorch exports a block with a gate. `optimize` makes every layer anew, under a name of its own.
GATED = """
%x = input f32[1,4,12,12]
%w = const f32[4,1,1,4]
%v = const f32[4,1,1,4]
%in = transpose %x, [0,2,3,1]
%conv = conv_2d %in, %w, _ {padding=VALID}
%back = transpose %conv, [0,3,1,2]
%k = const f32[4,1,1]
%scaled = mul %back, %k
%gate = logistic %scaled
%gated = mul %scaled, %gate
%bent = tanh %gated
%again = transpose %bent, [0,2,3,1]
%y = conv_2d %again, %v, _ {padding=VALID}
output %y
"""
# Its first layer's result takes 64 KiB, so it fits in less only in tiles.
WIDE = """
%x = input f32[1,32,32,1]
%w = const f32[16,1,1,1]
%v = const f32[2,2,2,16]
%wide = conv_2d %x, %w, f32[16](0) {padding=VALID, fused_activation_function=RELU}
%y = conv_2d %wide, %v, f32[2](0) {stride_h=2, stride_w=2, padding=VALID}
output %y
"""


def arena_in_header(path):
    return int(re.search(r"#define \w+_ARENA_SIZE (\d+)", path.read_text())[1])


def kibibytes(size):
    assert 10 << 10 <= size < 99.9 * 1024
    return f"{size / 1024:.1f} KiB"


class Page(HTMLParser):
    """Fails on a tag that is left open, has code in an attribute, or loads anything."""

    def __init__(self, html):
        super().__init__()
        self.open, self.texts, self.pictures, self.links, self.scripts = [], [], [], [], []
        self.parts = {}
        self.feed(html)
        assert self.open == []
        self.graphs = json.loads(self.scripts[0]) if self.scripts else {}

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        assert tag not in {"link", "iframe"}
        if tag == "img":
            head, text = attributes.pop("src").split(",")
            assert head == "data:image/jpeg;base64"
            self.pictures.append(base64.b64decode(text, validate=True))
        if tag == "a":
            self.links.append([attributes.pop("href").removeprefix("#"), ""])
        assert not [name for name in attributes if name.startswith("on") or name.endswith(("src", "href"))]
        if tag not in {"meta", "br", "input", "img"}:
            self.open.append((tag, attributes.get("id")))

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        tag = self.open[-1][0] if self.open else None
        if tag == "script":
            self.scripts.append(data)
        elif tag != "style":
            self.texts.append(data.strip())
            for name in {"all", *(name for _, name in self.open)}:
                self.parts[name] = self.parts.get(name, "") + data + " "
        if tag == "a":
            self.links[-1][1] += data

    def text(self, part="all"):
        """Of the element with this id."""
        return " ".join(self.parts.get(part, "").split())

    def box(self, address):
        stage, graph, own = address.split("-")
        [box] = [box for box in self.graphs[stage][int(graph)]["boxes"] if box["id"] == own]
        return box

    def operators(self, stage):
        return [box for box in self.graphs[stage][0]["boxes"] if "kind" in box]
