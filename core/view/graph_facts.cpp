#include "view/graph_facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "view/description.h"
#include "view/graph_layout.h"
#include "view/statistics.h"
#include "view/tensor_facts.h"
#include "view/wording.h"

namespace tflpipe::view {
namespace {

// These go with the type and the lines of a box in page/explorer.css and page/graph_view.js.
constexpr std::size_t longest_line = 32;
constexpr double character_width = 6.7;
constexpr double box_margins = 20;
constexpr double box_height = 52;

Value tensor_ids(const std::vector<Tensor>& tensors) {
  Value::List ids;
  for (const Tensor tensor : tensors) ids.push_back(tensor ? Value(tensor.id()) : Value());
  return ids;
}

/// In what an operator differs from the one that it stands for.
std::vector<std::string> differences_between(Op a, Op b) {
  if (a.kind() != b.kind()) return {"kind"};
  const auto same_type = [](Tensor x, Tensor y) { return x && y ? x.type() == y.type() : !x == !y; };
  const auto same_data = [](Tensor x, Tensor y) {
    return x.is_constant() == y.is_constant() && (!x.is_constant() || x.stored_bytes() == y.stored_bytes());
  };
  std::vector<std::string> differences;
  if (options_of(a) != options_of(b)) differences.emplace_back("options");
  if (!std::ranges::equal(a.inputs(), b.inputs(), same_type) ||
      !std::ranges::equal(a.outputs(), b.outputs(), same_type))
    differences.emplace_back("types, shapes or scales");
  if (!std::ranges::equal(a.inputs(), b.inputs(), same_data)) differences.emplace_back("constants");
  return differences;
}

/// A graph's inputs, operators and outputs as boxes, in that order.
class GraphBoxes {
 public:
  GraphBoxes(Graph graph, const ExploredModel& explored, const OperatorIndex& index)
      : graph_(graph), explored_(explored), index_(index), writers_(graph.tensor_id_limit(), -1) {
    for (int number = 0; const Tensor input : graph.inputs()) add_port("input", number++, input, {}, {input});
    for (const Op op : graph.ops()) add_operator(op);
    for (int number = 0; const Tensor output : graph.outputs()) add_port("output", number++, output, {output}, {});
  }

  const GraphLayout& layout() const { return layout_; }

  Value with(const GraphLayout& layout) && {
    for (std::size_t index = 0; const auto& [x, y, width, height] : layout.boxes)
      boxes_[index++].set("place",
                          std::vector{std::lround(x), std::lround(y), std::lround(width), std::lround(height)});
    Value::List edges;
    for (const auto& [from, to, path] : layout.edges) edges.emplace_back(Value::List{from, to, path});
    Value::List tensors(graph_.tensor_id_limit());
    for (const Tensor tensor : graph_.tensors()) tensors[tensor.id()] = tensor_facts(tensor);
    return Value::Map{{"name", printable(graph_.name())},
                      {"boxes", std::move(boxes_)},
                      {"edges", std::move(edges)},
                      {"tensors", std::move(tensors)}};
  }

 private:
  void add(Value box, const std::vector<std::string>& lines, const std::vector<Tensor>& inputs,
           const std::vector<Tensor>& outputs) {
    const int own = static_cast<int>(boxes_.size());
    std::set<int> sources;
    for (const Tensor input : inputs) {
      if (input && writers_[input.id()] >= 0 && sources.insert(writers_[input.id()]).second)
        layout_.edges.push_back({writers_[input.id()], own});
    }
    for (const Tensor output : outputs) {
      if (output) writers_[output.id()] = own;
    }
    std::size_t length = 0;
    for (const std::string& line : lines) length = std::max(length, length_of(line));
    layout_.boxes.push_back({.width = box_margins + (character_width * length), .height = box_height});
    box.set("lines", lines);
    box.set("inputs", tensor_ids(inputs));
    box.set("outputs", tensor_ids(outputs));
    boxes_.push_back(std::move(box));
  }

  void add_port(const char* side, int number, Tensor port, const std::vector<Tensor>& inputs,
                const std::vector<Tensor>& outputs) {
    const std::string title = fmt::format("{} {}", side, number);
    add(Value::Map{{"id", fmt::format("{}{}", side, number)},
                   {"title", title},
                   {"name", printable(port.name())},
                   {"family", "port"}},
        {title, shortened(port.name(), longest_line), type_text(port)}, inputs, outputs);
  }

  void add_operator(Op op) {
    const int number = index_.number_of(op);
    const std::string name = index_.name_of(op);
    Value box = Value::Map{
        {"id", std::to_string(number)}, {"title", index_.title_of(op)},         {"kind", printable(op.kind())},
        {"name", printable(name)},      {"family", family_name(family_of(op))}, {"version", operator_version(op)},
        {"options", options_of(op)}};
    if (const auto layout = weight_layout(op.code())) {
      box.set("weights", layout->weights);
      box.set("bias", layout->bias);
    }
    Value::List callees;
    for (const Graph callee : op.subgraphs()) callees.emplace_back(index_of(callee));
    if (!callees.empty()) box.set("calls", callees);
    add_measures(op, number, box);
    if (const Op twin = index_.twin_of(op)) {
      box.set("twin", index_.address_of(twin));
      box.set("differences", differences_between(op, twin));
    }
    const std::string options = options_text(op);
    const std::string title = fmt::format("#{} {}", number, shortened(op.kind(), longest_line));
    add(std::move(box),
        {title, layer_label(name, longest_line), results_text(op) + (options.empty() ? "" : " " + options)},
        op.inputs(), op.outputs());
  }

  void add_measures(Op op, int number, Value& box) const {
    if (macs(op) > 0) box.set("macs", macs(op));
    if (parameters_of(op) > 0) box.set("parameters", parameters_of(op));
    std::int64_t bytes = 0;
    const bool is_live = graph_ == explored_.model->main() && number < std::ssize(explored_.live_bytes);
    for (const Tensor result : op.outputs()) bytes += result ? result.type().byte_size() : 0;
    if (is_live) bytes = explored_.live_bytes[number];
    box.set("memory", Value::List{bytes, size_text(bytes) + (is_live ? " in use" : " of results")});
    if (const auto found = explored_.errors.find(op); found != explored_.errors.end()) {
      for (const char* key : {"sqnr_db", "sensitivity_db"}) box.set(key, found->second[key]);
    }
  }

  Graph graph_;
  const ExploredModel& explored_;
  const OperatorIndex& index_;
  /// For each tensor, the box that it comes from, or -1.
  std::vector<int> writers_;
  Value::List boxes_;
  GraphLayout layout_;
};

}  // namespace

Value graph_facts(const ExploredModel& explored, const OperatorIndex& index) {
  std::vector<GraphBoxes> graphs;
  std::vector<GraphLayout> layouts;
  for (const Graph graph : explored.model->graphs())
    layouts.push_back(graphs.emplace_back(graph, explored, index).layout());
  lay_out(layouts);
  Value::List facts;
  for (std::size_t i = 0; i < graphs.size(); ++i) facts.push_back(std::move(graphs[i]).with(layouts[i]));
  return facts;
}

}  // namespace tflpipe::view
