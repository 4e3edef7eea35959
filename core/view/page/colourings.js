
// The ways to colour a graph. Each makes, for one graph, a `legend` and a `look(box)` with the box's `hue`, its `measure`
// in words, and the `height` of its bar in the strip. One that has nothing to show makes nothing.

const NEUTRAL = "#8a98ad";
const FAMILIES = {
  layer: ["#3b82f6", "layers with MACs"],
  elementwise: ["#22a55a", "elementwise"],
  conversion: ["#e8476f", "conversions"],
  transpose: ["#e08a12", "transposes"],
  movement: [NEUTRAL, "data movement"],
  control: ["#a45cf0", "control, state, custom"],
  other: ["#12a5c4", "others"],
};
const CHANGES = {
  added: ["#22a55a", "added"],
  removed: ["#e5484d", "removed or absorbed"],
  changed: ["#e08a12", "changed"],
  kept: [NEUTRAL, "kept"],
};
const heat = d3.piecewise(d3.interpolateRgb, [NEUTRAL, "#e6b422", "#ee7a1c", "#e5282d"]);
const countText = (count) => count.toLocaleString("en");
const decibelText = (ratio) => (ratio >= 200 ? "exact" : `${ratio.toFixed(1)} dB`);

function changeOf(box) {
  if (!box.twin) return box.graph.stage === "after" ? "added" : "removed";
  return box.differences.length ? "changed" : "kept";
}

function byCategory(graph, categories, categoryOf) {
  const counts = {};
  for (const box of graph.operators) counts[categoryOf(box)] = (counts[categoryOf(box)] ?? 0) + 1;
  return {
    legend: Object.entries(categories)
      .filter(([key]) => counts[key])
      .map(([key, [hue, label]]) => [hue, `${countText(counts[key])} ${label}`]),
    look: (box) => ({ hue: categories[categoryOf(box)][0], height: 0.6 }),
  };
}

function byAmount(graph, amountOf, textOf) {
  const most = graph.operators.reduce((a, b) => (amountOf(b) > amountOf(a) ? b : a), graph.operators[0]);
  if (!most || !amountOf(most)) return null;
  return {
    legend: [[heat(0), "none"], [heat(0.5), "half as much"], [heat(1), textOf(most)]],
    look: (box) => {
      const share = amountOf(box) / amountOf(most);
      return { hue: heat(share), height: share, measure: amountOf(box) ? textOf(box) : "" };
    },
  };
}

function byRatio(graph, field) {
  const [bad, harmless] = [10, 50];
  if (!graph.operators.some((box) => box[field] != null)) return null;
  return {
    legend: [[heat(1), `${bad} dB or less`], [heat(0.5), `${(bad + harmless) / 2} dB`], [heat(0), `${harmless} dB or more, or not measured`]],
    look: (box) => {
      const share = Math.max(0, Math.min(1, (harmless - (box[field] ?? harmless)) / (harmless - bad)));
      return { hue: heat(share), height: share, measure: box[field] == null ? "" : decibelText(box[field]) };
    },
  };
}

const COLOURINGS = {
  kind: ["Colour: kind", (graph) => byCategory(graph, FAMILIES, (box) => box.family)],
  changes: ["Colour: changes", (graph) => graph.isCompared && byCategory(graph, CHANGES, changeOf)],
  memory: ["Colour: memory", (graph) => byAmount(graph, (box) => box.memory[0], (box) => box.memory[1])],
  macs: ["Colour: MACs", (graph) => byAmount(graph, (box) => box.macs ?? 0, (box) => `${countText(box.macs)} MACs`)],
  error: ["Colour: error in its result", (graph) => byRatio(graph, "sqnr_db")],
  harm: ["Colour: error that it causes", (graph) => byRatio(graph, "sensitivity_db")],
};
