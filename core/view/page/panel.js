
// What is said of the selected box. Names come from a stranger's model, so they only enter the page as text nodes.

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const code = (text) => text && element("code", {}, text);
const linkTo = (box, text = box.title) => element("a", { href: `#${box.address}` }, text);

// The rows that have a value.
function table(rows) {
  const cells = rows.filter(([, value]) => value).flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]);
  return cells.length > 0 && element("dl", {}, ...cells);
}

// The first few of a long list, and the rest when they are asked for.
function folded(items, few, make) {
  const list = element("div", {}, ...items.slice(0, few).map(make));
  if (items.length <= few) return list;
  const rest = element("details", {}, element("summary", {}, `${countText(items.length - few)} more`));
  rest.addEventListener("toggle", () => items.forEach((item, at) => at >= few && rest.append(make(item, at))), { once: true });
  return element("div", {}, list, rest);
}

function linkList(boxes) {
  return boxes?.length > 0 && Object.assign(folded(boxes, 6, (box) => linkTo(box)), { className: "links" });
}

function histogram(digits) {
  const bars = [...digits].map((digit) => element("i", { style: `height: ${(100 * digit) / 9}%` }));
  return element("div", { className: "histogram", title: "How its values are spread over that range" }, ...bars);
}

function tensorCard(tensor, role, isResult) {
  if (!tensor) return element("div", { className: "tensor soft" }, `${role}: absent`);
  const scales = tensor.scales && element("details", {}, element("summary", {}, "each scale"), code(tensor.scales));
  return element(
    "div",
    { className: "tensor" },
    element("div", {}, element("b", {}, code(tensor.type)), element("span", { className: "soft" }, [role, tensor.stored, tensor.size].filter(Boolean).join(" · "))),
    table([
      ["name", code(tensor.name)],
      ["from", !isResult && tensor.writer && linkTo(tensor.writer)],
      ["to", isResult && linkList(tensor.readers)],
      ["scaling", tensor.scale && element("div", {}, tensor.scale, tensor.zero_points === "all 0" && ", zero points 0", scales)],
      ["zero points", tensor.zero_points !== "all 0" && code(tensor.zero_points)],
      ["can hold", tensor.holds],
      ["values", code(tensor.values)],
      ["range", tensor.range && element("div", {}, tensor.range, tensor.histogram && histogram(tensor.histogram))],
      ["", tensor.not_finite && `${countText(tensor.not_finite)} are infinite or NaN`],
    ]),
  );
}

function changeNote(box, boxAt) {
  if (!box.graph.isCompared || !box.kind) return null;
  const isLater = box.graph.stage === "after";
  if (!box.twin) return isLater ? "added" : "removed, or absorbed by another";
  const how = box.differences.length ? `other ${box.differences.join("; ")}` : "kept";
  return element("span", {}, `${how}; ${isLater ? "was" : "now"} `, linkTo(boxAt(box.twin)));
}

function panelOf(box, graphs, boxAt) {
  const { tensors } = box.graph;
  const roleOf = (at) => (at === box.weights ? "weights" : at === box.bias ? "bias" : box.inputs.length > 1 ? `input ${at}` : "");
  const part = (heading, content) => (content ? [element("h4", {}, heading), content] : []);
  const cards = (ids, isResult) => ids.length > 0 && folded(ids, 24, (id, at) => tensorCard(tensors[id], isResult ? "" : roleOf(at), isResult));
  const callees = (box.calls ?? []).map((index) => graphs[index]).filter((graph) => graph.boxes.length);
  const options = Object.entries(box.options ?? {}).map(([name, value]) => [name, code(typeof value === "string" ? value : JSON.stringify(value))]);
  return [
    element("h3", {}, box.title),
    code(box.name),
    table([
      ["this run", changeNote(box, boxAt)],
      ["runs", callees.length > 0 && element("div", { className: "links" }, ...callees.map((graph) => linkTo(graph.boxes[0], `subgraph ${graph.index} ${graph.name}`)))],
      ["MACs", box.macs && countText(box.macs)],
      ["parameters", box.parameters && countText(box.parameters)],
      ["memory", box.memory?.[1]],
      ["error", box.sqnr_db != null && `its result: ${decibelText(box.sqnr_db)}`],
      ["harm", box.sensitivity_db != null && `the outputs, if only it is quantised: ${decibelText(box.sensitivity_db)}`],
      ["version", box.version && String(box.version)],
    ]),
    ...part(box.kind ? "Inputs" : "Tensor", cards(box.inputs, false)),
    ...part(box.kind ? "Results" : "Tensor", cards(box.outputs, true)),
    ...part("Options", table(options)),
  ].filter(Boolean);
}

// While nothing is selected: how to get about, and where to start.
function introductionTo(graph) {
  const top = (amountOf, textOf) => {
    const boxes = graph.operators.filter(amountOf).sort((a, b) => amountOf(b) - amountOf(a)).slice(0, 5);
    return table(boxes.map((box) => [code(linkTo(box)), textOf(box)]));
  };
  const costliest = top((box) => box.macs, (box) => countText(box.macs));
  const heaviest = top((box) => box.parameters, (box) => countText(box.parameters));
  return [
    element("p", {}, "Select an operator for its options, shapes, scales and weights."),
    element("p", { className: "soft" }, "Drag to pan. Pinch, or hold Ctrl and scroll, to zoom. The arrow keys follow the edges, and / searches. The strip above the graph holds every operator in order."),
    element("h4", {}, "Inputs and outputs"),
    linkList(graph.boxes.filter((box) => !box.kind)),
    ...(costliest ? [element("h4", {}, "Most MACs"), costliest] : []),
    ...(heaviest ? [element("h4", {}, "Most parameters"), heaviest] : []),
  ].filter(Boolean);
}
