
// Joins the controls, the drawing and the panel. The data is what view/graph_facts.cpp writes.
class Explorer {
  static MOST_MATCHES_LISTED = 100;

  constructor(stages) {
    this.stages = stages;
    this.boxes = new Map();
    this.matches = [];
    for (const [stage, graphs] of Object.entries(stages)) graphs.forEach((graph, index) => this.link(graph, stage, index));
    this.view = new GraphView({
      look: (box) => this.lookOf(box),
      onPick: (box, moves) => this.select(box, moves),
      onDraw: (boxes, zoom) => {
        this.part("zoom-reset").textContent = `${Math.round(100 * zoom)}%`;
        this.drawStrip(boxes);
      },
    });
    this.listenToTools();
    this.listenToKeysAndLinks();
    this.show((stages.after ?? stages.before)[0]);
    this.follow(location.hash);
  }

  part(id) {
    return document.getElementById(id);
  }

  // Turns indices into references.
  link(graph, stage, index) {
    Object.assign(graph, { stage, index, isCompared: Object.keys(this.stages).length > 1 });
    graph.operators = graph.boxes.filter((box) => box.kind);
    for (const box of graph.boxes) {
      Object.assign(box, { graph, address: `${stage}-${index}-${box.id}`, sources: [], readers: [], farSources: [], farReaders: [] });
      this.boxes.set(box.address, box);
      for (const id of new Set(box.inputs)) if (id !== null) (graph.tensors[id].readers ??= []).push(box);
      for (const id of box.outputs) if (id !== null) graph.tensors[id].writer = box;
    }
    graph.edges = graph.edges.map(([from, to, path]) => ({ from: graph.boxes[from], to: graph.boxes[to], path }));
    for (const { from, to, path } of graph.edges) {
      from.readers.push(to);
      to.sources.push(from);
      if (path) continue;
      from.farReaders.push(to);
      to.farSources.push(from);
    }
  }

  listenToTools() {
    const stages = this.part("stages");
    for (const stage of Object.keys(this.stages)) {
      const label = stage === "before" ? "Before" : "After";
      stages.append(element("button", { value: stage, onclick: () => this.switchTo(stage) }, label));
    }
    stages.hidden = stages.children.length < 2;
    this.part("subgraph").onchange = ({ target }) => this.show(this.stages[this.graph.stage][target.value]);
    this.part("colouring").onchange = ({ target }) => {
      this.wantedColouring = target.value;
      this.colour();
      this.view.draw();
    };
    this.part("zoom-in").onclick = () => this.view.zoomBy(1.5);
    this.part("zoom-out").onclick = () => this.view.zoomBy(1 / 1.5);
    this.part("zoom-reset").onclick = () => this.view.zoomBy(1 / this.view.transform.k);
    this.part("zoom-fit").onclick = () => this.view.fit();
    this.part("find").oninput = () => {
      this.search();
      if (this.matches.length) this.select(this.matches[0], true);
      else this.view.draw();
    };
    const strip = this.part("strip");
    strip.onpointerdown = strip.onpointermove = ({ buttons, offsetX }) => {
      const { operators } = this.graph;
      const box = buttons && operators[Math.floor((operators.length * offsetX) / strip.clientWidth)];
      if (box) this.select(box, true);
    };
  }

  listenToKeysAndLinks() {
    const onKeys = (target, actions) =>
      target.addEventListener("keydown", (event) => {
        if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
        if (actions[event.key](event) !== false) event.preventDefault();
      });
    const stepThroughMatches = (step) => this.select(this.matches.at((this.matches.indexOf(this.view.selected) + step) % this.matches.length), true);
    const walk = (next) => () => this.select(this.view.selected ? next(this.view.selected) : this.graph.boxes[0], true);
    const neighbour = (step) => walk((box) => this.graph.boxes[this.graph.boxes.indexOf(box) + step]);
    onKeys(this.part("find"), {
      Enter: ({ shiftKey }) => stepThroughMatches(shiftKey ? -1 : 1),
      ArrowDown: () => stepThroughMatches(1),
      ArrowUp: () => stepThroughMatches(-1),
    });
    onKeys(this.part("drawing"), {
      ArrowUp: walk((box) => box.sources[0]),
      ArrowDown: walk((box) => box.readers[0]),
      ArrowLeft: neighbour(-1),
      ArrowRight: neighbour(1),
      "+": () => this.view.zoomBy(1.5),
      "-": () => this.view.zoomBy(1 / 1.5),
    });
    onKeys(document, { "/": ({ target }) => target !== this.part("find") && this.part("find").focus() });
    addEventListener("hashchange", () => this.follow(location.hash));
    // A second click on one link changes no address.
    document.addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && this.follow(location.hash));
  }

  follow(hash) {
    const box = this.boxes.get(hash.slice(1));
    if (!box) return;
    this.select(box, true);
    this.part("stage").scrollIntoView({ block: "nearest" });
    this.part("tools").scrollIntoView({ block: "nearest" });
    this.part("drawing").focus({ preventScroll: true });
  }

  // The other model opens at the same place: at the twin of the selected box, or of the nearest that has one.
  switchTo(stage) {
    if (stage === this.graph.stage) return;
    const { boxes, index } = this.graph;
    const at = boxes.indexOf(this.view.selected ?? (this.inSight.includes(boxes[0]) ? null : this.inSight[this.inSight.length >> 1]));
    const near = at >= 0 && (boxes.slice(0, at + 1).findLast((box) => box.twin) ?? boxes.find((box) => box.twin));
    if (near) this.select(this.boxes.get(near.twin), true);
    else this.show(this.stages[stage][index] ?? this.stages[stage][0]);
  }

  show(graph) {
    const isOtherModel = graph.stage !== this.graph?.stage;
    this.graph = graph;
    for (const button of this.part("stages").children) button.setAttribute("aria-pressed", button.value === graph.stage);
    const choices = this.stages[graph.stage].map(({ index, name }) => new Option(`Subgraph ${index} ${name}`.slice(0, 40), index));
    this.part("subgraph").replaceChildren(...choices);
    Object.assign(this.part("subgraph"), { value: graph.index, hidden: choices.length < 2 });
    this.part("panel").replaceChildren(...introductionTo(graph));
    this.colour();
    if (isOtherModel) this.search();
    this.view.show(graph);
  }

  colour() {
    const { graph } = this;
    graph.colourings ??= Object.entries(COLOURINGS).map(([key, [label, make]]) => ({ key, label, ...make(graph) })).filter(({ look }) => look);
    this.colouring = graph.colourings.find(({ key }) => key === this.wantedColouring) ?? graph.colourings[0];
    this.part("colouring").replaceChildren(...graph.colourings.map(({ key, label }) => new Option(label, key)));
    this.part("colouring").value = this.colouring.key;
    const keys = this.colouring.legend.map(([hue, label]) => element("span", {}, element("i", { style: `--hue: ${hue}` }), label));
    this.part("legend").replaceChildren(...keys);
    this.stripBars = null;
  }

  lookOf(box) {
    const look = box.kind ? this.colouring.look(box) : { hue: "var(--ink)" };
    return { ...look, isMatched: this.matched.has(box) };
  }

  select(box, moves) {
    if (!box) return;
    if (box.graph !== this.graph) this.show(box.graph);
    this.part("panel").replaceChildren(...panelOf(box, this.stages[box.graph.stage], (address) => this.boxes.get(address)));
    this.part("panel").scrollTop = 0;
    this.listMatches(box);
    this.view.select(box, moves);
  }

  search() {
    const query = this.part("find").value.trim();
    this.matches = query ? findBoxes(this.stages[this.graph.stage], query) : [];
    this.matched = new Set(this.matches);
    this.stripBars = null;
    this.part("matches").hidden = !query;
    const count = this.matches.length;
    const status = this.part("matches").firstElementChild;
    status.textContent = count ? `${countText(count)} match${count > 1 ? "es; Enter goes to the next" : ""}` : "No match.";
    const other = this.graph.stage === "after" ? "before" : "after";
    const elsewhere = query && !count ? findBoxes(this.stages[other] ?? [], query) : [];
    if (elsewhere.length) status.append(" ", linkTo(elsewhere[0], `${countText(elsewhere.length)} in the model ${other} the run`));
    this.listMatches(null);
  }

  // The page of matches that holds the selected one.
  listMatches(selected) {
    const most = Explorer.MOST_MATCHES_LISTED;
    const at = Math.max(0, this.matches.indexOf(selected));
    const list = this.part("matches").lastElementChild;
    const rows = this.matches.slice(at - (at % most)).slice(0, most).map((box) => {
      const link = linkTo(box);
      link.append(element("span", {}, box.name));
      if (box === selected) link.setAttribute("aria-current", "true");
      return element("li", {}, link);
    });
    const { scrollTop } = list;
    list.replaceChildren(...rows);
    const row = rows[at % most];
    list.scrollTop = row ? Math.min(row.offsetTop, Math.max(scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight)) : 0;
  }

  // A bar for each operator, or for the tallest of those that share a pixel, and a mark under those in sight.
  drawStrip(inSight) {
    this.inSight = inSight;
    const strip = this.part("strip");
    const [width, height] = [strip.clientWidth * devicePixelRatio, strip.clientHeight * devicePixelRatio];
    const pen = Object.assign(strip, { width, height }).getContext("2d");
    const step = width / this.graph.operators.length;
    const mark = 4 * devicePixelRatio;
    this.stripBars ??= this.graph.operators.map((box, at) => ({ at, ...this.lookOf(box) })).sort((a, b) => a.isMatched - b.isMatched || a.height - b.height);
    for (const bar of this.stripBars) {
      const tall = Math.max(1, bar.height * (height - 2 * mark));
      Object.assign(pen, { fillStyle: bar.hue, globalAlpha: bar.isMatched || !this.matched.size ? 1 : 0.25 });
      pen.fillRect(bar.at * step, height - mark - 1 - tall, Math.max(1, step > 4 ? step - 1 : step), tall);
    }
    Object.assign(pen, { fillStyle: getComputedStyle(strip).color, globalAlpha: 1 });
    for (const box of inSight) if (box.kind) pen.fillRect(box.id * step, height - mark, Math.max(2, step + 1), mark);
    const { selected } = this.view;
    if (selected?.kind) pen.fillRect((Number(selected.id) + 0.5) * step - 1, 0, 2, height);
  }
}

new Explorer(JSON.parse(document.getElementById("graphs").textContent));
