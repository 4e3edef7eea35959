
// The drawing. Only the boxes and edges in sight are in the document, so a graph's size costs nothing to look at.
class GraphView {
  static LEAST_ZOOM = 0.03;
  static LEAST_READABLE_ZOOM = 0.75;
  static LEAST_ZOOM_WITH_TEXT = 0.35;

  // `look(box)` gives a box's `hue`, `measure` and `isMatched`. `onPick` and `onDraw` are told of clicks and moves.
  constructor({ look, onPick, onDraw }) {
    Object.assign(this, { look, onPick, onDraw, transform: d3.zoomIdentity });
    this.svg = d3.select("#drawing");
    this.zoom = d3
      .zoom()
      .scaleExtent([GraphView.LEAST_ZOOM, 3])
      .clickDistance(4)
      .filter(() => (d3.event.type === "wheel" ? d3.event.ctrlKey || d3.event.metaKey : !d3.event.button))
      .wheelDelta(() => -Math.max(-30, Math.min(30, d3.event.deltaY)) / 100)
      .on("zoom", () => {
        this.transform = d3.event.transform;
        this.draw();
      });
    this.svg.call(this.zoom).on("dblclick.zoom", null);
    this.svg.node().addEventListener("wheel", (event) => this.scroll(event), { passive: false });
    new ResizeObserver(() => this.graph && this.resize()).observe(this.svg.node());
  }

  // The middle stays in the middle. A frame, as in a notebook, may have had no size when the graph was opened.
  resize() {
    const [was, { width }] = [this.width, this.size()];
    if (!width) return;
    this.width = width;
    if (was) this.svg.call(this.zoom.translateBy, (width - was) / 2 / this.transform.k, 0);
    else if (this.selected) this.select(this.selected, true);
    else this.moveToStart();
  }

  // In a longer page the wheel is the page's until the drawing is clicked.
  scroll(event) {
    const pageScrolls = document.documentElement.scrollHeight > innerHeight;
    if (event.ctrlKey || event.metaKey || (pageScrolls && document.activeElement !== this.svg.node())) return;
    event.preventDefault();
    const step = (event.deltaMode ? 30 : 1) / this.transform.k;
    this.svg.call(this.zoom.translateBy, -event.deltaX * step, -event.deltaY * step);
  }

  show(graph) {
    this.graph = graph;
    this.selected = null;
    this.bounds = [[0, 0], [1, 1]];
    for (const { place: [x, y, width, height] } of graph.boxes) {
      const [[left, top], [right, bottom]] = this.bounds;
      this.bounds = [
        [Math.min(left, x - width / 2), Math.min(top, y - height / 2)],
        [Math.max(right, x + width / 2), Math.max(bottom, y + height / 2)],
      ];
    }
    this.moveToStart();
  }

  moveToStart() {
    const [x, y] = this.graph.boxes[0]?.place ?? [0, 0];
    const zoom = this.size().width < 500 ? 0.85 : 1;
    this.moveTo(x, y + (this.size().height / 2 - 50) / zoom, zoom);
  }

  size() {
    return this.svg.node().getBoundingClientRect();
  }

  moveTo(x, y, zoom) {
    const { width, height } = this.size();
    this.width = width;
    this.svg.call(this.zoom.transform, d3.zoomIdentity.translate(width / 2, height / 2).scale(zoom).translate(-x, -y));
  }

  select(box, moves) {
    this.selected = box;
    if (!moves) return this.draw();
    this.moveTo(box.place[0], box.place[1], this.transform.k < GraphView.LEAST_READABLE_ZOOM ? 1 : this.transform.k);
  }

  zoomBy(factor) {
    this.svg.call(this.zoom.scaleBy, factor);
  }

  // A graph that is too long to be seen whole keeps its place.
  fit() {
    const [[left, top], [right, bottom]] = this.bounds;
    const { width, height } = this.size();
    const zoom = Math.min(1, (width - 30) / (right - left), (height - 30) / (bottom - top));
    if (zoom >= GraphView.LEAST_ZOOM) return this.moveTo((left + right) / 2, (top + bottom) / 2, zoom);
    this.svg.call(this.zoom.scaleTo, GraphView.LEAST_ZOOM);
  }

  draw() {
    const { width, height } = this.size();
    const margin = 200;
    const [left, top] = this.transform.invert([0, 0]);
    const [right, bottom] = this.transform.invert([width, height]);
    const spans = (a, b, low, high) => Math.max(a, b) > low - margin && Math.min(a, b) < high + margin;
    const boxes = this.graph.boxes.filter(({ place: [x, y] }) => spans(x, x, left, right) && spans(y, y, top, bottom));
    const edges = this.graph.edges.filter(({ from, to, path }) => path && spans(from.place[1], to.place[1], top, bottom));
    const hasText = this.transform.k >= GraphView.LEAST_ZOOM_WITH_TEXT;
    this.svg.classed("distant", !hasText).select("#scene").attr("transform", this.transform);
    this.drawEdges(edges);
    this.drawBoxes(boxes, hasText);
    this.onDraw(boxes, this.transform.k);
  }

  drawEdges(edges) {
    const { selected } = this;
    this.svg
      .select("#edges")
      .selectAll("path")
      .data(edges, (edge) => edge.path)
      .join((fresh) => fresh.append("path").attr("d", (edge) => edge.path))
      .classed("near", ({ from, to }) => from === selected || to === selected);
    const far = selected ? [...selected.farSources.map((box) => [box, selected]), ...selected.farReaders.map((box) => [selected, box])] : [];
    this.svg
      .select("#far-edges")
      .selectAll("path")
      .data(far.slice(0, 100))
      .join("path")
      .attr("d", ([{ place: a }, { place: b }]) => {
        const [start, end] = [a[1] + a[3] / 2, b[1] - b[3] / 2];
        return `M${a[0]} ${start}C${a[0]} ${start + 120} ${b[0]} ${end - 120} ${b[0]} ${end}`;
      });
  }

  drawBoxes(boxes, hasText) {
    const view = this;
    this.svg
      .select("#boxes")
      .selectAll("g")
      .data(boxes.map((box) => ({ box, key: `${box.address} ${hasText}` })), ({ key }) => key)
      .join((fresh) => fresh.append("g").each(function ({ box }) { view.buildBox(d3.select(this), box, hasText); }))
      .each(function ({ box }) {
        const { hue, measure, isMatched } = view.look(box);
        const group = d3.select(this).style("--hue", hue).classed("selected", box === view.selected);
        group.classed("matched", isMatched).select(".measure").text(measure ?? "");
      });
  }

  buildBox(group, box, hasText) {
    const [x, y, width, height] = box.place;
    group.attr("transform", `translate(${x - width / 2} ${y - height / 2})`).attr("data-address", box.address);
    group.on("click", () => this.onPick(box));
    group.append("rect").attr("width", width).attr("height", height).attr("rx", box.kind ? 6 : 16);
    group.append("title").text(`${box.title}\n${box.name}`);
    if (!hasText) return;
    const write = (style, left, top) => group.append("text").attr("class", style).attr("x", left).attr("y", top);
    ["title", "name", "type"].forEach((style, line) => write(style, 10, 16 + 14 * line).text(box.lines[line]));
    write("measure", width, -4).attr("text-anchor", "end");
    // An edge that is not drawn is named at both of its ends.
    for (const [word, others, top] of [["from", box.farSources, -4], ["to", box.farReaders, height + 11]]) {
      if (!others.length) continue;
      const name = others[0].kind ? `#${others[0].id}` : others[0].title;
      write("far", 2, top)
        .text(`${word} ${name}${others.length > 1 ? ` +${others.length - 1}` : ""}`)
        .on("click", () => {
          d3.event.stopPropagation();
          this.onPick(others[0], true);
        });
    }
  }
}
