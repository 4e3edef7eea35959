
// The boxes that have every word of a query, best first. `#3` is a number, `1#3` one in subgraph 1, and a bare `3` may
// be a number or part of a name.
function findBoxes(graphs, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean).map((word) => word.replace(/^'(.+)'$/, "$1"));
  const ranked = [];
  for (const graph of graphs) {
    for (const box of graph.boxes) {
      const rank = words.reduce((sum, word) => sum + rankOf(box, word), 0);
      if (rank < Infinity) ranked.push([rank, box]);
    }
  }
  return ranked.sort(([a], [b]) => a - b).map(([, box]) => box);
}

function rankOf(box, word) {
  const number = word.match(/^(\d*)#(\d+)$/);
  if (number) return box.id === number[2] && (!number[1] || Number(number[1]) === box.graph.index) ? 0 : Infinity;
  if (word === box.id) return 0;
  const { own, all } = (box.searched ??= searchedTextsOf(box));
  if (own.includes(word)) return 1;
  if (own.some((text) => text.includes(word))) return 2;
  return all.includes(word) ? 3 : Infinity;
}

// Its kind and name come first, then its results and constants.
function searchedTextsOf(box) {
  const { tensors } = box.graph;
  const held = [...box.outputs.map((id) => tensors[id]), ...box.inputs.map((id) => tensors[id]).filter((tensor) => tensor?.stored)];
  return {
    own: [box.kind ?? box.title, box.name].map((text) => text.toLowerCase()),
    all: [box.lines[2], ...held.flatMap((tensor) => (tensor ? [tensor.name, tensor.type] : []))].join("\n").toLowerCase(),
  };
}
