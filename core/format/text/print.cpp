#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "format/text/joined.h"
#include "format/text/literals.h"
#include "format/text/scanner.h"
#include "ir/storage.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"

namespace tflpipe::text {
namespace {

// A longer name is written once, where its tensor is defined, rather than at each use.
constexpr std::size_t max_label_length = 32;

std::string builtin_options(Op op) {
  // The text numbers graphs by their place, which differs from their id once some have been removed.
  const Attributes attributes = detail::with_subgraphs_renumbered(detail::Access::data(op), [&](int id) {
    const std::vector<Graph> graphs = op.graph().model().graphs();
    return static_cast<int>(std::ranges::find(graphs, id, &Graph::id) - graphs.begin());
  });
  return attributes.entries().empty() ? "" : ' ' + format_value(attributes.entries());
}

/// A FlexBuffer has many spellings; only ours is given as a map, since the bytes must come back the same.
std::string custom_options(Op op) {
  const Bytes& bytes = op.custom_options();
  if (bytes.empty()) return {};
  if (const Value decoded = read_flexbuffer(bytes); decoded.kind() == Value::Kind::Map) {
    const std::string text = format_value(decoded);
    Scanner scanner(text, {}, 1);
    if (write_flexbuffer(read_value(scanner)) == bytes) return ' ' + text;
  }
  return " bytes " + string_literal(bytes.text());
}

std::string decoded_options_comment(Op op) {
  const Value decoded = read_flexbuffer(op.custom_options());
  const bool is_raw_map = decoded.kind() == Value::Kind::Map && custom_options(op).starts_with(" bytes");
  return is_raw_map ? "  # " + format_value(decoded) : "";
}

class GraphPrinter {
 public:
  GraphPrinter(Graph graph, std::size_t max_constant_elements)
      : graph_(graph), max_constant_elements_(max_constant_elements) {}

  std::string print() && {
    choose_labels();
    inputs();
    for (const Op op : graph_.ops()) operation(op);
    for (const Tensor tensor : graph_.tensors()) declare(tensor);
    if (!graph_.outputs().empty()) text_ += fmt::format("output {}\n", references(graph_.outputs()));
    for (const Signature& signature : graph_.model().signatures()) {
      if (signature.graph != graph_) continue;
      text_ += fmt::format("signature {} inputs({}) outputs({})\n", string_literal(signature.key),
                           entries(signature.inputs), entries(signature.outputs));
    }
    return std::move(text_);
  }

 private:
  void choose_labels() {
    std::unordered_set<std::string> taken;
    for (const Tensor tensor : graph_.tensors()) {
      const std::string& name = tensor.name();
      if (is_label(name) && name.size() <= max_label_length && taken.insert(name).second) labels_[tensor] = name;
    }
    for (const Tensor tensor : graph_.tensors()) {
      if (labels_.contains(tensor)) continue;
      std::string label = std::to_string(tensor.id());
      while (!taken.insert(label).second) label += '_';
      labels_[tensor] = label;
    }
  }

  std::string reference(Tensor tensor) const { return tensor ? '%' + labels_.at(tensor) : "_"; }

  std::string references(const std::vector<Tensor>& tensors) const {
    return joined(tensors, ", ", [&](Tensor tensor) { return reference(tensor); });
  }

  std::string entries(const std::vector<Signature::Entry>& side) const {
    return joined(side, ", ", [&](const Signature::Entry& entry) {
      return (is_word(entry.name) ? entry.name : string_literal(entry.name)) + '=' + reference(entry.tensor);
    });
  }

  std::string definition(Tensor tensor) {
    defined_.insert(tensor);
    return reference(tensor) + (labels_.at(tensor) == tensor.name() ? "" : string_literal(tensor.name()));
  }

  void inputs() {
    const std::vector<Tensor> tensors = graph_.inputs();
    const bool plain = std::ranges::all_of(tensors, [&](Tensor tensor) {
      return !tensor.is_constant() && !tensor.is_variable() && std::ranges::count(tensors, tensor) == 1;
    });
    for (const Tensor tensor : tensors) declare(tensor, plain ? "input" : "tensor");
    if (!plain) text_ += fmt::format("input {}\n", references(tensors));
  }

  /// Prints the line of a tensor that no operator has defined, once.
  void declare(Tensor tensor, std::string_view word = "tensor") {
    if (!tensor || defined_.contains(tensor)) return;
    const std::string left = definition(tensor);
    std::string rest;
    if (tensor.is_constant() && static_cast<std::size_t>(tensor.shape().element_count()) <= max_constant_elements_) {
      rest = format_elements(tensor.value());
    }
    if (const auto blocks = tensor.block_quantization()) rest += block_quantization(*blocks);
    if (tensor.is_sparse()) rest += "  # stored sparsely";
    if (tensor.is_constant()) word = "const";
    else if (tensor.is_variable()) word = "variable";
    text_ += fmt::format("{} = {} {}{}\n", left, word, to_string(tensor.type()), rest);
  }

  std::string block_quantization(const BlockQuantization& blocks) {
    declare(blocks.scales);
    declare(blocks.zero_points);
    std::string text = " blocks(scales=" + reference(blocks.scales);
    if (blocks.zero_points) text += ", zero_points=" + reference(blocks.zero_points);
    if (blocks.axes) text += ", axes=" + format_value(*blocks.axes);
    return text + fmt::format(", size={})", blocks.block_size);
  }

  void operation(Op op) {
    for (const Tensor tensor : op.inputs()) declare(tensor);
    for (const Tensor tensor : op.intermediates()) declare(tensor);
    const std::vector<Tensor> outputs = op.outputs();
    for (const Tensor tensor : outputs) {
      if (tensor.is_variable()) declare(tensor);
    }

    if (!outputs.empty()) text_ += joined(outputs, ", ", [&](Tensor tensor) { return definition(tensor); }) + " = ";
    text_ += operator_word(op.code());
    const bool custom = op.is(OpCode::Custom);
    if (custom) text_ += ' ' + string_literal(op.custom_name());
    if (op.input_count() > 0) text_ += ' ' + references(op.inputs());
    text_ += custom ? custom_options(op) : builtin_options(op);
    if (!op.intermediates().empty()) text_ += fmt::format(" intermediates({})", references(op.intermediates()));
    if (operator_version(op) != required_version(op)) text_ += fmt::format(" version {}", operator_version(op));
    if (!outputs.empty())
      text_ += " : " + joined(outputs, ", ", [](Tensor tensor) { return to_string(tensor.type()); });
    text_ += custom ? decoded_options_comment(op) + '\n' : "\n";
  }

  Graph graph_;
  std::size_t max_constant_elements_;
  std::unordered_map<Tensor, std::string> labels_;
  std::unordered_set<Tensor> defined_;
  std::string text_;
};

}  // namespace
}  // namespace tflpipe::text

std::string tflpipe::to_text(const Model& model, std::size_t max_constant_elements) {
  std::string result;
  int number = 0;
  for (const Graph graph : model.graphs()) {
    if (number > 0) result += '\n';
    result += fmt::format("graph {} {}\n", number, text::string_literal(graph.name()));
    result += text::GraphPrinter(graph, max_constant_elements).print();
    ++number;
  }
  return result;
}
