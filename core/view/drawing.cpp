#include "view/drawing.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "targets/source.h"
#include "tflpipe/facts.h"
#include "view/statistics.h"
#include "view/wording.h"

namespace tflpipe::view {
namespace {

constexpr std::size_t longest_label = 36;
constexpr std::size_t longest_tooltip = 200;
// Past this many operators, curved edges and a thorough layout take many seconds.
constexpr int most_ops_drawn_with_care = 2000;

struct Colors {
  const char* fill;
  const char* line;
};

Colors colors_of(Op op) {
  switch (family_of(op)) {
    case Family::Control: return {"#f3e8ff", "#9333ea"};
    case Family::Layer: return {"#dbeafe", "#2563eb"};
    case Family::Conversion: return {"#ffe4e6", "#e11d48"};
    case Family::Transpose: return {"#fef3c7", "#d97706"};
    case Family::Elementwise: return {"#dcfce7", "#16a34a"};
    case Family::Movement: return {"#f1f5f9", "#94a3b8"};
    case Family::Other: break;
  }
  return {"#cffafe", "#0891b2"};
}

/// A user's text inside a quoted string, where Graphviz would otherwise act on backslashes and entities.
std::string escaped(std::string_view name, std::size_t most) {
  std::string text;
  for (const char c : shortened(name, most)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
    if (c == '&') text += "amp;";
  }
  return text;
}

std::string label_of(Op op) {
  // Markup is only for text of our own.
  if (op.is(OpCode::Custom))
    return fmt::format(R"("{}\n{}")", escaped(op.custom_name(), longest_label), results_text(op));
  std::string options = options_text(op);
  for (const Graph callee : op.subgraphs())
    options += fmt::format("{}{}", options.empty() ? "subgraph " : ", ", index_of(callee));
  std::string label = fmt::format("<b>{}</b>", to_string(op.code()));
  for (const std::string& line : {options, results_text(op)}) {
    if (!line.empty()) label += fmt::format(R"(<br/><font point-size="9" color="#475569">{}</font>)", line);
  }
  return '<' + label + '>';
}

/// Graphviz threads an edge through every row that it crosses, and takes minutes over the many long edges of an
/// unrolled loop. This finds the edges to cut so that the rest cross few enough rows.
class LongEdges {
 public:
  explicit LongEdges(Graph graph) : heights_(graph.op_id_limit()), heights_of_tensors_(graph.tensor_id_limit()) {
    std::vector<Op> ops = graph.ops();
    std::ranges::reverse(ops);
    for (const Op op : ops) {
      int& height = heights_[op.id()];
      for (const Tensor output : op.outputs()) height = std::max(height, heights_of_tensors_[output.id()]);
      for (const Tensor output : op.outputs()) heights_of_tensors_[output.id()] = height;
      for (const Tensor input : op.inputs()) {
        if (input) heights_of_tensors_[input.id()] = std::max(heights_of_tensors_[input.id()], height + 1);
      }
    }
    std::vector<int> spans;
    for (const Op op : ops) {
      for (const Tensor input : op.inputs()) {
        if (input) spans.push_back(span(input, op));
      }
    }
    std::ranges::sort(spans);
    int rows_crossed = 0;
    for (const int rows : spans) {
      rows_crossed += rows - 1;
      if (rows_crossed > most_rows_crossed) break;
      longest_kept_ = std::max(longest_kept_, rows);
    }
  }

  bool is_long(Tensor input, Op reader) const { return span(input, reader) > longest_kept_; }

 private:
  static constexpr int most_rows_crossed = 1200;

  int span(Tensor input, Op reader) const { return heights_of_tensors_[input.id()] - heights_[reader.id()]; }

  /// Rows above the graph's end, with each operator as late as it can be. Indexed by id.
  std::vector<int> heights_;
  std::vector<int> heights_of_tensors_;
  int longest_kept_ = 4;
};

class GraphDrawing {
 public:
  GraphDrawing(Graph graph, bool show_constants) : graph_(graph), show_constants_(show_constants), long_edges_(graph) {}

  std::string draw() && {
    for (const Tensor input : graph_.inputs()) source_of(input);
    int index = 0;
    for (const Op op : graph_.ops()) {
      if (!is_hidden(op.output())) draw_operator(op, index);
      ++index;
    }
    index = 0;
    for (const Tensor output : graph_.outputs()) {
      const std::string node = fmt::format("g{}_out{}", graph_.id(), index++);
      draw_tensor(node, output, port_style);
      draw_edge(source_of(output), node);
    }
    return std::move(text_);
  }

 private:
  static constexpr const char* port_style = R"(fillcolor="#1e293b", color="#1e293b", fontcolor=white)";
  static constexpr const char* stored_style = R"(style="filled,dashed", fillcolor=white, color="#94a3b8", fontsize=9)";

  bool is_hidden(Tensor tensor) const {
    return tensor && !show_constants_ && !tensor.is_graph_output() && lowering::constant_behind(tensor);
  }

  std::string node_of(Op op) const { return fmt::format("g{}_op{}", graph_.id(), op.id()); }

  /// The node that a tensor comes from, drawn now if it is the tensor's own.
  std::string source_of(Tensor tensor) {
    if (tensor.producer()) return node_of(tensor.producer());
    std::string node = fmt::format("g{}_t{}", graph_.id(), tensor.id());
    if (drawn_.insert(tensor.id()).second)
      draw_tensor(node, tensor, tensor.is_graph_input() ? port_style : stored_style);
    return node;
  }

  /// A note beside `reader` that says where a far tensor comes from.
  std::string stub_of(Tensor tensor, Op reader) {
    const Op producer = tensor.producer();
    const std::string source = producer ? fmt::format("#{} {}", places_[producer], producer.kind()) : tensor.name();
    std::string node = fmt::format("{}_t{}", node_of(reader), tensor.id());
    text_ += fmt::format("  {} [label=\"from {}\\n{}\", tooltip=\"{}\", {}];\n", node, escaped(source, longest_label),
                         type_text(tensor), escaped(tensor.name(), longest_tooltip), stored_style);
    return node;
  }

  void draw_tensor(const std::string& node, Tensor tensor, const char* style) {
    const std::string scales = scales_text(tensor);
    text_ += fmt::format("  {} [label=\"{}{}{}{}{}\", tooltip=\"{}\", {}];\n", node,
                         escaped(tensor.name(), longest_label), tensor.name().empty() ? "" : "\\n", type_text(tensor),
                         scales.empty() ? "" : "\\n", scales, escaped(tensor.name(), longest_tooltip), style);
  }

  void draw_edge(const std::string& from, const std::string& to) {
    if (edges_.emplace(from, to).second) text_ += fmt::format("  {} -> {};\n", from, to);
  }

  void draw_operator(Op op, int index) {
    places_[op] = index;
    std::string tooltip = fmt::format("#{} {}", index, escaped(result_name(op), longest_tooltip));
    if (macs(op) > 0) tooltip += fmt::format(" ({} MACs)", count_text(macs(op)));
    if (op.output() && op.output().type().is_quantized()) tooltip += fmt::format(" ({})", scales_text(op.output()));
    const Colors colors = colors_of(op);
    text_ += fmt::format("  {} [label={}, tooltip=\"{}\", fillcolor=\"{}\", color=\"{}\"];\n", node_of(op),
                         label_of(op), tooltip, colors.fill, colors.line);
    for (const Tensor input : op.inputs()) {
      if (!input || is_hidden(input)) continue;
      draw_edge(long_edges_.is_long(input, op) ? stub_of(input, op) : source_of(input), node_of(op));
    }
  }

  Graph graph_;
  bool show_constants_;
  LongEdges long_edges_;
  std::unordered_map<Op, int> places_;
  std::set<int> drawn_;
  std::set<std::pair<std::string, std::string>> edges_;
  std::string text_;
};

}  // namespace

std::string to_dot(const Model& model, bool show_constants) {
  std::string text = R"(digraph model {
  graph [fontname=Helvetica, fontsize=11, ranksep=0.22, nodesep=0.25, pad=0.15, tooltip=" "];
  node [shape=box, style="filled,rounded", fontname=Helvetica, fontsize=10, margin="0.14,0.05", height=0.3, penwidth=0.8];
  edge [color="#64748b", arrowsize=0.55, penwidth=0.9];
)";
  const std::vector<Graph> graphs = model.graphs();
  int ops = 0;
  for (const Graph graph : graphs) ops += graph.op_count();
  if (ops > most_ops_drawn_with_care) text += "  graph [splines=line, nslimit=2, nslimit1=2, mclimit=0.3];\n";
  for (const Graph graph : graphs) {
    const std::string body = GraphDrawing(graph, show_constants).draw();
    if (graphs.size() == 1) {
      text += body;
      continue;
    }
    text += fmt::format(
        "  subgraph cluster_{0} {{\n  label=\"subgraph {0} {1}\"; style=rounded; color=\"#cbd5e1\";\n{2}  }}\n",
        index_of(graph), escaped(graph.name(), longest_label), body);
  }
  return text + "}\n";
}

}  // namespace tflpipe::view
